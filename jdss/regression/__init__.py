"""The dynamic regression."""

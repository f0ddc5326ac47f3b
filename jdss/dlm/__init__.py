"""The general dynamic linear model."""

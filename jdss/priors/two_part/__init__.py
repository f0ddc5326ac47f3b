"""The default prior: each coefficient is a constant level plus a deviation, and each is selected."""

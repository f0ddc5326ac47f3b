"""The regression with constant coefficients."""

"""Bayesian regression with coefficients that drift and switch on and off."""

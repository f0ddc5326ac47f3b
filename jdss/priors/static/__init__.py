"""Priors on coefficients that never change. Their states keep `beta` as predictor by one period."""

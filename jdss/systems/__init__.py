"""Covariances and vector autoregressions, as triangular systems of regressions."""

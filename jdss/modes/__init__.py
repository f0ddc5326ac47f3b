"""Penalised least squares in pure JAX: the posterior modes of a static regression."""

"""Filters, smoothers and path samplers, in pure JAX."""

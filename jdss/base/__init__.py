"""Loops, Metropolis steps and array types that every sampler shares."""

"""Scaling, checks and convergence around the engine: NumPy in, NumPy out."""

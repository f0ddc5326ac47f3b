"""Priors on coefficient paths, each with its forward simulation and its update."""

"""Simulation studies: grids of designs, sizes, priors and replications."""

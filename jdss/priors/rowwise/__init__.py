"""What the priors other than the spike-and-slab share: a sweep that goes coefficient by coefficient."""

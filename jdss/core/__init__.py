"""The mathematics that every model shares: loops, Metropolis steps, distributions and state spaces."""

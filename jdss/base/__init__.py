"""What every layer shares: checks, warnings, loops, Metropolis steps and array types."""

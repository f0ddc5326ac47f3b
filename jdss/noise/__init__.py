"""The noise: its variance, its tails and its autocorrelation."""

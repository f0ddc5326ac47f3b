"""Models of the noise: its variance over time and its tails."""

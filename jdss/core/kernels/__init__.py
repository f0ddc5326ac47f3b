"""A whole loop over time as one GPU kernel, made from the loop's ordinary step function."""

"""The command line. These modules import JAX and pandas only inside the commands that run."""

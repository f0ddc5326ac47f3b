"""Probabilities that are held as logits."""

import jax.numpy as jnp
from jaxtyping import Array


def log_sides(logit: Array) -> tuple[Array, Array]:
    """log (1 − p) and log p, for the price of one."""
    common = jnp.log1p(jnp.exp(-jnp.abs(logit)))
    return -jnp.maximum(logit, 0.0) - common, jnp.minimum(logit, 0.0) - common

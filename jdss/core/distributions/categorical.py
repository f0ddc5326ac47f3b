"""Categorical draws from given uniform numbers, in a form that compiles into a `fused` loop."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array


def pick(uniforms: Array, weights: Array) -> Array:
    """Indices along the first axis of `weights`, whose other axes broadcast against `uniforms`."""
    count = len(weights)
    before = np.tri(count, dtype=bool).T.reshape(count, count, *(1,) * (weights.ndim - 1))
    cumulative = jnp.where(before, weights[:, None], 0.0).sum(0)
    return (cumulative[:-1] <= (uniforms * cumulative[-1])[None]).sum(0)


def pick_by_logs(uniforms: Array, log_weights: Array) -> Array:
    return pick(uniforms, jnp.exp(log_weights - log_weights.max(0, keepdims=True)))

"""The minimum of RSS + Σ penalty_j β_j²."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jdss.core.programs import program


@program()
def solve_ridge(y: Float[Array, " T"], X: Float[Array, "T q"], penalty: Array) -> Float[Array, " q"]:
    """`jnp.linalg.solve` differentiates the equations that it solves, not its factorisation."""
    periods, predictors = X.shape
    if predictors > periods and penalty.ndim == 0:
        return X.T @ jnp.linalg.solve(X @ X.T + penalty * jnp.eye(periods, dtype=X.dtype), y)
    return jnp.linalg.solve(X.T @ X + penalty * jnp.eye(predictors, dtype=X.dtype), y @ X)

"""Algebra on the matrices of one period. Tiny ones are worked elementwise, which XLA fuses."""

import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import lu_factor, lu_solve, solve_triangular
from jaxtyping import Array, Float

_TINY_PRODUCT, _TINY_FACTOR = 256, 4


def dot(left: Float[Array, "i j"], right: Float[Array, "j k"]) -> Float[Array, "i k"]:
    if left.size * right.shape[1] <= _TINY_PRODUCT:
        return (left[:, :, None] * right[None]).sum(1)
    return jnp.matmul(left, right, precision="highest")


def symmetric(matrix: Array) -> Array:
    return (matrix + matrix.mT) / 2


def whiten(variance: Float[Array, "m m"], rows: Float[Array, "m k"]) -> tuple[Float[Array, "m k"], Array]:
    """L⁻¹ rows and log |variance|, where L Lᵀ is the variance. NaN if it is singular to rounding."""
    size = len(variance)
    if size <= _TINY_FACTOR:
        rest, done = jnp.concatenate([variance, rows], 1), []
        for _ in range(size):
            done.append((rest[0, 0], rest[0, -rows.shape[1] :]))
            rest = rest[1:, 1:] - rest[1:, :1] / rest[0, 0] * rest[:1, 1:]
        pivots, rows = map(jnp.stack, zip(*done, strict=True))
        rows = rows / jnp.sqrt(pivots)[:, None]
    else:
        factor = lax.linalg.cholesky(variance, symmetrize_input=False)
        pivots, rows = diagonal(factor) ** 2, solve_triangular(factor, rows, lower=True)
    regular = (pivots > _rounding(variance) * diagonal(variance)).all()
    return jnp.where(regular, rows, jnp.nan), jnp.log(pivots).sum()


def solve(matrix: Float[Array, "n n"], columns: Float[Array, "n k"]) -> tuple[Float[Array, "n k"], Array]:
    """matrix⁻¹ columns, and the logarithm of the determinant's size."""
    factors = lu_factor(matrix)
    return lu_solve(factors, columns), jnp.log(jnp.abs(diagonal(factors[0]))).sum()


def root(variance: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """B with Bᵀ B = variance, which may be singular: Cholesky's method, with pivots chosen free of units."""
    scale = diagonal(variance)
    scale = jnp.where(scale > 0, scale, 1.0)

    def step(rest: Array, _: None) -> tuple[Array, Array]:
        j = jnp.argmax(diagonal(rest) / scale)
        random = rest[j, j] > _rounding(variance) * scale[j]
        row = jnp.where(random, rest[j] / jnp.sqrt(jnp.where(random, rest[j, j], 1.0)), 0.0)
        return rest - row[:, None] * row[None], row

    return lax.scan(step, variance, length=len(variance))[1]


def diagonal(matrix: Float[Array, "n n"]) -> Float[Array, " n"]:
    """A strided slice, where `jnp.diagonal` would gather."""
    return lax.slice(matrix.ravel(), (0,), (matrix.size,), (len(matrix) + 1,))


def _rounding(matrix: Array) -> float:
    return 4 * len(matrix) * float(jnp.finfo(matrix.dtype).eps)

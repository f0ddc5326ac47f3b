"""The covariance over time of a sum of autoregressive terms, as a few matrix products."""

import jax.numpy as jnp
from jaxtyping import Array, Float

LEAF = 4


def signal_covariance(
    loadings: Float[Array, "T q"], persistence: Float[Array, " q"], marginal: Float[Array, "T q"]
) -> Float[Array, "T T"]:
    """The lower triangle of K_ts = Σ_j z_tj z_sj φ_j^(t−s) Var(b_sj); what lies above it is arbitrary.

    Time is halved again and again. Between two neighbouring halves the power splits at their common
    edge into two factors that cannot overflow, so that block of K is one matrix product.
    """
    periods, states = loadings.shape
    levels = max(0, (-(-periods // LEAF) - 1).bit_length())
    size = -(-periods // 2**levels)
    padding = ((0, size * 2**levels - periods), (0, 0))
    late, early = jnp.pad(loadings, padding), jnp.pad(loadings * marginal, padding)

    powers = jnp.stack([persistence**n for n in range(size)])
    lag = jnp.abs(jnp.arange(size)[:, None] - jnp.arange(size)[None])
    # Built transposed, which is LAPACK's layout and spares a copy.
    pairs = early.reshape(-1, size, 1, states) * late.reshape(-1, 1, size, states)
    blocks = (pairs * powers[lag][None]).sum(-1)
    for _ in range(levels):
        next_powers = powers * persistence[None]
        after = late.reshape(-1, 2, size, states)[:, 1] * next_powers[None]
        before = early.reshape(-1, 2, size, states)[:, 0] * powers[None, ::-1]
        between = jnp.einsum("bsj,btj->bst", before, after)
        blocks = jnp.block([[blocks[0::2], between], [jnp.zeros_like(between), blocks[1::2]]])
        powers, size = jnp.concatenate([powers, powers * next_powers[-1:]]), 2 * size
    return blocks[0, :periods, :periods].T

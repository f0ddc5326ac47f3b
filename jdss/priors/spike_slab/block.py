"""Moves on a block of coefficients with all their paths integrated out, and the joint draw of those paths.

Persistent, collinear predictors stand in for each other and for the intercept. Given the others' paths
none of them can leave, enter or change its scale; here they can.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from jdss.base.data import NoiseView
from jdss.base.loops import put, take
from jdss.base.metropolis import stride, walk
from jdss.priors.spike_slab.coefficient import Setting
from jdss.priors.spike_slab.scales import ScalePrior, Scales
from jdss.statespace import diagonal
from jdss.statespace.switching import Counts, Pattern

# The shares of the moves; the rest go to the scales.
FLIP, SWAP = 0.35, 0.3


class Block(NamedTuple):
    scales: Scales
    in_slab: Pattern
    counts: Counts
    shift: Array  # added to every log noise variance


def state_space(prior: ScalePrior, scales: Scales, in_slab: Pattern, x: Array) -> diagonal.Diagonal:
    return diagonal.stationary((x * prior.deviation(scales, in_slab)).T, *scales.dynamics())


def draw_coefficients(
    key: PRNGKeyArray,
    prior: ScalePrior,
    scales: Scales,
    in_slab: Pattern,
    x: Array,
    y: Array,
    method: diagonal.Method | None,
) -> Array:
    paths = diagonal.draw_paths(key, state_space(prior, scales, in_slab, x), y, method)
    return paths.T * prior.deviation(scales, in_slab)


def move_block(
    key: PRNGKeyArray,
    prior: ScalePrior,
    block: Block,
    settings: Setting,
    present: Array,
    y: Array,
    noise: NoiseView,
    step: Array,
    steps: int,
) -> Block:
    """Rows that are not `present` are padding, with x = 0."""
    observations = (noise.precision > 0).sum()
    affinity = _affinity(settings.x, present)

    def log_density(block: Block) -> Array:
        root = jnp.exp(-block.shift / 2)
        model = state_space(prior, block.scales, block.in_slab, settings.x * root)
        each = prior.log_density(block.scales) + settings.log_pattern(block.counts, block.scales.static)
        likelihood = diagonal.log_likelihood(model, y * root) - observations * block.shift / 2
        return likelihood + jnp.where(present, each, 0.0).sum() + noise.log_prior(block.shift)

    def propose(uniforms: Array, block: Block) -> tuple[Block, Array]:
        flip, swap = uniforms[0] < FLIP, uniforms[0] > 1 - SWAP
        busy = present & ~block.counts.never
        i = _pick(uniforms[1], jnp.where(flip, present, busy) + 0.0)
        j = jnp.where(swap, _pick(uniforms[2], take(affinity, i)), i)
        rows = block.scales, block.in_slab, block.counts
        scales, k, counts = take(rows, i)

        k = k ^ (flip & (counts.never | counts.always))
        moved = prior.propose(uniforms[2:6], scales, step)
        scales = jax.tree.map(lambda a, b: jnp.where(flip | swap, a, b), scales, moved)
        rows = put(put(rows, i, take(rows, j)), j, (scales, k, Counts.of(k)))
        shift = block.shift + noise.movable * stride(uniforms[6]) / jnp.sqrt(observations + 1.0)

        reach = affinity.sum(1)
        hastings = jnp.where(swap & ~take(busy, j), jnp.log(take(reach, i) / take(reach, j)), 0.0)
        possible = jnp.where(flip, present.any(), busy.any()) & take(present, j)
        return Block(*rows, shift), jnp.where(possible, hastings, -jnp.inf)

    return walk(key, block, log_density, propose, 7, steps)[0]


def _affinity(x: Array, present: Array) -> Array:
    """Symmetric weights for choosing whom to swap with: high between correlated predictors."""
    products = (x[:, None] * x[None]).sum(-1)
    squares = (x * x).sum(-1) + 1e-100
    closeness = products**2 / (squares[:, None] * squares[None])
    pairs = present[:, None] & present[None] & ~jnp.eye(len(x), dtype=bool)
    return jnp.where(pairs, 0.01 + closeness, 0.0)


def _pick(uniform: Array, weights: Array) -> Array:
    index = jnp.arange(len(weights))
    cumulative = jnp.where(index[:, None] >= index[None], weights[None], 0.0).sum(1)
    return (cumulative[:-1] <= uniform * cumulative[-1]).sum()

"""Metropolis-Hastings steps, on blackjax."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from blackjax.mcmc import random_walk
from blackjax.mcmc.proposal import static_binomial_sampling
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.base.loops import repeat, select, take

_kernel = random_walk.build_rmh()


def accept[Position](
    key: PRNGKeyArray, log_ratio: Array, current: Position, proposed: Position
) -> tuple[Position, Array]:
    """Keep `proposed` with probability min(1, exp(log_ratio)), and return that probability too."""
    log_ratio = jnp.where(jnp.isnan(log_ratio), -jnp.inf, log_ratio)
    chosen, (_, probability, _) = static_binomial_sampling(key, log_ratio, current, proposed)
    return chosen, probability


def metropolis[Position](
    key: PRNGKeyArray,
    position: Position,
    log_density: Callable[[Position], Array],
    propose: Callable[[PRNGKeyArray, Position], Position],
    log_proposal: Callable[[Position, Position], Array],
) -> Position:
    """One step from a fresh density. `log_proposal(start, end)` is log q(end | start)."""

    def hastings(start: random_walk.RWState, end: random_walk.RWState) -> Array:
        return log_proposal(start.position, end.position)

    return _kernel(key, random_walk.init(position, log_density), log_density, propose, hastings)[0].position


def walk[Position](
    key: PRNGKeyArray,
    position: Position,
    log_density: Callable[[Position], Array],
    propose: Callable[[Array, Position], tuple[Position, ArrayLike]],
    uniforms: int,
    bound: int,
    steps: Array | None = None,
    weight: Callable[[Array], ArrayLike] = lambda _: 1.0,
) -> tuple[Position, Array]:
    """`bound` Metropolis-Hastings steps, or a traced number up to it, and their mean acceptance.

    `propose` turns that many `uniforms` into a position and log q(back) − log q(forth).
    `weight` turns them into the step's weight in that mean.
    The first pass of the loop only evaluates the start, so that the density is compiled once.
    """
    inputs = jax.random.uniform(key, (bound + 1, uniforms + 1))  # at once: each call is slow to compile

    def step(i: Array, carry: tuple[Position, Array, Array]) -> tuple[Position, Array, Array]:
        (current, density, total), (numbers, verdict) = carry, take((inputs[:, :-1], inputs[:, -1]), i)
        proposed, hastings = propose(numbers, current)
        proposed = select(i == 0, current, proposed)
        new_density = log_density(proposed)
        log_ratio = jnp.where(i == 0, 0.0, new_density - density + hastings)
        probability = jnp.exp(jnp.where(jnp.isnan(log_ratio), -jnp.inf, jnp.minimum(log_ratio, 0.0)))
        chosen = select(verdict < probability, (proposed, new_density), (current, density))
        return *chosen, total + (i > 0) * weight(numbers) * probability

    count = bound if steps is None else steps
    position, _, total = repeat(count + 1, bound + 1, step, (position, jnp.zeros(()), jnp.zeros(())))
    return position, total / count


def stride(uniform: Array) -> Array:
    """A symmetric step of typical size one from a uniform number. One in ten is wider than three."""
    centred = 2 * uniform - 1
    return centred * (1.5 + 4.5 * centred**8)


def leap(uniform: Array, size: ArrayLike) -> Array:
    """A symmetric step whose length is about log-uniform, from a fifth of `size` to ten times it."""
    return size * jnp.sinh(4 * (2 * uniform - 1)) * 0.37

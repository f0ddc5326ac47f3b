"""Metropolis-Hastings steps, on blackjax."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from blackjax.mcmc import random_walk
from blackjax.mcmc.proposal import static_binomial_sampling
from jax import lax
from jaxtyping import Array, ArrayLike, PRNGKeyArray

Position = TypeVar("Position")

_kernel = random_walk.build_rmh()


def accept(
    key: PRNGKeyArray, log_ratio: Array, current: Position, proposed: Position
) -> tuple[Position, Array]:
    """Keep `proposed` with probability min(1, exp(log_ratio)), and return that probability too."""
    log_ratio = jnp.where(jnp.isnan(log_ratio), -jnp.inf, log_ratio)
    chosen, (_, probability, _) = static_binomial_sampling(key, log_ratio, current, proposed)
    return chosen, probability


def metropolis(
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


def walk(
    key: PRNGKeyArray,
    position: Position,
    log_density: Callable[[Position], Array],
    propose: Callable[[Array, Position], tuple[Position, ArrayLike]],
    uniforms: int,
    steps: int,
) -> tuple[Position, Array]:
    """`steps` Metropolis-Hastings steps, and their mean acceptance probability.

    `propose` turns that many `uniforms` into a position and log q(back) − log q(forth).
    The first pass of the loop only evaluates the start, so that the density is compiled once.
    """
    keys = jax.random.split(key, steps + 2)

    def step(carry: tuple[Position, Array], inputs: tuple[Array, ...]) -> tuple[tuple, Array]:
        (current, density), (opening, key, numbers) = carry, inputs
        proposed, hastings = propose(numbers, current)
        proposed = jax.tree.map(lambda a, b: jnp.where(opening, a, b), current, proposed)
        new_density = log_density(proposed)
        log_ratio = jnp.where(opening, 0.0, new_density - density + hastings)
        return accept(key, log_ratio, carry, (proposed, new_density))

    inputs = jnp.arange(steps + 1) == 0, keys[1:], jax.random.uniform(keys[0], (steps + 1, uniforms))
    (position, _), probabilities = lax.scan(step, (position, jnp.zeros(())), inputs)
    return position, probabilities[1:].mean()


def stride(uniform: Array) -> Array:
    """A symmetric step of typical size one from a uniform number. One in ten is wider than three."""
    centred = 2 * uniform - 1
    return centred * (1.5 + 4.5 * centred**8)

"""Metropolis-Hastings steps, on blackjax."""

from collections.abc import Callable
from typing import TypeVar

import jax.numpy as jnp
from blackjax.mcmc import random_walk
from blackjax.mcmc.proposal import static_binomial_sampling
from jaxtyping import Array, PRNGKeyArray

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
    log_proposal: Callable[[Position, Position], Array] | None = None,
) -> tuple[Position, Array]:
    """One step from a fresh density. `log_proposal(start, end)` is log q(end | start), if not symmetric."""
    hastings = log_proposal and (lambda start, end: log_proposal(start.position, end.position))
    state, info = _kernel(key, random_walk.init(position, log_density), log_density, propose, hastings)
    return state.position, info.acceptance_rate

"""A scalar Markov path that is not Gaussian, by conditional particle filtering with backward sampling.

The step leaves the exact posterior invariant for any number of particles.
"""

from collections.abc import Callable
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jdss.core.distributions.categorical import pick_by_logs
from jdss.core.loops import recur, take

PARTICLES = 16
Series = Float[Array, " T"]


class Markov(Protocol):
    def noise(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> Any:
        """The random numbers that `step` turns into values."""

    def step(self, before: Array, noise: Any, first: Array) -> Array:
        """The next value, or if `first` the first."""

    def log_transition(self, before: Array, value: Array) -> Array:
        """Up to a term that does not involve `before`."""


def follow(chain: Markov, noise: Any, before: Array | None = None) -> Series:
    """The path that `noise` gives, from the first period or on from `before`."""
    first = (jnp.arange(len(jax.tree.leaves(noise)[0])) == 0) & (before is None)
    start = jnp.zeros(()) if before is None else before
    return recur(lambda last, inputs: (chain.step(last, *inputs),) * 2, start, (noise, first))[1]


def redraw_path(
    key: PRNGKeyArray,
    chain: Markov,
    coefficient: Callable[[Array], Array],
    precision: Series,
    score: Series,
    path: Series,
) -> Series:
    """With β = `coefficient(value)`, a period's log likelihood is β · score − β² · precision / 2."""
    keys, shape = jax.random.split(key), (len(path), PARTICLES)
    uniforms, kept, time = (
        jax.random.uniform(keys[0], shape),
        jnp.arange(PARTICLES) == 0,
        jnp.arange(len(path)),
    )

    def forward(carry: tuple[Array, Array], inputs: tuple) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        (values, log_weights), (uniform, noise, first, current, precision, score) = carry, inputs
        parents = values.at[pick_by_logs(uniform, log_weights[:, None])].get(mode="promise_in_bounds")
        values = jnp.where(kept, current, chain.step(parents, noise, first))
        beta = coefficient(values)
        return ((values, beta * (score - beta * precision / 2)),) * 2

    inputs = uniforms, chain.noise(keys[1], shape), time == 0, path, precision, score
    particles = recur(forward, (jnp.zeros(PARTICLES),) * 2, inputs)[1]

    def backward(later: Array, inputs: tuple) -> tuple[Array, Array]:
        values, log_weights, uniform, last = inputs
        log_weights += jnp.where(last, 0.0, chain.log_transition(values, later))
        return (take(values, pick_by_logs(uniform, log_weights[:, None])[0]),) * 2

    # The kept particle needs no parent, which leaves its uniform numbers for the way back.
    return recur(backward, jnp.zeros(()), (*particles, uniforms[:, :1], time == len(path) - 1), True)[1]

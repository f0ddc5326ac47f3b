"""A scalar Markov path that is not Gaussian, by conditional particle filtering with backward sampling.

The step leaves the exact posterior invariant for any number of particles.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jdss.core.distributions.categorical import pick_by_logs
from jdss.core.loops import recur, take
from jdss.core.statespace.backdrop import Backdrop

PARTICLES = 16
Series = Float[Array, " T"]


class Markov(Protocol):
    def noise(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> Any:
        """The random numbers that `step` turns into values."""

    def step(self, before: Array, noise: Any, first: Array) -> Array:
        """The next value, or if `first` the first."""

    def log_transition(self, before: Array, value: Array) -> Array:
        """Up to a term that does not involve `before`."""


class Particles(NamedTuple):
    value: Array
    predicted: Array  # the backdrop's state in the next period
    log_weight: Array


def follow(chain: Markov, noise: Any, before: Array | None = None) -> Series:
    """The path that `noise` gives, from the first period or on from `before`."""
    first = (jnp.arange(len(jax.tree.leaves(noise)[0])) == 0) & (before is None)
    start = jnp.zeros(()) if before is None else before
    return recur(lambda last, inputs: (chain.step(last, *inputs),) * 2, start, (noise, first))[1]


def redraw_path(
    key: PRNGKeyArray,
    chain: Markov,
    coefficient: Callable[[Array], Array],
    backdrop: Backdrop,
    x: Series,
    y: Series,
    path: Series,
) -> Series:
    """In the regression y = x · `coefficient(path)` + `backdrop`.

    Each particle carries its own prediction of the backdrop's state.
    """
    keys, shape = jax.random.split(key), (len(path), PARTICLES)
    uniforms, time = jax.random.uniform(keys[0], shape), jnp.arange(len(path))
    kept = jnp.arange(PARTICLES) == 0

    def forward(before: Particles, inputs: tuple) -> tuple[Particles, Particles]:
        uniform, noise, first, current, backdrop, x, y = inputs
        parents = jnp.where(kept, 0, pick_by_logs(uniform, before.log_weight[:, None]))
        value, predicted = (a.at[parents].get(mode="promise_in_bounds") for a in before[:2])
        value = jnp.where(kept, current, chain.step(value, noise, first))
        predicted, error = backdrop.step(predicted, y - x * coefficient(value))
        return (Particles(value, predicted, -(error**2) / 2),) * 2

    inputs = uniforms, chain.noise(keys[1], shape), time == 0, path, backdrop, x, y
    particles = recur(forward, Particles(*[jnp.zeros(PARTICLES)] * 3), inputs)[1]

    def backward(later: tuple, inputs: tuple) -> tuple[tuple, Array]:
        (following, (curvature, slope)), (now, uniform, last, backdrop, x, y) = later, inputs
        log_weights = now.log_weight + now.predicted * (slope - curvature * now.predicted / 2)
        log_weights += jnp.where(last, 0.0, chain.log_transition(now.value, following))
        value = take(now.value, pick_by_logs(uniform, log_weights[:, None])[0])
        return (value, backdrop.step_back((curvature, slope), y - x * coefficient(value))), value

    # The kept particle needs no parent, which leaves its uniform numbers for the way back.
    filtered, zero = (particles, uniforms[:, :1], time == len(path) - 1, backdrop, x, y), jnp.zeros(())
    return recur(backward, (zero, (zero, zero)), filtered, True)[1]

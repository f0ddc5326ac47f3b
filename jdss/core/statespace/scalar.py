"""One stationary state of unit variance, seen through unit noise:

    y_t = z_t b_t + N(0, 1),    b_t = φ b_t−1 + N(0, 1 − φ²).

The filter broadcasts over trailing axes, so that several candidates cost little more than one.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jdss.core.loops import recur, recur_sum


class Dynamics(NamedTuple):
    persistence: Array  # φ
    innovation: Array  # 1 − φ², kept apart for accuracy near φ = 1

    def predict(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        return self.persistence * mean, self.persistence**2 * variance + self.innovation


def persistence_dynamics(logit: Array) -> Dynamics:
    persistence = jax.nn.sigmoid(logit)
    return Dynamics(persistence, jax.nn.sigmoid(-logit) * (1 + persistence))


def log_path_density(logit_persistence: Array, path: Float[Array, " T"]) -> Array:
    """Of b_2..b_T given b_1, up to a constant."""
    persistence, innovation = persistence_dynamics(logit_persistence)
    squares = ((path[1:] - persistence * path[:-1]) ** 2).sum()
    return -0.5 * ((len(path) - 1) * jnp.log(innovation) + squares / innovation)


class Update(NamedTuple):
    """The state given one more observation, and that observation's prediction error."""

    mean: Array
    variance: Array
    error: Array
    error_precision: Array

    def log_density(self) -> Array:
        return 0.5 * (jnp.log(self.error_precision) - self.error**2 * self.error_precision)


def observe(mean: Array, variance: Array, z: Array, y: Array) -> Update:
    precision, error = 1 / (1 + z * z * variance), y - z * mean
    variance = variance * precision
    return Update(mean + variance * z * error, variance, error, precision)


def scalar_filter(dynamics: Dynamics, loadings: Float[Array, "T ..."], y: Float[Array, " T"]) -> Update:
    return recur(partial(_filter_step, dynamics), _stationary(dynamics, loadings), (loadings, y))[1]


def scalar_log_likelihood(
    dynamics: Dynamics, loadings: Float[Array, "T ..."], y: Float[Array, " T"]
) -> Array:
    """Without the constant."""
    step, start = partial(_filter_step, dynamics), _stationary(dynamics, loadings)
    return recur_sum(step, Update.log_density, start, (loadings, y))


def _filter_step(
    dynamics: Dynamics, moments: tuple[Array, Array], period: tuple[Array, Array]
) -> tuple[tuple, Update]:
    update = observe(*moments, *period)
    return dynamics.predict(update.mean, update.variance), update


def _stationary(dynamics: Dynamics, loadings: Array) -> tuple[Array, Array]:
    zero = jnp.zeros_like(loadings[0] * dynamics.persistence * dynamics.innovation)
    return zero, zero + 1


def draw_scalar_path(
    key: PRNGKeyArray, dynamics: Dynamics, loadings: Float[Array, " T"], y: Float[Array, " T"]
) -> Float[Array, " T"]:
    """Forward filtering, backward sampling."""
    return draw_backward(key, dynamics, *scalar_filter(dynamics, loadings, y)[:2])


def draw_backward(key: PRNGKeyArray, dynamics: Dynamics, mean: Array, variance: Array) -> Float[Array, " T"]:
    """The path, from its filtered moments."""
    next_mean, next_variance = dynamics.predict(mean, variance)
    last = jnp.arange(len(mean)) == len(mean) - 1
    pull = jnp.where(last, 0.0, dynamics.persistence * variance / next_variance)
    spread = jnp.sqrt(variance * jnp.where(last, 1.0, dynamics.innovation / next_variance))
    offset = mean - pull * next_mean + spread * jax.random.normal(key, mean.shape)
    return recur(lambda later, x: (x[0] + x[1] * later,) * 2, jnp.zeros(()), (offset, pull), True)[1]

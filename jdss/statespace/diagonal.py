"""A regression on independent autoregressive states: filter, smoother and joint draws.

    y_t = z_t · b_t + N(0, 1),    b_t = φ b_t−1 + N(0, diag w_t),    b_0 = 0.

The noise has unit variance because callers `whiten` first. A missing period then has y = 0 and z = 0,
and needs no further care. Everything is built on the weights u = Var(y)⁻¹ y, found either by a
covariance filter in O(T q²) or in observation space in O(T² q + T³). No q × q matrix is factorised.
"""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_solve
from jaxtyping import Array, Float, PRNGKeyArray

from jdss.base.loops import fused, recur
from jdss.statespace.covariance import signal_covariance

Method = Literal["filter", "observation"]
Series = Float[Array, " T"]
Paths = Float[Array, "T q"]


class Diagonal(NamedTuple):
    loadings: Paths  # z
    persistence: Float[Array, " q"]  # φ
    innovation: Paths  # w; the first row is the variance of the first state


class Filtered(NamedTuple):
    error: Series  # of the one-step prediction of y
    variance: Series  # of that error
    gain: Paths


def stationary(loadings: Paths, persistence: Array, innovation: Array) -> Diagonal:
    """States of unit variance. `innovation` is 1 − φ², passed apart so that it stays accurate near φ = 1."""
    first = jnp.arange(len(loadings))[:, None] == 0
    return Diagonal(loadings, persistence, jnp.where(first, 1.0, innovation[None]))


def whiten(model: Diagonal, y: Series, precision: Series) -> tuple[Diagonal, Series]:
    """Rescale to unit noise. The log likelihood of the original y is greater by ½ Σ log precision."""
    root = jnp.sqrt(precision)
    return model._replace(loadings=model.loadings * root[:, None]), y * root


def kalman_filter(model: Diagonal, y: Series) -> Filtered:
    phi = model.persistence
    decay, identity = phi[:, None] * phi[None], jnp.eye(len(phi))

    def step(carry: tuple[Array, Array], inputs: tuple[Array, Array, Array]) -> tuple[tuple, Filtered]:
        mean, covariance = carry
        z, y_t, next_innovation = inputs
        shared = (covariance * z[:, None]).sum(0)
        variance, error = 1 + (shared * z).sum(), y_t - (mean * z).sum()
        inverse = 1 / variance
        covariance = decay * (covariance - shared[:, None] * shared[None] * inverse)
        carry = phi * (mean + shared * (inverse * error)), covariance + identity * next_innovation[None]
        return carry, Filtered(error, variance, shared * inverse)

    start = jnp.zeros_like(phi), identity * model.innovation[:1]
    return recur(step, start, (model.loadings, y, jnp.roll(model.innovation, -1, 0)))[1]


def log_likelihood(model: Diagonal, y: Series) -> Float[Array, ""]:
    """Without the constant, which is −½ log 2π for each observed period."""
    error, variance, _ = kalman_filter(model, y)
    return -0.5 * (error**2 / variance + jnp.log(variance)).sum()


def best_method(periods: int, states: int) -> Method:
    """The cheaper way to the weights, by a line fitted to where timings cross on one CPU core."""
    return "filter" if states < 40 + periods / 6 else "observation"


def observation_factor(model: Diagonal) -> Float[Array, "T T"]:
    """The lower Cholesky factor of Var(y)."""
    marginal = fused(accumulate, model.persistence**2, model.innovation)
    lower = signal_covariance(model.loadings, model.persistence, marginal) + jnp.eye(len(marginal))
    return jax.lax.linalg.cholesky(lower, symmetrize_input=False)


def weights(model: Diagonal, y: Series, method: Method | None = None) -> Series:
    """Var(y)⁻¹ y."""
    if (method or best_method(*model.loadings.shape)) == "observation":
        return cho_solve((observation_factor(model), True), y)
    return fused(_filter_weights, model, y)


def smooth(model: Diagonal, y: Series, method: Method | None = None) -> Paths:
    """The posterior mean of the states."""
    return fused(_spread, model, weights(model, y, method))


def simulate(key: PRNGKeyArray, model: Diagonal) -> tuple[Paths, Series]:
    """States and y from the model."""
    periods, states = model.loadings.shape
    shocks = jax.random.normal(key, (periods, states + 1))
    paths = accumulate(model.persistence, jnp.sqrt(model.innovation) * shocks[:, 1:])
    return paths, (paths * model.loadings).sum(1) + shocks[:, 0]


def draw_paths(key: PRNGKeyArray, model: Diagonal, y: Series, method: Method | None = None) -> Paths:
    """All the states from their joint posterior, by the simulation smoother of Durbin and Koopman (2002)."""
    paths, simulated = fused(simulate, key, model)
    return paths + smooth(model, y - simulated, method)


def accumulate(decay: Array, inputs: Array, reverse: bool = False) -> Array:
    """s_t = decay · s_t−1 + inputs_t along the first axis, from zero."""
    return recur(lambda s, x: (decay * s + x,) * 2, jnp.zeros_like(inputs[0]), inputs, reverse)[1]


def _filter_weights(model: Diagonal, y: Series) -> Series:
    error, variance, gain = kalman_filter(model, y)

    def step(later: Array, inputs: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        z, scaled_error, gain_t = inputs
        weight = scaled_error - (gain_t * later).sum()
        return model.persistence * (later + z * weight), weight

    return recur(step, jnp.zeros_like(model.persistence), (model.loadings, error / variance, gain), True)[1]


def _spread(model: Diagonal, weight: Series) -> Paths:
    """Cov(b, y) u."""
    score = accumulate(model.persistence, model.loadings * weight[:, None], reverse=True)
    return accumulate(model.persistence, model.innovation * score)

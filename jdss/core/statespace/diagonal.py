"""A regression on independent autoregressive states: filter, smoother and joint draws.

    y_t = z_t · b_t + N(0, 1),    b_t = φ b_t−1 + N(0, diag w_t),    b_0 = 0.

The noise has unit variance because callers `whiten` first. A missing period then has y = 0 and z = 0,
and needs no further care. Everything is built on the weights u = Var(y)⁻¹ y, found either by a
covariance filter in O(T q²) or in observation space in O(T² q + T³). No q × q matrix is factorised.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_solve, solve_triangular
from jaxtyping import Array, Float, PRNGKeyArray

from jdss.core.kernels.plain import WARP
from jdss.core.loops import for_gpu, fused, normals, recur
from jdss.core.statespace.covariance import signal_covariance

Method = Literal["filter", "observation"]
Series = Float[Array, " T"]
Paths = Float[Array, "T q"]


class Diagonal(NamedTuple):
    loadings: Paths  # z
    persistence: Float[Array, " q"]  # φ
    innovation: Paths  # w; the first row is the variance of the first state


class Belief(NamedTuple):
    """The law of one period's states, given the periods before it."""

    mean: Float[Array, " q"]
    covariance: Float[Array, "q q"]


class Period(NamedTuple):
    loadings: Array
    y: Array
    next_innovation: Array
    observed: Array | None  # None for always


class Filtered(NamedTuple):
    error: Series  # of the one-step prediction of y
    variance: Series  # of that error
    gain: Any  # time by state


def stationary(loadings: Paths, persistence: Array, innovation: Array) -> Diagonal:
    """States of unit variance. `innovation` is 1 − φ², passed apart so that it stays accurate near φ = 1."""
    first = jnp.arange(len(loadings))[:, None] == 0
    return Diagonal(loadings, persistence, jnp.where(first, 1.0, innovation[None]))


def whiten(model: Diagonal, y: Series, precision: Series) -> tuple[Diagonal, Series]:
    """Rescale to unit noise. The log likelihood of the original y is greater by ½ Σ log precision."""
    root = jnp.sqrt(precision)
    return model._replace(loadings=model.loadings * root[:, None]), y * root


def first_belief(model: Diagonal) -> Belief:
    return Belief(jnp.zeros_like(model.persistence), jnp.eye(len(model.persistence)) * model.innovation[:1])


def filter_step(phi: Array) -> Callable[[Belief, Period], tuple[Belief, Filtered]]:
    """One period of the Kalman filter. Where y is not observed, it predicts and learns nothing."""
    decay, identity = phi[:, None] * phi[None], jnp.eye(len(phi))

    def step(belief: Belief, period: Period) -> tuple[Belief, Filtered]:
        mean, covariance = belief
        z, y, next_innovation, observed = period
        shared = (covariance * z[:, None]).sum(0)
        variance, error = 1 + (shared * z).sum(), y - (mean * z).sum()
        inverse = (1 if observed is None else observed) / variance
        covariance = decay * (covariance - shared[:, None] * shared[None] * inverse)
        belief = Belief(
            phi * (mean + shared * (inverse * error)), covariance + identity * next_innovation[None]
        )
        return belief, Filtered(error, variance, shared * inverse)

    return step


def by_period(model: Diagonal, y: Series, observed: Array | None = None) -> Period:
    """The inputs of `filter_step`, stacked over time."""
    return Period(model.loadings, y, jnp.roll(model.innovation, -1, 0), observed)


def kalman_filter(model: Diagonal, y: Series, gains: bool = True) -> Filtered:
    """Without `gains`, that field is None."""
    full = filter_step(model.persistence)

    def step(belief: Belief, period: Period) -> tuple[Belief, Filtered]:
        belief, filtered = full(belief, period)
        return belief, filtered if gains else filtered._replace(gain=None)

    return recur(step, first_belief(model), by_period(model, y))[1]


def log_likelihood(model: Diagonal, y: Series, method: Method | None = "filter") -> Float[Array, ""]:
    """Without the constant, which is −½ log 2π for each observed period."""
    if (method or best_method(*model.loadings.shape)) == "observation":
        factor = observation_factor(model)
        return -0.5 * (solve_triangular(factor, y, lower=True) ** 2).sum() - jnp.log(jnp.diag(factor)).sum()
    error, variance, _ = fused(kalman_filter, model, y, False)
    return -0.5 * (error**2 / variance + jnp.log(variance)).sum()


def best_method(periods: int, states: int) -> Method:
    """The cheaper way to the weights, by a line fitted to where timings cross on one CPU core.

    A GPU filters as many states as one kernel holds.
    """
    if for_gpu.value:
        return "filter" if states <= WARP else "observation"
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
    return _simulate(key, model)[1:]


def draw_paths(key: PRNGKeyArray, model: Diagonal, y: Series, method: Method | None = None) -> Paths:
    """All the states from their joint posterior, by the simulation smoother of Durbin and Koopman (2002)."""
    paths, simulated = fused(simulate, key, model)
    return paths + smooth(model, y - simulated, method)


def draw_shocks(key: PRNGKeyArray, model: Diagonal, y: Series) -> Paths:
    """The same draw as standardised innovations, which differences of the paths would lose to rounding."""
    shocks, _, simulated = _simulate(key, model)
    return shocks + jnp.sqrt(model.innovation) * _score(model, weights(model, y - simulated))


def accumulate(decay: Array, inputs: Array, reverse: bool = False) -> Array:
    """s_t = decay · s_t−1 + inputs_t along the first axis, from zero."""
    return recur(lambda s, x: (decay * s + x,) * 2, jnp.zeros_like(inputs[0]), inputs, reverse)[1]


def _simulate(key: PRNGKeyArray, model: Diagonal) -> tuple[Paths, Paths, Series]:
    periods, states = model.loadings.shape
    shocks = normals(key, periods, states + 1)
    paths = accumulate(model.persistence, jnp.sqrt(model.innovation) * shocks[:, 1:])
    return shocks[:, 1:], paths, (paths * model.loadings).sum(1) + shocks[:, 0]


def _filter_weights(model: Diagonal, y: Series) -> Series:
    error, variance, gain = kalman_filter(model, y)

    def step(later: Array, inputs: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        z, scaled_error, gain_t = inputs
        weight = scaled_error - (gain_t * later).sum()
        return model.persistence * (later + z * weight), weight

    return recur(step, jnp.zeros_like(model.persistence), (model.loadings, error / variance, gain), True)[1]


def _score(model: Diagonal, weight: Series) -> Paths:
    """The slope of the log likelihood in the mean of each innovation."""
    return accumulate(model.persistence, model.loadings * weight[:, None], reverse=True)


def _spread(model: Diagonal, weight: Series) -> Paths:
    """Cov(b, y) u."""
    return accumulate(model.persistence, model.innovation * _score(model, weight))

"""The general dynamic linear model: filter, smoother, joint draws and likelihood.

    y_t = F_t β_t + N(0, V_t),    β_t = G_t β_t−1 + N(0, W_t),    β_0 ~ N(m0, C0).

No variance of the states is inverted, so any may be singular. The recursions carry k means, as rows, under
one covariance: draws and the smoother's treatment of C0 are further rows.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, PRNGKeyArray

from jdss.core.statespace.small import dot, root, solve, symmetric, whiten

Responses = Float[Array, "T m"]  # NaN where missing


class System(NamedTuple):
    """F, G, V and W have a leading axis if they vary in time. A square matrix of one row is a diagonal."""

    F: Array
    G: Array
    V: Array
    W: Array
    m0: Float[Array, " n"]
    C0: Array


class Moments(NamedTuple):
    """A normal law for each period."""

    mean: Float[Array, "T n"]
    covariance: Float[Array, "T n n"]


class _Whitened(NamedTuple):
    """One period's responses, times L⁻¹, where L Lᵀ = Q = F R Fᵀ + V and R is the predicted variance."""

    error: Float[Array, "k m"]
    loadings: Float[Array, "m n"]  # L⁻¹ F
    gain: Float[Array, "m n"]  # L⁻¹ F R

    def back(self, score: Array, information: Array) -> tuple[Array, Array]:
        """From the slope and curvature of later log densities in the filtered mean, to those of these and
        later ones in the predicted mean."""
        error, loadings, gain = self
        half = information - dot(dot(information, gain.T), loadings)
        return (
            score + dot(error - dot(score, gain.T), loadings),
            half + dot(loadings.T, loadings - dot(gain, half)),
        )


class _Collapsed(NamedTuple):
    """The same, in arrays whose size does not depend on the number of responses."""

    pull: Float[Array, "k n"]  # the prediction error times V⁻¹ F
    precision: Float[Array, "n n"]  # Fᵀ V⁻¹ F
    kept: Float[Array, "n n"]  # (I + R precision)⁻¹, the slope of the filtered mean in the predicted one

    def back(self, score: Array, information: Array) -> tuple[Array, Array]:
        pull, precision, kept = self
        return dot(score + pull, kept), dot(precision + dot(kept.T, information), kept)


class _Update(NamedTuple):
    mean: Float[Array, "k n"]
    covariance: Float[Array, "n n"]
    log_density: Float[Array, " k"]  # without the constant
    evidence: _Whitened | _Collapsed


def log_densities(system: System, y: Responses) -> Float[Array, " T"]:
    """Of each period's observed responses, given earlier ones."""
    updates = _forward(system, y, y[:, None], system.m0[None])[1]
    return updates.log_density[:, 0] - 0.5 * jnp.log(2 * jnp.pi) * (~jnp.isnan(y)).sum(1)


def filter_states(system: System, y: Responses) -> Moments:
    updates = _forward(system, y, y[:, None], system.m0[None])[1]
    return Moments(updates.mean[:, 0], updates.covariance)


def predict_responses(system: System, y: Responses) -> Moments:
    """Each period's responses, given earlier ones."""

    def one(varying: dict[str, Array], states: Moments) -> Moments:
        F, _, V, *_ = system._replace(**varying)
        return Moments(dot(states.mean, F.T)[0], symmetric(dot(F, dot(states.covariance, F.T)) + _full(V)))

    return jax.vmap(one)(_varying(system), _forward(system, y, y[:, None], system.m0[None])[0])


def smooth_states(system: System, y: Responses) -> Moments:
    """Each period's states, given all the responses.

    The backward recursion's rounding error grows as the square of C0. So it gets a small share of C0, and the
    rest is a random shift of m0, whose effect n more rows trace and whose posterior is added at the end.
    """
    states, share = len(system.m0), float(jnp.finfo(y.dtype).eps) ** 0.375
    identity, rest = jnp.eye(states, dtype=y.dtype), (1 - share) * _full(system.C0)
    system = system._replace(C0=share * system.C0)
    rows = jnp.pad(y[:, None], ((0, 0), (0, states), (0, 0)))
    updates = _forward(system, y, rows, jnp.concatenate([system.m0[None], identity]))[1]
    score = _backward(system, updates, lambda smoothed: None)[0]
    shift = symmetric(solve(identity - dot(rest, score[1:].T), rest)[0])

    def shifted(smoothed: Moments) -> Moments:
        means, covariance = smoothed
        moved = dot(shift, means[1:])
        return Moments(means[0] + dot(score[:1], moved)[0], symmetric(covariance + dot(means[1:].T, moved)))

    # A second pass is cheaper than storing the n rows of every period.
    return _backward(system, updates, shifted)[1]


def draw_states(key: PRNGKeyArray, system: System, y: Responses, count: int) -> Float[Array, "count T n"]:
    """Joint posterior draws: the smoothed mean, after noise from the model is added to m0, the states and y.

    This is the simulation smoother of Durbin and Koopman (2002) without a simulated path, which would swamp
    the result if G were explosive.
    """
    (periods, responses), states, collapses = y.shape, len(system.m0), _collapses(system)
    width = states + (states if collapses else responses)
    normal = jax.random.normal(key, (states + periods * width, count), y.dtype)
    first, later = normal[:states].T, normal[states:].reshape(periods, width, count).mT

    def precision(varying: dict[str, Array], y: Array) -> Array:
        F, _, V, *_ = system._replace(**varying)
        return dot(F.T, F * (~jnp.isnan(y)[None] / V).T)

    noise = _coloured(
        later[..., states:], jax.vmap(precision)(_varying(system), y) if collapses else system.V
    )
    start, shocks = system.m0[None] + _coloured(first, system.C0), _coloured(later[..., :states], system.W)
    updates = _forward(system, y, y[:, None], start, (shocks, noise))[1]
    return _backward(system, updates, lambda smoothed: smoothed.mean)[1].swapaxes(0, 1)


def _collapses(system: System) -> bool:
    responses, states = system.F.shape[-2:]
    return system.V.shape[-2] == 1 and responses > states


def _forward(
    system: System, y: Responses, rows: Float[Array, "T k m"], start: Array, added: tuple = (None, None)
) -> tuple[Moments, _Update]:
    """The predicted states and the updates, for `rows` with the gaps of y.

    `added` is added, period by period, to the states and to the responses or, if they collapse, their pull.
    """
    update = _in_state_space if _collapses(system) else _in_response_space

    def step(before: Moments, inputs: tuple) -> tuple[Moments, tuple[Moments, _Update]]:
        varying, seen, values, (shock, noise) = inputs
        F, G, V, W, *_ = system._replace(**varying)
        transposed = G.T if len(G) > 1 else G
        predicted = Moments(
            _times(before.mean, transposed) + (0.0 if shock is None else shock),
            symmetric(_sandwich(transposed, before.covariance) + _full(W)),
        )
        new = update(predicted, F * seen[:, None], V, seen, values, 0.0 if noise is None else noise)
        return Moments(new.mean, new.covariance), (predicted, new)

    seen = ~jnp.isnan(y)
    inputs = _varying(system), seen.astype(y.dtype), jnp.where(seen[:, None], rows, 0.0), added
    return lax.scan(step, Moments(start, _full(system.C0)), inputs)[1]


def _in_response_space(predicted: Moments, F: Array, V: Array, seen: Array, y: Array, noise: Any) -> _Update:
    """By Cholesky's factor of Q, in which a missing response is an independent unit normal at zero."""
    mean, R = predicted
    states, shared, error = len(R), dot(F, R), y + noise * seen[None] - dot(mean, F.T)
    Q = dot(shared, F.T) + _full(V) * seen[:, None] * seen[None] + _full(1 - seen[None])
    white, log_determinant = whiten(Q, jnp.concatenate([shared, F, error.T], 1))
    gain, loadings, error = white[:, :states], white[:, states : 2 * states], white[:, 2 * states :].T
    log_density = -0.5 * (log_determinant + (error**2).sum(1))
    evidence = _Whitened(error, loadings, gain)
    return _Update(mean + dot(error, gain), R - dot(gain.T, gain), log_density, evidence)


def _in_state_space(predicted: Moments, F: Array, V: Array, seen: Array, y: Array, noise: Any) -> _Update:
    """By Woodbury's identity, at a cost linear in the number of responses. V is a positive diagonal."""
    mean, R = predicted
    states, identity, V = len(R), jnp.eye(len(R), dtype=R.dtype), jnp.where(seen[None] > 0, V, 1.0)
    weighted = F / V.T
    precision, pull = dot(F.T, weighted), dot(y - dot(mean, F.T), weighted) + noise
    # The move is solved for. As pull times the covariance it would lose twice the digits where V is small.
    columns = jnp.concatenate([R, identity, dot(R, pull.T)], 1)
    solved, log_determinant = solve(identity + dot(R, precision), columns)
    covariance, kept, move = jnp.split(solved.T, [states, 2 * states])
    covariance, kept = symmetric(covariance), kept.T
    # The error's quadratic form, as two terms that cannot cancel.
    squares = ((y - dot(mean + move, F.T)) ** 2 / V).sum(1) + (move * dot(pull, kept)).sum(1)
    log_density = -0.5 * (log_determinant + jnp.log(V).sum() + squares)
    return _Update(mean + move, covariance, log_density, _Collapsed(pull, precision, kept))


def _backward(
    system: System, updates: _Update, keep: Callable[[Moments], Any]
) -> tuple[Float[Array, "k n"], Any]:
    """The slope of the log likelihood in m0, and what `keep` takes from each period's smoothed states.

    This is Bryson and Frazier's recursion. JAX leaves out the work that `keep` does not use.
    """

    def step(later: tuple[Array, Array], inputs: tuple) -> tuple[tuple[Array, Array], Any]:
        (score, information), (varying, now) = later, inputs
        G, C = system._replace(**varying).G, now.covariance
        smoothed = Moments(now.mean + dot(score, C), C - _sandwich(C, information))
        score, information = now.evidence.back(score, information)
        return (_times(score, G), symmetric(_sandwich(G, information))), keep(smoothed)

    start = jnp.zeros_like(updates.mean[0]), jnp.zeros_like(updates.covariance[0])
    (score, _), smoothed = lax.scan(step, start, (_varying(system), updates), reverse=True)
    return score, smoothed


def _varying(system: System) -> dict[str, Array]:
    return {name: part for name, part in system._asdict().items() if part.ndim == 3}


def _full(square: Array) -> Array:
    return square * jnp.eye(square.shape[1], dtype=square.dtype) if len(square) == 1 else square


def _times(rows: Array, square: Array) -> Array:
    return rows * square if len(square) == 1 else dot(rows, square)


def _sandwich(square: Array, middle: Array) -> Array:
    """squareᵀ middle square."""
    return square.T * middle * square if len(square) == 1 else dot(square.T, dot(middle, square))


def _coloured(normal: Array, variance: Array) -> Array:
    """Rows of independent unit normals, given this variance."""
    if variance.shape[-2] == 1:
        deviation = jnp.where(variance == 0, 0.0, jnp.sqrt(jnp.where(variance == 0, 1.0, variance)))
        return normal * deviation.reshape((1,) * (normal.ndim - variance.ndim) + variance.shape)
    factor = jax.vmap(root)(variance) if variance.ndim == 3 else root(variance)
    return jnp.matmul(normal, factor, precision="highest")

"""Stochastic volatility: log σ_t² = μ + s b_t, with b a unit-variance AR(1) of persistence φ.

The log of a squared residual is the log variance plus log χ²₁ noise. A normal mixture for that noise
gives a proposal only; a Metropolis step on the true likelihood makes the draw exact.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import logsumexp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.core.distributions.categorical import pick_by_logs
from jdss.core.distributions.hyperpriors import ProbabilityPrior
from jdss.core.metropolis import accept, stride, walk
from jdss.core.statespace.diagonal import accumulate
from jdss.core.statespace.scalar import (
    draw_scalar_path,
    log_path_density,
    persistence_dynamics,
    scalar_log_likelihood,
)

# Weights, means and variances from Omori, Chib, Shephard and Nakajima (2007), table 1.
WEIGHTS = np.array([609, 4775, 13057, 20674, 22715, 18842, 12047, 5591, 1575, 115]) / 1e5
MEANS = np.array([192677, 134744, 73504, 2266, -85173, -197278, -346788, -555246, -868384, -1465000]) / 1e5
VARIANCES = np.array([11265, 17788, 26768, 40611, 62699, 98583, 157469, 254498, 416591, 733342]) / 1e5

# Residuals of exactly zero reward an ever wilder log variance without limit. So the prior of s ends where s,
# or the standard deviation of one period's shock, reaches these.
LARGEST_SPREAD, LARGEST_SHOCK = 3.0, 1.25


class Parameters(NamedTuple):
    level: Array  # μ
    log_spread: Array  # s
    logit_persistence: Array  # φ


class StochasticState(NamedTuple):
    level: Array
    log_spread: Array
    logit_persistence: Array
    path: Array  # b

    def log_variance(self) -> Array:
        return self.level + jnp.exp(self.log_spread) * self.path


class StochasticVariance(NamedTuple):
    level_mean: Any
    level_sd: Any
    spread: Any  # the scale of the half-normal prior of s
    persistence: ProbabilityPrior

    @property
    def movable(self) -> ArrayLike:
        return True

    def log_shift_density(self, state: StochasticState, shift: Array) -> Array:
        return self._log_level_density(state.level + shift)

    def _log_level_density(self, level: Array) -> Array:
        return -0.5 * ((level - self.level_mean) / self.level_sd) ** 2

    def simulate(self, key: PRNGKeyArray, periods: int) -> StochasticState:
        keys, zero = jax.random.split(key, 3), jnp.zeros(())
        normals = jax.random.normal(keys[0], (periods + 1,))
        logit = self.persistence.draw(keys[2], zero, zero)
        spread = self.spread * jax.random.truncated_normal(keys[1], 0.0, _largest_spread(logit) / self.spread)
        persistence, innovation = persistence_dynamics(logit)
        path = accumulate(persistence, normals[1:] * jnp.where(jnp.arange(periods) > 0, innovation**0.5, 1))
        return StochasticState(self.level_mean + self.level_sd * normals[0], jnp.log(spread), logit, path)

    def start(self, key: PRNGKeyArray, periods: int, level: Array) -> StochasticState:
        lower, narrower, offset = jax.random.uniform(key, (3,))
        logit = self.persistence.near_centre(2 * offset - 1)
        return StochasticState(level - lower, -2 * narrower, logit, jnp.zeros(periods))

    def update(
        self, key: PRNGKeyArray, state: StochasticState, squares: Array, observed: Array
    ) -> StochasticState:
        def log_likelihood(state: StochasticState) -> Array:
            h = state.log_variance()
            return -0.5 * (observed * h + squares * jnp.exp(-h)).sum()

        keys = jax.random.split(key)
        # The offset only shapes the proposal.
        log_squares = jnp.log(squares + 1e-7 * squares.sum() / (observed.sum() + 1) + 1e-300)
        move = partial(self._given_components, state)
        state = mixture_step(
            keys[0], state, StochasticState.log_variance, log_squares, observed, move, log_likelihood
        )

        # Interweave: move the parameters with b held fixed, then with the log variances held fixed.
        def log_density(state: StochasticState) -> Array:
            path = log_path_density(state.logit_persistence, state.path) - state.path[0] ** 2 / 2
            return self._log_prior(Parameters(*state[:3])) + path + log_likelihood(state)

        def propose(uniforms: Array, state: StochasticState) -> tuple[StochasticState, Array]:
            moved = self._propose(uniforms, Parameters(*state[:3]), 1.5 / len(squares) ** 0.5)
            centred = uniforms[3] < 0.5
            path = (state.log_variance() - moved.level) * jnp.exp(-moved.log_spread)
            jacobian = len(squares) * (state.log_spread - moved.log_spread)
            return StochasticState(*moved, jnp.where(centred, path, state.path)), centred * jacobian

        return walk(keys[1], state, log_density, propose, 4, 4)[0]

    def record(self, state: StochasticState) -> dict[str, Array]:
        return {
            "sigma2": jnp.exp(state.log_variance()),
            "volatility_level": jnp.exp(state.level),
            "volatility_spread": jnp.exp(state.log_spread),
            "volatility_persistence": jax.nn.sigmoid(state.logit_persistence),
        }

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], periods: int, horizon: int) -> Array:
        persistence, level = draw["volatility_persistence"], draw["volatility_level"]
        shocks = draw["volatility_spread"] * jnp.sqrt(1 - persistence**2) * jax.random.normal(key, (horizon,))
        gaps = accumulate(persistence, jnp.concatenate([jnp.log(draw["sigma2"][-1:] / level), shocks]))
        return jnp.concatenate([draw["sigma2"], level * jnp.exp(gaps[1:])])

    def _log_prior(self, parameters: Parameters) -> Array:
        level, log_spread, logit = parameters
        spread = log_spread - 0.5 * jnp.exp(2 * log_spread) / self.spread**2
        largest = _largest_spread(logit)
        spread -= jnp.log(jax.lax.erf(largest / (2**0.5 * self.spread)))
        density = self._log_level_density(level) + spread + self.persistence.log_density(logit)
        return jnp.where(log_spread < jnp.log(largest), density, -jnp.inf)

    def _propose(self, uniforms: Array, parameters: Parameters, step: float) -> Parameters:
        level, spread, persistence = (step * stride(u) for u in uniforms[:3])
        moves = level, spread / 2, self.persistence.free * (persistence + spread)
        return Parameters(*(a + b for a, b in zip(parameters, moves, strict=True)))

    def _given_components(
        self, state: StochasticState, key: PRNGKeyArray, root: Array, target: Array
    ) -> StochasticState:
        """A reversible move in the approximate model: the parameters with b integrated out, then b."""

        def whitened(p: Parameters) -> tuple:
            return (
                persistence_dynamics(p.logit_persistence),
                root * jnp.exp(p.log_spread),
                root * (target - p.level),
            )

        keys = jax.random.split(key)
        parameters, _ = walk(
            keys[0],
            Parameters(*state[:3]),
            lambda p: self._log_prior(p) + scalar_log_likelihood(*whitened(p)),
            lambda uniforms, p: (self._propose(uniforms, p, 0.35), 0.0),
            3,
            6,
        )
        return StochasticState(*parameters, draw_scalar_path(keys[1], *whitened(parameters)))


def mixture_step[Position](
    key: PRNGKeyArray,
    position: Position,
    log_variance: Callable[[Position], Array],
    log_squares: Array,
    observed: Array,
    move: Callable[[PRNGKeyArray, Array, Array], Position],
    log_likelihood: Callable[[Position], Array],
) -> Position:
    """An exact step on log variances, proposed in the mixture model.

    `move(key, root, target)` must be reversible for the prior with target ~ N(log variance, 1 / root²).
    """
    keys, before = jax.random.split(key, 3), _components(log_squares - log_variance(position))
    component = pick_by_logs(jax.random.uniform(keys[0], before.shape[1:]), before)
    root, target = (
        observed * jnp.asarray(VARIANCES**-0.5)[component],
        log_squares - jnp.asarray(MEANS)[component],
    )
    proposed = move(keys[1], root, target)
    after = _components(log_squares - log_variance(proposed))
    approximation = jnp.where(observed, logsumexp(after, 0) - logsumexp(before, 0), 0.0).sum()
    log_ratio = log_likelihood(proposed) - log_likelihood(position) - approximation
    return accept(keys[2], log_ratio, position, proposed)[0]


def _largest_spread(logit_persistence: Array) -> Array:
    return jnp.minimum(LARGEST_SPREAD, LARGEST_SHOCK / jnp.sqrt(persistence_dynamics(logit_persistence)[1]))


def _components(noise: Array) -> Array:
    """The log density of each mixture component, component by time."""
    weights, means, variances = (a[:, None] for a in (WEIGHTS, MEANS, VARIANCES))
    return jnp.log(weights / np.sqrt(variances)) - 0.5 * (noise[None] - means) ** 2 / variances

"""The noise as the engine sees it: a variance, and optionally heavy tails."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from jdss.base.data import Data, NoiseView
from jdss.volatility.constant import ConstantVariance
from jdss.volatility.stochastic import StochasticVariance
from jdss.volatility.tails import StudentTails, TailState


class NoiseState(NamedTuple):
    variance: Any
    tails: TailState | None

    def log_variance(self) -> Array:
        """Of each period's normal error, given everything in the state."""
        return self.variance.log_variance() + (self.tails.log_inflation if self.tails else 0.0)


class Noise(NamedTuple):
    variance: ConstantVariance | StochasticVariance
    tails: StudentTails | None = None

    def simulate(self, key: PRNGKeyArray, periods: int) -> NoiseState:
        keys = jax.random.split(key)
        tails = self.tails.simulate(keys[1], periods) if self.tails else None
        return NoiseState(self.variance.simulate(keys[0], periods), tails)

    def start(self, key: PRNGKeyArray, data: Data) -> NoiseState:
        keys, periods = jax.random.split(key), len(data.y)
        level = jnp.log((data.observed * data.y**2).sum() / data.observed.sum())
        tails = self.tails.start(keys[1], periods) if self.tails else None
        return NoiseState(self.variance.start(keys[0], periods, level), tails)

    def view(self, state: NoiseState, observed: Array) -> NoiseView:
        return NoiseView(
            jnp.where(observed, jnp.exp(-state.log_variance()), 0.0),
            lambda shift: self.variance.log_shift_density(state.variance, shift),
            jnp.asarray(self.variance.movable),
        )

    def update(
        self, key: PRNGKeyArray, state: NoiseState, shift: Array, residual: Array, observed: Array
    ) -> NoiseState:
        keys, squares, tails = jax.random.split(key), residual**2, None
        variance = state.variance._replace(level=state.variance.level + shift)
        if self.tails and state.tails:
            tails = self.tails.update(
                keys[1], state.tails, squares * jnp.exp(-variance.log_variance()), observed
            )
            squares *= jnp.exp(-tails.log_inflation)
        return NoiseState(self.variance.update(keys[0], variance, squares, observed), tails)

    def record(self, state: NoiseState) -> dict[str, Array]:
        """Scalars, or by time."""
        tails = self.tails.record(state.tails) if self.tails and state.tails else {}
        return self.variance.record(state.variance) | tails

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], periods: int, horizon: int) -> Array:
        """The variance of each error given a recorded draw, simulated `horizon` periods forward."""
        keys = jax.random.split(key)
        variance = self.variance.outlook(keys[0], draw, periods, horizon)
        return variance * self.tails.outlook(keys[1], draw, horizon) if self.tails else variance

"""The noise as the engine sees it: a variance, and optionally heavy tails and autocorrelation."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.loops import for_gpu, fused
from jdss.noise.constant import ConstantVariance
from jdss.noise.outliers import Outliers
from jdss.noise.serial import Serial, echo, quasi_differences, tilt
from jdss.noise.stochastic import StochasticVariance
from jdss.noise.tails import StudentTails

_WILD = 5.0  # times the mean absolute size, or four standard deviations


class NoiseState(NamedTuple):
    variance: Any
    tails: Any
    autocorrelation: Any = None

    def log_variance(self) -> Array:
        """Of each period's normal error, given everything in the state."""
        return self.variance.log_variance() + (self.tails.log_inflation if self.tails else 0.0)


class Noise(NamedTuple):
    variance: ConstantVariance | StochasticVariance
    tails: StudentTails | Outliers | None = None
    serial: Serial | None = None
    rounds: Any = np.int64(1)  # updates of the variances in a sweep; a GPU makes one

    def simulate(self, key: PRNGKeyArray, periods: int) -> NoiseState:
        keys = jax.random.split(key, 3)
        tails = self.tails.simulate(keys[1], periods) if self.tails else None
        autocorrelation = self.serial.simulate(keys[2]) if self.serial else None
        return NoiseState(self.variance.simulate(keys[0], periods), tails, autocorrelation)

    def start(self, key: PRNGKeyArray, data: Data, beta: Array) -> NoiseState:
        keys, periods = jax.random.split(key), len(data.y)
        level = jnp.log((data.observed * data.y**2).sum() / data.observed.sum())
        tails = self.tails.start(keys[1], periods) if self.tails else None
        if tails:  # or the first sweep would switch coefficients on to explain the wildest periods
            # The response itself counts too, since a wild period pulls the starting coefficients to it.
            sizes = jnp.abs(jnp.stack([data.residual(beta), data.observed * data.y]))
            sizes = (sizes * data.observed.sum() / (sizes.sum(1, keepdims=True) + 1e-300)).max(0)
            tails = tails._replace(log_inflation=2 * jnp.log(jnp.where(sizes > _WILD, sizes, 1.0)))
        autocorrelation = jnp.where(self.serial.share < 1, 0.0, 0.1) if self.serial else None
        return NoiseState(self.variance.start(keys[0], periods, level), tails, autocorrelation)

    def independent(self, state: NoiseState, data: Data) -> Data:
        """The regression, in the form whose errors are independent."""
        return quasi_differences(data, state.autocorrelation) if self.serial else data

    def view(self, state: NoiseState, data: Data) -> NoiseView:
        return NoiseView(
            jnp.where(data.observed, jnp.exp(-state.log_variance()), 0.0),
            lambda shift: self.variance.log_shift_density(state.variance, shift),
            jnp.asarray(self.variance.movable),
            echo(data, state.autocorrelation) if self.serial else None,
        )

    def update(
        self, key: PRNGKeyArray, state: NoiseState, shift: Array, data: Data, beta: Array
    ) -> tuple[NoiseState, Array]:
        """The next state, and the independent errors under it."""
        level, by = shift if shift.ndim else (shift, jnp.zeros(()))
        state = state._replace(variance=state.variance._replace(level=state.variance.level + level))
        if self.serial:
            (key, own), precision = jax.random.split(key), self.view(state, data).precision
            tilted = tilt(state.autocorrelation, by)
            autocorrelation, residual = self.serial.update(own, tilted, data, beta, precision)
            state = state._replace(autocorrelation=autocorrelation)
        else:
            residual = data.residual(beta)

        def again(_: Array, carry: tuple[PRNGKeyArray, NoiseState]) -> tuple[PRNGKeyArray, NoiseState]:
            return jax.random.fold_in(carry[0], 2), self._update_variances(*carry, residual, data.observed)

        rounds = 1 if for_gpu.value else self.rounds
        return fused(lambda: lax.fori_loop(0, rounds, again, (key, state))[1]), residual

    def _update_variances(
        self, key: PRNGKeyArray, state: NoiseState, residual: Array, observed: Array
    ) -> NoiseState:
        keys, squares, variance, tails = jax.random.split(key), residual**2, state.variance, None
        if self.tails and state.tails:
            tails = self.tails.update(
                keys[1], state.tails, squares * jnp.exp(-variance.log_variance()), observed
            )
            squares *= jnp.exp(-tails.log_inflation)
        return state._replace(
            variance=self.variance.update(keys[0], variance, squares, observed), tails=tails
        )

    def record(self, state: NoiseState) -> dict[str, Array]:
        """Scalars, or by time."""
        tails = self.tails.record(state.tails) if self.tails and state.tails else {}
        serial = {"autocorrelation": state.autocorrelation} if self.serial else {}
        return self.variance.record(state.variance) | tails | serial

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], periods: int, horizon: int) -> Array:
        """The variance of each error given a recorded draw, simulated `horizon` periods forward."""
        keys = jax.random.split(key)
        variance = self.variance.outlook(keys[0], draw, periods, horizon)
        return variance * self.tails.outlook(keys[1], draw, horizon) if self.tails else variance

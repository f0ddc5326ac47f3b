"""Noise of unit variance plus one autoregressive state, which is integrated out.

The Kalman filter's prediction m of that state is linear in the residuals r, and its gains do not involve
them: m_t+1 = decay_t m_t + gain_t r_t. So each further residual costs one short recursion.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from jdss.core.loops import recur
from jdss.core.statespace.diagonal import Diagonal, kalman_filter


class Backdrop(NamedTuple):
    """Of one period, or of each."""

    loading: Array
    scale: Array  # one over the standard deviation of a prediction's error
    decay: Array
    gain: Array

    @classmethod
    def of(cls, model: Diagonal) -> "Backdrop":
        """From a model of one state."""
        (phi,), loading = model.persistence, model.loadings[:, 0]
        _, variance, gain = kalman_filter(model, jnp.zeros_like(loading))
        return cls(loading, variance**-0.5, phi * (1 - gain[:, 0] * loading), phi * gain[:, 0])

    @classmethod
    def empty(cls, periods: int) -> "Backdrop":
        return cls(jnp.zeros(periods), jnp.ones(periods), jnp.zeros(periods), jnp.zeros(periods))

    def step(self, predicted: Array, residual: Array) -> tuple[Array, Array]:
        """The next prediction, and this period's standardised error."""
        error = self.scale * (residual - self.loading * predicted)
        return self.decay * predicted + self.gain * residual, error

    def step_back(self, later: tuple[Array, Array], residual: Array) -> tuple[Array, Array]:
        """From the next period's (a, b) to this one's: what follows has log density b m − a m² / 2."""
        (curvature, slope), seen = later, self.scale * self.loading
        return (
            seen**2 + self.decay**2 * curvature,
            seen * self.scale * residual + self.decay * (slope - curvature * self.gain * residual),
        )

    def errors(self, residuals: Array) -> Array:
        """Independent and standard normal under the model."""
        return recur(lambda m, now: now[0].step(m, now[1]), jnp.zeros(()), (self, residuals))[1]

    def log_likelihood(self, residuals: Array) -> Array:
        """Up to a term that does not involve them."""

        def step(carry: tuple[Array, Array], now: tuple[Backdrop, Array]) -> tuple[tuple[Array, Array], None]:
            predicted, error = now[0].step(carry[0], now[1])
            return (predicted, carry[1] - error**2 / 2), None

        return recur(step, (jnp.zeros(()),) * 2, (self, residuals))[0][1]

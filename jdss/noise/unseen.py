"""What the sampler draws in place of data: missing predictors, and the index behind a 0/1 response."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr, ndtri
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data
from jdss.noise.serial import Links

_FEWEST_CELLS = 64
_FAR_TAIL = 30.0  # standard deviations, beyond which a normal's tail probability would underflow


class Cells(NamedTuple):
    """Each is its value in `Data.X`, plus `sd` times a shock that is standard normal a priori."""

    predictor: Any
    period: Any
    sd: Any

    @classmethod
    def of(cls, doubt: np.ndarray, least: int = 0) -> "Cells | None":
        """From standard deviations, predictor by time. Cells of no doubt round their number up."""
        period, predictor = np.nonzero(doubt.T)
        if not (count := max(len(period), least)):
            return None
        room = max(_FEWEST_CELLS, 4 ** int(np.ceil(np.log2(count) / 2)))
        return cls(*(np.pad(a, (0, room - len(a))) for a in (predictor, period, doubt[predictor, period])))

    def filled(self, X: Array, shocks: Array) -> Array:
        return jnp.asarray(X).at[self.predictor, self.period].add(self.sd * shocks)

    def update(
        self, key: PRNGKeyArray, shocks: Array, data: Data, beta: Array, variance: Array, rho: Array | None
    ) -> Array:
        """Their exact conditional law. `data` lacks the shocks, and `variance` is that of ε by period.

        A cell enters its own period's error and, if errors are autocorrelated, the next observed one's. So
        alternate observed periods are drawn together, each from its prior and corrected by those two errors.
        """
        observed, periods, at = data.observed, len(data.y), self.period
        links = Links.of(observed)
        weight, inflation = links.weights(jnp.zeros(()) if rho is None else rho)
        root = observed * jax.lax.rsqrt(inflation * variance)
        linked = jnp.where(observed & (links.distance > 0), links.before, periods)
        after = jnp.full(periods, periods).at[linked].set(jnp.arange(periods), mode="drop")
        later = jnp.minimum(after, periods - 1)
        own = self.sd * beta[self.predictor, at] * root[at]
        next_ = -self.sd * beta[self.predictor, later[at]] * ((after < periods) * (weight * root)[later])[at]

        def by_period(terms: Array) -> Array:
            return jnp.zeros(periods).at[at].add(terms)

        a, b, c = 1 + by_period(own**2), by_period(own * next_), 1 + by_period(next_**2)
        normals = jax.random.normal(key, (len(shocks) + 2 * periods,))
        fresh, noise = normals[: len(shocks)], normals[len(shocks) :].reshape(2, periods)
        for parity in (0, 1):
            shocks = jnp.where(due := jnp.cumsum(observed)[at] % 2 == parity, fresh, shocks)
            given = data._replace(X=self.filled(data.X, shocks))
            errors = root * (given.residual(beta) - weight * links.earlier(given).residual(beta))
            first, second = errors - noise[0], errors[later] - noise[1]
            pulls = (c * first - b * second) / (a * c - b * b), (a * second - b * first) / (a * c - b * b)
            shocks += due * (own * pulls[0][at] + next_ * pulls[1][at])
        return shocks


def draw_index(key: PRNGKeyArray, mean: Array, positive: Array) -> Array:
    """N(mean, 1), given its sign (Albert and Chib, 1993)."""
    sign, uniform = jnp.where(positive, 1.0, -1.0), 1 - jax.random.uniform(key, mean.shape)
    least = -sign * mean
    usual, far = -ndtri(uniform * ndtr(-least)), jnp.sqrt(least**2 - 2 * jnp.log(uniform))
    return sign * jnp.maximum(jnp.where(least < _FAR_TAIL, usual, far) - least, 1e-300)

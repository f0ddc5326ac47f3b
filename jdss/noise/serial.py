"""Errors that may be autocorrelated.

With s the last observed period before t, d = t − s periods earlier,

    y_t = x_t β_t + ρ^d (y_s − x_s β_t) + √g ε_t,    g = (1 − ρ^2d) / (1 − ρ²).

Where β is constant this is a regression with AR(1) errors. Given ρ it is a plain regression on
quasi-differences, so every prior's sweep runs on those unchanged.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import logit
from jax.scipy.stats import logistic
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, Echo
from jdss.core.loops import fused
from jdss.core.metropolis import walk

_STEPS = 3


class Links(NamedTuple):
    """From each period to the last observed one before it."""

    before: Array
    distance: Array  # zero where there is none

    @classmethod
    def of(cls, observed: Array) -> "Links":
        time = jnp.arange(len(observed))
        latest = lax.cummax(jnp.where(observed, time, -1))
        before = jnp.concatenate([jnp.full(1, -1), latest[:-1]])
        return cls(jnp.maximum(before, 0), jnp.where(before < 0, 0, time - before))

    def earlier(self, data: Data) -> Data:
        # Cell by cell: XLA gathers whole columns into the other layout, and transposes them in every sweep.
        X = jnp.take_along_axis(
            data.X, jnp.broadcast_to(self.before, data.X.shape), 1, mode="promise_in_bounds"
        )
        return data._replace(y=data.y[self.before], X=X)

    def weights(self, autocorrelation: Array) -> tuple[Array, Array]:
        """ρ^d and g."""
        weight, power = 1.0 * (self.distance > 0), autocorrelation
        for bit in range(len(weight).bit_length()):  # several times as fast as `**`
            weight, power = weight * jnp.where(self.distance >> bit & 1, power, 1.0), power * power
        return weight, widening(weight, autocorrelation)


def widening(weight: Any, autocorrelation: Any) -> Any:
    """g, from ρ^d and ρ."""
    return (1 - weight**2) / (1 - autocorrelation**2)


class Serial(NamedTuple):
    """ρ is uniform on (−1, 1) with probability `share`, and otherwise zero."""

    share: Any

    def suited(self, data: Data) -> "Serial":
        """The response's last value among the predictors says what ρ would, and is the one to say it."""
        pairs = data.observed[1:] & data.observed[:-1]
        if pairs.sum() < 4:
            return self
        X, y = data.X[:, 1:][:, pairs], data.y[:-1][pairs]
        X, y = X - X.mean(1, keepdims=True), y - y.mean()
        own_lag = ((X @ y) ** 2 > (1 - 1e-4) * (X * X).sum(1) * (y @ y)).any()
        return Serial(self.share * ~own_lag)

    def simulate(self, key: PRNGKeyArray) -> Array:
        coin, size = jax.random.uniform(key, (2,))
        return jnp.where(coin < self.share, 2 * size - 1, 0.0)

    def update(
        self, key: PRNGKeyArray, autocorrelation: Array, data: Data, beta: Array, precision: Array
    ) -> tuple[Array, Array]:
        """ρ given the coefficients, and the errors ε under it."""
        links = Links.of(data.observed)
        given = data.residual(beta), links.earlier(data).residual(beta), links, precision
        return fused(self._move, key, autocorrelation, *given)

    def _move(
        self, key: PRNGKeyArray, start: Array, now: Array, earlier: Array, links: Links, precision: Array
    ) -> tuple[Array, Array]:
        """Independence steps, to zero or to about the least-squares estimate."""

        def errors(autocorrelation: Array) -> tuple[Array, Array]:
            weight, inflation = links.weights(autocorrelation)
            return (now - weight * earlier) / jnp.sqrt(inflation), inflation

        def log_density(autocorrelation: Array) -> Array:
            error, inflation = errors(autocorrelation)
            misfit = jnp.where(precision > 0, precision * error**2 + jnp.log(inflation), 0.0).sum()
            prior = jnp.log(jnp.where(autocorrelation == 0, 1 - self.share, self.share / 2))
            return jnp.where(jnp.abs(autocorrelation) < 1, prior - misfit / 2, -jnp.inf)

        weighted = (links.distance == 1) * precision * earlier
        information = (weighted * earlier).sum() + 2
        centre, width = jnp.clip((weighted * now).sum() / information, -1, 1), 0.6 / jnp.sqrt(information)

        def log_proposal(autocorrelation: Array) -> Array:
            return jnp.where(autocorrelation == 0, 0.0, logistic.logpdf(autocorrelation, centre, width))

        def propose(uniforms: Array, autocorrelation: Array) -> tuple[Array, Array]:
            new = jnp.where(uniforms[0] < 0.5, 0.0, centre + width * logit(uniforms[1]))
            return new, log_proposal(autocorrelation) - log_proposal(new)

        autocorrelation = walk(key, start, log_density, propose, 2, _STEPS)[0]
        return autocorrelation, errors(autocorrelation)[0]


def quasi_differences(data: Data, autocorrelation: Array) -> Data:
    """The regression whose errors are ε."""
    links = Links.of(data.observed)
    weight, inflation = links.weights(autocorrelation)
    pairs = zip(data[:2], links.earlier(data)[:2], strict=True)
    y, X = ((now - weight * before) * lax.rsqrt(inflation) for now, before in pairs)
    return Data(y, X, data.observed)


def tilt(autocorrelation: Array, by: Array) -> Array:
    """tanh(atanh ρ + by), and exactly ρ for no tilt."""
    return (autocorrelation + jnp.tanh(by)) / (1 + autocorrelation * jnp.tanh(by))


def echo(data: Data, autocorrelation: Array) -> Echo:
    links = Links.of(data.observed)
    weight, inflation = links.weights(autocorrelation)

    def tilted(by: Array) -> tuple[Array, Array, Array]:
        moved = tilt(autocorrelation, by)
        new_weight, new_inflation = links.weights(moved)
        root = lax.rsqrt(new_inflation)
        jacobian = jnp.log1p(-(moved**2)) + jnp.where(data.observed, jnp.log(root), 0.0).sum()
        return jnp.sqrt(inflation) * root, (weight - new_weight) * root, jacobian

    return Echo(links.earlier(data), tilted, autocorrelation != 0)

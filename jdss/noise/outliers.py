"""Errors that are normal but for outliers: each period's variance is multiplied by λ_t.

λ_t is 1, or with probability p is drawn from IG(3/2, 27/2). An outlier is then Student's t with three degrees
of freedom and three times the usual scale. p is zero, or Beta(1, 20).
Stock and Watson (2016) have a like model.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid
from jax.scipy.special import logit
from jaxtyping import Array, PRNGKeyArray
from scipy.special import betaln

from jdss.core.metropolis import stride, walk
from jdss.core.odds import log_sides

FREEDOM, SCALE = 3, 3.0
MEAN_INFLATION = SCALE**2 * FREEDOM / (FREEDOM - 2)
_RARITY = 20.0  # the second parameter of p's beta law
_STEPS = 4


class OutlierState(NamedTuple):
    logit_rate: Array  # p
    log_inflation: Array  # λ


class Outliers(NamedTuple):
    share: Any  # the chance that p is not zero

    def simulate(self, key: PRNGKeyArray, periods: int) -> OutlierState:
        key, own = jax.random.split(key)
        coin, size = jax.random.uniform(own, (2,))
        rate = jnp.where(coin < self.share, _rate_from(size), -jnp.inf)
        return OutlierState(rate, _draw_inflation(key, jnp.full(periods, rate), 0.0, False))

    def start(self, key: PRNGKeyArray, periods: int) -> OutlierState:
        return OutlierState(-3 - jax.random.uniform(key), jnp.zeros(periods))

    def update(self, key: PRNGKeyArray, state: OutlierState, squares: Array, observed: Array) -> OutlierState:
        """p with λ integrated out, then λ. `squares` are the squared residuals over σ_t²."""
        constant = np.log(2 * np.pi / (FREEDOM * SCALE**2)) / 2 - betaln(FREEDOM / 2, 0.5)
        evidence = constant + squares / 2 - (FREEDOM + 1) / 2 * jnp.log1p(squares / (FREEDOM * SCALE**2))
        evidence = jnp.where(observed, evidence, 0.0)  # the log Bayes factor of being an outlier
        usual, wild = sigmoid(-evidence), sigmoid(evidence)

        def log_density(rate: Array) -> Array:
            """Against a measure that is p's prior away from zero."""
            likelihood = jnp.log(sigmoid(-rate) * usual + sigmoid(rate) * wild).sum()
            return likelihood + jnp.log(jnp.where(rate > -jnp.inf, self.share, 1 - self.share))

        def propose(uniforms: Array, rate: Array) -> tuple[Array, Array]:
            """From zero, a draw from the prior. From elsewhere, zero or a step, at even odds."""
            moved = rate + stride(uniforms[0])
            before, after = (yes + _RARITY * no for no, yes in map(log_sides, (rate, moved)))
            cases = [rate == -jnp.inf, uniforms[1] < 0.5]
            new = jnp.select(cases, [_rate_from(uniforms[0]), -jnp.inf], moved)
            return new, jnp.select(cases, [-np.log(2), np.log(2)], after - before)

        keys = jax.random.split(key)
        rate = walk(keys[0], state.logit_rate, log_density, propose, 2, _STEPS)[0]
        return OutlierState(rate, _draw_inflation(keys[1], rate + evidence, squares, observed))

    def record(self, state: OutlierState) -> dict[str, Array]:
        return {"outlier_rate": sigmoid(state.logit_rate), "outlier_scale": jnp.exp(state.log_inflation)}

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Array:
        ahead = _draw_inflation(key, jnp.full(horizon, logit(draw["outlier_rate"])), 0.0, False)
        return jnp.concatenate([draw["outlier_scale"], jnp.exp(ahead)])


def _rate_from(uniform: Array) -> Array:
    return logit(-jnp.expm1(jnp.log1p(-uniform) / _RARITY))


def _draw_inflation(
    key: PRNGKeyArray, log_odds: Array, squares: Array | float, observed: Array | bool
) -> Array:
    """With so few degrees of freedom, a χ² draw needs no rejection: two of them are an exponential."""
    coin, first, second, angle = 1 - jax.random.uniform(key, (4, len(log_odds)))
    chi_square = -2 * (jnp.log(first) + jnp.log(second) * jnp.where(observed, 1, jnp.cos(np.pi * angle) ** 2))
    return jnp.where(logit(coin) < log_odds, jnp.log((FREEDOM * SCALE**2 + squares) / chi_square), 0.0)

"""Errors that are normal but for outliers: each period's variance is multiplied by λ_t.

λ_t is 1, or with probability p is drawn from IG(3/2, 3c²/2). An outlier is then Student's t with three
degrees of freedom and c times the usual scale. p is zero or Beta(1, 20), and c is Pareto.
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

from jdss.core.loops import select
from jdss.core.metropolis import stride, walk
from jdss.core.odds import log_sides

FREEDOM = 3
_LEAST_SIZE, _SIZE_INDEX = 2.5, 2.5  # of c's law; an index above two leaves the errors a variance
_LARGEST_COUNTED = 4.0
_RARITY = 20.0  # the second parameter of p's beta law
_STEPS = 4


class Parameters(NamedTuple):
    logit_rate: Array  # p
    excess: Array  # of c, on a scale where its prior is standard exponential

    @classmethod
    def drawn(cls, uniforms: Array) -> "Parameters":
        """From the prior, given that p is not zero."""
        return cls(logit(-jnp.expm1(jnp.log1p(-uniforms[0]) / _RARITY)), -jnp.log1p(-uniforms[1]))

    def size(self) -> Array:
        return _LEAST_SIZE * jnp.exp(self.excess / _SIZE_INDEX)

    def log_prior(self) -> Array:
        no, yes = log_sides(self.logit_rate)
        return yes + _RARITY * no - self.excess

    def evidence(self, squares: Array, observed: Array) -> Array:
        """By period, the log Bayes factor of being an outlier."""
        spread = FREEDOM * self.size() ** 2
        constant = jnp.log(2 * np.pi / spread) / 2 - betaln(FREEDOM / 2, 0.5)
        evidence = constant + squares / 2 - (FREEDOM + 1) / 2 * jnp.log1p(squares / spread)
        return jnp.where(observed, evidence, 0.0)


class OutlierState(NamedTuple):
    parameters: Parameters
    log_inflation: Array  # λ


class Outliers(NamedTuple):
    share: Any  # the chance that p is not zero

    def simulate(self, key: PRNGKeyArray, periods: int) -> OutlierState:
        key, own = jax.random.split(key)
        uniforms = jax.random.uniform(own, (3,))
        rate, excess = Parameters.drawn(uniforms)
        drawn = Parameters(jnp.where(uniforms[2] < self.share, rate, -jnp.inf), excess)
        return OutlierState(drawn, _draw_inflation(key, jnp.full(periods, drawn.logit_rate), drawn.size()))

    def start(self, key: PRNGKeyArray, periods: int) -> OutlierState:
        rarer, excess = jax.random.uniform(key, (2,))
        return OutlierState(Parameters(-3 - rarer, excess), jnp.zeros(periods))

    def update(self, key: PRNGKeyArray, state: OutlierState, squares: Array, observed: Array) -> OutlierState:
        """p and c with λ integrated out, then λ. `squares` are the squared residuals over σ_t²."""

        def log_density(at: Parameters) -> Array:
            """Against a measure that is the prior away from p = 0."""
            usual, wild = log_sides(at.logit_rate)
            likelihood = jnp.logaddexp(usual, wild + at.evidence(squares, observed)).sum()
            return likelihood + jnp.log(jnp.where(at.logit_rate > -jnp.inf, self.share, 1 - self.share))

        def propose(uniforms: Array, at: Parameters) -> tuple[Parameters, Array]:
            """From zero, a draw from the prior. From elsewhere, zero or a step, at even odds."""
            moved = Parameters(at.logit_rate + stride(uniforms[0]), jnp.abs(at.excess + stride(uniforms[1])))
            fresh, none, stepping = Parameters.drawn(uniforms), at.logit_rate == -jnp.inf, uniforms[2] < 0.5
            dropped = fresh._replace(logit_rate=jnp.full((), -jnp.inf))
            ratios: list[Any] = [-np.log(2), moved.log_prior() - at.log_prior()]
            hastings = jnp.select([none, stepping], ratios, np.log(2))
            return select(none, fresh, select(stepping, moved, dropped)), hastings

        keys = jax.random.split(key)
        new = walk(keys[0], state.parameters, log_density, propose, 3, _STEPS)[0]
        log_odds = new.logit_rate + new.evidence(squares, observed)
        return OutlierState(new, _draw_inflation(keys[1], log_odds, new.size(), squares, observed))

    def record(self, state: OutlierState) -> dict[str, Array]:
        return {
            "outlier_rate": sigmoid(state.parameters.logit_rate),
            "outlier_size": state.parameters.size(),
            "outlier_scale": jnp.exp(state.log_inflation),
        }

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Array:
        ahead = _draw_inflation(key, jnp.full(horizon, logit(draw["outlier_rate"])), draw["outlier_size"])
        return jnp.concatenate([draw["outlier_scale"], jnp.exp(ahead)])


def mean_inflation(draws: dict[str, Any]) -> Any:
    """The mean of λ given each draw's p and c. A cap on c keeps one wild period from swelling all others."""
    size = draws["outlier_size"].clip(max=_LARGEST_COUNTED)
    return 1 + draws["outlier_rate"] * (size**2 * FREEDOM / (FREEDOM - 2) - 1)


def _draw_inflation(
    key: PRNGKeyArray,
    log_odds: Array,
    size: Array,
    squares: Array | float = 0.0,
    observed: Array | bool = False,
) -> Array:
    """With so few degrees of freedom, a χ² draw needs no rejection: two of them are an exponential."""
    coin, first, second, angle = 1 - jax.random.uniform(key, (4, len(log_odds)))
    chi_square = -2 * (jnp.log(first) + jnp.log(second) * jnp.where(observed, 1, jnp.cos(np.pi * angle) ** 2))
    return jnp.where(logit(coin) < log_odds, jnp.log((FREEDOM * size**2 + squares) / chi_square), 0.0)

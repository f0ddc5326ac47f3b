"""Student-t errors: each period's variance is multiplied by λ_t ~ IG(ν/2, ν/2)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, PRNGKeyArray

from jdss.core.distributions.gig import draw_log_gig
from jdss.core.distributions.hyperpriors import VariancePrior
from jdss.core.metropolis import stride, walk


class TailState(NamedTuple):
    log_excess: Array  # ν − 2
    log_inflation: Array  # λ


class StudentTails(NamedTuple):
    excess: VariancePrior

    def simulate(self, key: PRNGKeyArray, periods: int) -> TailState:
        keys = jax.random.split(key)
        log_excess = self.excess.draw(keys[0], 0.0)
        return TailState(log_excess, _draw_inflation(keys[1], _freedom(log_excess), jnp.zeros(periods), 0))

    def start(self, key: PRNGKeyArray, periods: int) -> TailState:
        return TailState(self.excess.near_centre(-jax.random.uniform(key)), jnp.zeros(periods))

    def update(self, key: PRNGKeyArray, state: TailState, squares: Array, observed: Array) -> TailState:
        """ν with λ integrated out, then λ. `squares` are the squared residuals over σ_t²."""

        def log_density(log_excess: Array) -> Array:
            nu = _freedom(log_excess)
            constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - jnp.log(nu) / 2
            likelihood = observed.sum() * constant - (nu + 1) / 2 * jnp.log1p(squares / nu).sum()
            return likelihood + self.excess.log_density(log_excess)

        def propose(uniforms: Array, log_excess: Array) -> tuple[Array, float]:
            return log_excess + self.excess.free * stride(uniforms[0]), 0.0

        keys = jax.random.split(key)
        log_excess = walk(keys[0], state.log_excess, log_density, propose, 1, 2)[0]
        return TailState(log_excess, _draw_inflation(keys[1], _freedom(log_excess), squares, observed))

    def record(self, state: TailState) -> dict[str, Array]:
        return {
            "degrees_of_freedom": _freedom(state.log_excess),
            "outlier_scale": jnp.exp(state.log_inflation),
        }

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Array:
        ahead = _draw_inflation(key, draw["degrees_of_freedom"], jnp.zeros(horizon), 0)
        return jnp.concatenate([draw["outlier_scale"], jnp.exp(ahead)])


def _freedom(log_excess: Array) -> Array:
    return 2 + jnp.exp(log_excess)


def _draw_inflation(key: PRNGKeyArray, nu: Array, squares: Array, observed: Array | int) -> Array:
    return draw_log_gig(key, -(nu + observed) / 2, 0.0, nu + squares)

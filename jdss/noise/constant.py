"""One noise variance σ² for all periods."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.core.distributions.hyperpriors import VariancePrior


class ConstantState(NamedTuple):
    level: Array  # log σ²
    log_scale: Array

    def log_variance(self) -> Array:
        return self.level


class ConstantVariance(NamedTuple):
    """σ² is a draw of `variance` times one of `scale`, which is one unless it is given."""

    variance: VariancePrior
    scale: VariancePrior | None = None

    @property
    def movable(self) -> ArrayLike:
        return self.variance.free

    def log_shift_density(self, state: ConstantState, shift: Array) -> Array:
        return self.variance.log_density(state.level + shift - state.log_scale)

    def simulate(self, key: PRNGKeyArray, periods: int) -> ConstantState:
        log_scale = self.scale.draw(jax.random.fold_in(key, 1), 0.0) if self.scale else jnp.zeros(())
        return ConstantState(self.variance.draw(key, 0.0) + log_scale, log_scale)

    def start(self, key: PRNGKeyArray, periods: int, level: Array) -> ConstantState:
        level = jnp.where(self.variance.free, level - jax.random.uniform(key), self.variance.centre)
        return ConstantState(level, jnp.asarray(self.scale.centre if self.scale else 0.0))

    def update(
        self, key: PRNGKeyArray, state: ConstantState, squares: Array, observed: Array
    ) -> ConstantState:
        law, log_scale = self.variance, state.log_scale
        level = log_scale + law.draw(key, -observed.sum() / 2, 0.0, squares.sum() * jnp.exp(-log_scale))
        if self.scale:
            given = -law.p, law.h * jnp.exp(-level), law.g * jnp.exp(level)
            log_scale = self.scale.draw(jax.random.fold_in(key, 1), *given)
        return ConstantState(level, log_scale)

    def record(self, state: ConstantState) -> dict[str, Array]:
        return {"sigma2": jnp.exp(state.level)}

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], periods: int, horizon: int) -> Array:
        return jnp.full(periods + horizon, draw["sigma2"])

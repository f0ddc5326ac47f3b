"""One noise variance σ² for all periods."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.distributions.hyperpriors import VariancePrior


class ConstantState(NamedTuple):
    level: Array  # log σ²

    def log_variance(self) -> Array:
        return self.level


class ConstantVariance(NamedTuple):
    variance: VariancePrior

    @property
    def movable(self) -> ArrayLike:
        return self.variance.free

    def log_level_density(self, level: Array) -> Array:
        return self.variance.log_density(level)

    def simulate(self, key: PRNGKeyArray, periods: int) -> ConstantState:
        return ConstantState(self.variance.draw(key, 0.0))

    def start(self, key: PRNGKeyArray, periods: int, level: Array) -> ConstantState:
        return ConstantState(
            jnp.where(self.variance.free, level - jax.random.uniform(key), self.variance.centre)
        )

    def update(
        self, key: PRNGKeyArray, state: ConstantState, squares: Array, observed: Array
    ) -> ConstantState:
        return ConstantState(self.variance.draw(key, -observed.sum() / 2, 0.0, squares.sum()))

    def record(self, state: ConstantState) -> dict[str, Array]:
        return {"sigma2": jnp.exp(state.level)}

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], periods: int, horizon: int) -> Array:
        return jnp.full(periods + horizon, draw["sigma2"])

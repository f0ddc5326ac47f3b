"""A prior under which coefficients are independent given a few shared parameters."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.loops import fused
from jdss.priors.visits import choose, visit_in_order

# A coefficient is sizeable when its predictor typically moves the response by this share of the noise.
SIZEABLE = 0.2


class Role(NamedTuple):
    """Of one predictor, or of each."""

    exempt: Any
    constant: Any


class Setting(NamedTuple):
    x: Array  # the predictor, divided by the noise's standard deviation
    role: Role


class Row(NamedTuple):
    own: Any  # the coefficient's parameters and latent processes
    beta: Array


class RowsState(NamedTuple):
    shared: Any
    own: Any
    beta: Array


@dataclass(frozen=True)
class RowwisePrior(ABC):
    """A `PathPrior` made from what a subclass says of one coefficient.

    Its tuning is each coefficient's chance of a visit in a sweep. That does not depend on the state, so any
    values above zero leave the posterior as it is.
    """

    roles: Role

    def __init_subclass__(cls) -> None:
        """Its fields are a pytree's leaves, so that other values of them compile nothing."""
        jax.tree_util.register_pytree_node(cls, _leaves, lambda _, leaves: cls(*leaves))

    def simulate_shared(self, key: PRNGKeyArray, periods: int) -> Any:
        return ()

    def start_shared(self, periods: int) -> Any:
        return ()

    def move_shared(self, key: PRNGKeyArray, shared: Any, own: Any) -> Any:
        return shared

    @abstractmethod
    def simulate_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row: ...

    @abstractmethod
    def start_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row: ...

    @abstractmethod
    def visit(self, key: PRNGKeyArray, shared: Any, row: Row, setting: Setting, y: Array) -> Row:
        """Update one coefficient. `y` is the response less the others, with noise of unit variance."""

    @abstractmethod
    def move_together(
        self, key: PRNGKeyArray, state: RowsState, data: Data, noise: NoiseView, order: Array
    ) -> tuple[RowsState, Array]:
        """A joint move, and its shift of the log noise variance. `order` does not depend on the state."""

    def indicators(self, state: RowsState) -> Array | None:
        """Whether each coefficient is on in each period, if the prior has such a notion."""
        return None

    def simulate(self, key: PRNGKeyArray, periods: int) -> RowsState:
        keys = jax.random.split(key)
        return self._rows(keys[0], self.simulate_row, self.simulate_shared(keys[1], periods), periods)

    def start(self, key: PRNGKeyArray, periods: int) -> RowsState:
        return self._rows(key, self.start_row, self.start_shared(periods), periods)

    def update(
        self, key: PRNGKeyArray, state: RowsState, data: Data, noise: NoiseView, tuned: Array
    ) -> tuple[RowsState, Array, dict[str, Array]]:
        keys, root, count = jax.random.split(key, 4), jnp.sqrt(noise.precision), len(data.X)
        order, called = choose(keys[0], tuned, min(count, 24 + count // 8))
        settings, residual = Setting(data.X * root[None], self.roles), root * data.residual(state.beta)

        def visit(key: PRNGKeyArray, row: Row, setting: Setting, y: Array) -> tuple[Row, Array]:
            return self.visit(key, state.shared, row, setting, y), jnp.zeros(())

        def one_by_one() -> RowsState:
            rows = visit_in_order(keys[1], visit, called, Row(*state[1:]), settings, residual, order)
            return RowsState(self.move_shared(keys[2], state.shared, rows.own), *rows)

        state, shift = self.move_together(keys[3], fused(one_by_one), data, noise, order)
        cells, names = self.indicators(state), ("in_slab", "ever_included")
        if cells is None:
            strength = jnp.sqrt((settings.x**2).sum(1) / jnp.maximum(data.observed.sum(), 1))
            cells = (jnp.abs(state.beta) * strength[:, None] > SIZEABLE) | self.roles.exempt[:, None]
            names = "sizeable", "ever_sizeable"
        info = dict(zip(names, (cells, cells.any(1)), strict=True))
        return state, shift, info | {"relevance": cells.mean(1, dtype=float)}

    def padded(self, extra: int) -> Self:
        return replace(self, roles=Role(*(np.pad(mask, (0, extra)) for mask in self.roles)))

    def first_tuning(self, data: Data) -> np.ndarray:
        return np.ones(len(data.X))

    def retune(self, tuned: Array, data: Data, means: dict[str, np.ndarray]) -> np.ndarray:
        peak = means["in_slab" if "in_slab" in means else "sizeable"].max(1)
        return np.minimum(2 / len(peak) + 1 / 16 + 1.5 * peak, 1.0)

    def _rows(self, key: PRNGKeyArray, make: Any, shared: Any, periods: int) -> RowsState:
        keys = jax.random.split(key, len(self.roles.exempt))
        return RowsState(
            shared, *jax.vmap(lambda key, role: make(key, shared, role, periods))(keys, self.roles)
        )


def _leaves(prior: RowwisePrior) -> tuple[list[Any], None]:
    return [getattr(prior, field.name) for field in fields(prior)], None

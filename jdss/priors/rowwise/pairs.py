"""Moves on two coefficients at once, for priors whose paths cannot be drawn jointly.

Given the other paths, one of two collinear predictors can hardly move. The two together can trade an effect.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.loops import fused, put, select, take
from jdss.core.metropolis import leap
from jdss.priors.rowwise.prior import Role, Row, RowsState, RowwisePrior, Setting
from jdss.priors.rowwise.windows import Window

_BLOCK, _MOVES = 32, 64
_SWAPS, _WHOLE = 0.4, 0.4  # the shares of the moves that are swaps, and that take the whole sample
_STEP = 0.05  # in a standardised coefficient


@dataclass(frozen=True)
class PairedPrior(RowwisePrior):
    @abstractmethod
    def row_of(self, own: Any, role: Role) -> Row: ...

    @abstractmethod
    def log_prior(self, own: Any, role: Role) -> Array:
        """Of all that `own` holds."""

    @abstractmethod
    def raised(self, own: Any, by: Array, whole: Array) -> Any:
        """With `by` added to its path, so that `-by` undoes it. If `whole`, `by` is one number throughout."""

    @abstractmethod
    def taking(self, own: Any, other: Any, sign: Array, periods: Array) -> Any:
        """With `sign` times the other's part in those periods. Done twice to a pair, it changes nothing."""

    def move_together(
        self, key: PRNGKeyArray, state: RowsState, data: Data, noise: NoiseView, order: Array
    ) -> tuple[RowsState, Array]:
        keys, block, root = jax.random.split(key), order[:_BLOCK], jnp.sqrt(noise.precision)
        if len(block) < 2:
            return state, jnp.zeros(())
        rows, X, roles = jax.tree.map(lambda a: a[block], (Row(*state[1:]), data.X, self.roles))
        settings = Setting(X * root[None], roles)
        pairs = _choose_pairs(keys[0], settings)
        step = partial(self._move_pair, settings, pairs, jax.random.uniform(keys[1], (_MOVES, 6)))
        rows, _ = fused(lambda: lax.fori_loop(0, _MOVES, step, (rows, root * data.residual(state.beta))))
        written = jax.tree.map(lambda a, b: a.at[block].set(b, unique_indices=True), Row(*state[1:]), rows)
        return RowsState(state.shared, *written), jnp.zeros(())

    def _move_pair(
        self, settings: Setting, pairs: Array, uniforms: Array, n: Array, carry: tuple[Row, Array]
    ) -> tuple[Row, Array]:
        """Over a stretch of time, swap the two, or raise one and lower the other to keep the fit."""
        (rows, residual), ((i, j), (kind, extent, length, place, size, verdict)) = (
            carry,
            take((pairs, uniforms), n),
        )
        (first, (x, role)), (second, (z, other_role)) = (take((rows, settings), k) for k in (i, j))
        window, whole, periods = Window.of(jnp.stack([length, place]), len(x)), extent < _WHOLE, len(x)
        shape = jnp.where(whole, 1.0, window.hump(periods))
        slope = (shape**2 * x * z).sum() / ((shape**2 * z * z).sum() + 1e-300)
        by, sign = leap(size, _STEP) * shape, jnp.where(slope < 0, -1.0, 1.0)
        owns = select(
            kind < _SWAPS,
            [self.taking(a.own, b.own, sign, shape > 0) for a, b in ((first, second), (second, first))],
            [self.raised(first.own, by, whole), self.raised(second.own, -slope * by, whole)],
        )
        new_first, new_second = self.row_of(owns[0], role), self.row_of(owns[1], other_role)
        left = residual - x * (new_first.beta - first.beta) - z * (new_second.beta - second.beta)

        def log_density(first: Row, second: Row, residual: Array) -> Array:
            priors = self.log_prior(first.own, role) + self.log_prior(second.own, other_role)
            return priors - (residual**2).sum() / 2

        now, offered = (first, second, residual), (new_first, new_second, left)
        accepted = jnp.log(verdict) < log_density(*offered) - log_density(*now)
        first, second, residual = select(accepted, offered, now)
        return put(put(rows, i, first), j, second), residual


def _choose_pairs(key: PRNGKeyArray, settings: Setting) -> Array:
    """Correlated ones, or any with an exempt one: over a stretch, a slow series is like an intercept."""
    products, count = settings.x @ settings.x.T, len(settings.x)
    likeness = products**2 / (jnp.outer(jnp.diag(products), jnp.diag(products)) + 1e-300)
    weights = (likeness**2 + 0.1 * settings.role.exempt[None] + 0.001) * (1 - jnp.eye(count))
    return jnp.stack(jnp.divmod(jax.random.choice(key, count**2, (_MOVES,), p=weights.ravel()), count), 1)

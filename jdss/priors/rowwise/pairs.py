"""Moves on two coefficients at once, for priors whose paths cannot be drawn jointly.

Given the other paths, one of two collinear predictors can hardly move. The two together can trade an effect.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.loops import fused, put, select, take
from jdss.core.metropolis import leap
from jdss.core.statespace.backdrop import Backdrop
from jdss.priors.rowwise.anchored import AnchoredPrior
from jdss.priors.rowwise.prior import Role, Row, RowsState
from jdss.priors.rowwise.windows import Window

_BLOCK, _MOVES_EACH, _MOST_MOVES = 32, 10, 256
_SWAPS, _WHOLE = 0.4, 0.4  # the shares of the moves that are swaps, and that take the whole sample
_STEP = 0.05  # in a standardised coefficient


class Column(NamedTuple):
    values: Array  # the predictor, divided by the noise's standard deviation
    news: Array  # what of that the anchor cannot follow
    role: Role


class Member(NamedTuple):
    row: Row
    log_prior: Array
    on: Array  # in any period


class Fit(NamedTuple):
    residual: Array
    log_likelihood: Array


Pair = tuple[Member, Member]


@dataclass(frozen=True)
class PairedPrior(AnchoredPrior):
    @abstractmethod
    def log_prior(self, own: Any, role: Role) -> Array:
        """Of all that `own` holds."""

    @abstractmethod
    def ever_on(self, row: Row) -> Array: ...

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
        x, residual = X * root[None], root * data.residual(state.beta)
        columns = Column(x, fused(jax.vmap(state.shared.errors), x), roles)
        moves = min(_MOVES_EACH * len(block), _MOST_MOVES)
        pairs = _choose_pairs(keys[0], columns.news, roles.exempt, self.anchors[block], moves)
        plans = pairs, jax.random.uniform(keys[1], (moves, 6))

        def move(n: Array, carry: tuple[Member, Fit]) -> tuple[Member, Fit]:
            (members, fit), ((i, j, allowed), uniforms) = carry, take(plans, n)
            pair = take(members, i), take(members, j)
            offer = partial(self._move_pair, state.shared, (take(columns, i), take(columns, j)), uniforms)
            pair, fit = lax.cond(allowed & (pair[0].on | pair[1].on), offer, lambda *kept: kept, pair, fit)
            return put(put(members, i, pair[0]), j, pair[1]), fit

        def moved() -> Row:
            members = jax.vmap(self._member)(rows.own, roles)
            start = members, Fit(residual, state.shared.log_likelihood(residual))
            return lax.fori_loop(0, moves, move, start)[0].row

        written = jax.tree.map(
            lambda a, b: a.at[block].set(b, unique_indices=True), Row(*state[1:]), fused(moved)
        )
        return RowsState(state.shared, *written), jnp.zeros(())

    def _member(self, own: Any, role: Role) -> Member:
        row = self.row_of(own, role)
        return Member(row, self.log_prior(own, role), self.ever_on(row))

    def _move_pair(
        self, backdrop: Backdrop, columns: tuple[Column, Column], uniforms: Array, pair: Pair, fit: Fit
    ) -> tuple[Pair, Fit]:
        """Over a stretch of time, swap the two, or raise one and lower the other to keep the fit.

        Two idle coefficients are offered no move, so no move may leave both idle.
        """
        (kind, extent, length, place, size, verdict), (x, z) = uniforms, columns
        (first, second), periods = (member.row for member in pair), len(x.values)
        window, whole = Window.of(jnp.stack([length, place]), periods), extent < _WHOLE
        shape = jnp.where(whole, 1.0, window.hump(periods))
        slope = (shape**2 * x.news * z.news).sum() / ((shape**2 * z.news**2).sum() + 1e-300)
        by, sign = leap(size, _STEP) * shape, jnp.where(slope < 0, -1.0, 1.0)
        owns = select(
            kind < _SWAPS,
            [self.taking(a.own, b.own, sign, shape > 0) for a, b in ((first, second), (second, first))],
            [self.raised(first.own, by, whole), self.raised(second.own, -slope * by, whole)],
        )
        a, b = self._member(owns[0], x.role), self._member(owns[1], z.role)
        left = fit.residual - x.values * (a.row.beta - first.beta) - z.values * (b.row.beta - second.beta)
        offered = Fit(left, backdrop.log_likelihood(left))
        gain = offered.log_likelihood - fit.log_likelihood
        gain += a.log_prior + b.log_prior - pair[0].log_prior - pair[1].log_prior
        return select((a.on | b.on) & (jnp.log(verdict) < gain), ((a, b), offered), (pair, fit))


def _choose_pairs(
    key: PRNGKeyArray, news: Array, exempt: Array, anchors: Array, moves: int
) -> tuple[Array, Array, Array]:
    """Predictors that are alike in what the anchor cannot follow, and whether each pair may move at all."""
    products, count = news @ news.T, len(news)
    likeness = products**2 / (jnp.outer(jnp.diag(products), jnp.diag(products)) + 1e-300)
    allowed = (jnp.outer(~anchors, ~anchors) & ~jnp.eye(count, dtype=bool)).ravel()
    weights = (likeness**2 + 0.1 * exempt[None] + 0.001).ravel() * allowed
    chosen = jax.random.choice(key, count**2, (moves,), p=weights)
    return *jnp.divmod(chosen, count), allowed[chosen]

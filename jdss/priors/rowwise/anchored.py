"""Priors whose paths are Gaussian only where a coefficient is exempt.

A drifting intercept takes up whatever the other coefficients leave, and so holds each of them where it is.
The first exempt coefficient that may vary is therefore the *anchor*: its path is integrated out of every
move, and drawn last.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.loops import fused, put, select, take
from jdss.core.metropolis import stride, walk
from jdss.core.statespace import diagonal
from jdss.core.statespace.backdrop import Backdrop
from jdss.core.statespace.diagonal import Diagonal
from jdss.priors.rowwise.prior import Role, Row, RowsState, RowwisePrior

_STEPS = 24


@dataclass(frozen=True)
class AnchoredPrior(RowwisePrior):
    """During a sweep, `shared` is the anchor's `Backdrop`."""

    @abstractmethod
    def row_of(self, own: Any, role: Role) -> Row: ...

    @abstractmethod
    def anchor_law(self, own: Any) -> tuple[Array, Array, Array, Array]:
        """The mean, the standard deviation, φ and 1 − φ² of an exempt coefficient."""

    @abstractmethod
    def anchor_prior(self, own: Any) -> Array:
        """The log density of its parameters alone."""

    @abstractmethod
    def propose_anchor(self, uniforms: Array, own: Any) -> Any:
        """A symmetric step in them, from two uniform numbers."""

    @abstractmethod
    def with_path(self, own: Any, standardised: Array) -> Any:
        """Given the path less its mean, over its standard deviation."""

    @property
    def anchors(self) -> Array:
        """A mask of one predictor, or of none."""
        able = jnp.asarray(self.roles.exempt & ~self.roles.constant)
        return able & (jnp.arange(len(able)) == able.argmax())

    def update(
        self, key: PRNGKeyArray, state: RowsState, data: Data, noise: NoiseView, tuned: Array
    ) -> tuple[RowsState, Array, dict[str, Array]]:
        keys, anchors = jax.random.split(key), self.anchors
        place, present = anchors.argmax(), anchors.any()
        (own, role), x = take((state.own, self.roles), place), present * take(data.X, place)

        rest = data._replace(y=data.y - x * self.anchor_law(own)[0], X=data.X * ~anchors[:, None])
        backdrop = fused(Backdrop.of, self._seen(own, x, rest.y, noise.precision)[0])
        moved, _, info = super().update(
            keys[0], state._replace(shared=backdrop), rest, noise, tuned * ~anchors
        )

        y = rest._replace(y=data.y).residual(moved.beta)
        own, shift = self._move_anchor(keys[1], own, x, y, data.observed.sum(), noise)
        rows = Row(*moved[1:])
        rows = put(rows, place, select(present, self.row_of(own, role), take(rows, place)))
        return RowsState(state.shared, *rows), shift, info

    def _seen(self, own: Any, x: Array, y: Array, precision: Array) -> tuple[Diagonal, Array]:
        mean, deviation, persistence, innovation = self.anchor_law(own)
        model = diagonal.stationary((x * deviation)[:, None], persistence[None], innovation[None])
        return diagonal.whiten(model, y - x * mean, precision)

    def _move_anchor(
        self, key: PRNGKeyArray, own: Any, x: Array, y: Array, count: Array, noise: NoiseView
    ) -> tuple[Any, Array]:
        """Its parameters with the noise's level, which a fast path can pass for; then its path."""

        def seen(own: Any, shift: Array) -> tuple[Diagonal, Array]:
            return self._seen(own, x, y, noise.precision * jnp.exp(-shift))

        def log_density(at: tuple[Any, Array]) -> Array:
            priors = self.anchor_prior(at[0]) + noise.log_prior(at[1])
            return diagonal.log_likelihood(*seen(*at)) - count * at[1] / 2 + priors

        def propose(uniforms: Array, at: tuple[Any, Array]) -> tuple[tuple[Any, Array], float]:
            step = noise.movable * (uniforms[2] < 0.4) * 3 * stride(uniforms[3]) / jnp.sqrt(count + 4.0)
            own = select(uniforms[2] < 0.2, at[0], self.propose_anchor(uniforms[:2], at[0]))
            return (own, at[1] + step), 0.0

        keys = jax.random.split(key)
        own, shift = fused(lambda: walk(keys[0], (own, jnp.zeros(())), log_density, propose, 4, _STEPS)[0])
        return self.with_path(own, diagonal.draw_paths(keys[1], *seen(own, shift))[:, 0]), shift

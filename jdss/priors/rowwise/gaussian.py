"""Priors under which a path is a Gaussian autoregression once its variances are known."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.metropolis import stride, walk
from jdss.core.statespace import diagonal
from jdss.core.statespace.diagonal import Diagonal
from jdss.priors.rowwise.prior import Role, Row, RowsState, RowwisePrior, Setting

# Vague hyperpriors reach variances that overflow, so a path's law stops at the exponential of this.
LARGEST_LOG_VARIANCE = 60.0


def variance_of(log_variance: Array) -> Array:
    return jnp.exp(jnp.minimum(log_variance, LARGEST_LOG_VARIANCE))


def starting_share(predictors: int) -> float:
    """A factor on the variances that chains start from, below one beyond 100 predictors.

    Among so many, the idle ones are seldom visited, and for thousands of sweeps would hold the shared scale
    at a start that lets them replace the noise. Those that matter rise from a small start quickly.
    """
    return min(1.0, (100 / predictors) ** 3)


def random_walk(first: Array, later: Array, periods: int) -> Diagonal:
    """From the variance of the first value, and of each later step."""
    return Diagonal(jnp.ones(periods), jnp.ones(()), jnp.where(jnp.arange(periods) == 0, first, later))


def side_by_side(law: Callable[..., Diagonal], periods: int, *rows: Any) -> Diagonal:
    """The laws of all coefficients, time by predictor."""
    return jax.vmap(lambda *row: law(*row, periods), out_axes=Diagonal._make([1, 0, 1]))(*rows)


@dataclass(frozen=True)
class GaussianPrior(RowwisePrior):
    """Variances move with their own path integrated out. Then all paths are drawn jointly."""

    @abstractmethod
    def law(self, own: Any, role: Role, periods: int) -> Diagonal:
        """Of one coefficient, β_t = loadings_t · b_t, without the axis for predictors."""

    @abstractmethod
    def simulate_own(self, key: PRNGKeyArray, shared: Any, periods: int) -> Any: ...

    @abstractmethod
    def start_own(self, key: PRNGKeyArray, shared: Any, periods: int) -> Any: ...

    @abstractmethod
    def move_own(self, key: PRNGKeyArray, shared: Any, own: Any, likelihood: Callable[[Any], Array]) -> Any:
        """`likelihood` is the log density of the response given `own`, with the path integrated out."""

    def interweave(self, key: PRNGKeyArray, shared: Any, own: Any, role: Role, shocks: Array) -> Any:
        """A move with the path held fixed. `shocks` are its innovations, standardised."""
        return own

    def rivals_noise(self) -> Array | None:
        """Whether paths can pass for noise, so that its level needs a collapsed move. None is never."""
        return None

    def simulate_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row:
        keys = jax.random.split(key)
        own = self.simulate_own(keys[0], shared, periods)
        return Row(own, _path(self.law(own, role, periods), jax.random.normal(keys[1], (periods,))))

    def start_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row:
        return Row(self.start_own(key, shared, periods), jnp.zeros(periods))

    def visit(self, key: PRNGKeyArray, shared: Any, row: Row, setting: Setting, y: Array) -> Row:
        def seen(own: Any) -> Diagonal:
            loadings, persistence, innovation = self.law(own, setting.role, len(y))
            return Diagonal((loadings * setting.x)[:, None], persistence[None], innovation[:, None])

        keys = jax.random.split(key, 3)
        own = self.move_own(keys[0], shared, row.own, lambda own: diagonal.log_likelihood(seen(own), y))
        shocks = diagonal.draw_shocks(keys[1], seen(own), y)[:, 0]
        beta = _path(self.law(own, setting.role, len(y)), shocks)
        return Row(self.interweave(keys[2], shared, own, setting.role, shocks), beta)

    def move_together(
        self, key: PRNGKeyArray, state: RowsState, data: Data, noise: NoiseView, order: Array
    ) -> tuple[RowsState, Array]:
        keys, laws = jax.random.split(key), side_by_side(self.law, len(data.y), state.own, self.roles)
        model, count = laws._replace(loadings=laws.loadings * data.X.T), data.observed.sum()

        def whitened(shift: Array) -> tuple[Diagonal, Array]:
            return diagonal.whiten(model, data.y, noise.precision * jnp.exp(-shift))

        def log_density(shift: Array) -> Array:
            likelihood = diagonal.log_likelihood(*whitened(shift), method=None)
            return likelihood - count * shift / 2 + noise.log_prior(shift)

        def propose(uniforms: Array, shift: Array) -> tuple[Array, float]:
            return shift + noise.movable * 5 * stride(uniforms[0]) / jnp.sqrt(count + 4.0), 0.0

        shift = jnp.zeros(())
        if (wanted := self.rivals_noise()) is not None:
            shift = lax.cond(
                wanted, lambda: walk(keys[0], shift, log_density, propose, 1, 2)[0], lambda: shift
            )
        return state._replace(beta=(diagonal.draw_paths(keys[1], *whitened(shift)) * laws.loadings).T), shift


def _path(law: Diagonal, shocks: Array) -> Array:
    return law.loadings * diagonal.accumulate(law.persistence, jnp.sqrt(law.innovation) * shocks)

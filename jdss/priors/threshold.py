"""The latent threshold prior of Nakajima and West (2013).

    latent_t = μ + √ψ b_t,    b a unit-variance AR(1),    β_t = latent_t · 1(|latent_t| ≥ d)

with d ~ U(0, |μ| + K √ψ). Particles draw b. The parameters move both with b and with the latent path held.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.nn import sigmoid
from jax.scipy.special import logit
from jax.scipy.stats import logistic
from jaxtyping import Array, PRNGKeyArray

from jdss.core.checks import require_positive
from jdss.core.distributions.families import Beta, Gamma, Normal, VarianceSpec, check_variance
from jdss.core.distributions.hyperpriors import ProbabilityPrior, VariancePrior, signed_persistence
from jdss.core.loops import select
from jdss.core.metropolis import leap, resample, walk
from jdss.core.statespace.backdrop import Backdrop
from jdss.core.statespace.particles import follow, redraw_path
from jdss.core.statespace.scalar import Dynamics
from jdss.priors.interface import Prior
from jdss.priors.rowwise.pairs import PairedPrior
from jdss.priors.rowwise.prior import Role, Row, RowsState, Setting

_STEPS, _PERSISTENCE_STEPS, _CANDIDATES = 24, 4, 64
_USUAL_REACH = 3.0  # Nakajima and West's; a path seldom gets further from its mean


@dataclass(frozen=True)
class LatentThreshold(Prior):
    """A coefficient is zero while its latent path is small.

    Attributes:
        mean: The prior of μ, the latent path's mean.
        variance: The prior of ψ, its stationary variance, or a number that fixes it.
        persistence: The prior of (φ + 1) / 2, or a number that fixes φ.
        reach: K. The threshold is uniform from 0 to |μ| plus this many standard deviations. By default
            max(3, q/3), so that about ten predictors can be on, however many are offered.
    """

    mean: Normal = Normal(0.0, 0.5)
    variance: VarianceSpec = Gamma(1.0, 10.0)
    persistence: Beta | float = Beta(20.0, 1.5)
    reach: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.mean, Normal):
            raise ValueError(f"mean must be a Normal, not {self.mean!r}")
        check_variance("variance", self.variance)
        signed_persistence(self.persistence)
        if self.reach is not None:
            require_positive("reach", self.reach)

    def resolved(self, exempt: np.ndarray, standardized: bool = True) -> "LatentThreshold":
        return replace(self, reach=self.reach or max(_USUAL_REACH, len(exempt) / 3))

    def build(self, exempt: np.ndarray, constant: np.ndarray) -> "ThresholdPrior":
        laws = VariancePrior.of(self.variance), signed_persistence(self.persistence)
        numbers = np.array([self.mean.mean, self.mean.sd, self.resolved(exempt).reach], float)
        return ThresholdPrior(Role(exempt, constant), *laws, *numbers)


class Autoregression(NamedTuple):
    """b, as the particles see it."""

    dynamics: Dynamics

    def noise(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> Array:
        return jax.random.normal(key, shape)

    def step(self, before: Array, noise: Array, first: Array) -> Array:
        persistence, innovation = self.dynamics
        return jnp.where(first, noise, persistence * before + jnp.sqrt(innovation) * noise)

    def log_transition(self, before: Array, value: Array) -> Array:
        persistence, innovation = self.dynamics
        return (value - persistence * before) ** 2 * (-0.5 / innovation)

    def log_density(self, path: Array) -> Array:
        return -((self.shocks(path) ** 2).sum() + (len(path) - 1) * jnp.log(self.dynamics.innovation)) / 2

    def shocks(self, path: Array) -> Array:
        """The noise that gives this path."""
        persistence, innovation = self.dynamics
        return jnp.concatenate([path[:1], (path[1:] - persistence * path[:-1]) * lax.rsqrt(innovation)])


class Latent(NamedTuple):
    mean: Array  # μ
    log_variance: Array  # ψ
    logit_persistence: Array  # (φ + 1) / 2
    log_threshold: Array  # d
    path: Array  # b

    def chain(self) -> Autoregression:
        up, down = sigmoid(self.logit_persistence), sigmoid(-self.logit_persistence)
        return Autoregression(Dynamics(up - down, 4 * up * down))

    def coefficient(self, role: Role, path: Array) -> Array:
        deviation = jnp.where(role.constant, 0.0, jnp.exp(self.log_variance / 2))
        return _cut(self.mean + deviation * path, jnp.where(role.exempt, 0.0, jnp.exp(self.log_threshold)))


@dataclass(frozen=True)
class ThresholdPrior(PairedPrior):
    variance: VariancePrior
    persistence: ProbabilityPrior
    centre: Any  # of μ
    spread: Any
    reach: Any

    def simulate_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row:
        keys, zero = jax.random.split(key, 5), jnp.zeros(())
        mean = self.centre + self.spread * jax.random.normal(keys[0])
        own = Latent(
            mean, self.variance.draw(keys[1], zero), self.persistence.draw(keys[2], zero, zero), zero, zero
        )
        own = own._replace(
            log_threshold=self._log_bound(own) - jax.random.exponential(keys[3]),
            path=follow(own.chain(), jax.random.normal(keys[4], (periods,))),
        )
        return self.row_of(own, role)

    def start_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row:
        """Off, unless exempt."""
        keys, zero = jax.random.split(key), jnp.zeros(())
        variance, persistence = jax.random.normal(keys[0], (2,))
        own = Latent(
            zero, self.variance.near_centre(variance), self.persistence.near_centre(persistence), zero, zero
        )
        own = own._replace(
            log_threshold=self._log_bound(own) - 0.5, path=0.1 * jax.random.normal(keys[1], (periods,))
        )
        return self.row_of(own, role)

    def visit(self, key: PRNGKeyArray, shared: Backdrop, row: Row, setting: Setting, y: Array) -> Row:
        keys, (x, role), own = jax.random.split(key, 4), setting, row.own
        path = redraw_path(keys[0], own.chain(), partial(own.coefficient, role), shared, x, y, own.path)

        def log_posterior(own: Latent) -> Array:
            """Without the density of b."""
            return shared.log_likelihood(y - x * own.coefficient(role, own.path)) + self._log_prior(own)

        def log_density(own: Latent) -> Array:
            return log_posterior(own) + own.chain().log_density(own.path)

        own, persistence = (
            own._replace(path=path),
            partial(self._propose_persistence, own.chain().shocks(path)),
        )
        own = walk(keys[1], own, log_posterior, persistence, 2, _PERSISTENCE_STEPS)[0]
        own = self._draw_afresh(keys[2], own, log_posterior)
        own = walk(keys[3], own, log_density, self._propose, 3, _STEPS)[0]
        return self.row_of(own, role)

    def row_of(self, own: Latent, role: Role) -> Row:
        return Row(own, own.coefficient(role, own.path))

    def anchor_law(self, own: Latent) -> tuple[Array, Array, Array, Array]:
        return own.mean, jnp.exp(own.log_variance / 2), *own.chain().dynamics

    def anchor_prior(self, own: Latent) -> Array:
        return self._log_prior(own)

    def propose_anchor(self, uniforms: Array, own: Latent) -> Latent:
        """Move μ, ψ or φ, or the last two so that the steps keep their size. The idle d keeps its share."""
        table = jnp.array([[0.1, 0, 0], [0, 0.2, 0], [0, 0, 0.2], [0, 0.3, 0.3]])
        mean, variance, persistence = table[(4 * uniforms[0]).astype(int)] * leap(uniforms[1], 1.0)
        moved = own._replace(
            mean=own.mean + mean,
            log_variance=own.log_variance + self.variance.free * variance,
            logit_persistence=own.logit_persistence + self.persistence.free * persistence,
        )
        return moved._replace(log_threshold=own.log_threshold + self._log_bound(moved) - self._log_bound(own))

    def with_path(self, own: Latent, standardised: Array) -> Latent:
        return own._replace(path=standardised)

    def log_prior(self, own: Latent, role: Role) -> Array:
        return self._log_prior(own) + own.chain().log_density(own.path)

    def ever_on(self, row: Row) -> Array:
        return (row.beta != 0).any()

    def raised(self, own: Latent, by: Array, whole: Array) -> Latent:
        path = own.path + ~whole * by * jnp.exp(-own.log_variance / 2)
        return own._replace(mean=own.mean + whole * by[0], path=path)

    def taking(self, own: Latent, other: Latent, sign: Array, periods: Array) -> Latent:
        """All of it: a part would need the other's threshold."""
        return other._replace(mean=sign * other.mean, path=sign * other.path)

    def indicators(self, state: RowsState) -> Array:
        return (state.beta != 0) | self.roles.exempt[:, None]

    def record(self, state: RowsState) -> dict[str, Array]:
        own = state.own
        return {
            "in_slab": self.indicators(state),
            "latent_mean": own.mean,
            "latent_variance": jnp.exp(own.log_variance),
            "latent_last": own.mean + jnp.exp(own.log_variance / 2) * own.path[:, -1],
            "persistence": jnp.tanh(own.logit_persistence / 2),
            "threshold": jnp.exp(own.log_threshold) * ~self.roles.exempt,
        }

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Array:
        def ahead(key: PRNGKeyArray, draw: dict[str, Array], role: Role) -> Array:
            mean, deviation, phi = draw["latent_mean"], jnp.sqrt(draw["latent_variance"]), draw["persistence"]
            chain = Autoregression(Dynamics(phi, (1 - phi) * (1 + phi)))
            path = follow(chain, chain.noise(key, (horizon,)), (draw["latent_last"] - mean) / deviation)
            return jnp.where(
                role.constant, draw["beta"][-1], _cut(mean + deviation * path, draw["threshold"])
            )

        names = "beta", "latent_mean", "latent_variance", "latent_last", "persistence", "threshold"
        rows = jax.random.split(key, len(draw["beta"])), {name: draw[name] for name in names}, self.roles
        return jnp.concatenate([draw["beta"], jax.vmap(ahead)(*rows)], 1).T

    def _log_bound(self, own: Latent, reach: float | None = None) -> Array:
        return jnp.log(jnp.abs(own.mean) + (reach or self.reach) * jnp.exp(own.log_variance / 2))

    def _log_prior(self, own: Latent) -> Array:
        room = own.log_threshold - self._log_bound(own)
        return (
            jnp.where(room < 0, room, -jnp.inf)
            - 0.5 * ((own.mean - self.centre) / self.spread) ** 2
            + self.variance.log_density(own.log_variance)
            + self.persistence.log_density(own.logit_persistence)
        )

    def _propose_persistence(self, shocks: Array, uniforms: Array, own: Latent) -> tuple[Latent, float]:
        """With the shocks of b held. Half the time ψ follows, so that the latent steps keep their size."""
        step = self.persistence.free * leap(uniforms[0], 0.4)
        own = own._replace(
            logit_persistence=own.logit_persistence + step,
            log_variance=own.log_variance + self.variance.free * (uniforms[1] < 0.5) * step,
        )
        return own._replace(path=follow(own.chain(), shocks)), 0.0

    def _draw_afresh(
        self, key: PRNGKeyArray, own: Latent, log_posterior: Callable[[Latent], Array]
    ) -> Latent:
        """An idle coefficient is either tiny or under its threshold. These wide proposals join the two.

        Half take the threshold from its prior, and half from where the path could pass it.
        """
        width, centre = self.spread / 8, self.variance.centre - 2

        def placed(at: Array) -> Latent:
            return own._replace(mean=at[0], log_variance=at[1], log_threshold=at[2])

        def log_bounds(at: Array) -> Array:
            return jnp.stack([self._log_bound(placed(at)), self._log_bound(placed(at), _USUAL_REACH)])

        def propose(uniforms: Array) -> Array:
            log_variance = jnp.where(self.variance.free, centre + 1.2 * logit(uniforms[1]), own.log_variance)
            at = jnp.stack([width * jnp.tan(np.pi * (uniforms[0] - 0.5)), log_variance, jnp.log(uniforms[2])])
            return at + (np.arange(3) == 2) * select(uniforms[3] < 0.5, *log_bounds(at))

        def log_weight(at: Array) -> Array:
            variance = self.variance.free * logistic.logpdf((at[1] - centre) / 1.2)
            room = at[2] - log_bounds(at)
            threshold = jnp.logaddexp(*jnp.where(room < 0, room, -jnp.inf))
            log_proposal = variance - jnp.log1p((at[0] / width) ** 2) + threshold
            return log_posterior(placed(at)) - log_proposal

        now = jnp.stack([own.mean, own.log_variance, own.log_threshold])
        return placed(resample(key, now, propose, log_weight, 4, _CANDIDATES))

    def _propose(self, uniforms: Array, own: Latent) -> tuple[Latent, Array]:
        """Move μ, ψ or d with b held; or μ, ψ or φ with the latent path held; or rescale the lot."""
        kind, step = (uniforms[0] * 8).astype(int), leap(uniforms[1], 1.0)
        size = 0.1 ** uniforms[2]
        # By kind: the steps in μ, log ψ, logit (φ + 1) / 2 and log d, and whether the latent path is held.
        table = jnp.array(
            [
                [0.2, 0, 0, 0, 0],
                [0, 1, 0, 0, 0],
                [0, 0, 0, 0.6, 0],
                [0, 1, 0, 0.5, 0],
                [0.3, 0, 0, 0, 1],
                [0, 0.7, 0.7, 0, 1],
                [0, 0, 0.2, 0, 1],
                [0, 1, 0, 0.5, 0],
            ]
        )
        *steps, held = table[kind]
        mean, variance, persistence, threshold = (a * size * step for a in steps)
        variance, persistence = self.variance.free * variance, self.persistence.free * persistence
        growth = (kind == 7) * variance / 2
        moved = Latent(
            own.mean * jnp.exp(growth) + mean,
            own.log_variance + variance,
            own.logit_persistence + persistence,
            own.log_threshold + threshold,
            own.path * jnp.exp(-held * variance / 2)
            - held * mean * jnp.exp(-(own.log_variance + variance) / 2),
        )
        return moved, growth - held * len(own.path) * variance / 2


def _cut(latent: Array, threshold: Array) -> Array:
    return jnp.where(jnp.abs(latent) >= threshold, latent, 0.0)

"""The dynamic horseshoe of Kowal, Matteson and Ruppert (2019).

    β_t − β_t−1, or β_t itself, ~ N(0, exp h_t),    h_t = μ + φ (h_t−1 − μ) + η_t,    η_t ~ Z(½, ½)

Z(½, ½) is the law of the log of a squared Cauchy variable. μ is such a variable plus a global one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jdss.core.checks import require_positive
from jdss.core.distributions.families import Beta
from jdss.core.distributions.hyperpriors import ProbabilityPrior, signed_persistence
from jdss.core.distributions.polya_gamma import draw_polya_gamma
from jdss.core.metropolis import leap, walk
from jdss.core.statespace.diagonal import Diagonal, accumulate, draw_paths
from jdss.noise.stochastic import mixture_step
from jdss.priors.interface import Prior
from jdss.priors.rowwise.gaussian import GaussianPrior, side_by_side, starting_share, variance_of
from jdss.priors.rowwise.prior import Role, RowsState
from jdss.priors.rowwise.windows import Window

FORMS = "increments", "levels"
_COLLAPSED_STEPS, _CENTRED_STEPS, _GLOBAL_STEPS = 16, 4, 4


@dataclass(frozen=True)
class DynamicHorseshoe(Prior):
    """Long calm stretches, and bursts of change.

    Attributes:
        on: "increments" shrinks each change of a coefficient. "levels" shrinks the coefficient itself, whose
            values are then unrelated from one period to the next, apart from their size.
        persistence: The prior of (φ + 1) / 2, or a number that fixes φ.
        scale: τ₀ is half-Cauchy with scale `scale` / √(T q).
        ceiling: The largest standard deviation of a change, or a level. Without one, a coefficient would
            have no mean in gaps and forecasts.
    """

    on: str = "increments"
    persistence: Beta | float = Beta(10.0, 2.0)
    scale: float = 1.0
    ceiling: float = 10.0

    def __post_init__(self) -> None:
        if self.on not in FORMS:
            raise ValueError(f"on must be one of {', '.join(FORMS)}, not {self.on!r}")
        signed_persistence(self.persistence)
        require_positive("scale", self.scale)
        require_positive("ceiling", self.ceiling)

    def build(self, exempt: np.ndarray, constant: np.ndarray) -> "HorseshoePrior":
        scale, ceiling = 2 * np.log([self.scale / len(exempt) ** 0.5, self.ceiling])
        persistence, levels = signed_persistence(self.persistence), np.bool_(self.on == "levels")
        return HorseshoePrior(Role(exempt, constant), persistence, scale, ceiling, levels)


class Globals(NamedTuple):
    """Log variances that all coefficients share."""

    mean: Array  # log τ₀²
    first: Array
    centres: Array  # of their priors


class Latent(NamedTuple):
    mean: Array  # μ
    first: Array  # the log variance of β_1, where h is that of the increments
    logit_persistence: Array  # (φ + 1) / 2
    shocks: Array  # η
    log_variance: Array  # h, which follows from the others

    @property
    def persistence(self) -> Array:
        return jnp.tanh(self.logit_persistence / 2)

    def from_shocks(self) -> "Latent":
        return self._replace(log_variance=self.mean + accumulate(self.persistence, self.shocks))

    def from_log_variance(self) -> "Latent":
        gap = self.log_variance - self.mean
        return self._replace(shocks=gap - self.persistence * jnp.pad(gap[:-1], (1, 0)))


@dataclass(frozen=True)
class HorseshoePrior(GaussianPrior):
    persistence: ProbabilityPrior
    log_scale: Any  # like the ceiling, of a variance
    log_ceiling: Any
    levels: Any

    def simulate_shared(self, key: PRNGKeyArray, periods: int) -> Globals:
        centres = self.start_shared(periods).centres
        return Globals._make([*(centres + _draw_z(key, (2,))), centres])

    def start_shared(self, periods: int) -> Globals:
        centres = self.log_scale - np.log([periods, 1.0])
        mean, first = centres + jnp.where(self.levels, 0.0, np.log(starting_share(len(self.roles.exempt))))
        return Globals(mean, first, centres)

    def move_shared(self, key: PRNGKeyArray, shared: Globals, own: Latent) -> Globals:
        def log_density(both: Array) -> Array:
            return _log_z(both - shared.centres) + _log_z(jnp.stack(own[:2]) - both[:, None])

        def propose(uniforms: Array, both: Array) -> tuple[Array, float]:
            return both + leap(uniforms, 2 / len(own.mean) ** 0.5), 0.0

        mean, first = walk(key, jnp.stack(shared[:2]), log_density, propose, 2, _GLOBAL_STEPS)[0]
        return Globals(mean, first, shared.centres)

    def simulate_own(self, key: PRNGKeyArray, shared: Globals, periods: int) -> Latent:
        keys, zero = jax.random.split(key), jnp.zeros(())
        z, logit = _draw_z(keys[0], (periods + 2,)), self.persistence.draw(keys[1], zero, zero)
        return Latent(shared.mean + z[0], shared.first + z[1], logit, z[2:], zero).from_shocks()

    def start_own(self, key: PRNGKeyArray, shared: Globals, periods: int) -> Latent:
        z = jax.random.uniform(key, (periods + 3,), minval=-1.0)
        # Levels start large enough to explain the response, or the noise could keep all of it.
        shared = shared._replace(mean=jnp.where(self.levels, shared.first - 2, shared.mean))
        return Latent(
            shared.mean + z[0], shared.first + z[1], self.persistence.near_centre(z[2]), z[3:], z[3:]
        ).from_shocks()

    def rivals_noise(self) -> Array:
        return self.levels

    def law(self, own: Latent, role: Role, periods: int) -> Diagonal:
        return self._law((own.first, own.log_variance), role, periods)

    def move_own(
        self, key: PRNGKeyArray, shared: Globals, own: Latent, likelihood: Callable[[Latent], Array]
    ) -> Latent:
        def propose(uniforms: Array, own: Latent) -> tuple[Latent, float]:
            kind, step, time = (
                (uniforms[0] * 12).astype(int),
                leap(uniforms[1], 1.0),
                jnp.arange(len(own.shocks)),
            )
            window = Window.of(uniforms[2:], len(time))
            shocks = own.shocks + (kind == 5) * (time == (uniforms[2] * len(time)).astype(int)) * 3 * step
            own = own._replace(
                mean=own.mean + (kind < 2) * step,
                first=own.first + (kind == 2) * 2 * step,
                logit_persistence=own.logit_persistence
                + ((kind == 3) | (kind == 4)) * self.persistence.free * step / 4,
                shocks=jnp.where(kind > 5, window.slide(shocks, kind > 8), shocks),
            )
            return own.from_shocks(), 0.0

        return walk(
            key, own, lambda own: likelihood(own) + self._log_prior(shared, own), propose, 4, _COLLAPSED_STEPS
        )[0]

    def interweave(
        self, key: PRNGKeyArray, shared: Globals, own: Latent, role: Role, shocks: Array
    ) -> Latent:
        """All of h given the path, which is Gaussian once Pólya-Gamma variables are known. Then μ and φ."""
        keys, periods = jax.random.split(key, 3), len(shocks)
        seen = ~role.constant & ((jnp.arange(periods) > 0) | ~self._walks(role))
        log_squares = jnp.minimum(own.log_variance, self.log_ceiling) + jnp.log(shocks**2 + 1e-300)
        innovation = 1 / draw_polya_gamma(keys[0], own.shocks)

        def log_likelihood(h: Array) -> Array:
            h = jnp.minimum(h, self.log_ceiling)
            return -0.5 * jnp.where(seen, h + jnp.exp(log_squares - h), 0.0).sum()

        def given_components(key: PRNGKeyArray, root: Array, target: Array) -> Array:
            model = Diagonal(root[:, None], own.persistence[None], innovation[:, None])
            return own.mean + draw_paths(key, model, root * (target - own.mean))[:, 0]

        h = mixture_step(
            keys[1], own.log_variance, lambda h: h, log_squares, seen, given_components, log_likelihood
        )

        def propose(uniforms: Array, own: Latent) -> tuple[Latent, float]:
            mean, logit = leap(uniforms, 5 / periods**0.5)
            moved = own._replace(
                mean=own.mean + 2 * mean,
                logit_persistence=own.logit_persistence + self.persistence.free * logit / 2,
            )
            return moved.from_log_variance(), 0.0

        own = own._replace(log_variance=h).from_log_variance()
        return walk(keys[2], own, lambda own: self._log_prior(shared, own), propose, 2, _CENTRED_STEPS)[0]

    def record(self, state: RowsState) -> dict[str, Array]:
        return {
            "log_variance": state.own.log_variance.astype(jnp.float32),
            "log_first_variance": state.own.first,
            "log_variance_mean": state.own.mean,
            "persistence": state.own.persistence,
            "global_scale": jnp.exp(state.shared.mean / 2),
        }

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Diagonal:
        def law(row: tuple[Array, ...], shocks: Array, role: Role, periods: int) -> Diagonal:
            past, first, mean, persistence = row
            ahead = mean + accumulate(persistence, jnp.concatenate([past[-1:] - mean, shocks]))[1:]
            return self._law((first, jnp.concatenate([past, ahead])), role, periods)

        rows = tuple(
            draw[name] for name in ("log_variance", "log_first_variance", "log_variance_mean", "persistence")
        )
        count, periods = draw["beta"].shape
        return side_by_side(law, periods + horizon, rows, _draw_z(key, (count, horizon)), self.roles)

    def _walks(self, role: Role) -> Array:
        """An intercept that was new in every period would be a second noise."""
        return ~self.levels | role.exempt | role.constant

    def _law(self, log_variances: tuple[Array, Array], role: Role, periods: int) -> Diagonal:
        first, later = variance_of(log_variances[0]), jnp.exp(jnp.minimum(log_variances[1], self.log_ceiling))
        walks, later = self._walks(role), jnp.where(role.constant, 0.0, later)
        innovation = jnp.where(walks & (jnp.arange(periods) == 0), first + role.exempt, later)
        return Diagonal(jnp.ones(periods), 1.0 * walks, innovation)

    def _log_prior(self, shared: Globals, own: Latent) -> Array:
        sizes = _log_z(own.mean - shared.mean) + _log_z(own.first - shared.first)
        return sizes + _log_z(own.shocks) + self.persistence.log_density(own.logit_persistence)


def _draw_z(key: PRNGKeyArray, shape: tuple[int, ...]) -> Array:
    return jnp.log(jax.random.cauchy(key, shape) ** 2)


def _log_z(values: Array) -> Array:
    """Summed, and up to a constant."""
    return -(jnp.abs(values) / 2 + jnp.log(1 + jnp.exp(-jnp.abs(values)))).sum()

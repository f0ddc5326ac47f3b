"""Random walks whose levels and drifts are shrunk to zero.

    β_t = β + s b_t,    b a unit random walk from b_0 ~ N(0, 1),    β ~ N(0, τ²),    s ~ N(0, ξ²)

β is always integrated out, as part of the first period's variance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from jdss.core.checks import require_positive
from jdss.core.distributions.families import Gamma, InverseGamma
from jdss.core.metropolis import leap, walk
from jdss.core.statespace.diagonal import Diagonal
from jdss.priors.rowwise.gaussian import GaussianPrior, random_walk, side_by_side, starting_share, variance_of
from jdss.priors.rowwise.hierarchy import GammaHierarchy, Hierarchy
from jdss.priors.rowwise.prior import Role, RowsState


def gamma_hierarchy(part: str, shape: Gamma | float, rate: Gamma | float) -> GammaHierarchy:
    """For variances that are G(a, a κ²/2), from the priors of a and κ². `part` names them in an error."""
    for name, value in ("shape", shape), ("rate", rate):
        if not isinstance(value, Gamma):
            require_positive(f"{part}_{name}, unless a Gamma,", value)
    return GammaHierarchy.of(
        shape, InverseGamma(rate.shape, 2 * rate.rate) if isinstance(rate, Gamma) else 2 / rate
    )


class Laws(NamedTuple):
    level: Any
    drift: Any


class Variances(NamedTuple):
    log_level: Array  # τ²
    log_drift_scale: Array  # ξ²
    log_drift: Array  # s²


@dataclass(frozen=True)
class ShrunkWalks(GaussianPrior):
    """`level` and `drift`, of one class, are the priors of τ² and of ξ²."""

    level: Hierarchy
    drift: Hierarchy
    steps: ClassVar[int] = 6  # on one coefficient's variances, in a visit

    def simulate_shared(self, key: PRNGKeyArray, periods: int) -> Laws:
        keys = jax.random.split(key)
        return Laws(self.level.simulate(keys[0]), self.drift.simulate(keys[1]))

    def start_shared(self, periods: int) -> Laws:
        share = starting_share(count := len(self.roles.exempt)) / count
        return Laws(self.level.start(share), self.drift.start(0.1 * share / periods))

    def move_shared(self, key: PRNGKeyArray, shared: Laws, own: Variances) -> Laws:
        both = jax.tree.map(lambda *a: jnp.stack(a), (self.level, shared.level), (self.drift, shared.drift))
        moved = jax.vmap(type(self.level).move)(both[0], jax.random.split(key), both[1], jnp.stack(own[:2]))
        return Laws(*(jax.tree.map(itemgetter(i), moved) for i in range(2)))

    def simulate_own(self, key: PRNGKeyArray, shared: Laws, periods: int) -> Variances:
        keys = jax.random.split(key, 3)
        log_scale = shared.drift.draw(keys[1])
        return Variances(
            shared.level.draw(keys[0]), log_scale, log_scale + jnp.log(jax.random.normal(keys[2]) ** 2)
        )

    def start_own(self, key: PRNGKeyArray, shared: Laws, periods: int) -> Variances:
        level, drift = jax.random.normal(key, (2,))
        return Variances(shared.level.log_mean + level, *[shared.drift.log_mean + drift] * 2)

    def law(self, own: Variances, role: Role, periods: int) -> Diagonal:
        return _law(variance_of(own.log_level), variance_of(own.log_drift), role, periods)

    def move_own(
        self, key: PRNGKeyArray, shared: Laws, own: Variances, likelihood: Callable[[Variances], Array]
    ) -> Variances:
        def log_density(own: Variances) -> Array:
            ratio = own.log_drift - own.log_drift_scale  # of a χ² variable
            prior = shared.level.log_density(own.log_level) + shared.drift.log_density(own.log_drift_scale)
            return likelihood(own) + prior + (ratio - jnp.exp(ratio)) / 2

        def propose(uniforms: Array, own: Variances) -> tuple[Variances, float]:
            level, drift, scale = leap(uniforms[0], 3.0), leap(uniforms[1], 2.0), leap(uniforms[2], 0.7)
            level, drift = level * (uniforms[3] < 0.5), drift * (uniforms[3] > 0.35)
            return Variances(
                own.log_level + level, own.log_drift_scale + drift + scale, own.log_drift + drift
            ), 0.0

        return walk(key, own, log_density, propose, 4, self.steps)[0]

    def record(self, state: RowsState) -> dict[str, Array]:
        laws = {
            f"{part}_{n}": v for part, law in state.shared._asdict().items() for n, v in law.record().items()
        }
        return laws | {
            "level_variance": variance_of(state.own.log_level),
            "drift_variance": variance_of(state.own.log_drift) * ~self.roles.constant,
        }

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Diagonal:
        periods = draw["beta"].shape[1] + horizon
        return side_by_side(_law, periods, draw["level_variance"], draw["drift_variance"], self.roles)


def _law(level: Array, drift: Array, role: Role, periods: int) -> Diagonal:
    drift = jnp.where(role.constant, 0.0, drift)
    return random_walk(level + role.exempt + 2 * drift, drift, periods)

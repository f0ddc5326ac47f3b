"""The dynamic triple gamma prior of Knaus and Frühwirth-Schnatter (2023), with their pole a = ½.

    β_t − β_t−1 ~ N(0, s² ψ_t),    ψ_t = z_t² / g_t,    g_t ~ G(c, c)

z is a unit-variance AR(1) with autocorrelation √ρ: at a = ½ their gamma autoregression is its square. The
level and s have the double gamma prior. Like a user's prior, it is made from the public toolkit alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid
from jaxtyping import Array, PRNGKeyArray

from jdss.priors.toolkit import (
    Beta,
    Diagonal,
    Gamma,
    Prior,
    ProbabilityPrior,
    Role,
    Row,
    RowsState,
    Setting,
    ShrunkWalks,
    Variances,
    Window,
    accumulate,
    check_probability,
    draw_log_gig,
    gamma_hierarchy,
    leap,
    random_walk,
    recur,
    require_positive,
    side_by_side,
    variance_of,
    walk,
)

HIGHEST_DEPENDENCE = 0.95  # of ρ
_SLIDES, _DEPENDENCE_STEPS = 4, 4


@dataclass(frozen=True)
class DynamicTripleGamma(Prior):
    """Random walks that are still for long, and move in bursts or jumps. A number fixes a parameter.

    Attributes:
        level_shape: As in `DoubleGamma`, like the next three.
        tail: c. The smaller, the larger the jumps.
        dependence: The prior of (ρ / 0.95)². The larger ρ, the more the jumps come together.
    """

    level_shape: Gamma | float = Gamma(5.0, 50.0)
    drift_shape: Gamma | float = Gamma(5.0, 50.0)
    level_rate: Gamma | float = Gamma(0.001, 0.001)
    drift_rate: Gamma | float = Gamma(0.001, 0.001)
    tail: float = 0.5
    dependence: Beta | float = Beta(0.5, 3.0)

    def __post_init__(self) -> None:
        self.build(*np.zeros((2, 1), bool))

    def build(self, exempt: np.ndarray, constant: np.ndarray) -> "BurstingWalks":
        require_positive("tail", self.tail)
        check_probability("dependence", self.dependence)
        level = gamma_hierarchy("level", self.level_shape, self.level_rate)
        drift = gamma_hierarchy("drift", self.drift_shape, self.drift_rate)
        laws = np.float64(self.tail), ProbabilityPrior.of(self.dependence)
        return BurstingWalks(Role(exempt, constant), level, drift, *laws)

    def tamed(self) -> "DynamicTripleGamma":
        return replace(self, level_rate=Gamma(3.0, 1.5), drift_rate=Gamma(4.0, 0.6), tail=0.8)


class Bursts(NamedTuple):
    variances: Variances
    logit_dependence: Array
    root: Array  # z
    divisor: Array  # g

    def persistence(self) -> Array:
        """z's."""
        return jnp.sqrt(HIGHEST_DEPENDENCE * jnp.sqrt(sigmoid(self.logit_dependence)))

    def log_density(self) -> Array:
        """Of z."""
        phi, z = self.persistence(), self.root
        steps = ((z[1:] - phi * z[:-1]) ** 2).sum() / (1 - phi**2) + (len(z) - 1) * jnp.log1p(-(phi**2))
        return -(z[0] ** 2 + steps) / 2


@dataclass(frozen=True)
class BurstingWalks(ShrunkWalks):
    tail: Any
    dependence: ProbabilityPrior

    def simulate_own(self, key: PRNGKeyArray, shared: Any, periods: int) -> Any:
        keys, zero = jax.random.split(key, 3), jnp.zeros(())
        own = Bursts(
            super().simulate_own(keys[0], shared, periods),
            self.dependence.draw(keys[1], zero, zero),
            zero,
            zero,
        )
        return Bursts(*own[:2], *self._ahead(keys[2], own.persistence(), None, periods))

    def start_own(self, key: PRNGKeyArray, shared: Any, periods: int) -> Any:
        ones = jnp.ones(periods)
        return Bursts(
            super().start_own(key, shared, periods), self.dependence.near_centre(ones[0]), ones / 2, ones
        )

    def law(self, own: Any, role: Role, periods: int) -> Diagonal:
        level, _, drift = own.variances
        return _law(variance_of(level), variance_of(drift) * own.root**2 / own.divisor, role, periods)

    def visit(self, key: PRNGKeyArray, shared: Any, row: Row, setting: Setting, y: Array) -> Row:
        keys = jax.random.split(key)
        return super().visit(
            keys[0], shared, row._replace(own=self._redraw(keys[1], row.own, setting, y)), setting, y
        )

    def move_own(self, key: PRNGKeyArray, shared: Any, own: Any, likelihood: Callable[[Any], Array]) -> Any:
        keys = jax.random.split(key, 3)
        variances = super().move_own(
            keys[0], shared, own.variances, lambda v: likelihood(own._replace(variances=v))
        )

        def slide(uniforms: Array, own: Bursts) -> tuple[Bursts, float]:
            """This moves the date of a jump."""
            window = Window.of(uniforms[:2], len(own.root))
            return Bursts(*own[:2], *window.slide(jnp.stack(own[2:]), uniforms[2] < 0.5)), 0.0

        def step(uniforms: Array, own: Bursts) -> tuple[Bursts, float]:
            moved = own.logit_dependence + self.dependence.free * leap(uniforms[0], 0.7)
            return own._replace(logit_dependence=moved), 0.0

        def log_prior(own: Bursts) -> Array:
            return own.log_density() + self.dependence.log_density(own.logit_dependence)

        slid = walk(
            keys[1],
            own._replace(variances=variances),
            lambda o: likelihood(o) + o.log_density(),
            slide,
            3,
            _SLIDES,
        )
        return walk(keys[2], slid[0], log_prior, step, 1, _DEPENDENCE_STEPS)[0]

    def move_shared(self, key: PRNGKeyArray, shared: Any, own: Any) -> Any:
        return super().move_shared(key, shared, own.variances)

    def record(self, state: RowsState) -> dict[str, Array]:
        own = state.own
        local = {"local_variance": own.root**2 / own.divisor, "last_root": own.root[:, -1]}
        return (
            super().record(state._replace(own=own.variances)) | local | {"dependence": own.persistence() ** 2}
        )

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Diagonal:
        given = jax.random.split(key, len(draw["beta"])), jnp.sqrt(draw["dependence"]), draw["last_root"]
        root, divisor = jax.vmap(partial(self._ahead, periods=horizon))(*given)
        steps = draw["drift_variance"][:, None] * jnp.concatenate(
            [draw["local_variance"], root**2 / divisor], 1
        )
        return side_by_side(_law, steps.shape[1], draw["level_variance"], steps, self.roles)

    def _ahead(self, key: PRNGKeyArray, phi: Array, last: Array | None, periods: int) -> tuple[Array, Array]:
        """z and g from their prior, on from the `last` z if there is one."""
        keys = jax.random.split(key, 3)
        before = jax.random.normal(keys[0]) if last is None else last
        shocks = jnp.sqrt(1 - phi**2) * jax.random.normal(keys[1], (periods,))
        divisor = jnp.exp(draw_log_gig(keys[2], jnp.full(periods, self.tail), 2 * self.tail, 0.0))
        return accumulate(phi, jnp.append(before, shocks))[1:], divisor

    def _redraw(self, key: PRNGKeyArray, own: Bursts, setting: Setting, y: Array) -> Bursts:
        """Offer each period a new z and g in turn, with the path integrated out.

        A pass backwards gives what the later data say of β_t. A Kalman filter then goes forwards, so each
        offer's likelihood is one normal density (Gerlach, Carter and Kohn, 2000).
        """
        (x, role), phi, time = setting, own.persistence(), jnp.arange(len(y))
        normals, first, last = jax.random.normal(key, (4, len(y))), time == 0, time == len(y) - 1
        # A step's variance is `fixed` plus `size` times ψ.
        fixed = first * (variance_of(own.variances.log_level) + role.exempt)
        size = variance_of(own.variances.log_drift) * ~role.constant * (1.0 + first)
        offered = normals[1] ** 2 + 1e-300  # g as if c were ½, which the threshold corrects
        weights = (self.tail - 0.5) * (jnp.log(offered / own.divisor) - offered + own.divisor)
        thresholds = -(normals[2] ** 2 + normals[3] ** 2) / 2 - weights
        # Given its neighbours, z is normal.
        precision = (1 + phi**2 * (1 - first * 1.0 - last)) / (1 - phi**2)
        pull, later = phi / (1 - phi**2) / precision, jnp.where(last, 0.0, jnp.roll(own.root, -1))
        partial_root = pull * later + normals[0] / jnp.sqrt(precision)

        def backward(said: tuple[Array, Array], period: tuple[Array, ...]) -> tuple[tuple, tuple]:
            information, score = said[0] + period[0], said[1] + period[1]
            damping = 1 / (1 + period[2] * information)
            return (information * damping, score * damping), (information, score)

        def forward(carry: tuple[Array, ...], period: tuple[Array, ...]) -> tuple[tuple, tuple]:
            mean, variance, before = carry
            x, y, information, score, fixed, size, z, g, pull, partial_root, new_g, threshold = period
            new_z = partial_root + pull * before
            old, new = variance + fixed + size * z**2 / g, variance + fixed + size * new_z**2 / new_g
            growth = 1 + old * information, 1 + new * information
            gain = (score - information * mean) ** 2 * (new - old) / (growth[0] * growth[1])
            accepted = gain - jnp.log(growth[1] / growth[0]) > 2 * threshold
            z, g, variance = (jnp.where(accepted, a, b) for a, b in ((new_z, z), (new_g, g), (new, old)))
            variance = variance / (1 + variance * x * x)
            return (mean + variance * x * (y - x * mean), variance, z), (z, g)

        zero, steps = jnp.zeros(()), fixed + size * own.root**2 / own.divisor
        said = recur(backward, (zero, zero), (x * x, x * y, steps), True)[1]
        inputs = x, y, *said, fixed, size, own.root, own.divisor, pull, partial_root, offered, thresholds
        return Bursts(*own[:2], *recur(forward, (zero, zero, zero), inputs)[1])


def _law(level: Array, steps: Array, role: Role, periods: int) -> Diagonal:
    steps = jnp.where(role.constant, 0.0, steps)
    return random_walk(level + role.exempt + 2 * steps, steps, periods)

"""The spike-and-slab process of Ročková and McAlinn (2021).

    β_t ~ θ_t N(φ β_t−1, λ₁) + (1 − θ_t) f₀,    θ_t = Θ f₁(β_t−1) / (Θ f₁(β_t−1) + (1 − Θ) f₀(β_t−1))

f₀ is the spike and f₁ = N(0, λ₁ / (1 − φ²)) the slab in equilibrium. Each β_t has the law Θ f₁ + (1 − Θ) f₀.
Since θ_t depends on the path, the path is not Gaussian given the indicators: particles draw it.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.nn import log_sigmoid, sigmoid
from jax.scipy.special import ndtri
from jaxtyping import Array, PRNGKeyArray
from scipy.special import logit

from jdss.core.checks import require_positive, require_share
from jdss.core.loops import recur, select
from jdss.core.metropolis import leap, resample, walk
from jdss.core.statespace.backdrop import Backdrop
from jdss.core.statespace.particles import follow, redraw_path
from jdss.priors.interface import Prior
from jdss.priors.rowwise.pairs import PairedPrior
from jdss.priors.rowwise.prior import Role, Row, RowsState, Setting

SPIKES = ("normal", "laplace")
PERSISTENCE, INNOVATION = 0.98, 0.01  # where they are not learned; they also give the slab's variance
_PACES = float(np.log(1e-5)), float(np.log(0.1))  # the ends of the uniform prior of log(1 − φ²)
_PACE_STEPS, _CANDIDATES = 8, 32


@dataclass(frozen=True)
class SpikeSlabProcess(Prior):
    """A coefficient that was large stays on, and one that was small stays off. None scales with q.

    Attributes:
        persistence: φ, the slab's autocorrelation.
        innovation: λ₁, the variance of its change in one period. With neither set, a sampler learns both
            for each coefficient. Otherwise, and for a mode, None means φ = 0.98 or λ₁ = 0.01.
        spike_variance: λ₀. By default min(0.001, 0.01 / q).
        share: Θ, the chance of being on. By default min(0.2, 3 / q).
        spike: "normal" or "laplace".
    """

    persistence: float | None = None
    innovation: float | None = None
    spike_variance: float | None = None
    share: float | None = None
    spike: str = "normal"

    def __post_init__(self) -> None:
        for name in "persistence", "innovation", "spike_variance", "share":
            if (value := getattr(self, name)) is not None:
                (require_share if name in ("persistence", "share") else require_positive)(name, value)
        if self.spike not in SPIKES:
            raise ValueError(f"spike must be one of {', '.join(SPIKES)}, not {self.spike!r}")

    def resolved(self, exempt: np.ndarray, standardized: bool = True) -> "SpikeSlabProcess":
        spike = self.spike_variance or min(0.001, 0.01 / len(exempt))
        return replace(self, spike_variance=spike, share=self.share or min(0.2, 3 / len(exempt)))

    def process(self, predictors: int) -> "Process":
        full: Any = self.resolved(np.zeros(predictors, bool))
        persistence, innovation, spike = np.array(
            [self.persistence or PERSISTENCE, self.innovation or INNOVATION, full.spike_variance], float
        )
        return Process(persistence, innovation, spike, logit(full.share), self.spike == "laplace")

    def build(self, exempt: np.ndarray, constant: np.ndarray) -> "ProcessPrior":
        learns = self.persistence is None and self.innovation is None
        return ProcessPrior(Role(exempt, constant), self.process(len(exempt)), _PACES if learns else None)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Process:
    """The law of one path. Every method works elementwise."""

    persistence: Any
    innovation: Any
    spike_variance: Any
    logit_share: Any  # infinite for a coefficient that is always on
    laplace: bool = field(metadata={"static": True})

    @property
    def stationary_variance(self) -> Any:
        return self.innovation / (1 - self.persistence**2)

    def always_on(self, exempt: Array) -> "Process":
        logit_share = jnp.where(exempt, jnp.inf, self.logit_share)
        return Process(self.persistence, self.innovation, self.spike_variance, logit_share, self.laplace)

    def at_pace(self, pace: Array | None) -> "Process":
        """With 1 − φ² = exp(pace), and the same slab in equilibrium."""
        if pace is None:
            return self
        innovation = self.stationary_variance * jnp.exp(pace)
        return replace(self, persistence=jnp.sqrt(-jnp.expm1(pace)), innovation=innovation)

    def log_spike(self, beta: Array) -> Array:
        if self.laplace:
            return -jnp.abs(beta) * jnp.sqrt(2 / self.spike_variance) - jnp.log(2 * self.spike_variance) / 2
        return _log_normal(beta, self.spike_variance)

    def odds(self, before: Array) -> Array:
        """logit θ_t, from β_t−1."""
        return self.logit_share + _log_normal(before, self.stationary_variance) - self.log_spike(before)

    def ahead(self, before: Array, first: Array) -> tuple[Array, Array, Array]:
        """logit θ_t, and the slab's mean and variance. In the `first` period, `before` is ignored."""
        return (
            jnp.where(first, self.logit_share, self.odds(before)),
            jnp.where(first, 0.0, self.persistence * before),
            jnp.where(first, self.stationary_variance, self.innovation),
        )

    def log_parts(self, before: Array, beta: Array, first: Array) -> tuple[Array, Array]:
        """The log joint density of β_t and the spike, and of β_t and the slab."""
        odds, mean, variance = self.ahead(before, first)
        return log_sigmoid(-odds) + self.log_spike(beta), log_sigmoid(odds) + _log_normal(
            beta - mean, variance
        )

    def path_parts(self, path: Array) -> tuple[Array, Array]:
        """`log_parts` for each period of a path, with time last."""
        return self.log_parts(jnp.roll(path, 1, -1), path, jnp.arange(path.shape[-1]) == 0)

    def log_transition(self, before: Array, beta: Array) -> Array:
        return jnp.logaddexp(*self.log_parts(before, beta, jnp.array(False)))

    def noise(self, key: PRNGKeyArray, shape: tuple[int, ...]) -> tuple[Array, Array, Array]:
        """For the indicator, the slab and the spike. One period uses only one of the last two."""
        keys = jax.random.split(key, 3)
        normal = jax.random.normal(keys[1], shape)
        spike = jax.random.laplace(keys[2], shape) / 2**0.5 if self.laplace else normal
        return jax.random.uniform(keys[0], shape), normal, spike

    def step(self, before: Array, noise: tuple[Array, Array, Array], first: Array) -> Array:
        odds, mean, variance = self.ahead(before, first)
        slab, spike = mean + jnp.sqrt(variance) * noise[1], jnp.sqrt(self.spike_variance) * noise[2]
        return jnp.where(noise[0] < sigmoid(odds), slab, spike)

    def noise_behind(self, key: PRNGKeyArray, path: Array, in_slab: Array) -> tuple[Array, Array, Array]:
        """A draw of `noise`, given what came of it."""
        odds, mean, variance = self.ahead(jnp.roll(path, 1), jnp.arange(len(path)) == 0)
        (uniform, slab, spike), chance = self.noise(key, path.shape), sigmoid(odds)
        uniform = jnp.where(in_slab, chance * uniform, chance + (1 - chance) * uniform)
        slab = jnp.where(in_slab, (path - mean) * lax.rsqrt(variance), slab)
        spike = jnp.where(in_slab, spike, path * lax.rsqrt(self.spike_variance))
        normal = jnp.where(in_slab, slab, spike)
        return (uniform, slab, spike) if self.laplace else (uniform, normal, normal)

    def simulate(self, key: PRNGKeyArray, periods: int, before: Array | None = None) -> Array:
        return follow(self, self.noise(key, (periods,)), before)


class Latent(NamedTuple):
    """A constant coefficient is the first value of its path, and the rest then follows the prior."""

    path: Array
    in_slab: Array
    pace: Any = None  # log(1 − φ²), if it is learned


@dataclass(frozen=True)
class ProcessPrior(PairedPrior):
    process: Process
    paces: Any  # the lowest and the highest, or None

    def simulate_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row:
        keys = jax.random.split(key, 3)
        pace = self.paces and jax.random.uniform(keys[2], (), float, *self.paces)
        process = self._law(role, pace)
        return self.row_of(_with_indicators(keys[0], process, process.simulate(keys[1], periods), pace), role)

    def start_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row:
        """Drifting fast, since a slow path could not leave the spike."""
        keys = jax.random.split(key, 3)
        pace = self.paces and self.paces[1] - jax.random.uniform(keys[2])
        path = jnp.sqrt(self.process.spike_variance) * jax.random.normal(keys[1], (periods,))
        return self.row_of(_with_indicators(keys[0], self._law(role, pace), path, pace), role)

    def visit(self, key: PRNGKeyArray, shared: Backdrop, row: Row, setting: Setting, y: Array) -> Row:
        keys, (x, role), first = jax.random.split(key, 4), setting, jnp.arange(len(y)) == 0
        process = self._law(role, row.own.pace)

        def as_one_period() -> tuple[Backdrop, Array, Array]:
            """All that the sample says of a constant."""
            news = shared.errors(x)
            size = jnp.sqrt((news**2).sum() + 1e-300)
            return Backdrop.empty(len(y)), first * size, first * (news * shared.errors(y)).sum() / size

        backdrop, x, y = lax.cond(role.constant, as_one_period, lambda: (shared, x, y))
        path = redraw_path(keys[0], process, lambda beta: beta, backdrop, x, y, row.own.path)

        def log_density(own: Latent) -> Array:
            return self.log_prior(own, role) + backdrop.log_likelihood(y - x * own.path)

        own = _with_indicators(keys[2], process, path, row.own.pace)
        own = self._restart(keys[1], own, role, backdrop, x, y)
        if self.paces:
            own = walk(keys[3], own, log_density, self._propose_pace, 2, _PACE_STEPS)[0]
        return self.row_of(own, role)

    def row_of(self, own: Latent, role: Role) -> Row:
        return Row(own, jnp.where(role.constant, own.path[0], own.path))

    def log_prior(self, own: Latent, role: Role) -> Array:
        spike, slab = self._law(role, own.pace).path_parts(own.path)
        return jnp.where(own.in_slab, slab, spike).sum() + self.anchor_prior(own)

    def anchor_law(self, own: Latent) -> tuple[Array, Array, Array, Array]:
        law, variance = self.process.at_pace(own.pace), self.process.stationary_variance
        return (
            jnp.zeros(()),
            jnp.sqrt(variance),
            jnp.asarray(law.persistence),
            jnp.asarray(law.innovation / variance),
        )

    def anchor_prior(self, own: Latent) -> Array:
        allowed = (self.paces[0] <= own.pace) & (own.pace <= self.paces[1]) if self.paces else True
        return jnp.where(allowed, 0.0, -jnp.inf)

    def propose_anchor(self, uniforms: Array, own: Latent) -> Latent:
        return own._replace(pace=self.paces and own.pace + leap(uniforms[0], 0.4))

    def with_path(self, own: Latent, standardised: Array) -> Latent:
        return own._replace(path=standardised * jnp.sqrt(self.process.stationary_variance))

    def ever_on(self, row: Row) -> Array:
        return row.own.in_slab.any()

    def raised(self, own: Latent, by: Array, whole: Array) -> Latent:
        return own._replace(path=own.path + own.in_slab * by)

    def taking(self, own: Latent, other: Latent, sign: Array, periods: Array) -> Latent:
        """The pace goes with the path, unless either coefficient is on at other times."""
        taken = select(periods, (sign * other.path, other.in_slab), own[:2])
        elsewhere = ((own.in_slab | other.in_slab) & ~periods).any()
        return Latent(*taken, select(elsewhere, own.pace, other.pace))

    def indicators(self, state: RowsState) -> Array:
        return jnp.where(self.roles.constant[:, None], state.own.in_slab[:, :1], state.own.in_slab)

    def record(self, state: RowsState) -> dict[str, Array]:
        learned = {"innovation": self.process.at_pace(state.own.pace).innovation} if self.paces else {}
        return {"in_slab": self.indicators(state)} | learned

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Array:
        def ahead(key: PRNGKeyArray, last: Array, role: Role, pace: Array | None) -> Array:
            return jnp.where(role.constant, last, self._law(role, pace).simulate(key, horizon, last))

        beta, paces = (
            draw["beta"],
            self.paces and jnp.log(draw["innovation"] / self.process.stationary_variance),
        )
        later = jax.vmap(ahead)(jax.random.split(key, len(beta)), beta[:, -1], self.roles, paces)
        return jnp.concatenate([beta, later], 1).T

    def _law(self, role: Role, pace: Array | None) -> Process:
        return self.process.always_on(role.exempt).at_pace(pace)

    def _restart(
        self, key: PRNGKeyArray, own: Latent, role: Role, backdrop: Backdrop, x: Array, y: Array
    ) -> Latent:
        """A new first value and pace, with the later noise held: so a lasting effect starts or ends at once.

        Particles seldom hit a value that the whole sample pins down. Half of these proposals aim at it.
        """
        keys, process, news = jax.random.split(key, 3), self._law(role, own.pace), backdrop.errors(x)
        noise = [a[1:] for a in process.noise_behind(keys[0], own.path, own.in_slab)]
        precision = (news**2).sum() + 1 / process.stationary_variance
        aim, spread = (news * backdrop.errors(y)).sum() / precision, 2 * lax.rsqrt(precision)

        def path_from(first: Array, pace: Array | None) -> Array:
            return jnp.concatenate([first[None], follow(self._law(role, pace), noise, first)])

        def propose(uniforms: Array) -> tuple[Array, Array | None]:
            normal = ndtri(uniforms[0])
            first = jnp.where(uniforms[1] < 0.5, aim + spread * normal, idle * normal)
            return first, self.paces and self.paces[0] + (self.paces[1] - self.paces[0]) * uniforms[2]

        def log_weight(at: tuple[Array, Array | None]) -> Array:
            prior = jnp.logaddexp(*process.log_parts(at[0], at[0], jnp.array(True)))
            proposal = jnp.logaddexp(_log_normal(at[0] - aim, spread**2), _log_normal(at[0], idle**2))
            return backdrop.log_likelihood(y - x * path_from(*at)) + prior - proposal

        idle = jnp.sqrt(process.spike_variance)
        first, pace = resample(keys[1], (own.path[0], own.pace), propose, log_weight, 3, _CANDIDATES)
        return _with_indicators(keys[2], self._law(role, pace), path_from(first, pace), pace)

    def _propose_pace(self, uniforms: Array, own: Latent) -> tuple[Latent, Array]:
        """By kind: the pace with the path held; the first value; or the pace with the slab's shocks held."""
        kind, first = (4 * uniforms[0]).astype(int), jnp.arange(len(own.path)) == 0
        step = leap(uniforms[1], jnp.array([0.1, 0.0, 0.5, 0.5])[kind])
        before, after = self.process.at_pace(own.pace), self.process.at_pace(own.pace + step)
        moving = own.in_slab & ~first
        shocks = (own.path - before.persistence * jnp.roll(own.path, 1)) * jnp.exp(step / 2)
        lift = (kind == 1) * first * leap(uniforms[1], 0.03)
        inputs = moving * after.persistence, jnp.where(moving, shocks, own.path + lift)
        path = recur(lambda last, given: (given[0] * last + given[1],) * 2, jnp.zeros(()), inputs)[1]
        moved = own._replace(path=jnp.where(kind == 0, own.path, path), pace=own.pace + step)
        return moved, (kind > 0) * moving.sum() * step / 2


def _with_indicators(key: PRNGKeyArray, process: Process, path: Array, pace: Array | None) -> Latent:
    spike, slab = process.path_parts(path)
    return Latent(path, jax.random.uniform(key, path.shape) < sigmoid(slab - spike), pace)


def _log_normal(deviation: Array, variance: Any) -> Array:
    return -0.5 * (deviation**2 * (1 / variance) + jnp.log(2 * np.pi * variance))

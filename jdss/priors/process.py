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
from jaxtyping import Array, PRNGKeyArray
from scipy.special import logit

from jdss.base.checks import require_positive, require_share
from jdss.base.metropolis import leap, walk
from jdss.priors.rowwise.prior import Role, Row, RowsState, RowwisePrior, Setting
from jdss.statespace.particles import follow, redraw_path

SPIKES = ("normal", "laplace")


@dataclass(frozen=True)
class SpikeSlabProcess:
    """A coefficient that was large stays on, and one that was small stays off. None scales with q.

    Attributes:
        persistence: φ, the slab's autocorrelation.
        innovation: λ₁, the variance of its change in one period.
        spike_variance: λ₀. By default min(0.001, 0.01 / q).
        share: Θ, the chance of being on. By default min(0.2, 3 / q).
        spike: "normal" or "laplace".
    """

    persistence: float = 0.98
    innovation: float = 0.01
    spike_variance: float | None = None
    share: float | None = None
    spike: str = "normal"

    def __post_init__(self) -> None:
        require_share("persistence", self.persistence)
        require_positive("innovation", self.innovation)
        if self.spike_variance is not None:
            require_positive("spike_variance", self.spike_variance)
        if self.share is not None:
            require_share("share", self.share)
        if self.spike not in SPIKES:
            raise ValueError(f"spike must be one of {', '.join(SPIKES)}, not {self.spike!r}")

    def resolved(self, predictors: int) -> "SpikeSlabProcess":
        """With a value for every None."""
        spike = self.spike_variance or min(0.001, 0.01 / predictors)
        return replace(self, spike_variance=spike, share=self.share or min(0.2, 3 / predictors))

    def process(self, predictors: int) -> "Process":
        full: Any = self.resolved(predictors)
        persistence, innovation, spike = np.array(
            [self.persistence, self.innovation, full.spike_variance], float
        )
        return Process(persistence, innovation, spike, logit(full.share), self.spike == "laplace")

    def build(self, exempt: np.ndarray, constant: np.ndarray) -> "ProcessPrior":
        return ProcessPrior(Role(exempt, constant), self.process(len(exempt)))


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

    def simulate(self, key: PRNGKeyArray, periods: int, before: Array | None = None) -> Array:
        return follow(self, self.noise(key, (periods,)), before)


class Latent(NamedTuple):
    """A constant coefficient is the first value of its path, and the rest then follows the prior."""

    path: Array
    in_slab: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ProcessPrior(RowwisePrior):
    process: Process

    def simulate_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row:
        keys = jax.random.split(key)
        return self._row(keys[0], role, self.process.always_on(role.exempt).simulate(keys[1], periods))

    def start_row(self, key: PRNGKeyArray, shared: Any, role: Role, periods: int) -> Row:
        keys = jax.random.split(key)
        return self._row(
            keys[0], role, jnp.sqrt(self.process.spike_variance) * jax.random.normal(keys[1], (periods,))
        )

    def visit(self, key: PRNGKeyArray, shared: Any, row: Row, setting: Setting, y: Array) -> Row:
        keys, (x, role), first = jax.random.split(key, 3), setting, jnp.arange(len(y)) == 0
        process = self.process.always_on(role.exempt)
        precision, score = (jnp.where(role.constant, first * a.sum(), a) for a in (x * x, x * y))
        path = redraw_path(keys[0], process, lambda beta: beta, precision, score, row.own.path)

        def move_level() -> Array:
            """Particles from the prior seldom hit a value that the whole sample pins down."""

            def log_density(value: Array) -> Array:
                start = jnp.concatenate([value[None], path[1:2]])
                return jnp.logaddexp(*process.path_parts(start)).sum() + value * (
                    score[0] - value * precision[0] / 2
                )

            step = lax.rsqrt(precision[0] + 1 / process.stationary_variance)
            value = walk(keys[1], path[0], log_density, lambda u, at: (at + leap(u[0], step), 0.0), 1, 6)[0]
            return jnp.where(first, value, path)

        return self._row(keys[2], role, lax.cond(role.constant, move_level, lambda: path))

    def indicators(self, state: RowsState) -> Array:
        return state.own.in_slab

    def record(self, state: RowsState) -> dict[str, Array]:
        return {"in_slab": state.own.in_slab}

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Array:
        def ahead(key: PRNGKeyArray, last: Array, role: Role) -> Array:
            return jnp.where(
                role.constant, last, self.process.always_on(role.exempt).simulate(key, horizon, last)
            )

        beta = draw["beta"]
        return jnp.concatenate(
            [beta, jax.vmap(ahead)(jax.random.split(key, len(beta)), beta[:, -1], self.roles)], 1
        ).T

    def _row(self, key: PRNGKeyArray, role: Role, path: Array) -> Row:
        spike, slab = self.process.always_on(role.exempt).path_parts(path)
        in_slab = jax.random.uniform(key, path.shape) < sigmoid(slab - spike)
        in_slab, beta = (jnp.where(role.constant, a[0], a) for a in (in_slab, path))
        return Row(Latent(path, in_slab), beta)


def _log_normal(deviation: Array, variance: Any) -> Array:
    return -0.5 * (deviation**2 * (1 / variance) + jnp.log(2 * np.pi * variance))

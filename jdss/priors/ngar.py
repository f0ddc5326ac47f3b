"""The normal-gamma autoregression of Kalli and Griffin (2014).

    β_t = √ψ_t b_t,    b a unit-variance AR(1) of persistence φ,    ψ_t = u_t γ (1 − ρ) / λ
    u_t+1 ~ G(λ + κ_t, 1),    κ_t ~ Poisson(ρ u_t),    u_1 ~ G(λ, 1 − ρ)

Given each other, κ and u creep. So u is written as a function of noise whose law hardly depends on the
parameters, and noise and parameters move with b integrated out. docs/priors.md derives the function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import log_sigmoid, sigmoid
from jax.scipy.special import gammaln
from jaxtyping import Array, PRNGKeyArray

from jdss.core.checks import require_positive, require_share
from jdss.core.distributions.families import (
    Beta,
    Gamma,
    InverseGamma,
    ProbabilitySpec,
    VarianceSpec,
    check_variance,
)
from jdss.core.distributions.gig import draw_log_gig
from jdss.core.distributions.hyperpriors import ProbabilityPrior
from jdss.core.loops import recur
from jdss.core.metropolis import leap, walk
from jdss.core.statespace.diagonal import Diagonal
from jdss.core.statespace.scalar import Dynamics, persistence_dynamics
from jdss.priors.interface import Prior
from jdss.priors.rowwise.gaussian import GaussianPrior, side_by_side, variance_of
from jdss.priors.rowwise.hierarchy import GammaHierarchy, GammaLaw
from jdss.priors.rowwise.prior import Role, RowsState
from jdss.priors.rowwise.windows import Window

_STEPS = 24
_NOISES = 7


@dataclass(frozen=True)
class NGAR(Prior):
    """A coefficient whose variance rises and falls smoothly. A number fixes a parameter.

    Attributes:
        persistence: The prior of φ, the autocorrelation of the path apart from its variance.
        variance_persistence: The prior of ρ, the autocorrelation of that variance.
        typical_shape: The median s of λ, whose density is proportional to λ (s + λ)^−4. The smaller λ, the
            longer a coefficient stays near zero.
        size_shape: The prior of the gamma shape of γ, a coefficient's variance. The smaller, the sparser.
        size_mean: The prior of the mean of γ.
    """

    persistence: ProbabilitySpec = Beta(77.6, 2.4)
    variance_persistence: ProbabilitySpec = Beta(77.6, 2.4)
    typical_shape: float = 0.5
    size_shape: VarianceSpec = Gamma(1.0, 10.0)
    size_mean: VarianceSpec = InverseGamma(1.0, 0.02)

    def __post_init__(self) -> None:
        for name in ("persistence", "variance_persistence"):
            if not isinstance(getattr(self, name), Beta):
                require_share(f"{name}, unless a Beta,", getattr(self, name))
        require_positive("typical_shape", self.typical_shape)
        check_variance("size_shape", self.size_shape)
        check_variance("size_mean", self.size_mean)

    def build(self, exempt: np.ndarray, constant: np.ndarray) -> "NGARPrior":
        return NGARPrior(
            Role(exempt, constant),
            ProbabilityPrior.of(self.persistence),
            ProbabilityPrior.of(self.variance_persistence),
            np.log(self.typical_shape),
            GammaHierarchy.of(self.size_shape, self.size_mean),
        )


# Of λ / (s + λ).
_SHAPE_PRIOR = ProbabilityPrior.of(Beta(2.0, 2.0))


class Parameters(NamedTuple):
    log_size: Array  # γ
    log_shape: Array  # λ
    logit_variance_persistence: Array  # ρ
    logit_persistence: Array  # φ


class Latent(NamedTuple):
    parameters: Parameters
    noise: Array  # (_NOISES, T); every row is standard normal, and the first nearly so
    relative: Array  # ψ / γ, which follows from the others

    @classmethod
    def of(cls, parameters: Parameters, noise: Array) -> "Latent":
        shape, logit = jnp.exp(parameters.log_shape), parameters.logit_variance_persistence
        return cls(parameters, noise, _relative_variance(noise, shape, sigmoid(logit), sigmoid(-logit)))


@dataclass(frozen=True)
class NGARPrior(GaussianPrior):
    persistence: ProbabilityPrior
    variance_persistence: ProbabilityPrior
    log_typical_shape: Any
    sizes: GammaHierarchy

    def simulate_shared(self, key: PRNGKeyArray, periods: int) -> GammaLaw:
        return self.sizes.simulate(key)

    def start_shared(self, periods: int) -> GammaLaw:
        return self.sizes.start(0.3 / len(self.roles.exempt))

    def move_shared(self, key: PRNGKeyArray, shared: GammaLaw, own: Latent) -> GammaLaw:
        return self.sizes.move(key, shared, own.parameters.log_size)

    def simulate_own(self, key: PRNGKeyArray, shared: GammaLaw, periods: int) -> Latent:
        keys, zero = jax.random.split(key, 5), jnp.zeros(())
        laws = _SHAPE_PRIOR, self.variance_persistence, self.persistence
        shape, *logits = (law.draw(k, zero, zero) for law, k in zip(laws, keys, strict=False))
        parameters = Parameters(shared.draw(keys[3]), self.log_typical_shape + shape, *logits)
        return Latent.of(parameters, _draw_noise(keys[4], jnp.exp(parameters.log_shape), periods))

    def start_own(self, key: PRNGKeyArray, shared: GammaLaw, periods: int) -> Latent:
        keys = jax.random.split(key)
        size, shape, rho, phi = jax.random.uniform(keys[0], (4,), minval=-1.0)
        logits = self.variance_persistence.near_centre(rho), self.persistence.near_centre(phi)
        parameters = Parameters(shared.log_mean + size, self.log_typical_shape + 1 + shape, *logits)
        return Latent.of(parameters, jax.random.uniform(keys[1], (_NOISES, periods), minval=-1.7, maxval=1.7))

    def law(self, own: Latent, role: Role, periods: int) -> Diagonal:
        dynamics = persistence_dynamics(own.parameters.logit_persistence)
        return _law(self._variance(own, role), dynamics, role, periods)

    def move_own(
        self, key: PRNGKeyArray, shared: GammaLaw, own: Latent, likelihood: Callable[[Latent], Array]
    ) -> Latent:
        """The noise is rotated against spare normals. That keeps its normal law, which is so left out."""

        def log_density(position: tuple[Latent, Array]) -> Array:
            own = position[0]
            size, shape, rho, phi = own.parameters
            prior = shared.log_density(size) + _SHAPE_PRIOR.log_density(shape - self.log_typical_shape)
            prior += self.variance_persistence.log_density(rho) + self.persistence.log_density(phi)
            return likelihood(own) + prior + _log_excess(own.noise[0], jnp.exp(shape))

        keys = jax.random.split(key)
        spare = jax.random.normal(keys[0], own.noise.shape)
        return walk(keys[1], (own, spare), log_density, self._propose, 4, _STEPS)[0][0]

    def record(self, state: RowsState) -> dict[str, Array]:
        size, shape, rho, phi = state.own.parameters
        return {
            "variance": jax.vmap(self._variance)(state.own, self.roles).astype(jnp.float32),
            "mean_variance": variance_of(size),
            "shape": jnp.exp(shape),
            "variance_persistence": sigmoid(rho),
            "persistence": sigmoid(phi),
            "size_shape": jnp.exp(state.shared.log_shape),
            "size_mean": jnp.exp(state.shared.log_mean),
        }

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Diagonal:
        def law(key: PRNGKeyArray, row: tuple[Array, ...], role: Role, periods: int) -> Diagonal:
            past, size, shape, rho, phi = row
            last = past[-1] / jnp.maximum(size, 1e-300)
            ahead = size * _relative_variance(_draw_noise(key, shape, horizon), shape, rho, 1 - rho, last)
            variance = jnp.concatenate([past, jnp.where(role.exempt | role.constant, past[-1], ahead)])
            return _law(variance, Dynamics(phi, (1 - phi) * (1 + phi)), role, periods)

        rows = tuple(
            draw[name]
            for name in ("variance", "mean_variance", "shape", "variance_persistence", "persistence")
        )
        count, periods = draw["beta"].shape
        return side_by_side(law, periods + horizon, jax.random.split(key, count), rows, self.roles)

    def _variance(self, own: Latent, role: Role) -> Array:
        """ψ. It stays at its mean if the coefficient is exempt, and at its first value if it is constant."""
        relative = jnp.where(role.exempt, 1.0, jnp.where(role.constant, own.relative[0], own.relative))
        return variance_of(own.parameters.log_size) * relative

    def _propose(self, uniforms: Array, position: tuple[Latent, Array]) -> tuple[tuple[Latent, Array], float]:
        (parameters, noise, _), spare = position
        kind, step = (uniforms[0] * 12).astype(int), leap(uniforms[1], 1.0)
        size, shape = (kind < 2) * step * (1 + 2 * kind), (kind == 2) * step / 2
        rho = self.variance_persistence.free * (kind == 3) * step / 4
        phi = self.persistence.free * (kind == 4) * step / 2
        # The data pin ψ / u, so γ follows λ and ρ.
        logit = parameters.logit_variance_persistence
        size += shape + log_sigmoid(-logit) - log_sigmoid(-logit - rho)
        parameters = Parameters(*(a + b for a, b in zip(parameters, (size, shape, rho, phi), strict=True)))

        window = Window.of(uniforms[2:], noise.shape[1])
        cosine, sine = (f((kind > 6) * jnp.arctan(2 * step)) for f in (jnp.cos, jnp.sin))
        inside = window.covers(noise.shape[1])[None]
        turned = jnp.where(inside, cosine * noise + sine * spare, noise)
        spare = jnp.where(inside, cosine * spare - sine * noise, spare)
        noise = jnp.where((kind == 5) | (kind == 6), window.slide(noise, kind == 5), turned)
        return (Latent.of(parameters, noise), spare), 0.0


def _law(variance: Array, dynamics: Dynamics, role: Role, periods: int) -> Diagonal:
    innovation = jnp.where(jnp.arange(periods) == 0, 1.0, jnp.where(role.constant, 0.0, dynamics.innovation))
    return Diagonal(jnp.sqrt(variance), jnp.where(role.constant, 1.0, dynamics.persistence), innovation)


def _relative_variance(
    noise: Array, shape: Array, rho: Array, forgetting: Array, before: Array | None = None
) -> Array:
    """ψ / γ, from its stationary law or from its value `before`. `forgetting` is 1 − ρ."""
    degrees = shape + 2 / 3
    fresh = (
        degrees
        * (1 + noise[0] / jnp.sqrt(9 * degrees)) ** 3
        * jnp.exp((noise[1] ** 2 + noise[2] ** 2) * (-0.5 / shape))
    )
    if before is None:
        fresh = jnp.where(jnp.arange(len(fresh)) == 0, fresh / forgetting, fresh)

    def step(last: Array, inputs: tuple[Array, ...]) -> tuple[Array, Array]:
        fresh, wait, along, across = inputs
        left = 2 * rho * last - wait
        return (
            fresh + jnp.where(left > 0, ((along + jnp.sqrt(jnp.abs(left))) ** 2 + across**2) / 2, 0.0),
        ) * 2

    start = jnp.zeros(()) if before is None else before * shape / forgetting
    return recur(step, start, (fresh, noise[3] ** 2 + noise[4] ** 2, noise[5], noise[6]))[1] * (
        forgetting / shape
    )


def _draw_noise(key: PRNGKeyArray, shape: Array, periods: int) -> Array:
    keys, degrees = jax.random.split(key), shape + 2 / 3
    log_gamma = draw_log_gig(keys[0], jnp.full(periods, shape + 1), 2.0, 0.0)
    score = jnp.expm1((log_gamma - jnp.log(degrees)) / 3) * jnp.sqrt(9 * degrees)
    return jnp.concatenate([score[None], jax.random.normal(keys[1], (_NOISES - 1, periods))])


def _log_excess(score: Array, shape: Array) -> Array:
    """The log density of the first row of noise, less a standard normal's, up to a constant."""
    degrees = shape + 2 / 3
    root = 1 + score / jnp.sqrt(9 * degrees)
    each = degrees * (3 * jnp.log(root) - root**3) + score**2 / 2
    return each.sum() + len(score) * ((degrees - 1 / 6) * jnp.log(degrees) - gammaln(shape + 1))

"""The size and the speed of a coefficient: β_t = √ψ_t b_t, with b a unit-variance AR(1).

The slab variance is τ² = Q u. The spike variance is r Q u, or r Q w where the spike has a scale of its
own. Q, u, w and φ are independent a priori, so the five mixing laws differ only in the numbers of a
`ScalePrior`, and share one compiled program.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logit
from jax.scipy.stats import logistic
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.core.distributions.hyperpriors import ProbabilityPrior, VariancePrior
from jdss.core.loops import fused, select
from jdss.core.metropolis import stride, walk
from jdss.core.statespace.scalar import Dynamics, persistence_dynamics

WALK, TOGGLE = 0.4, 0.3  # shares of the proposals; the rest draw τ² and φ afresh


class Scales(NamedTuple):
    log_scale: Array  # Q
    log_slab_mix: Array  # u
    log_spike_mix: Array  # w
    logit_persistence: Array  # φ; it follows its prior while the coefficient is static
    static: Array
    anchored: Any = None  # whether it multiplies its predictor uncentred; None where it never does

    def dynamics(self) -> Dynamics:
        return persistence_dynamics(jnp.where(self.static, jnp.inf, self.logit_persistence))


class ScalePrior(NamedTuple):
    scale: VariancePrior
    slab_mix: VariancePrior
    spike_mix: VariancePrior  # free only where the spike has its own scale
    persistence: ProbabilityPrior
    log_ratio: Any  # r
    # For a `Drift`, `persistence` is the law of logit φ less log(memory + τ² / v) and a constant.
    pooled: Any  # whether it is one
    pooling: Any  # the prior standard deviation of log v
    log_drift: Any  # its prior mean
    log_memory: Any
    log_fastest: Any
    common: Any = 0.0  # log v less its prior mean, as of this sweep

    def times(self, size: float, step: float) -> "ScalePrior":
        """With the coefficients' variances multiplied by `size`, and their drifts by `step`."""
        drifts = {name: getattr(self, name) + np.log(step) for name in ("log_drift", "log_fastest")}
        return self._replace(scale=self.scale.times(size), **drifts)

    def log_typical_drift(self, common: ArrayLike) -> Array:
        """log v, under its ceiling."""
        return -jnp.logaddexp(-self.log_drift - common, -self.log_fastest)

    def anchoring(self, scales: Scales, offset: Array) -> Array:
        """The chance of being anchored: a half, but far less where the mean would then drift too fast."""
        step = jnp.exp(self.log_variances(scales)[1] - self.log_fastest) * scales.dynamics().innovation
        return 0.5 / (1 + (step * offset**2 / 2) ** 4)

    def log_variances(self, scales: Scales) -> tuple[Array, Array]:
        """Of the spike and of the slab."""
        spike_mix = jnp.where(self.spike_mix.free, scales.log_spike_mix, scales.log_slab_mix)
        return scales.log_scale + spike_mix + self.log_ratio, scales.log_scale + scales.log_slab_mix

    def deviation(self, scales: Scales, in_slab: Array) -> Array:
        """√ψ, with time last."""
        spike, slab = (jnp.exp(v / 2)[..., None] for v in self.log_variances(scales))
        return jnp.where(in_slab, slab, spike)

    def log_density(self, scales: Scales) -> Array:
        """By kind of predictor, on a last axis. The prior of `static` belongs to the pattern."""
        sizes = (
            self.scale.log_density(scales.log_scale)
            + self.slab_mix.log_density(scales.log_slab_mix)
            + self.spike_mix.log_density(scales.log_spike_mix)
        )
        idle, busy = (sizes + self.log_persistence_density(scales, flag) for flag in (False, True))
        return jnp.stack([idle, busy, busy], -1)

    def log_persistence_density(self, scales: Scales, relevant: ArrayLike) -> Array:
        return self.persistence.log_density(scales.logit_persistence - self._location(scales, relevant))

    def simulate(self, key: PRNGKeyArray, static: Array, relevant: Array) -> Scales:
        keys, nothing = jax.random.split(key, 4), jnp.zeros(static.shape)
        scale, slab, spike = (prior.draw(k, nothing) for prior, k in zip(self[:3], keys, strict=False))
        scales = Scales(scale, slab, spike, self.persistence.draw(keys[3], nothing, nothing), static)
        return scales._replace(logit_persistence=scales.logit_persistence + self._location(scales, relevant))

    def near_centre(self, key: PRNGKeyArray, static: Array) -> Scales:
        """No wider than the prior: thousands of seldom visited outliers would pull on the typical drift."""
        spread = jnp.minimum(jnp.stack([prior.spread() for prior in self[:4]]), 1.0)
        offsets = spread[:, None] * jax.random.normal(key, (4, *static.shape))
        scale, slab, spike = (prior.near_centre(x) for prior, x in zip(self[:3], offsets, strict=False))
        scales = Scales(scale, slab, spike, self.persistence.near_centre(offsets[3]), static)
        return scales._replace(logit_persistence=scales.logit_persistence + self._location(scales, False))

    def move_common(self, key: PRNGKeyArray, scales: Scales, relevant: Array) -> tuple[Array, Scales]:
        """The typical drift. A static coefficient's unused φ moves along, so as not to hold it back."""
        drifting = relevant & ~scales.static

        def log_density(common: Array) -> Array:
            each = self._replace(common=common).log_persistence_density(scales, True)
            return jnp.where(drifting, each, 0.0).sum() + self.log_common_density(common)

        def propose(uniforms: Array, common: Array) -> tuple[Array, float]:
            step = self.pooling / jnp.sqrt(1 + drifting.sum() * self.pooling**2)
            return common + step * stride(uniforms[0]), 0.0

        common = walk(key, self.common, log_density, propose, 1, 3)[0]
        return common, self.follow(scales, common, relevant & scales.static)

    def log_common_density(self, common: Array) -> Array:
        return -0.5 * (common / (self.pooling + 1e-100)) ** 2

    def follow(self, scales: Scales, common: Array, who: Array) -> Scales:
        """For a move to another typical drift: the φ of `who` keep their places in their prior."""
        shift = self._replace(common=common)._location(scales, True) - self._location(scales, True)
        return scales._replace(logit_persistence=scales.logit_persistence + who * shift)

    def carry_over(self, scales: Scales, was_on: ArrayLike, is_on: ArrayLike) -> Scales:
        """For a move to or from never on: φ keeps its place in a prior whose location differs there."""
        shift = self._location(scales, True) - self._location(scales, False)
        return scales._replace(logit_persistence=scales.logit_persistence + (1.0 * is_on - was_on) * shift)

    def _location(self, scales: Scales, relevant: ArrayLike) -> Array:
        """Predictors that are never on say nothing of the typical drift, so they keep its prior mean."""
        drift = jnp.where(relevant, self.log_typical_drift(self.common), self.log_typical_drift(0.0))
        by_size = self.log_variances(scales)[1] - drift
        typical = jnp.logaddexp(self.log_memory, by_size)
        return jnp.where(self.pooled, typical - self.persistence.centre, 0.0)

    def enlarge(self, scales: Scales, growth: Array, by_scale: Array | bool = False) -> Scales:
        """Add `growth` to log τ², if it is free: through u, or through Q if asked or if u is fixed."""
        by_scale = self.scale.free & (by_scale | ~self.slab_mix.free)
        return scales._replace(
            log_scale=scales.log_scale + by_scale * growth,
            log_slab_mix=scales.log_slab_mix + (self.slab_mix.free & ~by_scale) * growth,
        )

    def resize(self, scales: Scales, growth: Array) -> Scales:
        """`enlarge` one that is on. If it is static, its unused φ keeps its place in its prior."""
        resized = self.enlarge(scales, growth)
        shift = self._location(resized, True) - self._location(scales, True)
        return resized._replace(logit_persistence=scales.logit_persistence + scales.static * shift)

    def propose(
        self, uniforms: Array, scales: Scales, step: ArrayLike, relevant: Array
    ) -> tuple[Scales, Array]:
        """A random-walk step or a fresh draw, from four uniform numbers, and log q(back) − log q(forth).

        The data pin the innovation variance τ² (1 − φ²) far better than τ², so one direction of the walk
        moves τ² and φ together along that ridge and the other moves φ alone. Where the data say little,
        a draw from logistic laws like the priors goes further: of τ² and φ, or of φ while `static` toggles.
        """
        walking, toggle = uniforms[3] < WALK, uniforms[3] > 1 - TOGGLE
        by_scale = self.scale.free & ((uniforms[3] * 100 % 1 < 0.5) | ~self.slab_mix.free)
        law = select(by_scale, self.scale, self.slab_mix)
        size, hastings = _afresh(uniforms[0], law, jnp.where(by_scale, scales.log_scale, scales.log_slab_mix))
        resized = self.enlarge(
            scales, ~toggle * jnp.where(walking, step * stride(uniforms[0]), size), by_scale
        )
        place = scales.logit_persistence - self._location(scales, relevant)
        speed, more = _afresh(uniforms[1], self.persistence, place)
        speed += self._location(resized, relevant) - self._location(scales, relevant)
        speed = jnp.where(walking, step * (law.free * stride(uniforms[0]) + stride(uniforms[1])), speed)
        spike = walking * step * stride(uniforms[2])
        moved = resized._replace(
            log_spike_mix=scales.log_spike_mix + self.spike_mix.free * spike,
            logit_persistence=scales.logit_persistence + self.persistence.free * speed,
            static=scales.static ^ toggle,
        )
        if scales.anchored is not None:  # a toggle is of `static`, of the anchor, or of both
            moved = moved._replace(
                static=scales.static ^ (toggle & (uniforms[2] < 2 / 3)),
                anchored=scales.anchored ^ (toggle & (uniforms[2] > 1 / 3)),
            )
        return moved, jnp.where(walking, 0.0, ~toggle * hastings + more)

    def draw_scale(self, key: PRNGKeyArray, scales: Scales) -> Scales:
        """Q given the slab and spike variances, which stay as they are."""
        p = g = h = jnp.zeros_like(scales.log_scale)
        for prior, log_mix in (self.slab_mix, scales.log_slab_mix), (self.spike_mix, scales.log_spike_mix):
            variance = jnp.exp(scales.log_scale + log_mix)
            p, g, h = (
                a + prior.free * b
                for a, b in ((p, -prior.p), (g, prior.h / variance), (h, prior.g * variance))
            )
        shift = jnp.where(self.slab_mix.free, fused(self.scale.draw, key, p, g, h) - scales.log_scale, 0.0)
        return scales._replace(
            log_scale=scales.log_scale + shift,
            log_slab_mix=scales.log_slab_mix - shift,
            log_spike_mix=scales.log_spike_mix - self.spike_mix.free * shift,
        )


def _afresh(uniform: Array, prior: VariancePrior | ProbabilityPrior, now: Array) -> tuple[Array, Array]:
    """The step to a logistic draw about as wide as the prior, and its log Hastings ratio."""
    width, new = 0.6 * prior.spread(), logit(uniform)
    old = (now - prior.centre) / width
    hastings = logistic.logpdf(old) - logistic.logpdf(new)
    return jnp.where(prior.free, width * (new - old), 0.0), jnp.where(prior.free, hastings, 0.0)

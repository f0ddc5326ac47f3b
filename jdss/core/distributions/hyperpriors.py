"""Hyperpriors as arrays. Even whether a parameter is fixed is data, so no change of prior recompiles."""

from numbers import Real
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray
from scipy.special import logit

from jdss.core.distributions.families import Beta, Gamma, InverseGamma, ProbabilitySpec, VarianceSpec
from jdss.core.distributions.gig import draw_log_gig, draw_logit_beta, log_gig_density
from jdss.core.odds import log_sides


class ProbabilityPrior(NamedTuple):
    """Beta(a, b) on a probability that is stored as its logit, or a point mass at `centre`."""

    a: Any
    b: Any
    centre: Any
    free: Any

    @classmethod
    def of(cls, spec: ProbabilitySpec) -> "ProbabilityPrior":
        if isinstance(spec, Beta):
            return cls(np.float64(spec.a), np.float64(spec.b), np.log(spec.a / spec.b), np.True_)
        return cls(np.float64(1), np.float64(1), logit(np.float64(spec)), np.False_)

    def log_density(self, logit: Array) -> Array:
        no, yes = log_sides(logit)
        return jnp.where(self.free, self.a * yes + self.b * no, 0.0)

    def draw(self, key: PRNGKeyArray, successes: Array, failures: Array) -> Array:
        return jnp.where(self.free, draw_logit_beta(key, self.a + successes, self.b + failures), self.centre)

    def near_centre(self, offset: Array) -> Array:
        return jnp.where(self.free, self.centre + offset, self.centre)

    def spread(self) -> Array:
        """About the standard deviation of the logit, by the curvature at the mode."""
        return jnp.sqrt(1 / self.a + 1 / self.b)


class VariancePrior(NamedTuple):
    """GIG(p, g, h) on a variance that is stored as its logarithm, or a point mass at `centre`."""

    p: Any
    g: Any
    h: Any
    centre: Any
    free: Any

    @classmethod
    def of(cls, spec: VarianceSpec) -> "VariancePrior":
        numbers: tuple[float, ...]
        if isinstance(spec, Gamma):
            numbers = spec.shape, 2 * spec.rate, 0, np.log(spec.shape / spec.rate)
        elif isinstance(spec, InverseGamma):
            numbers = -spec.shape, 0, 2 * spec.scale, np.log(spec.scale / spec.shape)
        else:
            numbers = 1, 1, 1, np.log(spec)
        p, g, h, centre = np.array(numbers, float)
        return cls(p, g, h, centre, np.bool_(isinstance(spec, Gamma | InverseGamma)))

    def log_density(self, log_variance: Array) -> Array:
        return jnp.where(self.free, log_gig_density(log_variance, self.p, self.g, self.h), 0.0)

    def draw(self, key: PRNGKeyArray, p: ArrayLike, g: ArrayLike = 0.0, h: ArrayLike = 0.0) -> Array:
        """A draw given a likelihood proportional to x^p exp(−(g x + h/x)/2)."""
        return jnp.where(self.free, draw_log_gig(key, self.p + p, self.g + g, self.h + h), self.centre)

    def near_centre(self, offset: Array) -> Array:
        return jnp.where(self.free, self.centre + offset, self.centre)

    def times(self, factor: float) -> "VariancePrior":
        """The law of the variance multiplied by `factor`."""
        return self._replace(g=self.g / factor, h=self.h * factor, centre=self.centre + np.log(factor))

    def spread(self) -> Array:
        """About the standard deviation of the logarithm, under a gamma or an inverse gamma."""
        return jnp.abs(self.p) ** -0.5


def signed_persistence(spec: Beta | float) -> ProbabilityPrior:
    """Of (φ + 1) / 2, from a `Beta` on that or from φ itself."""
    if isinstance(spec, Beta):
        return ProbabilityPrior.of(spec)
    if not isinstance(spec, Real) or not -1 < float(spec) < 1:
        raise ValueError(f"persistence must be a Beta or a number above -1 and below 1, not {spec!r}")
    return ProbabilityPrior.of((spec + 1) / 2)

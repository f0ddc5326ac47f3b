"""Variances that are gamma with a learned shape a and a learned mean m: v_j ~ G(a, a / m)."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln, logsumexp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.core.distributions.families import VarianceSpec
from jdss.core.distributions.gig import draw_log_gig
from jdss.core.distributions.hyperpriors import VariancePrior
from jdss.core.metropolis import leap, walk

_STEPS = 8


class Hierarchy(Protocol):
    """The prior of a set of variances, through a law that they share.

    A law is a named tuple like `GammaLaw`, with its `log_mean`, `log_density`, `draw` and `record`.
    """

    def simulate(self, key: PRNGKeyArray) -> Any:
        """A law, from its own prior."""

    def start(self, mean: ArrayLike) -> Any:
        """A law for chains to start from, with variances of about this size."""

    def move(self, key: PRNGKeyArray, law: Any, log_variances: Array) -> Any:
        """A step that leaves the law's posterior invariant."""


class GammaLaw(NamedTuple):
    log_shape: Array
    log_mean: Array

    def log_density(self, log_variance: Array) -> Array:
        """Of log v, up to a term that does not involve it."""
        relative = log_variance - self.log_mean
        return jnp.exp(self.log_shape) * (relative - jnp.exp(relative))

    def draw(self, key: PRNGKeyArray) -> Array:
        shape = jnp.exp(self.log_shape)
        return self.log_mean + draw_log_gig(key, shape, 2 * shape, 0.0)

    def record(self) -> dict[str, Array]:
        return {"shape": jnp.exp(self.log_shape), "rate": 2 * jnp.exp(-self.log_mean)}


class GammaHierarchy(NamedTuple):
    shape: VariancePrior
    mean: VariancePrior

    @classmethod
    def of(cls, shape: VarianceSpec, mean: VarianceSpec) -> "GammaHierarchy":
        return cls(VariancePrior.of(shape), VariancePrior.of(mean))

    def simulate(self, key: PRNGKeyArray) -> GammaLaw:
        keys = jax.random.split(key)
        return GammaLaw(self.shape.draw(keys[0], 0.0), self.mean.draw(keys[1], 0.0))

    def start(self, mean: ArrayLike) -> GammaLaw:
        """A vague prior's centre is no guide to the mean."""
        return GammaLaw(
            jnp.asarray(self.shape.centre), jnp.where(self.mean.free, jnp.log(mean), self.mean.centre)
        )

    def move(self, key: PRNGKeyArray, law: GammaLaw, log_variances: Array) -> GammaLaw:
        count = len(log_variances)
        log_geometric, log_arithmetic = log_variances.mean(), logsumexp(log_variances) - jnp.log(count)

        def log_density(law: GammaLaw) -> Array:
            shape = jnp.exp(law.log_shape)
            each = law.log_shape + log_geometric - law.log_mean - jnp.exp(log_arithmetic - law.log_mean)
            prior = self.shape.log_density(law.log_shape) + self.mean.log_density(law.log_mean)
            return count * (shape * each - gammaln(shape)) + prior

        def propose(uniforms: Array, law: GammaLaw) -> tuple[GammaLaw, float]:
            shape, mean = leap(uniforms[0], 1 / count**0.5), leap(uniforms[1], 4 / count**0.5)
            return GammaLaw(
                law.log_shape + self.shape.free * shape, law.log_mean + self.mean.free * mean
            ), 0.0

        return walk(key, law, log_density, propose, 2, _STEPS)[0]

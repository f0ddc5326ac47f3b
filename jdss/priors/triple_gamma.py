"""The triple gamma prior of Cadonna, Frühwirth-Schnatter and Knaus (2020).

It is the double gamma with heavier tails: τ² and ξ² are each 2/κ² times an F(2a, 2c) variable, and κ²/2 is
one more such variable. Like a user's prior, it is made from the public toolkit alone.
"""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid, softplus
from jax.scipy.special import gammaln
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.priors.toolkit import (
    Beta,
    Prior,
    ProbabilityPrior,
    Role,
    ShrunkWalks,
    draw_log_gig,
    leap,
    require_positive,
    walk,
)

_STEPS = 4  # on a shared law


@dataclass(frozen=True)
class TripleGamma(Prior):
    """Random walks whose levels and drifts are shrunk to zero, but hardly at all if they are large.

    Each field is a `Beta` prior on twice the parameter, or a number that fixes it.

    Attributes:
        level_shape: a for the levels. The smaller, the sparser.
        drift_shape: a for the drifts.
        level_tail: c for the levels. The smaller, the heavier the tail; a = c = ½ is the horseshoe.
        drift_tail: c for the drifts.
    """

    level_shape: Beta | float = Beta(5.0, 10.0)
    drift_shape: Beta | float = Beta(5.0, 10.0)
    level_tail: Beta | float = Beta(5.0, 2.0)
    drift_tail: Beta | float = Beta(5.0, 2.0)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Beta):
                require_positive(f"{name}, unless a Beta,", value)

    def build(self, exempt: np.ndarray, constant: np.ndarray) -> ShrunkWalks:
        level, drift = (
            RatioHierarchy(Shape.of(shape), Shape.of(tail))
            for shape, tail in ((self.level_shape, self.level_tail), (self.drift_shape, self.drift_tail))
        )
        return HeavyWalks(Role(exempt, constant), level, drift)

    def tamed(self) -> "TripleGamma":
        """A small a gives κ², and so every variance, a tail as heavy as a small c does."""
        return replace(self, level_shape=Beta(8.0, 2.0), drift_shape=1.5)


class HeavyWalks(ShrunkWalks):
    steps = 12  # its variances range more widely


class Shape(NamedTuple):
    """a or c, as a share of its `most`. The share is stored as its logit."""

    share: ProbabilityPrior
    most: Any

    @classmethod
    def of(cls, spec: Beta | float) -> "Shape":
        if isinstance(spec, Real):
            return cls(ProbabilityPrior.of(0.5), np.float64(2 * float(spec)))
        return cls(ProbabilityPrior.of(spec), np.float64(0.5))


class RatioLaw(NamedTuple):
    """That of exp(`log_mean`) times an F(2a, 2c) variable."""

    shape: Array  # a
    tail: Array  # c
    log_mean: Array  # 2/κ²
    logits: Array  # of a's and c's shares

    def log_density(self, log_variance: Array) -> Array:
        """Of log v, up to a term that does not involve it."""
        ratio = log_variance - self.log_mean + jnp.log(self.shape / self.tail)
        return self.shape * ratio - (self.shape + self.tail) * softplus(ratio)

    def draw(self, key: PRNGKeyArray) -> Array:
        shapes = jnp.stack([self.shape, self.tail])
        above, below = draw_log_gig(key, shapes, 2 * shapes, 0.0)
        return self.log_mean + above - below

    def record(self) -> dict[str, Array]:
        return {"shape": self.shape, "tail": self.tail, "rate": 2 * jnp.exp(-self.log_mean)}


class RatioHierarchy(NamedTuple):
    shape: Shape
    tail: Shape

    def simulate(self, key: PRNGKeyArray) -> RatioLaw:
        keys, zero = jax.random.split(key, 3), jnp.zeros(())
        law = self._law(
            jnp.stack([own.share.draw(k, zero, zero) for own, k in zip(self, keys, strict=False)]), zero
        )
        return law._replace(log_mean=-law.draw(keys[2]))

    def start(self, mean: ArrayLike) -> RatioLaw:
        return self._law(jnp.stack([own.share.centre for own in self]), jnp.log(mean))

    def move(self, key: PRNGKeyArray, law: RatioLaw, log_variances: Array) -> RatioLaw:
        count, free = len(log_variances), jnp.stack([own.share.free for own in self])

        def log_density(law: RatioLaw) -> Array:
            a, c, _, logits = law
            variables = law.log_density(jnp.append(log_variances, 0.0)).sum()  # 0 stands for κ²/2
            constants = (count + 1) * (gammaln(a + c) - gammaln(a) - gammaln(c))
            return (
                variables
                + constants
                + self.shape.share.log_density(logits[0])
                + self.tail.share.log_density(logits[1])
            )

        def propose(uniforms: Array, law: RatioLaw) -> tuple[RatioLaw, float]:
            logits = law.logits + free * leap(uniforms[:2], 1 / count**0.5)
            return self._law(logits, law.log_mean + leap(uniforms[2], 3 / count**0.5)), 0.0

        return walk(key, law, log_density, propose, 3, _STEPS)[0]

    def _law(self, logits: Array, log_mean: Array) -> RatioLaw:
        return RatioLaw(
            self.shape.most * sigmoid(logits[0]), self.tail.most * sigmoid(logits[1]), log_mean, logits
        )

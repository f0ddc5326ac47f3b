"""The hyperpriors that users write. Wherever one is accepted, a plain number fixes the parameter."""

from dataclasses import dataclass, field, fields
from numbers import Real

from jdss.core.checks import require_finite, require_positive
from jdss.core.plain import Stored


@dataclass(frozen=True)
class _PositiveParameters(Stored):
    def __post_init__(self) -> None:
        for part in fields(self):
            if (value := getattr(self, part.name)) is not None or not part.metadata.get("optional"):
                require_positive(f"{type(self).__name__}'s {part.name}", value)


@dataclass(frozen=True)
class Beta(_PositiveParameters):
    """A prior for a probability, with mean a / (a + b)."""

    a: float
    b: float


@dataclass(frozen=True)
class Gamma(_PositiveParameters):
    """A prior for a variance, with mean shape / rate."""

    shape: float
    rate: float


@dataclass(frozen=True)
class InverseGamma(_PositiveParameters):
    """A prior for a variance whose reciprocal is Gamma(shape, scale)."""

    shape: float
    scale: float


@dataclass(frozen=True)
class Drift(_PositiveParameters):
    """A prior for the persistence φ, under which coefficients large and small drift by similar amounts.

    The odds φ / (1 − φ) are (memory + τ² / v) / F, where τ² is the coefficient's slab variance and F has the
    F distribution with 2 `low` and 2 `high` degrees of freedom. The typical drift v is learned from all
    coefficients. It is about half the variance of a coefficient's change in one period.

    Attributes:
        typical: The prior median of v.
        pooling: The prior standard deviation of log v.
        low: The larger, the less often a coefficient drifts far less than the others.
        high: The larger, the less often one drifts far more.
        memory: Roughly the fewest periods in which a coefficient forgets its value, so that it is not noise.
        fastest: A ceiling on the typical drift: 1 / `fastest` is added to 1 / v.
    """

    typical: float = 0.001
    pooling: float = 1.25
    low: float = 8.0
    high: float = 5.0
    memory: float = 20.0
    fastest: float | None = field(default=None, metadata={"optional": True})


@dataclass(frozen=True)
class Normal(Stored):
    """A prior for a real number."""

    mean: float
    sd: float

    def __post_init__(self) -> None:
        require_finite("Normal's mean", self.mean)
        require_positive("Normal's sd", self.sd)


ProbabilitySpec = Beta | float
VarianceSpec = Gamma | InverseGamma | float


def check_probability(name: str, spec: object) -> None:
    if not isinstance(spec, Beta) and not (isinstance(spec, Real) and 0 <= float(spec) <= 1):
        raise ValueError(f"{name} must be a Beta or a number from 0 to 1, not {spec!r}")


def check_variance(name: str, spec: object) -> None:
    if not isinstance(spec, Gamma | InverseGamma):
        require_positive(f"{name}, unless a Gamma or an InverseGamma,", spec)

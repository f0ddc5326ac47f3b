"""The noise as users write it."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from jdss.core.checks import require_chance, require_positive
from jdss.core.data import Data
from jdss.core.distributions.families import (
    Beta,
    Gamma,
    Normal,
    ProbabilitySpec,
    VarianceSpec,
    check_probability,
    check_variance,
)
from jdss.core.distributions.hyperpriors import ProbabilityPrior, VariancePrior
from jdss.core.plain import Stored
from jdss.noise.constant import ConstantVariance
from jdss.noise.model import Noise
from jdss.noise.outliers import Outliers
from jdss.noise.serial import Serial
from jdss.noise.stochastic import StochasticVariance
from jdss.noise.tails import StudentTails


@dataclass(frozen=True)
class ConstantVolatility(Stored):
    """One noise variance. `variance` is its prior, or a number that fixes it.

    The default is flat in σ². One that is flat in log σ² lets drifting coefficients soak up all the noise.
    With a `scale`, σ² is the product of a draw from that and a draw from `variance`.
    """

    variance: VarianceSpec = Gamma(1.0, 1e-6)
    scale: VarianceSpec = 1.0

    def __post_init__(self) -> None:
        check_variance("variance", self.variance)
        check_variance("scale", self.scale)
        if self.scale != 1 and isinstance(self.variance, Real):
            raise ValueError("a variance that is fixed takes no scale")

    def build(self) -> ConstantVariance:
        scale = None if self.scale == 1 else VariancePrior.of(self.scale)
        return ConstantVariance(VariancePrior.of(self.variance), scale)


@dataclass(frozen=True)
class StochasticVolatility(Stored):
    """A log noise variance that follows a stationary AR(1).

    Attributes:
        level: The prior of its mean.
        spread: The scale of the half-normal prior of its stationary standard deviation. That is cut off
            at 3, and sooner where one period's shock would have a standard deviation above 1.25.
        persistence: The prior of its autocorrelation, or a number that fixes it.
    """

    level: Normal = Normal(-1.0, 3.0)
    spread: float = 1.5
    persistence: ProbabilitySpec = Beta(20.0, 1.0)

    def __post_init__(self) -> None:
        if not isinstance(self.level, Normal):
            raise ValueError(f"level must be a Normal, not {self.level!r}")
        require_positive("spread", self.spread)
        check_probability("persistence", self.persistence)
        if self.persistence in (0, 1):
            raise ValueError("the volatility's persistence must be above 0 and below 1")

    def build(self) -> StochasticVariance:
        mean, sd, spread = np.array([self.level.mean, self.level.sd, self.spread], float)
        return StochasticVariance(mean, sd, spread, ProbabilityPrior.of(self.persistence))


@dataclass(frozen=True)
class StudentT(Stored):
    """Student-t errors. `freedom` fixes the degrees of freedom ν, or is a `Gamma` prior on ν − 2."""

    freedom: Gamma | float = Gamma(2.0, 0.2)

    def __post_init__(self) -> None:
        fixed = isinstance(self.freedom, Real) and 2 < float(self.freedom) < np.inf
        if not fixed and not isinstance(self.freedom, Gamma):
            raise ValueError(f"freedom must be a Gamma or a number above 2, not {self.freedom!r}")

    def build(self) -> StudentTails:
        return StudentTails(
            VariancePrior.of(self.freedom if isinstance(self.freedom, Gamma) else self.freedom - 2)
        )


@dataclass(frozen=True)
class RobustErrors(Stored):
    """Normal errors that learn whether they have outliers, and whether they are autocorrelated.

    Attributes:
        outlying: The chance that any period can be an outlier.
        correlated: The chance that the autocorrelation is not zero, in which case it is uniform. It is
            zero where the response's last value is among the predictors, and in a system of equations.
    """

    outlying: float = 0.5
    correlated: float = 0.5

    def __post_init__(self) -> None:
        for name, chance in vars(self).items():
            require_chance(name, chance)

    def build(self) -> Outliers | None:
        return Outliers(np.float64(self.outlying)) if self.outlying else None


Volatility = ConstantVolatility | StochasticVolatility
Errors = RobustErrors | StudentT | None
VOLATILITIES = {"constant": ConstantVolatility(), "stochastic": StochasticVolatility()}
ERRORS = {"normal": None, "student-t": StudentT(), "robust": RobustErrors()}


def build_noise(volatility: Volatility, errors: Errors, data: Data) -> Noise:
    correlated = errors.correlated if isinstance(errors, RobustErrors) else 0.0
    serial = Serial(np.float64(correlated)).suited(data) if correlated else None
    return Noise(volatility.build(), errors.build() if errors else None, serial)

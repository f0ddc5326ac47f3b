"""Decisions from a posterior that is known exactly."""

from dataclasses import dataclass

import numpy as np

from jdss.core.checks import require_finite
from jdss.results.decisions import Marginal, tails
from jdss.static.conjugate import Exact


@dataclass(frozen=True, eq=False, repr=False)
class ExactMarginal(Marginal):
    """A normal or Student-t posterior."""

    exact: Exact
    position: int

    @property
    def mean(self) -> float:
        return float(self.exact.posterior.mean[self.position])

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        lower, upper = self.exact.posterior.law(self.position).ppf(tails(level)).tolist()
        return lower, upper

    def highest_density(self, level: float = 0.9) -> list[tuple[float, float]]:
        return [self.interval(level)]

    def savage_dickey(self, value: float = 0.0) -> float:
        require_finite("value", value)
        return float(np.exp(self.exact.log_savage_dickey(self.position, value)))

    def _masses(self, lower: float, upper: float, prior: bool, warn: bool) -> tuple[float, float]:
        gaussian = self.exact.prior if prior else self.exact.posterior
        law, above = gaussian.law(self.position), lower > gaussian.mean[self.position]
        inside = law.sf(lower) - law.sf(upper) if above else law.cdf(upper) - law.cdf(lower)
        return inside, law.cdf(lower) + law.sf(upper)

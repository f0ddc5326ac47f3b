"""What to report, and what to conclude, from the posterior of one coefficient."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, on first use

from jdss.core.checks import require_finite, require_positive
from jdss.core.warnings import FewDrawsWarning, warn
from jdss.engine.diagnostics import rhat_and_ess
from jdss.results.regions import shortest_region

ENOUGH_DRAWS = 25  # effective ones, for a probability that is known to a fifth of itself
_WINDOW = 0.2  # in posterior standard deviations, each side of a point null
_LOST = 1e-3  # the share of the prior's draws that may overflow to NaN


class Decision(NamedTuple):
    accept: bool
    probability: float  # of the hypothesis
    threshold: float  # the probability from which it is accepted


class Marginal(ABC):
    """The posterior of one coefficient θ. A hypothesis is `lower` ≤ θ ≤ `upper`, with one end or both."""

    @property
    @abstractmethod
    def mean(self) -> float:
        """The best estimate under quadratic loss."""

    @abstractmethod
    def interval(self, level: float = 0.9) -> tuple[float, float]:
        """The equal-tailed credible interval."""

    @abstractmethod
    def highest_density(self, level: float = 0.9) -> list[tuple[float, float]]:
        """The shortest region of this probability, as disjoint intervals in rising order."""

    @abstractmethod
    def savage_dickey(self, value: float = 0.0) -> float:
        """The Bayes factor for θ = `value`: the posterior density there, over the prior density."""

    @abstractmethod
    def _masses(self, lower: float, upper: float, prior: bool, warn: bool) -> tuple[float, float]:
        """The probabilities inside and outside."""

    def probability(self, lower: float = -np.inf, upper: float = np.inf) -> float:
        """The posterior probability of the hypothesis."""
        return float(self._masses(*_ends(lower, upper), prior=False, warn=False)[0])

    def test(
        self, lower: float = -np.inf, upper: float = np.inf, a0: float = 1.0, a1: float = 1.0
    ) -> Decision:
        """The choice of least expected loss: wrongly rejecting costs `a0`, and wrongly accepting `a1`."""
        require_positive("a0", a0)
        require_positive("a1", a1)
        probability, threshold = self.probability(lower, upper), a1 / (a0 + a1)
        return Decision(bool(probability >= threshold), probability, threshold)

    def odds(self, lower: float = -np.inf, upper: float = np.inf) -> float:
        """The posterior odds in favour of the hypothesis."""
        return _ratio(*self._masses(*_ends(lower, upper), prior=False, warn=True))

    def bayes_factor(self, lower: float = -np.inf, upper: float = np.inf) -> float:
        """The posterior odds over the prior odds."""
        inside, outside = self._masses(*_ends(lower, upper), prior=True, warn=False)
        if not (inside and outside):
            raise ValueError(
                "the prior all but settles this hypothesis, so it has no Bayes factor: move its ends"
            )
        return self.odds(lower, upper) / _ratio(*self._masses(lower, upper, prior=True, warn=True))

    def __repr__(self) -> str:
        return "<Marginal: mean {:.4g}, 90% interval {:.4g} to {:.4g}>".format(self.mean, *self.interval())


@dataclass(frozen=True, eq=False, repr=False)
class SampledMarginal(Marginal):
    """A posterior known through its draws, shaped (chain, draw). The prior is simulated when first needed."""

    draws: np.ndarray
    average: float  # over every sweep, stored or not
    simulate_prior: Callable[[], np.ndarray]

    @property
    def mean(self) -> float:
        return float(self.average)

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        lower, upper = np.quantile(self.draws, tails(level)).tolist()
        return lower, upper

    def highest_density(self, level: float = 0.9) -> list[tuple[float, float]]:
        tails(level)
        return shortest_region(self.draws.ravel(), level, _effective(self.draws))

    def savage_dickey(self, value: float = 0.0) -> float:
        """Both densities are estimated in one narrow window, so a spike or a pole that they share cancels."""
        require_finite("value", value)
        width = _WINDOW * scipy.stats.iqr(self.draws, scale="normal")
        window = value - width, value + width
        before = self._masses(*window, prior=True, warn=False)[0]
        if not before:
            raise ValueError(f"no draw from the prior is near {value:g}, so its density there is unknown")
        _check_support(self._inside(*window, prior=True), "prior", either_side=False)
        _check_support(self._inside(*window, prior=False), "posterior", either_side=False)
        return float(self._inside(*window, prior=False).mean() / before)

    def _masses(self, lower: float, upper: float, prior: bool, warn: bool) -> tuple[float, float]:
        inside = self._inside(lower, upper, prior)
        if warn:
            _check_support(inside, "prior" if prior else "posterior", either_side=True)
        return inside.mean(), (~inside).mean()

    def _inside(self, lower: float, upper: float, prior: bool) -> np.ndarray:
        draws = self._prior[None] if prior else self.draws
        return (lower <= draws) & (draws <= upper)

    @cached_property
    def _prior(self) -> np.ndarray:
        draws = self.simulate_prior()
        if np.isnan(draws).mean() > _LOST:
            raise ValueError(
                "the prior is so vague that its draws overflow, so it gives no Bayes factor: "
                "use the posterior odds, or fit again with tighter hyperpriors"
            )
        return draws


def tails(level: Any) -> tuple[float, float]:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must be above 0 and below 1, such as 0.9, not {level!r}")
    return (1 - float(level)) / 2, (1 + float(level)) / 2


def sorted_quantiles(ordered: np.ndarray, probabilities: tuple[float, float]) -> np.ndarray:
    """Quantiles along a last axis that is sorted, with the probability first."""
    ranks = np.array(probabilities) * (ordered.shape[-1] - 1)
    below, above = (ordered[..., rounded(ranks).astype(int)].astype(float) for rounded in (np.floor, np.ceil))
    return np.moveaxis(below + (above - below) * (ranks % 1), -1, 0)


def _effective(draws: np.ndarray) -> float:
    return min(draws.size, float(rhat_and_ess(draws.astype(float))[1]))


def _check_support(inside: np.ndarray, source: str, either_side: bool) -> None:
    share = min(inside.mean(), (~inside).mean()) if either_side else inside.mean()
    if (support := share * _effective(inside)) < ENOUGH_DRAWS:
        warn(
            f"the ratio rests on about {support:.0f} effective draws from the {source}, fewer than "
            f"{ENOUGH_DRAWS}: its size is unreliable{', so run longer' * (source == 'posterior')}",
            FewDrawsWarning,
        )


def _ends(lower: Any, upper: Any) -> tuple[float, float]:
    if not (isinstance(lower, Real) and isinstance(upper, Real) and float(lower) < float(upper)):
        raise ValueError(f"lower must be a number below upper, not {lower!r} and {upper!r}")
    if np.isinf([float(lower), float(upper)]).all():
        raise ValueError("a hypothesis needs lower, upper or both")
    return float(lower), float(upper)


def _ratio(above: float, below: float) -> float:
    return float(above) / float(below) if below else np.inf

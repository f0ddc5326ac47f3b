"""Predictive distributions of one period, and their scores."""

from typing import NamedTuple

import numpy as np
import scipy  # loads its subpackages, which are slow to import, on first use
from scipy.special import betaln, logsumexp, ndtr, ndtri

_NODES = 256


class Mixture(NamedTuple):
    """Normals with equal weights, one for each posterior draw."""

    centres: np.ndarray
    deviations: np.ndarray

    def mean(self) -> float:
        return self.centres.mean()

    def sd(self) -> float:
        return np.sqrt(self.centres.var() + (self.deviations**2).mean())

    def cdf(self, y: float) -> float:
        return ndtr((y - self.centres) / self.deviations).mean()

    def quantile(self, probability: float) -> float:
        lowest, highest = (self.centres + self.deviations * (ndtri(probability) + side) for side in (-1, 1))
        return scipy.optimize.brentq(
            lambda y: self.cdf(y) - probability,
            lowest.min(),
            highest.max(),
            xtol=1e-10 * self.deviations.min(),
            maxiter=2000,
        )

    def log_density(self, y: float) -> float:
        return logsumexp(scipy.stats.norm.logpdf(y, self.centres, self.deviations)) - np.log(
            len(self.centres)
        )

    def crps(self, y: float) -> float:
        """E|Y − y| − ∫ F (1 − F). The integral's closed form would cost the square of the number of draws."""
        z = (y - self.centres) / self.deviations
        distance = (self.deviations * (z * (2 * ndtr(z) - 1) + 2 * scipy.stats.norm.pdf(z))).mean()
        # Nodes evenly spaced in arcsinh are dense in the centre and still reach the heaviest tail.
        middle, width = np.median(self.centres), np.median(self.deviations) + scipy.stats.iqr(self.centres)
        reach = np.arcsinh((np.abs(self.centres - middle) + 8 * self.deviations).max() / width)
        nodes = np.linspace(-reach, reach, _NODES)
        below = np.array([self.cdf(x) for x in middle + width * np.sinh(nodes)])
        return distance - np.trapezoid(below * (1 - below) * width * np.cosh(nodes), nodes)


class Student(NamedTuple):
    """A shifted and scaled t, with more than two degrees of freedom."""

    freedom: float
    centre: float
    scale: float

    def mean(self) -> float:
        return self.centre

    def sd(self) -> float:
        return scipy.stats.t.std(*self)

    def cdf(self, y: float) -> float:
        return scipy.stats.t.cdf(y, *self)

    def quantile(self, probability: float) -> float:
        return scipy.stats.t.ppf(probability, *self)

    def log_density(self, y: float) -> float:
        return scipy.stats.t.logpdf(y, *self)

    def crps(self, y: float) -> float:
        nu, z = self.freedom, (y - self.centre) / self.scale
        distance = z * (2 * self.cdf(y) - 1) + 2 * scipy.stats.t.pdf(z, nu) * (nu + z**2) / (nu - 1)
        spread = 2 * np.sqrt(nu) / (nu - 1) * np.exp(betaln(0.5, nu - 0.5) - 2 * betaln(0.5, nu / 2))
        return self.scale * (distance - spread)


Law = Mixture | Student


def describe(law: Law, tails: tuple[float, float]) -> dict[str, float]:
    return {
        "mean": law.mean(),
        "sd": law.sd(),
        "lower": law.quantile(tails[0]),
        "upper": law.quantile(tails[1]),
    }


def score(law: Law, actual: float) -> dict[str, float]:
    """Every score is NaN where `actual` is."""
    return {
        "log_score": law.log_density(actual),
        "crps": law.crps(actual),
        "pit": law.cdf(actual),
        "squared_error": (actual - law.mean()) ** 2,
    }


class Prediction(NamedTuple):
    """Draw by period, in the user's units. A row of `simulated` is one joint draw of all the periods."""

    centres: np.ndarray
    deviations: np.ndarray
    simulated: np.ndarray

    def law(self, period: int) -> Mixture:
        return Mixture(self.centres[:, period], self.deviations[:, period])

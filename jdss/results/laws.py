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


class Bernoulli(NamedTuple):
    """Of a response that is 0 or 1. Its CRPS and its squared error are both the Brier score."""

    chance: float

    def mean(self) -> float:
        return self.chance

    def sd(self) -> float:
        return np.sqrt(self.chance * (1 - self.chance))

    def cdf(self, y: float) -> float:
        """Half-way up each step, so that it averages one half."""
        return (1 - self.chance + y) / 2

    def quantile(self, probability: float) -> float:
        return float(probability > 1 - self.chance)

    def log_density(self, y: float) -> float:
        return np.log(max(y * self.chance + (1 - y) * (1 - self.chance), np.finfo(float).tiny))

    def crps(self, y: float) -> float:
        return (y - self.chance) ** 2


class Pool(NamedTuple):
    """A weighted mixture of continuous laws."""

    weights: np.ndarray
    laws: list["Law"]

    def mean(self) -> float:
        return self.weights @ [law.mean() for law in self.laws]

    def sd(self) -> float:
        return np.sqrt(self.weights @ [law.sd() ** 2 + (law.mean() - self.mean()) ** 2 for law in self.laws])

    def cdf(self, y: float) -> float:
        return self.weights @ [law.cdf(y) for law in self.laws]

    def quantile(self, probability: float) -> float:
        ends = [law.quantile(probability) for law in self.laws]
        unit = min(law.sd() for law in self.laws)
        return scipy.optimize.brentq(
            lambda y: self.cdf(y) - probability, min(ends) - unit, max(ends) + unit, xtol=1e-10 * unit
        )

    def log_density(self, y: float) -> float:
        return logsumexp([law.log_density(y) for law in self.laws], b=self.weights)

    def crps(self, y: float) -> float:
        """The members' mean score, less the mean square of their distribution functions about the pool's."""
        ends = np.array([[law.quantile(p) for p in (1e-4, 0.25, 0.75, 1 - 1e-4)] for law in self.laws])
        middle, width = self.weights @ ends[:, 1:3].mean(1), np.min(ends[:, 2] - ends[:, 1])
        reach = np.arcsinh((ends - middle) / width)
        nodes = np.linspace(reach.min(), reach.max(), _NODES)
        below = np.array([[law.cdf(x) for x in middle + width * np.sinh(nodes)] for law in self.laws])
        apart = self.weights @ (below - self.weights @ below) ** 2
        return self.weights @ [law.crps(y) for law in self.laws] - np.trapezoid(
            apart * width * np.cosh(nodes), nodes
        )


Law = Mixture | Student | Bernoulli | Pool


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
    } | ({"brier": law.crps(actual)} if isinstance(law, Bernoulli) else {})


class Prediction(NamedTuple):
    """Draw by period, in the user's units. A row of `simulated` is one joint draw of all the periods."""

    centres: np.ndarray
    deviations: np.ndarray
    simulated: np.ndarray
    parts: np.ndarray | None = None  # period by predictor, of the mean
    binary: bool = False  # if so, all these are of an index whose sign gives the response

    def law(self, period: int) -> Law:
        centres, deviations = self.centres[:, period], self.deviations[:, period]
        return Bernoulli(ndtr(centres / deviations).mean()) if self.binary else Mixture(centres, deviations)

    def first(self, periods: int) -> "Prediction":
        centres, deviations, simulated = (draws[:, :periods] for draws in self[:3])
        return Prediction(
            centres,
            deviations,
            simulated,
            self.parts if self.parts is None else self.parts[:periods],
            self.binary,
        )

    @classmethod
    def smoothing(cls, draws: np.ndarray) -> "Prediction":
        """A kernel density of joint draws, with Silverman's width, shrunk so that it adds no spread."""
        middle, share = draws.mean(0), 0.9 * len(draws) ** -0.2
        width = share * np.minimum(draws.std(0), scipy.stats.iqr(draws, axis=0) / 1.349)
        width = np.maximum(width, 1e-9 * np.abs(middle) + 1e-300)
        kept = np.sqrt(1 - width**2 / np.maximum(draws.var(0), width**2))
        return cls(middle + kept * (draws - middle), np.broadcast_to(width, draws.shape), draws)

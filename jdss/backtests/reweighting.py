"""A fit's draws as particles, which take in later periods by importance weights and no sweeps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jdss.backtests.windows import Window
from jdss.data.scaling import Scaling
from jdss.engine.chunk import Arrays, Job
from jdss.engine.convergence import judge, relevance_error
from jdss.engine.padding import stationary
from jdss.engine.step import Model
from jdss.engine.store import evenly
from jdss.noise.serial import widening
from jdss.priors.interface import Foresees
from jdss.regression.futures import Futures, last_period, simulate_futures
from jdss.results.laws import Mixture

PARTICLES, FEWEST_EFFECTIVE = 8000, 1000
MOST_PERIODS = 11  # that one fit's particles take in
_MOST_CELLS = 32_000_000
_RESAMPLED = 4000
_RESCALING = 0.1  # particles keep their fit's scaling, until a series' spread has changed by this share


def suits(model: Model) -> bool:
    """Whether a fit of it can be made into particles."""
    return bool(stationary(model)) and isinstance(model.prior, Foresees) and not model.family.binary


def within_reach(fitted: Window, window: Window, steps: int) -> bool:
    """Whether the window only adds to the fitted sample, and has its target within so many `steps` of it."""
    known = len(fitted.y)
    return (
        known < len(window.y) <= known + steps - window.horizon
        and (window.doubts is None or not window.doubts.any())
        and fitted.same_sample(window.first(known))
        and np.allclose(window.spreads(), fitted.spreads(), _RESCALING, 0.0)
    )


class Present(NamedTuple):
    """The posterior of a sample's last period, by predictor."""

    coef: np.ndarray
    relevance: np.ndarray
    draws: np.ndarray  # along the first axis
    converged: bool


class Particles(NamedTuple):
    """The futures of a fit to `known` periods, in the order of the draws that they come from."""

    known: int
    futures: Futures
    autocorrelation: np.ndarray
    relevance: np.ndarray  # over the known periods, shaped (chain, particle, predictor)
    length: int  # of a chain's stored draws

    @staticmethod
    def steps(predictors: int, horizon: int) -> int:
        return min(MOST_PERIODS + horizon, _MOST_CELLS // (PARTICLES * predictors))

    @classmethod
    def of(cls, job: Job, scaling: Scaling, draws: Arrays, steps: int, seed: Sequence[int]) -> "Particles":
        (chains, length, predictors, known), last = draws["beta"].shape, last_period(draws)
        count = -(-PARTICLES // chains) * chains
        futures = simulate_futures(job, scaling, last, steps, count, seed, indicators=True)
        picks = evenly(chains * length, count)
        autocorrelation = last["autocorrelation"][picks] if "autocorrelation" in last else np.zeros(count)
        relevance = last["relevance"][picks].reshape(chains, -1, predictors)
        return cls(known, futures, autocorrelation, relevance, length)

    def weighed(self, window: Window, precision: float) -> "Weighted | None":
        """Given a longer sample; or None if they then fail the test that a refit would have to pass."""
        y, log_weights = window.y, np.zeros(len(self.autocorrelation))
        for t in self.known + np.flatnonzero(~np.isnan(y[self.known :])):
            centres, deviations = self.normals(Window(y[:t], window.X[:t], window.X[t], 1))
            log_weights -= ((y[t] - centres) / deviations) ** 2 / 2 + np.log(deviations)
        weights = np.exp(log_weights - log_weights.max())
        if not weights.sum() ** 2 >= FEWEST_EFFECTIVE * (weights**2).sum():
            return None
        # Each chain is resampled in its own order, so that repeats count against it as a stuck chain's would.
        chains, each, _ = self.relevance.shape
        picks = np.stack([_resampled(own, min(self.length, each)) for own in weights.reshape(chains, each)])
        picks += each * np.arange(chains)[:, None]
        beta, _, variance, on = (a[picks, len(y) - 1 - self.known, ..., None] for a in self.futures)
        draws = {
            "beta": beta,
            "sigma2": variance,
            "in_slab": on,
            "relevance": np.concatenate(self.relevance)[picks],
        }
        if (
            relevance_error(draws["relevance"]).max(initial=0) > precision
            or not judge(draws, hasty=True).converged
        ):
            return None
        return Weighted(self, window, weights / weights.sum())

    def normals(self, window: Window) -> Mixture:
        """Each particle's law of the window's target."""
        y, X, row, ahead, _ = window
        step, latest = len(y) - 1 + ahead - self.known, np.flatnonzero(~np.isnan(y))[-1]
        beta, rho = self.futures.coefficients[:, step], self.autocorrelation
        carried = rho ** (len(y) - 1 + ahead - latest)
        variance = self.futures.mixed_variance[:, step] * widening(carried, rho)
        return Mixture(beta @ row + carried * (y[latest] - beta @ X[latest]), np.sqrt(variance))


class Weighted(NamedTuple):
    particles: Particles
    window: Window
    weights: np.ndarray

    def law(self) -> Mixture:
        picks = _resampled(self.weights, _RESAMPLED)
        return Mixture(*(a[picks] for a in self.particles.normals(self.window)))

    def present(self) -> Present:
        step = len(self.window.y) - 1 - self.particles.known
        beta, *_, on = (a[:, step] for a in self.particles.futures)
        relevance = np.average(on, 0, self.weights).clip(0, 1)
        return Present(self.weights @ beta, relevance, beta[_resampled(self.weights, _RESAMPLED)], True)


def _resampled(weights: np.ndarray, count: int) -> np.ndarray:
    """Systematically, and in order."""
    total = weights.cumsum()
    return np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])

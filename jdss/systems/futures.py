"""Forecasts of a triangular system.

Given one future of each equation the series are normal, with the shocks of the periods in between integrated
out. The forecast is the mixture of those normals.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from jdss.regression.futures import BATCH, Futures
from jdss.systems.model import Structure, blocks

MOST_FUTURES, FEWEST_FUTURES = 4000, 200
_MOST_CELLS = 50_000_000  # of all the futures
_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


class Known(NamedTuple):
    """What a forecast starts from, as `System` lays it out."""

    recent: np.ndarray  # the last periods' values, the latest first
    fixed: np.ndarray  # step by predictor: the intercept and the exogenous predictors


class Law(NamedTuple):
    """Of the series in one period, for each future."""

    mean: np.ndarray
    factor: np.ndarray  # a lower triangular square root of the covariance

    def log_terms(self, y: np.ndarray) -> np.ndarray:
        """The log density of each series given those before it."""
        scale, z = np.diagonal(self.factor, axis1=1, axis2=2), y - self.mean
        for i in range(len(y)):
            z[:, i] = (z[:, i] - (self.factor[:, i, :i] * z[:, :i]).sum(1)) / scale[:, i]
        return _log_normal(z, np.abs(scale))


def count_futures(steps: int, series: int, paths: int) -> int:
    each = steps * (paths + 10 * series)
    if each * FEWEST_FUTURES > _MOST_CELLS:
        most = _MOST_CELLS * steps // (each * FEWEST_FUTURES)
        raise ValueError(f"a forecast of {steps:,} periods is past the limit of {most:,} for this system")
    return min(MOST_FUTURES, _MOST_CELLS // each // BATCH * BATCH)


def reduced_form(
    futures: Sequence[Futures], at: tuple[slice, int], fixed: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For some futures at one step: the series' constants, their slopes on the lags, and the factor of Σ."""
    structure = Structure.of([f.coefficients[at] for f in futures], [f.mixed_variance[at] for f in futures])
    reduced = structure.reduced()
    return reduced[..., : len(fixed)] @ fixed, reduced[..., len(fixed) :], structure.factor()


class Iteration:
    """Steps some futures forward together."""

    def __init__(self, futures: Sequence[Futures], chosen: slice, known: Known) -> None:
        recent, self._fixed = known
        self.futures, self.chosen, self.lagged = futures, chosen, recent.size
        count = len(futures[0].variance[chosen])
        self._mean = self._drawn = np.tile(recent.ravel(), (count, 1))
        self._root = np.zeros((count, recent.size, 0))  # of the covariance of the lags
        self._step = 0

    def advance(self, normals: np.ndarray) -> tuple[Law, np.ndarray]:
        """The next period's law, and a draw that continues the draws before it."""
        level, slopes, factor = reduced_form(self.futures, (self.chosen, self._step), self._fixed[self._step])
        series, lagged = len(self.futures), self.lagged
        mean, drawn = (level + (slopes * lags[:, None]).sum(-1) for lags in (self._mean, self._drawn))
        drawn += (factor * normals[:, None]).sum(-1)
        self._mean, self._drawn = (
            np.hstack(pair)[:, :lagged] for pair in ((mean, self._mean), (drawn, self._drawn))
        )
        if lagged:
            # In square-root form, since an explosive future's covariance is soon singular to rounding.
            older = np.pad(self._root[:, : lagged - series], ((0, 0), (0, 0), (0, series)))
            root = np.concatenate([np.concatenate([slopes @ self._root, factor], 2), older], 1)
            self._root = np.asarray(np.linalg.qr(root.mT, mode="r")).mT
            factor = self._root[:, :series, :series]
        self._step += 1
        return Law(mean, factor), drawn


def _iterations(futures: Sequence[Futures], known: Known) -> Iterator[Iteration]:
    """Over all the futures, in groups of bounded size."""
    cells = 4 * (known.recent.size + len(futures)) ** 2
    return (Iteration(futures, chosen, known) for chosen in blocks(len(futures[0].variance), cells))


def predict(futures: Sequence[Futures], known: Known, seed: Sequence[int]) -> np.ndarray:
    """Each series' mean, standard deviation and simulated value, by future, step and series."""
    (count, steps), rng = futures[0].variance.shape, np.random.default_rng(seed)
    result = np.empty((3, count, steps, len(futures)))
    with np.errstate(over="ignore", invalid="ignore"):
        for group in _iterations(futures, known):
            for step, out in enumerate(result[:, group.chosen].transpose(2, 0, 1, 3)):
                law, drawn = group.advance(rng.normal(size=out.shape[1:]))
                out[...] = law.mean, np.linalg.norm(law.factor, axis=2), drawn
                if not (np.abs(out) < 1e150).all():
                    raise ValueError(
                        f"explosive draws overflow after {step} steps of the forecast: ask for fewer"
                    )
    return result


def log_scores(futures: Sequence[Futures], known: Known, actual: np.ndarray) -> np.ndarray:
    """The joint log density of each row of `actual`, given the sample alone."""
    terms = np.empty((len(futures[0].variance), *actual.shape))
    for group in _iterations(futures, known):
        for step, y in enumerate(actual):
            terms[group.chosen, step] = group.advance(np.zeros((1, len(y))))[0].log_terms(y)
    # Where no lag is unknown the equations stay independent, and each is averaged over its futures alone.
    apart, together = _log_mean(terms).sum(-1), _log_mean(terms.sum(-1))
    return np.where((np.arange(len(actual)) == 0) | (known.recent.size == 0), apart, together)


def updated_log_scores(futures: Sequence[Futures], matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The joint log density of each period given the new ones before it, by reweighting the futures.

    `matrix` is step by predictor, with each equation's response just after its predictors. The second
    result is the smallest effective number of futures behind any period's score.
    """
    total, fewest = np.zeros(len(matrix)), np.inf
    for coefficients, _, variance, _ in futures:
        size, scale = coefficients.shape[-1], np.sqrt(variance)
        errors = matrix[:, size] - np.einsum("fsp,sp->fs", coefficients, matrix[:, :size])
        weights = _log_normal(errors / scale, scale).cumsum(1)
        total += _log_mean(weights)
        fewest = min(fewest, np.exp(2 * logsumexp(weights, 0) - logsumexp(2 * weights, 0)).min())
    return np.diff(total, prepend=0.0), float(fewest)


def _log_normal(z: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return -(z**2) / 2 - np.log(scale) - _LOG_ROOT_TWO_PI


def _log_mean(terms: np.ndarray) -> np.ndarray:
    return logsumexp(terms, 0) - np.log(len(terms))

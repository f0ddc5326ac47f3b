"""Least-squares fits that give the prior its unit, and chains their start."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from jdss.core.data import Data

_MOST_LEVELS, _MOST_BREAKS = 100, 6
_LEAST_VARIANCE = 1e-8  # of the response's mean square, for a fit that is exact
_FAR = 0.5  # standard deviations from zero, from which a predictor's switch moves the response's mean


class Pilot(NamedTuple):
    levels: Any  # zero for the predictors left out
    breaking: Any  # the predictors that start with an anchored deviation; some may repeat
    deviations: Any  # theirs, by time; zero for a place that is not used

    @classmethod
    def empty(cls, predictors: int) -> "Pilot":
        return cls(np.zeros(predictors), np.zeros(1, int), np.zeros((1, 1)))


class Units(NamedTuple):
    """Two variances of the residuals of constant coefficients, found in ways that outliers hardly move."""

    size: float = 1.0  # by their mean absolute size
    step: float = 1.0  # by the median size of what is new in each, beyond the one before

    @classmethod
    def of(cls, residuals: np.ndarray, chosen: int, floor: float) -> "Units":
        inflation = len(residuals) / (len(residuals) - chosen)
        size = max(np.pi / 2 * np.abs(residuals).mean() ** 2 * inflation, floor)
        if len(residuals) < 3:
            return cls(size, size)
        now, before = residuals[1:], residuals[:-1]
        news = np.abs(now - before * (now @ before) / (before @ before + floor))
        typical = max(np.median(news) / ndtri(0.75), news.mean() / 4)  # over half may be zero
        return cls(size, max(typical**2 * inflation, floor))


def least_squares(
    data: Data, exempt: np.ndarray, steady: np.ndarray, offsets: np.ndarray
) -> tuple[Pilot, Units]:
    """Levels by forward selection, and then breaks.

    A switch in a predictor far from zero shifts the response's mean. A chain that first gave that shift to
    the intercept, or to another such predictor, would keep it there for long. So these breaks are sought too.
    """
    X, y, periods = data.X * data.observed, data.y * data.observed, int(data.observed.sum())
    floor = _LEAST_VARIANCE * (y @ y) / periods + 1e-300
    chosen, basis = _levels(X, y, exempt, periods, floor)
    units = Units.of((y - basis @ y @ basis)[data.observed], len(chosen), floor)
    far = np.abs(offsets) > _FAR
    far[0] = far.any()
    movers = np.flatnonzero(far & ~steady)
    uncentred = X[movers] + offsets[movers, None] * X[0]
    rows, spans = _breaks(uncentred, y, basis, periods, floor)
    sizes = np.linalg.lstsq(np.vstack([X[chosen], uncentred[rows] * spans]).T, y)[0]
    levels, breaking = np.zeros(len(X)), np.zeros(_MOST_BREAKS, int)
    levels[chosen], deviations = sizes[: len(chosen)], np.zeros((_MOST_BREAKS, len(y)))
    for place, row in enumerate(np.unique(rows)):
        j, path = movers[row], (sizes[len(chosen) :] * (rows == row)) @ spans
        base = path[np.abs(levels[j] + path).argmin()]
        levels[j], levels[0] = levels[j] + base, levels[0] + base * (offsets[j] + (j == 0))
        moved = np.abs(path - base)
        breaking[place], deviations[place] = j, (path - base) * (moved > moved.max() / 3)
    return Pilot(levels, breaking, deviations), units


def _price(periods: int, candidates: int, size: Any) -> Any:
    """Of one more column, in an extended BIC (Chen and Chen, 2008) that grows as the periods are used up."""
    return np.log(periods * float(candidates) ** 2) * periods / (periods - size)


def _levels(X: np.ndarray, y: np.ndarray, first: np.ndarray, periods: int, floor: float) -> tuple[Any, Any]:
    """Forward selection, cut where the criterion is least: the predictors, and their orthonormal rows."""
    order, basis, whole = list[int](), np.zeros((0, len(y))), (X * X).sum(1)
    left, products = whole.copy(), X @ y
    while len(order) < min(periods // 3, _MOST_LEVELS) and (new := left > 1e-10 * whole).any():
        allowed = new & first if (new & first).any() else new
        order.append(j := int(np.where(allowed, products**2 / np.where(new, left, 1.0), -1.0).argmax()))
        basis = _extended(basis, X[j])
        along = X @ basis[-1]
        left, products, left[j] = left - along**2, products - along * (basis[-1] @ y), 0.0
    squares = np.maximum(y @ y - np.append(0.0, np.cumsum((basis @ y) ** 2)), periods * floor)
    prices = np.append(0.0, ~first[order]) * _price(periods, len(X), np.arange(len(order) + 1))
    size = np.argmin(periods * np.log(squares) + prices.cumsum())
    return order[:size], basis[:size]


def _breaks(X: np.ndarray, y: np.ndarray, basis: np.ndarray, periods: int, floor: float) -> tuple[Any, Any]:
    """Forward selection among the rows of X cut to the periods up to a date, or after it."""

    def by_span(terms: np.ndarray) -> np.ndarray:
        early = terms.cumsum(1)
        return np.stack([early, early[:, -1:] - early])

    rows, spans, whole = list[int](), np.zeros((0, len(y)), bool), by_span(X * X)
    left = whole - sum(by_span(X * row) ** 2 for row in basis)
    while len(X) and len(rows) < _MOST_BREAKS and len(basis) < periods // 3:
        residual = y - basis @ y @ basis
        gains = by_span(X * residual) ** 2 / np.where(left > 1e-8 * whole.max(), left, np.inf)
        squares = residual @ residual + periods * floor
        if -periods * np.log1p(-min(gains.max() / squares, 1 - 1e-12)) < _price(
            periods, gains.size, len(basis)
        ):
            break
        later, row, date = np.unravel_index(gains.argmax(), gains.shape)
        rows, spans = [*rows, int(row)], np.vstack([spans, (np.arange(len(y)) > date) == later])
        basis = _extended(basis, X[row] * spans[-1])
        left = left - by_span(X * basis[-1]) ** 2
    return np.array(rows, int), spans


def _extended(basis: np.ndarray, column: np.ndarray) -> np.ndarray:
    row = column - basis @ column @ basis
    return np.vstack([basis, row / np.linalg.norm(row)])

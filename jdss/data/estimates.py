"""A normal law for each missing cell of a table, from the table alone.

A series is a regression on a few factors of the complete series, plus an AR(1) residual that is bridged
between its nearest known values. The sampler takes these laws as the cells' priors.
"""

import numpy as np

FEWEST_KNOWN = 8
_MOST_FACTORS, _PERIODS_PER_FACTOR = 4, 10
_MOST_PERSISTENCE = 0.999


def estimate(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and standard deviations, time by series. A series with too few known values keeps its gaps."""
    means, deviations, holes = table.copy(), np.zeros_like(table), np.isnan(table)
    if not holes.any():
        return means, deviations
    factors = _factors(table)
    for j in np.flatnonzero(holes.any(0) & ((~holes).sum(0) >= FEWEST_KNOWN)):
        known = ~holes[:, j]
        X = factors[:, : 1 + known.sum() // _PERIODS_PER_FACTOR]
        inverse = np.linalg.pinv(X[known])
        fitted = X @ (inverse @ table[known, j])
        residual = table[:, j] - fitted
        variance = np.nansum(residual**2) / (known.sum() - X.shape[1])
        centre, share = _bridge(residual)
        leverage = ((X[~known] @ inverse) ** 2).sum(1)
        means[~known, j] = (fitted + centre)[~known]
        deviations[~known, j] = np.sqrt(variance * share[~known] * (1 + leverage))
    return means, deviations


def _factors(table: np.ndarray) -> np.ndarray:
    """Ones, then the principal components of the series that are known whenever any is."""
    rows = ~np.isnan(table).all(1)
    complete = table[rows][:, ~np.isnan(table[rows]).any(0)]
    complete = complete[:, np.ptp(complete, axis=0) > 0]
    components = np.zeros((len(table), min(_MOST_FACTORS, *complete.shape)))
    if complete.size:
        scaled = (complete - complete.mean(0)) / complete.std(0)
        vectors, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
        components[rows] = (vectors * (sizes > 1e-8 * sizes[0]))[:, : components.shape[1]]
    return np.column_stack([np.ones(len(table)), components])


def _bridge(residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In each gap, an AR(1)'s mean given its nearest known values, and the share of its variance left."""
    time, known = np.arange(len(residual)), ~np.isnan(residual)
    now, last = residual[1:], residual[:-1]
    pairs = known[1:] & known[:-1]
    power = (now[pairs] ** 2 + last[pairs] ** 2).sum() / 2
    rho = np.clip(now[pairs] @ last[pairs] / power, -_MOST_PERSISTENCE, _MOST_PERSISTENCE) if power else 0.0
    before = np.maximum.accumulate(np.where(known, time, -1))
    after = np.minimum.accumulate(np.where(known, time, len(time))[::-1])[::-1]
    a, b = (
        np.where(~known & (side >= 0) & (side < len(time)), rho ** np.abs(time - side), 0.0)
        for side in (before, after)
    )
    earlier, later = (np.nan_to_num(residual)[np.clip(side, 0, len(time) - 1)] for side in (before, after))
    together = 1 - (a * b) ** 2
    return (a * (1 - b**2) * earlier + b * (1 - a**2) * later) / together, (1 - a**2) * (1 - b**2) / together

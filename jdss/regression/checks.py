"""What a fit's own errors say about it."""

import numpy as np
import pandas as pd
import scipy  # loads scipy.stats, which is slow to import, on first use
from scipy.special import chdtrc, gammainccinv, log_ndtr, logsumexp

from jdss.engine.chunk import Arrays
from jdss.noise.outliers import FREEDOM

DRAWS = 100  # whose errors are tested
LEVEL = 0.05
FEWEST_PERIODS = 12
REMEDIES = {
    "autocorrelation": "The errors are autocorrelated, so the bands may mislead: add lags of the response.",
    "changing variance": "Large errors come in spells that the model misses: use stochastic volatility.",
    "calibration": "The errors do not have the assumed shape: use robust errors, or transform the response.",
}
_MOST_LAGS = 8
_NODES = 24
_BLOCK = 100


def residual_checks(errors: np.ndarray) -> pd.DataFrame:
    """From one-step errors, draw by period. If the model is right, each draw's are independent N(0, 1).

    The result is each test's median over the draws, which is cautious (Johnson, 2007).
    """
    if (periods := errors.shape[1]) < FEWEST_PERIODS:
        raise ValueError(f"the checks need {FEWEST_PERIODS} observed periods, and there are {periods}")
    lags = min(_MOST_LAGS, periods // 5)
    # Neyman's smooth test, which looks at the mean, spread, skewness and tails of the PIT.
    waves = np.polynomial.legendre.legvander(2 * scipy.special.ndtr(errors) - 1, 4)[..., 1:]
    smooth = periods * waves.mean(1) ** 2 @ (2 * np.arange(1, 5) + 1)
    statistics = np.median([_ljung_box(errors, lags), _ljung_box(np.abs(errors), lags), smooth], axis=1)
    chances = chdtrc([lags, lags, 4], statistics)
    table = {"statistic": statistics, "p_value": chances, "passed": chances >= LEVEL}
    return pd.DataFrame(table, pd.Index(REMEDIES, name="check"))


def _ljung_box(series: np.ndarray, lags: int) -> np.ndarray:
    series, n = series - series.mean(1, keepdims=True), series.shape[1]
    products = [(series[:, k:] * series[:, : n - k]).sum(1) for k in range(lags + 1)]
    return n * (n + 2) * sum((products[k] / products[0]) ** 2 / (n - k) for k in range(1, lags + 1))


def pointwise(left_out: np.ndarray, draws: Arrays, y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw by period: the log density of each response given all the others, and a draw from that law.

    `left_out` is from `Filters.leave_out`. The period's own outlier scale is integrated out too, on a grid.
    """
    (errors, paths, noise), rng = left_out, np.random.default_rng(seed)
    flat = {name: array.reshape(len(errors), -1) for name, array in draws.items()}
    if "latent" in flat:
        z = (flat["latent"] - errors) / np.sqrt(paths + noise)
        return log_ndtr((2 * y - 1) * z), 1.0 * (z + rng.normal(size=z.shape) > 0)
    noise = noise / flat.get("outlier_scale", 1.0)
    scales, weights = _inflations(flat, len(errors))
    densities, drawn = np.empty_like(errors), np.empty_like(errors)
    for first in range(0, len(errors), _BLOCK):
        rows = slice(first, first + _BLOCK)
        variance = paths[rows, :, None] + noise[rows, :, None] * scales[rows, None]
        terms = -(errors[rows, :, None] ** 2 / variance + np.log(2 * np.pi * variance)) / 2
        densities[rows] = logsumexp(terms, 2, weights[rows, None])
        picks = (rng.random((*terms.shape[:2], 1)) > weights[rows, None, :-1].cumsum(2)).sum(2, keepdims=True)
        drawn[rows] = np.sqrt(np.take_along_axis(variance, picks, 2)[..., 0])
    return densities, y - errors + drawn * rng.normal(size=errors.shape)


def _inflations(flat: Arrays, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw by node: values of a period's outlier scale, and their prior probabilities."""
    if "outlier_scale" not in flat:
        return np.ones((count, 1)), np.ones((count, 1))
    rate, freedom = flat.get("outlier_rate", np.ones((count, 1))), flat.get("degrees_of_freedom", FREEDOM)
    # The nodes are even in the logarithm of an inverse gamma, and reach far into its right tail.
    low, high = (-np.log(gammainccinv(freedom / 2, tail)) for tail in (1e-4, 1 - 1e-9))
    logs = np.broadcast_to(low + (high - low) * np.linspace(0, 1, _NODES), (count, _NODES))
    weights = scipy.special.softmax(-freedom / 2 * logs - np.exp(-logs), axis=1)
    scales = np.exp(logs) * freedom / 2 * flat.get("outlier_size", 1.0) ** 2
    return np.hstack([np.ones((count, 1)), scales]), np.hstack([1 - rate, rate * weights])

"""One simulated regression and its default fit. Its shape is that of configs/inflation.toml.

Each new number of periods or predictors compiles the sampler anew, so tests keep to this one where they can.
"""

from functools import cache

import numpy as np
import pandas as pd

import jdss

PERIODS, PREDICTORS, NOISE = 200, 12, 0.5
SHORT = {"chains": 2, "warmup": 20, "draws": 20}
MEDIUM = {"chains": 2, "warmup": 200, "draws": 400}


def simulate(seed=0):
    """y, X and the true paths: x0 is constant, x1 is on in the middle, x2 drifts, and the rest are off."""
    rng = np.random.default_rng(seed)
    index = pd.period_range("1970Q1", periods=PERIODS, freq="Q", name="quarter")
    X = pd.DataFrame(rng.normal(size=(PERIODS, PREDICTORS)), index, [f"x{j}" for j in range(PREDICTORS)])
    truth = pd.DataFrame(0.0, index, X.columns)
    truth["x0"], truth["x2"] = 1.0, np.linspace(1, 2.5, PERIODS)
    truth.iloc[70:140, 1] = -2.0
    y = 3 + (X * truth).sum(axis=1) + NOISE * rng.normal(size=PERIODS)
    return y.rename("y"), X, truth


@cache
def default_fit():
    return jdss.fit(*simulate()[:2])


def mean_and_error(draws):
    """The mean of (chain, draw, ...) and its Monte Carlo error, from eight batches a chain."""
    parts = np.array_split(np.asarray(draws, float), 8, axis=1)
    batches = np.concatenate([part.mean(1) for part in parts])
    return batches.mean(0), batches.std(0, ddof=1) / np.sqrt(len(batches))


def assert_same_mean(first, second):
    (a, error_a), (b, error_b) = mean_and_error(first), mean_and_error(second)
    np.testing.assert_array_less(np.abs(a - b), 5 * np.hypot(error_a, error_b) + 1e-9)


def assert_finite(fit):
    for name, array in (fit.draws | fit.means).items():
        assert np.isfinite(array).all(), name

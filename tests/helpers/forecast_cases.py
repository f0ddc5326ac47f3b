"""Data, a prior with every variance fixed, and its predictive law by dense Gaussian algebra.

Every sampler in these tests runs on 40 periods, with three coefficients or one, so two programs compile.
"""

import numpy as np
import pandas as pd

import jdss
from jdss.data.design import build_design
from jdss.regression.api import specify

PERIODS = 40
SLAB, PERSISTENCE, NOISE = 0.3, 0.9, 0.4
FIXED = {
    "prior": jdss.SpikeSlab("ssvs", scale=SLAB, persistence=PERSISTENCE, relevant=1, switching=0, static=0),
    "volatility": jdss.ConstantVolatility(NOISE),
    "errors": "normal",
}
PLAIN = {"prior": "nmig", "volatility": "constant", "errors": "normal"}
SHORT = {"chains": 2, "warmup": 20, "draws": 30, "progress": False}


def example(periods, predictors=2, seed=0):
    """Quarterly, from 1990, in units far from the sampler's."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(periods, predictors))
    y = 400 + 25 * (X[:, 0] + 0.5 * rng.normal(size=periods))
    index = pd.period_range("1990Q1", periods=periods, freq="Q", name="quarter")
    X = pd.DataFrame((X + 3) * np.geomspace(1e3, 1e-2, predictors), index)
    return pd.Series(y, index, name="y"), X.rename(columns=lambda j: f"x{j + 1}")


def standardised(y, X):
    """y and X with a column of ones, scaled by the periods where y is observed; and y's centre and unit."""
    y, X = np.asarray(y, float), np.asarray(X, float)
    seen = np.flatnonzero(~np.isnan(y))
    Z = np.column_stack([np.ones(len(X)), (X - X[seen].mean(0)) / X[seen].std(0)])
    return (y - y[seen].mean()) / y[seen].std(), Z, y[seen].mean(), y[seen].std()


def decay(periods):
    return PERSISTENCE ** np.abs(np.subtract.outer(np.arange(periods), np.arange(periods)))


def dense_predictive(y, X, variances=SLAB):
    """The mean and covariance of the responses in the rows of X beyond y, in the user's units."""
    y, Z, centre, unit = standardised(y, X)
    seen, new = np.flatnonzero(~np.isnan(y)), np.arange(len(y), len(Z))
    joint = (Z * variances) @ Z.T * decay(len(Z)) + NOISE * np.eye(len(Z))
    weights = np.linalg.solve(joint[np.ix_(seen, seen)], joint[np.ix_(seen, new)]).T
    covariance = joint[np.ix_(new, new)] - weights @ joint[np.ix_(seen, new)]
    return centre + unit * weights @ y[seen], unit**2 * covariance


def fit_with_draws(y, X, count, options, **values):
    """A `Fit` with the given draws, and otherwise those of FIXED, for which no sampler need compile."""
    design = build_design(y, X, intercept=options.pop("intercept", True))
    q, periods = len(design.names), len(y)
    draws = {
        "beta": np.zeros((q, periods)),
        "in_slab": np.ones((q, periods), bool),
        "slab_variance": np.full(q, SLAB),
        "spike_variance": np.full(q, 1e-12),
        "persistence": np.full(q, PERSISTENCE),
        "switching": np.zeros(q, bool),
        "start_rate": 0.5,
        "entry_rate": 0.5,
        "exit_rate": 0.5,
    } | values
    draws["relevance"] = draws["in_slab"].mean(-1)
    shapes = {name: np.shape(value)[-2:] for name, value in draws.items()}
    draws = {name: np.broadcast_to(value, (1, count, *shapes[name])) for name, value in draws.items()}
    return jdss.Fit(design, specify(design, PLAIN | options), draws, {}, {})

"""Fitted systems whose draws are made up, so that no sampler need compile, and their dense algebra."""

import numpy as np
import pandas as pd

import jdss
from jdss.engine.convergence import Verdict
from jdss.regression.model import Specification
from jdss.systems.data import build_system
from jdss.systems.equation import Equation

UNITS = np.array([1.0, 100.0, 0.01])


def table(periods=24, seed=0):
    values = (np.random.default_rng(seed).normal(size=(periods, 3)) + 5) * UNITS
    return pd.DataFrame(values, pd.period_range("2000Q1", periods=periods, freq="Q"), ["a", "b", "c"])


def made_up(lags=0, count=1, intercept=True, spread=0.3, errors="normal", seed=0):
    """Each of `count` draws keeps its coefficients and its variances for ever."""
    system, rng = build_system(table(), lags=lags, intercept=intercept), np.random.default_rng(seed)
    periods, equations = len(system.Y), []
    for i in range(3):
        q = system.size(i)
        units = UNITS[i] / np.r_[[1.0] * intercept, np.tile(UNITS, lags + 1)][:q]
        beta = (spread * rng.normal(size=(1, count, q)) * units).astype(np.float32)
        draws = {
            "beta": np.repeat(beta[..., None], periods, 3),
            "in_slab": np.ones((1, count, q, periods), bool),
            "switching": np.zeros((1, count, q), bool),
            "sigma2": rng.uniform(0.5, 2, (1, count)) * UNITS[i] ** 2,
        }
        draws |= {
            n: np.ones((1, count, q)) for n in ("relevance", "slab_variance", "spike_variance", "persistence")
        }
        draws |= {n: np.full((1, count), 0.5) for n in ("start_rate", "entry_rate", "exit_rate")}
        if errors != "normal":
            draws |= {
                "degrees_of_freedom": np.full((1, count), 5.0),
                "outlier_scale": np.ones((1, count, periods)),
            }
        means = {"beta": draws["beta"][0].mean(0, dtype=float), "in_slab": np.ones((q, periods))}
        verdict = Verdict(np.ones(q + 1, bool), np.ones(q + 1), np.ones(q + 1), np.ones(q + 1, bool))
        equations.append(Equation(draws, means | {"ever_included": np.ones(q)}, count, verdict))
    kind, specification = (
        jdss.VarFit if lags else jdss.CovarianceFit,
        Specification.of("nmig", volatility="constant", errors=errors),
    )
    covariance = np.mean([dense(equations, lags, (n,) * 3)[2] for n in range(count)], 0)
    settings = {"seed": 0, "warmup": 0}
    paths, priors = np.tile(covariance, (periods, 1, 1)), (specification.prior,) * 3
    return kind(system, specification, tuple(equations), paths, settings, priors)


def dense(equations, lags, numbers):
    """The reduced form's intercept, companion matrix and Σ, from one numbered draw of each equation."""
    rows = [e.draws["beta"][0, n, :, -1].astype(float) for e, n in zip(equations, numbers, strict=True)]
    variances = [e.draws["sigma2"][0, n] for e, n in zip(equations, numbers, strict=True)]
    shared = len(rows[0])
    inverse = np.linalg.inv(np.eye(3) - [np.pad(row[shared:], (0, 3 - i)) for i, row in enumerate(rows)])
    reduced, companion = inverse @ [row[:shared] for row in rows], np.eye(3 * max(lags, 1), k=-3)
    companion[:3, : 3 * lags] = reduced[:, shared - 3 * lags :]
    return reduced[:, : shared - 3 * lags].sum(1), companion, inverse @ np.diag(variances) @ inverse.T


def dense_forecast(fit, numbers, steps):
    """The mean and covariance of all the series in all the steps, stacked, by the moving-average form."""
    level, companion, covariance = dense(fit.equations, fit.system.lags, numbers)
    state = (fit.system.table.to_numpy() - fit.system.centre)[::-1].ravel()[: len(companion)]
    means, weights = [], np.zeros((steps, 3, steps, 3))
    for step in range(steps):
        state = companion @ state + np.pad(level, (0, len(state) - 3))
        means.append(state[:3] + fit.system.centre)
        for earlier in range(step + 1):
            weights[step, :, earlier] = np.linalg.matrix_power(companion, step - earlier)[:3, :3]
    weights = weights.reshape(3 * steps, -1)
    return np.concatenate(means), weights @ np.kron(np.eye(steps), covariance) @ weights.T

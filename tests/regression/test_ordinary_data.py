"""The default fit beside least squares. bench/real_data.py has the same cases on US data."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from switching_data import PERIODS, PREDICTORS

import jdss

RUN = {"draws": 600, "chains": 2}


def persistent(rng, memory, *shape):
    return lfilter([1], [1, -memory], rng.normal(size=(shape[0] + 50, *shape[1:])), axis=0)[50:]


def least_squares(y, X):
    """With an intercept: the slopes, their standard errors, and the residuals' standard deviation."""
    X = np.column_stack([np.ones(len(y)), X])
    coefficients, (squares,), *_ = np.linalg.lstsq(X, y)
    deviation = (squares / (len(y) - X.shape[1])) ** 0.5
    return coefficients[1:], deviation * np.diag(np.linalg.inv(X.T @ X))[1:] ** 0.5, deviation


def assert_like_least_squares(fit, y, X, real):
    """The first `real` predictors matter. The two estimates share their data, so they differ by little."""
    slopes, errors, deviation = least_squares(y, X[:, :real])
    np.testing.assert_array_less(np.abs(fit.coef.iloc[:, 1 : real + 1] - slopes).mean(), 2 * errors)
    assert 0.85 < (y - fit.fitted).std() / deviation < 1.1
    assert fit.inclusion.iloc[:, real + 1 :].to_numpy().max(initial=0) < 0.9


def test_a_policy_rule_is_not_interpolated():
    rng = np.random.default_rng(0)
    X = 4 + persistent(rng, 0.95, PERIODS + 1, PREDICTORS) / 2
    rate = lfilter([1], [1, -0.85], 1 + 0.3 * X[:, 1] - 0.3 * X[:, 2] + 0.5 * rng.normal(size=len(X)))
    y, X = rate[1:], np.column_stack([rate[:-1], X[1:, 1:]])
    assert_like_least_squares(jdss.fit(y, X, **RUN), y, X, 3)


def test_two_similar_series_whose_difference_matters():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(PERIODS, PREDICTORS))
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    y = 10 * (X[:, 0] - X[:, 1]) + 0.5 * rng.normal(size=PERIODS)
    assert_like_least_squares(jdss.fit(y, X, **RUN), y, X, 2)


def test_overlapping_errors_do_not_make_unrelated_series_matter():
    rng = np.random.default_rng(2)
    y = pd.Series(persistent(rng, 0.7, PERIODS + 3)).rolling(4).mean().to_numpy()[3:]
    fit = jdss.fit(y, persistent(rng, 0.9, PERIODS, PREDICTORS), **RUN)
    assert fit.inclusion.iloc[:, 1:].to_numpy().max() < 0.9
    assert fit.posterior["autocorrelation"].median() > 0.7


def test_outliers_are_named_and_move_nothing():
    rng, wild = np.random.default_rng(3), [30, 31, 150]
    X = rng.normal(size=(PERIODS, PREDICTORS))
    y = X[:, 0] + rng.normal(size=PERIODS)
    fit = jdss.fit(y + 40 * np.isin(np.arange(PERIODS), wild), X, **RUN)
    assert_like_least_squares(fit, y, X, 1)
    assert np.flatnonzero(fit.outliers > 0.9).tolist() == wild


@pytest.mark.slow
def test_fifty_constants_that_all_matter():
    rng = np.random.default_rng(4)
    X, beta = rng.normal(size=(240, 50)), rng.normal(size=50)
    y = X @ beta + rng.normal(size=240)
    fit = jdss.fit(y, X, **RUN)
    assert ((fit.coef.iloc[:, 1:] - beta) ** 2).mean().sum() < 1.3 * (
        (least_squares(y, X)[0] - beta) ** 2
    ).sum()
    lower, upper = (end.iloc[:, 1:] for end in fit.interval(0.9))
    assert ((lower < beta) & (beta < upper)).mean(axis=None) > 0.9 - 4 * (0.9 * 0.1 / 50) ** 0.5


@pytest.mark.xdist_group("system fits")
def test_a_persistent_var_that_never_changes():
    """Of the shape that the other tests of systems compile."""
    slopes, rows = np.array([[1.4, 0.1, -0.5, -0.1], [-0.1, 1.3, 0.05, -0.4]]), [np.zeros(2)] * 2
    for shock in np.random.default_rng(5).normal(size=(192, 2)):
        rows.append(slopes @ np.append(rows[-1], rows[-2]) + shock)
    Y = np.array(rows)
    fit = jdss.fit_var(Y, lags=2, **RUN)
    assert fit.explosive.mean() < 0.15
    for i in range(2):
        estimates, errors, _ = least_squares(Y[2:, i], np.hstack([Y[1:-1], Y[:-2]]))
        own = fit.lag_matrices[:, :, i, i]
        np.testing.assert_array_less(np.abs(own - estimates[i::2]).max(0), 2 * errors[i::2])


def test_doubtful_predictors_mix_as_fast_as_they_enter_and_leave():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(PERIODS, 30))
    fit = jdss.fit(X[:, :4].sum(1) + rng.normal(size=PERIODS), X, **RUN)
    doubtful = fit.inclusion.mean().between(0.05, 0.5)
    assert doubtful.sum() >= 3
    assert fit.ess.median()[doubtful].min() > 110  # of 1,200; about 50 where an old spike sets the ranks

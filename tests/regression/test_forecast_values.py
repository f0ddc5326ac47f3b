"""Forecasts against independent Gaussian computations, and against what the model says of the future."""

import numpy as np
import pytest
from forecast_cases import (
    FIXED,
    NOISE,
    PERIODS,
    PERSISTENCE,
    SHORT,
    SLAB,
    decay,
    dense_predictive,
    example,
    fit_with_draws,
    standardised,
)
from scipy import stats

import jdss

DRAWS = 4000
RAW = {"standardize": False, "intercept": False}


def assert_mean(samples, expected):
    """Within 4.5 standard errors, for independent samples along the first axis."""
    error = samples.std(0) / np.sqrt(len(samples))
    np.testing.assert_array_less(np.abs(samples.mean(0) - expected), 4.5 * error + 1e-9 * np.abs(expected))


def assert_normal_forecast(forecast, actual, mean, covariance):
    law = stats.norm(mean, np.sqrt(np.diag(covariance)))
    np.testing.assert_allclose(forecast.log_score(actual), law.logpdf(actual), rtol=1e-9)
    np.testing.assert_allclose(forecast.mean, mean, rtol=1e-10)
    np.testing.assert_allclose(forecast.sd, law.std(), rtol=1e-9)
    np.testing.assert_allclose(forecast.interval(0.8), law.interval(0.8), rtol=1e-9)


@pytest.mark.parametrize("gaps", [[], [0, 11, 12, PERIODS - 1]])
def test_log_score_is_the_kalman_value_when_variances_are_fixed(gaps):
    y, X = example(PERIODS + 3)
    y.iloc[gaps] = np.nan
    forecast = jdss.fit(y[:PERIODS], X[:PERIODS], **FIXED, **SHORT).forecast(X[PERIODS:])
    assert_normal_forecast(forecast, y[PERIODS:], *dense_predictive(y[:PERIODS], X))


def test_forty_predictors_that_are_on_are_all_integrated_out():
    y, X = example(PERIODS + 2, 40)
    fit = fit_with_draws(y[:PERIODS], X[:PERIODS], 3, {}, sigma2=NOISE * y[:PERIODS].var(ddof=0))
    assert_normal_forecast(fit.forecast(X[PERIODS:]), y[PERIODS:], *dense_predictive(y[:PERIODS], X))


def test_conditioning_on_the_paths_that_are_off_gives_the_same_mixture():
    periods, q, count, spike = 10, 50, 2000, 0.05
    y, X = example(periods + 4, q - 1)
    on = np.isin(np.arange(q), [0, 1, q - 1])
    variances = np.where(on, SLAB, spike)
    scaled, Z, centre, unit = standardised(y[:periods], X)
    prior = np.kron(np.diag(variances), decay(periods))
    seen = np.hstack([np.diag(column) for column in Z[:periods].T])
    gain = prior @ seen.T @ np.linalg.inv(seen @ prior @ seen.T + NOISE * np.eye(periods))
    rng = np.random.default_rng(0)
    beta = rng.multivariate_normal(gain @ scaled, prior - gain @ seen @ prior, count, method="cholesky")
    beta = unit * beta.reshape(count, q, periods)
    beta[:, 1:] /= X[:periods].std(ddof=0).to_numpy()[:, None]
    beta[:, 0] += centre - X[:periods].mean().to_numpy() @ beta[:, 1:]
    values = {"in_slab": np.tile(on[:, None], periods), "spike_variance": np.full(q, spike)}
    fit = fit_with_draws(y[:periods], X[:periods], count, {}, beta=beta, sigma2=NOISE * unit**2, **values)

    centres, deviations, simulated = fit.forecast(X[periods:]).prediction[:3]
    mean, covariance = dense_predictive(y[:periods], X, variances)
    assert (centres.var(0) > 0.05 * np.diag(covariance)).all()
    assert_mean(centres, mean)
    assert_mean((centres - mean) ** 2 + deviations**2, np.diag(covariance))
    assert_mean((simulated - mean) ** 2, np.diag(covariance))
    density = stats.norm.pdf(y[periods:], mean, np.sqrt(np.diag(covariance)))
    assert_mean(stats.norm.pdf(y[periods:], centres, deviations), density)


def test_draws_are_joint_over_the_horizon():
    y, X = example(PERIODS + 4)
    fit = fit_with_draws(y[:PERIODS], X[:PERIODS], DRAWS, {}, sigma2=NOISE * y[:PERIODS].var(ddof=0))
    mean, covariance = dense_predictive(y[:PERIODS], X)
    errors = fit.forecast(X[PERIODS:]).draws.to_numpy() - mean
    assert_mean(errors, 0.0)
    assert_mean(errors[:, :, None] * errors[:, None], covariance)


def test_levels_anchors_and_autocorrelated_errors_against_dense_algebra():
    (y, X), rho, total = example(PERIODS + 4), 0.7, PERIODS + 4
    y.iloc[[0, 11, 12, PERIODS - 1]] = np.nan
    scaled, Z, centre, unit = standardised(y[:PERIODS], X)
    level, anchored = np.array([0.2, 0.9, -0.4]), np.array([False, True, False])
    known = X[:PERIODS][y[:PERIODS].notna()]
    columns = Z + anchored * np.append(0, known.mean() / known.std(ddof=0))
    values = {"level": level, "anchored": anchored, "last_deviation": np.zeros(3), "autocorrelation": rho}
    values |= {"deviating": np.ones((3, PERIODS), bool), "sigma2": NOISE * unit**2}
    options = {"prior": "two-part", "errors": jdss.RobustErrors(outlying=0)}
    forecast = fit_with_draws(y[:PERIODS], X[:PERIODS], DRAWS, options, **values).forecast(X[PERIODS:])

    # Quasi-differences of the periods that are observed, or are to come, have independent errors.
    rows = np.append(np.flatnonzero(~np.isnan(scaled)), np.arange(PERIODS, total))
    weights = rho ** np.diff(rows)
    difference = np.eye(len(rows)) - np.diag(weights, -1)
    loadings, undo = difference @ columns[rows], np.linalg.inv(difference)
    joint = SLAB * loadings @ loadings.T * decay(total)[np.ix_(rows, rows)]
    joint = undo @ (joint + NOISE * np.diag((1 - np.append(0, weights) ** 2) / (1 - rho**2))) @ undo.T
    gain, prior_mean = np.linalg.solve(joint[:-4, :-4], joint[:-4, -4:]).T, Z[rows] @ level
    mean = centre + unit * (prior_mean[-4:] + gain @ (scaled[rows[:-4]] - prior_mean[:-4]))
    covariance = unit**2 * (joint[-4:, -4:] - gain @ joint[:-4, -4:])

    np.testing.assert_allclose([forecast.mean.iloc[0], forecast.sd.iloc[0] ** 2], [mean[0], covariance[0, 0]])
    errors = forecast.draws.to_numpy() - mean
    assert_mean(errors, 0.0)
    assert_mean(errors[:, :, None] * errors[:, None], covariance)
    assert_mean(
        forecast.prediction.deviations**2 + (forecast.prediction.centres - mean) ** 2, np.diag(covariance)
    )


def test_outliers_widen_the_forecast():
    y, X = example(PERIODS, 1)
    noise = {"sigma2": NOISE, "outlier_scale": np.ones(PERIODS), "outlier_rate": 0.1, "outlier_size": 4.0}
    options = RAW | {"errors": jdss.RobustErrors(correlated=0)}
    draws = fit_with_draws(y, X, DRAWS, options, **noise).forecast(np.zeros(8)).draws.to_numpy().ravel()
    law = 0.9 * stats.norm.cdf(draws / NOISE**0.5) + 0.1 * stats.t(3).cdf(draws / NOISE**0.5 / 4)
    assert stats.kstest(law, "uniform").pvalue > 1e-5
    assert_mean(np.abs(law - 0.5) > 0.49, 0.02)


def test_a_coefficient_that_is_off_may_switch_on():
    y, X = example(PERIODS, 1)
    off = {"in_slab": np.zeros((1, PERIODS), bool), "switching": np.ones(1, bool)}
    off |= {"spike_variance": np.full(1, 1e-30), "entry_rate": 0.1, "exit_rate": 0.3}
    forecast = fit_with_draws(y, X, DRAWS, dict(RAW), sigma2=NOISE, **off).forecast(np.full(8, 2.0))
    chance = 0.1 / 0.4 * (1 - 0.6 ** np.arange(1, 9))
    assert_mean(forecast.prediction.deviations**2, NOISE + 4 * SLAB * chance)


def test_volatility_reverts_to_its_level_and_tails_widen_it():
    y, X = example(PERIODS, 1)
    noise = {"sigma2": np.full(PERIODS, 0.2), "outlier_scale": np.ones(PERIODS), "degrees_of_freedom": 9.0}
    noise |= {"volatility_level": 2.0, "volatility_spread": 0.7, "volatility_persistence": 0.8}
    options = RAW | {"volatility": "stochastic", "errors": "student-t"}
    forecast = fit_with_draws(y, X, DRAWS, options, **noise).forecast(np.zeros(8))
    memory = 0.8 ** np.arange(1, 9)
    expected = 2.0 * 0.1**memory * np.exp(0.7**2 * (1 - memory**2) / 2) * 9 / 7
    assert_mean(forecast.prediction.deviations**2, expected)
    assert_mean(forecast.draws.to_numpy() ** 2, expected)


def test_own_lags_are_iterated():
    y = example(PERIODS + 2)[0]
    fit = jdss.fit(y, own_lags=2, **FIXED, **SHORT | {"draws": DRAWS // 2})
    forecast = fit.forecast(steps=4)

    lags = np.column_stack([y[1:], y[:-1]])
    scaled, Z, centre, unit = standardised(y[2:], lags)
    assert_normal_forecast(fit.forecast(), [410.0], *dense_predictive(y[2:], lags))
    joint = SLAB * Z[:-1] @ Z[:-1].T * decay(PERIODS) + NOISE * np.eye(PERIODS)
    shared = SLAB * Z[:-1] * decay(PERIODS)[-1][:, None]
    gain, rng, count = np.linalg.solve(joint, shared).T, np.random.default_rng(0), 400_000
    beta = rng.multivariate_normal(gain @ scaled, SLAB * np.eye(3) - gain @ shared, count)
    paths = np.tile(y[-2:], (count, 1))
    for _ in range(4):
        beta = PERSISTENCE * beta + rng.normal(0, np.sqrt(SLAB * (1 - PERSISTENCE**2)), beta.shape)
        z = (paths[:, :-3:-1] - lags[:-1].mean(0)) / lags[:-1].std(0)
        new = beta[:, 0] + (beta[:, 1:] * z).sum(1) + rng.normal(0, np.sqrt(NOISE), count)
        paths = np.column_stack([paths, centre + unit * new])
    reference, draws = paths[:, 2:] - centre, forecast.draws.to_numpy() - centre
    assert_mean(draws[:, :, None] * draws[:, None], reference.T @ reference / count)
    centres, deviations = forecast.prediction[:2]
    below = stats.norm.cdf(centre + unit, centres, deviations)
    assert_mean(below[:, 1:], (reference[:, 1:] < unit).mean(0))


def test_a_direct_regression_forecasts_its_horizon_without_new_data():
    y, X = example(PERIODS + 3)
    forecast = jdss.fit(y, X, horizon=3, **FIXED, **SHORT).forecast()
    assert forecast.index.astype(str).tolist() == ["2000Q4", "2001Q1", "2001Q2"]
    assert_normal_forecast(forecast, [390.0, 400.0, 410.0], *dense_predictive(y[3:], X))

"""Data and settings that have broken similar packages."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from switching_data import (
    MEDIUM,
    SHORT,
    assert_finite,
    assert_same_mean,
    default_fit,
    mean_and_error,
    simulate,
)

import jdss

TRUE = ["x0", "x1", "x2"]


def collinear_pair():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 30))
    X[:, 1] = 0.9999 * X[:, 0] + np.sqrt(1 - 0.9999**2) * X[:, 1]
    signal = X[:, 0] + X[:, 1]
    return signal + rng.normal(size=1000), X, signal


@pytest.mark.slow
@pytest.mark.xdist_group("collinear pair")
def test_a_collinear_pair_has_its_sum_recovered():
    y, X, signal = collinear_pair()
    fit = jdss.fit(y, X, chains=2, warmup=150, draws=150)
    assert_finite(fit)
    contribution = (fit.posterior["beta"].to_numpy()[..., 1:3] * X[:, :2]).sum(-1)
    error, spread = contribution.mean((0, 1)) - signal, contribution.std((0, 1))
    assert np.sqrt(np.mean(error**2)) < 3 * np.sqrt(np.mean(spread**2)) < 0.5 * signal.std()


def test_large_coefficients_are_found_without_standardising():
    y, X, truth = simulate()
    fit = jdss.fit(30 * y, X, standardize=False, **MEDIUM)
    assert abs(fit.coef["x0"].mean() - 30 * truth["x0"].mean()) < 4 * fit.sd["x0"].mean() < 20


@pytest.mark.slow
@pytest.mark.xdist_group("collinear pair")
def test_memory_follows_the_budget_and_not_the_length_of_the_run():
    y, X, _ = collinear_pair()
    jdss.fit(y, X, chains=1, warmup=1, draws=1)
    budget, unthinned = 0.012, 400 * X.size * 5 / 1e9
    tracemalloc.start()
    try:
        fit = jdss.fit(y, X, chains=1, warmup=200, draws=400, memory=budget)
        peak = tracemalloc.get_traced_memory()[1] / 1e9
    finally:
        tracemalloc.stop()
    assert fit.settings["sweeps"] == 400
    assert sum(array.nbytes for array in fit.draws.values()) / 1e9 <= budget
    assert peak < 2 * budget < unthinned / 2


def test_everything_works_after_a_tiny_memory_budget(tmp_path):
    y, X, _ = simulate()
    fit, full = jdss.fit(y, X, memory=1e-9, **MEDIUM), jdss.fit(y, X, **MEDIUM)
    assert fit.posterior.sizes["draw"] <= 64
    np.testing.assert_allclose(fit.coef, full.coef, atol=1e-9)
    assert set(fit.summary().query("ever_included > 0.95").index) == {"intercept", *TRUE}
    fit.plot().savefig(tmp_path / "paths.png")
    fit.save(tmp_path / "fit.nc")
    assert jdss.load(tmp_path / "fit.nc").coef.equals(fit.coef)


def test_paths_and_fitted_values_cover_gaps():
    y, X, truth = simulate()
    gaps = np.r_[0, 100:110, 199]
    y.iloc[gaps] = np.nan
    fit = jdss.fit(y, X, **MEDIUM)
    assert_finite(fit)
    assert fit.fitted.notna().all() and fit.coef.index.equals(y.index)
    assert (np.abs(fit.coef - truth)[TRUE] < 4 * fit.sd[TRUE]).iloc[gaps].all(axis=None)


def test_gaps_carry_no_likelihood():
    y, X, _ = simulate()
    y.iloc[100:110] = np.nan
    moved = X.copy()
    moved.iloc[100:110] += 50
    first, second = (jdss.fit(y, predictors, **SHORT) for predictors in (X, moved))
    np.testing.assert_array_equal(first.coef, second.coef)


def one_predictor():
    rng = np.random.default_rng(1)
    x = rng.normal(size=20)
    y = x + rng.normal(size=20)
    y[8:12] = np.nan
    return y, x


@pytest.mark.xdist_group("one predictor")
@pytest.mark.slow
def test_with_every_hyperparameter_fixed_the_draws_are_the_dense_gaussian_posterior():
    (y, x), slab, persistence, noise = one_predictor(), 2.0, 0.8, 0.5
    prior = jdss.SpikeSlab("ssvs", scale=slab, ratio=1e-3, persistence=persistence, static=0)
    options = {"intercept": False, "exempt": "x1", "standardize": False, "warmup": 10, "draws": 2000}
    fit = jdss.fit(y, x, prior=prior, volatility=jdss.ConstantVolatility(noise), errors="normal", **options)

    lags, seen = np.abs(np.subtract.outer(range(20), range(20))), ~np.isnan(y)
    covariance = np.linalg.inv(np.linalg.inv(slab * persistence**lags) + np.diag(seen * x**2 / noise))
    mean = covariance @ (x * np.nan_to_num(y)) / noise
    deviations = fit.draws["beta"][:, :, 0] - mean
    for statistic, expected in (
        (deviations, 0),
        (deviations**2, np.diag(covariance)),
        (deviations[..., 1:] * deviations[..., :-1], np.diag(covariance, 1)),
    ):
        estimate, error = mean_and_error(statistic)
        np.testing.assert_array_less(np.abs(estimate - expected), 5 * error)


@pytest.mark.parametrize("settings", [{"draws": 1}, {"chains": 1, "draws": 50}, {"warmup": 0, "draws": 2}])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.xdist_group("one predictor")
@pytest.mark.slow
def test_degenerate_settings_work_through_to_the_report(settings, intercept, tmp_path):
    y, x = one_predictor()
    fit = jdss.fit(y, None if intercept else x, intercept=intercept, **settings)
    assert_finite(fit)
    assert np.isfinite(fit.to_frame().select_dtypes("number")).all(axis=None)
    assert len(fit.summary()) == 1
    fit.report(tmp_path / "report.html")


@pytest.fixture(scope="module")
def with_zeros():
    """A third of the response is exactly zero, and the rest is standard normal."""
    rng, (_, X, _) = np.random.default_rng(2), simulate()
    y = np.where(rng.permutation(len(X)) < len(X) / 3, 0, rng.normal(size=len(X)))
    return y, jdss.fit(y, X, volatility="stochastic", **MEDIUM)


@pytest.mark.xdist_group("200 by 13, stochastic")
def test_exact_zeros_leave_stochastic_volatility_finite_and_right_elsewhere(with_zeros):
    y, fit = with_zeros
    assert_finite(fit)
    volatility = fit.volatility()["mean"]
    assert 0.5 < volatility[y != 0].median() < 2
    assert volatility.min() > 1e-3


@pytest.mark.xdist_group("200 by 13, stochastic")
def test_exact_zeros_do_not_collapse_the_volatility_in_their_own_periods(with_zeros):
    y, fit = with_zeros
    assert fit.volatility()["mean"].between(y.std() / 4, y.std() * 3).all()


@pytest.mark.xdist_group("200 by 13, stochastic")
def test_stochastic_volatility_follows_a_change_in_the_noise():
    y, X, _ = simulate()
    y.iloc[100:] += 2 * np.random.default_rng(3).normal(size=100)
    volatility = jdss.fit(y, X, volatility="stochastic", **MEDIUM).volatility()
    assert volatility["upper"].iloc[:80].median() < volatility["lower"].iloc[120:].median()


def test_units_rescale_the_coefficients_exactly():
    y, X, _ = simulate()
    # Powers of two leave the standardised data, and so every draw, unchanged to the last bit.
    units = pd.Series(1.0, ["intercept", *X.columns])
    units[["x1", "x5"]] = 2.0**20, 2.0**-30
    fit, scaled = jdss.fit(y, X, **SHORT), jdss.fit(128 * y, X * units[X.columns], **SHORT)
    pd.testing.assert_frame_equal(scaled.inclusion, fit.inclusion)
    np.testing.assert_allclose(scaled.coef * units / 128, fit.coef, rtol=1e-12)
    np.testing.assert_allclose(scaled.draws["sigma2"] / 128**2, fit.draws["sigma2"])


def test_a_level_and_other_units_leave_the_posterior_alone():
    y, X, _ = simulate()
    fit, other = default_fit(), jdss.fit(100 * y + 400, X.assign(x1=1e6 * X["x1"]))
    assert_same_mean(fit.draws["relevance"], other.draws["relevance"])
    beta = other.draws["beta"].mean(3, dtype=float) / 100
    beta[..., 0], beta[..., 2] = beta[..., 0] - 4, beta[..., 2] * 1e6
    assert_same_mean(fit.draws["beta"].mean(3), beta)


def test_permuting_columns_permutes_results():
    y, X, _ = simulate()
    fit, other = default_fit(), jdss.fit(y, X.iloc[:, ::-1])
    order = other.predictors.get_indexer(fit.predictors)
    assert_same_mean(fit.draws["relevance"], other.draws["relevance"][..., order])
    assert_same_mean(fit.draws["beta"].mean(3), other.draws["beta"].mean(3)[..., order])


@pytest.mark.slow
def test_more_predictors_than_periods_and_an_exact_spread():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(40, 60))
    X[:, 2] = X[:, 0] - X[:, 1]
    y = 3 * X[:, 5] + 0.5 * rng.normal(size=40)
    fit = jdss.fit(y, X, **MEDIUM)
    assert_finite(fit)
    assert fit.inclusion.mean().drop("intercept").idxmax() == "x6"
    assert (np.abs(fit.coef["x6"] - 3) < 4 * fit.sd["x6"]).all()


def test_a_column_of_ones_can_stand_in_for_the_intercept():
    y, X, _ = simulate()
    fit = jdss.fit(y, X.assign(ones=1.0), intercept=False, **MEDIUM)
    assert (np.abs(fit.coef["ones"] - 3) < 4 * fit.sd["ones"]).all()

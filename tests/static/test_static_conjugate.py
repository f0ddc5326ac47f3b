import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jdss
from jdss import Conjugate, InverseGamma

NOISE = InverseGamma(3.0, 2.0)


def problem(periods, predictors):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(periods, predictors)) + rng.normal(size=(periods, 1))
    return 0.6 * X[:, 0] + rng.normal(size=periods), X


def plain(y, X, tau, noise):
    return jdss.fit_static(
        y, X, prior=Conjugate(tau), noise_variance=noise, intercept=False, standardize=False
    )


@pytest.mark.parametrize("noise", [0.7, NOISE])
def test_against_quadrature(noise):
    y, X = problem(9, 2)
    axis, logs = np.linspace(-5, 5, 201), np.linspace(-4, 5, 61)
    sigma2, mass = np.array([0.7]), np.ones(1)
    if noise is NOISE:
        sigma2 = np.exp(logs)
        mass = stats.invgamma.pdf(sigma2, 3, scale=2) * sigma2 * (logs[1] - logs[0])
    beta, sd = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2), np.sqrt(sigma2)[:, None]
    squares = ((y - beta @ X.T) ** 2).sum(1) + (beta**2).sum(1) / 0.8**2
    joint = mass[:, None] * np.exp(-squares / 2 / sd**2) / (np.sqrt(2 * np.pi) * sd) ** 11 / 0.8**2 * 0.05**2
    weights = joint / joint.sum()

    fit = plain(y, X, 0.8, noise)
    assert fit.log_marginal_density == pytest.approx(np.log(joint.sum()), abs=1e-7)
    np.testing.assert_allclose(fit.coef, weights.sum(0) @ beta, atol=1e-7)
    np.testing.assert_allclose(fit.covariance, np.cov(beta.T, aweights=weights.sum(0), ddof=0), atol=1e-6)
    forecast, centres = fit.forecast([[1.0, -2.0]]), beta @ [1.0, -2.0]
    assert forecast.log_score(0.3) == pytest.approx(
        np.log((weights * stats.norm.pdf(0.3, centres, sd)).sum())
    )
    assert (weights * stats.norm.cdf(forecast.interval(0.8)[1].item(), centres, sd)).sum() == pytest.approx(
        0.9
    )


@pytest.mark.parametrize("shape", [(30, 4), (10, 25)])
@pytest.mark.parametrize("tau", [1e8, 1e100])
def test_a_large_tau_gives_least_squares(shape, tau):
    y, X = problem(*shape)
    X[:, 3] = X[:, 2]
    fit = plain(y, X, tau, 1.0)
    np.testing.assert_allclose(fit.coef, np.linalg.pinv(X) @ y, atol=1e-9)
    lost = plain(y, X, tau / 10, 1.0).log_marginal_density - fit.log_marginal_density
    assert lost == pytest.approx(np.linalg.matrix_rank(X) * np.log(10))
    centred = np.linalg.pinv((X - X.mean(0)) / X.std(0)) @ (y - y.mean()) / X.std(0)
    np.testing.assert_allclose(jdss.fit_static(y, X, prior=Conjugate(tau)).coef.iloc[1:], centred, atol=1e-8)


@pytest.mark.parametrize("shape", [(30, 4), (10, 25)])
@pytest.mark.parametrize("tau", [1e-8, 1e-100])
def test_a_small_tau_gives_a_point_mass(shape, tau):
    y, X = problem(*shape)
    fit = plain(y, X, tau, 1.0)
    np.testing.assert_allclose(fit.coef / tau**2, y @ X)
    np.testing.assert_allclose(fit.sd, tau)
    assert fit.log_marginal_density == pytest.approx(stats.norm.logpdf(y).sum())


@pytest.mark.parametrize("shape", [(30, 4), (10, 25)])
def test_with_an_intercept_an_exempt_predictor_and_a_gap(shape):
    y, X = problem(*shape)
    y, table = np.append(3 * y + 40, np.nan), pd.DataFrame(np.vstack([5 * X + 2, X[:1]])).add_prefix("x")
    fit = jdss.fit_static(y, table, prior=Conjugate(0.5), noise_variance=4.0, exempt="x1")
    y, X = y[:-1], table.to_numpy()[:-1]
    restore = np.diag([1, *1 / X.std(0)])
    restore[0, 1:] = -X.mean(0) / X.std(0)
    Z, prior = np.c_[np.ones(len(y)), X] @ restore, np.array([1e6, 0.25, 1e6] + [0.25] * (shape[1] - 2))
    covariance = np.linalg.inv(Z.T @ Z + np.diag(1 / prior))
    mean = restore @ covariance @ Z.T @ (y - y.mean()) + y.mean() * (np.arange(len(prior)) == 0)
    np.testing.assert_allclose(fit.coef, mean, atol=1e-8)
    np.testing.assert_allclose(fit.covariance, 4 * restore @ covariance @ restore.T, atol=1e-8)
    marginal = stats.multivariate_normal(y.mean() + 0 * y, 4 * (np.eye(len(y)) + Z * prior @ Z.T))
    assert fit.log_marginal_density == pytest.approx(marginal.logpdf(y))
    assert (np.abs(fit.draws["beta"].mean((0, 1)) - mean) < 5 * fit.sd / np.sqrt(4000)).all()


@pytest.mark.parametrize("noise", [0.7, NOISE])
def test_savage_dickey_is_a_ratio_of_marginal_densities(noise):
    y, X = problem(20, 3)
    full, restricted = plain(y, X, 2.0, noise), plain(y - 0.2 * X[:, 2], X[:, :2], 2.0, noise)
    factor = full.marginal(full.predictors[2]).savage_dickey(0.2)
    assert np.log(factor) == pytest.approx(restricted.log_marginal_density - full.log_marginal_density)

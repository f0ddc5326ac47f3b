"""Σ, forecasts and impulse responses against dense algebra."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp
from system_cases import UNITS, dense, dense_forecast, made_up

import jdss
from jdss.regression.model import Specification
from jdss.systems import model as triangular
from jdss.systems.dynamics import explosive
from jdss.systems.model import extend_mean

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.xdist_group("system algebra")]
SCALES = np.outer(UNITS, UNITS)


def log_normal(y, mean, covariance):
    units = np.resize(UNITS, len(y))
    law = stats.multivariate_normal(mean / units, covariance / np.outer(units, units))
    return law.logpdf(y / units) - np.log(units).sum()


def test_the_mean_of_sigma_is_that_over_every_pairing_of_the_equations_draws():
    fit = made_up(count=4, spread=1.0)
    mean = np.zeros_like(fit.covariance)
    for e in fit.equations:
        extend_mean(mean, e.means["beta"][1:], e.coefficients()[:, 1:], e.variances().mean(0))
    exact = np.mean([dense(fit.equations, 0, numbers)[2] for numbers in product(range(4), repeat=3)], 0)
    assert_allclose(mean / SCALES, np.broadcast_to(exact / SCALES, mean.shape), atol=1e-12)


def test_draws_bands_and_correlations(monkeypatch):
    monkeypatch.setattr(triangular, "_BLOCK_CELLS", 2000)
    fit = made_up(count=30)
    exact = np.array([dense(fit.equations, 0, (n,) * 3)[2] for n in range(30)])
    deviations = np.sqrt(np.einsum("nii->ni", exact))
    correlations = exact / deviations[:, None] / deviations[..., None]
    assert_allclose(fit.covariance_draws("2001Q1"), exact)
    assert_allclose(np.array(fit.covariance_interval(0.8))[:, -1], np.quantile(exact, [0.1, 0.9], axis=0))
    assert_allclose(
        np.array(fit.correlation_interval(0.5))[:, 7], np.quantile(correlations, [0.25, 0.75], axis=0)
    )
    assert_allclose(fit.correlation[0], correlations.mean(0))
    row = fit.covariance_frame(0.8).set_index(["time", "series", "other"]).loc["2002Q3", "c", "b"]
    assert_allclose(row["covariance_upper"], np.quantile(exact[:, 2, 1], 0.9))
    assert_allclose(row["correlation"], correlations[:, 2, 1].mean())


@pytest.mark.parametrize(("lags", "intercept"), [(0, True), (0, False), (2, True)])
def test_a_forecast_from_one_draw_is_the_exact_normal(lags, intercept, monkeypatch):
    monkeypatch.setattr(triangular, "_BLOCK_CELLS", 400_000)
    fit = made_up(lags, intercept=intercept)
    forecast, (mean, covariance) = fit.forecast(3), dense_forecast(fit, (0, 0, 0), 3)
    deviations = np.sqrt(np.diag(covariance))
    assert_allclose(forecast.mean.to_numpy().ravel() / deviations, mean / deviations, atol=1e-5)
    assert_allclose(forecast["b"].sd, deviations[1::3], 1e-5)
    assert_allclose(forecast.interval(0.9)[1].to_numpy().ravel(), mean + 1.644854 * deviations, 1e-5)
    assert_allclose(forecast.covariance / SCALES, fit.covariance[:3] / SCALES, atol=1e-5)

    actual = mean + deviations * np.random.default_rng(1).normal(size=9)
    each = [log_normal(actual[s], mean[s], covariance[s, s]) for s in (slice(0, 3), slice(3, 6), slice(6, 9))]
    assert_allclose(forecast.log_score(actual.reshape(3, 3)), each, atol=1e-4)
    whole = [log_normal(actual[:n], mean[:n], covariance[:n, :n]) for n in (3, 6, 9)]
    assert_allclose(forecast.log_score(actual.reshape(3, 3), update=True).cumsum(), whole, atol=1e-4)

    white = np.linalg.solve(np.linalg.cholesky(covariance), (forecast.draws.reshape(-1, 9) - mean).T)
    count = white.shape[1]
    assert np.abs(white.mean(1)).max() < 5 / count**0.5
    assert np.abs(np.cov(white) - np.eye(9)).max() < 5 * (2 / count) ** 0.5


def test_scores_mix_over_the_draws():
    fit = made_up(2, count=2)
    forecast, actual = fit.forecast(2), np.tile(fit.system.centre + UNITS, 2)

    def mixed(pairings, part):
        laws = [dense_forecast(fit, numbers, 2) for numbers in pairings]
        return logsumexp([log_normal(actual[part], m[part], c[part, part]) for m, c in laws], b=1 / len(laws))

    every, alike = [*product(range(2), repeat=3)], [(0, 0, 0), (1, 1, 1)]
    expected = [mixed(every, slice(0, 3)), mixed(alike, slice(3, 6))]
    assert_allclose(forecast.log_score(actual.reshape(2, 3)), expected, atol=1e-4)
    updated = forecast.log_score(actual.reshape(2, 3), update=True)
    assert_allclose(updated.sum(), mixed(every, slice(0, 6)), atol=1e-4)


def test_a_system_has_the_tables_of_its_equations():
    fit = made_up(1, count=30)
    own, draws = fit.equation("b"), fit.posterior
    for table, expected in (fit.sd, own.sd), (fit.interval(0.5)[1], own.interval(0.5)[1]), (fit.ess, own.ess):
        pd.testing.assert_frame_equal(table["b"], expected)
    assert_allclose(fit.fitted["b"], own.fitted + fit.system.centre[1])
    assert fit.ever_included.index.tolist() == fit.coef.columns.tolist()
    assert_allclose(draws["beta"].sel(predictor="b ~ a"), own.posterior["beta"].sel(predictor="a"))
    assert_allclose(draws["sigma2"].sel(series="b"), own.posterior["sigma2"])
    assert made_up(intercept=False).posterior["beta"].shape == (1, 1, 24, 3)


def test_new_values_are_matched_by_label():
    fit = made_up()
    forecast = fit.forecast(2)
    later = fit.system.Y.iloc[:4].set_axis(pd.period_range("2005Q4", periods=4, freq="Q"))
    scores = forecast.log_score(later.to_numpy()[1:3])
    assert scores.index.astype(str).tolist() == ["2006Q1", "2006Q2"]
    assert_allclose(forecast.log_score(later.iloc[::-1, ::-1].assign(other=1.0)), scores)
    assert_allclose(fit.forecast().log_score(later.iloc[1]), scores[:1], 1e-6)
    assert_allclose(forecast.log_score(later.to_timestamp(how="end")), scores)
    gap = later.mask(later == later.iloc[1, 1])
    assert forecast.log_score(gap).isna().tolist() == [True, False]
    for given, options, message in [
        (gap, {"update": True}, r"'b' \(2006Q1\)"),
        (later.iloc[2:], {}, "no row for 2006Q1"),
        (later.iloc[2:].to_timestamp(), {}, "no row for 2006Q1"),
        (later[["a", "b"]], {}, "no column named 'c'"),
        (later.to_numpy(), {}, "4 row"),
    ]:
        with pytest.raises(ValueError, match=message):
            forecast.log_score(given, **options)


def test_scores_that_rest_on_one_draw_warn():
    fit = made_up(count=4000)
    with pytest.warns(jdss.FewDrawsWarning, match="about 1 draw"):
        fit.forecast(2).log_score(np.tile(1000 * UNITS, (2, 1)), update=True)


def test_student_errors_widen_sigma_to_their_variance():
    normal, heavy = made_up(), made_up(errors="student-t")
    forecast = heavy.forecast()
    assert_allclose(heavy.covariance_draws(), normal.covariance_draws() * 5 / 3)
    assert_allclose(forecast.covariance[0], normal.covariance[0] * 5 / 3, 1e-5)
    errors = (forecast.draws[:, 0, 0] - forecast.mean["a"].item()) / normal.covariance[0, 0, 0] ** 0.5
    assert stats.kstest(errors, stats.t(5).cdf).pvalue > 1e-5
    assert stats.binomtest((np.abs(errors) > 3).sum(), len(errors), 2 * stats.t(5).sf(3)).pvalue > 1e-5


def test_a_prior_without_indicators_walks_on_from_its_last_value():
    fit, drift = made_up(), 0.04
    equations = []
    for draws, means, *rest in fit.equations:
        own = {name: draws["relevance"] * drift for name in ("level_variance", "drift_variance")}
        own |= {name: draws[name] for name in ("beta", "relevance", "sigma2")}
        equations.append(
            type(fit.equations[0])(own, {"beta": means["beta"], "sizeable": means["in_slab"]}, *rest)
        )
    other = Specification.of("double-gamma", volatility="constant", errors="normal")
    fit = replace(fit, specification=other, priors=(other.prior,) * 3, equations=tuple(equations))
    assert fit.relevance.shape == (24, 6)
    assert (fit.inclusion == 1).all(axis=None)
    links, deviations = fit.forecast(4).structure(slice(None)).links[:, :, 2, 1], fit.system.Y.std(ddof=0)
    moves = np.diff(links, axis=0, prepend=fit.coef["c", "b"].iloc[-1]) * deviations["b"] / deviations["c"]
    assert stats.kstest(moves.ravel() / drift**0.5, "norm").pvalue > 1e-5


@pytest.mark.parametrize("shock", ["sd", "unit"])
def test_impulse_responses_and_the_explosive_share(shock):
    fit = made_up(2, count=41, spread=0.4)
    forms = [dense(fit.equations, 2, (n,) * 3) for n in range(41)]
    unstable = np.array([np.abs(np.linalg.eigvals(companion)).max() >= 1 for _, companion, _ in forms])
    assert 0.2 < unstable.mean() < 0.8
    assert_allclose(fit.explosive, unstable.mean())
    exact = []
    for _, companion, covariance in forms:
        impact = np.linalg.cholesky(covariance)
        impact = impact / np.diag(impact) if shock == "unit" else impact
        exact.append([np.linalg.matrix_power(companion, step)[:3, :3] @ impact for step in range(7)])
    for stable, kept in (False, np.array(exact)), (True, np.array(exact)[~unstable]):
        found = fit.impulse_responses(["2001Q1", "2005Q4"], 6, shock=shock, stable=stable, level=0.8)
        expected = np.quantile(kept, [0.1, 0.5, 0.9], axis=0)
        assert_allclose([found.lower[1], found.median[1], found.upper[1]], expected, 1e-7, 1e-14)
        assert_allclose(found.explosive, unstable.mean())
    row = found.to_frame().set_index(["time", "step", "series", "shock"]).loc["2005Q4", 3, "a", "c"]
    assert_allclose(row["median"], expected[1, 3, 0, 2])


def test_the_mean_lag_matrices_are_those_over_every_pairing():
    fit = made_up(2, count=3)
    mean = np.mean([dense(fit.equations, 2, numbers)[1][:3] for numbers in product(range(3), repeat=3)], 0)
    assert_allclose(np.hstack(fit.lag_matrices[-1]), mean)


def test_roots_close_to_the_unit_circle_are_told_apart():
    slopes = np.random.default_rng(0).normal(size=(600, 4, 4))
    radii = 1 + np.outer([-1, 1], np.geomspace(1e-9, 0.9, 300)).ravel()
    slopes *= (radii / np.abs(np.linalg.eigvals(slopes)).max(1))[:, None, None]
    units = np.geomspace(1e-30, 1e30, 4)
    assert (explosive(slopes * units[:, None] / units, units) == (radii > 1)).all()


def test_requests_that_cannot_be_met_are_refused():
    fit = made_up(2, spread=30.0)
    for request, message in [
        (lambda: fit.impulse_responses("1990Q1"), "from 2000Q3 to 2005Q4"),
        (lambda: fit.impulse_responses([]), "times is empty"),
        (lambda: fit.impulse_responses(shock="big"), "sd, unit"),
        (lambda: fit.impulse_responses(steps=10**6), "past the limit"),
        (lambda: fit.impulse_responses(steps=900), "overflow"),
        (lambda: fit.impulse_responses(stable=True), "every draw is explosive"),
        (lambda: fit.forecast(0), "steps must be"),
        (lambda: fit.forecast(10**6), "past the limit"),
        (lambda: fit.equation("B"), "did you mean 'b'"),
        (lambda: fit.marginal("a"), "as in 'b ~ a'"),
        (lambda: fit.plot("paths"), "kind must be"),
        (lambda: fit.plot(which=["a", "b", "c"]), "name pairs"),
        (lambda: fit.covariance_interval(90), "level must be"),
        (lambda: made_up(intercept=False).equation("a"), "no coefficients"),
    ]:
        with pytest.raises(ValueError, match=message):
            request()

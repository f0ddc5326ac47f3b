"""Scores, benchmarks and the Diebold-Mariano test, against scipy and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, stats

from jdss.backtests.benchmarks import autoregression, random_walk
from jdss.backtests.scores import diebold_mariano
from jdss.backtests.windows import Window
from jdss.results.laws import Mixture, Student

RNG = np.random.default_rng(0)
MIXTURES = {
    "one normal": Mixture(np.array([2.0]), np.array([3.0])),
    "heavy tails": Mixture(RNG.normal(size=500), np.exp(1.5 * RNG.normal(size=500))),
    "two modes": Mixture(np.repeat([-4.0, 5.0], [300, 200]), RNG.uniform(0.5, 1.5, 500)),
    "far from zero": Mixture(1e6 + RNG.normal(size=500), np.full(500, 0.2)),
}


@pytest.mark.parametrize("name", MIXTURES)
def test_mixture_scores_match_their_closed_forms(name):
    law = MIXTURES[name]
    m, s = law
    y = m[0] + 1.3

    def mean_distance(centre, deviation):
        return stats.foldnorm.mean(np.abs(centre) / deviation, scale=deviation).mean()

    crps = mean_distance(m - y, s) - mean_distance(m[:, None] - m, np.hypot(s[:, None], s)) / 2
    assert law.crps(y) == pytest.approx(crps, rel=1e-4)
    assert law.cdf(y) == pytest.approx(stats.norm.cdf(y, m, s).mean())
    assert law.log_density(y) == pytest.approx(np.log(stats.norm.pdf(y, m, s).mean()))
    assert stats.norm.cdf(law.quantile(0.05), m, s).mean() == pytest.approx(0.05)


def test_an_outlier_has_a_finite_log_score():
    assert MIXTURES["one normal"].log_density(3002.0) == pytest.approx(stats.norm.logpdf(3002.0, 2.0, 3.0))


@pytest.mark.parametrize("freedom", [3, 200])
def test_student_crps_is_the_integral_that_defines_it(freedom):
    law = stats.t(freedom, 1.0, 2.0)
    below = integrate.quad(lambda x: law.cdf(x) ** 2, -np.inf, 4.0)[0]
    above = integrate.quad(lambda x: law.sf(x) ** 2, 4.0, np.inf)[0]
    assert Student(freedom, 1.0, 2.0).crps(4.0) == pytest.approx(below + above)


@pytest.mark.parametrize("horizon", [1, 3])
def test_the_autoregression_is_least_squares(horizon):
    y = 50 + np.random.default_rng(1).normal(size=60).cumsum()
    lags = sm.add_constant(np.column_stack([y[1:], y[:-1]]))
    reference = sm.OLS(y[horizon + 1 :], lags[:-horizon]).fit().get_prediction(lags[-1:])
    law = autoregression(Window(y, None, None, horizon), 2).law
    np.testing.assert_allclose([law.quantile(0.05), law.quantile(0.95)], reference.conf_int(True, 0.1)[0])


def test_the_random_walk_steps_over_a_gap():
    law = random_walk(Window(np.array([0.0, 1, 3, 6, 10, np.nan]), None, None, 1)).law
    assert law == pytest.approx((3, 10.0, np.sqrt((3**2 + 5**2 + 7**2) / 3)))


def rejections(gains, horizon):
    return np.mean([diebold_mariano(gain, horizon)[1] < 0.05 for gain in gains])


def overlapping(rng, n, horizon):
    """The errors of forecasts `horizon` periods ahead, in each of 4,000 backtests."""
    return np.lib.stride_tricks.sliding_window_view(rng.normal(size=(4000, n + horizon - 1)), horizon, 1).sum(
        2
    )


@pytest.mark.parametrize(("n", "horizon"), [(10, 1), (40, 1), (40, 2), (40, 4), (40, 8), (100, 4), (200, 12)])
def test_diebold_mariano_rejects_a_true_null_once_in_twenty(n, horizon):
    rng, error = np.random.default_rng(n + horizon), np.sqrt(0.05 * 0.95 / 4000)
    assert rejections(overlapping(rng, n, horizon), horizon) == pytest.approx(0.05, abs=4 * error)
    squared = overlapping(rng, n, horizon) ** 2 - overlapping(rng, n, horizon) ** 2
    assert rejections(squared, horizon) < 0.05 + 4 * error


def test_diebold_mariano_has_the_power_of_its_t_test():
    gains, limit = np.random.default_rng(0).normal(0.5, size=(4000, 40)), stats.t.isf(0.025, 11)
    assert diebold_mariano(gains.mean(0), 1)[0] > 0
    assert rejections(gains, 1) == pytest.approx(stats.nct.sf(limit, 11, 0.5 * 40**0.5), abs=2 / 4000**0.5)


@pytest.mark.parametrize("gain", [np.zeros(20), np.array([1.0, 2.0])])
def test_there_is_no_test_of_equal_or_few_forecasts(gain):
    assert np.isnan(diebold_mariano(gain, 1)).all()

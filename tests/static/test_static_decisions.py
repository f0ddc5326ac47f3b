import numpy as np
import pandas as pd
import pytest
from made_up_fit import made_up_fit
from scipy import stats

import jdss
from jdss.results.decisions import SampledMarginal

pytestmark = pytest.mark.filterwarnings("error::jdss.FewDrawsWarning")
DRAWS = 40_000


def sampled(draws, prior=None):
    return SampledMarginal(draws.reshape(4, -1), draws.mean(), lambda: prior)


def spike_and_slab(rng, off, mean, sd):
    return np.where(rng.random(DRAWS) < off, rng.normal(0, 1e-3, DRAWS), rng.normal(mean, sd, DRAWS))


def test_a_marginal_shows_its_mean_and_interval():
    assert repr(sampled(np.linspace(0, 2, 100))) == "<Marginal: mean 1, 90% interval 0.1 to 1.9>"


def test_two_modes_give_two_intervals():
    draws = spike_and_slab(np.random.default_rng(0), 0.3, 4, 1)
    spike, slab = sampled(draws).highest_density(0.9)
    assert -0.01 < spike[0] < 0 < spike[1] < 0.01
    assert slab == pytest.approx(stats.norm.interval(0.6 / 0.7, 4), abs=0.15)
    assert sum(((a <= draws) & (draws <= b)).mean() for a, b in (spike, slab)) == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("level", [0.2, 0.5, 0.95])
@pytest.mark.parametrize("count", [400, 4000])
def test_one_mode_gives_one_interval(level, count):
    for seed in range(5):
        assert len(sampled(np.random.default_rng(seed).normal(size=count)).highest_density(level)) == 1


def test_a_skewed_region_starts_at_the_mode():
    marginal = sampled(np.random.default_rng(0).exponential(size=DRAWS))
    assert marginal.highest_density(0.9) == [pytest.approx((0, np.log(10)), abs=0.07)]
    assert marginal.interval(0.9) == pytest.approx(stats.expon.interval(0.9), abs=0.1)


def test_savage_dickey_under_a_spike_is_the_change_in_its_probability():
    rng = np.random.default_rng(0)
    marginal = sampled(spike_and_slab(rng, 0.2, 3, 1), spike_and_slab(rng, 0.5, 0, 5))
    assert marginal.savage_dickey() == pytest.approx(0.2 / 0.5, rel=0.06)


@pytest.mark.slow
def test_sampled_decisions_agree_with_exact_ones():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30, 2)) * [1, 10], columns=["a", "b"])
    y = 0.03 * X["b"] + rng.normal(size=30)
    noise = y.var(ddof=0)
    exact = jdss.fit_static(y, X, prior=jdss.Conjugate(0.5), noise_variance=noise).marginal("b")
    ridge = jdss.Shrinkage("ridge", 0.25)
    found = jdss.fit_static(y, X, prior=ridge, noise_variance=noise, draws=DRAWS // 4).marginal("b")
    sd, below = np.diff(exact.interval(0.6827))[0] / 2, exact.probability(upper=0)
    assert found.mean == pytest.approx(exact.mean, abs=5 * sd / DRAWS**0.5)
    assert found.highest_density() == [pytest.approx(exact.highest_density()[0], abs=0.15 * sd)]
    error = 5 / np.sqrt(DRAWS * below * (1 - below))
    assert exact.odds(upper=0) == exact.bayes_factor(upper=0) == pytest.approx(below / (1 - below))
    assert found.bayes_factor(upper=0) == pytest.approx(exact.bayes_factor(upper=0), rel=error)
    assert found.bayes_factor(-0.01, 0.01) == pytest.approx(exact.bayes_factor(-0.01, 0.01), rel=2 * error)
    assert found.savage_dickey() == pytest.approx(exact.savage_dickey(), rel=2 * error)


def test_the_losses_set_the_threshold():
    marginal = sampled(np.linspace(-3, 7, 1000))
    assert marginal.test(upper=0) == (False, 0.3, 0.5)
    assert marginal.test(upper=0, a0=3, a1=1) == (True, 0.3, 0.25)


def test_too_few_draws_warn():
    rng = np.random.default_rng(0)
    marginal = sampled(rng.normal(size=4000), rng.normal(0, 5, DRAWS))
    with pytest.warns(jdss.FewDrawsWarning, match="from the posterior"):
        assert marginal.bayes_factor(upper=8) == np.inf
    with pytest.warns(jdss.FewDrawsWarning):
        assert marginal.savage_dickey(6) == 0
    with pytest.warns(jdss.FewDrawsWarning):
        sampled(np.repeat(rng.normal(size=40), 100)).odds(upper=-0.5)
    with pytest.raises(ValueError, match="prior"):
        marginal.bayes_factor(upper=1000)


@pytest.mark.slow
def test_on_a_dynamic_fit():
    fit = made_up_fit()
    marginal = fit.marginal("<b>", "1996Q1")
    assert (marginal.mean, fit.marginal("<b>").mean) == (-1, 0)
    assert marginal.interval() == pytest.approx([end.loc["1996Q1", "<b>"] for end in fit.interval()])
    assert marginal.test(upper=0).accept
    # The prior is symmetric, so its odds on a sign are even.
    last = fit.marginal("<b>")
    assert last.bayes_factor(upper=0) == pytest.approx(last.odds(upper=0), rel=10 / 4000**0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.marginal("<c>"), "no column"),
        (lambda fit: fit.marginal("<b>", "1890Q1"), "one period"),
        (lambda fit: fit.marginal("<b>", "soon"), "one period"),
        (lambda fit: fit.marginal("<b>").test(1, 0), "below upper"),
        (lambda fit: fit.marginal("<b>").odds(), "needs lower"),
        (lambda fit: fit.marginal("<b>").test(0, a0=-1), "a0"),
        (lambda fit: fit.marginal("<b>").highest_density(90), "level"),
    ],
)
def test_bad_questions(call, message):
    with pytest.raises(ValueError, match=message):
        call(made_up_fit())

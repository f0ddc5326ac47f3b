import arviz
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, strategies as st
from scipy.signal import lfilter

from jdss.engine.convergence import judge, relevance_error
from jdss.engine.diagnostics import rhat_and_ess


def autoregression(persistence, shape, seed=0):
    return lfilter([1], [1, -persistence], np.random.default_rng(seed).normal(size=shape), axis=1)


@pytest.mark.parametrize("length", [50, 401])
@pytest.mark.parametrize("kind", ["mixing", "slow", "apart", "tied", "antithetic"])
def test_rhat_and_ess_match_arviz(kind, length):
    draws = autoregression({"slow": 0.97, "antithetic": -0.5}.get(kind, 0.5), (4, length, 6))
    draws[0] *= 3 if kind == "apart" else 1
    draws = draws.round() if kind == "tied" else draws
    dataset = xr.Dataset({"x": (("chain", "draw", "cell"), draws)})
    rhat, ess = rhat_and_ess(draws)
    np.testing.assert_allclose(rhat, arviz.rhat(dataset)["x"], rtol=2e-3)
    np.testing.assert_allclose(ess, arviz.ess(dataset)["x"], rtol=2e-2)


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(8, 60))
def test_ess_depends_on_ranks_alone(seed, chains, length):
    draws = autoregression(0.5, (chains, length, 2), seed)
    np.testing.assert_allclose(rhat_and_ess(draws)[1], rhat_and_ess(np.exp(draws))[1], rtol=1e-5)


def test_constant_and_short_chains_give_no_nan():
    assert rhat_and_ess(np.ones((2, 20, 1))) == (1, 40)
    assert rhat_and_ess(autoregression(0.5, (2, 3, 1))) == (np.inf, 0)


def run_of(relevance):
    rng = np.random.default_rng(1)
    return {
        "beta": rng.normal(size=(4, 400, 2, 200)),
        "sigma2": rng.normal(size=(4, 400)),
        "relevance": (rng.random((4, 400, 2)) < relevance).astype(float),
    }


def test_only_predictors_that_are_on_are_judged():
    draws = run_of(np.array([0.5, 0.001]))
    draws["beta"][0, :, 1] += 5
    assert judge(draws).converged
    draws["beta"][0, :, 0, :2] += 5
    assert judge(draws).converged, "one cell in a hundred may fail"
    draws["beta"][0, :, 0, 2] += 5
    assert judge(draws).passed.tolist() == [False, True, True]


def test_a_short_spell_that_one_chain_believes_in_is_judged():
    draws = run_of(np.array([0.5, 0.0])) | {"in_slab": np.zeros((4, 400, 2, 200), bool)}
    draws["relevance"][0, :, 1], draws["beta"][0, :, 1, 50:54] = 0.02, 5.0
    assert judge(draws).converged
    draws["in_slab"][0, :, 1, 50:54] = True
    assert judge(draws).passed.tolist() == [True, False, True]


def test_the_noise_is_judged():
    draws = run_of(0.5)
    draws["sigma2"][0] += 2
    assert judge(draws).passed.tolist() == [True, True, False]


def test_chains_must_agree_on_which_predictors_are_on():
    assert judge(run_of(0.05)).converged
    assert not judge(run_of(np.array([0.3, 0, 0, 0])[:, None, None])).converged


def test_the_error_of_an_average_allows_for_autocorrelation():
    series = autoregression(0.8, (4, 2000, 400))
    np.testing.assert_allclose(relevance_error(series).mean(), 1 / (1 - 0.8) / 8000**0.5, rtol=0.05)

"""What every prior on paths must do. A new prior joins this table by its entry in `PRIORS`."""

from functools import cache, partial

import jax
import numpy as np
import pandas as pd
import pytest

import jdss
from jdss.cli.main import main
from jdss.priors.registry import PRIORS
from jdss.priors.spike_slab.spec import MIXING_LAWS

PERIODS, GAPS = 40, [0, 17, 18, 39]
# The mixing laws differ only in their numbers, so one stands for all.
NAMES = [name for name in PRIORS if name == "nmig" or name not in MIXING_LAWS]
WITH_INDICATORS = "two-part", "nmig", "latent-threshold", "spike-slab-process"
OPTIONS = {"chains": 2, "warmup": 150, "draws": 200, "progress": False}

FIRST = "two-part", "double-gamma", "latent-threshold"  # the others are slow: each is a further program


def grouped(name):
    group = pytest.mark.xdist_group(f"fits {type(PRIORS[name]).__name__}")
    return pytest.param(name, marks=[group, *[pytest.mark.slow] * (name not in FIRST)])


pytestmark = pytest.mark.parametrize("name", [*map(grouped, NAMES)])


def table(periods=PERIODS):
    """y = 400 + 30 a + 2 b + noise, in units far from the sampler's."""
    a, b, noise = np.random.default_rng(3).normal(size=(PERIODS + 3, 3)).T
    index = pd.period_range("1990Q1", periods=PERIODS + 3, freq="Q", name="quarter")
    return pd.DataFrame({"y": 400 + 30 * a + 2 * b + 5 * noise, "a": a * 1e3, "b": b}, index)[:periods]


def with_gaps():
    return table().assign(y=lambda t: t.y.mask(np.isin(np.arange(PERIODS), GAPS)))


@cache
def fitted(name):
    """An exempt predictor has a path with a memory under every prior."""
    return jdss.fit("y", with_gaps(), prior=name, exempt="a", **OPTIONS)


def test_a_fit_with_gaps_and_stochastic_volatility_finds_the_coefficient(name):
    fit = fitted(name)
    assert fit.posterior["sigma2"].shape == (2, 200, PERIODS)
    assert all(np.isfinite(array).all() for array in fit.draws.values())
    assert (np.abs(fit.coef["a"] - 0.03) < 4 * fit.sd["a"]).all()
    assert fit.sd["a"].median() < 0.01
    assert (fit.relevance[["intercept", "a"]] == 1).all(axis=None)


def test_inclusion_is_relevance_only_where_there_are_indicators(name):
    fit = fitted(name)
    if name in WITH_INDICATORS:
        pd.testing.assert_frame_equal(fit.inclusion, fit.relevance)
    else:
        assert (fit.inclusion == 1).all(axis=None) and (fit.relevance < 1).any(axis=None)


def test_its_chains_move(name):
    """Chains that are stuck have about as many effective draws as there are chains."""
    assert jdss.testing.minimum_ess(name, draws=6000) > 50


def test_units_do_not_matter(name):
    other = jdss.fit("y", with_gaps() * [4.0, 0.125, 2.0], prior=name, exempt="a", **OPTIONS)
    np.testing.assert_allclose(other.coef, fitted(name).coef * [4, 32, 2], rtol=1e-6)


def test_a_constant_coefficient_stays_so_into_the_forecast(name):
    fit = jdss.fit("y", table(), prior=name, constant=["a", "b", "intercept"], **OPTIONS)
    np.testing.assert_allclose(np.ptp(fit.draws["beta"][:, :, 1], axis=-1), 0, atol=1e-8)
    assert abs(fit.coef["a"].iloc[0] - 0.03) < 4 * fit.sd["a"].iloc[0] < 0.01
    # So far out, the forecast's spread is that of the coefficient.
    far = fit.forecast(pd.DataFrame({"a": [1e7] * 3, "b": 0.0}))
    np.testing.assert_allclose(np.std(far.draws, 0), 1e7 * fit.sd["a"].iloc[0], rtol=0.35)


def test_forecasts_cover_what_comes_and_survive_saving(name, tmp_path):
    fit, new = fitted(name), table(PERIODS + 3)[PERIODS:]
    forecast = fit.forecast(new[["a", "b"]])
    lower, upper = forecast.interval(0.999)
    assert ((lower < new.y) & (new.y < upper)).all()
    assert (np.subtract(*forecast.interval(0.5)[::-1]) < 30).all()

    fit.save(tmp_path / "fit.nc")
    loaded = jdss.load(tmp_path / "fit.nc")
    assert loaded.specification == fit.specification
    assert loaded.posterior.identical(fit.posterior)
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())
    np.testing.assert_array_equal(loaded.forecast(new[["a", "b"]]).draws, forecast.draws)


def test_a_backtest_beats_the_response_s_own_spread(name):
    data = table(PERIODS + 1)  # so that the longest window has the shape of the other fits
    scores = jdss.backtest("y", data, start=PERIODS - 2, prior=name, exempt="a", **OPTIONS)
    assert len(scores) == 3
    assert scores["log_score"].mean() > -np.log(data.y.std() * (2 * np.pi) ** 0.5)


def test_plots_and_the_command_line(name, tmp_path):
    assert fitted(name).plot("relevance").axes[0].images
    with_gaps().to_csv(tmp_path / "data.csv")
    flags = f"--y y --prior {name} --exempt a --chains 2 --warmup 150 --draws 200"
    assert main(["fit", str(tmp_path / "data.csv"), *flags.split(), "--out", str(tmp_path / "out")]) == 0
    written = pd.read_csv(tmp_path / "out" / "coefficients.csv")
    assert written["inclusion"].notna().all() == (name in WITH_INDICATORS)
    same = jdss.fit("y", jdss.read_table(tmp_path / "data.csv"), prior=name, exempt="a", **OPTIONS)
    np.testing.assert_allclose(written["mean"][1::3], same.coef["a"], rtol=1e-6)
    assert "<img" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
@partial(jax.vmap, in_axes=(0, None))
def first_sweeps(key, job):
    return jdss.gibbs_step(key, jdss.initial_state(key, job.model, job.data), *job)[0].paths.beta


@pytest.mark.slow
def test_chains_under_vmap_follow_their_own_keys(name, x64):
    job = jdss.prepare("y ~ a", table(8), prior=name)

    beta = np.asarray(first_sweeps(jax.vmap(jax.random.key)(np.array([0, 1, 0])), job))
    np.testing.assert_allclose(beta[0], beta[2], rtol=1e-9, equal_nan=False)
    assert np.isfinite(beta).all() and (beta[0, 0] != beta[1, 0]).all()


@pytest.mark.slow
def test_the_sweep_lowers_for_cuda(name, x64):
    rng, keys = np.random.default_rng(0), jax.random.split(jax.random.key(0), 4)
    job = jdss.prepare(rng.normal(size=30), rng.normal(size=(30, 60)), prior=name)
    states = jax.eval_shape(jax.vmap(jdss.initial_state, (0, None, None)), keys, job.model, job.data)
    leaves, shape = jax.tree.flatten(states)

    def beta(keys, leaves):
        step = jax.vmap(partial(jdss.gibbs_step, platform="gpu"), (0, 0, None, None, None))
        return step(keys, jax.tree.unflatten(shape, leaves), *job)[0].paths.beta

    lowered = jax.jit(beta).trace(keys, leaves).lower(lowering_platforms=("cuda",))
    assert lowered.out_info.shape == (4, 61, 30)
    assert "mosaic_gpu" in lowered.as_text() and "xla_cpu" not in lowered.as_text()

"""Systems fitted by the sampler. All have 192 periods and are padded to 6 predictors: one program."""

import re
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import betaln, softmax

import jdss
from jdss.cli.main import main
from jdss.engine.chains import OnCores
from jdss.engine.convergence import Verdict, relevance_error

pytestmark = [
    pytest.mark.filterwarnings("error", "ignore:not converged after"),
    pytest.mark.xdist_group("system fits"),
]
PAGES, PERIODS = ("covariance.md", "var.md"), 192
SHORT = {"chains": 2, "warmup": 10, "draws": 20}


def simulated():
    """A steady link, one that ends half way, one that drifts, and a volatility that triples."""
    time, links = np.linspace(0, 1, PERIODS), np.zeros((PERIODS, 6, 6))
    links[:, 1, 0], links[:, 3, 2], links[:, 5, 4] = 0.8, -1.5 * (time < 0.5), 2 * time
    factor = np.linalg.inv(np.eye(6) - links)
    factor[:, :, 0] *= 1 + 2 * time[:, None] ** 2
    return (factor @ np.random.default_rng(0).normal(size=(PERIODS, 6, 1)))[..., 0] + 10, factor @ factor.mT


Y, TRUTH = simulated()


def test_it_recovers_a_changing_covariance_within_its_memory():
    fit = jdss.fit_covariance(Y, chains=2, warmup=100, draws=300, memory=0.01)
    assert sum(array.nbytes for e in fit.equations for array in e.draws.values()) < 0.75 * 0.01e9
    assert [e.draws["beta"].shape[2] for e in fit.equations] == [1, 2, 3, 4, 5, 6]
    assert [len(e.verdict.passed) for e in fit.equations] == [2, 3, 4, 5, 6, 7]

    def divergence(estimate):
        ratio = np.linalg.solve(estimate, TRUTH)
        return np.mean(np.einsum("tii->t", ratio) - np.linalg.slogdet(ratio)[1] - 6) / 2

    assert divergence(fit.covariance) < divergence(np.cov(Y.T)) / 3
    lower, upper = fit.covariance_interval(0.9)
    assert np.mean(((lower <= TRUTH) & (upper >= TRUTH))[TRUTH != 0]) > 0.7
    draws = fit.covariance_draws(50)
    assert np.linalg.eigvalsh(draws).min() > 0 and np.linalg.eigvalsh(fit.covariance).min() > 0
    assert_array_equal(fit.covariance, fit.covariance.mT)
    assert (np.abs(draws.mean(0) - fit.covariance[50]) < 6 * draws.std(0) / (len(draws) / 4) ** 0.5).all()
    inclusion = fit.inclusion
    assert inclusion["y2", "y1"].min() > 0.9 and inclusion["y5"].drop(columns="intercept").mean().max() < 0.5
    assert inclusion["y4", "y3"][:80].min() > 0.9 and inclusion["y4", "y3"][110:].mean() < 0.5
    assert fit.marginal("y2 ~ y1", 50).mean == fit.coef["y2", "y1"][50]


@pytest.mark.slow
def test_padding_leaves_the_exact_posterior():
    """With static coefficients and known variances, the patterns of an equation can be listed."""
    noise = np.random.default_rng(1).normal(size=(PERIODS, 6))
    noise[:, 2] += 0.1 * noise[:, 0]
    known = jdss.StochasticVolatility(jdss.Normal(0.0, 1e-3), spread=1e-3)
    prior = jdss.SpikeSlab("ssvs", scale=0.02, switching=0, static=1)
    fit = jdss.fit_covariance(
        noise, prior=prior, volatility=known, errors="normal", chains=2, warmup=50, draws=500
    )
    y, X = stats.zscore(noise[:, 2]), np.column_stack([np.ones(PERIODS), stats.zscore(noise[:, :2])])
    patterns = np.array([(1, *on) for on in product((0, 1), repeat=2)])
    evidence = [
        stats.multivariate_normal(cov=np.eye(PERIODS) + 0.02 * X * k @ X.T).logpdf(y) for k in patterns
    ]

    def distance(idle):
        """In Monte Carlo errors, from the posterior in which `idle` further predictors are seen to be off."""
        exact = softmax(evidence + betaln(patterns.sum(1), 4 - patterns.sum(1) + idle)) @ patterns
        found = fit.inclusion["y3"].mean().to_numpy()
        return np.abs(found - exact)[1:] / relevance_error(fit.equations[2].draws["relevance"])[1:]

    assert distance(0).max() < 5 < distance(3).max()


@pytest.mark.slow
def test_units_do_not_matter_and_seeds_do():
    units = 2.0 ** np.array([-40, 30, 0, 9, -7, 20])
    # Whole numbers whose means are whole too, so that no rounding sets the chains on different courses.
    # The series differ in size in both fits, so that both store float64 draws.
    sizes = 2.0 ** np.array([0, 0, 0, 0, 0, -50])
    whole, level = np.round(Y * 1000) * PERIODS * sizes, 2.0**36 * sizes
    fit, other = (jdss.fit_covariance(data, **SHORT) for data in (whole, (whole + level) * units))
    assert_allclose(other.covariance, fit.covariance * np.outer(units, units), 1e-9)
    assert_allclose(other.correlation_interval(), fit.correlation_interval(), 1e-9)
    assert np.isfinite(np.linalg.cholesky(other.covariance_draws())).all()
    scores = fit.forecast(7).log_score(whole[:7]), other.forecast(7).log_score((whole[:7] + level) * units)
    assert_allclose(scores[0] - scores[1], np.log(units).sum(), 1e-6)
    assert not np.allclose(jdss.fit_covariance(whole, seed=1, **SHORT).covariance, fit.covariance)


def test_a_stopped_system_resumes_without_repeating_its_finished_equations(tmp_path, monkeypatch):
    unbroken, sweep, swept = jdss.fit_covariance(Y, **SHORT), OnCores.sweep, []

    def watched(self, *given):
        swept.append(int(self.job.data.X.any(1).sum()))  # the equation's number, from 1
        if swept[-2:] == [4, 4] and stopping:
            raise KeyboardInterrupt
        return sweep(self, *given)

    monkeypatch.setattr(OnCores, "sweep", watched)
    stopping, again = True, partial(jdss.fit_covariance, checkpoint=tmp_path / "run", **SHORT)
    with pytest.raises(KeyboardInterrupt):
        again(Y)
    stopping, swept[:] = False, []
    resumed = again(Y)
    assert set(swept) == {4, 5, 6}
    assert_array_equal(resumed.covariance, unbroken.covariance)
    assert_array_equal(resumed.covariance_draws(), unbroken.covariance_draws())
    for message, call in {
        "differs in its data": partial(again, Y[::-1]),
        "seed was 0": partial(again, Y, seed=1),
        "path of a folder": partial(again, Y, checkpoint=tmp_path / "run" / "equation-0.checkpoint"),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_a_var_finds_its_dynamics_across_a_gap():
    lag1, rng = np.array([[0.6, 0.0, 0.0], [0.5, 0.3, 0.0], [0.0, 0.0, 0.0]]), np.random.default_rng(2)
    values = rng.normal(size=(PERIODS + 1, 3)) @ np.array([[1, 0, 0], [0, 1, 0], [0.7, 0, 1]]).T
    for t in range(PERIODS):
        values[t + 1] += lag1 @ values[t]
    values[60, 1] = np.nan
    fit = jdss.fit_var(values + 50, missing="skip", chains=2, warmup=100, draws=200)
    # Least squares would have a standard error of at most 0.09 in each entry.
    assert np.abs(fit.lag_matrices.mean(0)[0] - lag1).max() < 0.3
    assert (fit.inclusion["y3", "y3_lag1"] == 1).all() and fit.inclusion["y1", "y3_lag1"].mean() < 0.7
    assert fit.explosive.mean() < 0.05 and np.isfinite(fit.covariance).all()
    responses = fit.impulse_responses(100, shock="unit").median[0]
    assert_allclose(responses[:2, :, 0], [[1, 0, 0.7], lag1[:, 0]], atol=0.3)
    assert np.abs(fit.forecast(8).mean.iloc[-1] - 50).max() < 1


def test_a_run_that_stops_at_its_cap_names_what_failed():
    with pytest.warns(jdss.ConvergenceWarning, match="after 20 sweeps a chain, in y1 ~") as caught:
        fit = jdss.fit_var(np.vstack([Y[-2:], Y])[:, :2], 2, chains=2, warmup=10, max_draws=20)
    assert caught[0].filename == __file__
    assert not fit.converged and not fit.summary()["converged"].any()
    assert isinstance(fit.equation("y2").verdict, Verdict) and not fit.equation("y2").converged


@pytest.mark.filterwarnings("ignore::jdss.core.warnings.FewDrawsWarning")
def test_the_manuals_python(manual, tmp_path, monkeypatch):
    for name in ("fit_covariance", "fit_var"):
        monkeypatch.setitem(vars(jdss), name, partial(getattr(jdss, name), **SHORT))
    names = manual.run(*PAGES)
    assert names["same"].covariance.shape == (PERIODS, 6, 6)
    assert names["responses"].median.shape == (2, 21, 2, 2)
    assert {"correlations.png", "responses.png"} <= {path.name for path in tmp_path.iterdir()}


def test_the_manuals_commands(manual, capsys):
    short = [f"--{name}={value}" for name, value in SHORT.items()]
    for line in "".join(manual.examples("sh", *PAGES)).replace("\\\n", "").splitlines():
        assert main([*line.split()[1:], *short, "--checkpoint=run"]) == 0
        assert not Path("run").exists()
    printed = capsys.readouterr()
    assert "depend on the order" in printed.out and "Explosive draws" in printed.out
    assert "warning: not converged" in printed.err
    fit, written = jdss.load("covariance/fit.nc"), pd.read_csv("covariance/covariance.csv")
    assert_allclose(written["covariance"][-21:], fit.covariance[-1][np.tril_indices(6)])
    assert len(pd.read_csv("covariance/forecast-covariance.csv")) == 8 * 21
    assert set(pd.read_csv("var/responses.csv")["time"]) == {"1975Q1", "2005Q1"}
    assert "Impulse responses" in Path("var/report.html").read_text("utf-8")


def test_the_cholesky_examples_script(script, tmp_path, capsys):
    settings = "".join(f"{name} = {value}\n" for name, value in SHORT.items())
    (tmp_path / "short.toml").write_text(f"[simulate]\nperiods = {PERIODS}\nseries = 6\n[fit]\n{settings}")
    script("example_cholesky", "--config", tmp_path / "short.toml")
    of_fit, of_constant = map(float, re.findall(r"divergence of .*: (.*)", capsys.readouterr().out))
    assert 0 < of_fit < of_constant


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("var --at 1900Q1", "time must name one period"),
        ("var --shock big", "shock must be"),
        ("var --lags 0", "lags must be"),
        ("covariance --steps 5000", "past the limit"),
        ("covariance --columns inflation", "at least 2 series"),
        ("covariance --level 90", "level must be"),
    ],
)
def test_commands_refuse_before_fitting(arguments, message, manual, capsys):
    assert main([*arguments.split(), "data/us-macro.csv", "--exclude=unemployment"]) == 2
    assert message in capsys.readouterr().err and not Path("results").exists()


def test_a_saved_system_goes_on_as_one_longer_run_would(tmp_path):
    jdss.fit_covariance(Y, **SHORT).save(tmp_path / "fit.nc")
    extended, whole = (
        jdss.load(tmp_path / "fit.nc").extend(20),
        jdss.fit_covariance(Y, **SHORT | {"draws": 40}),
    )
    assert extended.summary()["sweeps"].tolist() == [40] * 6
    assert_allclose(extended.coef, whole.coef, atol=1e-9)
    assert_allclose(extended.covariance, whole.covariance, atol=1e-9)
    assert_array_equal(extended.posterior["beta"], whole.posterior["beta"])

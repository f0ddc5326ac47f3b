"""`jdss.fit` as users call it."""

import subprocess
import sys
from contextlib import contextmanager

import jax
import numpy as np
import pandas as pd
import pytest
from switching_data import MEDIUM, NOISE, SHORT, default_fit, mean_and_error, simulate

import jdss


@contextmanager
def compilations():
    """Collects an entry for each program that is compiled or fetched from the disk cache."""
    events = []

    def listen(event, duration, **details):
        if event.endswith("backend_compile_duration"):
            events.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield events
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def test_the_default_fit_converges_and_finds_what_matters():
    fit, (y, X, truth) = default_fit(), simulate()
    assert fit.converged
    assert fit.unconverged == []
    assert fit.coef.index.equals(y.index)
    assert fit.coef.columns.tolist() == ["intercept", *X.columns]
    assert ((fit.inclusion[X.columns] > 0.5) == (truth != 0)).to_numpy().mean() > 0.98
    assert (fit.ever_included[["intercept", "x0", "x1", "x2"]] > 0.99).all()
    assert (fit.ever_included >= fit.inclusion.max() - 1e-9).all()
    lower, upper = (end[X.columns] for end in fit.interval(0.9))
    assert ((lower <= truth) & (truth <= upper)).to_numpy()[truth != 0].mean() > 0.8
    noise = np.sqrt(fit.posterior["sigma2"])
    assert abs(noise.mean() - NOISE) < 4 * noise.std()


def test_the_running_means_agree_with_the_stored_draws():
    fit = default_fit()
    assert fit.posterior["beta"].dims == ("chain", "draw", "time", "predictor")
    mean, error = mean_and_error(fit.posterior["beta"].mean("time"))
    np.testing.assert_array_less(np.abs(fit.coef.mean() - mean), 5 * error + 1e-5)


def test_a_real_fit_survives_saving(tmp_path):
    fit = default_fit()
    fit.save(tmp_path / "fit.nc")
    loaded = jdss.load(tmp_path / "fit.nc")
    assert loaded.posterior.identical(fit.posterior)
    assert loaded.specification == fit.specification
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())


def test_arrays_tables_and_formulas_give_one_result():
    y, X, _ = simulate()
    table = X.assign(y=y, unused=np.arange(len(y)))
    expected = jdss.fit(y, X, **SHORT).coef
    for fit in (
        jdss.fit(y.to_numpy(), X.to_numpy(), **SHORT),
        jdss.fit("y", table, exclude="unused", **SHORT),
        jdss.fit("y ~ . - unused", table, **SHORT),
    ):
        np.testing.assert_allclose(fit.coef, expected, atol=1e-6)


def test_a_formula_transforms_and_drops_the_intercept():
    y, X, _ = simulate()
    table = X.assign(y=y - 3, level=np.exp(X["x0"]), **{"S&P 500": X["x3"] * X["x4"]})
    fit = jdss.fit("y ~ . - x0 - level + log(level) - 1", table, **MEDIUM)
    assert "intercept" not in fit.coef
    assert "S&P 500" in fit.coef
    assert (np.abs(fit.coef["log(level)"] - 1) < 4 * fit.sd["log(level)"]).all()


def test_exempt_predictors_stay_on_and_constant_ones_stay_still():
    y, X, truth = simulate()
    fit = jdss.fit(y + 5 * truth.sum(axis=1), X + 5, exempt="x7", constant=["x2", "intercept"], **MEDIUM)
    np.testing.assert_allclose(fit.inclusion[["intercept", "x7"]], 1)
    beta = fit.posterior["beta"]
    movement = (beta.max("time") - beta.min("time")).max(["chain", "draw"]).to_series()
    assert (movement[["x2", "intercept"]] < 1e-3).all()
    assert movement["x1"] > 1


def test_a_seed_fixes_the_result_and_chains_differ():
    y, X, _ = simulate()
    first, again, other = (jdss.fit(y, X, seed=seed, **SHORT) for seed in (1, 1, 2))
    assert first.posterior.identical(again.posterior)
    assert not np.allclose(first.coef, other.coef)
    assert not np.allclose(*first.draws["beta"])


def test_the_cap_warns_with_names_and_advice():
    y, X, _ = simulate()
    with pytest.warns(jdss.ConvergenceWarning, match=r"not converged after 16 sweeps.*'x1'.*run longer"):
        fit = jdss.fit(y, X, warmup=20, max_draws=16)
    assert not fit.converged
    assert "x1" in fit.unconverged


def test_other_data_and_hyperparameters_compile_nothing():
    jdss.fit(*simulate()[:2], **SHORT)
    y, X, _ = simulate(seed=1)
    y.iloc[9] = np.nan
    prior = jdss.TwoPart(0.2, deviation=jdss.SpikeSlab(ratio=1e-3, persistence=jdss.Beta(10, 2)))
    noise = jdss.StochasticVolatility(spread=0.5)
    with compilations() as events:
        jdss.fit(
            y[3:],
            X.iloc[3:, 1:],
            prior=prior,
            volatility=noise,
            exempt="x3",
            chains=3,
            warmup=7,
            draws=11,
            seed=5,
        )
        assert events == []
        jax.jit(lambda x: x + 1)(0.0)
    assert len(events) == 1


def _with(frame, row, column, value):
    frame = frame.astype({column: object if isinstance(value, str) else float})
    frame.loc[frame.index[row], column] = value
    return frame


BAD_INPUT = {
    "y has 149 rows but X has 150": lambda y, X: jdss.fit(y.to_numpy()[1:], X.to_numpy()),
    "'x3' holds 'n.a.x' at 1971Q1": lambda y, X: jdss.fit(y, _with(X, 4, "x3", "n.a.x")),
    "'x3' is infinite at 1971Q1": lambda y, X: jdss.fit(y, _with(X, 4, "x3", np.inf)),
    r"'x3' \(1971Q1\)": lambda y, X: jdss.fit(y, _with(X, 4, "x3", np.nan), missing="refuse"),
    "response 'y' is constant": lambda y, X: jdss.fit(0 * y, X),
    "duplicate column name 'x0'": lambda y, X: jdss.fit(y, X.rename(columns={"x1": "x0"})),
    "'ones' is constant.*intercept": lambda y, X: jdss.fit(y, X.assign(ones=1.0)),
    "'dummy' is constant at zero": lambda y, X: jdss.fit(y, X.assign(dummy=0), intercept=False),
    "no column named 'z'": lambda y, X: jdss.fit("y ~ x0 + z", X.assign(y=y)),
    "no column named 'X1'": lambda y, X: jdss.fit(y, X, exempt="X1"),
    "prior must be one of": lambda y, X: jdss.fit(y, X, prior="lasso?"),
    "volatility must be one of": lambda y, X: jdss.fit(y, X, volatility=True),
    "ratio must be": lambda y, X: jdss.fit(y, X, prior=jdss.SpikeSlab(ratio=2)),
    "Beta's a must be": lambda y, X: jdss.fit(y, X, prior=jdss.SpikeSlab(persistence=jdss.Beta(0, 1))),
    "chains must be": lambda y, X: jdss.fit(y, X, chains=0),
    "draws must be": lambda y, X: jdss.fit(y, X, draws=2.5),
    "memory must be": lambda y, X: jdss.fit(y, X, memory=-1),
    "seed must be": lambda y, X: jdss.fit(y, X, seed=-1),
    "device must be": lambda y, X: jdss.fit(y, X, device="tpu"),
    "past the limit": lambda y, X: jdss.fit(np.arange(1e6)),
}


@pytest.mark.parametrize("message", BAD_INPUT)
def test_bad_input_is_refused_before_compiling(message):
    y, X, _ = simulate()
    with compilations() as events, pytest.raises(ValueError, match=message):
        BAD_INPUT[message](y.iloc[:150], X.iloc[:150])
    assert events == []


def test_importing_changes_no_jax_setting():
    code = (
        "import jax; before = dict(jax.config.values)\n"
        "from jdss import *\n"
        "print([name for name, value in before.items() if jax.config.values[name] != value])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_fitting_changes_no_jax_setting_and_not_the_data():
    (y, X, _), before = simulate(), dict(jax.config.values)
    fit = jdss.fit(y, X, **SHORT)
    assert before.items() <= jax.config.values.items()
    assert y.equals(simulate()[0]) and X.equals(simulate()[1])
    assert fit.coef.to_numpy().dtype == np.float64


def test_prepare_gives_the_way_back_to_the_datas_units(x64):
    y, X, _ = simulate()
    prepared = jdss.prepare(1e3 * y, (X + 5) * np.arange(1, 13))
    _, data, _ = prepared
    beta = np.random.default_rng(0).normal(size=data.X.shape)
    restored = jax.jit(prepared.coefficients)(beta)
    errors = 1e3 * y - restored[0] - ((X + 5) * np.arange(1, 13) * np.asarray(restored[1:]).T).sum(axis=1)
    np.testing.assert_allclose(errors**2, prepared.variances(np.log(data.residual(beta) ** 2)), rtol=1e-6)
    assert prepared.names == ["intercept", *X]

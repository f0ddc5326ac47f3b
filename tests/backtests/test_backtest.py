"""Backtests: what each origin sees, and the comparison of several models."""

import jax
import numpy as np
import pandas as pd
import pytest
from forecast_cases import FIXED, PERIODS, SHORT, dense_predictive, example
from scipy import stats

import jdss
from jdss.backtests.model import Refitter
from jdss.backtests.scores import diebold_mariano

Y, X = example(PERIODS + 1)
FORECAST = ["mean", "sd", "lower", "upper", "converged", "sweeps"]


def assert_kalman(row, y, X):
    mean, covariance = dense_predictive(y, X)
    law = stats.norm(mean[-1], np.sqrt(covariance[-1, -1]))
    expected = law.logpdf(row["actual"]), law.cdf(row["actual"]), *law.interval(0.9)
    assert row[["log_score", "pit", "lower", "upper"]].tolist() == pytest.approx(expected, rel=1e-9)
    assert row["squared_error"] == pytest.approx((row["actual"] - mean[-1]) ** 2)


@pytest.mark.parametrize(("length", "window"), [(PERIODS + 1, None), (PERIODS + 4, PERIODS)])
def test_each_origin_is_a_fit_to_its_own_window(length, window):
    y, X = example(length)
    scores = jdss.backtest(y, X, start=38, window=window, **FIXED, **SHORT)
    pd.testing.assert_series_equal(scores["actual"], y[38:], check_names=False)
    for t in range(38, length):
        first = max(0, t - PERIODS)
        assert_kalman(scores.iloc[t - 38], y[first:t], X[first : t + 1])


def test_training_ends_a_horizon_before_the_target():
    y, X = example(PERIODS + 6)
    scores = jdss.backtest(y, X, start=-4, horizon=3, **FIXED, **SHORT)
    for t in range(PERIODS + 2, PERIODS + 6):
        assert_kalman(scores.loc[y.index[t]], y[3 : t - 2], X[: t - 2])


@pytest.mark.parametrize(("options", "extra", "unchanged"), [({}, 0, 3), ({"horizon": 2}, 3, 4)])
def test_the_future_does_not_change_a_forecast(options, extra, unchanged):
    y, X = example(PERIODS + 1 + extra)
    other_y, other_X = y.copy(), X.copy()
    other_y.iloc[37:] *= -50
    other_X.iloc[37 if options else 38 :] *= 1000
    before = jdss.backtest(y, X, start=35, **options, **SHORT)[FORECAST]
    after = jdss.backtest(other_y, other_X, start=35, **options, **SHORT)[FORECAST]
    pd.testing.assert_frame_equal(before[:unchanged], after[:unchanged], check_exact=True)
    assert (before["mean"] != after["mean"])[unchanged:].all()


def test_a_later_hole_does_not_drop_a_series_early():
    holed = X.copy()
    holed.iloc[39, 1] = np.nan
    scores = jdss.backtest(Y, holed, start=37, missing="drop", **FIXED, **SHORT)
    assert_kalman(scores.iloc[1], Y[:38], X[:39])
    assert_kalman(scores.iloc[3], Y[:40], X[["x1"]])
    assert scores.attrs["notes"] == [
        "By the last origin: Dropped 1 series with missing values: 'x2' (1999Q4)."
    ]


def test_a_later_hole_does_not_trim_the_sample_early():
    y, holed = example(PERIODS + 60)
    holed.iloc[PERIODS + 1, 1] = np.nan
    scores = jdss.backtest(y, holed, start=39, window=PERIODS, missing="trim", **FIXED, **SHORT)
    assert_kalman(scores.iloc[0], y[:39], holed[:40])
    assert_kalman(scores.iloc[-1], y[-PERIODS - 1 : -1], holed[-PERIODS - 1 :])
    assert "No forecast is made of 2000Q2 to 2010Q2" in scores.attrs["notes"][-1]


@pytest.mark.slow
def test_the_future_does_not_change_the_volatility():
    other = Y.mask(Y.index >= "1999Q2", -50 * Y)
    before, after = (jdss.backtest(y, start=35, volatility="stochastic", **SHORT) for y in (Y, other))
    pd.testing.assert_frame_equal(before[FORECAST][:3], after[FORECAST][:3], check_exact=True)
    assert after["sd"].iloc[-1] > 10 * before["sd"].iloc[-1]


def test_gaps_have_no_score_and_unknown_predictors_no_row():
    y, holed = Y.copy(), X.copy()
    y.iloc[[37, 38]], holed.iloc[38] = np.nan, np.nan
    scores = jdss.backtest(y, holed, start="1999Q2", **FIXED, **SHORT)
    assert scores.index.astype(str).tolist() == ["1999Q2", "1999Q4", "2000Q1"]
    assert scores["log_score"].isna().tolist() == [True, False, False]
    assert "No forecast is made of 1999Q3" in scores.attrs["notes"][-1]
    assert_kalman(scores.iloc[-1], y[:40], X)


def test_a_dummy_that_is_zero_in_training_widens_the_forecast():
    scores = jdss.backtest(Y, X.assign(x2=np.arange(len(X)) == PERIODS), start=-2, **FIXED, **SHORT)
    mean, covariance = dense_predictive(Y[:PERIODS], X[["x1"]])
    assert scores["mean"].iloc[-1] == pytest.approx(mean[0])
    assert scores["sd"].iloc[-1] ** 2 == pytest.approx(covariance[0, 0] + 0.3 * Y[:PERIODS].var(ddof=0))


def test_later_origins_compile_nothing(caplog):
    jdss.backtest(Y, X, start=-1, **SHORT)
    with jax.log_compiles():
        jdss.backtest(Y, X, start=-5, **SHORT | {"draws": 70})
    assert not [record for record in caplog.records if "Compiling" in record.getMessage()]


def test_convergence_is_reported_for_each_origin():
    assert jdss.backtest(Y, X, start=-2, **FIXED, chains=2, progress=False)["converged"].all()
    with pytest.warns(jdss.ConvergenceWarning, match="1999Q4 to 2000Q1"):
        scores = jdss.backtest(Y, X, start=-2, chains=2, warmup=0, max_draws=10, progress=False)
    assert not scores["converged"].any()


def test_years_serve_as_labels_and_rowwise_formulas_are_allowed():
    table = X.assign(y=Y).set_axis(range(1960, 2001))
    scores = jdss.backtest("y ~ x1 + I(x2 ** 2)", table, start=1999, **FIXED, **SHORT)
    assert scores.index.tolist() == [1999, 2000]
    assert_kalman(scores.iloc[-1], Y[:PERIODS], X.assign(x2=X["x2"] ** 2))


@pytest.fixture
def no_sampling(monkeypatch):
    monkeypatch.setattr(Refitter, "__call__", lambda *_: pytest.fail("sampling began"))


@pytest.mark.parametrize(
    "formula", ["y ~ scale(x1)", "y ~ poly(x1, 2)", "y ~ I(x1 - x1.mean())", "center(y) ~ x1", "y ~ C(late)"]
)
def test_terms_that_use_the_whole_table_are_refused(formula, no_sampling):
    table = X.assign(y=Y, late=np.arange(len(X)) // 20)
    with pytest.raises(ValueError, match="uses data from after 1998Q3"):
        jdss.backtest(formula, table[::-1], start=35)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 41}, "neither a position below 41 nor a period from 1990Q1 to 2000Q1"),
        ({"start": "2030Q1"}, "neither a position"),
        ({"start": 1}, "too few periods come before 1990Q2"),
        ({"start": 20, "since": "1994Q4"}, "1995Q1 has 1 observed"),
        ({"window": 2}, "window must be"),
        ({"level": 90}, "level must be"),
        ({"priors": ["nmig", "ridge"]}, "prior must be one of"),
        ({"priors": ["nmig", "nmig"]}, "repeat a name"),
        ({"priors": {"a": {"lags": 2}}}, "not in 'lags'"),
        ({"priors": ["ssvs"], "prior": "nmig"}, "not both"),
        ({"benchmarks": "mean"}, "a benchmark must be"),
        ({"baseline": "ssvs"}, "baseline must be one of 'two-part'"),
        ({"start": 8}, "too few periods for ar_lags=4 before 1992Q1"),
    ],
)
def test_bad_input_is_refused_before_sampling(options, message, no_sampling):
    with pytest.raises(ValueError, match=message):
        jdss.compare(Y, X, **options)


@pytest.fixture(scope="module")
def comparison():
    return jdss.compare(Y, X, start=-12, priors={"<b>": "ssvs", "fixed": FIXED}, **SHORT)


@pytest.mark.slow
def test_the_model_that_sees_the_predictor_wins(comparison):
    table = comparison.table()
    assert set(table.index[:2]) == {"<b>", "fixed"}
    assert set(table.index[2:]) == {"autoregression", "random-walk", "local-level"}
    assert (table.iloc[:2].filter(like="dm_") > 0).all(axis=None)
    alone = jdss.backtest(Y, X, start=-12, prior="ssvs", **SHORT)
    pd.testing.assert_frame_equal(comparison.scores["<b>"], alone)


def test_a_sub_period_and_another_baseline(comparison):
    row = comparison.table("random-walk", start="1998", end="1999Q2").loc["fixed"]
    own, other = (comparison.scores[name]["1998Q1":"1999Q2"] for name in ("fixed", "random-walk"))
    assert row[["periods", "log_score"]].tolist() == [6, own["log_score"].sum()]
    assert (row["dm_crps"], row["p_crps"]) == diebold_mariano((other["crps"] - own["crps"]).to_numpy(), 1)


def test_the_plot_ends_at_the_difference_in_log_score(comparison):
    total = comparison.table()["log_score"]
    end = comparison.plot().axes[0].lines[1].get_ydata()[-1]
    assert end == pytest.approx(total["<b>"] - total["autoregression"])


def test_labels_stay_text_on_the_page(comparison, tmp_path):
    comparison.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and "<b>" not in page


@pytest.mark.slow
def test_the_local_level_follows_a_random_walk():
    y = np.random.default_rng(0).normal(size=PERIODS + 1).cumsum()
    scores = jdss.compare(y, priors=[], start=-10, **SHORT | {"warmup": 200, "draws": 200}).scores
    level, walk = scores["local-level"], scores["random-walk"]
    assert ((level["mean"] - walk["mean"]).abs() < walk["sd"]).all()
    assert (level["sd"] / walk["sd"]).between(0.7, 1.5).all()

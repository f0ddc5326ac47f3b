"""Tracking, updating, nowcasting and the forecasts that people publish."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jdss
from jdss.results.undoing import undo

RUN = {"chains": 2, "warmup": 200, "draws": 500, "progress": False}
QUARTERS = pd.period_range("1990Q1", periods=64, freq="Q")
_u, _v, _noise = np.random.default_rng(3).normal(size=(3, 64))
TABLE = pd.DataFrame({"y": 1 + 2 * _u + 0.3 * _noise, "u": _u, "v": _v}, QUARTERS)
pytestmark = pytest.mark.xdist_group("real time")


@pytest.fixture(scope="module")
def fit():
    return jdss.fit("y", TABLE.iloc[:60], **RUN)


def assert_same_posterior(mean, converged):
    """Each is taken to have 50 effective draws, half of what the convergence test asks."""
    assert (np.abs(mean - converged.coef.iloc[-1]) <= 4 * converged.sd.iloc[-1] * np.sqrt(2 / 50)).all()


def test_a_track_agrees_with_refits_and_survives_a_wild_period():
    table = TABLE.copy()
    table.loc["2005Q1", "y"] -= 25
    track = jdss.track("y", table, start=-6, progress=False)
    assert track.converged.all() and track.coef.index.equals(QUARTERS[-6:])
    for time in QUARTERS[[-5, -4, -1]]:
        assert_same_posterior(track.coef.loc[time], jdss.fit("y", table.loc[:time], progress=False))
    assert_same_posterior(track.final.iloc[-1], jdss.fit("y", table, progress=False))
    assert len(track.to_frame()) == 18 and len(track.plot().axes) == 3


@pytest.mark.slow
def test_with_everything_fixed_a_track_is_the_kalman_filter():
    prior = jdss.SpikeSlab("ssvs", 1.5, persistence=0.9, static=0)
    model = {"prior": prior, "volatility": jdss.ConstantVolatility(0.25), "errors": "normal"}
    given = {"intercept": False, "standardize": False, "exempt": "u", "start": -4}
    track = jdss.track(TABLE["y"], TABLE[["u"]], **model | given | RUN)
    mean, variance, means, deviations, scores = 0.0, 1.5, [], [], []
    for y, x in TABLE[["y", "u"]].to_numpy():
        total = x * x * variance + 0.25
        scores.append(stats.norm.logpdf(y, x * mean, np.sqrt(total)))
        mean, variance = mean + variance * x * (y - x * mean) / total, variance * 0.25 / total
        means.append(mean), deviations.append(np.sqrt(variance))
        mean, variance = 0.9 * mean, 0.81 * variance + 0.19 * 1.5
    error = np.array(deviations[-4:]) / np.sqrt(1000)
    assert (np.abs(track.coef["u"] - means[-4:]) < 4.5 * error).all()
    assert (np.abs(track.interval(0.6827)[1]["u"] - np.add(means, deviations)[-4:]) < 7 * error).all()
    assert track.scores["log_score"].tolist() == pytest.approx(scores[-4:], abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"horizon": 2}])
@pytest.mark.slow
def test_later_data_never_change_an_earlier_row_even_through_a_hole(options):
    holed = TABLE.copy()
    holed.loc["2004Q3", "u"] = np.nan
    other = holed.copy()
    other.iloc[-2:] += 5
    first, second = (jdss.track("y", t, start=-6, **RUN | options | {"draws": 40}) for t in (holed, other))
    assert first.coef.iloc[:-2].equals(second.coef.iloc[:-2]) and not first.coef.equals(second.coef)
    assert first.scores.iloc[:-2].equals(second.scores.iloc[:-2]) and first.scores["log_score"].notna().all()


def test_an_update_of_a_loaded_fit_is_a_fit_to_all_the_data(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    newer = jdss.load(tmp_path / "fit.nc").update(TABLE, progress=False)
    assert newer.converged and newer.coef.index.equals(QUARTERS)
    assert_same_posterior(newer.coef.iloc[-1], jdss.fit("y", TABLE, progress=False))
    rows = TABLE.iloc[60:]
    assert fit.update(rows["y"].to_numpy(), rows[["u", "v"]].to_numpy(), progress=False).coef.equals(
        newer.coef
    )
    assert newer.extend(20, progress=False).settings["sweeps"] == newer.settings["sweeps"] + 20


@pytest.mark.slow
def test_a_blank_response_is_nowcast_and_a_late_predictor_widens_the_band(tmp_path):
    table = TABLE.copy()
    table.iloc[-1, 0] = np.nan
    full = jdss.fit("y", table, **RUN).forecast()
    assert full.index.tolist() == [QUARTERS[-1]] and np.isfinite(full.draws).all(axis=None)
    assert full.mean.iloc[0] == pytest.approx(1 + 2 * _u[-1], abs=0.25)
    table.iloc[[20, -1], 1] = np.nan
    (ragged := jdss.fit("y", table, **RUN)).save(tmp_path / "fit.nc")
    late = jdss.load(tmp_path / "fit.nc").forecast()
    assert late.index.equals(full.index) and "'u'" in late.notes[0]
    assert late.sd.iloc[0] == pytest.approx(
        np.hypot(2 * ragged.design.estimated["sd"].iloc[-1], 0.3), rel=0.2
    )
    assert ragged.coef["u"].mean() == pytest.approx(2, abs=0.15)
    supplied = ragged.forecast(pd.DataFrame({"u": [_u[-1]]}, QUARTERS[-1:]))
    assert supplied.sd.iloc[0] < 0.5 and not supplied.notes


def test_a_trend_and_seasons_are_forecast():
    truth = 0.5 * np.arange(64) + 3.0 * (QUARTERS.quarter == 4)
    y = pd.Series(truth + 0.3 * _noise, QUARTERS)
    forecast = jdss.fit(y[:58], trend=True, seasonal=True, **RUN).forecast(steps=6)
    assert forecast.mean.tolist() == pytest.approx(truth[58:], abs=0.6)


def test_contributions_add_up_and_scenarios_plot_together(fit):
    high, low = (fit.forecast(pd.DataFrame({"u": [size] * 3, "v": 0.0})) for size in (2.0, -2.0))
    parts = high.contributions
    assert parts.sum(axis=1).tolist() == pytest.approx(high.mean.tolist())
    assert parts["u"].tolist() == pytest.approx([2 * (2 - _u[:60].mean())] * 3, abs=0.3)
    assert parts[["v", "past errors"]].abs().max(axis=None) < 0.05
    assert len(jdss.plot_scenarios({"high": high, "low": low}).axes[0].lines) == 3


def test_sums_come_from_the_joint_draws(fit):
    forecast = fit.forecast(pd.DataFrame({"u": [1.0] * 5, "v": 0.0}))
    assert forecast.cumulative().draws.equals(forecast.draws.cumsum(axis=1))
    assert forecast.cumulative().sd.tolist() == pytest.approx(
        forecast.draws.cumsum(axis=1).std(ddof=0).tolist()
    )
    yearly = forecast.year_on_year().draws.to_numpy()
    assert yearly[:, 0] == pytest.approx(TABLE["y"].iloc[57:60].sum() + forecast.draws.iloc[:, 0].to_numpy())
    assert yearly[:, 4] == pytest.approx(forecast.draws.iloc[:, 1:].sum(axis=1).to_numpy())
    with pytest.raises(ValueError, match="no FRED code"):
        forecast.levels()


def fred_table(path, levels, code):
    rows = (
        f"{3 * q.quarter}/1/{q.year},{value!r}" for q, value in zip(QUARTERS, levels.tolist(), strict=True)
    )
    path.write_text("\n".join(["sasdate,p", "factors,1", f"transform,{code}", *rows]))
    return jdss.read_table(path)


LEVELS = 100 * np.exp(np.cumsum(0.01 + 0.003 * _noise))


@pytest.mark.parametrize("code", range(1, 8))
def test_undoing_a_code_gives_back_the_file(code, tmp_path):
    coded = fred_table(tmp_path / "fred.csv", LEVELS, code)["p"].to_numpy()
    assert undo(code, LEVELS[:60], coded[None, -4:])[0] == pytest.approx(LEVELS[60:])


def test_a_fred_series_is_forecast_in_levels_and_year_on_year(tmp_path):
    forecast = jdss.fit(
        "p", fred_table(tmp_path / "fred.csv", LEVELS, 6), own_lags=1, end="2004Q4", **RUN
    ).forecast(steps=4)
    levels = forecast.levels()
    assert levels.mean.tolist() == pytest.approx(LEVELS[60:], rel=0.03) and levels.plot()
    assert forecast.year_on_year().draws.to_numpy() == pytest.approx(
        np.log(levels.draws.to_numpy() / LEVELS[56:60])
    )


def test_a_fan_takes_each_horizon_from_its_own_regression():
    table = TABLE.assign(y=TABLE["y"].shift(2)).iloc[2:]
    fan = jdss.fan("y", table, steps=3, **RUN)
    assert fan.index.equals(pd.period_range("2006Q1", periods=3, freq="Q")) and fan.plot()
    assert fan.sd.iloc[1] < 0.3 * fan.sd.iloc[[0, 2]].min()
    assert fan.mean.iloc[1] == pytest.approx(1 + 2 * _u[-1], abs=0.25)
    with pytest.raises(ValueError, match="joint draws"):
        fan.cumulative()

"""Gaps in predictors, joined tables, calendars and further periods."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import jdss
from jdss.data.design import build_design
from jdss.data.estimates import estimate
from jdss.data.future_rows import periods_ahead
from jdss.data.history import updated

QUARTERS = pd.period_range("2000Q2", periods=48, freq="Q")
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 3)), QUARTERS, ["y", "u", "v"])


def design(table=TABLE, **options):
    return build_design("y", table, **{"missing": "estimate"} | options)


def test_estimates_cover_as_often_as_they_claim():
    rng, errors = np.random.default_rng(1), []
    for _ in range(200):
        factor, own = rng.normal(size=(2, 120))
        own = np.convolve(own, 0.8 ** np.arange(40))[:120]
        table = np.column_stack([factor + own, factor[:, None] + 0.3 * rng.normal(size=(120, 3))])
        holed = table.copy()
        holed[[50, 80, 81, 119], 0] = np.nan
        means, deviations = estimate(holed)
        errors.append((table - means)[[50, 80, 119], 0] / deviations[[50, 80, 119], 0])
    assert np.std(errors, axis=0) == pytest.approx(1, abs=4 / np.sqrt(2 * 200))


def test_a_hole_is_estimated_and_named():
    holed = TABLE.copy()
    holed.loc["2005Q1", "u"] = np.nan
    made = design(holed, lags=2)
    assert made.estimated[["time", "predictor"]].astype(str).to_numpy().tolist() == [
        ["2005Q2", "u_lag1"],
        ["2005Q3", "u_lag2"],
    ]
    assert len(made.y) == 46 and any("estimated" in note and "2005Q2" in note for note in made.notes)
    with pytest.raises(ValueError, match="only a dynamic fit"):
        made.known()


def test_lags_differ_by_predictor():
    made = design(lags={"u": [0, 4], "*": 1})
    assert made.X.columns.tolist() == ["u", "u_lag4", "v_lag1"]
    assert made.X["u_lag4"].equals(TABLE["u"].shift(4).iloc[4:].rename("u_lag4"))
    with pytest.raises(ValueError, match="'w'"):
        design(lags={"w": 1})


def test_the_trend_and_the_seasons_go_on_into_forecasts():
    made = design(TABLE[["y"]], trend=True, seasonal=True)
    rows = periods_ahead(made, None, 5).rows
    assert rows["trend"].tolist() == [49, 50, 51, 52, 53]
    for table in (made.X, rows):
        assert (table["season_3"] == (table.index.quarter == 3)).all()


@given(
    st.integers(20, 46),
    st.sampled_from(
        [{}, {"lags": 2, "own_lags": 1}, {"horizon": 3, "own_lags": 2}, {"lags": {"u": [0, 3], "v": [2]}}]
    ),
    st.booleans(),
    st.booleans(),
)
def test_an_updated_design_is_that_of_the_longer_table(cut, options, whole, calendar):
    options = options | {"trend": calendar, "seasonal": calendar}
    newer = updated(design(TABLE.iloc[:cut], **options), TABLE if whole else TABLE.iloc[cut:], None)
    expected = design(**options)
    pd.testing.assert_frame_equal(newer.table, expected.table)
    pd.testing.assert_frame_equal(newer.future, expected.future)


def test_revisions_are_used_and_named_and_nothing_new_is_refused():
    revised, old = TABLE.copy(), design(TABLE.iloc[:40], lags=1)
    revised.loc["2004Q1", "u"] = 9.0
    newer = updated(old, revised, None)
    assert newer.X.loc["2004Q2", "u_lag1"] == 9 and any("revised" in n and "2004Q1" in n for n in newer.notes)
    with pytest.raises(ValueError, match="nothing new"):
        updated(old, TABLE.iloc[:40], None)
    with pytest.raises(ValueError, match="2010Q2"):
        updated(old, TABLE.iloc[42:], None)


def test_a_scenario_is_written_in_the_series_before_lags():
    made = design(lags=2)
    rows, doubts, _, notes = periods_ahead(made, pd.DataFrame({"u": [5.0, 6.0]}), None)
    assert rows["u_lag1"].tolist() == [TABLE["u"].iloc[-1], 5, 6] and rows["u_lag2"].iloc[-1] == 5
    assert (doubts[:, made.names.index("v_lag1")] > 0).tolist() == [False, True, True]
    assert "v_lag1" in notes[0]


def test_months_join_quarters_and_an_incomplete_quarter_stays():
    months = pd.DataFrame({"m": np.arange(146.0)}, pd.period_range("2000-04", periods=146, freq="M"))
    joined = jdss.join([TABLE, months])
    assert joined.loc["2000Q3", ["m_m1", "m_m2", "m_m3"]].tolist() == [3, 4, 5]
    assert joined.iloc[-1].notna().tolist() == [False, False, False, True, True, False]
    means = jdss.join([TABLE, months], finer="mean")["m"]
    assert means.iloc[1] == 4 and np.isnan(means.iloc[-1])
    with pytest.raises(ValueError, match="no dates"):
        jdss.join([TABLE, months.reset_index(drop=True)])

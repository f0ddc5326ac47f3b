import json
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from jdss.data.design import build_design
from jdss.systems.data import build_system


def make_table(periods=12):
    values = np.random.default_rng(0).normal(size=(periods, 3))
    index = pd.period_range("2000Q1", periods=periods, freq="Q")
    return pd.DataFrame(values, index=index, columns=["infl", "gdp", "rate"])


def changed(name, rows, value):
    table = make_table().astype({name: object if isinstance(value, str) else float})
    table.iloc[rows, table.columns.get_loc(name)] = value
    return table


TABLE = make_table()
Y, X = TABLE["infl"], TABLE[["gdp", "rate"]]


@pytest.mark.parametrize(
    ("predictors", "names"), [(X.to_numpy(), ["x1", "x2"]), (X["gdp"].tolist(), ["x1"]), (None, [])]
)
def test_arrays_get_default_names(predictors, names):
    design = build_design(Y.to_numpy(), predictors)
    assert (design.y.name, list(design.X.columns), design.notes) == ("y", names, ())
    assert design.X.index.equals(pd.RangeIndex(12))
    assert len(design.future) == 0


@pytest.mark.parametrize("arguments", [(Y, X), ("infl", TABLE), ("infl ~ .", TABLE), (Y[::-1], X[::-1])])
def test_every_form_gives_the_same_design(arguments):
    design = build_design(*arguments)
    pd.testing.assert_series_equal(design.y, Y)
    pd.testing.assert_frame_equal(design.X, X)
    assert design.intercept


def test_timestamps_and_nullable_types_carry_through():
    table = TABLE.to_timestamp().assign(up=TABLE["gdp"].to_numpy() > 0).convert_dtypes()
    table.iloc[3, 0] = pd.NA
    design = build_design("infl", table)
    assert design.X.index.equals(table.index)
    assert set(design.X.dtypes) == {np.dtype(float)}
    assert design.y.isna().tolist() == [row == 3 for row in range(12)]


def test_a_date_column_dates_the_rows_and_other_text_is_passed_over():
    table = TABLE.assign(quarter=TABLE.index.astype(str), remark="ok").reset_index(drop=True)[::-1]
    design = build_design("infl ~ . - quarter", table, start="2001")
    assert list(design.X.columns) == ["gdp", "rate"]
    assert design.y.to_dict() == Y["2001":].rename(str).to_dict()
    assert "'remark'" in design.notes[-1]


@pytest.mark.parametrize("formula", ["infl ~ . - rate - 1", "infl ~ 0 + gdp"])
def test_a_formula_can_remove_the_intercept(formula):
    design = build_design(formula, TABLE)
    assert (design.intercept, list(design.X.columns)) == (False, ["gdp"])


@pytest.mark.parametrize("name", ["S&P 500", "<b>", "=SUM(A1)", "région", "a:b", "Mkt-RF"])
def test_odd_names_work_in_formulas(name):
    table = TABLE.rename(columns={"gdp": name})
    design = build_design(f"infl ~ `{name}` + exp(`{name}`) + `{name}`:rate", table)
    assert design.X.columns[0] == name
    np.testing.assert_allclose(design.X, np.column_stack([X.gdp, np.exp(X.gdp), X.gdp * X.rate]))
    assert list(build_design(f"`{name}` ~ .", table).X.columns) == ["infl", "rate"]


def test_categories_are_coded_against_the_intercept_and_a_missing_one_is_a_gap():
    table = TABLE.assign(era=["a", "b", "c"] * 4)
    design = build_design("infl ~ C(era) + poly(gdp, 2)", table)
    assert design.X.shape[1] == 4
    assert design.X["C(era)[T.b]"].tolist() == [0, 1, 0] * 4
    table.iloc[4, -1] = None
    with pytest.raises(ValueError, match=r"missing values.*2001Q1"):
        build_design("infl ~ C(era)", table)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(lags=st.integers(1, 3), own=st.integers(0, 3), horizon=st.integers(1, 4), last=st.integers(12, 19))
def test_lagged_and_future_rows_match_a_shift_of_the_past(lags, own, horizon, last):
    table = make_table(20)
    design = build_design("infl", table, lags=lags, own_lags=own, horizon=horizon, end=table.index[last])
    past = table.iloc[: last + 1].reindex(pd.period_range("2000Q1", periods=last + 1 + horizon, freq="Q"))
    recipe = json.loads(json.dumps(design.recipe))
    expected = {c["name"]: past[c["source"]].shift(c["lag"]) for c in recipe["columns"]}
    pd.testing.assert_frame_equal(pd.concat([design.X, design.future]), pd.DataFrame(expected).dropna())
    assert [c["lag"] for c in recipe["columns"] if c["own"]] == list(range(horizon, horizon + own))
    assert (design.X.shape[1], len(design.future)) == (own + 2 * lags, horizon)


def test_lags_reach_back_before_the_start():
    design = build_design("infl", TABLE, columns=["gdp"], lags=[0, 4], start="2001Q1", end=2001)
    assert design.X["gdp_lag4"].tolist() == X["gdp"].iloc[:4].tolist()
    assert design.X["gdp"].tolist() == X["gdp"].iloc[4:8].tolist()
    assert design.notes == ()


def test_the_lagged_response_among_the_predictors_is_an_own_lag():
    design = build_design(Y, TABLE, lags=1, own_lags=2, exclude="rate")
    assert {c["name"]: c["own"] for c in design.recipe["columns"]} == {
        "infl_lag1": True,
        "infl_lag2": True,
        "gdp_lag1": False,
    }


def test_gaps_in_the_response_stay():
    design = build_design("infl", changed("infl", [0, 5, 6, 11], np.nan))
    assert np.flatnonzero(design.y.isna()).tolist() == [0, 5, 6, 11]
    pd.testing.assert_frame_equal(design.X, X)


def test_trim_keeps_the_longest_stretch_and_drop_removes_the_series():
    table = changed("gdp", [0, 1, 9], np.nan)
    trimmed = build_design("infl", table, missing="trim")
    pd.testing.assert_frame_equal(trimmed.X, X.iloc[2:9])
    assert "2000Q3 to 2002Q1" in trimmed.notes[0]
    dropped = build_design("infl", table, lags=2, missing="drop")
    assert list(dropped.X.columns) == ["rate_lag1", "rate_lag2"]
    assert "gdp" in dropped.notes[-1]


@pytest.mark.parametrize(("lags", "gaps"), [(None, ["2001Q2"]), (1, ["2001Q2", "2001Q3"])])
def test_a_skipped_period_is_a_gap(lags, gaps):
    design = build_design("infl", TABLE.drop(TABLE.index[5]), lags=lags)
    whole = build_design("infl", TABLE, lags=lags)
    observed = design.y.notna()
    assert design.y.index[~observed].astype(str).tolist() == gaps
    pd.testing.assert_frame_equal(design.X[observed], whole.X[observed])
    assert np.isfinite(design.X.to_numpy()).all()
    assert design.recipe["placeholder_rows"] == [5]
    assert all(gap in " ".join(design.notes) for gap in gaps)


def test_a_ragged_edge_leaves_no_future_row_and_says_why():
    design = build_design("infl", changed("gdp", 11, np.nan), lags=1)
    assert (len(design.X), len(design.future)) == (11, 0)
    assert "'gdp_lag1' (2003Q1)" in design.notes[-1]


@pytest.mark.parametrize(
    ("y", "predictors", "options", "message"),
    [
        (Y[:10], X, {}, "y has 10 rows but X has 12"),
        (Y, X.shift(1, freq="Q"), {}, "different indexes.*2000Q1.*2000Q2"),
        (TABLE, X, {}, "one series"),
        (Y, np.ones((12, 2, 2)), {}, r"shape \(12, 2, 2\)"),
        (Y, X.assign(era="old"), {}, "'era' holds 'old' at 2000Q1"),
        ("infl", changed("gdp", 2, "n.b."), {}, "'gdp' holds 'n.b.' at 2000Q3"),
        ("infl", changed("rate", 3, np.inf), {}, "'rate' is infinite at 2000Q4"),
        ("infl", changed("infl", 3, -np.inf), {}, "'infl' is infinite at 2000Q4"),
        ("infl", changed("gdp", [0, 1, 9], np.nan), {}, r"'gdp' \(2000Q1 to 2000Q2, 2002Q2\).*trim.*drop"),
        ("infl", changed("gdp", slice(0, 10), np.nan), {"missing": "trim"}, "too few periods"),
        ("infl", TABLE.assign(infl=2.0), {}, "'infl' is constant"),
        ("infl", TABLE.assign(infl=np.nan), {}, "missing in every period"),
        ("infl", TABLE, {"start": "2002Q3"}, "2 observed"),
        ("infl", TABLE, {"start": "2010"}, "no period lies between"),
        ("infl", TABLE, {"end": "soon"}, "end='soon' is not a period"),
        ("infl", TABLE.rename(columns={"rate": "gdp"}), {}, "duplicate column name 'gdp'"),
        ("infl", TABLE.iloc[[0, 1, 1, 2]], {}, "duplicate date 2000Q2"),
        ("Infl", TABLE, {}, "did you mean 'infl'.*case"),
        ("infl ~ . - rates", TABLE, {}, "did you mean 'rate'"),
        ("infl ~ log(GDP)", TABLE, {}, "did you mean 'gdp'"),
        ("infl ~ gdp +* rate", TABLE, {}, "cannot read the formula"),
        ("infl + gdp ~ rate", TABLE, {}, "one response"),
        ("infl ~ .", TABLE.rename(columns={"gdp": 1}), {}, "column named '1'"),
        ("infl ~ gdp", TABLE, {"columns": ["rate"]}, "not both"),
        ("infl", X.to_numpy(), {}, "must be the table"),
        (Y, X.assign(one=1), {}, "'one' is constant.*intercept"),
        (Y, X.assign(dummy=0), {"intercept": False}, "'dummy' is constant at zero"),
        (Y.shift(-1), X.assign(dummy=[0] * 11 + [1]), {}, "'dummy' is constant at zero"),
        (Y, X.rename(columns={"gdp": "intercept"}), {}, "reserved"),
        (Y, TABLE, {}, "'infl' is the response itself"),
        (Y, None, {"intercept": False}, "no predictors and no intercept"),
        (Y, X, {"lags": -1}, "lags must be a whole number"),
        (Y, X, {"lags": 10}, "a lag of 10 leaves"),
        (Y, X, {"lags": [0, 1], "horizon": 2}, "lag 0 is not known"),
        (Y, X, {"missing": "fill"}, "missing must be one of"),
    ],
)
def test_bad_input_is_named_in_one_line(y, predictors, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        build_design(y, predictors, **options)
    assert "\n" not in str(caught.value)


def test_ten_thousand_columns_take_little_time():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 10_000))).add_prefix("v")
    started = time.process_time()
    design = build_design("v0 ~ . - v1", table, lags=1)
    assert time.process_time() - started < 3
    assert design.X.shape == (239, 9_998)


@pytest.mark.parametrize(("rows", "value"), [([7], 1000), ([7, 8], -1000), ([7], 1e300)])
def test_a_cell_absurdly_far_out_gets_a_note(rows, value):
    table = make_table(200)
    table.iloc[rows, 1] = value
    (note,) = build_design("infl", table).notes
    assert "usual range" in note and "'gdp' (2001Q4" in note and "rate" not in note
    assert any("'gdp' (2001Q4" in note for note in build_system(table).notes)


def test_wild_periods_dummies_trends_and_unused_cells_get_no_note():
    table = make_table(200).assign(rare=0.0, growing=1.05 ** np.arange(200))
    table.iloc[100, 1:4] = 25, -25, 1
    table.iloc[50, :2] = np.nan, 1000
    assert not any("usual range" in note for note in build_design("infl", table).notes)

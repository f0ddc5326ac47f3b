"""What a user does with a forecast."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from forecast_cases import PERIODS, SHORT, example

import jdss
from jdss.data.design import build_design
from jdss.data.future_rows import future_rows
from jdss.results.style import as_png

Y, X = example(PERIODS + 4)
NEW = X[PERIODS:]


@pytest.fixture(scope="module")
def fit():
    return jdss.fit(Y[:PERIODS], X[:PERIODS], **SHORT)


def test_the_seed_decides_the_forecast(fit):
    pd.testing.assert_frame_equal(fit.forecast(NEW, seed=3).draws, fit.forecast(NEW, seed=3).draws)
    assert not (fit.forecast(NEW, seed=3).draws == fit.forecast(NEW, seed=4).draws).any(axis=None)


def test_two_scenarios_share_a_starting_state(fit):
    other = NEW.copy()
    other.iloc[1] *= 2
    first, second = fit.forecast(NEW), fit.forecast(other)
    assert np.array_equal(first.draws.iloc[:, 0], second.draws.iloc[:, 0])
    change = (first.mean - second.mean).abs()
    assert change.iloc[0] == 0 and change.iloc[2:].max() < change.iloc[1] / 20


@pytest.mark.parametrize("row", [NEW[:1], NEW.iloc[0], NEW.iloc[0].to_dict(), NEW.to_numpy()[0]])
def test_one_row(fit, row):
    forecast = fit.forecast(row)
    assert forecast.index.astype(str).tolist() == ["2000Q1"]
    assert forecast.draws.shape == (60, 1)
    assert forecast.log_score(Y.iloc[PERIODS]) == fit.forecast(NEW).log_score(Y).iloc[0]


def test_a_table_that_starts_inside_the_sample_gives_the_periods_after_it(fit):
    pd.testing.assert_frame_equal(fit.forecast(X[30:]).draws, fit.forecast(NEW).draws)
    pd.testing.assert_frame_equal(fit.forecast(X, steps=2).draws, fit.forecast(NEW[:2]).draws)


def test_outcomes_are_matched_by_date_in_any_form(fit):
    forecast, dated = fit.forecast(NEW), X.assign(y=Y).to_timestamp(how="end")[::-1]
    for outcomes in dated["y"], dated.reset_index(), pl.from_pandas(dated.reset_index()):
        pd.testing.assert_frame_equal(forecast.score(outcomes), forecast.score(Y[PERIODS:].to_numpy()))


def test_a_loaded_fit_forecasts_the_same(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(jdss.load(tmp_path / "fit.nc").forecast(NEW).draws, fit.forecast(NEW).draws)


def test_one_draw_of_one_chain(fit):
    single = replace(fit, draws={name: array[:1, :1] for name, array in fit.draws.items()})
    assert np.isfinite(single.forecast(NEW).score(Y)).all(axis=None)


def test_a_missing_outcome_has_no_score(fit):
    scores = fit.forecast(NEW[:2]).score([np.nan, 400.0])
    assert scores.iloc[0].isna().all() and scores.iloc[1].notna().all()


def test_the_fan_ends_at_the_interval(fit):
    forecast = fit.forecast(NEW)
    figure = replace(forecast, history=forecast.history.rename("$a_$")).plot(history=12)
    outline = figure.axes[0].collections[0].get_paths()[0].vertices
    assert set(outline[outline[:, 0] == 15, 1]) == {end.iloc[-1] for end in forecast.interval(0.9)}
    assert as_png(figure).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.forecast(), "supply new values of 'x1', 'x2'"),
        (lambda fit: fit.forecast(4), "write steps=4"),
        (lambda fit: fit.forecast(NEW, steps=9), "only 4 row"),
        (lambda fit: fit.forecast(NEW, steps=0), "steps must be"),
        (lambda fit: fit.forecast(NEW, steps=10**9), "past the limit"),
        (lambda fit: fit.forecast(NEW, seed=-1), "seed must be"),
        (lambda fit: fit.forecast(NEW.rename(columns={"x2": "x22"})), "lacks the predictors 'x2'"),
        (lambda fit: fit.forecast(NEW[1:]), "2000Q2 where 2000Q1 is due"),
        (lambda fit: fit.forecast(X[30:PERIODS]), "all lie inside the sample, which ends at 1999Q4"),
        (lambda fit: fit.forecast(NEW).score(Y[:4]), "no row for 2000Q1"),
        (lambda fit: fit.forecast(NEW * 1e200), "overflows"),
        (lambda fit: fit.forecast(NEW).log_score([1.0]), "1 value.* 4 period"),
        (lambda fit: fit.forecast(NEW).interval(90), "level must be"),
    ],
)
def test_bad_input_is_named(fit, call, message):
    with pytest.raises(ValueError, match=message):
        call(fit)


def test_own_lags_are_filled_in_beside_supplied_predictors():
    design = build_design(Y, X, own_lags=2, end="1999Q4")
    rows = future_rows(design, NEW[:3], None)
    last, before = Y["1999Q4"], Y["1999Q3"]
    expected = [[last, before], [np.nan, last], [np.nan, np.nan]]
    np.testing.assert_array_equal(rows[["y_lag1", "y_lag2"]], expected)
    np.testing.assert_array_equal(rows[["x1", "x2"]], NEW[:3])


def test_an_own_lag_in_a_gap_is_refused():
    design = build_design(Y.mask(Y.index == Y.index[-1]), own_lags=1)
    with pytest.raises(ValueError, match="needs 'y_lag1', but 'y' is missing"):
        future_rows(design, None, 2)


def test_a_formula_is_applied_to_raw_columns():
    table = X.assign(y=Y, side=["a", "b"] * 22)[:PERIODS]
    design = build_design("y ~ x1 + log(x2) + x1:x2 + C(side, levels=['a', 'b'])", table)
    rows = future_rows(design, {"x1": 3.0, "x2": 2.0, "side": "b"}, None)
    np.testing.assert_allclose(rows, [[3.0, np.log(2.0), 6.0, 1.0]])


SIDES = X.assign(y=Y, side=["a", "b", "c", "c"] * 11)


def test_a_term_that_needs_the_fitted_table_is_refused():
    with pytest.raises(ValueError, match="not plain arithmetic on one row"):
        future_rows(build_design("y ~ scale(x1)", SIDES[:PERIODS]), SIDES[PERIODS:], None)


@pytest.mark.parametrize("term", ["C(side)", "C(side, levels=['a', 'b', 'c'])", "C(side, contr.sum):x1"])
def test_new_rows_are_coded_by_the_fitted_categories(term):
    design, whole = (build_design(f"y ~ {term}", table) for table in (SIDES[:PERIODS], SIDES))
    pd.testing.assert_frame_equal(future_rows(design, SIDES[PERIODS : PERIODS + 2], None), whole.X[-4:-2])
    for sides in ["a", "b", "c", "d"], ["A", "b", "c", "c"]:
        with pytest.raises(ValueError, match=r"has the category '[dA]' at 2000Q.*knows only 'a', 'b', 'c'"):
            future_rows(design, SIDES[PERIODS:].assign(side=sides), None)


def test_a_fit_that_did_not_keep_its_categories_needs_them_named():
    design = build_design("y ~ C(side)", SIDES[:PERIODS])
    del design.recipe["categories"]
    with pytest.raises(ValueError, match="levels="):
        future_rows(design, SIDES[PERIODS:].assign(side=["A", "b", "c", "c"]), None)


def test_an_undated_table_is_known_by_its_response_alone():
    table = Y.reset_index(drop=True).to_frame()
    assert future_rows(build_design("y", table[:PERIODS], own_lags=1), table, None).index.tolist() == [
        40,
        41,
        42,
        43,
    ]

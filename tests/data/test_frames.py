"""polars and Arrow tables give what the same pandas table gives."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jdss
from jdss.data.design import build_design
from jdss.systems.data import build_system

DATES = pd.date_range("2000-01-01", periods=24, freq="QS", name="date")
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 3)), DATES, ["y", "b", "a"])
KINDS = {
    "pandas": lambda table: table,
    "polars": pl.from_pandas,
    "polars days": lambda table: pl.from_pandas(table).cast({pl.Datetime: pl.Date}),
    "lazy polars": lambda table: pl.from_pandas(table).lazy(),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
}
pytestmark = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def test_names_and_dates_are_kept(kind):
    backwards = TABLE[::-1].reset_index()
    for y, X in [
        ("y", backwards),
        ("y ~ .", backwards),
        (pl.from_pandas(backwards["y"]), backwards.drop(columns="y")),
        (pa.chunked_array([backwards["y"]]), backwards.drop(columns="y")),
    ]:
        design = build_design(y, kind(X))
        assert design.names == ["intercept", "b", "a"] and "'date' is taken as time" in design.notes[0]
        assert design.y.index.tolist() == DATES.tolist()
        np.testing.assert_array_equal(np.column_stack([design.y, design.X]), TABLE)
    np.testing.assert_array_equal(build_system(kind(backwards)).table, TABLE)


def test_a_forecast_goes_by_name_and_date(kind):
    fit = jdss.fit_static("y", kind(TABLE[:20].reset_index()), prior="conjugate")
    forecast = fit.forecast(kind(TABLE[["a", "b"]][18:].reset_index()))
    assert forecast.index.tolist() == DATES[20:].tolist()
    np.testing.assert_allclose(forecast.mean, fit.coef["intercept"] + TABLE[["b", "a"]][20:] @ fit.coef[1:])


def test_a_backtest_takes_the_table(kind):
    options = {"priors": [], "benchmarks": "random-walk", "start": -2, "progress": False}
    scores = jdss.compare("y ~ exp(a)", kind(TABLE.reset_index()), **options).scores["random-walk"]
    assert scores["mean"].to_dict() == TABLE["y"].shift()[-2:].to_dict()


def test_a_column_of_dates_with_a_slip_is_refused(kind):
    table = TABLE.reset_index(drop=True).assign(
        when=DATES.strftime("%Y-%m-%d").str.replace("2003-04", "2003-40")
    )
    table = kind(table)
    with pytest.raises(ValueError, match="column 'when': cannot read '2003-40-01'"):
        build_design("y", table)
    assert build_design("y", table, exclude="when").names == ["intercept", "b", "a"]

import numpy as np
import pandas as pd
import pytest

from jdss.data import future
from jdss.data.future import next_periods

QUARTERS = pd.period_range("2000Q1", periods=4, freq="Q")


def new_rows(names, rows, index):
    return future.new_rows(names, rows, pd.DataFrame(0.0, index, names))


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (QUARTERS, ["2001Q1", "2001Q2"]),
        (QUARTERS.astype(str), ["2001Q1", "2001Q2"]),
        (pd.period_range("2000-01", periods=3, freq="6M"), ["2001-07", "2002-01"]),
        (pd.RangeIndex(5), ["5", "6"]),
        (pd.Index([1990, 1995, 2000]), ["2005", "2010"]),
        (pd.to_datetime(["2020-01-31", "2020-02-29"]), ["2020-03-31", "2020-04-30"]),
        (pd.to_datetime(["2020-04-01", "2020-07-01"]), ["2020-10-01", "2021-01-01"]),
        (pd.to_datetime(["2024-01-05", "2024-01-11", "2024-01-12"]), ["2024-01-15", "2024-01-16"]),
        (pd.to_datetime(["2024-01-05", "2024-01-12"]), ["2024-01-19", "2024-01-26"]),
        (pd.Index(["first", "second"]), ["+1", "+2"]),
    ],
)
def test_next_periods_keep_the_spacing(index, expected):
    assert next_periods(index, 2).astype(str).tolist() == expected
    assert len(next_periods(index, 0)) == 0


@pytest.mark.parametrize(
    "rows",
    [
        [1, 2],
        np.array([[1.0, 2.0]]),
        {"b": 2, "a": 1},
        pd.Series({"b": 2, "a": 1}),
        pd.DataFrame({"remark": ["ok"], "b": [2], "a": [1]}),
    ],
)
def test_one_row_follows_the_sample(rows):
    expected = pd.DataFrame({"a": [1.0], "b": [2.0]}, index=QUARTERS[-1:] + 1)
    pd.testing.assert_frame_equal(new_rows(["a", "b"], rows, QUARTERS), expected)


def test_a_vector_is_many_periods_of_a_single_predictor():
    assert new_rows(["a"], [1, 2, 3], pd.RangeIndex(9))["a"].to_dict() == {9: 1, 10: 2, 11: 3}


def test_dated_rows_keep_their_dates():
    frame = pd.DataFrame({"a": [1.0, 2.0]}, index=QUARTERS[:2] + 8)
    pd.testing.assert_frame_equal(new_rows(["a"], frame[::-1], QUARTERS), frame)
    assert new_rows(["a"], frame.iloc[1].astype(float), QUARTERS).index.tolist() == [frame.index[1]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([1, 2, 3], "3 columns but the model has 2"),
        ({"a": 1, "B": 2}, "lacks the predictors 'b'.*did you mean 'B'"),
        ([1, np.nan], r"'b' \(2001Q1\)"),
        ([np.inf, 1], "'a' is infinite"),
        (np.empty((0, 2)), "no rows"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(ValueError, match=message):
        new_rows(["a", "b"], rows, QUARTERS)


VALUES = np.random.default_rng(0).normal(size=(12, 2))
LABELS = {
    "quarters": pd.period_range("2000Q1", periods=12, freq="Q"),
    "month starts": pd.date_range("2000-01-01", periods=12, freq="MS"),
    "trading days": pd.bdate_range("2024-01-01", periods=12),
    "text dates": pd.period_range("2000Q1", periods=12, freq="Q").astype(str),
    "years": pd.Index(range(2000, 2012), name="year"),
    "row numbers": pd.RangeIndex(12),
    "words": pd.Index(list("abcdefghijkl")),
}


@pytest.mark.parametrize("index", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize("first", [0, 5, 9])
def test_rows_of_the_sample_are_passed_over(index, first):
    table = pd.DataFrame(VALUES, index, ["a", "b"])
    given = table.copy()
    given.iloc[0] = np.nan  # before the sample, as a row that lags use up is
    rows = future.new_rows(["a", "b"], given.iloc[first:], table.iloc[1:10])
    pd.testing.assert_frame_equal(rows, table.iloc[10:], check_freq=False)
    with pytest.raises(ValueError, match="all lie inside the sample"):
        future.new_rows(["a", "b"], table.iloc[first:10], table.iloc[1:10])


def test_an_array_that_repeats_the_sample_is_known_by_its_values():
    sample = pd.DataFrame(VALUES, LABELS["quarters"], ["a", "b"])[:10]
    np.testing.assert_array_equal(future.new_rows(["a", "b"], VALUES[4:], sample), VALUES[10:])
    assert len(future.new_rows(["a", "b"], VALUES[[9, 9, 9, 10]], sample)) == 4
    seasons = pd.DataFrame({"a": [1.0, 0, 0, 0] * 3}, LABELS["quarters"])
    assert len(future.new_rows(["a"], [1.0, 0, 0, 0] * 4, seasons)) == 16


def test_a_month_is_in_the_sample_whichever_day_names_it():
    table = pd.DataFrame(VALUES, LABELS["month starts"], ["a", "b"])
    rows = future.new_rows(["a", "b"], table.shift(freq="ME"), table[:10])
    np.testing.assert_array_equal(rows, VALUES[10:])


@pytest.mark.parametrize("labels", ["quarters", "years", "row numbers"])
def test_a_timeless_model_may_predict_any_period(labels):
    table = pd.DataFrame(VALUES, LABELS[labels], ["a", "b"])
    sample = table.iloc[[0, 2, 3, 5, 6, 8]]
    for given, expected in ([2, 3], [2, 3]), ([1, 4, 7, 9], [1, 4, 7, 9]), ([6, 7, 8, 9, 10], [9, 10]):
        rows = future.new_rows(["a", "b"], table.iloc[given], sample, timeless=True)
        pd.testing.assert_frame_equal(rows, table.iloc[expected])
    np.testing.assert_array_equal(future.new_rows(["a", "b"], VALUES, table[:9], timeless=True), VALUES[9:])

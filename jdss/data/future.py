"""The periods after a sample, and the predictors and outcomes that a user supplies for them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from jdss.data.columns import (
    as_array,
    as_numbers,
    locate,
    non_numeric,
    numbers_in,
    quoted,
    require_known,
    row_name,
    with_text_names,
)
from jdss.data.dates import dates_of
from jdss.data.frames import as_pandas, with_dates
from jdss.data.periods import as_periods, following_dates, is_dated, require_distinct

_FEWEST_REPEATED = 3  # rows; a scenario may well begin with the last values


def next_periods(index: pd.Index, n: int) -> pd.Index:
    """The `n` labels after `index`: dates or numbers at its usual spacing, or else `+1`, `+2`, ..."""
    dates = dates_of(index)
    if dates is not None:
        periods = None if is_dated(index) else as_periods(dates)
        return following_dates(dates if periods is None else periods, n)
    if index.dtype.kind not in "iuf":
        return pd.Index([f"+{step + 1}" for step in range(n)], name=index.name)
    steps = np.diff(index.to_numpy())
    step = steps.min() if steps.size and steps.min() > 0 else 1
    last = index[-1] if steps.size == 0 or steps.min() > 0 else index.max()
    return pd.Index(last + step * np.arange(1, n + 1), name=index.name)


def as_table(X_new: Any) -> Any:
    """Any table or mapping of columns as a DataFrame, indexed by its dates if a column holds them."""
    X_new = as_pandas(X_new)
    if isinstance(X_new, Mapping):
        one_row = all(np.ndim(value) == 0 for value in X_new.values())
        X_new = pd.DataFrame([X_new] if one_row else {name: as_pandas(v) for name, v in X_new.items()})
    return with_dates(with_text_names(X_new))[0] if isinstance(X_new, pd.DataFrame) else X_new


def new_rows(names: Sequence[str], X_new: Any, sample: pd.DataFrame, timeless: bool = False) -> pd.DataFrame:
    """Checked predictors for the periods to forecast, as float64 columns in the order of `names`.

    Tables, mappings and a Series indexed by name are matched by name; arrays by position. Rows up to the end
    of the fitted table `sample` are passed over. A `timeless` model can predict any period, so it passes them
    over only in a table that runs on across that end. The rest keep their own labels unless those are row
    numbers, which follow the sample's.
    """
    names, index = list(names), sample.index
    frame = _as_rows(names, as_table(X_new))
    if len(frame) == 0:
        raise ValueError("X_new has no rows")
    absent = pd.Index(names).difference(frame.columns, sort=False).tolist()
    if absent:
        try:
            require_known(absent, frame.columns.tolist())
        except ValueError as error:
            raise ValueError(f"X_new lacks the predictors {quoted(absent)} ({error})") from None
    if (dates := dates_of(frame.index, strict=True)) is not None:
        require_distinct(dates)
        frame = frame.iloc[dates.argsort()]
    old = in_sample(frame, sample)
    if not timeless or (not old.all() and reaches(frame, sample)):
        frame = _later(frame, old, index)
    frame, labels = frame[names], frame.index
    if labels.dtype.kind in "iu" and (
        index.dtype.kind not in "iu" or _is_count(labels) or (not timeless and labels.min() <= index.max())
    ):
        frame = frame.set_axis(next_periods(index, len(frame)))
    frame = as_numbers(frame)
    if frame.isna().to_numpy(dtype=bool).any():
        raise ValueError(f"X_new has missing values in {locate(frame.isna())}: a forecast needs them all")
    return frame


def after_sample(rows: pd.DataFrame, sample: pd.DataFrame) -> pd.DataFrame:
    """Those rows that do not belong to the fitted table `sample`."""
    return _later(rows, in_sample(rows, sample), sample.index)


def outcomes(table: pd.DataFrame, periods: pd.Index, what: str) -> pd.DataFrame:
    """The rows for these periods, by date or label. Where the labels cannot say, all the rows."""
    given, wanted = dates_of(table.index), dates_of(periods)
    if given is None or wanted is None:
        return table.loc[periods] if periods.isin(table.index).all() else table
    given, wanted = _alike(given, wanted)
    if not (found := wanted.isin(given)).all():
        raise ValueError(
            f"{what} has no row for {row_name(periods, found.argmin())}: supply it, or pass an array to "
            "match by position"
        )
    return table.set_axis(given).loc[wanted]


def _alike(new: pd.Index, known: pd.Index) -> tuple[pd.Index, pd.Index]:
    """Two sets of dates in one form: periods if either has them, so that a date matches its period."""
    spans = [dates.freq for dates in (known, new) if isinstance(dates, pd.PeriodIndex)]

    def converted(dates: pd.Index) -> pd.Index:
        if isinstance(dates, pd.PeriodIndex):
            return dates.asfreq(spans[0], "start")
        if spans:
            return dates.tz_localize(None).to_period(spans[0])
        return dates if new.tz and known.tz else dates.tz_localize(None)

    return converted(new), converted(known)


def _on_calendar_of(index: pd.Index, labels: pd.Index) -> tuple[pd.Index, pd.Index] | None:
    """`labels` and then `index` as the latter's periods, if both are dates."""
    new, known = dates_of(labels), dates_of(index)
    if new is None or known is None:
        return None
    return _alike(new, known if (periods := as_periods(known)) is None else periods)


def in_sample(rows: pd.DataFrame, sample: pd.DataFrame) -> np.ndarray:
    """Mark the rows up to the sample's end. Their labels tell, unless those may be mere row numbers."""
    labels, index = rows.index, sample.index
    if dates := _on_calendar_of(index, labels):
        new, known = dates
        last = known[-1].end_time if isinstance(known, pd.PeriodIndex) else known[-1]
        return np.asarray((new.start_time if isinstance(new, pd.PeriodIndex) else new) <= last)
    if labels.dtype.kind not in "iuf":
        return np.logical_or.accumulate(labels.isin(index)[::-1])[::-1]
    if index.dtype.kind in "iuf" and index.is_monotonic_increasing and not _is_count(labels):
        named = labels.name is not None and labels.name == index.name
        if named or index[-1] in labels:
            return np.asarray(labels <= index[-1])
    return np.arange(len(rows)) < _end_of_copy(rows, sample)


def reaches(rows: pd.DataFrame, sample: pd.DataFrame) -> bool:
    """Whether the rows hold the sample's last period."""
    labels, index = _on_calendar_of(sample.index, rows.index) or (rows.index, sample.index)
    return index[-1] in labels or _end_of_copy(rows, sample) > 0


def _end_of_copy(rows: pd.DataFrame, sample: pd.DataFrame) -> int:
    """How many rows it takes a column to repeat the sample's last values, from the first row on or in full.

    Values that recur, as dummies and seasons do, could be the same by chance, and count for nothing.
    """
    names = sample.columns.intersection(rows.columns)
    new, known = rows[names].copy(), sample[names].to_numpy(float)
    for name in non_numeric(new):
        new[name] = numbers_in(new[name])
    new, same = new.to_numpy(float, na_value=np.nan), partial(np.isclose, rtol=1e-12, atol=0, equal_nan=True)
    for row, j in np.argwhere(same(new, known[-1]) & (2 * _distinct(known) > len(known)))[::-1].tolist():
        last = known[-(row + 1) :, j]
        if _distinct(last) >= _FEWEST_REPEATED and same(new[: row + 1, j][-len(last) :], last).all():
            return row + 1
    return 0


def _distinct(values: np.ndarray) -> np.ndarray:
    """How many different numbers each column has."""
    steps = np.diff(np.sort(values, axis=0), axis=0)
    return 1 + (steps > 1e-12 * np.abs(np.nan_to_num(values)).max(0)).sum(0)


def _later(rows: pd.DataFrame, old: np.ndarray, index: pd.Index) -> pd.DataFrame:
    if old.all():
        raise ValueError(
            f"the new rows all lie inside the sample, which ends at {row_name(index, -1)}: supply later "
            "periods, end the fit earlier with the end option, or for a scenario pass one row as a dict"
        )
    return rows[~old]


def _is_count(labels: pd.Index) -> bool:
    return labels.name is None and labels.equals(pd.RangeIndex(len(labels)))


def _as_rows(names: list[str], X_new: Any) -> pd.DataFrame:
    if isinstance(X_new, pd.Series):
        if len(names) == 1 and names[0] not in X_new.index.astype(str):
            X_new = X_new.to_frame(names[0])
        elif X_new.index.dtype.kind == "O" or set(names) <= set(X_new.index.astype(str)):
            X_new = X_new.to_frame().T
    if isinstance(X_new, pd.DataFrame):
        return with_text_names(X_new)
    array = as_array([X_new] if np.isscalar(X_new) else X_new, "X_new")
    if array.ndim == 1:
        array = array[:, None] if len(names) == 1 else array[None, :]
    if array.shape[1] != len(names):
        raise ValueError(
            f"X_new has {array.shape[1]} columns but the model has {len(names)} predictors: {quoted(names)}"
        )
    return pd.DataFrame(array, columns=names)


def on_calendar_after(sample: pd.Index, labels: pd.Index) -> pd.Index:
    """The rows' labels. Each row is one step, so dates that skip ahead would get too narrow an interval."""
    known, new = dates_of(sample), dates_of(labels)
    if known is None or new is None or (periods := as_periods(known)) is None:
        return labels
    stamps = new.to_timestamp() if isinstance(new, pd.PeriodIndex) else new.tz_localize(None)
    expected = next_periods(periods, len(new))
    wrong = (stamps < expected.start_time) | (stamps > expected.end_time)
    if stamps[0] >= expected.start_time[0] and wrong.any():
        raise ValueError(
            f"X_new has {row_name(labels, wrong.argmax())} where {expected[wrong.argmax()]} is due: it needs "
            "one row for each period after the sample"
        )
    # A file of one row does not show its frequency, so its date is read as a day.
    return expected if isinstance(sample, pd.PeriodIndex) and not wrong.any() else labels

"""Several tables as one, matched by their dates."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from jdss.data.columns import as_numbers, require_unique, row_name, with_text_names
from jdss.data.dates import dates_of
from jdss.data.frames import as_pandas, text_columns, with_dates
from jdss.data.periods import as_periods, on_calendar
from jdss.data.units import codes_of, mark_codes

FINER = ("split", "mean", "sum", "last")


def join(tables: Iterable[Any], *, finer: str = "split") -> pd.DataFrame:
    """Put dated tables side by side, at the coarsest of their frequencies.

    The result runs from the first period that all have begun to the last that any has. `attrs["notes"]`
    says what was done. Columns of text are left out.

    Args:
        tables: Such as `read_table` gives.
        finer: For months or quarters within a longer period. "split" gives `x_m1`, `x_m2` and `x_m3`, so that
            an incomplete quarter still counts; "mean", "sum" and "last" give one column, which is missing
            while the period is incomplete. Days and weeks cannot be split, and by default are averaged.
    """
    if finer not in FINER:
        raise ValueError(f"finer must be one of {', '.join(FINER)}, not {finer!r}")
    given = [tables] if isinstance(tables, pd.DataFrame) else [*map(as_pandas, tables)]
    if len(given) < 2:
        raise ValueError("give a list of two or more tables to join")
    parts = [
        _dated(pd.DataFrame(table) if isinstance(table, pd.Series) else table, n)
        for n, table in enumerate(given)
    ]
    frequency = max((part.index for part in parts), key=_days).freq
    notes = [note for table in given for note in table.attrs.get("notes", ())]
    codes, levels, columns = dict[str, int](), dict[str, Any](), []
    for n, (table, part) in enumerate(zip(given, parts, strict=True)):
        if part.index.freq == frequency:
            codes |= codes_of(pd.DataFrame(table), part.columns)
            levels |= table.attrs.get("levels", {})
        else:
            part, how = _coarser(part, frequency, finer)
            notes.append(f"Table {n + 1} is at a finer frequency, so each series is {how}.")
        columns.append(part)
    require_unique(name for part in columns for name in part.columns)
    first = max(part.index[0] for part in columns)
    if first > min(part.index[-1] for part in columns):
        raise ValueError("the tables have no period in common")
    joined = pd.concat(columns, axis=1).sort_index().loc[first:]
    mark_codes(joined, codes)
    notes.append(f"Joined {len(given)} tables: {row_name(joined.index, 0)} to {row_name(joined.index, -1)}.")
    joined.attrs |= {"notes": tuple(notes), "levels": levels}
    return joined


def _dated(table: Any, n: int) -> pd.DataFrame:
    """Its numbers, on a `PeriodIndex`. Dates that keep to no calendar are days."""
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"table {n + 1} is a {type(table).__name__}: join takes tables, as read_table makes")
    table = with_dates(with_text_names(table))[0]
    if (dates := dates_of(table.index, strict=True)) is None:
        raise ValueError(f"table {n + 1} has no dates, so its rows cannot be matched")
    table, dates, _ = on_calendar(as_numbers(table.drop(columns=text_columns(table))), dates)
    periods = as_periods(dates)
    if periods is None:
        periods = dates if isinstance(dates, pd.PeriodIndex) else dates.tz_localize(None).to_period("D")
    if periods.has_duplicates:
        raise ValueError(f"table {n + 1} has several rows in one day: make it daily first")
    return table.set_axis(periods)


def _days(index: pd.PeriodIndex) -> int:
    return (index[0].end_time - index[0].start_time).days + 1


def _coarser(table: pd.DataFrame, frequency: Any, finer: str) -> tuple[pd.DataFrame, str]:
    fine, unit = table.index.freq, table.index.freqstr[0].lower()
    periods = table.index.asfreq(frequency)
    if unit not in "mq":
        how = "mean" if finer == "split" else finer
        return table.groupby(periods).agg(how).where(
            table.notna().groupby(periods).any()
        ), f"taken as its {how}"
    full = pd.period_range(periods[0].asfreq(fine, "start"), periods[-1].asfreq(fine, "end"))
    index = full.asfreq(frequency).unique()
    values = table.reindex(full).to_numpy().reshape(len(index), -1, table.shape[1])
    if finer == "split":
        names = [f"{name}_{unit}{k + 1}" for name in table.columns for k in range(values.shape[1])]
        return pd.DataFrame(values.mT.reshape(len(index), -1), index, names), f"split, as in {names[0]!r}"
    summary = values[:, -1] if finer == "last" else getattr(np, finer)(values, axis=1)
    return pd.DataFrame(summary, index, table.columns), f"taken as its {finer}"

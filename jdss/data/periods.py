"""The calendar of a series: its order, its frequency, the periods it skips and those that follow it."""

from typing import Any

import numpy as np
import pandas as pd

from jdss.data.columns import listing, row_name, spans

_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
# A hole is longer than any market's holiday, and than this many of the usual steps.
_HOLE_DAYS = 14
_HOLE_STEPS = 10


def is_dated(index: pd.Index) -> bool:
    return isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


def _timestamps(dates: pd.Index) -> pd.DatetimeIndex:
    return dates.to_timestamp() if isinstance(dates, pd.PeriodIndex) else dates.tz_localize(None)


def _regular_step(ordinals: Any) -> int | None:
    """The step of sorted integers, if it divides every difference and equals at least half of them."""
    steps = np.diff(np.asarray(ordinals))
    if steps.size == 0 or steps.min() <= 0:
        return None
    step = int(np.gcd.reduce(steps))
    return step if np.mean(steps == step) >= 0.5 else None


def _month_step(stamps: pd.DatetimeIndex) -> int | None:
    return _regular_step(12 * stamps.year + stamps.month)


def _is_trading_days(stamps: pd.DatetimeIndex) -> bool:
    """Whether daily dates never fall on some day of the week, so that closed days are not gaps."""
    steps = np.diff(stamps.normalize()) / np.timedelta64(1, "D")
    return bool(steps.min() == 1 and steps.max() > 1 and stamps.day_of_week.nunique() < 7)


def as_periods(dates: pd.Index) -> pd.PeriodIndex | None:
    """Sorted dates as years, quarters, months, weeks or days; None if they keep to no such calendar."""
    if (
        isinstance(dates, pd.PeriodIndex)
        and dates.freqstr != "D"
        and _regular_step(dates.asi8) == dates.freq.n
    ):
        return dates
    stamps = _timestamps(dates)
    if months := _month_step(stamps):
        return stamps.to_period({12: "Y", 3: "Q"}.get(months, f"{months}M"))
    days = _regular_step(stamps.to_period("D").asi8)
    if days == 7:
        return stamps.to_period(f"W-{_WEEKDAYS[stamps[0].day_of_week]}")
    if days == 1 and not _is_trading_days(stamps):
        return stamps.to_period("D")
    return None


def require_distinct(index: pd.Index) -> None:
    kind = "date" if is_dated(index) else "row label"
    if index.hasnans:
        raise ValueError(f"row {np.argmax(index.isna()) + 1} of {len(index)} has no {kind}")
    if index.has_duplicates:
        repeated = row_name(index, int(np.argmax(index.duplicated())))
        raise ValueError(f"duplicate {kind} {repeated}: keep one row for each period")


def on_calendar(frame: pd.DataFrame, dates: pd.Index) -> tuple[pd.DataFrame, pd.Index, list[str]]:
    """Sort the rows by `dates`, one for each, and insert a blank row for each period they skip.

    Returns the frame, its dates and notes. The frame keeps its own labels unless a row is inserted.
    """
    require_distinct(dates)
    notes = []
    if not dates.is_monotonic_increasing:
        order = dates.argsort()
        frame, dates = frame.iloc[order], dates[order]
        notes.append("The rows were sorted by date, oldest first.")
    periods = as_periods(dates)
    if periods is not None:
        full = pd.period_range(periods[0], periods[-1], freq=periods.freq, name=frame.index.name)
        if len(full) > len(periods):
            frame, dates = frame.set_axis(periods).reindex(full), full
            notes.append(f"The dates skip {spans(full, ~full.isin(periods))}, which is kept as a gap.")
    elif (hole := _holes(dates)) and hole not in frame.attrs.get("notes", ()):
        notes.append(hole)
    return frame, dates, notes


def _holes(dates: pd.Index) -> str | None:
    """A note of the long breaks in dates that keep to no calendar, where no blank rows can mark them."""
    days = np.diff(_timestamps(dates)) / np.timedelta64(1, "D")
    rows = np.flatnonzero(days > max(_HOLE_DAYS, _HOLE_STEPS * np.median(days) if days.size else 0))
    holes = [f"{row_name(dates, row)} and {row_name(dates, row + 1)}" for row in rows]
    return (
        f"There are no rows between {listing(holes, 3)}; such a hole counts as one step." if holes else None
    )


def between(index: pd.Index, start: Any, end: Any) -> np.ndarray:
    """Mark the rows from `start` to `end`, both included; None leaves that side open."""
    inside = np.ones(len(index), dtype=bool)
    for option, bound in (("start", start), ("end", end)):
        if bound is None:
            continue
        try:
            inside &= _within(index, bound, is_start=option == "start")
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"{option}={bound!r} is not a period of these data, which run from "
                f"{row_name(index, 0)} to {row_name(index, -1)}"
            ) from error
    if not inside.any():
        raise ValueError(
            f"no period lies between start={start!r} and end={end!r}: the data run from "
            f"{row_name(index, 0)} to {row_name(index, -1)}"
        )
    return inside


def _within(index: pd.Index, bound: Any, *, is_start: bool) -> np.ndarray:
    if is_dated(index):
        period, stamps = pd.Period(str(bound)), _timestamps(index)
        if not is_start:
            return stamps <= period.end_time
        return (index.end_time if isinstance(index, pd.PeriodIndex) else stamps) >= period.start_time
    if index.dtype.kind in "iuf":
        labels, limit = index.to_numpy(), float(bound)
    else:
        labels, limit = np.arange(len(index)), index.get_loc(bound)
    return labels >= limit if is_start else labels <= limit


def following_dates(dates: pd.Index, n: int) -> pd.Index:
    """The `n` dates after sorted `dates`, at their usual spacing."""
    if isinstance(dates, pd.PeriodIndex):
        if len(dates) == 1 or dates.freqstr != "D":
            step = (_regular_step(dates.asi8) or dates.freq.n) // dates.freq.n
            return pd.period_range(dates[-1], periods=n * step + 1, name=dates.name)[step::step]
        return following_dates(dates.to_timestamp(), n).to_period("D")
    return pd.date_range(dates[-1], periods=n + 1, freq=_spacing(dates), name=dates.name)[1:]


def _spacing(dates: pd.DatetimeIndex) -> Any:
    if dates.freq is not None:
        return dates.freq
    if len(dates) == 1:
        return "D"
    if months := _month_step(dates):
        return pd.offsets.MonthEnd(months) if dates.is_month_end.all() else pd.DateOffset(months=months)
    if _is_trading_days(dates) and dates.day_of_week.max() < 5:
        return "B"
    return (dates[1:] - dates[:-1]).sort_values()[(len(dates) - 2) // 2]


def find_period(index: pd.Index, time: Any) -> int:
    """The position of the period labelled `time`, or of the last for None."""
    if time is None:
        return len(index) - 1
    try:
        rows = np.atleast_1d(np.arange(len(index))[index.get_loc(time)])
    except KeyError, TypeError, ValueError, pd.errors.InvalidIndexError:
        rows = np.flatnonzero(index.astype(str) == str(time))
    if len(rows) != 1:
        raise ValueError(
            f"time must name one period from {row_name(index, 0)} to {row_name(index, -1)}, not {time!r}"
        )
    return int(rows[0])

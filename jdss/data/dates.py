"""Dates as people write them."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd

from jdss.data.columns import first_line
from jdss.data.periods import as_periods, is_dated

_NAMES = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_MONTHS = {name[:end]: n for n, name in enumerate(_NAMES.split(), start=1) for end in (3, 4, None)}
_PIECES = {
    "YYYY": r"(?P<year>\d{4})",
    "YY": r"(?P<year>\d{4}|\d\d)",
    "RECENT": r"(?P<year>(?:1[5-9]|2[01])\d\d)",
    "MON": rf"(?P<month>{'|'.join(_MONTHS)})",
    "DD": r"(?P<day>\d\d?)(?:ST|ND|RD|TH)?",
    "CLOCK": r"(?:,?[ T](?P<clock>\d\d?(?::[0-5]\d(?::\d\d(?:\.\d+)?)?)?) ?(?P<noon>[AP]M)?"
    r" ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?",
}
# The whole column settles what unit a `part` is, and which of `first` and `second` is the day.
_SPELLINGS = [
    re.compile(re.sub("|".join(_PIECES), lambda piece: _PIECES[piece[0]], spelling))
    for spelling in (
        r"(?:\d{4}-\d\d-\d\d/)?YYYY[-/.年] ?(?P<month>\d\d?)[-/.月] ?DD[.日]?CLOCK",
        r"RECENT(?:(?P<month>\d\d)(?P<day>\d\d)| \[YR\d{4}\])?",
        r"RECENT(?P<mark>[-/:.]?)(?P<part>\d\d?)",
        r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)[-/.] ?YYCLOCK",
        r"YY[-:/_. ]*[QTK] ?0?(?P<quarter>\d)",
        r"[QTK](?P<quarter>\d)[-:/_.' ]*YY",
        r"(?P<quarter>\d)[QT][-:/_.' ]*YY",
        r"YYYY[- ]?[HS](?P<half>\d)",
        r"YYYY[- ]?W(?P<week>\d\d?)(?:-?(?P<day>\d))?",
        r"YYYY(?:[-: ]?M|年)(?P<month>\d\d?)月?",
        r"(?P<month>\d\d?)[-/]YYYY",
        r"(?:[A-Z]+,? )?(?:DD[-./ ]*)?MON[-./,' ]*YYCLOCK",
        r"(?:[A-Z]+,? )?MON\.? DD[-., ]+YYCLOCK",
        r"YYYY[- ]MON(?:[- ]DD)?",
    )
]

type Fields = dict[str, str]


def _fields(label: str) -> Fields:
    label = " ".join(label.upper().split())
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(label):
            return {key: text for key, text in found.groupdict().items() if text}
    return {}


def looks_like_date(label: str) -> bool:
    return bool(_fields(label))


def mostly(flags: list[bool] | np.ndarray | pd.Series) -> bool:
    """Whether at most one in six is False: few enough to be slips, and not a sign of another reading."""
    return bool(6 * np.sum(flags) >= 5 * len(flags))


def is_ordered(index: pd.Index) -> bool:
    return index.is_monotonic_increasing or index.is_monotonic_decreasing


def full_years(short: list[int]) -> list[int]:
    """Two-digit years in the centuries that keep neighbouring rows close, and end within ten years of now."""
    limit = date.today().year + 10
    alone = limit - (limit - np.array(short)) % 100
    steps = (np.diff(short) + 50) % 100 - 50
    run = short[0] + np.concatenate([[0], steps.cumsum()])
    if (abs(steps) <= 1).all() or (np.ptp(run) < 100 and not is_ordered(pd.Index(alone))):
        return (run + (limit - run.max()) // 100 * 100).tolist()
    return alone.tolist()


def _name_parts(rows: list[Fields], name: str) -> None:
    """Settle whether the 02 of 2019-02, 2019:2 or 201902 is a month, a quarter or a week."""
    written = {row["part"] for row in rows}
    if written & {"01", "09", "11", "12"} and not written & set("23456789"):
        # Held as a number, 2001.10 loses its zero.
        for row in rows:
            row["part"] = row["part"].ljust(2, "0") if row.get("mark") == "." else row["part"]
    years, parts = np.array([(int(row["year"]), int(row["part"])) for row in rows]).T
    terse = rows[0].get("mark") == ":" or (len(rows[0]["part"]) == 1 and rows[0].get("mark", ".") == ".")
    if "week" in name and parts.max() > 4:
        unit = "week"
    elif len(rows) > 1 and (parts == (years + 1) % 100).all():
        unit = "end of a fiscal year"
    elif "month" not in name and (
        (len(set(years[parts <= 4])) > 1 and mostly(parts <= 4))
        or (parts.max() <= 4 and (terse or "quarter" in name or "qtr" in name))
    ):
        unit = "quarter"
    else:
        unit = "week" if "week" in name else "month"
    for row in rows:
        row[unit] = row["part"]


def _stamp(row: Fields, year: int) -> datetime | None:
    """The start of the row's period. A week is dated by its Sunday, since pandas names weeks by their end."""
    try:
        if "week" in row:
            return datetime.fromisocalendar(year, int(row["week"]), int(row.get("day", 7)))
        if "month" in row:
            month = _MONTHS.get(row["month"]) or int(row["month"])
        else:
            month = 3 * int(row["quarter"]) - 2 if "quarter" in row else 6 * int(row.get("half", 1)) - 5
        if "clock" not in row:
            return datetime(year, month, int(row.get("day", 1)))
        hour, minute, second, *_ = map(float, [*row["clock"].split(":"), "0", "0"])
        hour = hour % 12 + 12 * (row["noon"] == "PM") if "noon" in row else hour
        return datetime(year, month, int(row.get("day", 1))) + timedelta(
            0, 3600 * hour + 60 * minute + second
        )
    except ValueError:
        return None


def _reading(rows: list[Fields], order: str = "") -> pd.DatetimeIndex:
    """The dates if the numbers of 01/02/03 come in this order; NaT where a row is then no date."""
    if order:
        keys = order.split()
        rows = [
            row | dict(zip(keys, (row["first"], row["second"], row["year"]), strict=True))
            if "first" in row
            else row
            for row in rows
        ]
    years = [int(row.get("year", 0)) for row in rows]
    if short := [i for i, row in enumerate(rows) if row and len(row["year"]) <= 2]:
        for i, year in zip(short, full_years([years[i] for i in short]), strict=True):
            years[i] = year
    return pd.DatetimeIndex(list(map(_stamp, rows, years, strict=True)), dtype="datetime64[us]")


def keeps_calendar(stamps: pd.DatetimeIndex) -> bool:
    """Whether the dates fill at least half of a regular calendar between the first and the last."""
    stamps = stamps.dropna().unique().sort_values()
    periods = as_periods(stamps)
    periods = stamps.to_period("D") if periods is None else periods
    return len(periods) > 1 and len(pd.period_range(periods[0], periods[-1])) <= 2 * len(periods)


def readings(labels: pd.Series) -> list[pd.DatetimeIndex]:
    """The likeliest readings of text labels, with NaT for those that are no dates. Two mean a tie."""
    rows = [_fields(label) for label in labels.tolist()]
    years_alone = 2 * sum(len(row) == 1 for row in rows) > len(rows)
    rows = [row if (len(row) == 1) == years_alone else {} for row in rows]
    if parted := [row for row in rows if "part" in row]:
        _name_parts(parted, str(labels.name).casefold())
    marks = [row["mark"] for row in rows if "first" in row]
    if not marks:
        return [_reading(rows)]
    orders = ["day month year"] if 2 * marks.count(".") > len(marks) else ["month day year", "day month year"]
    found = [_reading(rows, order) for order in orders]
    found = [one for one in found if mostly(one.notna())] or [max(found, key=lambda one: one.notna().sum())]
    if not any(is_ordered(one.dropna().unique()) for one in found):
        found += [one for one in [_reading(rows, "year month day")] if not one.hasnans and is_ordered(one)]
    if len(found) == 1 or found[0].equals(found[-1]):
        return found[:1]
    merits = [(is_ordered(one.dropna().unique()) + keeps_calendar(one), not one.hasnans) for one in found]
    return [one for one, merit in zip(found, merits, strict=True) if merit == max(merits)]


def parse_dates(labels: pd.Series, date_format: str | None = None) -> pd.DatetimeIndex:
    """The dates that text labels spell. Unreadable and ambiguous labels are refused."""
    stamps, *rivals = readings(labels) if date_format is None else [_formatted(labels, date_format)]
    if stamps.hasnans:
        row = int(stamps.isna().argmax())
        where = f"after {labels.iloc[row - 1]!r}" if row else "in the first row"
        if not labels.iloc[row]:
            raise ValueError(f"a date is missing {where}: fill it in or remove the row")
        raise ValueError(
            f"cannot read {labels.iloc[row]!r} {where} as a date: correct it, or set the date_format option"
        )
    if rivals:
        raise ValueError(
            f"the date {labels.iloc[(stamps != rivals[0]).argmax()]!r} is ambiguous, day first or month "
            "first: set the date_format option, such as '%d/%m/%Y' or '%m/%d/%Y'"
        )
    return stamps.rename(labels.name or None)


def _formatted(labels: pd.Series, date_format: str) -> pd.DatetimeIndex:
    try:
        stamps = pd.DatetimeIndex(pd.to_datetime(labels, format=date_format, errors="coerce"))
    except (ValueError, re.PatternError) as error:
        raise ValueError(f"date_format={date_format!r} is not valid: {first_line(error)}") from error
    if "%y" not in date_format or stamps.hasnans:
        return stamps
    years = full_years((stamps.year % 100).tolist())
    return pd.DatetimeIndex([stamp.replace(year=year) for stamp, year in zip(stamps, years, strict=True)])


def dates_of(index: pd.Index, *, strict: bool = False) -> pd.Index | None:
    """The dates that an index holds or spells out; None if its labels are something else.

    With `strict`, labels that mostly look like dates but cannot all be read are refused.
    """
    if is_dated(index):
        return index
    if index.dtype.kind != "O" or index.empty:
        return None
    labels = pd.Series([str(label) for label in index], dtype=object, name=index.name)
    try:
        return parse_dates(labels)
    except ValueError as error:
        if strict and mostly(labels.map(looks_like_date)):
            cause = str(error).rpartition(": ")[0]
            raise ValueError(f"{cause}: convert the labels with pandas.to_datetime") from error
        return None

"""Dates as people write them, and which column of a table holds them."""

import re
from datetime import date

import pandas as pd

from jdss.data.columns import first_line, require_known
from jdss.data.periods import as_periods, is_dated

_TIME_NAME = re.compile(
    r"(sas|observation_|time_)?(date|period)s?|time|year|quarter|month|yyyymm(dd)?", re.IGNORECASE
)
_COUNTER_NAMES = ("", "unnamed: 0", "t", "obs", "index")
_EXCEL_EPOCH = pd.Timestamp("1899-12-30")
_QUARTERS = (
    r"^(?P<year>\d{4})[-:/_. ]*[QTK] ?(?P<quarter>[1-4])$",
    r"^[QTK](?P<quarter>[1-4])[-:/_. ]*(?P<year>\d{4})$",
    r"^(?P<quarter>[1-4])[QT][-:/_. ]*(?P<year>\d{4})$",
)
# Spellings that pandas does not read, or reads in more than one way, rewritten as year-month-day.
_REWRITES = (
    (r"^(\d{4})$", r"\1-01-01"),
    (r"^(\d{4})(\d\d)$", r"\1-\2-01"),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),
    (r"^(\d{4})(?:[-/]|[-: ]?M)(\d\d?)$", r"\1-\2-01"),
    (r"^(\d\d?)[-/](\d{4})$", r"\2-\1-01"),
    (r"^(\d{4})[./年] ?(\d\d?)[./月] ?(\d\d?)[.日]?", r"\1-\2-\3"),
    (r"^([A-Z]{3,9})[-. ]+(\d\d|\d{4})$", r"1 \1 \2"),
    (r"^(\d{4})[- ]([A-Z]{3,9})$", r"1 \2 \1"),
    (r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[-+]\d\d:?\d\d)$", r"\1"),
)
_YEAR_FIRST = r"\d{4}-\d\d?-\d\d?(?:[ T].*)?"
_YEAR_LAST = r"\d\d?[-/.] ?\d\d?[-/.] ?(?:\d\d|\d{4})(?:,? .*)?"
_MONTH_NAME = r"(?:[A-Z]+,? )?(?:\d\d?(?:ST|ND|RD|TH)?[-. ]*[A-Z]{3,9}|[A-Z]{3,9}\.? \d\d?\w*)[-., ]*\d{2,4}"


def _rewritten(labels: pd.Series) -> pd.Series:
    """Labels in upper case, with years, quarters and months spelled as their first day."""
    text = labels.astype(object).fillna("").map(lambda label: str(label).strip().upper()).astype(object)
    for pattern in _QUARTERS:
        text = text.str.replace(
            pattern, lambda found: f"{found['year']}-{3 * int(found['quarter']) - 2}-01", regex=True
        )
    if text.str.fullmatch(r"\d{4}:\d\d?").all():
        year, part = text.str[:4], text.str[5:].astype(int)
        return year + "-" + (3 * part - 2 if part.max() <= 4 else part).astype(str).astype(object) + "-01"
    for pattern, replacement in _REWRITES:
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def looks_like_date(labels: pd.Series) -> pd.Series:
    return _rewritten(labels).str.fullmatch(f"{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAME}")


def _read(text: pd.Series, *, dayfirst: bool) -> pd.DatetimeIndex:
    """One reading of rewritten labels; NaT where a label is no date in that reading."""
    year_last = text.str.fullmatch(_YEAR_LAST)
    order = r"\2/\1/" if dayfirst else r"\1/\2/"
    text = text.where(~year_last, text.str.replace(r"^(\d+)\D+(\d+)\D+", order, regex=True))
    # pandas would swap a month above 12 with the day.
    impossible = text.str.match(r"(?:\d{4}-)?(?:1[3-9]|[2-9]\d)[-/]\d")
    stamps = pd.to_datetime(text.mask(impossible), format="mixed", errors="coerce")
    next_century = ~text.str.contains(r"\d{4}") & (stamps.dt.year > date.today().year + 10)
    return pd.DatetimeIndex(stamps.mask(next_century, stamps - pd.DateOffset(years=100)))


def _keeps_calendar(stamps: pd.DatetimeIndex) -> bool:
    """Whether the dates fill at least half of a regular calendar between the first and the last."""
    periods = as_periods(stamps.unique().sort_values())
    return periods is not None and len(pd.period_range(periods[0], periods[-1])) <= 2 * len(periods)


def parse_dates(labels: pd.Series, date_format: str | None = None) -> pd.DatetimeIndex:
    """The first day of each label's period. Unreadable and ambiguous labels are refused.

    A date such as 3/1/1959 is read in the one order, day first or month first, in which the whole
    column is valid; failing that, in the one order in which it keeps to a calendar.
    """
    if date_format is not None:
        try:
            readings = [pd.DatetimeIndex(pd.to_datetime(labels, format=date_format, errors="coerce"))]
        except ValueError as error:
            raise ValueError(f"date_format={date_format!r} is not valid: {first_line(error)}") from error
    else:
        text = _rewritten(labels).where(looks_like_date(labels), "")
        orders = [False, True] if text.str.fullmatch(_YEAR_LAST).any() else [False]
        if text.str.match(r"\d\d?\.").any():
            orders = [True]
        readings = [_read(text, dayfirst=dayfirst) for dayfirst in orders]
    valid = [reading for reading in readings if not reading.hasnans]
    if not valid:
        row = int(min(readings, key=lambda reading: reading.isna().sum()).isna().argmax())
        where = f"after {labels.iloc[row - 1]!r}" if row else "in the first row"
        if pd.isna(labels.iloc[row]) or labels.iloc[row] == "":
            raise ValueError(f"a date is missing {where}: fill it in or remove the row")
        raise ValueError(
            f"cannot read {labels.iloc[row]!r} {where} as a date: correct it, or set the date_format option"
        )
    if len(valid) == 2 and not valid[0].equals(valid[1]):
        regular = [reading for reading in valid if _keeps_calendar(reading)]
        if len(regular) != 1:
            raise ValueError(
                f"the date {labels.iloc[(valid[0] != valid[1]).argmax()]!r} is ambiguous, day first or month "
                "first: set the date_format option, such as '%d/%m/%Y' or '%m/%d/%Y'"
            )
        valid = regular
    return valid[0].rename(labels.name or None)


def dates_of(index: pd.Index) -> pd.Index | None:
    """The dates that an index holds or spells out; None if its labels are something else."""
    if is_dated(index):
        return index
    labels = index.to_series()
    if index.dtype.kind != "O" or index.empty or not looks_like_date(labels).all():
        return None
    try:
        return parse_dates(labels)
    except ValueError:
        return None


def find_dates(
    cells: pd.DataFrame, column: str | None, date_format: str | None
) -> tuple[list[str], pd.Index]:
    """The columns of a table of text that say when each row is, and the index that they make."""
    if column is not None:
        require_known([column], cells.columns)
    elif split := _year_and_part(cells):
        return split
    name = column or _date_column(cells, date_format)
    if name is None:
        return [], pd.RangeIndex(len(cells))
    labels = cells[name]
    if date_format is None and labels.str.fullmatch(r"-?\d+").all() and not _spell_dates(labels):
        numbers = pd.Index(labels.astype(int), name=name or None)
        if "date" in name.casefold() and labels.str.fullmatch(r"[1-6]\d{4}").all():
            return [name], pd.to_datetime(numbers, unit="D", origin=_EXCEL_EPOCH)
        return [name], numbers
    if date_format is None and labels.str.fullmatch(r"\d+(?:\.\d+)?").all() and not _spell_dates(labels):
        return [name], pd.Index(labels.astype(float), name=name or None)
    return [name], parse_dates(labels, date_format)


def _spell_dates(digits: pd.Series) -> bool:
    return bool(digits.str.fullmatch(r"(?:1[5-9]|2[01])\d\d(?:\d\d){0,2}").all())


def _year_and_part(cells: pd.DataFrame) -> tuple[list[str], pd.Index] | None:
    """Dates given as a `year` column beside a `quarter` or `month` column."""
    names = {name.casefold(): name for name in cells.columns}
    for part, letter in (("month", "M"), ("quarter", "Q")):
        if "year" in names and part in names:
            year, number = (cells[names[key]].str.removesuffix(".0") for key in ("year", part))
            if number.str.fullmatch(r"[QqMm]?\d\d?").all():
                labels = year + letter + number.str.lstrip("QqMm")
                return [names["year"], names[part]], parse_dates(labels.rename(names[part]))
    return None


def _date_column(cells: pd.DataFrame, date_format: str | None) -> str | None:
    """The first column of written dates, or else a leading column that numbers the periods."""
    top = cells.head(5)
    written = top.to_numpy().astype(str)
    candidates = [
        name
        for name, column in zip(top.columns, written.T, strict=True)
        if sum(not re.fullmatch(r"[-+]?[\d,]*\.?[\d,]*(?:[eE][-+]?\d+)?", cell) for cell in column) * 2
        > len(top)
    ]
    if candidates:
        dated = (
            looks_like_date(pd.Series(top[candidates].to_numpy().ravel())).to_numpy().reshape(len(top), -1)
        )
        for name, share in zip(candidates, dated.mean(axis=0), strict=True):
            if share > 0.5:
                return name
    name, first = cells.columns[0], cells.iloc[:, 0]
    if date_format is not None:
        return name
    if _TIME_NAME.fullmatch(name) or (
        name.casefold() in _COUNTER_NAMES and first.str.fullmatch(r"-?\d+").all()
    ):
        return name
    if _spell_dates(first):
        stamps = _read(_rewritten(first), dayfirst=False)
        if not stamps.hasnans and _keeps_calendar(stamps):
            return name
    return None

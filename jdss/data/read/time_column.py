"""Which columns of a table say when each row is."""

import re

import numpy as np
import pandas as pd

from jdss.data.columns import quoted, require_known
from jdss.data.dates import (
    full_years,
    is_ordered,
    keeps_calendar,
    looks_like_date,
    mostly,
    parse_dates,
    readings,
)
from jdss.data.read.cells import is_value

_UNITS = {
    "year": "year|yr|fyear|jahr|ann[ée]e|a[ñn]n?o",
    "month": "month|monat|mois|mes",
    "quarter": "quarter|qtr|quartal|trimestre",
    "week": "week|wk|woche|semaine|semana",
    "day": "day|tag|jour|d[ií]a",
}
_CYCLE = re.compile("|".join(list(_UNITS.values())[1:]), re.IGNORECASE)
TIME_NAME = re.compile(
    r"(sas|obs|observation|ref|time|date|year|fiscal|calendar|iso)?[-_ ]?"
    rf"(dates?|p[ée]riod[eos]?|datum|fecha|zeit|time(stamp)?|yyyy(mm|mmdd|q)?|{'|'.join(_UNITS.values())})",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile("update|modif|publi|release|revis|vintage|realtime|download", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?")
_EXCEL_EPOCH = pd.Timestamp("1899-12-30")

type Candidate = tuple[list[str], pd.Series]


def find_time(cells: pd.DataFrame, column: str | None, date_format: str | None) -> tuple[list[str], pd.Index]:
    """The columns taken as time, and the index that they make: dates, or numbers that count the periods."""
    if column is None:
        found = _dated(cells, date_format) or _undated(cells, date_format)
    elif column == "none" and column not in cells:
        found = None
    else:
        require_known([column], cells.columns)
        found = [column], _labels(cells[column])
    if found is None:
        return [], pd.RangeIndex(len(cells))
    names, labels = found
    try:
        return names, _index(labels, date_format).rename(labels.name or None)
    except ValueError as error:
        other = "" if column else f"; if {quoted(names)} is not time, set date_column to another or to 'none'"
        raise ValueError(f"{error}{other}") from error


def _is_typed(column: pd.Series) -> bool:
    return column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype)


def _labels(column: pd.Series) -> pd.Series:
    if _is_typed(column):
        return column
    text = [str(cell).strip().removesuffix(".0") for cell in column.astype(object).fillna("").tolist()]
    return pd.Series(text, dtype=object, name=column.name)


def _dated(cells: pd.DataFrame, date_format: str | None) -> Candidate | None:
    """The likeliest of the columns of dates. One that seldom changes, or that logs updates, comes last."""
    found = [] if date_format else _spread(cells)
    tops = cells.head(5).to_numpy(dtype=object).T.tolist()
    for position, (name, top) in enumerate(zip(cells.columns, tops, strict=True)):
        top = ["2000Q1" if isinstance(cell, pd.Period) else str(cell).removesuffix(".0") for cell in top]
        unnamed = name and not TIME_NAME.fullmatch(name)
        digits = unnamed and 2 * sum(map(bool, map(_NUMBER.fullmatch, top))) > len(top)
        if (digits and position > 2) or 2 * sum(map(looks_like_date, top)) <= len(top):
            continue
        labels = _labels(cells[name])
        if not digits or _advances(labels, leading=position == 0):
            found.append(([name], labels))
    most = max((labels.nunique() for _, labels in found), default=0)

    def merit(candidate: Candidate) -> tuple[bool, ...]:
        (name, *_), labels = candidate
        varies, named = 2 * labels.nunique() > most, bool(TIME_NAME.fullmatch(name))
        spelled = not _NUMBER.fullmatch(str(labels.iloc[0]))
        return not _BOOKKEEPING.search(name), varies, named, labels.is_unique, spelled

    best = max(found, key=merit, default=None)
    # One date on every row, or a log of updates, gives way to any other sign of time.
    if best and (not merit(best)[0] or most == 1 < len(cells)):
        return _undated(cells, date_format) or best
    return best


def _advances(labels: pd.Series, *, leading: bool) -> bool:
    """Whether digits under a name that says nothing of time step like a calendar, and not like prices."""
    stamps = readings(labels)[0]
    if not mostly(stamps.notna()) or len(labels) < (2 if leading else 5) or "." in labels.iloc[0]:
        return False
    if len(labels.iloc[0]) > 5 and leading:
        return keeps_calendar(stamps)
    steps = np.diff(stamps.dropna()) / np.timedelta64(1, "D")
    usual = np.median(steps)
    steady = abs(steps - usual) < 0.12 * abs(usual)
    if not leading:
        return mostly(steady) and abs(usual) < 367
    return mostly(steady) or ((steps * usual > 0).all() and keeps_calendar(stamps))


def _spread(cells: pd.DataFrame) -> list[Candidate]:
    """Dates spread over columns: a year beside a month, quarter or week, and perhaps a day."""
    named = [name for name in cells.columns if TIME_NAME.fullmatch(name) and not _is_typed(cells[name])]
    names = {unit: name for unit in _UNITS for name in named if re.fullmatch(_UNITS[unit], name, re.I)}
    if "year" not in names:
        return []
    year = _labels(cells[names["year"]])
    if year.str.fullmatch(r"\d\d?").all():
        year = pd.Series(full_years(year.astype(int).tolist())).astype(str).astype(object)
    for name in sorted(named, key=lambda name: name != names.get("month")):
        part = _labels(cells[name]).str.upper()
        unit = next((unit for unit in ("month", "quarter", "week") if names.get(unit) == name), "")
        # A number takes the letter of its unit. Q1, M01 and Jan need none.
        labels = year + "-" + part.str.replace(r"^(?=\d\d?$)", unit[:1].upper(), regex=True)
        if (unit or not mostly(part.str.isdigit())) and mostly(labels.map(looks_like_date)):
            if (
                unit != "month"
                or "day" not in names
                or not mostly(_labels(cells[names["day"]]).str.isdigit())
            ):
                return [([names["year"], name], labels.rename(name))]
            labels = year + "-" + part + "-" + _labels(cells[names["day"]])
            return [([names["year"], name, names["day"]], labels.rename(names["day"]))]
    return []


def _undated(cells: pd.DataFrame, date_format: str | None) -> Candidate | None:
    """Where no column spells dates: one that counts the periods, or that looks like time in another way."""
    for position, name in enumerate(cells.columns):
        named, key = TIME_NAME.fullmatch(name), name.casefold()
        if position and not named and key != "t":
            continue
        labels = _labels(cells[name]).astype(str)
        if named and (date_format or not position):
            return [name], labels
        if (numbers := _numbers(labels)) is None:
            # Words around a year, such as "janv. 2020", are dates in a spelling that is not read.
            takes = mostly(labels.str.contains(r"\d" if named else r"(?<!\d)(?:19|20)\d\d(?!\d)"))
            takes = takes and labels.nunique() > 1 and not mostly(labels.map(is_value))
        elif position or key == "index":
            takes = numbers.dtype.kind == "i" and numbers.is_unique and is_ordered(numbers)
        else:
            takes = numbers.dtype.kind == "i" and key in ("", "unnamed: 0", "obs", "t")
        if takes:
            return [name], labels
    return ([cells.columns[0]], _labels(cells.iloc[:, 0])) if date_format else None


def _numbers(labels: pd.Series) -> pd.Index | None:
    """The labels as numbers, less any word such as "wk" that starts them all."""
    word = re.match(r"(?i)(?:w|wk|week|t|p|period|d|day|month|quarter|year)\.? ?(?=\d)|", labels.iloc[0])
    text = [label.removeprefix(word[0] if word else "") for label in labels.tolist()]
    return pd.Index(pd.to_numeric(text)) if all(map(_NUMBER.fullmatch, text)) else None


def _index(labels: pd.Series, date_format: str | None) -> pd.Index:
    if _is_typed(labels):
        return pd.Index(labels)
    name, numbers = str(labels.name), None if date_format else _numbers(labels)
    if numbers is None:
        return parse_dates(labels, date_format)
    # 20191 is a quarter among its like, and otherwise Excel's number for a day in 1955.
    close = len(numbers) < 2 or np.median(abs(np.diff(numbers))) <= 7
    if mostly(labels.str.fullmatch(r"(?:1[5-9]|2[01])\d\d(?:\d{4}|\d\d" + "|[1-4]" * bool(close) + ")")):
        return parse_dates(labels)
    if "dat" in name.casefold() and labels.str.fullmatch(r"[1-6]\d{4}").all():
        return pd.to_datetime(numbers, unit="D", origin=_EXCEL_EPOCH)
    dated = readings(labels)[0].notna() if mostly(numbers >= 1500) else np.array([False])
    if dated.all() or (mostly(dated) and (abs(np.diff(numbers)) != 1).any()):
        return parse_dates(labels)
    if not is_ordered(numbers) and re.fullmatch(_UNITS["year"], name, re.I) and numbers.max() < 100:
        return parse_dates(pd.Series(full_years(numbers.tolist())).astype(str))
    if not is_ordered(numbers) and numbers.is_unique and _CYCLE.fullmatch(name):
        raise ValueError(f"{name!r} both rises and falls, so it cannot order the rows: add a year column")
    return numbers

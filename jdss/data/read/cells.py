"""Numbers as people and spreadsheets write them."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from jdss.data.columns import quoted, row_name
from jdss.data.dates import mostly

_MISSING = frozenset(
    ["", ".", "..", "...", "…", "-", "--", "–", "—", ":", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>"]
) | {"nan", "nd", "null", "none"}
_TRUTH = {"true": "1", "false": "0"}
_ORNAMENTS = str.maketrans(
    dict(zip("−–－．，", "---.,", strict=True)) | dict.fromkeys("$€£¥%'’\u00a0\u202f\u2009")
)
_INTEGER = re.compile(r"-?\d+")
_SURE_MARK = re.compile(r"[.,](?:\d\d?\b|\d{4}|(?<=\b0.)|(?<=\d{4}.))")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_AS_PYTHON = {".": str.maketrans("", "", ", "), ",": str.maketrans(",", ".", ". ")}

type Readings = dict[str, float]


class Stored(str):
    """A number that a workbook stores as one, as Python writes it. No decimal mark applies to it."""


def _readings(cell: str) -> Readings:
    """The cell's value under each decimal mark that makes it a number."""
    if isinstance(cell, Stored) or _INTEGER.fullmatch(cell):
        return dict.fromkeys(_NUMBER, float(cell.removesuffix("%")))
    text = _TRUTH.get(cell.casefold(), cell).translate(_ORNAMENTS).strip()
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return {
        mark: float(text.translate(_AS_PYTHON[mark])) for mark in _NUMBER if _NUMBER[mark].fullmatch(text)
    }


def is_value(cell: str) -> bool:
    """Whether the cell is a number, or says that one is missing."""
    return bool(cell and (_NUMBER["."].fullmatch(cell) or cell.casefold() in _MISSING or _readings(cell)))


def parse_numbers(
    cells: pd.DataFrame, *, decimal: str | None, usual: str, na_values: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Turn a table of text into numbers, and notes. A cell that is no number keeps its text.

    `usual` is the decimal mark that files like this one tend to have.
    """
    if decimal not in (None, *_NUMBER):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    parsed, rest, percent, in_file = {}, {}, [], Counter[str]()
    for name, column in zip(cells.columns, cells.to_numpy().T.tolist(), strict=True):
        column = ["" if cell in na_values else cell for cell in column] if na_values else column
        text = " ".join(column)
        percent += [name] if "%" in text else []
        if (plain := _plain(column, text, decimal)) is not None:
            parsed[name] = plain
            if not isinstance(next(filter(None, column), ""), Stored):
                in_file.update({mark: text.count(mark) for mark in _NUMBER})
            continue
        rest[name] = column, {cell: _readings(cell) for cell in dict.fromkeys(column)}
        in_file += _votes(*rest[name])
    for name, (column, read) in rest.items():
        mark = decimal or _decimal_mark(pd.Series(column, cells.index, object, name), read, in_file, usual)
        value = {cell: _value(cell, ways, mark) for cell, ways in read.items()}
        kind = object if any(isinstance(one, str) for one in value.values()) else float
        parsed[name] = np.array([value[cell] for cell in column], dtype=kind)
    percent = [name for name in percent if parsed[name].dtype == float]
    notes = [f"Percentages are read as written, 2.5% as 2.5, in {quoted(percent)}."] if percent else []
    return pd.DataFrame({name: parsed[name] for name in cells.columns}, index=cells.index), notes


def _plain(column: list[str], text: str, decimal: str | None) -> np.ndarray | None:
    """The quick way, for bare numbers whose decimal mark is in no doubt. `text` joins the cells."""
    marks = [mark for mark in _NUMBER if mark in text]
    if len(marks) > 1 or "_" in text or (marks and decimal not in (None, *marks)):
        return None
    if marks and not decimal:
        # 1.234 reads both ways. A point is settled by two cells that do not; a comma needs a majority.
        needed = 2 if marks == ["."] else max(2, len(column) // 2)
        if len(list(islice(_SURE_MARK.finditer(text), needed))) < needed:
            return None
    if marks == [","]:
        column = [cell.replace(",", ".") for cell in column]
    with suppress(ValueError):
        return np.array([float(cell or "nan") for cell in column])
    return None


def _value(cell: str, ways: Readings, mark: str) -> float | str:
    if ways:
        return ways.get(mark, next(iter(ways.values())))
    return np.nan if cell.casefold() in _MISSING else cell


def _votes(column: list[str], read: dict[str, Readings]) -> Counter[str]:
    """How many cells read under one mark alone. One such as 1.234,5, which shows both, counts twice."""
    sure = [cell for cell in column if len(read[cell]) == 1]
    return Counter(mark for cell in sure + [c for c in sure if "." in c and "," in c] for mark in read[cell])


def _decimal_mark(column: pd.Series, read: dict[str, Readings], in_file: Counter[str], usual: str) -> str:
    """The mark for cells such as 1,234, which read both ways: that of the column, or else of the file."""
    cells = column.tolist()
    doubtful = [cell for cell in cells if len(set(read[cell].values())) > 1]
    if not doubtful:
        return usual
    written = "," if "," in doubtful[0] else "."
    own = _votes(cells, read)
    votes = own if own.total() > 1 else in_file
    [(mark, count)] = (+votes).most_common(1) or [(written, 0)]
    # Among 1.010 and 1.040, the number 980 suggests that the point groups thousands.
    largest = max((abs(float(cell)) for cell in cells if _INTEGER.fullmatch(cell)), default=0)
    grouped = largest > 10 * np.median([abs(read[cell][written]) for cell in doubtful])
    # A lone cell may confirm the plain reading, but never overturns it.
    needed = (
        2 + len(doubtful) // 4 if mark != written else 2 if mark != usual or grouped else int(mark == ",")
    )
    settled = count >= needed and mostly([mark == vote for vote in votes.elements()])
    odd = [
        cell for cell in cells if len(read[cell]) == 1 and (mark if settled else written) not in read[cell]
    ]
    if settled and not odd:
        return mark
    both = " or ".join(f"{value:g}" for value in read[doubtful[0]].values())
    cell, fault = doubtful[0], f"is ambiguous, {both}:"
    if odd:
        cell, fault = odd[0], f"leaves it ambiguous whether {cell!r} is {both}: correct the cell, or"
    raise ValueError(
        f"{cell!r} in column {column.name!r} at {row_name(column.index, cells.index(cell))} {fault} "
        "set the decimal option to '.' or ','"
    )

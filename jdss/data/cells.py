"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from jdss.data.columns import quoted, row_name

_MISSING = frozenset(
    ["", ".", "..", "...", "…", "-", "--", "–", "—", ":", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>"]
) | {"nan", "nd", "null", "none"}
_TRUTH = {"true": "1", "false": "0"}
_ORNAMENTS = str.maketrans(
    dict(zip("−–－．，", "---.,", strict=True)) | dict.fromkeys("$€£¥%'’\u00a0\u202f\u2009")
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    text = _TRUTH.get(cell.casefold(), cell).translate(_ORNAMENTS).strip()
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


def is_number(cell: str) -> bool:
    return bool(_readings(cell))


def _decimal_mark(column: Sequence[str]) -> str | None:
    """The mark of the first cell that reads only one way, such as 0,5 or 1,234.5."""
    for cell in column:
        # Typed cells of a workbook arrive in exponent form, and say nothing about its text cells.
        if ("." in cell or "," in cell) and "e" not in cell and len(readings := _readings(cell)) == 1:
            return next(iter(readings))
    return None


def parse_numbers(
    cells: pd.DataFrame, *, decimal: str | None, delimiter: str | None, na_values: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Turn a table of text into numbers, and notes. A cell that is no number keeps its text.

    Whether 1,234 is near one or a thousand is settled by `decimal`, else by the rest of its column, else
    by the other columns if they agree. Failing that only 1.234 is read, and not between semicolons.
    """
    if decimal not in (None, *_NUMBER):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    columns = dict(zip(cells.columns, cells.to_numpy().T.tolist(), strict=True))
    marks = {name: decimal or _decimal_mark(column) for name, column in columns.items()}
    seen = set(marks.values()) - {None}
    shared = next(iter(seen)) if len(seen) == 1 else None
    parsed = {}
    for name, column in columns.items():
        mark = marks[name] or shared
        if mark is None and delimiter != ";" and "," not in "".join(column):
            mark = "."
        blanked = ["" if cell in na_values else cell for cell in column] if na_values else column
        parsed[name] = _parse_column(blanked, mark, name, cells.index)
    percent = [name for name in columns if parsed[name].dtype == float and "%" in "".join(columns[name])]
    notes = [f"Percentages are read as written, 2.5% as 2.5, in {quoted(percent)}."] if percent else []
    return pd.DataFrame(parsed, index=cells.index), notes


def _parse_column(column: list[str], mark: str | None, name: str, index: pd.Index) -> np.ndarray:
    if mark == "." and "_" not in "".join(column):
        try:
            return np.array([float(cell or "nan") for cell in column])
        except ValueError:
            pass
    values: list[float | str] = []
    for row, cell in enumerate(column):
        readings = _readings(cell)
        if mark in readings:
            values.append(readings[mark])
        elif len(set(readings.values())) > 1:
            raise ValueError(
                f"{cell!r} in column {name!r} at {row_name(index, row)} is ambiguous, {readings['.']:g} or "
                f"{readings[',']:g}: set the decimal option to '.' or ','"
            )
        else:
            values.append(next(iter(readings.values()), np.nan if is_missing(cell) else cell))
    return np.array(values, dtype=object if any(isinstance(value, str) for value in values) else float)

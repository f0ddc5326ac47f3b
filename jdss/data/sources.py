"""Files as rows of text: delimited text, Excel workbooks and Parquet."""

import csv
import io
from datetime import date
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import pandas as pd

from jdss.data.columns import first_line, quoted

EXCEL_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")


class Row(NamedTuple):
    """The stripped cells of one line of a file, counted from 1."""

    line: int
    cells: list[str]


def _text(value: Any) -> str:
    """A typed cell as text that reads back exactly, whichever decimal mark the text cells use."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, Real) and abs(float(value)) < float("inf"):
        return str(int(float(value))) if float(value).is_integer() else f"{float(value):.16e}"
    return value.isoformat() if isinstance(value, date) else str(value).strip()


def _rows_of(frame: pd.DataFrame) -> list[Row]:
    values = frame.to_numpy(dtype=object).tolist()
    return [Row(line, [_text(value) for value in cells]) for line, cells in enumerate(values, start=1)]


def delimited_rows(path: Path, encoding: str, delimiter: str | None) -> tuple[list[Row], str]:
    """The rows of a text file, and its delimiter."""
    try:
        text = path.read_text(encoding=encoding)
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"cannot read it as {encoding} text: set the encoding option, such as 'cp1252' or 'utf-16', "
            "or save it as CSV UTF-8, .xlsx or .parquet"
        ) from error
    if "\0" in text:
        raise ValueError(f"it is not {encoding} text: set the encoding option, such as 'utf-16-le'")
    delimiter = delimiter or _delimiter_of(text)
    if len(delimiter) != 1:
        raise ValueError(f"delimiter must be one character, not {delimiter!r}")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        return [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader], delimiter
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} is not valid CSV: {first_line(error)}") from error


def _delimiter_of(text: str) -> str:
    """A tab, semicolon or bar if most lines have one, since such files may have commas in every number."""
    lines = ["".join(line.split('"')[::2]) for line in text.splitlines()[:200] if line.strip()]
    commas_align = len({line.count(",") for line in lines}) == 1 and "," in lines[0]
    for mark in "\t;|":
        count = sum(mark in line for line in lines)
        if 2 * count > len(lines) and (count == len(lines) or not commas_align):
            return mark
    return ","


def excel_rows(path: Path, sheet: str | None) -> tuple[list[Row], list[str]]:
    """The rows of the named sheet, or of the one with the most numbers, and a note if there was a choice."""
    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
        )
    except (BadZipFile, KeyError) as error:
        raise ValueError(f"it is not an Excel workbook: {first_line(error)}") from error
    if sheet is not None:
        if sheet not in sheets:
            raise ValueError(f"no sheet named {sheet!r}: the sheets are {quoted(sheets)}")
        return _rows_of(sheets[sheet]), []
    sheet = max(sheets, key=lambda name: sum(isinstance(cell, Real) for cell in sheets[name].to_numpy().flat))
    note = f"Read the sheet {sheet!r} of {quoted(sheets)}; the sheet option chooses another."
    return _rows_of(sheets[sheet]), [note] if len(sheets) > 1 else []


def parquet_rows(path: Path) -> tuple[list[str], list[Row]]:
    """The column names and rows of a Parquet file, with any index that pandas stored in it first."""
    try:
        frame = pd.read_parquet(path)
    except ValueError as error:
        raise ValueError(f"it is not a readable Parquet file: {first_line(error)}") from error
    names = [str(name).strip() for name in frame.columns]
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None:
        names = [str(name or "") for name in frame.index.names] + names
        frame = frame.reset_index(allow_duplicates=True)
    return names, _rows_of(frame)

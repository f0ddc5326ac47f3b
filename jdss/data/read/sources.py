"""Files as rows of text, or as typed tables: the formats, and the archives that hold them."""

import csv
import gzip
import io
import struct
import zlib
from datetime import date
from decimal import Decimal
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import charset_normalizer
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from jdss.data.columns import first_line, quoted, require_unique
from jdss.data.read.cells import Stored

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TYPED = (".parquet", ".pq", ".dta")
MAX_UNPACKED_MB = 250
_DAMAGED = (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)


class Row(NamedTuple):
    """The stripped cells of one line of a file, counted from 1."""

    line: int
    cells: list[str]


def unpack(path: Path) -> tuple[bytes, str]:
    """The contents and suffix of a file, or of the table in a .gz or .zip archive."""
    suffix, most = path.suffix.lower(), MAX_UNPACKED_MB * 10**6
    try:
        if suffix == ".gz":
            with gzip.open(path) as packed:
                data, name = packed.read(most + 1), path.stem
        elif suffix == ".zip":
            with ZipFile(path) as archive, archive.open(name := _only_table(archive.namelist())) as member:
                data = member.read(most + 1)
        else:
            return path.read_bytes(), suffix
    except _DAMAGED as error:
        raise ValueError(
            f"cannot unpack it ({first_line(error)}): download it again, or unpack it"
        ) from error
    if len(data) > most:
        raise ValueError(f"it unpacks to more than the limit of {MAX_UNPACKED_MB} MB: unpack it yourself")
    return data, PurePosixPath(name).suffix.lower()


def _only_table(names: list[str]) -> str:
    files = [
        name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    tables = [name for name in files if name.lower().endswith((".csv", ".tsv", *WORKBOOKS, *TYPED))] or files
    if len(tables) != 1:
        raise ValueError(
            f"an archive must hold one table, but it holds {quoted(tables) or 'none'}: unpack it"
        )
    return tables[0]


def decode(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding is a guess."""
    advice = "set the encoding option, such as 'cp1250' or 'utf-16-le', or save it as CSV UTF-8 or .xlsx"
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff"), []
        except (UnicodeError, LookupError) as error:
            raise ValueError(f"cannot read it as {encoding} text: {advice}") from error
    # Tables hold too few words to score, so the sample is one byte and the first encoding that fits wins.
    match = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise ValueError(f"it is not UTF-8, UTF-16 or Windows-1252 text: {advice}")
    note = "The text is read as Windows-1252; if names look wrong, set the encoding option."
    return str(match), [note] if match.encoding == "cp1252" else []


def delimited_rows(text: str, delimiter: str | None) -> tuple[list[Row], str]:
    """The rows of a text file, and its delimiter."""
    delimiter = delimiter or _delimiter_of(text)
    if len(delimiter) != 1:
        raise ValueError(f"delimiter must be one character, not {delimiter!r}")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        return [Row(reader.line_num, list(map(str.strip, cells))) for cells in reader], delimiter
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


def _text(value: Any, style: str = "") -> str:
    """A workbook's cell. A percentage is what the sheet shows, 2.5%, but to every digit."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else value.isoformat() if isinstance(value, date) else str(value).strip()
    if "%" in "".join(style.split('"')[::2]).replace(r"\%", "").replace("_%", ""):
        return Stored(f"{Decimal(repr(value)).scaleb(2):f}%")
    return Stored(repr(value).removesuffix(".0"))


def _sheets(data: bytes, suffix: str) -> dict[str, list[list[str]]]:
    if suffix in (".xls", ".ods"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        return {s.name: [list(map(_text, row)) for row in s.to_python(skip_empty_area=False)] for s in sheets}
    # calamine does not tell which cells are percentages. openpyxl does, and is slow to import.
    from openpyxl import load_workbook

    found = {}
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        found[sheet.title] = [
            ["" if cell.data_type == "e" else _text(cell.value, cell.number_format or "") for cell in row]
            for row in sheet.rows
        ]
    return found


def workbook_rows(data: bytes, suffix: str, sheet: str | None) -> tuple[list[Row], list[str]]:
    """The rows of the named sheet, or of the one with the most numbers, and notes."""
    try:
        sheets = _sheets(data, suffix)
    except (*_DAMAGED, CalamineError, KeyError, SyntaxError) as error:
        raise ValueError(f"it is no {suffix} workbook ({first_line(error)}): check its suffix") from error
    notes = []
    if sheet is None:
        sheet = max(
            sheets, key=lambda name: sum(type(cell) is Stored for row in sheets[name] for cell in row)
        )
        if len(sheets) > 1:
            notes.append(f"Read the sheet {sheet!r} of {quoted(sheets)}; the sheet option chooses another.")
    elif sheet not in sheets:
        raise ValueError(f"no sheet named {sheet!r}: the sheets are {quoted(sheets)}")
    if suffix in (".xls", ".ods"):
        notes.append(f"In {suffix} files, a cell shown as 2.5% is read as 0.025; .xlsx and CSV give 2.5.")
    return [Row(line, cells) for line, cells in enumerate(sheets[sheet], start=1)], notes


def typed_table(data: bytes, suffix: str) -> pd.DataFrame:
    """A Parquet or Stata file with its own types. Any index that pandas stored in it comes first."""
    try:
        file = io.BytesIO(data)
        frame = pd.read_stata(file, convert_categoricals=False) if suffix == ".dta" else pd.read_parquet(file)
    except (ValueError, struct.error) as error:
        raise ValueError(
            f"it is no readable {suffix} file ({first_line(error)}): check its suffix"
        ) from error
    if frame.empty:
        raise ValueError("the table has no rows")
    names = [str(name).strip() for name in frame.columns]
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None:
        names = [str(name or "") for name in frame.index.names] + names
        frame = frame.reset_index(allow_duplicates=True)
    require_unique(names)
    frame = frame.set_axis(names, axis=1)
    exact = [name for name in names if pd.api.types.infer_dtype(frame[name]) == "decimal"]
    return frame.astype(dict.fromkeys(exact, float)) if exact else frame

"""One reader for tables as people download, save and type them."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from jdss.data.columns import quoted, row_name
from jdss.data.periods import as_periods, is_dated, on_calendar
from jdss.data.read import fred, shapes, sources
from jdss.data.read.cells import parse_numbers
from jdss.data.read.layout import Layout, locate_table
from jdss.data.read.time_column import find_time
from jdss.data.units import mark_codes

_FRENCH_MISSING = (-99.99, -999.0)


def read_table(
    path: str | os.PathLike[str],
    *,
    codes: Mapping[str, int] | None = None,
    transform: bool = True,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_column: str | None = None,
    date_format: str | None = None,
    na_values: Collection[str] = (),
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, workbook, Parquet or Stata file into a table with one row per period, oldest first.

    Regular dates give a `PeriodIndex`, with a blank row for each period they skip. Columns of numbers are
    float64 and other cells keep their text, but Parquet and Stata columns keep their types.
    `attrs["notes"]` says which column is time, and what was changed or passed over. `attrs["codes"]` holds
    any FRED codes applied. A file that cannot be read, or reads in two ways, raises a one-line `ValueError`.

    Args:
        path: The file. Its suffix tells the format. A .gz or .zip archive may hold it.
        codes: FRED transformation codes, 1 to 7, by series; these replace the file's own.
        transform: False ignores the codes in a FRED-QD or FRED-MD file.
        encoding: The encoding of a text file, if not UTF-8, UTF-16 or Windows-1252.
        delimiter: The character between cells; by default a tab, semicolon, bar or comma.
        decimal: The decimal mark, "." or ",", for a file whose numbers leave it open.
        date_column: The column to take as time, or "none" to keep the rows undated and in their order.
        date_format: A `strptime` format for the dates, such as "%d/%m/%Y".
        na_values: Further spellings of a missing value.
        sheet: The sheet of a workbook; by default the one with the most numbers.
    """
    path = Path(path).expanduser()
    markers = {na_values} if isinstance(na_values, str) else {str(marker) for marker in na_values}
    try:
        data, suffix = sources.unpack(path)
        layout, delimiter = _open(data, suffix, encoding, delimiter, sheet)
        cells, published = fred.split_codes(layout.cells)
        cells, turned = (cells, []) if date_column else shapes.dates_down(cells)
        time, index = find_time(cells, date_column, date_format)
        table = cells.drop(columns=time).rename(columns={"": "column 1"}).set_axis(index)
        label = str(cells[time[0]].iloc[0]) if time else ""
        if suffix in sources.TYPED:
            numbers = pd.to_numeric(pd.Series(list(markers)), errors="coerce").dropna()
            table, read = table.mask(table.isin([*markers, *numbers])) if markers else table, list[str]()
        else:
            # Semicolons, and dates with dots, are the habits of countries that write a decimal comma.
            comma = delimiter == ";" or (delimiter != "," and re.match(r"\d\d?\.\d\d?\.", label))
            table, read = parse_numbers(
                table, decimal=decimal, usual="," if comma else ".", na_values=markers
            )
        notes = layout.notes + turned + read
        if "-99.99" in layout.title or re.fullmatch(r"\d{6,8}", label):
            coded = table.isin(_FRENCH_MISSING)
            if count := coded.to_numpy(dtype=bool).sum():
                table = table.mask(coded)
                notes.append(f"Read -99.99 and -999 as missing, in {count} cells.")
        table, spread = shapes.unstack(table)
        table, moved = _in_order(table)
        notes += [*spread, _time_note(time, table.index), *moved]
        wanted: dict[str, int | str] = {**(published if transform else {}), **(codes or {})}
        if wanted:
            table, applied = fred.apply_codes(table, wanted)
            notes += applied
        if levels := [name for name in published if name not in wanted and table[name].dtype == float]:
            mark_codes(table, dict.fromkeys(levels, 1) | table.attrs.get("codes", {}))
    except OSError as error:
        raise ValueError(f"{path}: cannot open the file: {error.strerror or error}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    table.attrs["notes"] = tuple(notes)
    return table


def _open(
    data: bytes, suffix: str, encoding: str | None, delimiter: str | None, sheet: str | None
) -> tuple[Layout, str | None]:
    """The table in the file, and its delimiter if it has one."""
    if suffix in sources.TYPED:
        return Layout("", sources.typed_table(data, suffix), []), None
    if suffix in sources.WORKBOOKS:
        (rows, notes), delimiter = sources.workbook_rows(data, suffix, sheet), None
    else:
        text, notes = sources.decode(data, encoding)
        rows, delimiter = sources.delimited_rows(text, delimiter)
    layout = locate_table(rows, delimited=delimiter is not None)
    return layout._replace(notes=notes + layout.notes), delimiter


def _time_note(names: list[str], index: pd.Index) -> str:
    if not names:
        return "No column is taken as time, so the rows keep the file's order and must be oldest first."
    first, last = (row_name(index, row).removeprefix("row ") for row in (0, -1))
    return f"Time is taken from {quoted(names) if any(names) else 'the unnamed column'}: {first} to {last}."


def _in_order(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    if not is_dated(table.index):
        if table.index.name in (None, "Unnamed: 0") or table.index.is_monotonic_increasing:
            return table, []
        return table.sort_index(), [f"The rows were sorted by {table.index.name!r}."]
    table, dates, notes = on_calendar(table, table.index)
    periods = as_periods(dates)
    return table if periods is None else table.set_axis(periods), notes

"""One reader for tables as people download, save and type them."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from jdss.data import fred, sources
from jdss.data.cells import parse_numbers
from jdss.data.dates import find_dates
from jdss.data.layout import Layout, as_cells, locate_table
from jdss.data.periods import as_periods, is_dated, on_calendar, require_distinct

_FRENCH_MISSING = (-99.99, -999.0)


def read_table(
    path: str | os.PathLike[str],
    *,
    codes: Mapping[str, int] | None = None,
    transform: bool = True,
    encoding: str = "utf-8-sig",
    delimiter: str | None = None,
    decimal: str | None = None,
    date_column: str | None = None,
    date_format: str | None = None,
    na_values: Collection[str] = (),
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file into a table with one row per period, oldest first.

    Regular dates give a `PeriodIndex`, with a blank row for each period they skip. Columns of numbers are
    float64; other cells keep their text. `attrs["notes"]` says what was changed or passed over. A file
    that cannot be read, or could be read in two ways, raises a one-line `ValueError`.

    Args:
        path: The file. Its suffix tells Excel and Parquet from delimited text.
        codes: FRED transformation codes, 1 to 7, by series; these replace the file's own.
        transform: False ignores the codes in a FRED-QD or FRED-MD file.
        encoding: The encoding of a text file.
        delimiter: The character between cells; by default a tab, semicolon, bar or comma.
        decimal: The decimal mark, "." or ",", for a file whose numbers leave it open.
        date_column: The column of dates, if not the first that holds any.
        date_format: A `strptime` format for the dates, such as "%d/%m/%Y".
        na_values: Further spellings of a missing value.
        sheet: The sheet of a workbook; by default the one with the most numbers.
    """
    path = Path(path).expanduser()
    markers = {na_values} if isinstance(na_values, str) else {str(marker) for marker in na_values}
    try:
        layout, delimiter = _open(path, encoding, delimiter, sheet)
        cells, published = fred.split_codes(as_cells(layout.header, layout.body))
        date_columns, index = find_dates(cells, date_column, date_format)
        values = cells.drop(columns=date_columns).rename(columns={"": "column 1"}).set_axis(index)
        table, read = parse_numbers(values, decimal=decimal, delimiter=delimiter, na_values=markers)
        notes = layout.notes + read
        if "-99.99" in layout.title or any(
            cells[name].str.fullmatch(r"\d{6,8}").all() for name in date_columns
        ):
            coded = table.isin(_FRENCH_MISSING)
            if count := coded.to_numpy(dtype=bool).sum():
                table = table.mask(coded)
                notes.append(f"Read -99.99 and -999 as missing, in {count} cells.")
        table, moved = _in_order(table)
        notes += moved
        wanted: dict[str, int | str] = {**(published if transform else {}), **(codes or {})}
        if wanted:
            table, applied = fred.apply_codes(table, wanted)
            notes += applied
    except OSError as error:
        raise ValueError(f"{path}: cannot open the file: {error.strerror or error}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    table.attrs["notes"] = tuple(notes)
    return table


def _open(path: Path, encoding: str, delimiter: str | None, sheet: str | None) -> tuple[Layout, str | None]:
    """The table in the file, and its delimiter if it has one."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".zip", ".gz"):
        raise ValueError(f"{suffix} files are not read: unpack it, or save it as .csv or .xlsx")
    if suffix in sources.PARQUET_SUFFIXES:
        return Layout("", *sources.parquet_rows(path), []), None
    if suffix in sources.EXCEL_SUFFIXES:
        rows, notes = sources.excel_rows(path, sheet)
        layout = locate_table(rows)
        return layout._replace(notes=notes + layout.notes), None
    rows, delimiter = sources.delimited_rows(path, encoding, delimiter)
    return locate_table(rows), delimiter


def _in_order(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    if not is_dated(table.index):
        require_distinct(table.index)
        if table.index.name is None or table.index.is_monotonic_increasing:
            return table, []
        return table.sort_index(), [f"The rows were sorted by {table.index.name!r}."]
    table, dates, notes = on_calendar(table, table.index)
    periods = as_periods(dates)
    return table if periods is None else table.set_axis(periods), notes

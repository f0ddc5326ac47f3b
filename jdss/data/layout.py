"""Where the table is in a file: under its titles, and above its footnotes and any further tables."""

from itertools import islice
from statistics import median
from typing import NamedTuple

import pandas as pd

from jdss.data.cells import is_missing, is_number
from jdss.data.columns import listing, require_unique
from jdss.data.dates import looks_like_date
from jdss.data.sources import Row

# The header is looked for among this many rows, and rows are judged by this many of their first cells.
_TOP_ROWS = 200
_FIRST_CELLS = 40
_SUMMARIES = ("total", "sum", "mean", "average")


class Layout(NamedTuple):
    title: str
    header: list[str]
    body: list[Row]
    notes: list[str]


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _extent(row: Row) -> int:
    """The position of the last filled cell, counted from 1."""
    return next((end for end in range(len(row.cells), 0, -1) if row.cells[end - 1]), 0)


def _is_value(cell: str) -> bool:
    return bool(cell) and (is_number(cell) or is_missing(cell))


def _values(row: Row) -> int:
    """How many cells look like data. A dash does not count, since rows of units have them too."""
    return sum(_is_value(cell) and cell != "-" for cell in islice(filter(None, row.cells), _FIRST_CELLS))


def locate_table(rows: list[Row]) -> Layout:
    """The header and the rows of the first table."""
    content = [row for row in rows if _filled(row) and not _is_comment(row)]
    if len(content) < 2:
        raise ValueError(
            "it is empty" if not content else "it has one line, but needs names and rows of data"
        )
    dated = looks_like_date(pd.Series([next(filter(None, row.cells)) for row in content], dtype=object))
    dated_lines = {row.line for row, is_date in zip(content, dated, strict=True) if is_date}
    header, first = _header_and_first_row(content[:_TOP_ROWS], dated_lines)
    width = _extent(header)
    skipped = [row for row in content if header.line < row.line < first.line]
    body: list[Row] = []
    notes = []
    interrupted = False
    for row in (row for row in rows if row.line >= first.line):
        if not _filled(row):
            # In a file of one column, "" is how a missing value is written.
            body += [row] if width == 1 and row.cells else []
            interrupted = True
        elif _is_comment(row):
            skipped.append(row)
        elif row.line in dated_lines or any(map(_is_value, row.cells)):
            body.append(row)
            interrupted = False
        elif interrupted and _filled(row) >= max(2, _filled(header) - 1):
            notes.append(f"Only the first table is read; the file goes on at line {row.line}.")
            skipped = [text for text in skipped if body and text.line < body[-1].line]
            break
        elif row.cells == header.cells or (_filled(row) == 1 < width) or interrupted:
            skipped.append(row)
            interrupted = True
        else:
            body.append(row)
    # FRED files have two rows of codes above their first date.
    typical = next((row for row in body[:3] if row.line in dated_lines), first)
    while len(body) > 1 and _is_footnote(body[-1], typical, header, dated_lines):
        skipped.append(body.pop())
    if skipped:
        lines = listing([f"{row.line} ({' '.join(row.cells).strip()[:30]!r})" for row in sorted(skipped)], 3)
        notes.append(f"Skipped text that is not data, at line {lines}.")
    if len(body) > 1 and first.line not in dated_lines and body[-1].line - body[0].line >= len(body):
        notes.append("The rows have no dates, so lines without data are passed over; write NA to mark a gap.")
    title = " ".join(" ".join(row.cells) for row in content if row.line < header.line)
    return Layout(title, header.cells[:width], body, notes)


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("# ") and not any(map(_is_value, row.cells[1:]))


def _is_footnote(row: Row, first: Row, header: Row, dated_lines: set[int]) -> bool:
    """Whether a last row is a total, or words such as `Source: BEA, 2024`, under dates or numbers."""

    def starts_with_words(row: Row) -> bool:
        return bool(row.cells[0]) and row.line not in dated_lines and not _is_value(row.cells[0])

    summary = row.cells[0].casefold().rstrip(":") in _SUMMARIES
    return (
        starts_with_words(row)
        and not starts_with_words(first)
        and (summary or _extent(row) < _extent(header))
    )


def _header_and_first_row(top: list[Row], dated_lines: set[int]) -> tuple[Row, Row]:
    counts = [_values(row) for row in top]
    if not any(counts):
        raise ValueError(
            "no rows of numbers were found; if its columns are not separated by commas, semicolons, tabs "
            "or bars, set the delimiter option"
        )
    usual = median(count for count in counts if count)
    width = median(_filled(row) for row, count in zip(top, counts, strict=True) if count)
    is_data = [
        2 * count >= usual or count == _filled(row) or (row.line in dated_lines and len(row.cells) > 1)
        for row, count in zip(top, counts, strict=True)
    ]
    start = next((i for i in range(len(top)) if all(is_data[i : i + 2])), is_data.index(True))
    header = _likeliest_header(top[:start], width)
    if header is not None and (2 * _filled(header) > width or _extent(header) >= width or width <= 2):
        return header, top[start]
    # Names may be numbers, such as maturities, if the first one is not.
    first = top[start]
    if first.line not in dated_lines and not _is_value(first.cells[0]) and len(top) > start + 1:
        return first, top[start + 1]
    if header is not None:
        return header, first
    raise ValueError(f"line {first.line} holds data, but no row of column names stands above it: add one")


def _likeliest_header(above: list[Row], width: float) -> Row | None:
    """The fullest of the rows above the data, the nearest of equals. Rows of units tend to repeat a cell."""

    def distinct(row: Row) -> int:
        return len(set(row.cells) - {""})

    # A blank line parts titles, which may be full of commas, from a header that leaves its dates unnamed.
    for i in range(len(above) - 1, 0, -1):
        after_blank = above[i].line > above[i - 1].line + 1
        if after_blank and max(map(distinct, above[i:])) >= max(width - 1, 1):
            above = above[i:]
            break
    return max(
        reversed(above),
        key=lambda row: (min(_filled(row), width), distinct(row) == _filled(row)),
        default=None,
    )


def as_cells(header: list[str], body: list[Row]) -> pd.DataFrame:
    """The rows as a table of text. Columns with neither a name nor a value are left out."""
    width = len(header)
    for row in body:
        if _extent(row) > width or (len(row.cells) < width and _filled(row) > 1):
            raise ValueError(
                f"line {row.line} has {max(_extent(row), min(len(row.cells), width))} cells but the header "
                f"has {width}: look for a missing name, or a stray or missing delimiter or quote"
            )
    if not body:
        raise ValueError("the table has no rows")
    cells = pd.DataFrame([(row.cells + [""] * width)[:width] for row in body], dtype=object)
    kept = [j for j, name in enumerate(header) if name or (cells[j] != "").any()]
    # A first column may go unnamed, as dates and row numbers often do.
    names = [" ".join(header[j].split()) or ("" if j == kept[0] else f"column {j + 1}") for j in kept]
    require_unique(names)
    return cells[kept].set_axis(names, axis=1)

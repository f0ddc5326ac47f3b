"""Where the table is in a file: under its titles, and above its footnotes and any further tables."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice, pairwise, zip_longest
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

from jdss.data.columns import listing, require_unique
from jdss.data.dates import looks_like_date
from jdss.data.read.cells import is_value
from jdss.data.read.sources import Row

# The header is looked for among this many rows, and rows are judged by this many of their first cells.
_TOP_ROWS = 200
_FIRST_CELLS = 40
_SUMMARY = re.compile(
    r"(?i)((grand |sub-?)?totals?|sum|summe|(ins)?gesamt|mean|median|average|avg)( \d{4})?[:.]?"
)


class Layout(NamedTuple):
    title: str
    cells: pd.DataFrame
    notes: list[str]


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _extent(row: Row) -> int:
    """The position of the last filled cell, counted from 1."""
    return next((end for end in range(len(row.cells), 0, -1) if row.cells[end - 1]), 0)


def _lead(row: Row) -> str:
    return next(filter(None, row.cells), "")


def _is_dated(row: Row) -> bool:
    return looks_like_date(_lead(row))


def _values(row: Row) -> int:
    """How many cells look like data. A dash does not count, since rows of units have them too."""
    return sum(is_value(cell) and cell != "-" for cell in islice(filter(None, row.cells), _FIRST_CELLS))


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("# ") and not any(map(is_value, row.cells[1:]))


def locate_table(rows: list[Row], *, delimited: bool) -> Layout:
    """The first table as text. Only in a `delimited` file can a stray delimiter shift a row's cells."""
    top = list(islice((row for row in rows if _filled(row) and not _is_comment(row)), _TOP_ROWS))
    if len(top) < 2:
        raise ValueError("it is empty" if not top else "it has one line, but needs names and rows of data")
    header, first = _header_and_first_row(top)
    names, heading = _names(header, [row for row in top if row.line < first.line])
    # A remark beside the header, beyond a blank column with no data under or after it, is not a name.
    reach = max(_extent(row) for row in top if row.line >= first.line)
    width = next((j for j in range(reach, len(names)) if not names[j]), len(names))
    below = [row for row in rows if row.line >= first.line]
    body, skipped, notes = _body([Row(line, cells[:width]) for line, cells in below], header, width)
    if not body:
        raise ValueError("the table has no rows")
    whole = dict(below)
    beside = [Row(line, whole[line][width:]) for line, _ in below if line <= body[-1].line]
    beside = [row for row in [Row(header.line, names[width:]), *beside] if any(row.cells)]
    adjacent = {row.line for row in beside if row.cells[0]}
    for row in body:
        too_long = row.line in adjacent and (delimited or 2 * len(adjacent) > len(body))
        if too_long or (delimited and len(row.cells) < width and _filled(row) > 1):
            count = _extent(Row(0, whole[row.line])) if too_long else len(row.cells)
            raise ValueError(
                f"line {row.line} has {count} cells but the header has {width}: look for a missing name"
                + ", or a stray or missing delimiter or quote" * delimited
            )
    skipped += [row for row in top if heading[-1] < row.line < first.line]
    for what, found in (("text that is not data", skipped), ("stray cells beside the table", beside)):
        if lines := [f"{row.line} ({' '.join(row.cells).strip()[:30]!r})" for row in sorted(found)]:
            notes.append(f"Skipped {what}, at line {listing(lines, 3)}.")
    if body[-1].line - body[0].line >= len(body) and not any(map(looks_like_date, body[-1].cells)):
        notes.append("The rows have no dates, so lines without data are passed over; write NA to mark a gap.")
    title = " ".join(" ".join(row.cells) for row in top if row.line < header.line)
    return Layout(title, _as_cells(names[:width], body), notes)


def _body(rows: list[Row], header: Row, width: int) -> tuple[list[Row], list[Row], list[str]]:
    """The rows of data, the rows of text among and under them, and a note if another table follows."""
    body: list[Row] = []
    skipped, notes, interrupted = [], [], False
    for row in rows:
        if not any(row.cells):
            # In a file of one column, "" is how a missing value is written.
            body += [row] if width == 1 and row.cells else []
            interrupted = True
        elif _is_comment(row):
            skipped.append(row)
        elif row.cells != header.cells[:width] and (_is_dated(row) or any(map(is_value, row.cells))):
            body.append(row)
            interrupted = False
        elif (
            interrupted
            and _extent(row) > 1
            and (_filled(row) >= _filled(header) - 1 or row.cells[0] == header.cells[0])
        ):
            notes.append(f"Only the first table is read; the file goes on at line {row.line}.")
            skipped = [text for text in skipped if body and text.line < body[-1].line]
            break
        elif row.cells == header.cells[:width] or (_filled(row) == 1 < width) or interrupted:
            skipped.append(row)
            interrupted = True
        else:
            body.append(row)
    # Where labels repeat, "Total" or "average" is a series or a category, unless it only closes the table.
    totals = [row for row in body if _SUMMARY.fullmatch(_lead(row))]
    labels = Counter(map(_lead, body))
    if any(count > 1 for label, count in labels.items() if not _SUMMARY.fullmatch(label)):
        totals = [row for row in totals if labels[_lead(row)] == 1 and row in body[-len(totals) :]]
    lines = {row.line for row in totals}
    body = [row for row in body if row.line not in lines]
    while len(body) > 1 and _is_footnote(body[-1], body[:3], width):
        skipped.append(body.pop())
    return body, skipped + totals, notes


def _is_footnote(row: Row, first: list[Row], width: int) -> bool:
    """Whether a last row is only words, or words such as `Source: BEA, 2024` under dates or numbers."""

    def starts_with_words(row: Row) -> bool:
        return bool(row.cells[0]) and not _is_dated(row) and not is_value(row.cells[0])

    if starts_with_words(row) and not all(map(starts_with_words, first)) and _extent(row) < width:
        return True
    return width > 1 and not any(is_value(cell) or looks_like_date(cell) for cell in row.cells)


def _names(header: Row, above: list[Row]) -> tuple[list[str], list[int]]:
    """The column names and their lines. Repeated names are joined with a neighbouring row that parts them."""
    names = header.cells[: _extent(header)]
    if len(set(names) - {""}) < _filled(header):
        for other in (row for row in above if abs(row.line - header.line) == 1):
            upper, lower = sorted([header, other])
            # A merged cell names the columns to its right too.
            groups: Iterator[str] = accumulate(upper.cells + [""] * len(lower.cells), lambda a, b: b or a)
            pairs = islice(zip_longest(groups, lower.cells, fillvalue=""), max(map(_extent, (upper, lower))))
            joined = [" ".join(pair).strip() for pair in pairs]
            if len(set(joined)) == len(joined):
                return [lower.cells[0] or joined[0], *joined[1:]], [upper.line, lower.line]
    return names, [header.line]


def _header_and_first_row(top: list[Row]) -> tuple[Row, Row]:
    counts = [_values(row) for row in top]
    if not any(counts):
        raise ValueError(
            "no rows of numbers were found; if its columns are not separated by commas, semicolons, tabs "
            "or bars, set the delimiter option"
        )
    usual = median(count for count in counts if count)
    width = median(_filled(row) for row, count in zip(top, counts, strict=True) if count)
    is_data = [
        2 * count >= usual or count == _filled(row) or (_is_dated(row) and len(row.cells) > 1)
        for row, count in zip(top, counts, strict=True)
    ]
    start = next((i for i in range(len(top)) if all(is_data[i : i + 2])), is_data.index(True))
    first, header = top[start], _likeliest_header(top[:start], width)
    # Names may be numbers, such as maturities or years, if the first one is not.
    numbered = not looks_like_date(first.cells[0]) and not is_value(first.cells[0]) and len(top) > start + 1
    years = [int(cell) for cell in first.cells if cell.isdecimal() and looks_like_date(cell)]
    if numbered and len(years) > 2 and {b - a for a, b in pairwise(years)} in ({1}, {-1}):
        return first, top[start + 1]
    if header is not None and (2 * _filled(header) > width or _extent(header) >= width or width <= 2):
        return header, first
    if numbered:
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


def _as_cells(header: list[str], body: list[Row]) -> pd.DataFrame:
    """The rows as a table of text. Columns with neither a name nor a value are left out."""
    width = len(header)
    cells = np.full((len(body), width), "", dtype=object)
    for i, row in enumerate(body):
        cells[i, : len(row.cells)] = row.cells
    kept = [j for j, name in enumerate(header) if name or (cells[:, j] != "").any()]
    # A first column may go unnamed, as dates and row numbers often do.
    names = [" ".join(header[j].split()) or ("" if j == kept[0] else f"column {j + 1}") for j in kept]
    require_unique(names)
    return pd.DataFrame(cells[:, kept], columns=names, dtype=object, copy=False)

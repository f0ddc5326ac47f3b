"""Checks on column names and contents, and the wording that their messages share."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd


def listing(items: Sequence[str], most: int = 8) -> str:
    """Join items with commas, counting those beyond the first `most`."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def quoted(names: Iterable[str]) -> str:
    return listing([repr(name) for name in names])


def first_line(error: Exception) -> str:
    """A library's error, cut to fit in a one-line message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def require_unique(names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"duplicate column name {quoted(repeated)}: give each column its own name")


def require_known(names: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first name that is not in `known`, suggesting those close to it."""
    available = set(known)
    for name in names:
        if name in available:
            continue
        folded = {other.casefold().strip(): other for other in known}
        key = name.casefold().strip()
        if key in folded:
            hint = f"did you mean {folded[key]!r}? Letter case and spaces count"
        elif close := difflib.get_close_matches(key, folded, n=3):
            hint = f"did you mean {' or '.join(repr(folded[match]) for match in close)}?"
        else:
            hint = f"the columns are {quoted(known) or 'none'}"
        raise ValueError(f"no column named {name!r}: {hint}")


def with_text_names(frame: pd.DataFrame) -> pd.DataFrame:
    names = [str(name) for name in frame.columns.tolist()]
    require_unique(names)
    return frame.set_axis(names, axis=1)


def as_array(values: Any, what: str) -> np.ndarray:
    """A one- or two-dimensional NumPy array of anything array-like; masked entries become NaN."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{what} has rows of different lengths") from error
    if array.ndim not in (1, 2):
        found = f"has shape {array.shape}" if array.ndim else f"is a {type(values).__name__}"
        raise ValueError(f"{what} must be an array or table with one row per period, but it {found}")
    return array


def non_numeric(frame: pd.DataFrame) -> list[str]:
    """The columns whose type is not boolean, integer or real."""
    return [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]


def numbers_in(column: pd.Series) -> pd.Series:
    """The column as float64, with NaN for each cell that is not a real number."""
    if column.dtype.kind in "mMc":
        return pd.Series(np.nan, index=column.index)
    return pd.to_numeric(column.astype(object), errors="coerce").astype(float)


def as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """A float64 copy. Missing cells become NaN; text and infinity are refused."""
    converted = {}
    for name in non_numeric(frame):
        column = frame[name]
        converted[name] = numbers_in(column)
        bad = np.flatnonzero(converted[name].isna().to_numpy() & column.notna().to_numpy())
        if bad.size:
            raise ValueError(
                f"column {name!r} holds {str(column.iloc[bad[0]])!r} at {row_name(frame.index, bad[0])}, "
                "which is text or otherwise not a number: correct the cell or leave the column out"
            )
    if converted:
        frame = frame.copy()
        for name, column in converted.items():
            frame[name] = column.to_numpy()
    values = frame.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if np.isinf(values).any():
        row, position = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"column {frame.columns[position]!r} is infinite at {row_name(frame.index, row)}: "
            "correct the cell or leave it blank"
        )
    return pd.DataFrame(values, index=frame.index, columns=frame.columns)


def row_name(index: pd.Index, position: int | np.integer) -> str:
    """A row as its user knows it: `1965Q2`, `2020-03-16` or `row 7`."""
    label = index[position]
    if isinstance(label, pd.Timestamp) and label == label.normalize():
        return str(label.date())
    return f"row {label}" if index.dtype.kind in "iuf" else str(label)


def runs(mask: np.ndarray) -> np.ndarray:
    """The start and the stop of each run of True, a row each."""
    return np.flatnonzero(np.diff(np.concatenate([[False], mask, [False]]))).reshape(-1, 2)


def spans(index: pd.Index, mask: np.ndarray, most: int = 4) -> str:
    """The marked rows as ranges: `1959Q1 to 1966Q4, 2020Q2`."""
    ranges = [
        row_name(index, start) + (f" to {row_name(index, stop - 1)}" if stop - start > 1 else "")
        for start, stop in runs(mask)
    ]
    return listing(ranges, most)


def locate(marked: pd.DataFrame, most: int = 8) -> str:
    """Each column of a boolean frame that has a marked cell, with its marked rows."""
    names = marked.columns[marked.to_numpy().any(axis=0)].tolist()
    shown = [f"{name!r} ({spans(marked.index, marked[name].to_numpy())})" for name in names[:most]]
    return listing(shown + names[most:], most)

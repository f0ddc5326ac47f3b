"""From arrays, tables, a column name or a formula to named numbers in date order."""

import re
from typing import Any, NamedTuple

import pandas as pd

from jdss.data.columns import (
    as_array,
    as_numbers,
    quoted,
    require_known,
    require_unique,
    row_name,
    with_text_names,
)
from jdss.data.dates import dates_of
from jdss.data.frames import as_pandas, text_columns, with_dates
from jdss.data.periods import on_calendar, require_distinct
from jdss.data.units import codes_of, levels_of
from jdss.options import Names


class Variables(NamedTuple):
    """The response and the unlagged predictors; `dates` is their index, as dates where it spells them."""

    response: pd.Series
    predictors: pd.DataFrame
    dates: pd.Index
    intercept: bool
    notes: list[str]
    categories: dict[str, list[Any]]
    codes: dict[str, int]
    levels: pd.Series | None  # the response before its FRED code was applied


def gather(
    y: Any, X: Any, columns: Names | None, exclude: Names, categories: dict | None = None
) -> Variables:
    """`categories` are those of a fit, when these are its new rows."""
    chosen = None if columns is None else as_names(columns)
    if isinstance(y, str):
        return _from_table(y, as_pandas(X), chosen, as_names(exclude), categories)
    response, predictors = _aligned(y, X)
    predictors = predictors[_select(predictors, predictors.columns.tolist(), chosen, as_names(exclude))]
    predictors, date_column = with_dates(predictors)
    predictors = predictors.drop(columns=[date_column] if date_column else [])
    notes = [*predictors.attrs.get("notes", ()), *_time_note(date_column)]
    codes = codes_of(predictors, predictors.columns) | codes_of(response, response.columns)
    levels = levels_of(response, response.columns[0])
    # The response may share its name with a predictor, so the two are sorted apart.
    response, dates, moved = _in_order(as_numbers(response.set_axis(predictors.index)))
    predictors, _, _ = _in_order(as_numbers(predictors))
    return Variables(response.iloc[:, 0], predictors, dates, True, notes + moved, {}, codes, levels)


def _time_note(date_column: str | None) -> list[str]:
    return [] if date_column is None else [f"The column {date_column!r} is taken as time."]


def as_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _select(
    table: pd.DataFrame, default: list[str], chosen: list[str] | None, exclude: list[str]
) -> list[str]:
    require_known([*(chosen or []), *exclude], table.columns.tolist())
    require_unique(chosen or [])
    excluded = set(exclude)
    return [name for name in (default if chosen is None else chosen) if name not in excluded]


def _in_order(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index, list[str]]:
    if isinstance(frame.index, pd.MultiIndex):
        raise ValueError("the index has several levels: give one series, with one label for each period")
    if len(frame) == 0:
        raise ValueError("the data have no rows")
    dates = dates_of(frame.index, strict=True)
    if dates is not None:
        return on_calendar(frame, dates)
    require_distinct(frame.index)
    return frame, frame.index, []


def _from_table(
    y: str, X: Any, chosen: list[str] | None, exclude: list[str], known: dict | None
) -> Variables:
    if not isinstance(X, pd.DataFrame):
        raise ValueError(
            f"y={y!r} is a column name or a formula, so X must be the table: a pandas, polars or Arrow one, "
            "such as jdss.read_table makes from a file"
        )
    table, date_column = with_dates(with_text_names(X), exclude)
    text, categories = text_columns(table), dict[str, list[Any]]()
    table, dates, moved = _in_order(table)
    notes = [*X.attrs.get("notes", ()), *_time_note(date_column), *moved]
    unusable = set(text)
    usable = [name for name in table.columns.tolist() if name not in unusable]

    if "~" in y and y not in table.columns:
        # formulaic takes a quarter of a second to import, which other fits need not pay.
        from jdss.data.formula import evaluate

        if chosen is not None:
            raise ValueError("give either a formula or the columns option, not both")
        response, predictors, intercept, categories = evaluate(
            y, table, _select(table, usable, None, exclude), known
        )
        predictors = predictors.drop(columns=exclude, errors="ignore")
        text = [name for name in text if "." in y and not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", y)]
    else:
        require_known([y], table.columns.tolist())
        response, intercept = as_numbers(table[[y]])[y], True
        predictors = as_numbers(
            table[_select(table, [name for name in usable if name != y], chosen, exclude)]
        )
    ignored = [name for name in text if name != date_column and name not in exclude]
    if ignored and chosen is None:
        notes.append(f"Columns that hold no numbers are not used: {quoted(ignored)}.")
    codes = codes_of(X, [response.name, *predictors.columns])
    return Variables(
        response, predictors, dates, intercept, notes, categories, codes, levels_of(X, response.name)
    )


def _as_frame(values: Any, what: str) -> pd.DataFrame:
    """`y` or `X` as a frame; columns without names are called y, or x1 to xq."""
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame):
        return with_text_names(values)
    if isinstance(values, pd.Series) and values.name is not None:
        return with_text_names(values.to_frame())
    frame = values.to_frame() if isinstance(values, pd.Series) else pd.DataFrame(as_array(values, what))
    return frame.set_axis(["y" if what == "y" else f"x{j + 1}" for j in range(frame.shape[1])], axis=1)


def _aligned(y: Any, X: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`y` and `X` as frames on one index."""
    response = _as_frame(y, "y")
    if response.shape[1] != 1:
        raise ValueError(f"y must be one series, but it has shape {response.shape}")
    if X is None:
        return response, response.iloc[:, :0]
    predictors = _as_frame(X, "X")
    if len(response) != len(predictors):
        hint = "; X needs one row per period, so transpose it" if predictors.shape[1] == len(response) else ""
        raise ValueError(f"y has {len(response)} rows but X has {len(predictors)}: the lengths differ{hint}")
    if not isinstance(X, pd.Series | pd.DataFrame):  # only pandas labels its rows
        return response, predictors.set_axis(response.index)
    if not isinstance(y, pd.Series | pd.DataFrame):
        return response.set_axis(predictors.index), predictors
    if not response.index.equals(predictors.index):
        pairs = zip(response.index, predictors.index, strict=True)
        row = next((row for row, (left, right) in enumerate(pairs) if left != right), 0)
        raise ValueError(
            f"y and X have different indexes, first where y has {row_name(response.index, row)} and X has "
            f"{row_name(predictors.index, row)}: align them, or pass arrays to match rows by position"
        )
    return response, predictors.set_axis(response.index)

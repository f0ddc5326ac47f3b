"""Tables from polars, Arrow and the like as pandas objects, and dates that stand in a column."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jdss.core.checks import about
from jdss.data.columns import non_numeric, numbers_in
from jdss.data.dates import dates_of

_FAMILIAR = pd.DataFrame | pd.Series | np.ndarray | Mapping | list | tuple | str | int | float | None


def as_pandas(values: Any) -> Any:
    """Another library's table or column as a DataFrame or a Series, with its names; or else `values`."""
    if isinstance(values, _FAMILIAR):
        return values
    import narwhals  # on first use, as most callers pass pandas objects
    import pyarrow

    native = pyarrow.table(values) if isinstance(values, pyarrow.RecordBatch) else values
    match narwhals.from_native(native, pass_through=True, allow_series=True):
        case narwhals.LazyFrame() as query:
            return query.collect().to_pandas()
        case narwhals.DataFrame() as table:
            return table.to_pandas()
        case narwhals.Series() as column:
            return column.to_pandas().rename(column.name or None)
    return values


def text_columns(table: pd.DataFrame) -> list[str]:
    """Those that hold something, but no number."""
    return [n for n in non_numeric(table) if numbers_in(table[n]).isna().all() and table[n].notna().any()]


def with_dates(table: pd.DataFrame, unused: Collection[str] = ()) -> tuple[pd.DataFrame, str | None]:
    """If the rows are only numbered, index them by the first column of dates, which stays and is named.

    Failing that, a column that looks like dates and cannot be read is refused, unless it is `unused`.
    """
    text = text_columns(table) if table.index.dtype.kind in "iu" else []
    for name in text:
        if dates_of(pd.Index(table[name])) is not None:
            return table.set_index(name, drop=False), name
    for name in text:
        with about(f"column {name!r}"):
            dates_of(pd.Index(table[name]), strict=name not in unused)
    return table, None

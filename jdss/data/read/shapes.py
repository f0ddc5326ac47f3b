"""Tables with their dates across the top, or with series stacked, turned to one row per period."""

from itertools import combinations

import pandas as pd

from jdss.data.columns import listing, numbers_in, quoted, require_unique
from jdss.data.dates import looks_like_date, mostly
from jdss.data.periods import as_periods, is_dated, require_distinct
from jdss.data.read.cells import is_value
from jdss.data.read.time_column import TIME_NAME


def dates_down(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Transpose a table whose names are dates, and whose rows are named series."""
    names = cells.columns.tolist()
    dated = [j for j, name in enumerate(names) if looks_like_date(name)]
    if len(dated) < 2 or 2 * len(dated) <= len(names) - dated[0]:
        return cells, []
    dates = names[dated[0] : dated[-1] + 1]
    labels = cells.iloc[:, : dated[0]].astype(str)
    words = [name for name in labels if not mostly(labels[name].map(is_value) | (labels[name] == ""))]
    if not words or any(labels[name].map(looks_like_date).mean() > 0.5 for name in labels):
        return cells, []
    keys = next(([name] for name in words if labels[name].is_unique), None)
    keys = keys or [name for name in words if labels[name].nunique() > 1] or words
    series = labels[keys].agg(" ".join, axis=1).tolist()
    require_unique(["date", *series])
    note = f"The dates run across the top, so each row became a series, named by {quoted(keys)}."
    if unused := [name for name in names if name not in {*dates, *keys}]:
        note += f" Not read: {quoted(unused)}."
    turned = cells[dates].set_axis(series).T
    return turned.set_axis(pd.Index(dates, dtype=object, name="date")).reset_index(), [note]


def unstack(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Spread a long table, with one column of values, into a column for each series. Refuse other repeats."""
    index = table.index
    if index.is_unique or index.hasnans or index.duplicated(keep=False).mean() < 0.5:
        require_distinct(index)
        return table, []
    varied = [name for name in table if table[name].nunique() > 1]
    numeric = [name for name in varied if numbers_in(table[name]).notna().any()]
    few = [
        name for name in varied if 2 * table[name].nunique() <= len(table) + 1 and table[name].notna().all()
    ]
    words = [name for name in few if name not in numeric][:12]
    options = [
        *combinations(words, 1),
        *combinations(words, 2),
        *combinations(words, 3),
        *combinations(few, 1),
    ]
    keys = next((list(k) for k in options if table.set_index(list(k), append=True).index.is_unique), [])
    if not keys:
        require_distinct(index)
    values = [name for name in table if name.casefold() in ("value", "obs_value")] or numeric
    if len(values) != 1 or values == keys or any(map(TIME_NAME.fullmatch, keys)):
        twice = index[index.duplicated()].unique().sort_values()
        periods = as_periods(twice) if is_dated(twice) else None
        repeated = (twice if periods is None else periods).astype(str).tolist()
        raise ValueError(
            f"the periods {listing(repeated, 3)} are repeated, in rows that {quoted(keys)} tells apart: "
            "keep the rows of one, or give each its own columns"
        )
    series = table[keys].astype(str).agg(" ".join, axis=1).to_numpy()
    wide = table[values[0]].set_axis(pd.MultiIndex.from_arrays([index, series])).unstack()
    note = f"Each value of {quoted(keys)} became a series, with the numbers of {values[0]!r}."
    return wide.reindex(index=index.unique(), columns=pd.unique(series)).infer_objects(), [note]

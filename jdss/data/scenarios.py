"""Rows to forecast, from whatever a user knows or supposes of the series before lags."""

import numpy as np
import pandas as pd

from jdss.data.columns import as_numbers, locate, quoted, require_known, row_name
from jdss.data.dates import dates_of
from jdss.data.design import Design
from jdss.data.estimates import estimate
from jdss.data.future import in_sample, next_periods, on_calendar_after
from jdss.data.history import History


def scenario(design: Design, given: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The predictors but for own lags, the standard deviations of those that are estimated, and a note.

    Dated values go to their dates. Other values of a lagged series follow its last known one.
    """
    columns = [column for column in design.lagged if not column.own]
    meant = {c.source: (c.source, 0) for c in columns} | {c.name: (c.source, c.lag) for c in columns}
    names, end = (
        [name for name in given.columns if name in meant],
        History.of(design, 0).before + len(design.y),
    )
    if {meant[name][0] for name in names} != {column.source for column in columns}:
        # Beside a series that is left out, a name that is not known is likelier a slip than a spare column.
        try:
            require_known(
                given.columns, [*meant, str(design.y.name), str(given.index.name), *design.X.columns]
            )
        except ValueError as error:
            absent = [c.name for c in columns if c.name not in given and c.source not in given]
            raise ValueError(f"X_new lacks the predictors {quoted(absent)} ({error})") from None
    if not names:
        raise ValueError(f"X_new lacks the predictors {quoted(column.name for column in columns)}")
    sample = History.of(design, 0).sample(design)
    if dated := (dates := dates_of(given.index, strict=True)) is not None:
        given = given.iloc[dates.argsort()]
    old = int(in_sample(given, sample).sum())
    if dated and old < len(given):
        on_calendar_after(design.y.index, given.index[old:])
    given, lags = as_numbers(given[names]), [column.lag for column in columns]
    raw = History.of(design, len(given) + len(design.future) + min(lags)).X
    last = end - 1
    for name in names:
        (source, lag), values = meant[name], given[name].to_numpy()
        first = end - old - lag
        if not dated and not old and name not in design.X.columns:
            first = raw[source].last_valid_index() + 1
        inside = (first + np.arange(len(values)) >= 0) & ~np.isnan(values)
        raw.loc[first + np.flatnonzero(inside), source] = values[inside]
        last = max(last, first + len(values) - 1 + min(c.lag for c in columns if c.source == source))
    if last < end:
        raise ValueError(
            f"the new rows all lie inside the sample, which ends at {row_name(design.y.index, -1)}: supply "
            "later periods, or end the fit earlier with the end option"
        )
    raw = raw.reindex(range(last + 1 - min(lags)))
    index, rows = next_periods(design.y.index, last + 1 - end), np.arange(end, last + 1)[:, None] - lags
    places = raw.columns.get_indexer([column.source for column in columns])
    means, doubts = (
        pd.DataFrame(a[rows, places], index, [c.name for c in columns]) for a in estimate(raw.to_numpy())
    )
    if means.isna().any(axis=None):
        raise ValueError(f"too little is known to estimate {locate(means.isna())}: supply those values")
    return (
        means,
        doubts,
        [f"Estimated {locate(doubts > 0)}; the bands allow for that."] * bool(doubts.any(axis=None)),
    )

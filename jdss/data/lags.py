"""Which lag of which series each predictor is, and its values."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jdss.core.checks import require_count
from jdss.data.columns import require_unique

LONGEST_LAG = 50_000


class Column(NamedTuple):
    """The series `source`, dated `lag` periods before the response; `own` if it is the response."""

    name: str
    source: str
    lag: int
    own: bool


def shifts(
    lags: int | Sequence[int] | None, own_lags: int, horizon: int | None
) -> tuple[list[int], list[int]]:
    """How many periods before the response the predictors and the own lags are dated.

    Lag 1 is the latest value known when the forecast is made, `horizon` periods before the response.
    """
    extra = 0 if horizon is None else require_count("horizon", horizon, 1, LONGEST_LAG) - 1
    if lags is None:
        orders = [0 if horizon is None else 1]
    elif isinstance(lags, Iterable) and not isinstance(lags, str):
        orders = sorted({require_count("each of lags", lag, 0, LONGEST_LAG) for lag in lags})
    else:
        orders = list(range(1, require_count("lags", lags, 0, LONGEST_LAG) + 1)) or [0]
    if not orders:
        raise ValueError("lags is empty: give at least one lag, or None for unlagged predictors")
    if horizon is not None and orders[0] == 0:
        raise ValueError(f"lag 0 is not known {horizon} period(s) ahead: with a horizon, lags start at 1")
    own = range(1, require_count("own_lags", own_lags, 0, LONGEST_LAG) + 1)
    return [order + extra for order in orders], [order + extra for order in own]


def _column(source: str, lag: int, own: bool) -> Column:
    return Column(f"{source}_lag{lag}" if lag else source, source, lag, own)


def lagged(
    response: pd.Series, predictors: pd.DataFrame, lags: list[int], own_lags: list[int]
) -> tuple[list[Column], np.ndarray]:
    """The columns, own lags first, and their values.

    The values run on past the last period for as long as every column is known: the shortest lag.
    """
    y, x, name = response.to_numpy(), predictors.to_numpy(), str(response.name)
    observed = ~np.isnan(y)
    copies = (x[observed] == y[observed, None]).all(axis=0)
    if copies.any() and 0 in lags:
        raise ValueError(
            f"the predictor {predictors.columns[copies.argmax()]!r} is the response itself: "
            "leave it out, and use own_lags for its past values"
        )
    sources = predictors.columns.tolist()
    if name in sources and copies[sources.index(name)]:
        own_lags = sorted({*own_lags, *lags})
        x = np.delete(x, sources.index(name), axis=1)
        sources.remove(name)
    columns = [_column(name, lag, True) for lag in own_lags]
    columns += [_column(source, lag, False) for source in sources for lag in lags]
    require_unique(column.name for column in columns)

    rows = len(y) + min((column.lag for column in columns), default=0)
    values = np.full((rows, len(columns)), np.nan)
    for j, lag in enumerate(own_lags):
        values[lag : lag + len(y), j] = y[: max(rows - lag, 0)]
    for j, lag in enumerate(lags if sources else []):
        values[lag : lag + len(y), len(own_lags) + j :: len(lags)] = x[: max(rows - lag, 0)]
    return columns, values

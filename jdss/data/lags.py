"""Which lag of which series each predictor is, and its values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jdss.core.checks import require_count
from jdss.data.columns import require_known, require_unique

LONGEST_LAG = 50_000


class Column(NamedTuple):
    """The series `source`, dated `lag` periods before the response; `own` if it is the response."""

    name: str
    source: str
    lag: int
    own: bool


def shifts(
    lags: Any, own_lags: int, horizon: int | None, sources: list[str]
) -> tuple[dict[str, list[int]], list[int]]:
    """How many periods before the response each predictor's lags, and the own lags, are dated.

    Lag 1 is the latest value known when the forecast is made, `horizon` periods before the response. In a
    mapping of lags, the key "*" stands for the predictors that are not named.
    """
    extra = 0 if horizon is None else require_count("horizon", horizon, 1, LONGEST_LAG) - 1

    def dated(lags: Any) -> list[int]:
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
        return [order + extra for order in orders]

    named = {str(name): value for name, value in lags.items()} if isinstance(lags, Mapping) else {"*": lags}
    usual = dated(named.pop("*", None))
    require_known(named, sources)
    own = range(1, require_count("own_lags", own_lags, 0, LONGEST_LAG) + 1)
    return {s: dated(named[s]) if s in named else usual for s in sources}, [order + extra for order in own]


def _column(source: str, lag: int, own: bool) -> Column:
    return Column(f"{source}_lag{lag}" if lag else source, source, lag, own)


def columns_of(
    response: pd.Series, predictors: pd.DataFrame, lags: dict[str, list[int]], own_lags: list[int]
) -> list[Column]:
    """Own lags come first."""
    y, name = response.to_numpy(), str(response.name)
    observed = ~np.isnan(y)
    copies = predictors.columns[(predictors.to_numpy()[observed] == y[observed, None]).all(axis=0)]
    for source in copies:
        if 0 in lags[source]:
            raise ValueError(
                f"the predictor {source!r} is the response itself: "
                "leave it out, and use own_lags for its past values"
            )
    if name in copies:
        lags = dict(lags)
        own_lags = sorted({*own_lags, *lags.pop(name)})
    columns = [_column(name, lag, True) for lag in own_lags]
    columns += [_column(source, lag, False) for source, orders in lags.items() for lag in orders]
    require_unique(column.name for column in columns)
    return columns


def lagged(y: np.ndarray, x: np.ndarray, sources: pd.Index, columns: Sequence[Column]) -> np.ndarray:
    """The columns' values. They run on past the last period by the shortest lag."""
    lags = np.array([column.lag for column in columns], int)
    places = np.where(
        [column.own for column in columns], -1, sources.get_indexer([c.source for c in columns])
    )
    table, rows = np.column_stack([x, y]), len(y) + min(lags, default=0)
    values = np.full((rows, len(columns)), np.nan)
    for lag in np.unique(lags):
        values[lag : lag + len(y), lags == lag] = table[: max(rows - lag, 0), places[lags == lag]]
    return values

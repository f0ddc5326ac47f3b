"""Predictors that are known for every period: a trend, and a dummy for each season."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jdss.core.checks import require_count
from jdss.data.periods import as_periods, is_dated

TREND = "trend"
_IN_A_YEAR = {"Q": 4, "M": 12}
_MOST_SEASONS = 400


class Calendar(NamedTuple):
    trend: bool = False
    seasons: int = 0
    phase: int = 0  # the season of row 0, counted from 0

    @classmethod
    def of(cls, trend: bool, seasonal: Any, dates: pd.Index) -> "Calendar":
        """`seasonal` is a number of seasons, or True for those of a year."""
        if seasonal is None or seasonal is False:
            return cls(bool(trend))
        periods = as_periods(dates) if is_dated(dates) else None
        usual = in_a_year(periods)
        if seasonal is True and not usual:
            raise ValueError(
                "the data are not monthly or quarterly, so give seasonal a number, such as 5 or 52"
            )
        seasons = usual if seasonal is True else require_count("seasonal", seasonal, 2, _MOST_SEASONS)
        return cls(
            bool(trend),
            seasons,
            int(periods.asi8[0] % usual) if periods is not None and seasons == usual else 0,
        )

    def moved(self, rows: int) -> "Calendar":
        """For a table that starts so many rows later."""
        return self._replace(phase=int(self.phase + rows) % max(1, self.seasons))

    def terms(self, index: pd.Index, first: int, intercept: bool) -> pd.DataFrame:
        """For rows from position `first` on. An intercept stands for the first season."""
        time = first + np.arange(len(index))
        columns = {TREND: time + 1.0} if self.trend else {}
        for season in range(int(intercept), self.seasons):
            columns[f"season_{season + 1}"] = 1.0 * ((time + self.phase) % self.seasons == season)
        return pd.DataFrame(columns, index)


def in_a_year(index: Any) -> int:
    """4 for quarters, 12 for months, and otherwise 0."""
    return _IN_A_YEAR.get(index.freqstr.partition("-")[0], 0) if isinstance(index, pd.PeriodIndex) else 0

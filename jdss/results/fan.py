"""The fan chart."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jdss.data.dates import dates_of
from jdss.data.future import next_periods
from jdss.data.units import Units
from jdss.results.axes import scale_axis
from jdss.results.style import COLOURS, FONT_SIZE, draw_band, new_figure, plain, set_title, time_axis

_BANDS = (0.9, "#CFE4F1"), (0.7, "#A3CCE3"), (0.5, "#73B1D4")


class _Chart:
    """The last `history` observations, with room for so many steps after them."""

    def __init__(self, y: pd.Series, history: int, steps: int, units: Units) -> None:
        self.figure, grid = new_figure()
        self.axes, past = grid[0, 0], y.iloc[-history:]
        sample = y.index if (dates := dates_of(y.index)) is None else dates
        x = time_axis(self.axes, sample[-history:].append(next_periods(sample, steps)))
        # The fan opens from the last observation. If that is missing, it opens upright.
        self._last = past.iloc[-1]
        self._ahead = np.append(x[len(past)] - (0.3 if np.isnan(self._last) else 1), x[len(past) :])
        self.axes.plot(x[: len(past)], past.to_numpy(), ".-", color="black", lw=1, ms=3, label="observed")
        set_title(self.axes, f"Forecast of {units.label(y.name)}")
        scale_axis(self.axes.yaxis, units, y.name)

    def line(self, table: pd.DataFrame, colour: str, label: str) -> None:
        self.axes.plot(
            self._ahead[: len(table) + 1], self._opened(table["mean"]), color=colour, lw=1.5, label=label
        )

    def band(self, table: pd.DataFrame, colour: str, alpha: float, label: str | None = None) -> None:
        lower, upper = self._opened(table["lower"]), self._opened(table["upper"])
        draw_band(self.axes, self._ahead[: len(lower)], lower, upper, colour, alpha, label=label)

    def finished(self) -> Figure:
        self.figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=FONT_SIZE)
        return self.figure

    def _opened(self, values: pd.Series) -> np.ndarray:
        return np.append(values.iloc[0] if np.isnan(self._last) else self._last, values)


def fan_chart(y: pd.Series, history: int, table: Callable[[float], pd.DataFrame], units: Units) -> Figure:
    """`table` gives the forecast's mean and its interval of a level."""
    bands = {level: table(level) for level, _ in _BANDS}
    chart = _Chart(y, history, len(bands[0.9]), units)
    chart.line(bands[0.9], COLOURS[0], "mean")
    for level, colour in _BANDS:
        chart.band(bands[level], colour, 1.0, f"{level:.0%}")
    return chart.finished()


def scenario_chart(
    y: pd.Series, history: int, tables: dict[str, pd.DataFrame], units: Units, level: float
) -> Figure:
    chart = _Chart(y, history, max(map(len, tables.values())), units)
    for (name, table), colour in zip(tables.items(), cycle(COLOURS)):
        chart.line(table, colour, f"{plain(name).lstrip('_')}, with {level:.0%} band")
        chart.band(table, colour, 0.13)
    return chart.finished()

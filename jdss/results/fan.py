"""The fan chart."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jdss.data.dates import dates_of
from jdss.data.future import next_periods
from jdss.data.units import Units
from jdss.results.axes import scale_axis
from jdss.results.style import COLOURS, FONT_SIZE, draw_band, new_figure, set_title, time_axis

_BANDS = (0.9, "#CFE4F1"), (0.7, "#A3CCE3"), (0.5, "#73B1D4")


def fan_chart(y: pd.Series, history: int, table: Callable[[float], pd.DataFrame], units: Units) -> Figure:
    """`table` gives the forecast's mean and its interval of a level."""
    (figure, grid), bands = new_figure(), {level: table(level) for level, _ in _BANDS}
    axes, past, steps = grid[0, 0], y.iloc[-history:], len(bands[0.9])
    sample = y.index if (dates := dates_of(y.index)) is None else dates
    x = time_axis(axes, sample[-history:].append(next_periods(sample, steps)))
    # The fan opens from the last observation. If that is missing, it opens upright.
    last = past.iloc[-1]
    ahead = np.append(x[len(past)] - (0.3 if np.isnan(last) else 1), x[len(past) :])

    def opened(values: np.ndarray) -> np.ndarray:
        return np.append(values[0] if np.isnan(last) else last, values)

    axes.plot(x[: len(past)], past.to_numpy(), ".-", color="black", lw=1, ms=3, label="observed")
    axes.plot(ahead, opened(bands[0.9]["mean"].to_numpy()), color=COLOURS[0], lw=1.5, label="mean")
    for level, colour in _BANDS:
        lower, upper = (opened(bands[level][end].to_numpy()) for end in ("lower", "upper"))
        draw_band(axes, ahead, lower, upper, colour, 1.0, label=f"{level:.0%}")
    set_title(axes, f"Forecast of {units.label(y.name)}")
    scale_axis(axes.yaxis, units, y.name)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=FONT_SIZE)
    return figure

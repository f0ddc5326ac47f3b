"""The fan chart."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from jdss.data.dates import dates_of
from jdss.data.future import next_periods
from jdss.results.plots_style import COLOURS, FONT_SIZE, draw_band, new_figure, set_title, time_axis
from jdss.results.plots_units import scale_axis

if TYPE_CHECKING:
    from jdss.results.forecast import Forecast

_BANDS = (0.9, "#CFE4F1"), (0.7, "#A3CCE3"), (0.5, "#73B1D4")


def fan_chart(forecast: "Forecast", history: int) -> Figure:
    figure, grid = new_figure()
    axes, past, steps = grid[0, 0], forecast.history.iloc[-history:], len(forecast.index)
    dates = dates_of(forecast.history.index)
    sample = forecast.history.index if dates is None else dates
    x = time_axis(axes, sample[-history:].append(next_periods(sample, steps)))
    # The fan opens from the last observation. If that is missing, it opens upright.
    last = past.iloc[-1]
    ahead = np.append(x[len(past)] - (0.3 if np.isnan(last) else 1), x[len(past) :])

    def opened(values: np.ndarray) -> np.ndarray:
        return np.append(values[0] if np.isnan(last) else last, values)

    axes.plot(x[: len(past)], past.to_numpy(), ".-", color="black", lw=1, ms=3, label="observed")
    axes.plot(ahead, opened(forecast.mean.to_numpy()), color=COLOURS[0], lw=1.5, label="mean")
    for level, colour in _BANDS:
        lower, upper = (opened(end.to_numpy()) for end in forecast.interval(level))
        draw_band(axes, ahead, lower, upper, colour, 1.0, label=f"{level:.0%}")
    set_title(axes, f"Forecast of {forecast.units.label(forecast.history.name)}")
    scale_axis(axes.yaxis, forecast.units, forecast.history.name)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=FONT_SIZE)
    return figure

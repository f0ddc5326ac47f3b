"""The plot of impulse responses."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jdss.data.columns import row_name
from jdss.data.units import Units
from jdss.options import Names
from jdss.results.axes import scale_axis
from jdss.results.style import COLOURS, FONT_SIZE, GREY, draw_band, new_figure, plain, set_title
from jdss.systems.plots import chosen

_MOST_SERIES = 5


def plot_responses(
    paths: tuple[np.ndarray, ...],
    index: pd.Index,
    names: pd.Index,
    units: Units,
    level: float,
    series: Names | None,
    shocks: Names | None,
) -> Figure:
    """`ImpulseResponses` describes the arguments."""
    (lower, median, upper), steps = paths, np.arange(paths[0].shape[1])
    rows, columns = chosen(names, series, _MOST_SERIES), chosen(names, shocks, _MOST_SERIES)
    figure, grid = new_figure(len(rows), len(columns), height=1 + 1.6 * len(rows), sharex=True)
    for (row, column), axes in np.ndenumerate(grid):
        axes.axhline(0, color=GREY, lw=0.6)
        for t in range(len(index)):
            at, colour = (t, steps, rows[row], columns[column]), COLOURS[t % len(COLOURS)]
            draw_band(axes, steps, lower[at], upper[at], colour, 0.13)
            style, label = "-" if len(steps) > 1 else "o", plain(row_name(index, t))
            axes.plot(steps, median[at], style, color=colour, lw=1.5, label=label)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        scale_axis(axes.yaxis, units, names[rows[row]])
    for axes, j in zip(grid[0], columns, strict=True):
        set_title(axes, f"Shock to {units.label(names[j])}", 110 // len(columns))
    for axes, i in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(f"{plain(names[i], 22)}\n{units.meaning(names[i])}".strip(), fontsize=FONT_SIZE)
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(),
        title=f"Median and {100 * level:g}% band, by periods since the shock",
        loc="outside lower center",
        ncols=7,
        frameon=False,
        fontsize=FONT_SIZE,
        title_fontsize=FONT_SIZE - 1,
    )
    return figure

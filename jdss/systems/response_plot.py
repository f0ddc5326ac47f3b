"""The plots of impulse responses and of decompositions."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jdss.data.columns import row_name
from jdss.data.units import NO_UNITS
from jdss.options import Names
from jdss.results.axes import scale_axis
from jdss.results.style import COLOURS, FONT_SIZE, GREY, draw_band, new_figure, plain, set_title, time_axis
from jdss.systems.plots import chosen

_MOST_SERIES = 5


def plot_responses(result: Any, series: Names | None, shocks: Names | None, shares: bool = False) -> Figure:
    """Of an `ImpulseResponses`, or if `shares` a `VarianceDecomposition`."""
    lower, median, upper, steps = result.lower, result.median, result.upper, np.arange(result.median.shape[1])
    index, names, units, level = (
        result.index,
        result.series,
        NO_UNITS if shares else result.units,
        result.level,
    )
    rows, columns = chosen(names, series, _MOST_SERIES), chosen(result.shocks, shocks, _MOST_SERIES)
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
        if shares:
            axes.set_ylim(0, 1)
    for axes, j in zip(grid[0], columns, strict=True):
        title = (
            f"Shock to {units.label(names[j])}"
            if result.shocks.equals(names)
            else f"{result.shocks[j]} shock"
        )
        set_title(axes, title, 110 // len(columns))
    for axes, i in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(f"{plain(names[i], 22)}\n{units.meaning(names[i])}".strip(), fontsize=FONT_SIZE)
    what = "Share of the variance: median" if shares else "Median"
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(),
        title=f"{what} and {100 * level:g}% band, by periods since the shock",
        loc="outside lower center",
        ncols=7,
        frameon=False,
        fontsize=FONT_SIZE,
        title_fontsize=FONT_SIZE - 1,
    )
    return figure


def plot_history(result: Any, series: Names | None) -> Figure:
    """Of a `HistoricalDecomposition`. Shocks beyond the colours are summed."""
    rows, most = chosen(result.series, series, _MOST_SERIES), len(COLOURS) - 1
    figure, grid = new_figure(len(rows), height=0.8 + 1.7 * len(rows))
    parts, labels = result.mean[..., :-1], [*map(plain, result.shocks[:-1])]
    if len(labels) > most + 1:
        parts, labels = np.dstack([parts[..., :most], parts[..., most:].sum(2)]), [*labels[:most], "the rest"]
    for axes, i in zip(grid[:, 0], rows, strict=True):
        x = time_axis(axes, result.index, 12)
        for side in (np.maximum, np.minimum):
            areas = axes.stackplot(
                x, side(parts[:, i], 0).T, colors=[*COLOURS[:most], GREY], step="mid", lw=0
            )
        line = axes.plot(x, parts[:, i].sum(1), color="black", lw=0.8)
        set_title(axes, f"{result.units.label(result.series[i])}, less its baseline")
        scale_axis(axes.yaxis, result.units, result.series[i])
    figure.legend(
        [*areas, *line],
        [*labels, "sum of the shocks"],
        loc="outside lower center",
        ncols=4,
        frameon=False,
        fontsize=FONT_SIZE,
    )
    return figure

"""The plot of impulse responses."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jdss.data.columns import row_name
from jdss.data.inputs import Names
from jdss.results.covariance_plots import chosen
from jdss.results.plots_style import COLOURS, FONT_SIZE, GREY, draw_band, new_figure, plain, set_title
from jdss.results.plots_units import scale_axis
from jdss.results.var import ImpulseResponses

_MOST_SERIES = 5


def plot_responses(responses: ImpulseResponses, series: Names | None, shocks: Names | None) -> Figure:
    names, steps = responses.series, np.arange(responses.median.shape[1])
    rows, columns = chosen(names, series, _MOST_SERIES), chosen(names, shocks, _MOST_SERIES)
    figure, grid = new_figure(len(rows), len(columns), height=1 + 1.6 * len(rows), sharex=True)
    for (row, column), axes in np.ndenumerate(grid):
        axes.axhline(0, color=GREY, lw=0.6)
        for t in range(len(responses.index)):
            at, colour = (t, steps, rows[row], columns[column]), COLOURS[t % len(COLOURS)]
            draw_band(axes, steps, responses.lower[at], responses.upper[at], colour, 0.13)
            style, label = "-" if len(steps) > 1 else "o", plain(row_name(responses.index, t))
            axes.plot(steps, responses.median[at], style, color=colour, lw=1.5, label=label)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        scale_axis(axes.yaxis, responses.units, names[rows[row]])
    for axes, j in zip(grid[0], columns, strict=True):
        set_title(axes, f"Shock to {responses.units.label(names[j])}", 110 // len(columns))
    for axes, i in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(
            f"{plain(names[i], 22)}\n{responses.units.meaning(names[i])}".strip(), fontsize=FONT_SIZE
        )
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(),
        title=f"Median and {100 * responses.level:g}% band, by periods since the shock",
        loc="outside lower center",
        ncols=7,
        frameon=False,
        fontsize=FONT_SIZE,
        title_fontsize=FONT_SIZE - 1,
    )
    return figure

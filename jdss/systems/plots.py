"""Plots of a fitted system and of its forecast."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jdss.data.columns import require_known, row_name
from jdss.data.dates import dates_of
from jdss.data.design import INTERCEPT
from jdss.data.inputs import as_names
from jdss.data.periods import find_period
from jdss.options import Names
from jdss.results.axes import scale_axis
from jdss.results.style import (
    COLOURS,
    FONT_SIZE,
    GREY,
    draw_band,
    heat_map,
    new_panels,
    plain,
    probability_map,
    set_caption,
    set_title,
    time_axis,
)
from jdss.results.wording import SHRUNK, SWITCHED
from jdss.systems.paths import CovariancePaths

_MOST_PANELS, _MOST_ROWS = 8, 30
_HISTORY = 40  # periods shown before a forecast


def plot(
    paths: CovariancePaths, kind: str, which: Any, level: float, **others: Callable[[Any], Figure]
) -> Figure:
    """`CovarianceFit.plot` describes the arguments. `others` draw further kinds, given `which`."""
    kinds = {
        "correlations": lambda which: _correlations(paths, which, level),
        "volatility": lambda which: _volatility(paths, chosen(paths.series, which, _MOST_PANELS), level),
        "matrix": lambda which: _matrix(paths, find_period(paths.index, which)),
        **others,
    }
    if kind not in kinds:
        raise ValueError(f"kind must be one of {', '.join(kinds)}, not {kind!r}")
    return kinds[kind](which)


def chosen(series: pd.Index, names: Names | None, most: int) -> list[int]:
    """The positions of the series named, or else of the first few."""
    names = series[:most].tolist() if names is None else as_names(names)
    if not names:
        raise ValueError("no series is named: name at least one, or leave the argument out")
    require_known(names, series.tolist())
    return [series.get_loc(name) for name in names]


def moving_pairs(paths: CovariancePaths, most: int) -> list[tuple[int, int]]:
    """The pairs of series whose mean correlation has the widest range."""
    columns, rows = np.triu_indices(len(paths.series), 1)
    order = np.argsort(-np.ptp(paths.correlation[:, rows, columns], axis=0), kind="stable")[:most]
    return list(zip(rows[order].tolist(), columns[order].tolist(), strict=True))


def _pairs(series: pd.Index, which: Any) -> list[tuple[int, int]]:
    given = list(which) if pd.api.types.is_list_like(which) else [which]
    given = given if all(map(pd.api.types.is_list_like, given)) else [given]
    if not given or any(len(pair) != 2 for pair in given):
        raise ValueError(f"name pairs of series, such as {[(series[0], series[1])]}, not {which!r}")
    return [(i, j) for i, j in (chosen(series, pair, 2) for pair in given)]


def _line(axes: Axes, x: np.ndarray, lower: Any, middle: Any, upper: Any) -> None:
    if len(x) == 1:
        axes.vlines(x, lower, upper, color=COLOURS[0], alpha=0.3, lw=6)
        axes.margins(x=0.05)
    draw_band(axes, x, lower, upper)
    axes.plot(x, np.asarray(middle), "-" if len(x) > 1 else "o", color=COLOURS[0], lw=1.5)


def _correlations(paths: CovariancePaths, which: Any, level: float) -> Figure:
    named = None if which is None else _pairs(paths.series, which)
    (lower, upper), mean = paths.correlation_interval(level), paths.correlation
    pairs = named or moving_pairs(paths, _MOST_PANELS)
    figure, panels = new_panels(len(pairs), 1.7)
    for axes, (i, j) in zip(panels, pairs, strict=True):
        axes.axhline(0, color=GREY, lw=0.6)
        _line(axes, time_axis(axes, paths.index, 7), lower[:, i, j], mean[:, i, j], upper[:, i, j])
        axes.set_ylim(-1, 1)
        set_title(axes, f"{paths.labels[j]} and {paths.labels[i]}", 68)
    every = named or 2 * len(pairs) == len(paths.series) * (len(paths.series) - 1)
    set_caption(
        figure, f"Mean correlation and {100 * level:g}% band{'' if every else ', where it moves most'}."
    )
    return figure


def _volatility(paths: CovariancePaths, positions: list[int], level: float) -> Figure:
    lower, upper = paths.covariance_interval(level)
    figure, panels = new_panels(len(positions), 1.7)
    for axes, i in zip(panels, positions, strict=True):
        lines = [np.sqrt(matrix[:, i, i]) for matrix in (lower, paths.covariance, upper)]
        _line(axes, time_axis(axes, paths.index, 7), *lines)
        axes.set_ylim(0, 1.1 * np.max(lines))
        set_title(axes, paths.labels[i], 55)
        scale_axis(axes.yaxis, paths.system.units, paths.series[i])
    set_caption(figure, f"Standard deviation: the root of the mean variance, and a {100 * level:g}% band.")
    return figure


def plot_series(
    forecast: CovariancePaths, frame: Callable[[str], pd.DataFrame], level: float, which: Any
) -> Figure:
    """`frame` gives one series' forecast."""
    table, positions = forecast.system.table, chosen(forecast.series, which, _MOST_PANELS)
    dates, past = dates_of(table.index), table.iloc[-_HISTORY:]
    index = (table.index if dates is None else dates)[-_HISTORY:].append(forecast.index)
    figure, panels = new_panels(len(positions), 1.7)
    for axes, i in zip(panels, positions, strict=True):
        x, ahead = time_axis(axes, index, 7), frame(forecast.series[i])
        axes.plot(x[: len(past)], past.iloc[:, i].to_numpy(), ".-", color="black", lw=1, ms=3)
        _line(axes, x[len(past) :], ahead["lower"], ahead["mean"], ahead["upper"])
        set_title(axes, forecast.labels[i], 55)
        scale_axis(axes.yaxis, forecast.system.units, forecast.series[i])
    set_caption(figure, f"The last observations, then the forecast's mean and {100 * level:g}% band.")
    return figure


def plot_relevance(fit: CovariancePaths, links: pd.DataFrame, selects: bool, which: Any) -> Figure:
    positions = chosen(fit.series, which, len(fit.series))
    links = links.loc[:, [s in fit.series[positions] and name != INTERCEPT for s, name in links.columns]]
    if links.empty:
        raise ValueError(f"{fit.series[0]!r} comes first, so its equation has no links: name a later series")
    values = links.to_numpy().T
    rows = np.sort(
        np.argsort(-values.mean(1) - values.max(1) - np.ptp(values, axis=1), kind="stable")[:_MOST_ROWS]
    )
    names = [" ~ ".join(map(fit.system.units.label, pair)) for pair in links.columns[rows]]
    figure, axes = probability_map(values[rows], names, fit.index, 70 if fit.system.units.codes else 45)
    shown = "" if len(rows) == len(values) else f", for {len(rows)} of {len(values):,}"
    set_title(axes, f"Probability that each link is {(SWITCHED if selects else SHRUNK).state}{shown}")
    return figure


def _matrix(paths: CovariancePaths, period: int) -> Figure:
    names, values = paths.labels, paths.correlation[period]
    height = min(8.5, 3 + 0.15 * len(names))
    figure, axes, _ = heat_map(values, names, height, cmap="RdBu", vmin=-1, vmax=1)
    axes.set_xticks(range(len(names)), [plain(name, 20) for name in paths.series], rotation=90)
    axes.tick_params(length=0, labelsize=min(FONT_SIZE - 1, 400 / len(names)))
    axes.spines["bottom"].set_visible(False)
    set_title(axes, f"Mean correlations in {row_name(paths.index, period)}")
    return figure

"""What all plots share. Nothing here touches pyplot or matplotlib's global settings."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from jdss.data.columns import row_name
from jdss.data.periods import is_dated

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#6B7280"
WIDTH = 9.0  # inches
FONT_SIZE = 9
_DPI = 130


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        return as_png(self)


def new_figure(
    rows: int = 1, columns: int = 1, *, height: float = 3.2, **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure `height` inches tall and its axes, rows by columns. `options` go to `Figure.subplots`."""
    figure = Plot(figsize=(WIDTH, height), dpi=_DPI, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **options)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(labelsize=FONT_SIZE - 1, color=GREY, length=3)
        axes.yaxis.get_offset_text().set_fontsize(FONT_SIZE - 1)
        axes.margins(x=0)
    return figure, grid


def new_panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = 1 if count < 3 else 2
    rows = -(-count // columns)
    figure, grid = new_figure(rows, columns, height=0.4 + rows * (height if columns == 2 else 1.4 * height))
    for spare in grid.flat[count:]:
        spare.remove()
    panels = list(grid.flat[:count])
    for axes in panels:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    return figure, panels


def plain(name: object, longest: int = 40) -> str:
    """A user's name as a label: on one line, shortened in the middle, and never read as mathtext."""
    text = " ".join(str(name).split())
    if len(text) > longest:
        text = f"{text[: longest - 9]}…{text[-8:]}"
    return text.replace("$", r"\$")


def set_title(axes: Axes, name: object, longest: int = 70) -> None:
    axes.set_title(plain(name, longest), loc="left", fontsize=FONT_SIZE + 1, y=1, pad=4)


def set_caption(figure: Figure, text: str) -> None:
    figure.supxlabel(text, fontsize=FONT_SIZE - 1, color=GREY)


def time_axis(axes: Axes, index: pd.Index, most_ticks: int = 9) -> np.ndarray:
    """Label the x axis with the periods of any index, and return where to draw each: 0, 1, 2, ..."""
    positions = np.arange(len(index))
    if ticks := _calendar_ticks(index, most_ticks):
        axes.set_xticks(list(ticks), list(ticks.values()))
        return positions

    def label(position: float, _: object) -> str:
        if position != int(position) or not 0 <= position < len(index):
            return ""
        row = int(position)
        return f"{index[row]:.10g}" if index.dtype.kind in "iuf" else plain(row_name(index, row), 19)

    room = most_ticks * 5 // max(5, len(label(len(index) - 1, None)))
    axes.xaxis.set_major_locator(MaxNLocator(max(2, room), integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(label))
    return positions


def _calendar_ticks(index: pd.Index, most: int) -> dict[int, str]:
    """The first rows of round years or months, or none where the dates span too few of them."""
    if not is_dated(index):
        return {}
    year, month = np.asarray(index.year), np.asarray(index.month)
    for count, pattern, steps, room in (
        (year, "%Y", (1, 2, 5, 10, 20, 50, 100), most),
        (12 * year + month - 1, "%Y-%m", (1, 3, 6), most * 2 // 3),
    ):
        for step in steps:
            rows = np.flatnonzero(np.diff(count // step)) + 1
            if 2 <= len(rows) <= room:
                return {row: index[row].strftime(pattern) for row in rows.tolist()}
    return {}


def draw_band(
    axes: Axes, x: Any, lower: Any, upper: Any, colour: str = COLOURS[0], alpha: float = 0.2, **options: Any
) -> None:
    axes.fill_between(x, np.asarray(lower), np.asarray(upper), color=colour, alpha=alpha, lw=0, **options)


def heat_map(
    values: np.ndarray, names: Sequence[str], height: float, longest: int = 45, **colours: Any
) -> tuple[Figure, Axes, Any]:
    """A row for each name, cut to `longest` letters. The last result is the colour bar."""
    figure, grid = new_figure(height=height)
    axes = grid[0, 0]
    image = axes.imshow(values, interpolation="nearest", **colours)
    axes.set_yticks(range(len(names)), [plain(name, longest) for name in names])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    scale = figure.colorbar(image, pad=0.015, shrink=min(1, 10 / len(names)))
    scale.ax.tick_params(labelsize=FONT_SIZE - 1, length=0)
    scale.ax.spines["outline"].set_visible(False)
    return figure, axes, scale


def probability_map(
    values: np.ndarray, names: Sequence[str], index: pd.Index, longest: int = 45, taller: float = 0.0
) -> tuple[Figure, Axes]:
    """A heat map of probabilities, name by period."""
    height = max(1.7, 0.8 + 0.2 * len(names)) + taller
    figure, axes, scale = heat_map(
        values, names, height, longest, cmap="Blues", vmin=0, vmax=1, aspect="auto"
    )
    scale.set_ticks([0, 0.5, 1])
    scale.ax.yaxis.set_major_formatter(PercentFormatter(1))
    axes.hlines(np.arange(1, len(names)) - 0.5, -0.5, len(index) - 0.5, color="white", lw=1)
    time_axis(axes, index, 12)
    return figure, axes


def as_png(figure: Figure) -> bytes:
    buffer = BytesIO()
    figure.savefig(
        buffer, format="png", dpi=_DPI, metadata={"Software": "jdss"}, pil_kwargs={"compress_level": 3}
    )
    return buffer.getvalue()

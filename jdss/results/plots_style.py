"""What all plots share. Nothing here touches pyplot or matplotlib's global settings."""

from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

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


def plain(name: object, longest: int = 40) -> str:
    """A user's name as a label: on one line, shortened in the middle, and never read as mathtext."""
    text = " ".join(str(name).split())
    if len(text) > longest:
        text = f"{text[: longest - 9]}…{text[-8:]}"
    return text.replace("$", r"\$")


def set_title(axes: Axes, name: object, longest: int = 70) -> None:
    axes.set_title(plain(name, longest), loc="left", fontsize=FONT_SIZE + 1, y=1, pad=4)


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


def as_png(figure: Figure) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()

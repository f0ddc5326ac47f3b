"""What the examples' scripts share."""

import argparse
import time
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from jdss.results.style import FONT_SIZE, GREY, as_png, draw_band, new_figure, set_title

ROOT = Path(__file__).parents[1]


def command_line(name, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--config", type=Path, default=ROOT / "configs" / f"{name}.toml")
    parser.add_argument("--out", type=Path, default=ROOT / "docs" / "figures" / f"{name}.png")
    return parser


def panels(titles, columns, height, **options):
    """A figure, and axes for each title, `height` inches a row."""
    rows = -(-len(titles) // columns)
    figure, grid = new_figure(rows, columns, height=0.4 + rows * height, **options)
    for spare in grid.flat[len(titles) :]:
        spare.remove()
    for axes, title in zip(grid.flat, titles, strict=False):
        set_title(axes, title)
        axes.axhline(0, color=GREY, lw=0.5)
    return figure, grid.flat[: len(titles)]


def draw_path(axes, x, mean, band, colour, label, style="-"):
    if band is not None:
        draw_band(axes, x, *band, colour, 0.15)
    axes.plot(x, mean, style, color=colour, lw=1.3, label=label)


def add_legend(figure):
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=5, frameon=False, fontsize=FONT_SIZE)


def save(figure, path):
    """With 256 colours, which takes a third of the room."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.open(BytesIO(as_png(figure))).convert("RGB")
    image.quantize(dither=Image.Dither.NONE).save(path, optimize=True)
    print(f"Wrote {path} after {time.process_time():.0f} CPU seconds")


def status(fit):
    verdict = "converged" if fit.converged else f"not converged in {', '.join(fit.unconverged)}"
    worst = f"R-hat up to {np.nanmax(fit.verdict.rhat):.2f}, ESS from {np.nanmin(fit.verdict.ess):.0f}"
    return f"{fit.settings['sweeps']:,} sweeps a chain, {worst}, {verdict}"

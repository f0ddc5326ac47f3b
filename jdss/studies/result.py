"""A finished study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jdss.results.style import COLOURS, FONT_SIZE, GREY, new_figure, plain, set_title
from jdss.studies.cells import GROUP, Row
from jdss.studies.scores import SCORES

_MEASURES = [*SCORES, "seconds", "cpu_seconds"]
_PANELS = {
    "squared_error": "Squared error",
    "coverage": "Coverage of relevant coefficients",
    "true_positive_rate": "True positive rate",
    "false_discovery_rate": "False discovery rate",
    "ess": "Effective draws",
    "seconds": "Seconds",
}
_UNBOUNDED = {"squared_error", "ess", "seconds"}
_MARKERS = "os^Dv"


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The results of `jdss.study`.

    Attributes:
        table: A row for each design, size, prior and replication. docs/studies.md defines the columns.
        level: The probability of the intervals whose coverage is scored.
        reused: How many of the rows were read from an earlier run.
    """

    table: pd.DataFrame
    level: float
    reused: int

    @classmethod
    def of(cls, rows: list[Row], level: float, reused: int) -> "Study":
        table = pd.DataFrame(rows, columns=[*GROUP, "replication", "seed", *_MEASURES, "failure"])
        kinds = dict.fromkeys(_MEASURES, "float") | {
            "converged": "boolean",
            "sweeps": "Int64",
            "failure": "string",
        }
        return cls(table.astype(kinds), level, reused)

    @property
    def failed(self) -> pd.DataFrame:
        """The rows of the cells that failed, with the reason in `failure`."""
        return self.table[self.table["failure"].notna()]

    def summary(self) -> pd.DataFrame:
        """Means over the replications that `finished`, with the standard error of the squared error's."""
        groups = self.table.astype(dict.fromkeys(_MEASURES, float)).groupby(GROUP, sort=False)
        means = groups[_MEASURES].mean()
        means.insert(1, "squared_error_se", groups["squared_error"].sem())
        means.insert(0, "failed", groups["failure"].count())
        means.insert(0, "finished", groups["squared_error"].count())
        return means

    def plot(self) -> Figure:
        """Six scores by design and size: a dot for each replication and a mark at each prior's mean."""
        table, priors = self.table, self.table["prior"].unique()
        rows, cases = pd.MultiIndex.from_frame(table[GROUP[:3]]).factorize()
        figure, grid = new_figure(2, 3, height=1.8 + 2 * len(cases) * (0.12 + 0.1 * len(priors)), sharey=True)
        for axes, (name, title) in zip(grid.flat, _PANELS.items(), strict=True):
            for i, prior in enumerate(priors):
                own, colour = (table["prior"] == prior).to_numpy(), COLOURS[i % len(COLOURS)]
                values, places = table[name][own], rows[own] + 0.8 * ((i + 0.5) / len(priors) - 0.5)
                means, marker = values.groupby(places).mean(), _MARKERS[i % len(_MARKERS)]
                axes.plot(values, places, ".", color=colour, ms=4, alpha=0.45, mew=0)
                axes.plot(means, means.index, marker, color=colour, ms=5, mfc="none", label=plain(prior))
            _scale(axes, table[name], name in _UNBOUNDED)
            for edge in np.arange(1, len(cases)) - 0.5:
                axes.axhline(edge, color=GREY, lw=0.3)
            set_title(axes, title)
        grid[0, 1].axvline(self.level, color=GREY, lw=0.8, ls="--")
        labels = [f"{plain(design, 24)}\nT = {periods:,}, q = {q:,}" for design, periods, q in cases]
        grid[0, 0].set_yticks(range(len(cases)), labels)
        grid[0, 0].set_ylim(len(cases) - 0.5, -0.5)
        legend = grid[0, 0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside lower center", ncols=4, frameon=False, fontsize=FONT_SIZE)
        return figure

    def __repr__(self) -> str:
        return f"<Study of {len(self.table)} cells: {self.reused} reused, {len(self.failed)} failed>"


def _scale(axes: Axes, values: pd.Series, unbounded: bool) -> None:
    if not unbounded:
        axes.set_xlim(-0.04, 1.04)
    elif values.max() > 30 * values.min() > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(x=0.08)
    elif values.max() > 0:
        axes.set_xlim(0, 1.08 * values.max())

"""A comparison of models, with its plot and its report."""

import os
from typing import TYPE_CHECKING, Any

from jdss.backtests.scores import Scores
from jdss.data.write.export import write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Scores):
    """Backtests of the same periods.

    The methods take `baseline`, the model to measure the others against, and `start` and `end`, the labels of
    the first and the last period to count.

    Attributes:
        scores: For each model, the table that `jdss.backtest` returns.
        response: The name of what was forecast.
        horizon: How many periods ahead.
        level: Of the intervals.
        baseline: The default baseline.
        notes: Sentences on what was trimmed, dropped or skipped.
        units: What the response measures.
    """

    def plot(self, baseline: str | None = None, start: Any = None, end: Any = None) -> "Figure":
        """Each model's cumulative log score, less the baseline's."""
        from jdss.backtests.report import cumulative_plot

        return cumulative_plot(self.scored(start, end), self.named(baseline))

    def report(self, path: str | os.PathLike[str], baseline: str | None = None) -> None:
        """Write the table and the plots as one HTML page."""
        from jdss.backtests.report import render_report

        write_text(render_report(self, self.named(baseline)), path)

"""`jdss.track`: what the coefficients were believed to be at the time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from jdss.backtests.exercise import Exercise, at_each_origin
from jdss.backtests.reweighting import Present
from jdss.core.warnings import ConvergenceWarning, warn
from jdss.data.columns import require_known, row_name, spans
from jdss.data.inputs import as_names
from jdss.engine.progress import progress_bar
from jdss.options import BacktestOptions, Names
from jdss.results.decisions import tails

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_KEPT, _MOST_CELLS, _FEWEST_KEPT = 2000, 50_000_000, 100  # quantiles of each coefficient
_MOST_PANELS = 8


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """Tables of time by predictor. Each row rests on the data up to its own period alone.

    Attributes:
        coef: The posterior mean of that period's coefficients.
        relevance: As in `Fit.relevance`.
        selects: Whether the prior has indicators.
        final: The posterior means in hindsight, from the last fit. NaN before its window.
        converged: For each period, whether its row passed the convergence test.
        scores: The table of `jdss.backtest`, whose forecast of a period comes from earlier periods.
        quantiles: Evenly spaced ones of each coefficient, shaped (time, quantile, predictor).
    """

    coef: pd.DataFrame
    relevance: pd.DataFrame
    selects: bool
    final: pd.DataFrame
    converged: pd.Series
    scores: pd.DataFrame
    quantiles: np.ndarray

    @property
    def inclusion(self) -> pd.DataFrame:
        """As in `Fit.inclusion`."""
        return self.relevance if self.selects else self.relevance.clip(lower=1.0)

    def interval(self, level: float = 0.9) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper end of each coefficient's equal-tailed credible interval."""
        lower, upper = (
            pd.DataFrame(end, self.coef.index, self.coef.columns)
            for end in np.quantile(self.quantiles, tails(level), axis=1)
        )
        return lower, upper

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each period and predictor: time, predictor, mean, lower, upper, relevance and final."""
        lower, upper = self.interval(level)
        tables = dict(mean=self.coef, lower=lower, upper=upper, relevance=self.relevance, final=self.final)
        return (
            pd.DataFrame({name: table.stack() for name, table in tables.items()})
            .rename_axis(["time", "predictor"])
            .reset_index()
        )

    def plot(self, predictors: Names | None = None, level: float = 0.9) -> "Figure":
        """Real-time beside final estimates, by default of the most relevant predictors."""
        from jdss.results.bands import banded

        names = (
            self.relevance.mean().nlargest(_MOST_PANELS).index.tolist()
            if predictors is None
            else as_names(predictors)
        )
        require_known(names, self.coef.columns.tolist())
        tables = (
            self.to_frame(level).set_index(["predictor", "time"]).sort_index(level=0, sort_remaining=False)
        )
        caption = f"Blue: the mean and {100 * level:g}% band at the time. Orange: the mean in hindsight."
        return banded(
            {name: tables.loc[name].reindex(self.coef.index) for name in names}, "mean", caption, "final"
        )

    def __repr__(self) -> str:
        index = self.coef.index
        return f"<Track of {self.coef.shape[1]} predictors: {row_name(index, 0)} to {row_name(index, -1)}>"


@at_each_origin
def track(
    y: Any,
    X: Any = None,
    *,
    window: int | None = None,
    since: Any = None,
    level: float = 0.9,
    **options: Unpack[BacktestOptions],
) -> Track:
    """Each period's coefficients, bands and inclusion, from the data up to that period alone.

    The arguments are those of `jdss.backtest`, whose table is `scores`.

    Args:
        start: The first period to give: a date, or a position, which counts from the end if negative.
    """
    exercise = Exercise(y, X, window, since, level, options)
    origins, index, refitter = exercise.origins, exercise.index, exercise.model({})
    refitter.periods, names = origins.room_to_track, pd.Index(origins.design.names, name="predictor")
    kept = int(np.clip(_MOST_CELLS // (len(index) * len(names)), _FEWEST_KEPT, _MOST_KEPT))
    # In the order in which their samples end, so that a fit serves both a row and a later forecast.
    due = sorted((t - ahead, ahead, t) for t in origins.targets for ahead in (0, origins.horizon))
    outcomes, rows = [], []
    with progress_bar(exercise.progress) as report:
        for _, ahead, target in due:
            if ahead:
                outcomes.append(refitter(origins.window(target)))
            else:
                rows.append(_row(refitter.present(origins.window(target, inclusive=True)), kept))
                report("track", 1, len(index))
        last = refitter.fit(origins.window(origins.targets[-1], inclusive=True))
    coef, relevance, quantiles, passed = map(np.array, zip(*rows, strict=True))
    if not passed.all():
        warn(
            f"the coefficients have not converged for {spans(index, ~passed)}: run longer", ConvergenceWarning
        )
    final = pd.DataFrame(last.coef.T[: len(last.window.y)], columns=names)
    final = final.reindex(np.subtract(origins.targets, origins.targets[-1]) + len(final) - 1).set_axis(index)
    return Track(
        pd.DataFrame(coef, index, names),
        pd.DataFrame(relevance, index, names),
        "in_slab" in last.run.means,
        final,
        pd.Series(passed, index, name="converged"),
        exercise.scored("track", outcomes),
        quantiles,
    )


def _row(present: Present, kept: int) -> Present:
    """With evenly spaced quantiles in place of the draws."""
    draws = np.sort(present.draws, 0)
    return present._replace(draws=draws[(2 * np.arange(kept) + 1) * len(draws) // (2 * kept)])

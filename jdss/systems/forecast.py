"""The predictive distribution of several series, and of their covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jdss.core.checks import require_count
from jdss.core.warnings import FewDrawsWarning, warn
from jdss.data.columns import as_array, locate, row_name
from jdss.data.frames import as_pandas
from jdss.data.future import next_periods, outcomes
from jdss.data.future_rows import require_steps
from jdss.data.units import number
from jdss.regression.futures import Futures, last_period, simulate_futures
from jdss.regression.model import Specification
from jdss.results.forecast import Forecast
from jdss.results.laws import Prediction
from jdss.results.sections import Section
from jdss.systems.conditional import future_exogenous, given_paths, predict_given
from jdss.systems.data import System, read_series
from jdss.systems.equation import Equation, padded_equation
from jdss.systems.futures import (
    Known,
    count_futures,
    log_scores,
    predict,
    updated_log_scores,
)
from jdss.systems.jobs import padded_sizes
from jdss.systems.model import Structure, extend_mean
from jdss.systems.paths import CovariancePaths

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_EFFECTIVE = 10


@dataclass(frozen=True, eq=False, repr=False)
class SystemForecast(CovariancePaths):
    """For each period, a mixture of multivariate normals. `forecast[name]` is one series' `Forecast`.

    Attributes:
        system: The data that were fitted.
        futures: Each equation's coefficients and variance, simulated forward.
        covariance: The predictive mean of Σ, shaped (step, series, series).
        seed: Of the simulation.
        exogenous: Their values, step by predictor.
        given: Step by series, the values that the forecast is conditioned on, and otherwise NaN.
    """

    system: System
    futures: tuple[Futures, ...]
    covariance: np.ndarray
    seed: int
    exogenous: np.ndarray
    given: np.ndarray

    @cached_property
    def index(self) -> pd.Index:
        return next_periods(self.system.table.index, len(self.covariance))

    @property
    def series(self) -> pd.Index:
        return pd.Index(self.system.series, name="series")

    @property
    def mean(self) -> pd.DataFrame:
        """Period by series."""
        return pd.DataFrame(self._prediction[0].mean(0), self.index, self.series)

    @property
    def draws(self) -> np.ndarray:
        """Shaped (draw, step, series). Each draw is one joint future of all the periods and series."""
        return self._prediction[2].copy()

    def __getitem__(self, series: Any) -> Forecast:
        i = self.system.position(series)
        prediction = Prediction(*self._prediction[..., i])
        return Forecast(self.index, self.system.table.iloc[:, i], prediction, self.system.units)

    def interval(self, level: float = 0.9) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper end of each series' equal-tailed interval, period by series."""
        ends = np.stack([self[name].interval(level) for name in self.series], -1)
        return pd.DataFrame(ends[0], self.index, self.series), pd.DataFrame(ends[1], self.index, self.series)

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each series and period: mean, sd, lower and upper."""
        table = pd.concat(
            {name: self[name].to_frame(level) for name in self.series}, names=["series", "time"]
        )
        held = ~np.isnan(given := self.given.T.ravel())
        table.loc[held, ["mean", "sd", "lower", "upper"]] = np.outer(given[held], [1, 0, 1, 1])
        return table

    def log_score(self, Y_new: Any, update: bool = False) -> pd.Series:
        """The log predictive density of all the series together, for each period.

        Args:
            Y_new: A row for each period, or a table whose labels include the forecast's. A period with a
                missing value scores NaN.
            update: False conditions on the sample alone. True also conditions on the earlier rows of
                `Y_new`, by reweighting the draws, so the scores add up to that of the whole stretch.
        """
        if not np.isnan(self.given).all():
            raise ValueError("a conditional forecast has no joint density: score the other series one by one")
        actual = self.actual(Y_new)
        if not update:
            scores = log_scores(self.futures, self._known, actual - self.system.centre)
            return pd.Series(scores, self.index, name="log_score")
        if np.isnan(actual).any():
            absent = pd.DataFrame(np.isnan(actual), self.index, self.series)
            raise ValueError(f"Y_new has missing values in {locate(absent)}: updating needs them all")
        table = self.system.table.to_numpy()
        matrix = self.system.layout(
            np.vstack([table[len(table) - self.system.lags :], actual]), self.exogenous
        )
        scores, effective = updated_log_scores(self.futures, matrix)
        if effective < _FEWEST_EFFECTIVE:
            warn(
                f"in one equation the updated scores rest on about {effective:.0f} draw(s), so their sum is "
                "noisy and tends to be too low: score fewer periods, and fit again for the rest",
                FewDrawsWarning,
            )
        return pd.Series(scores, self.index, name="log_score")

    def plot(self, kind: str = "series", which: Any = None, level: float = 0.9) -> "Figure":
        """The "series" after their last values, or a kind of `CovarianceFit.plot` other than "relevance"."""
        from jdss.systems.plots import plot, plot_series

        series = partial(plot_series, self, lambda name: self[name].to_frame(level), level)
        return plot(self, kind, which, level, series=series)

    def section(self, level: float = 0.9) -> Section:
        """Its part of a report."""
        paths = [
            f"{label} is held to {', '.join('any value' if np.isnan(v) else number(v) for v in path)}."
            for label, path in zip(self.labels, self.given.T, strict=True)
            if not np.isnan(path).all()
        ]
        blocks = [*[paths] * bool(paths), self.plot(level=level), self.to_frame(level)]
        return Section("Conditional forecast" if paths else "Forecast", blocks)

    def structure(self, periods: slice) -> Structure:
        return Structure.of(
            [futures.coefficients[:, periods].swapaxes(0, 1) for futures in self.futures],
            [futures.variance[:, periods].T for futures in self.futures],
        )

    def __repr__(self) -> str:
        return (
            f"<SystemForecast of {len(self.series)} series: {row_name(self.index, 0)} to "
            f"{row_name(self.index, -1)}, {len(self.futures[0].variance)} draws>"
        )

    @property
    def _known(self) -> Known:
        recent = self.system.table.to_numpy()[::-1][: self.system.lags] - self.system.centre
        return Known(recent, self.system.given(self.exogenous))

    @cached_property
    def _prediction(self) -> np.ndarray:
        arguments, given = (
            (self.futures, self._known, (self.seed, len(self.futures))),
            self.given - self.system.centre,
        )
        result = predict(*arguments) if np.isnan(given).all() else predict_given(*arguments, given)
        result[::2] = np.where(np.isnan(given), result[::2] + self.system.centre, self.given)
        return result

    def actual(self, Y_new: Any) -> np.ndarray:
        """Outcomes as `log_score` takes them, step by series."""
        if isinstance(Y_new := as_pandas(Y_new), pd.Series):
            Y_new = Y_new.to_frame().T
        if isinstance(Y_new, pd.DataFrame):
            numbered = Y_new.columns.equals(pd.RangeIndex(len(self.series))) and "0" not in self.series
            table, dates, _ = read_series(
                Y_new.set_axis(self.series, axis=1) if numbered else Y_new, self.series
            )
            table = outcomes(table.set_axis(dates), self.index, "Y_new")
        else:
            table = read_series(np.atleast_2d(as_array(Y_new, "Y_new")))[0]
        if table.shape != (len(self.index), len(self.series)):
            raise ValueError(
                f"Y_new has {len(table)} row(s) of {table.shape[1]} series, but the forecast has "
                f"{len(self.index)} of {len(self.series)}"
            )
        return table.to_numpy()


def check_forecast(system: System, steps: int) -> int:
    """Refuse a forecast that cannot be made, or return how many futures it will have."""
    require_steps(steps)
    absent = system.table.iloc[len(system.table) - system.lags :].isna()
    if absent.to_numpy().any():
        raise ValueError(f"the forecast needs the missing values of {locate(absent)}: end the sample earlier")
    return count_futures(steps, len(system.series), system.paths)


def make_forecast(
    system: System,
    specifications: Sequence[Specification],
    equations: Sequence[Equation],
    steps: int,
    seed: int,
    given: Any,
    exogenous: Any,
) -> SystemForecast:
    require_count("seed", seed, 0)
    count, series = check_forecast(system, steps), len(equations)
    known = future_exogenous(system, exogenous, steps), given_paths(system, given, steps)
    covariance, futures = np.zeros((steps, series, series)), []
    for i, size in enumerate(padded_sizes([*map(system.size, range(series))], len(system.Y))):
        padded = padded_equation(system, specifications[i], i, size)
        futures.append(simulate_futures(*padded, last_period(equations[i].draws), steps, count, (seed, i)))
        links = futures[i].coefficients[..., system.size(0) :].mT
        extend_mean(covariance, links.mean(0, dtype=float), links, futures[i].variance.mean(0))
    return SystemForecast(system, tuple(futures), covariance, seed, *known)

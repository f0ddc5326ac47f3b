"""The predictive distribution of the periods after a sample."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jdss.core.checks import require_count
from jdss.data.columns import as_array, as_numbers, require_known, row_name
from jdss.data.future import as_table, outcomes
from jdss.data.units import NO_UNITS, Units
from jdss.results.decisions import tails
from jdss.results.laws import Mixture, Prediction, describe, score

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """For each period, a mixture of normals with one component for each posterior draw.

    Attributes:
        index: The periods.
        history: The response that was fitted.
        prediction: The components, and a joint draw from each.
        units: What the response measures.
    """

    index: pd.Index
    history: pd.Series
    prediction: Prediction
    units: Units = NO_UNITS

    @property
    def mean(self) -> pd.Series:
        return self._series("mean", [law.mean() for law in self._laws])

    @property
    def sd(self) -> pd.Series:
        return self._series("sd", [law.sd() for law in self._laws])

    @property
    def draws(self) -> pd.DataFrame:
        """Draw by period. A row is one future, so sums along it have the right distribution."""
        return pd.DataFrame(self.prediction.simulated, columns=self.index, copy=True).rename_axis("draw")

    def interval(self, level: float = 0.9) -> tuple[pd.Series, pd.Series]:
        """The lower and the upper end of each period's equal-tailed interval."""
        table = self.to_frame(level)
        return table["lower"], table["upper"]

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each period: mean, sd, lower and upper."""
        return pd.DataFrame([describe(law, tails(level)) for law in self._laws], self.index)

    def score(self, y_new: Any) -> pd.DataFrame:
        """A row for each period: actual, log_score, crps, pit and squared_error. NaN scores a NaN.

        `y_new` has a value for each period. A Series, or a table with the response's column, is matched by
        its dates or labels.
        """
        y_new = as_table(y_new)
        if isinstance(y_new, pd.DataFrame) and y_new.shape[1] != 1:
            require_known([str(self.history.name)], y_new.columns.tolist())
            y_new = y_new[str(self.history.name)]
        if isinstance(y_new, pd.Series | pd.DataFrame):
            y_new = outcomes(pd.DataFrame(y_new), self.index, "y_new")
        values = as_array([y_new] if np.isscalar(y_new) else y_new, "y_new").ravel()
        if len(values) != len(self.index):
            raise ValueError(
                f"y_new has {len(values)} value(s), but the forecast has {len(self.index)} period(s)"
            )
        actual = as_numbers(pd.DataFrame({"y_new": values}, self.index))["y_new"]
        rows = [{"actual": y} | score(law, y) for law, y in zip(self._laws, actual, strict=True)]
        return pd.DataFrame(rows, self.index)

    def log_score(self, y_new: Any) -> pd.Series | float:
        """The log predictive density of each period by itself; a number, if `y_new` is one."""
        scores = self.score(y_new)["log_score"]
        return float(scores.iloc[0]) if np.isscalar(y_new) else scores

    def plot(self, history: int = 40) -> "Figure":
        """A fan chart, after the last `history` periods of the sample."""
        from jdss.results.fan import fan_chart

        require_count("history", history, 1)
        return fan_chart(self.history, history, self.to_frame, self.units)

    def __repr__(self) -> str:
        return (
            f"<Forecast of {self.history.name!r}: {row_name(self.index, 0)} to {row_name(self.index, -1)}, "
            f"{len(self.prediction.centres)} draws>"
        )

    @property
    def _laws(self) -> list[Mixture]:
        return [self.prediction.law(period) for period in range(len(self.index))]

    def _series(self, name: str, values: list[float]) -> pd.Series:
        return pd.Series(values, self.index, name=name)

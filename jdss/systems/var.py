"""A fitted vector autoregression, and its impulse responses."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jdss.core.checks import require_count
from jdss.data.columns import row_name
from jdss.data.periods import find_period
from jdss.data.units import Units
from jdss.options import Names
from jdss.results.decisions import tails
from jdss.systems.dynamics import explosive, responses
from jdss.systems.model import Structure, evenly
from jdss.systems.posterior import Posterior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOCKS = ("sd", "unit")
MOST_RESPONSES = 2_500_000  # periods times steps times series squared
_MOST_STEPS = 1000
_JUDGED = 1000  # draws of each period, for the explosive share


@dataclass(frozen=True, eq=False, repr=False)
class ImpulseResponses:
    """`median`, `lower` and `upper` are shaped (time, step, series, shock). Step 0 is the impact.

    Attributes:
        index: The periods whose coefficients are held fixed.
        series: The names of the series, and of their shocks.
        level: The probability between `lower` and `upper`.
        explosive: For each period, the share of all its draws that are explosive.
        units: What the series measure.
    """

    index: pd.Index
    series: pd.Index
    level: float
    explosive: pd.Series
    lower: np.ndarray
    median: np.ndarray
    upper: np.ndarray
    units: Units

    def to_frame(self) -> pd.DataFrame:
        """A row for each period, step, series and shock."""
        time, step, series, shock = np.indices(self.median.shape).reshape(4, -1)
        labels = dict(time=self.index[time], step=step, series=self.series[series], shock=self.series[shock])
        values = {name: getattr(self, name).ravel() for name in ("median", "lower", "upper")}
        return pd.DataFrame(labels | values)

    def plot(self, series: Names | None = None, shocks: Names | None = None) -> "Figure":
        """A panel for each series and shock, by default the first five, with a line for each period."""
        from jdss.systems.response_plot import plot_responses

        paths = self.lower, self.median, self.upper
        return plot_responses(paths, self.index, self.series, self.units, self.level, series, shocks)

    def __repr__(self) -> str:
        times, steps, series, _ = self.median.shape
        return f"<ImpulseResponses of {series} series: steps 0 to {steps - 1}, in {times} period(s)>"


class VarPosterior(Posterior):
    """What a `VarFit` knows beyond a `CovarianceFit`."""

    @property
    def lag_matrices(self) -> np.ndarray:
        """The reduced form's posterior mean, shaped (time, lag, series, lagged series), with lag 1 first."""
        # The reduced form is linear in each equation, and they are independent.
        means = [equation.means["beta"].T for equation in self.equations]
        slopes = self._slopes(Structure.of(means, [np.ones(len(self.index))] * len(means)))
        return slopes.reshape(len(self.index), len(means), self.system.lags, -1).swapaxes(1, 2)

    @property
    def explosive(self) -> pd.Series:
        """By period, the share of draws with a root on or outside the unit circle, of at most 1,000."""
        return pd.Series(self._explosive_shares, self.index, name="explosive", copy=True)

    def impulse_responses(
        self,
        times: Any = None,
        steps: int = 20,
        *,
        shock: str = "sd",
        stable: bool = False,
        level: float = 0.9,
    ) -> ImpulseResponses:
        """Responses to each equation's error, were the coefficients to stay as they are in a period.

        A shock moves its own series and the later ones on impact, so the order of the series identifies it.

        Args:
            times: The label of a period, or several. By default the last.
            steps: How many periods after the impact.
            shock: "sd" for one standard deviation of that period's error, or "unit" for one unit.
            stable: Whether to leave out the explosive draws.
            level: The probability that bands cover.
        """
        lowest, highest = tails(level)
        times = times if pd.api.types.is_list_like(times) else [times]
        positions = [find_period(self.index, time) for time in times]
        check_responses(len(positions), steps, len(self.series), shock)
        result, shares = np.empty((3, len(positions), steps + 1, *self.covariance.shape[1:])), []
        for n, t in enumerate(positions):
            structure = Structure(*(part[0] for part in self.structure(slice(t, t + 1))))
            if shock == "unit":
                structure = structure._replace(variances=np.ones_like(structure.variances))
            slopes, impact = self._slopes(structure), structure.factor()
            unstable = explosive(slopes, self._units)
            shares.append(unstable.mean())
            if stable and unstable.all():
                raise ValueError(f"every draw is explosive in {row_name(self.index, t)}: leave stable off")
            kept = ~(unstable & bool(stable))
            with np.errstate(over="ignore", invalid="ignore"):
                for step, draws in enumerate(islice(responses(slopes[kept], impact[kept]), steps + 1)):
                    result[:, n, step] = np.quantile(draws, [lowest, 0.5, highest], axis=0)
        if not np.isfinite(result).all():
            raise ValueError("the responses overflow, as some draws are explosive: ask for fewer steps")
        index = self.index[positions]
        by_period, (lower, median, upper) = pd.Series(shares, index, name="explosive"), result
        return ImpulseResponses(index, self.series, level, by_period, lower, median, upper, self.system.units)

    @cached_property
    def _explosive_shares(self) -> np.ndarray:
        shares = np.empty(len(self.index))
        for block in self._blocks():
            structure = self.structure(block)
            periods, count = structure.variances.shape[:2]
            picks = evenly(count, min(count, _JUDGED))
            slopes = self._slopes(Structure(*(part[:, picks] for part in structure)))
            shares[block] = explosive(np.concatenate(slopes), self._units).reshape(periods, -1).mean(1)
        return shares

    @cached_property
    def _units(self) -> np.ndarray:
        return self.system.Y.std().to_numpy()

    def _slopes(self, structure: Structure) -> np.ndarray:
        return structure.reduced()[..., int(self.system.intercept) :]


def check_responses(periods: int, steps: int, series: int, shock: str) -> None:
    require_count("steps", steps, 0)
    if shock not in SHOCKS:
        raise ValueError(f"shock must be one of {', '.join(SHOCKS)}, not {shock!r}")
    if periods == 0:
        raise ValueError("times is empty: name at least one period, or leave it out for the last")
    if steps > _MOST_STEPS or periods * (steps + 1) * series**2 > MOST_RESPONSES:
        raise ValueError(
            f"{steps:,} steps in {periods:,} period(s) is past the limit of {_MOST_STEPS:,} steps and "
            f"{MOST_RESPONSES:,} responses: ask for fewer"
        )

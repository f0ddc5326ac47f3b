"""A fitted regression."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jdss.data.columns import quoted
from jdss.data.inputs import Names
from jdss.data.periods import find_period
from jdss.engine.chains import usable_cores
from jdss.engine.diagnostics import rhat_and_ess
from jdss.engine.ending import Ending
from jdss.engine.run import Schedule
from jdss.models.prior_draws import prior_draws
from jdss.models.regression import Specification
from jdss.results.decisions import Marginal, SampledMarginal, sorted_quantiles, tails
from jdss.results.effects import average_spread, behaviours
from jdss.results.fit_base import BaseFit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from jdss.results.forecast import Forecast

# The run's means that a fit keeps. A prior gives `beta` and one of the two pairs.
MEANS = ("beta", "in_slab", "ever_included", "sizeable", "ever_sizeable")


@dataclass(frozen=True, eq=False, repr=False)
class Fit(BaseFit):
    """The posterior of a dynamic regression, in the user's units.

    Attributes:
        design: The data that were fitted.
        specification: The prior, the noise model and the sampler, with every default filled in.
        draws: The stored draws, shaped (chain, draw, ...) with predictor before time.
        means: Averages over every sweep after warm-up: `beta`, with `in_slab` and `ever_included` if the
            prior has indicators, or else `sizeable` and `ever_sizeable`.
        settings: `seed`, `precision`, `memory`, and each chain's `warmup` and `sweeps`.
        ending: The chains' last states and tuning, from which `extend` goes on.
    """

    specification: Specification
    ending: Ending | None = None

    @property
    def coef(self) -> pd.DataFrame:
        """The posterior mean, time by predictor."""
        return self._frame(self.means["beta"])

    @property
    def selects(self) -> bool:
        """Whether the prior has indicators, which switch coefficients on and off."""
        return "in_slab" in self.means

    @property
    def relevance(self) -> pd.DataFrame:
        """The probability that each coefficient matters, time by predictor, under any prior.

        Where the prior has indicators this is `inclusion`. Otherwise it is the probability that the
        coefficient is sizeable: that a typical value of its standardised predictor moves the response by
        more than a fifth of the noise's standard deviation. It is 1 for the intercept and exempt predictors.
        """
        return self._frame(self.means["in_slab" if self.selects else "sizeable"])

    @property
    def ever_relevant(self) -> pd.Series:
        """The probability that each coefficient matters, as in `relevance`, in at least one period."""
        ever = self.means["ever_included" if self.selects else "ever_sizeable"]
        return pd.Series(ever, self.predictors, name="ever_relevant", copy=True)

    @property
    def inclusion(self) -> pd.DataFrame:
        """The probability that each coefficient is on, time by predictor. It needs indicators."""
        require_indicators(self.selects, self.specification)
        return self.relevance

    @property
    def ever_included(self) -> pd.Series:
        """The probability that each coefficient is on in at least one period. It needs indicators."""
        require_indicators(self.selects, self.specification)
        return self.ever_relevant.rename("ever_included")

    @property
    def sd(self) -> pd.DataFrame:
        """The posterior standard deviation, time by predictor."""
        return self._frame(self._spreads(0.9)[0])

    @property
    def fitted(self) -> pd.Series:
        """The posterior mean of the regression function, in the response's gaps too."""
        return pd.Series(
            (self.design.matrix * self.means["beta"].T).sum(1), self.design.y.index, name="fitted"
        )

    def interval(self, level: float = 0.9) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper end of each coefficient's equal-tailed credible interval."""
        _, lower, upper = self._spreads(level)
        return self._frame(lower), self._frame(upper)

    def spread(self, position: int, level: float = 0.9) -> np.ndarray:
        """One coefficient's standard deviation and the two ends of its interval, shaped (3, time)."""
        # Sorting contiguous rows is several times as fast as `np.quantile` down the draws.
        cells = np.moveaxis(self.draws["beta"][:, :, position], 2, 0).copy().reshape(len(self.design.y), -1)
        cells.sort()
        return np.vstack([cells.std(1, dtype=float), sorted_quantiles(cells, tails(level))])

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each period and predictor: time, predictor, mean, sd, lower, upper, inclusion.

        `inclusion` is NaN if the prior has no indicators.
        """
        sd, lower, upper = self._spreads(level)
        inclusion = self.means["in_slab"] if self.selects else np.full(sd.shape, np.nan)
        columns = dict(mean=self.means["beta"], sd=sd, lower=lower, upper=upper, inclusion=inclusion)
        periods, predictors = np.indices(sd.T.shape).reshape(2, -1)
        labels = {"time": self.design.y.index[periods], "predictor": self.predictors[predictors]}
        return pd.DataFrame(labels | {name: values.T.ravel() for name, values in columns.items()})

    def volatility(self, level: float = 0.9) -> pd.DataFrame:
        """The noise's standard deviation by period (outliers apart): mean, lower, upper."""
        deviation = np.sqrt(self.draws["sigma2"]).reshape(self.draws["beta"][:, :, 0, 0].size, -1)
        columns = np.stack([deviation.mean(0), *np.quantile(deviation, tails(level), axis=0)], 1)
        index = self.design.y.index
        return pd.DataFrame(
            np.broadcast_to(columns, (len(index), 3)), index, ["mean", "lower", "upper"], copy=True
        )

    @property
    def rhat(self) -> pd.DataFrame:
        """Rank-normalised split R-hat of every coefficient, time by predictor."""
        return self._frame(self._diagnostics[0])

    @property
    def ess(self) -> pd.DataFrame:
        """The bulk effective sample size of every coefficient, time by predictor."""
        return self._frame(self._diagnostics[1])

    def summary(self) -> pd.DataFrame:
        """A row for each predictor, the most relevant first.

        It begins with `inclusion`, `ever_included` and `inclusion_now`, or if the prior has no indicators
        with `relevance`, `ever_relevant` and `relevance_now`. `rhat` and `ess` are those of the predictor's
        worst 1% of periods. They are NaN for one that is almost never relevant, whose draws are not judged.
        """
        coef, relevance = self.coef, self.relevance
        measure, ever = ("inclusion", "ever_included") if self.selects else ("relevance", "ever_relevant")
        table = pd.DataFrame(
            {
                measure: relevance.mean(),
                ever: self.ever_relevant,
                f"{measure}_now": relevance.iloc[-1],
                "mean": coef.mean(),
                "min": coef.min(),
                "max": coef.max(),
                "now": coef.iloc[-1],
                "rhat": self.verdict.rhat[:-1],
                "ess": self.verdict.ess[:-1],
                "converged": self.verdict.passed[:-1],
            }
        )
        return table.sort_values(measure, ascending=False, kind="stable")

    def effects(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each predictor: its coefficient's average over the periods, and how it behaves.

        `mean`, `sd`, `lower` and `upper` are of that average. `off`, `constant`, `drifting` and `switching`
        are probabilities that add to one: of being on in no period, in all with one value or with a moving
        one, and of switching on, off or between values. They are NaN if the prior has no indicators.
        """
        columns = {"mean": self.means["beta"].mean(1)} | average_spread(self.draws["beta"], level)
        held = self.predictors.isin(self.specification.constant)
        return pd.DataFrame(columns | behaviours(self.draws, held), self.predictors)

    @property
    def outliers(self) -> pd.Series:
        """By period, the probability that the response is an outlier, with over twice the usual scale.

        It is zero under normal errors, and NaN where the response is missing.
        """
        y, inflation = self.design.y, self.draws.get("outlier_scale")
        chance = np.zeros(len(y)) if inflation is None else (inflation > 2**2).mean((0, 1))
        return pd.Series(np.where(y.isna(), np.nan, chance), y.index, name="outlier")

    def marginal(self, predictor: str, time: Any = None) -> Marginal:
        """One coefficient's posterior at the period labelled `time`, by default the last."""
        design, j, t = self.design, self._position(predictor), find_period(self.design.y.index, time)

        def simulate_prior() -> np.ndarray:
            given = design.y.to_numpy(), design.matrix, design.names, design.intercept
            model, _, scaling = self.specification.posed(*given)
            return prior_draws(model.prior, scaling, len(design.y), t, self.settings["seed"])[:, j]

        draws = self.draws["beta"][:, :, j, t].astype(float)
        return SampledMarginal(draws, self.means["beta"][j, t], simulate_prior)

    def forecast(
        self, X_new: Any = None, *, steps: int | None = None, seed: int = 0, device: str = "auto"
    ) -> "Forecast":
        """The predictive distribution of the periods after the sample. See docs/forecasting.md."""
        from jdss.results.forecast import make_forecast

        return make_forecast(self, X_new, steps, seed, device)

    def extend(
        self,
        draws: int | None = None,
        *,
        max_draws: int = Schedule.max_draws,
        precision: float | None = None,
        memory: float | None = None,
        device: str = "auto",
        checkpoint: str | os.PathLike[str] | None = None,
        progress: bool = True,
    ) -> "Fit":
        """A new fit whose chains have gone on for `draws` further sweeps, or by default until converged.

        The options are those of `jdss.fit`, but `max_draws` caps the further sweeps, `precision` and `memory`
        are by default this fit's own, and there is always room for as many stored draws as this fit has.

        Raises:
            ValueError: If this fit was loaded from a file of format version 1.
        """
        from jdss.results.sampled import extend

        length: dict[str, Any] = {"draws": draws, "max_draws": max_draws}
        for name, value in ("precision", precision), ("memory", memory):
            length[name] = self.settings.get(name, getattr(Schedule, name)) if value is None else value
        return extend(self, device, checkpoint, progress, **length)

    def plot(self, kind: str = "paths", predictors: Names | None = None, level: float = 0.9) -> "Figure":
        """A matplotlib figure, which a notebook shows and `savefig` writes.

        Args:
            kind: "paths" with their bands, a "relevance" heat map (also called "inclusion"), the chains'
                "traces", the noise's "volatility", or the response and its "fitted" values.
            predictors: Those to show; by default the most relevant.
            level: The probability that bands cover.
        """
        from jdss.results.plots import plot

        return plot(self, kind, predictors, level)

    def advice(self) -> str:
        """What to say of a fit that has not converged."""
        return (
            f"not converged after {self.settings['sweeps']:,} sweeps a chain, in {quoted(self.unconverged)}: "
            "extend the fit or run longer (more warmup, draws or max_draws), or leave out predictors that "
            "nearly repeat others"
        )

    def __repr__(self) -> str:
        chains, length, predictors, periods = self.draws["beta"].shape
        return (
            f"<Fit of {self.design.y.name!r}: {periods} periods, {predictors} predictors, "
            f"{chains} chains of {self.settings['sweeps']} sweeps, {length} kept of each>"
        )

    @cached_property
    def _diagnostics(self) -> tuple[np.ndarray, np.ndarray]:
        return rhat_and_ess(self.draws["beta"], usable_cores())

    def _page(self, level: float) -> str:
        from jdss.results.report import render_report

        return render_report(self, level)

    def _spreads(self, level: float) -> np.ndarray:
        with ThreadPoolExecutor(min(4, usable_cores())) as pool:
            return np.stack(list(pool.map(partial(self.spread, level=level), range(len(self.predictors)))), 1)

    def _frame(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(np.array(values.T, float), self.design.y.index, self.predictors)


def require_indicators(selects: bool, specification: Specification) -> None:
    if not selects:
        raise ValueError(
            f"the prior {type(specification.prior).__name__} has no indicators, so there are no "
            "inclusion probabilities: use fit.relevance or fit.ever_relevant, the probability that a "
            "coefficient is sizeable"
        )

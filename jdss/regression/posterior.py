"""The tables of a fitted regression."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

from jdss.core.plain import Absent
from jdss.data.columns import quoted
from jdss.data.periods import find_period
from jdss.engine.chains import usable_cores
from jdss.engine.store import evenly
from jdss.regression.checks import DRAWS, pointwise, residual_checks
from jdss.regression.derived import Derived, Function, derive
from jdss.regression.effects import average_spread, behaviours
from jdss.regression.forecast import Filters
from jdss.regression.model import Specification
from jdss.results.decisions import Marginal, SampledMarginal, sorted_quantiles, tails
from jdss.results.prior_draws import prior_draws
from jdss.results.sampling import Sampled


class Posterior(Sampled[pd.DataFrame]):
    """What a `Fit` knows by itself."""

    specification: Specification

    @property
    def selects(self) -> bool:
        return "in_slab" in self.means

    @property
    def relevance(self) -> pd.DataFrame:
        return self._table("relevance", self.means["in_slab" if self.selects else "sizeable"])

    @property
    def ever_relevant(self) -> pd.Series:
        ever = self.means["ever_included" if self.selects else "ever_sizeable"]
        return pd.Series(ever, self.predictors, name="ever_relevant", copy=True)

    @property
    def sd(self) -> pd.DataFrame:
        """The posterior standard deviation, time by predictor."""
        return self._table("sd", self._spreads(0.9)[0])

    def interval(self, level: float = 0.9) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper end of each coefficient's equal-tailed credible interval."""
        _, lower, upper = self._spreads(level)
        return self._table("lower", lower), self._table("upper", upper)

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
            model, _, scaling = self.specification.posed(*design.arrays)
            return prior_draws(model.prior, scaling, len(design.y), t, self.settings["seed"])[:, j]

        draws = self.draws["beta"][:, :, j, t].astype(float)
        return SampledMarginal(draws, self.means["beta"][j, t], simulate_prior)

    def derive(self, function: Function) -> Derived:
        """The posterior of any function of the coefficients, period by period.

        Args:
            function: Arithmetic as text, such as `"u / (1 - y_lag1)"`, with unusual names in backticks. Or a
                function of a mapping from each coefficient's name to its draws, draw by time.
        """
        return derive(function, self.draws["beta"], self.design.names, self.design.y.index)

    def change(self, predictor: str, start: Any, end: Any = None, *, level: float = 0.9) -> pd.Series:
        """`Derived.change` of one coefficient. A change counts if it is sizeable, as in `relevance`."""
        column = self.design.matrix[:, self._position(predictor)]
        typical = column.std() if self.design.intercept and np.ptp(column) else np.sqrt(np.mean(column**2))
        beyond = np.sqrt(np.median(self.draws["sigma2"])) / 5 / typical
        return self.derive(str(predictor)).change(start, end, beyond=beyond, level=level)

    @property
    def fitted(self) -> pd.Series:
        """The posterior mean of the regression function, in gaps too. For a probit, of the probability."""
        if not self.specification.binary:
            return super().fitted
        chances = [
            ndtr(np.einsum("dpt,tp->dt", chain, self.design.matrix)).mean(0) for chain in self.draws["beta"]
        ]
        return pd.Series(np.mean(chances, 0), self.design.y.index, name="fitted")

    def residual_checks(self) -> pd.DataFrame:
        """Tests of the one-step errors for autocorrelation, changing variance and calibration.

        A row for each: statistic, p_value, and whether it `passed` at 5%. docs/checking.md has the method.
        """
        return residual_checks(self._errors)

    @property
    def residuals(self) -> pd.Series:
        """The posterior mean of each one-step error, in its own standard deviations."""
        y = self.design.y
        return pd.Series(self._errors.mean(0), y.index[y.notna()], name="residual").reindex(y.index)

    def to_datatree(self) -> xr.DataTree:
        """All that `save` writes, with the `log_likelihood` and `posterior_predictive` that ArviZ wants.

        Both are of each response given all the others, with the paths integrated out.
        """
        tree, y = self._stored(), self.design.y.to_numpy()
        if not isinstance(self.specification.prior, Absent):
            found = pointwise(filters_of(self).leave_out(), self.draws, y, self.settings["seed"])
            labels = {name: tree["posterior"][name] for name in ("chain", "draw", "time")}
            for group, values in zip(("log_likelihood", "posterior_predictive"), found, strict=True):
                values = values.reshape(*self.draws["beta"].shape[:2], -1)
                tree[group] = xr.Dataset({"y": (list(labels), values)}, labels).isel(time=~np.isnan(y))
        return tree

    @cached_property
    def _errors(self) -> np.ndarray:
        y, stored = self.design.y.to_numpy(), self.draws["beta"][:, :, 0, 0].size
        prediction = filters_of(self, count=DRAWS).predict(0)
        if self.specification.binary:
            y = y * 0 + self.draws["latent"].reshape(stored, -1)[evenly(stored, DRAWS)]
        return ((y - prediction.centres) / prediction.deviations)[:, self.design.y.notna()]

    def advice(self) -> str:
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

    def _spreads(self, level: float) -> np.ndarray:
        with ThreadPoolExecutor(min(4, usable_cores())) as pool:
            return np.stack(list(pool.map(partial(self.spread, level=level), range(len(self.predictors)))), 1)

    def _table(self, name: str, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(np.array(values.T, float), self.design.y.index, self.predictors)


def filters_of(fit: Posterior, **changes: Any) -> Filters:
    design = fit.design
    model, _, scaling = fit.specification.posed(*design.arrays, design.doubts)
    return replace(Filters(model, scaling, fit.draws, *design.arrays[:2], design.intercept), **changes)

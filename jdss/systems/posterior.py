"""The tables of a fitted triangular system."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jdss.data.columns import listing
from jdss.regression.model import Specification
from jdss.regression.result import Fit
from jdss.results.base import Fitted, labelled_draws
from jdss.results.decisions import Marginal
from jdss.systems.data import System
from jdss.systems.equation import Equation, own_specification
from jdss.systems.model import Structure
from jdss.systems.paths import CovariancePaths


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(CovariancePaths, Fitted[pd.DataFrame]):
    """What a `CovarianceFit` knows by itself."""

    system: System
    specification: Specification
    equations: tuple[Equation, ...]
    covariance: np.ndarray
    settings: dict[str, Any]
    priors: tuple[Any, ...]

    @property
    def index(self) -> pd.Index:
        return self.system.Y.index

    @property
    def series(self) -> pd.Index:
        return pd.Index(self.system.series, name="series")

    @property
    def coef(self) -> pd.DataFrame:
        """The posterior mean of every coefficient, time by (series, predictor)."""
        return self._frame("beta")

    @property
    def selects(self) -> bool:
        return "in_slab" in self.equations[0].means

    @property
    def relevance(self) -> pd.DataFrame:
        return self._frame("in_slab" if self.selects else "sizeable")

    @property
    def ever_relevant(self) -> pd.Series:
        return pd.concat({name: fit.ever_relevant for name, fit in self._fits.items()}, names=["series"])

    @property
    def sd(self) -> pd.DataFrame:
        """The posterior standard deviation of each coefficient."""
        return self._joined(fit.sd for fit in self._fits.values())

    def interval(self, level: float = 0.9) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper end of each coefficient's equal-tailed credible interval."""
        lower, upper = zip(*(fit.interval(level) for fit in self._fits.values()), strict=True)
        return self._joined(lower), self._joined(upper)

    @property
    def rhat(self) -> pd.DataFrame:
        """The rank-normalised split R-hat of each coefficient's stored draws."""
        return self._joined(fit.rhat for fit in self._fits.values())

    @property
    def ess(self) -> pd.DataFrame:
        """The bulk effective sample size of each coefficient's stored draws."""
        return self._joined(fit.ess for fit in self._fits.values())

    @property
    def fitted(self) -> pd.DataFrame:
        """Time by series: the posterior mean of each regression function, given the series before it."""
        fitted = pd.DataFrame({name: fit.fitted for name, fit in self._fits.items()}, self.index)
        return fitted.reindex(columns=self.series, fill_value=0.0) + self.system.centre

    @cached_property
    def posterior(self) -> xr.Dataset:
        """The stored draws. A `predictor` is named `series ~ predictor`, and the rest is by `series`."""
        own = [
            labelled_draws(e.draws, self.index, [f"{series} ~ {name}" for name in self.system.names(i)])
            for i, (series, e) in enumerate(zip(self.series, self.equations, strict=True))
        ]
        shared = xr.concat([draws.drop_dims("predictor") for draws in own], self.series)
        names = [name for name in own[0].data_vars if name not in shared and name != "relevance"]
        return xr.concat([draws[names] for draws in own], "predictor").merge(shared.transpose(..., "series"))

    def equation(self, series: Any) -> Fit:
        """One series' regression. With an intercept, it is in deviations from the series' means."""
        i = self.system.position(series)
        if self.system.size(i) == 0:
            raise ValueError(
                f"{self.series[i]!r} comes first and has no intercept, so it has no coefficients"
            )
        draws, means, sweeps, verdict, _ = self.equations[i]
        specification = own_specification(self.system, self._specifications[i], i)
        fit = Fit(self.system.design(i), specification, draws, means, self.settings | {"sweeps": sweeps})
        vars(fit)["verdict"] = verdict
        return fit

    def marginal(self, link: str, time: Any = None) -> Marginal:
        """The posterior of the coefficient written `series ~ predictor`, by default in the last period."""
        for series in self.series:
            predictor = str(link).removeprefix(series).lstrip()
            if str(link).startswith(series) and predictor.startswith("~"):
                return self.equation(series).marginal(predictor[1:].strip(), time)
        example = f"{self.series[1]} ~ {self.series[0]}"
        raise ValueError(f"name a coefficient of a system as in {example!r}, not {link!r}")

    def residual_checks(self) -> pd.DataFrame:
        """`Fit.residual_checks` of each equation."""
        return pd.concat({name: fit.residual_checks() for name, fit in self._fits.items()}, names=["series"])

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each equation, period and predictor: `series`, then the columns of `Fit.to_frame`."""
        tables = {name: fit.to_frame(level) for name, fit in self._fits.items()}
        return pd.concat(tables, names=["series"]).reset_index(0).reset_index(drop=True)

    def summary(self) -> pd.DataFrame:
        """A row for each equation.

        `links` is how many earlier series are relevant to it in an average period. `rhat` and `ess` are the
        worst among its noise variance and its watched coefficients.
        """
        measure, shared = "in_slab" if self.selects else "sizeable", self.system.size(0)
        rows = [
            {
                "sd": np.sqrt(self.covariance[:, i, i]).mean(),
                "sd_now": np.sqrt(self.covariance[-1, i, i]),
                "links": means[measure][shared:].sum(0).mean(),
                "sweeps": sweeps,
                "rhat": np.nanmax(verdict.rhat),
                "ess": np.nanmin(verdict.ess),
                "converged": verdict.converged,
            }
            for i, (_, means, sweeps, verdict, _) in enumerate(self.equations)
        ]
        return pd.DataFrame(rows, self.series)

    @property
    def unconverged(self) -> list[str]:
        """What fails that test, each as `series ~ predictor`."""
        return [
            f"{series} ~ {name}"
            for i, series in enumerate(self.series)
            for name in self.equations[i].verdict.failing(self.system.names(i))
        ]

    def advice(self) -> str:
        sweeps = max(equation.sweeps for equation in self.equations)
        return (
            f"not converged after {sweeps:,} sweeps a chain, in {listing(self.unconverged)}: run longer "
            "(extend the fit, or raise warmup, draws or max_draws), or leave out series that nearly repeat "
            "others"
        )

    def structure(self, periods: slice) -> Structure:
        return Structure.of(
            [equation.coefficients()[..., periods].transpose(2, 0, 1) for equation in self.equations],
            [equation.variances(periods).T for equation in self.equations],
        )

    def __repr__(self) -> str:
        chains, length = self.equations[0].draws["beta"].shape[:2]
        return (
            f"<{type(self).__name__}: {len(self.index)} periods, {len(self.series)} series, "
            f"{self.system.paths:,} coefficients, {chains} chains, {length} draws kept of each>"
        )

    @property
    def _specifications(self) -> list[Specification]:
        return [replace(self.specification, prior=prior) for prior in self.priors]

    @property
    def _fits(self) -> dict[str, Fit]:
        return {name: self.equation(name) for i, name in enumerate(self.series) if self.system.size(i)}

    def _joined(self, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(tables, axis=1).set_axis(self.coef.columns, axis=1)

    def _frame(self, mean: str) -> pd.DataFrame:
        pairs = [(series, name) for i, series in enumerate(self.series) for name in self.system.names(i)]
        values = np.concatenate([equation.means[mean] for equation in self.equations], dtype=float)
        return pd.DataFrame(
            values.T, self.index, pd.MultiIndex.from_tuples(pairs, names=["series", "predictor"])
        )

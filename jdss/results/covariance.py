"""A fitted triangular system."""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jdss.data.columns import listing
from jdss.data.export import atomic
from jdss.data.system import System
from jdss.models.regression import Prior, Specification
from jdss.models.triangular import Structure
from jdss.results.covariance_equation import Equation, own_specification
from jdss.results.covariance_forecast import SystemForecast, make_forecast
from jdss.results.covariance_paths import CovariancePaths
from jdss.results.decisions import Marginal
from jdss.results.fit import Fit, require_indicators

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class CovarianceFit(CovariancePaths):
    """The posterior of a time-varying Cholesky model, in the user's units. See docs/covariance.md.

    Attributes:
        system: The data that were fitted.
        specification: The prior, the noise model and the sampler, of every equation.
        equations: Each one's stored draws, equally many, with its means over every sweep and its verdict.
        covariance: The posterior mean of Σ_t, shaped (time, series, series).
        settings: `seed`, and each chain's `warmup`.
        priors: Each equation's, with the defaults that depend on its size filled in.
    """

    system: System
    specification: Specification
    equations: tuple[Equation, ...]
    covariance: np.ndarray
    settings: dict[str, Any]
    priors: tuple[Prior, ...]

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
        """Whether the prior has indicators, which switch coefficients on and off."""
        return "in_slab" in self.equations[0].means

    @property
    def relevance(self) -> pd.DataFrame:
        """The probability that each coefficient matters, as in `Fit.relevance`, laid out as `coef` is."""
        return self._frame("in_slab" if self.selects else "sizeable")

    @property
    def inclusion(self) -> pd.DataFrame:
        """The probability that each coefficient is on, laid out as `coef` is. It needs indicators."""
        require_indicators(self.selects, self.specification)
        return self.relevance

    def equation(self, series: Any) -> Fit:
        """One series' regression. With an intercept, it is in deviations from the series' means."""
        i = self.system.position(series)
        if self.system.size(i) == 0:
            raise ValueError(
                f"{self.series[i]!r} comes first and has no intercept, so it has no coefficients"
            )
        draws, means, sweeps, verdict = self.equations[i]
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

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each equation, period and predictor: `series`, then the columns of `Fit.to_frame`."""
        tables = {
            name: self.equation(name).to_frame(level)
            for i, name in enumerate(self.series)
            if self.system.size(i)
        }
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
            for i, (_, means, sweeps, verdict) in enumerate(self.equations)
        ]
        return pd.DataFrame(rows, self.series)

    @property
    def converged(self) -> bool:
        """Whether every equation passes the test of docs/fitting.md."""
        return not self.unconverged

    @property
    def unconverged(self) -> list[str]:
        """What fails that test, each as `series ~ predictor`."""
        return [
            f"{series} ~ {name}"
            for i, series in enumerate(self.series)
            for name in np.array([*self.system.names(i), "noise variance"])[~self.equations[i].verdict.passed]
        ]

    def advice(self) -> str:
        """What to say of a fit that has not converged."""
        sweeps = max(equation.sweeps for equation in self.equations)
        return (
            f"not converged after {sweeps:,} sweeps a chain, in {listing(self.unconverged)}: run longer "
            "(more warmup, and more draws or max_draws), leave out series that nearly repeat others, or "
            "allow for Student-t errors"
        )

    def forecast(self, steps: int = 1, *, seed: int = 0) -> SystemForecast:
        """The predictive distribution of the series and of Σ, for `steps` periods after the sample."""
        return make_forecast(self.system, self._specifications, self.equations, steps, seed)

    def plot(self, kind: str = "correlations", which: Any = None, level: float = 0.9) -> "Figure":
        """A matplotlib figure, which a notebook shows and `savefig` writes.

        Args:
            kind: "correlations" or "volatility" with bands, a "relevance" heat map of the links over time
                (also called "inclusion"), or the correlation "matrix" of one period.
            which: Pairs of series for "correlations", series for "volatility" and "relevance", or the
                period for "matrix".
            level: The probability that bands cover.
        """
        from jdss.results.covariance_plots import plot

        return plot(self, kind, which, level)

    def report(self, path: str | os.PathLike[str], level: float = 0.9) -> None:
        """Write a self-contained HTML report."""
        from jdss.results.covariance_report import render_report

        page = render_report(self, level)
        with atomic(path) as draft:
            draft.write_text(page, encoding="utf-8")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a netCDF file that `jdss.load` reads. It is either complete or absent."""
        from jdss.results.covariance_storage import save

        save(self, path)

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

    def _frame(self, mean: str) -> pd.DataFrame:
        pairs = [(series, name) for i, series in enumerate(self.series) for name in self.system.names(i)]
        values = np.concatenate([equation.means[mean] for equation in self.equations], dtype=float)
        return pd.DataFrame(
            values.T, self.index, pd.MultiIndex.from_tuples(pairs, names=["series", "predictor"])
        )

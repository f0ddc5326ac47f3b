"""A fitted static regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jdss.data.columns import quoted, require_known
from jdss.data.design import Design
from jdss.data.inputs import Names, as_names
from jdss.engine.convergence import Verdict
from jdss.models.conjugate import Exact
from jdss.models.prior_draws import prior_draws
from jdss.models.static import StaticSpecification
from jdss.priors.static.spec import Conjugate, StaticSpikeSlab
from jdss.results.decisions import ExactMarginal, Marginal, SampledMarginal, tails
from jdss.results.fit_base import BaseFit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from jdss.results.forecast import Forecast


@dataclass(frozen=True, eq=False, repr=False)
class StaticFit(BaseFit):
    """The posterior of a static regression, in the user's units: a `Fit` without the time axis."""

    specification: StaticSpecification

    @property
    def selects(self) -> bool:
        """Whether the prior can switch a coefficient off."""
        return isinstance(self.specification.prior, StaticSpikeSlab)

    @property
    def coef(self) -> pd.Series:
        """The posterior mean."""
        return self._series("mean", self.means["beta"])

    @property
    def inclusion(self) -> pd.Series:
        """The probability that each coefficient is on, which is 1 unless the prior `selects`."""
        return self._series("inclusion", self.means["in_slab"])

    @property
    def sd(self) -> pd.Series:
        return self._series("sd", self.draws["beta"].std((0, 1), dtype=float))

    @property
    def fitted(self) -> pd.Series:
        """The posterior mean of the regression function, in the response's gaps too."""
        return pd.Series(self.design.matrix @ self.means["beta"], self.design.y.index, name="fitted")

    def interval(self, level: float = 0.9) -> tuple[pd.Series, pd.Series]:
        """The lower and the upper end of each coefficient's equal-tailed credible interval."""
        lower, upper = self._quantiles(np.array(tails(level)))
        return self._series("lower", lower), self._series("upper", upper)

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """A row for each predictor: predictor, mean, sd, lower, upper, inclusion."""
        return pd.concat([self.coef, self.sd, *self.interval(level), self.inclusion], axis=1).reset_index()

    def summary(self, level: float = 0.9) -> pd.DataFrame:
        """The same with `rhat`, `ess` and `converged`, ordered by inclusion and then by |mean| / sd."""
        table, verdict = self.to_frame(level).set_index("predictor"), self.verdict
        table = table.assign(rhat=verdict.rhat[:-1], ess=verdict.ess[:-1], converged=verdict.passed[:-1])
        return table.iloc[np.lexsort([-(table["mean"].abs() / table["sd"]), -table["inclusion"].round(3)])]

    def marginal(self, predictor: str) -> Marginal:
        """One coefficient's posterior, for regions, tests and Bayes factors."""
        j = self._position(predictor)

        def simulate_prior() -> np.ndarray:
            job, scaling = self.specification.job(*arrays(self.design))
            return prior_draws(job.model.prior, scaling, 1, 0, self.settings["seed"])[:, j]

        return SampledMarginal(
            self.draws["beta"][:, :, j].astype(float), self.means["beta"][j], simulate_prior
        )

    def forecast(self, X_new: Any = None, *, steps: int | None = None, seed: int = 0) -> "Forecast":
        """The predictive distribution at new rows, which are given as for `Fit.forecast`."""
        from jdss.results.static_forecast import make_forecast

        return make_forecast(self, X_new, steps, seed)

    def plot(self, predictors: Names | None = None, level: float = 0.9) -> "Figure":
        """The posteriors of these coefficients, by default the first 12 of `summary`."""
        from jdss.results.static_plots import plot_marginals

        names = self.summary().index[:12].tolist() if predictors is None else as_names(predictors)
        if not names:
            raise ValueError("predictors is empty: name at least one, or leave it out for the most relevant")
        require_known(names, self.design.names)
        return plot_marginals(self, names, level)

    def advice(self) -> str:
        """What to say of a fit that has not converged."""
        return (
            f"not converged after {self.settings['sweeps']:,} sweeps a chain, in {quoted(self.unconverged)}: "
            "run longer, leave out predictors that nearly repeat others, or tighten the prior of the noise"
        )

    def __repr__(self) -> str:
        periods, predictors = self.design.matrix.shape
        return (
            f"<{type(self).__name__} of {self.design.y.name!r}: {periods} periods, {predictors} predictors>"
        )

    def _quantiles(self, probabilities: np.ndarray) -> np.ndarray:
        return np.quantile(self.draws["beta"], probabilities, axis=(0, 1))

    def _page(self, level: float) -> str:
        from jdss.results.static_report import render_report

        return render_report(self, level)

    def _series(self, name: str, values: np.ndarray) -> pd.Series:
        return pd.Series(np.array(values, float), self.predictors, name=name)


class ConjugateFit(StaticFit):
    """Its summaries and decisions are exact. `posterior` holds independent draws."""

    @cached_property
    def exact(self) -> Exact:
        return self.specification.exact(*arrays(self.design))

    @property
    def log_marginal_density(self) -> float:
        """log p(y). The difference between two fits to one response is their log Bayes factor."""
        return self.exact.log_marginal_density

    @property
    def covariance(self) -> pd.DataFrame:
        """The posterior covariance of the coefficients."""
        root = self.exact.posterior.root
        root = root * (self.sd.to_numpy() / np.linalg.norm(root, axis=1))[:, None]
        return pd.DataFrame(root @ root.T, self.predictors, self.predictors)

    @property
    def sd(self) -> pd.Series:
        return self._series("sd", self.exact.posterior.law(slice(None)).std())

    @cached_property
    def verdict(self) -> Verdict:
        everyone = np.ones(len(self.predictors) + 1, bool)
        return Verdict(~everyone, np.nan * everyone, np.nan * everyone, everyone)

    def marginal(self, predictor: str) -> Marginal:
        return ExactMarginal(self.exact, self._position(predictor))

    def _quantiles(self, probabilities: np.ndarray) -> np.ndarray:
        return self.exact.posterior.law(slice(None)).ppf(probabilities[:, None])


def fit_class(specification: StaticSpecification) -> type[StaticFit]:
    return ConjugateFit if isinstance(specification.prior, Conjugate) else StaticFit


def arrays(design: Design) -> tuple[np.ndarray, np.ndarray, list[str], bool]:
    """What a specification's methods take."""
    return design.y.to_numpy(), design.matrix, design.names, design.intercept

"""The tables of a fitted static regression."""

from functools import cached_property

import numpy as np
import pandas as pd

from jdss.data.columns import quoted
from jdss.engine.chunk import Arrays
from jdss.engine.convergence import Verdict
from jdss.engine.run import Run
from jdss.priors.rowwise.prior import SIZEABLE
from jdss.priors.static.spec import StaticSpikeSlab
from jdss.results.decisions import Marginal, SampledMarginal, tails
from jdss.results.prior_draws import prior_draws
from jdss.results.sampling import Sampled
from jdss.static.conjugate import Exact
from jdss.static.marginal import ExactMarginal
from jdss.static.model import StaticSpecification


class Posterior(Sampled[pd.Series]):
    """What a `StaticFit` knows by itself."""

    specification: StaticSpecification

    @property
    def selects(self) -> bool:
        return isinstance(self.specification.prior, StaticSpikeSlab)

    @property
    def relevance(self) -> pd.Series:
        if self.selects:
            return self._table("inclusion", self.means["in_slab"])
        X, noise = self.design.matrix[self.design.y.notna()], np.sqrt(self.draws["sigma2"])[..., None]
        typical = X.std(0) if self.design.intercept else np.sqrt((X**2).mean(0))
        sizeable = (np.abs(self.draws["beta"]) * typical > SIZEABLE * noise).mean((0, 1))
        exempt = self.predictors.isin(
            [*self.specification.exempt, *self.design.names[: self.design.intercept]]
        )
        return self._table("relevance", np.maximum(sizeable, exempt))

    @property
    def inclusion(self) -> pd.Series:
        return self._table("inclusion", self.means["in_slab"])

    @property
    def ever_relevant(self) -> pd.Series:
        return self.relevance.rename("ever_relevant")

    @property
    def sd(self) -> pd.Series:
        """The posterior standard deviation of each coefficient."""
        return self._table("sd", self.draws["beta"].std((0, 1), dtype=float))

    def interval(self, level: float = 0.9) -> tuple[pd.Series, pd.Series]:
        """The lower and the upper end of each coefficient's equal-tailed credible interval."""
        lower, upper = self._quantiles(np.array(tails(level)))
        return self._table("lower", lower), self._table("upper", upper)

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
            job, scaling = self.specification.job(*self.design.arrays)
            return prior_draws(job.model.prior, scaling, 1, 0, self.settings["seed"])[:, j]

        return SampledMarginal(
            self.draws["beta"][:, :, j].astype(float), self.means["beta"][j], simulate_prior
        )

    def advice(self) -> str:
        return (
            f"not converged after {self.settings['sweeps']:,} sweeps a chain, in {quoted(self.unconverged)}: "
            "run longer, leave out predictors that nearly repeat others, or tighten the prior of the noise"
        )

    @staticmethod
    def kept(run: Run) -> tuple[Arrays, Arrays]:
        means = run.means and {"beta": run.means["beta"][:, 0], "in_slab": run.means["relevance"]}
        return run.draws | {"beta": run.draws["beta"][..., 0]}, means

    def as_swept(self) -> Arrays:
        return self.draws | {"beta": self.draws["beta"][..., None]}

    def __repr__(self) -> str:
        periods, predictors = self.design.matrix.shape
        return (
            f"<{type(self).__name__} of {self.design.y.name!r}: {periods} periods, {predictors} predictors>"
        )

    def _quantiles(self, probabilities: np.ndarray) -> np.ndarray:
        return np.quantile(self.draws["beta"], probabilities, axis=(0, 1))

    def _table(self, name: str, values: np.ndarray) -> pd.Series:
        return pd.Series(np.array(values, float), self.predictors, name=name)


class ExactPosterior(Posterior):
    """What a `ConjugateFit` knows by itself."""

    @cached_property
    def exact(self) -> Exact:
        return self.specification.exact(*self.design.arrays)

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
        return self._table("sd", self.exact.posterior.law(slice(None)).std())

    @cached_property
    def verdict(self) -> Verdict:
        everyone = np.ones(len(self.predictors) + 1, bool)
        return Verdict(~everyone, np.nan * everyone, np.nan * everyone, everyone)

    def marginal(self, predictor: str) -> Marginal:
        return ExactMarginal(self.exact, self._position(predictor))

    def _quantiles(self, probabilities: np.ndarray) -> np.ndarray:
        return self.exact.posterior.law(slice(None)).ppf(probabilities[:, None])

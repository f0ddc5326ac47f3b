"""Posterior modes of a design, with an unpenalised intercept and in the user's units."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jdss.core.checks import require_positive
from jdss.data.design import Design
from jdss.data.scaling import Scaling
from jdss.modes.api import lasso_path
from jdss.modes.penalties import METHODS, choose_penalty
from jdss.modes.static_priors import posterior_mode
from jdss.priors.static.spec import Shrinkage

_METHOD_OF = {"ridge": "ridge", "bayesian-lasso": "lasso"}


class ModeProblem(NamedTuple):
    """The observed rows, centred in place of an intercept."""

    y: np.ndarray
    X: np.ndarray
    design: Design
    scaling: Scaling

    @classmethod
    def of(cls, design: Design, standardize: bool) -> "ModeProblem":
        if design.X.shape[1] == 0:
            raise ValueError("the model has no predictors to penalise")
        y, everyone = design.y.to_numpy(), np.ones(len(design.names), bool)
        scaling = Scaling.of(y, design.matrix, design.intercept, everyone)
        if not standardize:
            scaling = scaling._replace(y_unit=1.0, x_unit=np.ones(len(everyone)))
        data = scaling.data(y, design.matrix)
        return cls(data.y[data.observed], data.X.T[data.observed, int(design.intercept) :], design, scaling)

    def mode(
        self,
        prior: Any,
        noise_variance: float | None,
        penalty: float | None,
        per_coefficient: bool,
        folds: int,
    ) -> pd.DataFrame:
        """At the prior's scale, if that is a number; or else at the penalty, given or cross-validated."""
        method = _method(prior)
        if method is None or isinstance(prior.scale, Real):
            if (
                noise_variance is None
                or not isinstance(prior.scale, Real)
                or penalty is not None
                or per_coefficient
            ):
                raise ValueError("this mode needs a number for scale, a noise variance, and no penalty")
            require_positive("noise_variance", noise_variance)
            coef = posterior_mode(self.y, self.X, prior, noise_variance / self.scaling.y_unit**2)
            return self._restored(coef[:, None], ["mode"])
        if noise_variance is not None or prior.scale != Shrinkage().scale:
            raise ValueError("a mode takes either a penalty, or a number for scale and a noise variance")
        if penalty is None:
            penalty, coef, _ = choose_penalty(
                self.y, self.X, method, per_coefficient=per_coefficient, folds=folds
            )
        elif per_coefficient:
            raise ValueError("a penalty for each coefficient is cross-validated: leave the penalty out")
        else:
            coef = METHODS[method](self.y, self.X, penalty)
        return self._restored(coef[:, None], ["mode"]).assign(
            penalty=pd.Series(penalty, self.design.X.columns)
        )

    def path(self, prior: Any) -> pd.DataFrame:
        """A row for each penalty and predictor."""
        if _method(prior) != "lasso":
            raise ValueError("only bayesian-lasso has a path")
        path = lasso_path(self.y, self.X)
        table = self._restored(path.coef.T, pd.Index(path.penalties, name="penalty"))
        return table.T.stack().rename("mode").reset_index()

    def _restored(self, coef: np.ndarray, columns: Any) -> pd.DataFrame:
        coef = np.pad(coef, ((int(self.design.intercept), 0), (0, 0)))
        self.scaling.restore_coefficients(coef)
        return pd.DataFrame(coef, pd.Index(self.design.names, name="predictor"), columns)


def _method(prior: Any) -> str | None:
    if not isinstance(prior, Shrinkage):
        raise ValueError("a mode needs the prior ridge, student-t, bayesian-lasso or normal-gamma-shrinkage")
    return _METHOD_OF.get(prior.law)

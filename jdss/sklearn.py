"""`jdss.fit` as a scikit-learn estimator. It needs the `sklearn` extra."""

from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from jdss.data.future import next_periods
from jdss.data.future_rows import Ahead, require_steps, with_own_lags
from jdss.options import FitOptions, takes
from jdss.regression.api import fit
from jdss.regression.result import forecast_rows
from jdss.results.forecast import Forecast


class DynamicRegressor(RegressorMixin, BaseEstimator):
    """A regression whose coefficients drift and switch. Rows are periods, in order.

    `predict` takes its rows for the periods that follow the sample, so split with `TimeSeriesSplit`.

    Attributes:
        fit_: The `jdss.Fit`.
        coef_: The last period's coefficients, without the intercept.
        intercept_: The last period's intercept.
    """

    @takes(FitOptions, progress=False)
    def __init__(self, **options: Unpack[FitOptions]) -> None:
        """The options are those of `jdss.fit`."""
        for name, value in options.items():
            setattr(self, name, value)

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior."""
        options = self.get_params()
        dates = getattr(X, "index", None) if options["start"] or options["end"] else None
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=3, dtype=float)
        table = self._table(X, dates)
        self.fit_ = fit(pd.Series(y, table.index, float, "response"), table, **options)
        self._history, last = table.loc[: self.fit_.design.y.index[-1]], self.fit_.coef.iloc[-1]
        self.coef_, self.intercept_ = last[self.fit_.design.X.columns].to_numpy(), last.get("intercept", 0.0)
        return self

    def forecast(self, X: Any) -> Forecast:
        """The whole predictive distribution of these rows."""
        check_is_fitted(self)
        new, design = self._table(validate_data(self, X, reset=False, dtype=float)), self.fit_.design
        table, columns = pd.concat([self._history, new], ignore_index=True), design.lagged
        known = {c.name: table[c.source].shift(c.lag).to_numpy()[-len(new) :] for c in columns if not c.own}
        require_steps(len(new))
        rows = with_own_lags(design, pd.DataFrame(known, next_periods(design.y.index, len(new))))
        return forecast_rows(self.fit_, Ahead(rows), vars(self)["seed"], "auto")

    def predict(self, X: Any) -> np.ndarray:
        """The predictive mean of each row."""
        return self.forecast(X).mean.to_numpy(copy=True)

    def _table(self, X: np.ndarray, index: Any = None) -> pd.DataFrame:
        return pd.DataFrame(
            X, index, getattr(self, "feature_names_in_", [f"x{j}" for j in range(X.shape[1])])
        )

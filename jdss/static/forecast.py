"""The predictive distribution of a static fit."""

from typing import Any

import numpy as np

from jdss.core.checks import require_count
from jdss.core.distributions.families import InverseGamma
from jdss.data.future_rows import future_rows, own_lags
from jdss.results.forecast import Forecast
from jdss.results.laws import Law, Mixture, Prediction, Student
from jdss.static.posterior import ExactPosterior, Posterior


class _ExactPrediction(Prediction):
    """Periods whose predictors are all known have a normal or Student-t law."""

    laws: dict[int, Law]

    def law(self, period: int) -> Any:
        return self.laws[period] if period in self.laws else super().law(period)


def make_forecast(fit: Posterior, X_new: Any, steps: int | None, seed: int) -> Forecast:
    require_count("seed", seed, 0)
    design, lags = fit.design, own_lags(fit.design)
    rows = future_rows(design, X_new, steps, static=True)
    X, beta = design.with_intercept(rows), fit.draws["beta"].reshape(-1, len(design.names)).astype(float)
    centres = beta @ np.nan_to_num(X).T
    deviations = np.broadcast_to(np.sqrt(fit.draws["sigma2"]).reshape(-1, 1), centres.shape)
    errors = deviations * np.random.default_rng(seed).normal(size=centres.shape)
    for period, j in np.argwhere(np.isnan(X)).tolist():  # lags of the response that are themselves forecast
        earlier = period - lags[design.names[j]]
        centres[:, period] += beta[:, j] * (centres[:, earlier] + errors[:, earlier])
    if not isinstance(fit, ExactPosterior):
        return Forecast(rows.index, design.y, Prediction(centres, deviations, centres + errors), design.units)

    prediction, posterior = _ExactPrediction(centres, deviations, centres + errors), fit.exact.posterior
    prediction.laws = {}
    for period in np.flatnonzero(~np.isnan(X).any(1)).tolist():
        numbers = posterior.law(X[period], noisy=True).args
        unknown = isinstance(posterior.noise, InverseGamma)
        prediction.laws[period] = Student(*numbers) if unknown else Mixture(*np.atleast_1d(*numbers))
    return Forecast(rows.index, design.y, prediction, design.units)

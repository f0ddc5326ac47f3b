"""A fitted regression, with what is made from it: forecasts, plots and a report."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from jdss.core.checks import require_count
from jdss.data.future_rows import future_rows, own_lags
from jdss.engine.devices import choose_devices
from jdss.options import Names
from jdss.regression.forecast import predict
from jdss.regression.posterior import Posterior
from jdss.results.forecast import Forecast
from jdss.results.storage import read_regression

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fit(Posterior):
    """The posterior of a dynamic regression, in the user's units. Its tables are time by predictor.

    Attributes:
        design: The data that were fitted.
        specification: The prior, the noise model and the sampler, with every default filled in.
        draws: The stored draws, shaped (chain, draw, ...) with predictor before time.
        means: Averages over every sweep after warm-up: `beta`, with `in_slab` and `ever_included` if the
            prior has indicators, or else `sizeable` and `ever_sizeable`.
        settings: `seed`, `precision`, `memory`, and each chain's `warmup` and `sweeps`.
        ending: The chains' last states and tuning, from which `extend` goes on.
    """

    def forecast(
        self, X_new: Any = None, *, steps: int | None = None, seed: int = 0, device: str = "auto"
    ) -> Forecast:
        """The predictive distribution of the periods after the sample. See docs/forecasting.md."""
        return forecast_rows(self, future_rows(self.design, X_new, steps), seed, device)

    def plot(self, kind: str = "paths", predictors: Names | None = None, level: float = 0.9) -> "Figure":
        """A matplotlib figure, which a notebook shows and `savefig` writes.

        Args:
            kind: "paths" with their bands, a "relevance" heat map (also called "inclusion"), the chains'
                "traces", the noise's "volatility", or the response and its "fitted" values.
            predictors: Those to show; by default the most relevant.
            level: The probability that bands cover.
        """
        from jdss.regression.plots import plot

        return plot(self, kind, predictors, level)

    def _page(self, level: float) -> str:
        from jdss.regression.report import render_report

        return render_report(self, level)


def forecast_rows(fit: Fit, rows: pd.DataFrame, seed: int, device: str) -> Forecast:
    """`rows` are as `future_rows` gives them."""
    require_count("seed", seed, 0)
    design, lags = fit.design, own_lags(fit.design)
    model, _, scaling = fit.specification.posed(*design.arrays)
    prediction = predict(
        model,
        scaling,
        fit.draws,
        design.y.to_numpy(),
        np.vstack([design.matrix, design.with_intercept(rows)]),
        intercept=design.intercept,
        seed=seed,
        own_lag=np.array([lags.get(name, 0) for name in design.names]),
        devices=choose_devices(device, 1, 1),
    )
    return Forecast(rows.index, design.y, prediction, design.units)


def from_datatree(tree: xr.DataTree, version: int) -> Fit | None:
    parts = read_regression(tree, version, "Specification", by_time=True)
    return Fit(*parts) if parts else None

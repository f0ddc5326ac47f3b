"""`jdss.fan`: a forecast of each horizon from its own regression."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from jdss.core.checks import about, require_count
from jdss.engine.store import evenly
from jdss.options import BacktestOptions, takes
from jdss.regression.api import plan_fit
from jdss.results.forecast import Forecast
from jdss.results.laws import Prediction

MOST_HORIZONS = 60


@takes(BacktestOptions, precision=0.05)
def fan(y: Any, X: Any = None, *, steps: int = 4, **options: Unpack[BacktestOptions]) -> Forecast:
    """Forecast 1 to `steps` periods ahead, each from a direct regression on what is known now.

    The regressions are separate, so the draws of different periods are not joint. `y`, `X` and the options
    are those of `jdss.fit`, without `horizon`.
    """
    if options["horizon"] is not None:
        raise ValueError("a fan has every horizon up to steps, so leave out horizon")
    horizons = range(1, require_count("steps", steps, 1, MOST_HORIZONS) + 1)
    with about(f"at horizon {steps}"):  # the shortest sample is refused before any wait
        plan_fit(y, X, {**options, "horizon": steps})
    each = [_direct(y, X, horizon, options) for horizon in horizons]
    index = each[0].index[-1:].append([forecast.index[-1:] for forecast in each[1:]])
    if index.has_duplicates:
        raise ValueError("the data's last periods are too incomplete for a fan: end the sample earlier")
    count, laws = max(len(f.prediction.centres) for f in each), [f.prediction for f in each]
    columns = [np.stack(law[:3])[:, evenly(len(law.centres), count), -1] for law in laws]
    centres, deviations, simulated = np.stack(columns, -1)
    prediction = Prediction(centres, deviations, simulated, None, laws[0].binary)
    history = each[0].history.reindex(each[0].history.index.append(each[0].index[:-1]))
    notes = tuple(dict.fromkeys(note for forecast in each for note in forecast.notes))
    return replace(each[0], index=index, history=history, prediction=prediction, notes=notes, joint=False)


def _direct(y: Any, X: Any, horizon: int, options: Mapping[str, Any]) -> Forecast:
    with about(f"at horizon {horizon}"):
        fit = plan_fit(y, X, {**options, "horizon": horizon}).carry_out(options)
        steps = None if fit.design.lagged else horizon
        forecast = fit.forecast(steps=steps, seed=options["seed"], device=options["device"])
    return replace(forecast, notes=(*(fit.design.notes if horizon == 1 else ()), *forecast.notes))

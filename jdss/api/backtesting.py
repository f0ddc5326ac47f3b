"""`jdss.backtest` and `jdss.compare`: forecasts from past origins, scored against what happened."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import pandas as pd

from jdss.api.backtest_windows import Origins
from jdss.api.fitting import ConvergenceWarning, fit, specify
from jdss.api.progress import progress_bar
from jdss.data.columns import spans
from jdss.data.design import build_design
from jdss.engine.chains import usable_cores
from jdss.engine.devices import choose_devices
from jdss.engine.run import Schedule, require_count
from jdss.models.forecast_laws import describe, score
from jdss.models.forecast_origins import Outcome, Refitter, Window
from jdss.models.regression import Specification, check_size
from jdss.results.fit import tails

Forecaster = Callable[[Window], Outcome]

# Inclusion probabilities are not the output, so convergence alone ends nearly every run.
_PRECISION = 0.1


def backtest(
    y: Any,
    X: Any = None,
    *,
    start: Any = None,
    window: int | None = None,
    since: Any = None,
    level: float = 0.9,
    **options: Any,
) -> pd.DataFrame:
    """Forecast each period from `start` on, from a fit to the periods before it, and score the forecasts.

    Args:
        y: As for `jdss.fit`.
        X: As for `jdss.fit`.
        start: The first period to forecast: a date, or a position, which counts from the end if negative.
            By default the last 40 periods, or the last quarter of the data if that is fewer.
        window: Fit to this many latest periods. By default the window expands.
        since: The first period to fit to.
        level: Of the interval from `lower` to `upper`.
        options: The other options of `jdss.fit`. `end` is the last period to forecast, and with `horizon=h`
            each fit ends h periods before its target.

    Returns:
        A row for each period: actual, mean, sd, lower, upper, log_score, crps, pit, squared_error, converged
        and sweeps. The scores are NaN where the response is missing. `attrs["notes"]` says what was left out.

    Raises:
        ValueError: For bad input, before anything is compiled.
    """
    study = _Study(y, X, start, window, since, level, options)
    return study.scores("backtest", study.regression({}))


class _Study:
    """Checked options, sorted by what they govern."""

    def __init__(
        self,
        y: Any,
        X: Any,
        start: Any,
        window: int | None,
        since: Any,
        level: float,
        options: dict[str, Any],
    ):
        bound = inspect.signature(fit).bind(y, X, **{"precision": _PRECISION, "start": since} | options)
        bound.apply_defaults()
        rest = dict(bound.arguments)
        layout = {name: rest.pop(name) for name in inspect.signature(build_design).parameters}
        self.schedule = Schedule(
            **{field.name: rest.pop(field.name) for field in fields(Schedule) if field.name in rest}
        )
        self.seed, self.progress, self.tails = rest.pop("seed"), rest.pop("progress"), tails(level)
        require_count("seed", self.seed, 0)
        self.devices = choose_devices(rest.pop("device"), self.schedule.chains, usable_cores())
        self.model_options = rest
        self.origins = Origins(layout.pop("y"), layout.pop("X"), start, window, layout)

    def regression(self, changes: Mapping[str, Any]) -> Forecaster:
        design = self.origins.design
        return self.refitter(
            specify(design, **{**self.model_options, **changes}), design.names, design.intercept
        )

    def refitter(self, specification: Specification, names: Sequence[str], intercept: bool) -> Forecaster:
        periods = self.origins.periods
        check_size(periods, len(names))
        return Refitter(specification, names, intercept, periods, self.schedule, self.seed, self.devices)

    def scores(self, name: str, forecaster: Forecaster) -> pd.DataFrame:
        origins, rows = self.origins, []
        with progress_bar(self.progress) as report:
            for window, actual in zip(origins, origins.actual, strict=True):
                law, converged, sweeps = forecaster(window)
                row = {"actual": actual} | describe(law, self.tails) | score(law, actual)
                rows.append(row | {"converged": converged, "sweeps": sweeps})
                report(name, 1, len(origins.actual))
        table = pd.DataFrame(rows, origins.actual.index)
        table.attrs["notes"] = list(origins.notes)
        if not self.schedule.draws and not table["converged"].all():
            where = spans(table.index, ~table["converged"].to_numpy())
            message = f"{name}: not converged for {where}: raise max_draws, or fit there to see why"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return table

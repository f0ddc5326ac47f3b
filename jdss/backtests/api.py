"""`jdss.backtest` and `jdss.compare`: forecasts from past origins, scored against what happened."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from jdss.backtests.benchmarks import LOCAL_LEVEL, autoregression, random_walk
from jdss.backtests.model import Outcome, Refitter, Window
from jdss.backtests.result import Comparison
from jdss.backtests.scores import require_model
from jdss.backtests.windows import Origins
from jdss.core.checks import require_count
from jdss.core.warnings import ConvergenceWarning, warn
from jdss.data.columns import quoted, row_name, spans
from jdss.data.design import INTERCEPT
from jdss.data.frames import as_pandas
from jdss.data.inputs import as_names
from jdss.engine.chains import check_chains, usable_cores
from jdss.engine.devices import choose_devices
from jdss.engine.progress import progress_bar
from jdss.engine.run import Schedule
from jdss.options import BacktestOptions, Layout, Length, ModelOptions, Names, only, takes
from jdss.priors.registry import PRIORS
from jdss.regression.api import specify
from jdss.regression.model import Specification, check_size
from jdss.results.decisions import tails
from jdss.results.laws import describe, score

Forecaster = Callable[[Window], Outcome]
BENCHMARKS = ("autoregression", "random-walk", "local-level")

# Inclusion probabilities are not the output, so convergence alone ends nearly every run.
_backtest = takes(BacktestOptions, precision=0.1)
_MOST_AR_LAGS = 1000


@_backtest
def backtest(
    y: Any,
    X: Any = None,
    *,
    window: int | None = None,
    since: Any = None,
    level: float = 0.9,
    **options: Unpack[BacktestOptions],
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
        end: The last period to forecast.
        horizon: Each fit ends so many periods before its target.

    Returns:
        A row for each period: actual, mean, sd, lower, upper, log_score, crps, pit, squared_error, converged
        and sweeps. The scores are NaN where the response is missing. `attrs["notes"]` says what was left out.

    Raises:
        ValueError: For bad input, before anything is compiled.
    """
    exercise = _Exercise(y, X, window, since, level, options)
    return exercise.scores("backtest", exercise.regression({}))


@_backtest
def compare(
    y: Any,
    X: Any = None,
    *,
    priors: Sequence[Any] | Mapping[str, Any] | None = None,
    benchmarks: Names = BENCHMARKS,
    baseline: str | None = None,
    ar_lags: int = 4,
    window: int | None = None,
    since: Any = None,
    level: float = 0.9,
    **options: Unpack[BacktestOptions],
) -> Comparison:
    """Backtest several models on the same periods. The other arguments are those of `jdss.backtest`.

    Args:
        priors: Names or prior objects, or a mapping from a label to either. A label may also map to a
            dict of the options prior, volatility, errors, exempt, constant, standardize and sampler.
            By default the one model that `options` describe.
        benchmarks: Any of "autoregression", "random-walk" and "local-level".
        baseline: The model to test the others against. By default the first benchmark, if there is one.
        ar_lags: The order of the autoregression.
    """
    require_count("ar_lags", ar_lags, 1, _MOST_AR_LAGS)
    if priors is not None and options["prior"] is not None:
        raise ValueError("give either prior or priors, not both")
    exercise = _Exercise(y, X, window, since, level, options)
    if exercise.origins.actual.isna().all():
        raise ValueError("the response is missing in every period to forecast, so there is nothing to score")
    models = _labelled([options["prior"] or _usual_prior(options)] if priors is None else priors)
    simple = as_names(benchmarks)
    names = [*(label for label, _ in models), *simple]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"compare needs one or more models with distinct names, not [{quoted(names)}]")
    baseline = require_model((simple or names)[0] if baseline is None else baseline, names)
    forecasters = {label: exercise.regression(changes) for label, changes in models}
    forecasters |= {name: exercise.benchmark(name, ar_lags) for name in simple}
    scores = {name: exercise.scores(name, forecasters.pop(name)) for name in names}
    origins = exercise.origins
    return Comparison(
        scores,
        str(origins.actual.name),
        origins.horizon,
        level,
        baseline,
        tuple(origins.notes),
        origins.design.units,
    )


def _usual_prior(options: Mapping[str, Any]) -> str:
    prior = Specification.of(sampler=options["sampler"]).prior
    return next(name for name in PRIORS if PRIORS[name] == prior)


def _labelled(priors: Any) -> list[tuple[str, Mapping[str, Any]]]:
    """Each model's label, and the options that it changes."""
    if isinstance(priors, Mapping):
        return [
            (str(key), value if isinstance(value, Mapping) else {"prior": value})
            for key, value in priors.items()
        ]
    listed = priors if isinstance(priors, list | tuple) else [priors]
    labels = [
        prior if isinstance(prior, str) else getattr(prior, "mixing", type(prior).__name__)
        for prior in listed
    ]
    if len(set(labels)) < len(labels):
        raise ValueError(
            f"the priors {quoted(labels)} repeat a name: label them, as in priors={{'wide': ...}}"
        )
    return [(label, {"prior": prior}) for label, prior in zip(labels, listed, strict=True)]


class _Exercise:
    """Checked options, sorted by what they govern."""

    def __init__(
        self, y: Any, X: Any, window: int | None, since: Any, level: float, options: Mapping[str, Any]
    ) -> None:
        self.schedule, self.model_options = Schedule(**only(Length, options)), only(ModelOptions, options)
        self.seed, self.progress = require_count("seed", options["seed"], 0), options["progress"]
        self.tails = tails(level)
        self.devices = choose_devices(options["device"], self.schedule.chains, usable_cores())
        layout = only(Layout, options) | {"start": since}
        self.origins = Origins(y, as_pandas(X), options["start"], window, layout)

    def regression(self, changes: Mapping[str, Any]) -> Forecaster:
        design = self.origins.design
        if unknown := [name for name in changes if name not in self.model_options]:
            raise ValueError(
                f"models may differ only in {', '.join(self.model_options)}, not in {quoted(unknown)}"
            )
        return self.refitter(
            specify(design, {**self.model_options, **changes}), design.names, design.intercept
        )

    def benchmark(self, name: str, ar_lags: int) -> Forecaster:
        if name not in BENCHMARKS:
            raise ValueError(f"a benchmark must be one of {', '.join(BENCHMARKS)}, not {name!r}")
        if name == "local-level":
            refitter = self.refitter(LOCAL_LEVEL, [INTERCEPT], True)
            return lambda window: refitter(
                window._replace(X=np.ones((len(window.y), 1)), target_row=np.ones(1))
            )
        forecaster: Forecaster = (
            random_walk if name == "random-walk" else partial(autoregression, order=ar_lags)
        )
        # These cost nothing, so a window that they refuse is found before any sampling.
        for position, window in enumerate(self.origins):
            try:
                forecaster(window)
            except ValueError as error:
                where = row_name(self.origins.actual.index, position)
                raise ValueError(
                    f"{error} before {where}: start later, or leave that benchmark out"
                ) from None
        return forecaster

    def refitter(self, specification: Specification, names: Sequence[str], intercept: bool) -> Forecaster:
        periods = self.origins.periods
        check_size(periods, len(names))
        check_chains(self.schedule.chains, periods * len(names))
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
        if not table["converged"].all():
            where = spans(table.index, ~table["converged"].to_numpy())
            length = "draws" if self.schedule.draws else "max_draws"
            message = f"{name}: not converged for {where}: raise {length}, or fit there to see why"
            warn(message, ConvergenceWarning)
        return table

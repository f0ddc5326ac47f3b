"""`jdss.backtest` and `jdss.compare`: forecasts from past origins, scored against what happened."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import pandas as pd

from jdss.backtests.benchmarks import POOL
from jdss.backtests.exercise import Exercise, at_each_origin
from jdss.backtests.joint import JointExercise
from jdss.backtests.result import Comparison
from jdss.backtests.scores import require_model
from jdss.core.checks import require_count
from jdss.data.columns import quoted
from jdss.data.inputs import as_names
from jdss.options import BacktestOptions, Names
from jdss.priors.registry import PRIORS
from jdss.regression.model import Specification, labelled

_MOST_AR_LAGS = 1000


@at_each_origin
def backtest(
    y: Any,
    X: Any = None,
    *,
    window: int | None = None,
    since: Any = None,
    level: float = 0.9,
    system: str | None = None,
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
        system: "var" or "covariance", for the series in the table `y` together. `X` is then a VAR's
            `exogenous`, and the table has each period's joint `log_score`, with its part from each equation.
        end: The last period to forecast.
        horizon: Each fit ends so many periods before its target.

    Returns:
        A row for each period: actual, mean, sd, lower, upper, log_score, crps, pit, squared_error, converged
        and sweeps. The scores are NaN where the response is missing. `attrs["notes"]` says what was left out.

    Raises:
        ValueError: For bad input, before anything is compiled.
    """
    exercise = _exercise(y, X, window, since, level, system, options)
    return exercise.scores("backtest", exercise.model({}))


@at_each_origin
def compare(
    y: Any,
    X: Any = None,
    *,
    priors: Sequence[Any] | Mapping[str, Any] | None = None,
    benchmarks: Names | None = None,
    baseline: str | None = None,
    ar_lags: int = 4,
    window: int | None = None,
    since: Any = None,
    level: float = 0.9,
    system: str | None = None,
    **options: Unpack[BacktestOptions],
) -> Comparison:
    """Backtest several models on the same periods. The other arguments are those of `jdss.backtest`.

    Args:
        priors: Names or prior objects, or a mapping from a label to either. A label may also map to a
            dict of the options prior, volatility, errors, exempt, constant, standardize and sampler.
            By default the one model that `options` describe.
        benchmarks: By default "autoregression", "random-walk" and "local-level". "all" adds
            "sv-autoregression", "rolling-least-squares", "ridge" and "pool". A probit has "base-rate", a VAR
            "least-squares" and "minnesota", and a covariance "ewma" and "least-squares".
        baseline: The model to test the others against. By default the first benchmark, if there is one.
        ar_lags: The order of the autoregression.
    """
    require_count("ar_lags", ar_lags, 1, _MOST_AR_LAGS)
    if priors is not None and options["prior"] is not None:
        raise ValueError("give either prior or priors, not both")
    exercise = _exercise(y, X, window, since, level, system, options)
    if not system and exercise.origins.actual.isna().all():
        raise ValueError("the response is missing in every period to forecast, so there is nothing to score")
    models = labelled([options["prior"] or _usual_prior(options)] if priors is None else priors)
    simple = as_names(exercise.usual if benchmarks is None else benchmarks)
    simple = sorted(exercise.known if simple == ["all"] else simple, key=lambda name: name == POOL)
    names = [*models, *simple]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"compare needs one or more models with distinct names, not [{quoted(names)}]")
    if POOL in simple and len(names) < 3:
        raise ValueError("the pool needs two or more other models")
    baseline = require_model((simple or names)[0] if baseline is None else baseline, names)
    forecasters = {
        n: exercise.model(m if isinstance(m, Mapping) else {"prior": m}) for n, m in models.items()
    }
    forecasters |= {name: exercise.benchmark(name, ar_lags) for name in simple}
    scores = {name: exercise.scores(name, forecasters.pop(name)) for name in names}
    return Comparison(
        scores, exercise.response, exercise.horizon, level, baseline, tuple(exercise.notes), exercise.units
    )


def _exercise(
    y: Any,
    X: Any,
    window: int | None,
    since: Any,
    level: float,
    system: str | None,
    options: Mapping[str, Any],
) -> Any:
    return (
        JointExercise(y, X, system, window, since, options)
        if system
        else Exercise(y, X, window, since, level, options)
    )


def _usual_prior(options: Mapping[str, Any]) -> str:
    prior = Specification.of(sampler=options["sampler"]).prior
    return next(name for name in PRIORS if PRIORS[name] == prior)

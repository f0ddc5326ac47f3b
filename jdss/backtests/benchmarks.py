"""The simple forecasts that a model has to beat."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from jdss.backtests.model import Outcome
from jdss.backtests.windows import Window
from jdss.core.distributions.families import InverseGamma
from jdss.data.design import INTERCEPT
from jdss.priors.spike_slab.spec import SpikeSlab
from jdss.regression.model import Specification
from jdss.results.laws import Bernoulli, Pool, Student

_FEWEST_FREEDOM = 3
# The level is an AR(1) that halves in 7,000 periods, so within a sample it is a random walk. The variance of
# its steps has the prior IG(0.5, 0.001), in units of the response's variance.
_PERSISTENCE = 0.9999
LOCAL_LEVEL = Specification.of(
    SpikeSlab("ssvs", InverseGamma(0.5, 0.001 / (1 - _PERSISTENCE**2)), persistence=_PERSISTENCE, static=0),
    errors="normal",
    sampler="gibbs",  # one coefficient needs no moves on a block, which are slow to compile
)
_LAGS = "lag1", "lag2"
_STEADY = Specification.of(errors="student-t", exempt=_LAGS, constant=(INTERCEPT, *_LAGS))
SAMPLED = {"local-level": (LOCAL_LEVEL, ()), "sv-autoregression": (_STEADY, _LAGS)}
POOL = "pool"
USUAL = "autoregression", "random-walk", "local-level"
ALL = *USUAL, "sv-autoregression", "rolling-least-squares", "ridge", POOL
ROLLING = 60  # periods
_PENALTIES = np.geomspace(1e-4, 1e3, 29)  # for each period
_MEMORY = 0.95  # what the pool keeps of a past score in each period


def random_walk(window: Window) -> Outcome:
    """The last observed value, with the spread of past changes over the same distance."""
    last = np.flatnonzero(~np.isnan(window.y))[-1]
    distance = len(window.y) - 1 - last + window.horizon
    changes = window.y[distance:] - window.y[:-distance]
    changes = changes[~np.isnan(changes)]
    if len(changes) < _FEWEST_FREEDOM or not changes.any():
        raise ValueError("the random walk has too few changes to learn from")
    return Outcome(Student(len(changes), window.y[last], np.sqrt(np.mean(changes**2))))


def autoregression(window: Window, order: int) -> Outcome:
    """The direct least-squares forecast from a constant and the latest `order` observed values.

    Its t distribution is the posterior predictive under a flat prior.
    """
    centre, unit = np.nanmean(window.y), np.nanstd(window.y)
    y = (window.y - centre) / unit
    latest = np.flatnonzero(~np.isnan(y))[::-1][:order]
    lags = len(y) - 1 - latest + window.horizon
    rows = np.arange(lags.max(), len(y))
    table = np.column_stack([y[rows], np.ones(len(rows)), y[rows[:, None] - lags]])
    table = table[~np.isnan(table).any(1)]
    if len(table) - order - 1 < _FEWEST_FREEDOM:
        raise ValueError(f"the autoregression has too few periods for ar_lags={order}")
    law = _least_squares("the autoregression", table[:, 0], table[:, 1:], np.append(1.0, y[latest]))
    return Outcome(Student(law.freedom, centre + unit * law.centre, unit * law.scale))


def rolling_least_squares(window: Window) -> Outcome:
    """On all the predictors, over the latest `ROLLING` observed periods."""
    rows = np.flatnonzero(~np.isnan(window.y))[-ROLLING:]
    if len(rows) - window.X.shape[1] < _FEWEST_FREEDOM:
        raise ValueError(f"rolling least squares has {len(rows)} periods for {window.X.shape[1]} predictors")
    unit = np.where(window.X[rows].any(0), np.abs(window.X[rows]).max(0), np.inf)
    return Outcome(
        _least_squares(
            "rolling least squares", window.y[rows], window.X[rows] / unit, window.target_row / unit
        )
    )


def ridge(window: Window) -> Outcome:
    """On standardised predictors and a free constant, with the penalty of the highest marginal likelihood."""
    y, X = window.y[~np.isnan(window.y)], window.X[~np.isnan(window.y)]
    if (freedom := len(y) - 1) < _FEWEST_FREEDOM:
        raise ValueError("the ridge regression has too few periods")
    unit = np.where(np.ptp(X, axis=0) > 0, X.std(0), np.inf)
    left, sizes, right = np.linalg.svd((X - X.mean(0)) / unit, full_matrices=False)
    row, along = (window.target_row - X.mean(0)) / unit, left.T @ (y - y.mean())
    penalties = len(y) * _PENALTIES[:, None]
    explained = sizes**2 / (sizes**2 + penalties)
    squares = len(y) * y.var() - explained @ along**2
    best = np.argmax(np.log1p(-explained).sum(1) - freedom * np.log(squares))
    centre = y.mean() + (right @ row) @ (sizes * along / (sizes**2 + penalties[best]))
    doubt = (row @ row - explained[best] @ (right @ row) ** 2) / penalties[best, 0]
    return Outcome(Student(freedom, centre, np.sqrt(squares[best] / freedom * (1 + 1 / len(y) + doubt))))


def base_rate(window: Window) -> Outcome:
    """The share of ones so far, under Jeffreys' prior."""
    return Outcome(Bernoulli((np.nansum(window.y) + 0.5) / (np.isfinite(window.y).sum() + 1)))


def own_lags(window: Window, order: int) -> Window:
    """With a constant and the response's latest known values in place of the predictors."""
    y = pd.Series(np.append(window.y, [np.nan] * window.horizon))
    lags = [y.ffill(limit_area="outside").shift(window.horizon + lag) for lag in range(order)]
    X = np.column_stack([np.ones(len(y)), *lags])
    usable, row = ~np.isnan(X[: len(window.y)]).any(1), np.where(np.isnan(X[-1]), np.nanmean(y), X[-1])
    return Window(np.where(usable, window.y, np.nan), np.nan_to_num(X[: len(usable)]), row, window.horizon)


def pool(members: Sequence[Sequence[Outcome]], actual: np.ndarray, known: np.ndarray) -> list[Outcome]:
    """Weights follow the discounted log scores of the first `known` targets, which were out by then."""
    scores = np.nan_to_num(
        [[o.law.log_density(y) for o, y in zip(member, actual, strict=True)] for member in members]
    )
    pooled = []
    for outcomes, count in zip(zip(*members, strict=True), known, strict=True):
        weights = softmax(scores[:, :count] @ _MEMORY ** np.arange(count)[::-1])
        law = Pool(weights, [outcome.law for outcome in outcomes])
        converged = all(outcome.converged for outcome in outcomes)
        pooled.append(
            Outcome(Bernoulli(law.mean()) if isinstance(law.laws[0], Bernoulli) else law, converged)
        )
    return pooled


def _least_squares(name: str, y: np.ndarray, X: np.ndarray, row: np.ndarray) -> Student:
    inverse, freedom = np.linalg.pinv(X), len(y) - X.shape[1]
    coefficients = inverse @ y
    variance = np.sum((y - X @ coefficients) ** 2) / freedom
    if variance <= 1e-20 * np.mean(y**2):
        raise ValueError(f"{name} fits the response exactly")
    return Student(freedom, row @ coefficients, np.sqrt(variance * (1 + np.sum((row @ inverse) ** 2))))


SIMPLE: dict[str, Callable[[Window], Outcome]] = {
    "random-walk": random_walk,
    "rolling-least-squares": rolling_least_squares,
    "ridge": ridge,
    "base-rate": base_rate,
}

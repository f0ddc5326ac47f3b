"""The simple forecasts that a model has to beat."""

import numpy as np

from jdss.backtests.model import Outcome, Window
from jdss.core.distributions.families import InverseGamma
from jdss.priors.spike_slab.spec import SpikeSlab
from jdss.regression.model import Specification
from jdss.results.laws import Student

_FEWEST_FREEDOM = 3
# The level is an AR(1) that halves in 7,000 periods, so within a sample it is a random walk. The variance of
# its steps has the prior IG(0.5, 0.001), in units of the response's variance.
_PERSISTENCE = 0.9999
LOCAL_LEVEL = Specification.of(
    SpikeSlab("ssvs", InverseGamma(0.5, 0.001 / (1 - _PERSISTENCE**2)), persistence=_PERSISTENCE, static=0),
    errors="normal",
)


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
    freedom = len(table) - order - 1
    if freedom < _FEWEST_FREEDOM:
        raise ValueError(f"the autoregression has too few periods for ar_lags={order}")
    inverse, row = np.linalg.pinv(table[:, 1:]), np.append(1.0, y[latest])
    coefficients = inverse @ table[:, 0]
    variance = np.sum((table[:, 0] - table[:, 1:] @ coefficients) ** 2) / freedom
    if variance < 1e-20:
        raise ValueError("the autoregression fits the response exactly")
    scale = np.sqrt(variance * (1 + np.sum((row @ inverse) ** 2)))
    return Outcome(Student(freedom, centre + unit * (row @ coefficients), unit * scale))

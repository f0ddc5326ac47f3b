"""`jdss.simulate` and `jdss.simulate_covariance`."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jdss.core.checks import MOST_NUMBERS, named_option, require_count, require_positive
from jdss.priors.interface import Prior
from jdss.priors.registry import PRIORS
from jdss.studies.designs import RECIPES, Recipe, cholesky_system, regression
from jdss.studies.prior_designs import prior_paths, require_informative

_FOR_PRIORS = RECIPES["switching"]._replace(fewest=1, predictors=10)


class Simulation(NamedTuple):
    """A simulated regression. The three frames are time by predictor, labelled as a fit's are.

    Attributes:
        y: The response.
        X: The predictors.
        beta: The true coefficients.
        relevant: The truth that `Fit.relevance` estimates: where a coefficient is not zero, or for a draw
            from a prior where it is on, or failing indicators where it is sizeable.
    """

    y: pd.Series
    X: pd.DataFrame
    beta: pd.DataFrame
    relevant: pd.DataFrame

    @classmethod
    def of(cls, y: np.ndarray, *frames: np.ndarray) -> "Simulation":
        return cls(pd.Series(y, name="y"), *(_frame(values, "x") for values in frames))


class CovarianceSimulation(NamedTuple):
    """A simulated Cholesky system.

    Attributes:
        Y: The series, time by series.
        beta: The true coefficient of series j in the equation of series i, shaped (time, i, j).
        covariance: The true Σ_t, shaped (time, series, series).
    """

    Y: pd.DataFrame
    beta: np.ndarray
    covariance: np.ndarray


def simulate(
    design: Any = "switching",
    periods: int | None = None,
    predictors: int | None = None,
    *,
    correlation: float | None = None,
    noise: float | None = None,
    seed: int = 0,
) -> Simulation:
    """Simulate a regression with no intercept. None leaves the design's own setting: see docs/studies.md.

    Args:
        design: "switching", "dense", "static" or "threshold", or any prior that `jdss.fit` takes, from which
            the coefficients are then drawn.
        periods: T.
        predictors: q.
        correlation: That of neighbouring predictors, which are standard normal and independent over time.
        noise: The standard deviation of the normal errors.
        seed: The same seed gives the same data.
    """
    source, recipe = checked_design(design, periods, predictors, correlation, noise)
    require_count("seed", seed, 0)
    if isinstance(source, str):
        y, X, beta = recipe.draw(seed)
        relevant = beta != 0
    else:
        rng = np.random.default_rng(seed)
        beta, relevant = prior_paths(rng, source, recipe.periods, recipe.predictors, recipe.noise)
        y, X, beta = regression(rng, beta, recipe.correlation, recipe.noise)
    return Simulation.of(y, X, beta, relevant)


def simulate_covariance(periods: int = 240, series: int = 10, *, seed: int = 0) -> CovarianceSimulation:
    """Simulate a time-varying Cholesky system with stochastic volatility. docs/studies.md describes it."""
    require_count("periods", periods, 1, MOST_NUMBERS)
    require_count("series", series, 1, math.isqrt(MOST_NUMBERS // periods))
    require_count("seed", seed, 0)
    Y, beta, covariance = cholesky_system(seed, periods, series)
    return CovarianceSimulation(_frame(Y, "y"), beta, covariance)


def checked_design(
    design: Any, periods: int | None, predictors: int | None, correlation: float | None, noise: float | None
) -> tuple[str | Prior, Recipe]:
    """The design's name or its prior, and its settings with the defaults filled in."""
    source = (
        design
        if isinstance(design, Prior)
        else named_option("design", design, {name: name for name in RECIPES} | PRIORS)
    )
    given: dict[str, Any] = dict(periods=periods, predictors=predictors, correlation=correlation, noise=noise)
    recipe = RECIPES[source] if isinstance(source, str) else _FOR_PRIORS
    recipe = recipe._replace(**{name: value for name, value in given.items() if value is not None})
    require_count("periods", recipe.periods, 1, MOST_NUMBERS // recipe.fewest)
    require_count("predictors", recipe.predictors, recipe.fewest, MOST_NUMBERS // recipe.periods)
    require_positive("noise", recipe.noise)
    if not (isinstance(recipe.correlation, Real) and -1 < float(recipe.correlation) < 1):
        raise ValueError(f"correlation must be a number above -1 and below 1, not {correlation!r}")
    if not isinstance(source, str):
        require_informative(source)
    return source, recipe


def _frame(values: np.ndarray, letter: str) -> pd.DataFrame:
    return pd.DataFrame(values, columns=[f"{letter}{j + 1}" for j in range(values.shape[1])])

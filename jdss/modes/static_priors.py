"""`jdss.posterior_mode`: the mode under a shrinkage prior, by EM."""

from numbers import Real
from typing import Any

import numpy as np
from scipy.special import kve

from jdss.core.checks import require_count, require_positive
from jdss.core.warnings import ConvergenceWarning, warn
from jdss.modes.api import checked_data, lasso, ridge
from jdss.priors.static.spec import Shrinkage

_STEEPEST = 1e30  # stands for the infinite slope at a cusp or a pole


def posterior_mode(
    y: Any,
    X: Any,
    prior: Shrinkage,
    noise_variance: float = 1.0,
    *,
    tolerance: float = 1e-10,
    max_steps: int = 5000,
) -> np.ndarray:
    """A posterior mode at a known noise variance and a fixed `prior.scale`, with no intercept or scaling.

    Each step minimises a ridge or lasso bound on the negative log posterior, so none lowers the posterior.
    Under the Student-t prior, and the normal-gamma with shape below 1, there may be several modes: this is
    the one reached from the ridge estimate. With shape up to 1/2 the density is infinite wherever any
    coefficient is zero. Coefficients that the steps carry there are returned as exactly zero, and the others
    are at a local mode given those zeros.

    Args:
        tolerance: Stop when no coefficient's step moves the fitted values by this share of y's length.
        max_steps: The cap, at which it warns.
    """
    y, X = checked_data(y, X)
    if not isinstance(prior, Shrinkage) or not isinstance(prior.scale, Real):
        raise ValueError(f"a mode needs a Shrinkage prior whose scale is a number, not {prior!r}")
    require_positive("noise_variance", noise_variance)
    require_positive("tolerance", tolerance)
    require_count("max_steps", max_steps, 1)
    scale, lengths = float(prior.scale), np.linalg.norm(X, axis=0)
    if prior.law == "bayesian-lasso" or (prior.law == "normal-gamma" and prior.shape == 1):
        return lasso(y, X, 2 * noise_variance / np.sqrt(scale))
    beta = ridge(y, X, noise_variance / scale)
    if prior.law == "ridge":
        return beta
    for _ in range(max_steps):
        last = beta
        if prior.law == "student-t":
            beta = ridge(y, X, noise_variance * (prior.freedom + 1) / (prior.freedom * scale + beta**2))
        elif prior.shape < 1:  # −log p is concave in |β|, so its tangent bounds it
            beta = lasso(y, X, 2 * noise_variance * _slope(np.abs(beta), prior.shape, scale))
        else:
            size = np.maximum(np.abs(beta), 1e-30 * np.sqrt(scale))
            beta = ridge(y, X, noise_variance * _slope(size, prior.shape, scale) / size)
        if (np.abs(beta - last) * lengths).max() <= tolerance * np.linalg.norm(y):
            return beta
    warn(f"the mode was not reached in {max_steps:,} steps: raise max_steps", ConvergenceWarning)
    return beta


def _slope(size: np.ndarray, shape: float, scale: float) -> np.ndarray:
    """−d log p / d|β| under the normal-gamma prior, a ratio of Bessel functions."""
    z = np.minimum(size / np.sqrt(scale), 1e8)
    with np.errstate(invalid="ignore"):
        ratio = kve(shape - 1.5, z) / kve(shape - 0.5, z)
    near_zero = z / (2 * shape - 3) if shape > 1.5 else _STEEPEST
    return np.where((ratio > 0) & (ratio < _STEEPEST), ratio, near_zero) / np.sqrt(scale)

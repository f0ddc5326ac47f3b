"""The simple joint forecasts that a system has to beat. Each gives the log density of the next row."""

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, on first use

from jdss.systems.data import System

_TIGHTNESS = np.geomspace(0.02, 2.0, 21)
_LOOSE = 1e6  # the prior variance of the intercept and of exogenous predictors
_PERSISTENT = 0.8  # the autocorrelation from which a series is shrunk towards a random walk
_DECAY = 0.97  # RiskMetrics' value for monthly returns


def least_squares(system: System, row: np.ndarray) -> float:
    """The predictive t distribution under a flat prior."""
    X, Y, x, y, log_unit = _standardised(system, row)
    if (freedom := len(X) - X.shape[1] - len(y) + 1) < 3:
        raise ValueError("too few periods come first: start later, or leave that benchmark out")
    inverse = np.linalg.pinv(X)
    errors = Y - X @ (inverse @ Y)
    shape = errors.T @ errors * (1 + np.sum((x @ inverse) ** 2)) / freedom
    return scipy.stats.multivariate_t.logpdf(y, x @ inverse @ Y, shape, freedom) - log_unit


def minnesota(system: System, row: np.ndarray) -> float:
    """A conjugate Minnesota prior, as tight as the marginal likelihood prefers (Giannone et al., 2015)."""
    X, Y, x, y, log_unit = _standardised(system, row)
    count, fixed = len(y), X.shape[1] - system.lags * len(y)
    own = X[:, fixed : fixed + count]
    slopes = (own * Y).sum(0) / (own**2).sum(0)
    noise, centre = (Y - slopes * own).var(0), np.zeros((X.shape[1], count))
    centre[fixed : fixed + count] = np.diag(1.0 * (slopes > _PERSISTENT))
    decay, gaps = np.outer(np.arange(1, system.lags + 1) ** 2, noise).ravel(), Y - X @ centre
    freedom = len(X) + count + 2

    def posterior(tightness: float) -> tuple[float, float]:
        prior = np.append(np.full(fixed, 1 / _LOOSE), decay / tightness**2)
        precision = X.T @ X + np.diag(prior)
        shift = np.linalg.solve(precision, X.T @ gaps)
        scale = np.diag(noise) + gaps.T @ (gaps - X @ shift)
        evidence = (
            count * (np.log(prior).sum() - np.linalg.slogdet(precision)[1])
            - freedom * np.linalg.slogdet(scale)[1]
        )
        shape = (scale + scale.T) / 2 * (1 + x @ np.linalg.solve(precision, x)) / (freedom - count + 1)
        return evidence, scipy.stats.multivariate_t.logpdf(
            y, x @ (centre + shift), shape, freedom - count + 1
        )

    return max(map(posterior, _TIGHTNESS))[1] - log_unit


def ewma(system: System, row: np.ndarray) -> float:
    """A normal about the mean, with an exponentially weighted covariance that starts at the sample's."""
    _, Y, _, y, log_unit = _standardised(system, row)
    if len(Y) < len(y) + 3:
        raise ValueError("too few periods come first: start later, or leave that benchmark out")
    weights = (1 - _DECAY) * _DECAY ** np.arange(len(Y))[::-1] + _DECAY ** len(Y) / len(Y)
    factor = np.linalg.cholesky((weights * Y.T) @ Y)
    return (
        scipy.stats.norm.logpdf(np.linalg.solve(factor, y)).sum() - np.log(factor.diagonal()).sum() - log_unit
    )


def _standardised(system: System, row: np.ndarray) -> tuple:
    """The complete rows' predictors and series, the same of the next row, and the log of the units."""
    matrix, shared = system.layout(system.table.to_numpy(), system.Z), system.size(0)
    matrix = matrix[~np.isnan(matrix).any(1)]
    unit = np.sqrt((matrix**2).mean(0))
    unit[shared - system.lags * len(system.series) : shared] = np.tile(unit[shared:], system.lags)
    unit[unit == 0] = 1.0
    return *np.hsplit(matrix / unit, [shared]), *np.split(row / unit, [shared]), np.log(unit[shared:]).sum()


BENCHMARKS = {"least-squares": least_squares, "minnesota": minnesota, "ewma": ewma}

"""The state space model as one joint Gaussian in NumPy, and a check of draws against a Gaussian."""

import numpy as np
from scipy import stats

# The chance that a correct sampler fails one Monte Carlo check.
FALSE_ALARM = 1e-6


def state_covariances(persistence, innovation):
    """Cov(b_tj, b_sj) as (q, T, T), from b_j = A_j ε_j with A_j the lower triangle of powers of φ_j."""
    time = np.arange(len(innovation))
    powers = np.tril(persistence[:, None, None] ** np.abs(time[:, None] - time[None]))
    return powers * innovation.T[:, None] @ powers.transpose(0, 2, 1)


class Dense:
    """y_t = z_t · b_t + N(0, 1 / precision_t), with the periods of zero precision deleted."""

    def __init__(self, loadings, persistence, innovation, y, precision=None):
        precision = np.ones(len(y)) if precision is None else precision
        self.seen = precision > 0
        self.y = y[self.seen]
        self.prior = state_covariances(persistence, innovation)
        cross = self.prior * loadings.T[:, None]
        self.signal = np.einsum("tj,jts->ts", loadings, cross)
        self.cross = cross[:, :, self.seen]
        self.variance = self.signal[np.ix_(self.seen, self.seen)] + np.diag(1 / precision[self.seen])
        self.weights = np.linalg.solve(self.variance, self.y)
        self.mean = (self.cross @ self.weights).T

    def log_likelihood(self):
        """Without the constant."""
        return -0.5 * (self.y @ self.weights + np.linalg.slogdet(self.variance)[1])

    def covariance(self, states):
        """The posterior covariance of the paths of some states, laid end to end."""
        cross = np.concatenate(self.cross[states])
        prior = np.einsum("ij,its->itjs", np.eye(len(states)), self.prior[states])
        return prior.reshape(len(cross), -1) - cross @ np.linalg.solve(self.variance, cross.T)


def stationary_scalar(persistence, loadings, y):
    innovation = np.where(np.arange(len(y)) == 0, 1.0, 1 - persistence**2)
    return Dense(loadings[:, None], np.array([persistence]), innovation[:, None], y)


def assert_gaussian(draws, mean, covariance):
    """Whitened draws must have mean zero and covariance I, and not move where the covariance is singular."""
    values, vectors = np.linalg.eigh(covariance)
    random = values > 1e-11
    rotated = (np.asarray(draws) - mean) @ vectors
    np.testing.assert_allclose(rotated[:, ~random], 0, atol=1e-7)
    white = rotated[:, random] / np.sqrt(values[random])
    count, size = white.shape
    squares = (white**2).sum(0)
    correlation = (white.T @ white / np.sqrt(np.outer(squares, squares)))[np.triu_indices(size, 1)]
    # Each statistic has an exact null distribution.
    levels = {
        "mean": stats.norm.cdf(white.mean(0) * np.sqrt(count)),
        "variance": stats.chi2.cdf(squares, count),
        "total variance": stats.chi2.cdf([squares.sum()], count * size),
        "correlation": stats.t.cdf(correlation * np.sqrt((count - 1) / (1 - correlation**2)), count - 1),
    }
    for name, level in levels.items():
        smallest = 2 * np.minimum(level, 1 - level).min(initial=0.5)
        assert smallest > FALSE_ALARM / len(levels) / max(len(level), 1), f"wrong {name}"

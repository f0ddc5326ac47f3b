"""The exact posterior under β | σ² ~ N(0, σ² diag τ²), with σ² known or inverse gamma.

Everything comes from singular values, so it holds at q > T, for dependent columns and at any τ.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, on first use
from scipy.special import gammaln

from jdss.core.distributions.families import InverseGamma

Variance = InverseGamma | float


class Gaussian(NamedTuple):
    """β | σ² ~ N(mean, σ² root root'), and the law of σ²."""

    mean: np.ndarray
    root: np.ndarray
    noise: Variance

    def law(self, rows: np.ndarray | int | slice, noisy: bool = False) -> Any:
        """The SciPy distribution of `rows @ β`, or of those coefficients; with `noisy`, of the response."""
        centre, root = (rows @ a if isinstance(rows, np.ndarray) else a[rows] for a in self[:2])
        spread = np.sqrt((root**2).sum(-1) + noisy)
        if isinstance(self.noise, InverseGamma):
            return scipy.stats.t(
                2 * self.noise.shape, centre, spread * np.sqrt(self.noise.scale / self.noise.shape)
            )
        return scipy.stats.norm(centre, spread * np.sqrt(self.noise))

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        noise = self.noise
        sigma2 = (
            noise.scale / rng.gamma(noise.shape, size=shape) if isinstance(noise, InverseGamma) else noise
        )
        sigma2 = np.full(shape, sigma2)
        normals = rng.normal(size=(*shape, len(self.mean))) * np.sqrt(sigma2)[..., None]
        return {"beta": self.mean + normals @ self.root.T, "sigma2": sigma2}


class Exact(NamedTuple):
    prior: Gaussian
    posterior: Gaussian
    log_marginal_density: float

    def log_savage_dickey(self, j: int, value: float) -> float:
        """For β_j = value: the ratio of densities given σ², averaged over the posterior of σ².

        The restricted model thus keeps the same prior on σ².
        """
        before, after = ((part.root[j] ** 2).sum() for part in self[:2])
        distance = (
            (value - self.posterior.mean[j]) ** 2 / after - (value - self.prior.mean[j]) ** 2 / before
        ) / 2
        noise = self.posterior.noise
        if isinstance(noise, InverseGamma):
            return np.log(before / after) / 2 - noise.shape * np.log1p(distance / noise.scale)
        return np.log(before / after) / 2 - distance / noise


class _Block(NamedTuple):
    """Columns that share one τ, as U diag(s) V' with V square."""

    U: np.ndarray
    s: np.ndarray
    V: np.ndarray
    tau: float

    @classmethod
    def of(cls, X: np.ndarray, tau: float) -> "_Block":
        U, s, Vt = np.linalg.svd(X, full_matrices=X.shape[1] > len(X))
        rank = (s > s.max(initial=0) * max(X.shape) * np.finfo(float).eps).sum()
        return cls(U[:, :rank], s[:rank], Vt.T, tau)

    @property
    def inflation(self) -> np.ndarray:
        """The square roots of the eigenvalues of I + τ² X X' along U."""
        return np.hypot(1, self.tau * self.s)

    def ridge(self, values: np.ndarray) -> np.ndarray:
        return (self.V[:, : len(self.s)] * (self.s * (self.tau / self.inflation) ** 2)) @ (self.U.T @ values)

    def root(self) -> np.ndarray:
        return self.V * self.tau / np.append(self.inflation, np.ones(len(self.V) - len(self.s)))

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """(I + τ² X X')^(−1/2) values."""
        along = self.U.T @ values
        across = values - self.U @ along if len(self.s) < len(values) else 0.0
        return across + (self.U / self.inflation) @ along


def solve(
    y: np.ndarray, X: np.ndarray, tau: float, exempt: np.ndarray, wide: np.ndarray, noise: Variance
) -> Exact:
    """Exempt columns have τ² = `wide`. They are integrated out first, so the two sizes are never added."""
    deviation = np.where(exempt, np.sqrt(wide), tau)
    free = _Block.of(X[:, exempt] * deviation[exempt], 1.0)
    rest, target = _Block.of(free.whiten(X[:, ~exempt]), tau), free.whiten(y)
    mean, root = np.zeros(len(exempt)), np.zeros((len(exempt),) * 2)
    mean[~exempt], root[np.ix_(~exempt, ~exempt)] = rest.ridge(target), rest.root()
    mean[exempt] = deviation[exempt] * free.ridge(y - X @ mean)
    root[exempt] = -deviation[exempt, None] * free.ridge(X) @ root
    root[np.ix_(exempt, exempt)] = deviation[exempt, None] * free.root()

    misfit, half = (rest.whiten(target) ** 2).sum(), len(y) / 2
    density = -half * np.log(2 * np.pi) - np.log(free.inflation).sum() - np.log(rest.inflation).sum()
    after = noise
    if isinstance(noise, InverseGamma):
        after = InverseGamma(noise.shape + half, noise.scale + misfit / 2)
        for sign, law in (1, noise), (-1, after):
            density += sign * (law.shape * np.log(law.scale) - gammaln(law.shape))
    else:
        density -= half * np.log(noise) + misfit / noise / 2
    return Exact(Gaussian(0 * mean, np.diag(deviation), noise), Gaussian(mean, root, after), float(density))

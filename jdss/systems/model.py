"""The algebra of a triangular system, y = given · z + links · y + N(0, diag variances).

`links` is strictly lower triangular. With T = I − links and D = diag variances, Σ = T⁻¹ D T⁻ᵀ.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

_BLOCK_CELLS = 2_000_000


class Structure(NamedTuple):
    """The coefficients of all the equations, for any leading axes of draws and periods."""

    given: np.ndarray  # (..., series, predictor): of the intercept and the lags
    links: np.ndarray  # (..., series, series)
    variances: np.ndarray  # (..., series)

    @classmethod
    def of(cls, coefficients: Sequence[np.ndarray], variances: Sequence[np.ndarray]) -> "Structure":
        """From each equation's (..., predictor) and (...)."""
        count, shared = len(coefficients), coefficients[0].shape[-1]
        rows = np.zeros((*coefficients[0].shape[:-1], count, shared + count))
        for i, row in enumerate(coefficients):
            rows[..., i, : shared + i] = row
        return cls(rows[..., :shared], rows[..., shared:], np.stack(variances, -1, dtype=float))

    def factor(self) -> np.ndarray:
        """The lower Cholesky factor of Σ."""
        return self._solve(np.sqrt(self.variances)[..., None] * np.eye(self.links.shape[-1]))

    def covariance(self) -> np.ndarray:
        factor = self.factor()
        return factor @ factor.mT

    def reduced(self) -> np.ndarray:
        """The coefficients of z in the mean of y."""
        return self._solve(self.given.copy())

    def _solve(self, right: np.ndarray) -> np.ndarray:
        """T⁻¹ `right`, in place. Substitution never pivots, so the series' units cannot affect it."""
        for i in range(1, self.links.shape[-1]):
            right[..., i : i + 1, :] += self.links[..., i : i + 1, :i] @ right[..., :i, :]
        return right


def extend_mean(covariance: np.ndarray, mean: np.ndarray, links: np.ndarray, variance: np.ndarray) -> None:
    """Fill row and column i of E Σ in place, given the rows before it.

    Equations are independent, so E Σ needs only each one's moments: Σ_i,<i = β' Σ_<i and
    Σ_ii = β' Σ_<i β + σ². That is less noisy than averaging draws of Σ, and is positive definite.

    Args:
        covariance: (time, series, series).
        mean: The mean of equation i's links, (i, time).
        links: Draws of them, (..., i, time).
        variance: The mean of σ² by period.
    """
    *draws, i, periods = links.shape
    count = int(np.prod(draws))
    for block in blocks(periods, count * (i + 1)):
        before, centre = covariance[block, :i, :i], mean[:, block].T
        deviations = (
            np.ascontiguousarray(links[..., block].T).reshape(*centre.shape, count) - centre[..., None]
        )
        row = (before @ centre[..., None])[..., 0]
        doubt = (before * (deviations @ deviations.mT)).sum((1, 2)) / count
        covariance[block, i, :i] = covariance[block, :i, i] = row
        covariance[block, i, i] = (row * centre).sum(1) + doubt + variance[block]


def correlation_of(covariance: np.ndarray) -> np.ndarray:
    deviations = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    correlation = covariance / (deviations[..., None] * deviations[..., None, :])
    np.einsum("...ii->...i", correlation)[...] = 1.0
    return correlation


def blocks(length: int, cells: int) -> Iterator[slice]:
    """Slices that cover `length` items of `cells` numbers each, in pieces of bounded size."""
    step = max(1, _BLOCK_CELLS // max(1, cells))
    return (slice(first, min(first + step, length)) for first in range(0, length, step))

"""What a vector autoregression would do if its coefficients stayed as they are in one period.

`slopes` is (draw, series, lag × series): the reduced form's coefficients, with lag 1 first.
"""

from collections.abc import Iterator

import numpy as np

from jdss.systems.model import blocks

_SQUARINGS = 16


def responses(slopes: np.ndarray, impact: np.ndarray) -> Iterator[np.ndarray]:
    """(draw, series, shock) on impact, and then at each later step."""
    count, series, lagged = slopes.shape
    recent, now = np.zeros((count, lagged, impact.shape[2])), impact
    while True:
        yield now
        recent = np.concatenate([now, recent[:, :-series]], 1)
        now = slopes @ recent


def explosive(slopes: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Whether each draw's companion matrix has an eigenvalue of modulus 1 or more.

    `units` is each series' rough size. Rescaling by it leaves the eigenvalues as they are.
    """
    count, series, lagged = slopes.shape
    result = np.empty(count, bool)
    for block in blocks(count, 3 * lagged**2):
        companion = np.tile(np.eye(lagged, k=-series), (block.stop - block.start, 1, 1))
        companion[:, :series] = slopes[block] * np.tile(units, lagged // series) / units[:, None]
        result[block] = _unstable(companion)
    return result


def _unstable(matrices: np.ndarray) -> np.ndarray:
    """A power of norm under 1 proves stability, and one whose trace exceeds its order disproves it.

    Squaring settles most matrices for a tenth of the cost of their eigenvalues.
    """
    result, unsettled, power = np.zeros(len(matrices), bool), np.arange(len(matrices)), matrices
    for _ in range(_SQUARINGS):
        power = power @ power
        grows = np.abs(np.einsum("nii->n", power)) > matrices.shape[1]
        result[unsettled[grows]] = True
        left = ~grows & ~(np.einsum("nij,nij->n", power, power) < 1)
        unsettled, power = unsettled[left], power[left]
    result[unsettled] = np.abs(np.linalg.eigvals(matrices[unsettled])).max(1) >= 1
    return result


def variance_shares(slopes: np.ndarray, impact: np.ndarray, factor: np.ndarray) -> Iterator[np.ndarray]:
    """As `responses`: each shock's share of the variance up to that step. `factor` is a square root of Σ."""
    explained, total = np.zeros(impact.shape), np.zeros((*impact.shape[:2], 1))
    for own, every in zip(responses(slopes, impact), responses(slopes, factor), strict=True):
        explained, total = explained + own**2, total + (every**2).sum(2, keepdims=True)
        yield explained / total


def generalised_impact(factor: np.ndarray) -> np.ndarray:
    """What each series' error of one standard deviation implies for the others (Pesaran and Shin, 1998)."""
    return factor @ factor.mT / np.linalg.norm(factor, axis=2)[:, None]

"""What warm-up learns: a step size, and how often to visit each predictor that is off. NumPy only."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array

from jdss.base.data import Data

TARGET_ACCEPTANCE = 0.3
# Expected visits a sweep to predictors that are off: at random, by screening, and for having been on.
BLIND, SCREENED, FAMILIAR = 1.5, 2.0, 10.0


class Tuning(NamedTuple):
    step: Array
    attention: Array  # by predictor, in (0, 1]


def first_tuning(data: Data) -> Tuning:
    return Tuning(
        np.float64(1.0), _attention(data, np.asarray(data.y * data.observed), np.zeros(len(data.X)))
    )


def retune(tuning: Tuning, data: Data, residual: np.ndarray, busy: np.ndarray, tally: np.ndarray) -> Tuning:
    """From averages over the last stretch of warm-up. `tally` is accepted and attempted scale moves."""
    miss = tally[0] / tally[1] - TARGET_ACCEPTANCE if tally[1] > 0 else 0.0
    return Tuning(np.clip(tuning.step * np.exp(1.5 * miss), 0.02, 2.0), _attention(data, residual, busy))


def _attention(data: Data, residual: np.ndarray, busy: np.ndarray) -> np.ndarray:
    predictors = len(busy)
    by_rank = np.empty(predictors)
    by_rank[np.argsort(-_screen(np.asarray(data.X * data.observed), residual))] = 1 / (
        2 + np.arange(predictors)
    )
    familiar = np.minimum(1.5 * np.sqrt(busy), 1.0)
    familiar *= min(1.0, FAMILIAR / (1e-9 + (familiar * (1 - busy)).sum()))
    return np.minimum(BLIND / predictors + SCREENED * by_rank / by_rank.sum() + familiar, 1.0)


def _screen(X: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """For each predictor, its best evidence of explaining the residual over some stretch of sixteenths."""
    edges = np.unique(np.arange(16) * len(residual) // 16)
    scores, sizes = (
        np.pad(np.add.reduceat(X * other, edges, axis=1).cumsum(1), ((0, 0), (1, 0)))
        for other in (residual, X)
    )
    start, end = np.triu_indices(len(edges) + 1, 1)
    size = sizes[:, end] - sizes[:, start]
    evidence = (scores[:, end] - scores[:, start]) ** 2 / ((size + 1) * (np.mean(residual**2) + 1e-300))
    return (evidence - 4.0 * ((start > 0) + 0.0 + (end < len(edges)))).max(1)

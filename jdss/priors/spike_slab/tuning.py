"""What warm-up learns: a step size, the number of block moves, and how often to visit each predictor."""

from typing import Any, NamedTuple

import numpy as np

from jdss.base.data import Data

TARGET_ACCEPTANCE = 0.3
FEWEST_BLOCK_STEPS, MOST_BLOCK_STEPS = 3, 48
# Expected visits a sweep to predictors that are off: at random, by screening, and at most for having been on.
BLIND, SCREENED, FAMILIAR = 0.5, 0.5, 6.0


class Tuning(NamedTuple):
    step: Any  # of the moves on scales
    block_steps: Any
    attention: Any  # by predictor, in (0, 1]


def first_tuning(data: Data) -> Tuning:
    """Early sweeps are few and must find the predictors, so they look further afield."""
    attention = _attention(data, np.asarray(data.y * data.observed), np.zeros(len(data.X)))
    return Tuning(np.float64(1.0), np.int64(8), np.minimum(6 * attention, 1.0))


def retune(tuning: Tuning, data: Data, residual: np.ndarray, busy: np.ndarray, tally: np.ndarray) -> Tuning:
    """From averages over the last stretch of warm-up. `tally` is accepted and attempted scale moves."""
    miss = tally[0] / tally[1] - TARGET_ACCEPTANCE if tally[1] > 0 else 0.0
    # Block moves are dear. They pay where the posterior is in doubt about which predictors are on.
    doubt = (busy * (1 - busy)).sum()
    steps = np.int64(min(FEWEST_BLOCK_STEPS + 25 * max(doubt - 1.5, 0), MOST_BLOCK_STEPS))
    return Tuning(
        np.clip(tuning.step * np.exp(1.5 * miss), 0.02, 2.0), steps, _attention(data, residual, busy)
    )


def _attention(data: Data, residual: np.ndarray, busy: np.ndarray) -> np.ndarray:
    predictors = len(busy)
    by_rank, order = np.empty(predictors), np.argsort(-_screen(np.asarray(data.X * data.observed), residual))
    by_rank[order] = 1 / (2 + np.arange(predictors))
    familiar = np.minimum(busy * (1.5 + 4 * busy), 1.0)
    familiar *= min(1.0, FAMILIAR / (1e-9 + (familiar * (1 - busy)).sum()))
    # With thousands of predictors a sweep's bookkeeping costs more than a few further visits.
    reach = 1 + predictors / 500
    return np.minimum(
        min(reach, 5) * (BLIND / predictors + SCREENED * by_rank / by_rank.sum()) + familiar, 1.0
    )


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

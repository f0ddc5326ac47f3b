"""What warm-up learns: a step size, the number and aim of block moves, and whom to visit how often."""

from typing import Any, NamedTuple

import numpy as np

from jdss.core.data import Data

TARGET_ACCEPTANCE = 0.3
FEWEST_BLOCK_STEPS, MOST_BLOCK_STEPS = 3, 48
MOST_SPELL_STEPS = 10
DRIFT_SHARE = 0.1
BLOCK_WORK = 13_000  # the most steps times the block's size squared: about half of a sweep's time
# Expected visits a sweep to predictors that are off: at random, by screening, and at most for having been on.
BLIND, SCREENED, FAMILIAR = 0.5, 0.5, 6.0
RIVALS = 2.5  # further visits for each of up to two far outlying responses

# These were set by timing. They change the speed, never the posterior.
_FIRST_MOVES, _FIRST_REACH = 5, 6  # before anything is known: further block moves, and a factor on attention
_STEP_GAIN, _STEP_RANGE = 1.5, (0.02, 2.0)  # the log step moves by this times the miss in acceptance
_MOVES_PER_DOUBT, _HARMLESS_DOUBT = 25, 1.5  # visits alone cope with a little doubt
WIDEST_BLOCK = 24
_STAND_INS = 48  # of the busiest predictors, which bounds the cost of comparing
_FREE_DRIFT_MOVES = 1000  # predictors, up to which a move that reads them all is cheap
_CHEAP_PREDICTORS = 500  # the bookkeeping for so many costs about one visit
_MOST_BLIND, _MOST_SCREENED = 5, 16  # times their usual visits
# Squared standard deviations, from which a period draws cuts, moves on spells, and visits to rivals.
_UNUSUAL, _OUTLYING, _FAR_OUT = 5.0, 16.0, 36.0
_TO_SWITCHERS = 0.3  # the share of the cuts that go where a predictor has switched
_IDLE_INCLUSION, _LEAST_SIZE, _LEAST_EXCESS = 0.15, 0.5, 1e-3  # floors, so that every cut can be chosen
_STRETCHES, _PRICE_OF_AN_EDGE = 16, 4.0  # in screening; a stretch's chosen edge flatters its χ² by that
_FIRST_INTEREST, _GROWING_INTEREST = 0.75, 5  # attention is full once a predictor is on 38% of the time


class Tuning(NamedTuple):
    step: Any  # of the moves on scales
    block_steps: Any
    attention: Any  # by predictor, in (0, 1]
    mix: Any  # cumulative shares of the block moves: on spells, then on the typical drift
    cuts: Any  # the distribution function of the period at which a spell is cut
    suspects: Any  # time by predictor: weights for choosing whose spell

    def padded(self, predictors: int, periods: int) -> "Tuning":
        """To so many. The padding is never visited, and no spell is cut there."""
        longer, wider = np.subtract((periods, predictors), self.suspects.shape)
        attention = np.pad(self.attention.reshape(-1, predictors - wider), [(0, 0), (0, wider)]).ravel()
        cuts, suspects = (
            np.pad(self.cuts, (0, longer), "edge"),
            np.pad(self.suspects, [(0, longer), (0, wider)]),
        )
        return self._replace(attention=attention, cuts=cuts, suspects=suspects)


def unpadded(patterns: Any, data: Data, means: dict[str, np.ndarray]) -> tuple[Data, dict[str, np.ndarray]]:
    """The real cells, by a `PatternPrior`'s account. Tuning looks at these alone."""
    predictors, periods = len(data.X) - patterns.added, len(data.y) - patterns.padding
    cut = {name: mean[(slice(predictors), slice(periods))[: mean.ndim]] for name, mean in means.items()}
    cut |= {name: means[name][:size] for name, size in (("residual", periods), ("scale_moves", 2)) if means}
    return Data(data.y[:periods], data.X[:predictors, :periods], data.observed[:periods]), cut


def first_tuning(data: Data) -> Tuning:
    """Early sweeps are few and must find the predictors, so they look further afield."""
    attention = _attention(data, np.asarray(data.y * data.observed), np.zeros(len(data.X)))
    steps, mix = _block_moves(data, _FIRST_MOVES, MOST_BLOCK_STEPS)
    aim = _aim(data, np.zeros(np.shape(data.X)))
    return Tuning(np.float64(1.0), steps, np.minimum(_FIRST_REACH * attention, 1.0), mix, *aim)


def retune(tuning: Tuning, data: Data, means: dict[str, np.ndarray], beside: float = 0.0) -> Tuning:
    """From averages over the last stretch of sweeps. A block holds so many other rows `beside` these."""
    (accepted, attempted), busy = means["scale_moves"], means["ever_included"]
    miss = accepted / attempted - TARGET_ACCEPTANCE if attempted > 0 else 0.0
    attention = _attention(data, means["residual"], busy)
    # Block moves are dear. They pay where it is in doubt which of several look-alikes are on.
    doubt = (busy * (1 - busy) * _overlap(np.asarray(data.X * data.observed), busy)).sum()
    size = np.clip((busy + (1 - busy) * attention).sum() + beside, 1, WIDEST_BLOCK)
    steps, mix = _block_moves(
        data, _MOVES_PER_DOUBT * max(doubt - _HARMLESS_DOUBT, 0), min(BLOCK_WORK / size**2, MOST_BLOCK_STEPS)
    )
    step = np.clip(tuning.step * np.exp(_STEP_GAIN * miss), *_STEP_RANGE)
    return Tuning(step, steps, attention, mix, *_aim(data, means["in_slab"]))


def _block_moves(data: Data, further: float, most: float) -> tuple[np.int64, np.ndarray]:
    """Their number and mix. Moves on spells pay only where some period lies four standard deviations out."""
    spells = min(_excess(data, _OUTLYING).sum(), MOST_SPELL_STEPS)
    steps = min(FEWEST_BLOCK_STEPS + further + spells, most)
    # A move on the typical drift reads every predictor.
    drifts = (1 + DRIFT_SHARE * (steps - FEWEST_BLOCK_STEPS)) * min(1.0, _FREE_DRIFT_MOVES / len(data.X))
    return np.int64(steps), np.cumsum([spells, drifts]) / steps


def _overlap(X: np.ndarray, busy: np.ndarray) -> np.ndarray:
    """From 0 to 1: how well the busiest others can stand in for each predictor.

    Two persistent series can, whatever their correlation, since their coefficients drift.
    """
    units, others = X / (np.linalg.norm(X, axis=1, keepdims=True) + 1e-300), np.argsort(-busy)[:_STAND_INS]
    persistence = (units[:, 1:] * units[:, :-1]).sum(1)
    likeness = (units @ units[others].T) ** 2 + np.outer(persistence, persistence[others]) ** 2
    likeness[others, np.arange(len(others))] = 0
    return np.minimum(2 * likeness @ busy[others], 1.0)


def _aim(data: Data, inclusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cuts go beside outlying periods, for predictors that are large there and tend to be on or to switch."""
    leverage = (_excess(data, _UNUSUAL) + _LEAST_EXCESS) * (np.sqrt(_squares(data.X)) + _LEAST_SIZE)
    leverage = np.maximum(leverage, np.roll(leverage, 1, 1))
    on = leverage * (inclusion + _IDLE_INCLUSION)
    switching = leverage * (np.diff(inclusion, axis=1, prepend=inclusion[:, :1]) ** 2 + 1e-12)
    weights = (1 - _TO_SWITCHERS) * on / on.sum() + _TO_SWITCHERS * switching / switching.sum()
    return weights.sum(0).cumsum(), np.ascontiguousarray(weights.T)


def _excess(data: Data, threshold: float) -> np.ndarray:
    """By period: how far the response and the typical predictor lie out, beyond a squared distance."""
    distance = _squares(data.y * data.observed) + _squares(data.X * data.observed).mean(0)
    return np.sqrt(np.maximum(distance - threshold, 0.0))


def _squares(series: np.ndarray) -> np.ndarray:
    """As multiples of their mean over time."""
    squares = np.asarray(series) ** 2
    return squares / (squares.mean(-1, keepdims=True) + 1e-300)


def _attention(data: Data, residual: np.ndarray, busy: np.ndarray) -> np.ndarray:
    predictors = len(busy)
    by_rank = share_by_rank(_screen(np.asarray(data.X * data.observed), residual))
    reach = 1 + predictors / _CHEAP_PREDICTORS
    blind, screened = (
        min(reach, _MOST_BLIND) * BLIND / predictors,
        min(reach, _MOST_SCREENED) * SCREENED * by_rank,
    )
    return np.minimum(blind + screened + familiar(busy, busy, FAMILIAR) + _rivals(data), 1.0)


def share_by_rank(scores: np.ndarray) -> np.ndarray:
    shares = np.empty(len(scores))
    shares[np.argsort(-scores)] = 1 / (2 + np.arange(len(scores)))
    return shares / shares.sum()


def familiar(interest: np.ndarray, on: np.ndarray, most: float) -> np.ndarray:
    """Attention that grows with `interest`, for at most so many expected calls to rows that are not `on`."""
    attention = np.minimum(interest * (_FIRST_INTEREST + _GROWING_INTEREST * interest), 1.0)
    return attention * min(1.0, most / (1e-9 + (attention * (1 - on)).sum()))


def _rivals(data: Data) -> np.ndarray:
    """Predictors that are large where the response is six standard deviations out vie to explain it."""
    outlying = _squares(data.y * data.observed) > _FAR_OUT
    sizes = _squares(data.X * data.observed)[:, outlying] ** 2
    return RIVALS * (sizes / (sizes.sum(0) + 1e-300)).sum(1) / max(1, outlying.sum() / 2)


def _screen(X: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """For each predictor, its best evidence of explaining the residual over some stretch of sixteenths."""
    edges = np.unique(np.arange(_STRETCHES) * len(residual) // _STRETCHES)
    scores, sizes = (
        np.pad(np.add.reduceat(X * other, edges, axis=1).cumsum(1), ((0, 0), (1, 0)))
        for other in (residual, X)
    )
    start, end = np.triu_indices(len(edges) + 1, 1)
    size = sizes[:, end] - sizes[:, start]
    evidence = (scores[:, end] - scores[:, start]) ** 2 / ((size + 1) * (np.mean(residual**2) + 1e-300))
    return (evidence - _PRICE_OF_AN_EDGE * ((start > 0) + 0.0 + (end < len(edges)))).max(1)

"""The predictive distribution: a mixture, over the stored draws, of what each one's filter gives."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jdss.core.programs import Program
from jdss.data.scaling import Scaling
from jdss.engine.chains import usable_cores
from jdss.engine.chunk import Arrays
from jdss.engine.devices import working_on
from jdss.engine.padding import FEWEST_PERIODS, filled, rounded, stationary
from jdss.engine.step import Model
from jdss.engine.store import evenly
from jdss.regression.filtering import Problem, leave_out_batch, predict_batch
from jdss.results.laws import Prediction

# The filter costs the square of the number of paths that it integrates out.
FEWEST_INTEGRATED, MOST_INTEGRATED = 32, 256
_BATCH_CELLS, _LARGEST_BATCH = 2_000_000, 100
_MOST_AT_ONCE = 8  # batches, which bounds the memory
_WIDER_ON_A_GPU = 10
_HORIZON_STEP = 4  # horizons are rounded up to this, so that most share one compiled program


@dataclass(frozen=True)
class Filters:
    """A fit's draws, and the periods to filter with each.

    Attributes:
        model: The model that was fitted.
        scaling: Its scaling.
        draws: Its stored draws, shaped (chain, draw, ...), in the user's units.
        y: The response that it was fitted to.
        X: Time by predictor, over the sample and any periods after it. NaN marks a response that is yet to
            be simulated.
        intercept: Whether the first predictor is one.
        seed: For the simulation forward.
        own_lag: For each column of X that has a NaN, which lag of the response it is.
        blank: How many of the sample's last periods, which have no response, are simulated too.
        doubts: For the simulated periods, the standard deviation of each predictor.
        count: How many filters to run, spread evenly over the draws. By default one for each.
        room: The longest sample that should share this one's compiled program.
        devices: The first of these takes the draws as lanes. By default the cores share them out.
    """

    model: Model
    scaling: Scaling
    draws: Arrays
    y: np.ndarray
    X: np.ndarray
    intercept: bool
    seed: int | tuple[int, ...] = 0
    own_lag: np.ndarray | None = None
    blank: int = 0
    doubts: np.ndarray | None = None
    count: int | None = None
    room: int = 0
    devices: list[Any] | None = None

    def predict(self, first: int | None = None) -> Prediction:
        """The periods from `first`, by default the first that is simulated, to the last row of X.

        Inside the sample each is predicted from the periods before it, and `simulated` is NaN.
        """
        start, (y_centre, y_unit, *_) = len(self.y) - self.blank, self.scaling
        result, parts = [], np.zeros_like(self.X[start:])
        for batch in self._batches(predict_batch):
            result.append(np.stack(batch[:3])[..., start if first is None else first :])
            parts += batch[3].sum(0)[: len(parts), : self.X.shape[1]]
        centres, deviations, simulated = np.concatenate(result, 1) * y_unit
        if not (np.abs([centres, deviations]) < 1e150).all():
            raise ValueError(
                "the forecast overflows: ask for fewer steps, or check the size of the predictors"
            )
        parts *= y_unit / len(centres)
        parts[:, :1] += y_centre
        return Prediction(
            centres + y_centre, deviations, simulated + y_centre, parts, self.model.family.binary
        )

    def leave_out(self) -> np.ndarray:
        """By draw and period, given the others: the error, the paths' variance and the noise's variance."""
        units = self.scaling.y_unit ** np.array([1, 2, 2])[:, None, None]
        return np.concatenate([*map(np.stack, self._batches(leave_out_batch))], 1) * units

    def problem(self) -> Problem:
        scaling, periods, predictors = self.scaling, len(self.y), self.X.shape[1]
        data, horizon = scaling.data(self.y, self.X[:periods]), padded_horizon(len(self.X) - periods)
        X = np.pad(self.X, ((0, periods + horizon - len(self.X)), (0, 0)), "edge")
        unknown, doubts = np.isnan(X), np.zeros((self.blank + horizon, predictors))
        if self.doubts is not None:
            doubts[: len(self.doubts)] = self.doubts / scaling.x_unit
        priority = (np.asarray(data.X) ** 2).sum(1) / data.observed.sum() + np.finfo(float).eps
        # Only the intercept's stored path is rounded by the centring, so it is never conditioned on.
        priority[0] = np.inf if self.intercept else priority[0]
        arrays = (
            np.pad(data.y, (0, horizon)),
            np.pad(data.observed, (0, horizon)),
            scaling.predictors(np.where(unknown, scaling.y_centre, X)).T,
            unknown[periods - self.blank :] * scaling.y_unit / scaling.x_unit,
            doubts,
            np.zeros(predictors, int) if self.own_lag is None else self.own_lag,
            priority,
        )
        return Problem._make(arrays)

    def _batches(self, program: Program) -> Iterator[list[np.ndarray]]:
        """The program's results, of which the first three are cut to the rows of X."""
        (chains, length, predictors, periods), earlier = self.draws["beta"].shape, 0
        model, problem = self.model, self.problem()
        if prior := stationary(model):  # so its paths may as well begin earlier
            earlier = rounded(max(periods, self.room, FEWEST_PERIODS)) - periods
            extra = max(rounded(predictors) - predictors, -predictors % 8)
            cells = model.cells and model.cells._replace(period=model.cells.period + earlier)
            model = model._replace(prior=prior.padded(extra).lengthened(earlier), cells=cells)
            problem = problem.padded(extra, earlier)
        width, count = _width(self.draws["relevance"], len(problem.lag)), self.count or chains * length
        wider = _WIDER_ON_A_GPU if self.devices else 1
        size = int(np.clip(wider * _BATCH_CELLS // problem.X.size, 1, wider * _LARGEST_BATCH))
        words = np.random.SeedSequence(self.seed).generate_state(2)
        stored = evenly(chains * length, count)
        with working_on(self.devices):
            model, problem = jax.device_put((model, problem))

        def filtered(start: int) -> list[np.ndarray]:
            numbers = np.minimum(np.arange(start, start + size), count - 1)
            picks = np.divmod(stored[numbers], length)
            batch = self.scaling.reduce({name: array[picks] for name, array in self.draws.items()})
            with working_on(self.devices):
                given = words, numbers, filled(batch, len(problem.lag), earlier), model, problem
                results = [np.asarray(part)[: count - start] for part in program(*given, width=width)]
            return [part[:, earlier:][:, : len(self.X)] for part in results[:3]] + results[3:]

        with ThreadPoolExecutor(1 if self.devices else min(usable_cores(), _MOST_AT_ONCE)) as pool:
            yield from pool.map(filtered, range(0, count, size), buffersize=_MOST_AT_ONCE)


def padded_horizon(steps: int) -> int:
    return max(1, -(-steps // _HORIZON_STEP)) * _HORIZON_STEP


def _width(relevance: np.ndarray, predictors: int) -> int:
    """How many paths to integrate out: a power of two that covers those that are on in any one draw."""
    on = max(FEWEST_INTEGRATED, int((relevance > 0).sum(-1).max()))
    return min(1 << (on - 1).bit_length(), MOST_INTEGRATED, predictors)

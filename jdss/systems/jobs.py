"""A system's equations as jobs of a few padded sizes, within one memory budget."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jdss.core.checks import require_positive
from jdss.data.scaling import Scaling
from jdss.engine.chunk import Job
from jdss.engine.padding import Sizing, padded, usual_size
from jdss.engine.run import MOST_MEMORY
from jdss.engine.step import DrawType
from jdss.engine.store import FEWEST_KEPT
from jdss.regression.model import MOST_CELLS, MOST_PERIODS, Specification

MOST_SERIES = 100
FEWEST_DRAWS = 100  # kept of each equation, over all chains
MOST_DRAWS = 4000
_USUAL_MEMORY = 0.5  # gigabytes
_WORKING_SHARE = 0.25  # of the memory, for the equations that are being sampled
_WORTH_COMPILING = 100_000  # padded cells that a further size must spare, over all its equations


class Padded(NamedTuple):
    """An equation's job, and the scaling of its real predictors."""

    job: Job
    scaling: Scaling

    @property
    def size(self) -> int:
        return len(self.scaling.x_unit)

    def storing(self, stored: DrawType) -> "Padded":
        return self._replace(job=self.job._replace(model=self.job.model._replace(stored=stored)))


def pad(
    specification: Specification,
    y: np.ndarray,
    X: np.ndarray,
    names: Sequence[str],
    intercept: bool,
    to: int,
    size: Sizing = usual_size,
) -> Padded:
    """To at least `to` predictors. The prior is built first, as its defaults depend on the real number."""
    real = len(names)
    if real == 0:  # a prior needs a predictor, and one that is zero has no effect
        X, names = np.zeros((len(y), 1)), [""]
    model, data, scaling = specification.posed(y, X, names, intercept)
    model, data = padded(model, data, size(model, data._replace(X=np.empty((max(to, 1), len(y))))))
    # An equation's errors are the shocks whose covariance is wanted, so they are taken to be independent.
    model = model._replace(noise=model.noise._replace(serial=None), extent=np.array([real, len(y)]))
    scaling = scaling._replace(x_centre=scaling.x_centre[:real], x_unit=scaling.x_unit[:real])
    return Padded(Job(model, data, model.prior.first_tuning(data)), scaling)


def padded_sizes(sizes: Sequence[int], periods: int) -> list[int]:
    """For each size, the largest, halved for as long as the work that this spares is worth a compilation."""
    padded = np.full(len(sizes), max(sizes))
    while True:
        half = padded[0] // 2
        smaller = np.less_equal(sizes, half)
        if half == 0 or smaller.sum() * (padded[0] - half) * periods < _WORTH_COMPILING:
            return padded.tolist()
        padded[smaller] = half


def check_size(periods: int, series: int, paths: int) -> None:
    if series > MOST_SERIES:
        hint = ", or transpose Y if its rows are the series" if periods < series else ""
        raise ValueError(f"{series:,} series is past the limit of {MOST_SERIES}: use fewer columns{hint}")
    if periods > MOST_PERIODS or periods * paths > MOST_CELLS:
        raise ValueError(
            f"{periods:,} periods by {paths:,} coefficients is past the limit of {MOST_PERIODS:,} periods "
            f"and {MOST_CELLS:,} periods times coefficients: use fewer columns, lags or periods"
        )


def share_memory(memory: float | None, chains: int, kept_bytes: int, working_bytes: int) -> tuple[float, int]:
    """The gigabytes for an equation while it runs, and the draws that each chain of it keeps afterwards.

    `kept_bytes` is one draw of the whole system, and `working_bytes` one of the largest equation.
    """
    working, fewest = chains * FEWEST_KEPT * working_bytes / 1e9, -(-FEWEST_DRAWS // chains)
    kept = chains * fewest * kept_bytes / 1e9
    memory = max(_USUAL_MEMORY, working + kept) if memory is None else memory
    require_positive("memory", memory, MOST_MEMORY)
    if memory < working + kept:
        raise ValueError(
            f"memory={memory:g} is too little for this system's draws: allow at least "
            f"{np.ceil(1000 * (working + kept)) / 1000:g} gigabytes, or use fewer chains, columns or periods"
        )
    working = float(np.clip(_WORKING_SHARE * memory, working, memory - kept))
    room = int((memory - working) * 1e9 / (chains * kept_bytes))
    return working, max(fewest, min(room, MOST_DRAWS // chains))

"""The posterior of one equation of a system, without its padding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jdss.engine.chains import Chains, usable_cores
from jdss.engine.chunk import Arrays
from jdss.engine.convergence import Verdict, judge
from jdss.engine.ending import Ending
from jdss.engine.run import Course, Run
from jdss.regression.model import Specification
from jdss.results.base import dimensions
from jdss.results.sampling import MEANS, NO_ENDING, pooled
from jdss.systems.data import System
from jdss.systems.futures import tail_inflation
from jdss.systems.jobs import Padded, pad
from jdss.systems.model import evenly

_FILLER = 0.5  # valid as a variance, a probability and an indicator


class Equation(NamedTuple):
    """`Fit` describes `draws` and `means`. The verdict is on all the draws that the run had, unthinned."""

    draws: Arrays
    means: Arrays
    sweeps: int
    verdict: Verdict
    ending: Ending | None = None  # with the padding

    @classmethod
    def of(cls, run: Run, padded: Padded, earlier: "Equation | None" = None) -> "Equation":
        """Views of a run's real predictors. `earlier` is the equation that the run extends."""
        size = padded.size
        if run.means:
            padded.scaling.restore_coefficients(run.means["beta"])
        draws = {
            name: array[:, :, :size] if "predictor" in dimensions(name, array) else array
            for name, array in run.draws.items()
        }
        means = {name: run.means[name][:size] for name in MEANS if name in run.means}
        means = pooled(earlier.means, means, earlier.sweeps / run.sweeps) if earlier else means
        verdict = run.verdict or judge(run.draws, usable_cores())
        return cls(
            draws, means, run.sweeps, Verdict(*(part[[*range(size), -1]] for part in verdict)), run.ending
        )

    def hand_on(self, course: Course, chains: Chains, size: int) -> None:
        """To a run of `size` predictors, which stores its draws as far apart as these are."""
        if self.ending is None:
            raise ValueError(NO_ENDING)
        ending = self.ending._replace(stride=max(1, self.sweeps // self.length))
        draws = {name: _padded(name, array, size, 0) for name, array in self.draws.items()}
        course.inherit(chains, ending, draws, self.sweeps)

    @property
    def length(self) -> int:
        """The draws of each chain."""
        return self.draws["beta"].shape[1]

    def thinned(self, most: int) -> "Equation":
        """A copy with at most so many draws of each chain."""
        picks = evenly(self.length, min(most, self.length))
        return self._replace(draws={n: np.ascontiguousarray(a[:, picks]) for n, a in self.draws.items()})

    def coefficients(self) -> np.ndarray:
        """Draw by predictor by time, over all chains."""
        chains, length, *rest = self.draws["beta"].shape
        return self.draws["beta"].reshape(chains * length, *rest)

    def variances(self, periods: slice = slice(None)) -> np.ndarray:
        """Of the errors, draw by time."""
        chains, length, _, count = self.draws["beta"].shape
        scale = np.broadcast_to(np.atleast_3d(self.draws["sigma2"]), (chains, length, count))[..., periods]
        return (scale * np.atleast_3d(tail_inflation(self.draws))).reshape(chains * length, -1)

    def last(self, size: int) -> Arrays:
        """The draws along one axis, cut to their last period and padded to `size` predictors."""
        draws = {n: a[..., -1:] if "time" in dimensions(n, a) else a for n, a in self.draws.items()}
        return {name: np.concatenate(_padded(name, array, size, _FILLER)) for name, array in draws.items()}


def _padded(name: str, array: np.ndarray, size: int, filler: float) -> np.ndarray:
    axes = zip(dimensions(name, array), array.shape, strict=True)
    return np.pad(
        array, [(0, (size - n) * (axis == "predictor")) for axis, n in axes], constant_values=filler
    )


def own_exempt(system: System, exempt: Sequence[str], i: int) -> tuple[str, ...]:
    """Equation i's predictors that are exempt from selection, as the series' own first lag always is."""
    wanted = {*exempt, *([system.columns[i].name] if system.lags else [])}
    return tuple(name for name in system.names(i) if name in wanted)


def own_specification(system: System, specification: Specification, i: int) -> Specification:
    """Equation i's, with the prior's defaults for its size."""
    names = system.names(i)
    constant = tuple(name for name in names if name in specification.constant)
    own = replace(specification, exempt=own_exempt(system, specification.exempt, i), constant=constant)
    return own.resolved(names or [""], system.intercept)


def padded_equation(system: System, specification: Specification, i: int, size: int) -> Padded:
    own = own_specification(system, specification, i)
    return pad(own, *system.regression(i), system.names(i), system.intercept, size)

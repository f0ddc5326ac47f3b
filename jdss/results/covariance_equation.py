"""The posterior of one equation of a system, without its padding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jdss.data.system import System
from jdss.engine.chains import usable_cores
from jdss.engine.chunk import Arrays
from jdss.engine.convergence import Verdict, judge
from jdss.engine.run import Run
from jdss.models.regression import Specification
from jdss.models.triangular import evenly
from jdss.models.triangular_forecast import tail_inflation
from jdss.models.triangular_jobs import Padded, pad
from jdss.results.fit import MEANS
from jdss.results.fit_base import dimensions

_FILLER = 0.5  # valid as a variance, a probability and an indicator


class Equation(NamedTuple):
    """`Fit` describes `draws` and `means`. The verdict is on all the draws that the run had, unthinned."""

    draws: Arrays
    means: Arrays
    sweeps: int
    verdict: Verdict

    @classmethod
    def of(cls, run: Run, size: int) -> "Equation":
        """Views of the first `size` predictors of a run."""
        draws = {
            name: array[:, :, :size] if "predictor" in dimensions(name, array) else array
            for name, array in run.draws.items()
        }
        means = {name: run.means[name][:size] for name in MEANS if name in run.means}
        verdict = run.verdict or judge(run.draws, usable_cores())
        return cls(draws, means, run.sweeps, Verdict(*(part[[*range(size), -1]] for part in verdict)))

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
        draws = {}
        for name, array in self.draws.items():
            axes = dimensions(name, array)
            array = array[..., -1:] if "time" in axes else array
            extra = [
                (0, (size - n) * (axis == "predictor")) for axis, n in zip(axes, array.shape, strict=True)
            ]
            draws[name] = np.concatenate(np.pad(array, extra, constant_values=_FILLER))
        return draws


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

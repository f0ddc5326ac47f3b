"""The posterior of one equation of a system, without its padding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jdss.engine.chains import Chains, usable_cores
from jdss.engine.chunk import Arrays
from jdss.engine.convergence import Verdict, judge
from jdss.engine.ending import Ending
from jdss.engine.padding import Sizing, usual_size
from jdss.engine.run import MEANS, Course, Run
from jdss.engine.store import evenly
from jdss.regression.futures import tail_inflation
from jdss.regression.model import Specification
from jdss.results.sampling import NO_ENDING, pooled
from jdss.systems.data import System
from jdss.systems.jobs import Padded, pad


class Equation(NamedTuple):
    """`Fit` describes `draws` and `means`. The verdict is on all the draws that the run had, unthinned."""

    draws: Arrays
    means: Arrays
    sweeps: int
    verdict: Verdict
    ending: Ending | None = None  # with the padding

    @classmethod
    def of(cls, run: Run, padded: Padded, earlier: "Equation | None" = None) -> "Equation":
        """`earlier` is the equation that the run extends."""
        if run.means:
            padded.scaling.restore_coefficients(run.means["beta"])
        means = {name: run.means[name] for name in MEANS if name in run.means}
        means = pooled(earlier.means, means, earlier.sweeps / run.sweeps) if earlier else means
        return cls(run.draws, means, run.sweeps, run.verdict or judge(run.draws, usable_cores()), run.ending)

    def hand_on(self, course: Course, chains: Chains) -> None:
        """To a run that stores its draws as far apart as these are."""
        if self.ending is None:
            raise ValueError(NO_ENDING)
        ending = self.ending._replace(stride=max(1, self.sweeps // self.length))
        course.inherit(chains, ending, self.draws, self.sweeps)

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


def own_exempt(system: System, exempt: Sequence[str], i: int) -> tuple[str, ...]:
    """Equation i's predictors that are exempt from selection, as the series' own first lag always is."""
    wanted = {*exempt, *([f"{system.series[i]}_lag1"] if system.lags else [])}
    return tuple(name for name in system.names(i) if name in wanted)


def own_specification(system: System, specification: Specification, i: int) -> Specification:
    """Equation i's, with the prior's defaults for its size."""
    names = system.names(i)
    constant = tuple(name for name in names if name in specification.constant)
    own = replace(specification, exempt=own_exempt(system, specification.exempt, i), constant=constant)
    return own.resolved(names or [""], system.intercept)


def padded_equation(
    system: System, specification: Specification, i: int, to: int, size: Sizing = usual_size
) -> Padded:
    own = own_specification(system, specification, i)
    return pad(own, *system.regression(i), system.names(i), system.intercept, to, size)

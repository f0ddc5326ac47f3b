"""Refitting at one forecast origin after another, with one compiled program and one set of chains."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jdss.engine.blas import one_blas_thread
from jdss.engine.chains import Chains, start_chains
from jdss.engine.chunk import Job
from jdss.engine.convergence import judge
from jdss.engine.run import Schedule, ignore, run
from jdss.regression.forecast import predict
from jdss.regression.model import Specification
from jdss.results.laws import Law

_LATER_WARMUP = 0.1  # as a share of the first origin's


class Window(NamedTuple):
    """All that is known at one origin. The target lies `horizon` periods after the last of `y`."""

    y: np.ndarray
    X: np.ndarray  # with the intercept's column, if there is one
    target_row: np.ndarray
    horizon: int


class Outcome(NamedTuple):
    law: Law
    converged: bool = True
    sweeps: int = 0  # of each chain, after warm-up


class Refitter:
    """Called with each window in turn. Windows are padded with gaps to `periods`, so all have one shape."""

    def __init__(
        self,
        specification: Specification,
        names: Sequence[str],
        intercept: bool,
        periods: int,
        schedule: Schedule,
        seed: int,
        devices: list[Any] | None,
    ) -> None:
        self.specification, self.names, self.intercept, self.periods = (
            specification,
            names,
            intercept,
            periods,
        )
        self.schedule, self.seed, self.devices = schedule, seed, devices
        self._chains: Chains | None = None
        self._means: dict[str, np.ndarray] = {}

    def __call__(self, window: Window) -> Outcome:
        known, target = len(window.y), len(window.y) + window.horizon - 1
        y = np.pad(window.y, (0, self.periods - known), constant_values=np.nan)
        X = np.vstack([window.X, np.tile(window.target_row, (self.periods - known + window.horizon, 1))])
        job, scaling = self.specification.job(y, X[: self.periods], self.names, self.intercept)
        if self._chains is None:
            self._chains, schedule = (
                start_chains(job, self.schedule.chains, self.seed, self.devices),
                self.schedule,
            )
        else:
            self._move(self._chains, job)
            schedule = replace(self.schedule, warmup=0)
        result = run(self._chains, schedule, scaling.restore, ignore, periods=known)
        verdict = result.verdict or judge(result.draws, self._chains.cores, periods=known)
        self._means, seed = result.means, (self.seed, self._chains.sweeps)
        prediction = predict(
            job.model,
            scaling,
            result.draws,
            y,
            X,
            intercept=self.intercept,
            seed=seed,
            first=target,
            devices=self.devices,
        )
        return Outcome(prediction.law(0), verdict.converged, result.sweeps)

    def _move(self, chains: Chains, job: Job) -> None:
        """To the next window. All of the last run tunes the sampler better than a short warm-up could."""
        chains.job = job._replace(tuning=job.model.prior.retune(chains.job.tuning, job.data, self._means))
        if sweeps := int(_LATER_WARMUP * self.schedule.warmup):
            with one_blas_thread:
                chains.skip(sweeps, ignore)

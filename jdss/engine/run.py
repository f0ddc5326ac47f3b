"""A whole run: warm-up, then sampling for a set length or until converged."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from jdss.distributions.families import require_positive
from jdss.engine.chains import Arrays, Chains
from jdss.engine.convergence import Verdict, judge, relevance_error
from jdss.engine.store import Store, capacity

# Told the stage, the sweeps just finished, and the sweeps that the stage now plans, over all chains.
Progress = Callable[[str, int, int], None]

_FIRST_LOOK = 500
_MOST_KEPT = 1000  # draws of each chain, when running until converged
_WARMUP_SHARES = 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1


@dataclass(frozen=True)
class Schedule:
    """How long to run. `jdss.fit` describes each field."""

    chains: int = 4
    warmup: int = 500
    draws: int | None = None
    max_draws: int = 20_000
    precision: float = 0.015
    memory: float = 1.0

    def __post_init__(self) -> None:
        for name, least in ("chains", 1), ("warmup", 0), ("draws", 1), ("max_draws", 1):
            value = getattr(self, name)
            if name != "draws" or value is not None:
                require_count(name, value, least)
        require_positive("precision", self.precision)
        require_positive("memory", self.memory)


class Run(NamedTuple):
    draws: Arrays  # (chain, draw, ...), thinned
    means: Arrays  # over every sweep of every chain
    sweeps: int  # of each chain, after warm-up
    verdict: Verdict | None  # if it was needed to stop


def require_count(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def run(chains: Chains, schedule: Schedule, present: Callable[[Arrays], None], progress: Progress) -> Run:
    """`present` rewrites new draws in place, in the units in which they are to be judged and kept."""
    with threadpool_limits(1, "blas"):
        warm_up(chains, schedule.warmup, progress)
        return _Sampling(chains, schedule, present, progress).finish()


def warm_up(chains: Chains, sweeps: int, progress: Progress) -> None:
    def report(_chains: slice, _offset: int, _draws: Arrays, done: int) -> None:
        progress("warm-up", done, sweeps * chains.count)

    for length in np.diff(np.unique((sweeps * np.array([0, *_WARMUP_SHARES])).astype(int))).tolist():
        means = _means(chains.skip(length, report), length)
        model, data, tuning = chains.job
        chains.job = chains.job._replace(tuning=model.prior.retune(tuning, data, means))


def _means(sums: Arrays, sweeps: int) -> Arrays:
    means = {name: total.mean(0) / sweeps for name, total in sums.items()}
    if not all(np.isfinite(mean).all() for mean in means.values()):
        raise FloatingPointError(
            "the sampler produced a number that is not finite: leave standardize on, and check for extreme "
            "hyperparameters or a response that the predictors fit exactly"
        )
    return means


class _Sampling:
    def __init__(
        self, chains: Chains, schedule: Schedule, present: Callable[[Arrays], None], progress: Progress
    ) -> None:
        self.chains, self.schedule, self.present, self.progress = chains, schedule, present, progress
        room = capacity(schedule.memory, chains.count, chains.draw_bytes)
        self.stride = -(-schedule.draws // room) if schedule.draws else 1
        self.store = Store(
            chains.count, schedule.draws // self.stride if schedule.draws else min(room, _MOST_KEPT)
        )
        self.sweeps, self.planned = 0, 0
        self.sums: Arrays = {}

    def finish(self) -> Run:
        if self.schedule.draws:
            self.planned, verdict = self.schedule.draws, None
            self._keep(self.store.room)
            if self.sweeps < self.planned:
                self._add(
                    self.chains.skip(self.planned - self.sweeps, self._report), self.planned - self.sweeps
                )
        else:
            verdict = self._until_converged()
        return Run(self.store.draws(), _means(self.sums, self.sweeps), self.sweeps, verdict)

    def _until_converged(self) -> Verdict:
        cap, cores = self.schedule.max_draws, self.chains.cores
        self.planned = min(_FIRST_LOOK, cap)
        while True:
            while (wanted := (self.planned - self.sweeps) // self.stride) > 0:
                if self.store.length == self.store.room:
                    self.store.halve()
                    self.stride *= 2
                else:
                    self._keep(min(wanted, self.store.room - self.store.length))
            draws = self.store.draws()
            _means(self.sums, self.sweeps)
            if self.planned == cap:
                return judge(draws, cores)
            shortfall = relevance_error(draws["relevance"]).max() / self.schedule.precision
            if shortfall <= 1 and judge(draws, cores, every=16).converged:
                verdict = judge(draws, cores)
                if verdict.converged:
                    return verdict
            self.planned = min(cap, int(self.planned * np.clip(0.8 * shortfall**2, 1.25, 2.0)))

    def _keep(self, draws: int) -> None:
        def sink(chains: slice, offset: int, new: Arrays, done: int) -> None:
            self.present(self.store.write(chains, offset, new))
            self._report(chains, offset, new, done)

        self._add(self.chains.advance(draws, self.stride, sink), draws * self.stride)
        self.store.length += draws

    def _add(self, sums: Arrays, sweeps: int) -> None:
        self.sums = {name: self.sums.get(name, 0) + total for name, total in sums.items()}
        self.sweeps += sweeps

    def _report(self, _chains: slice, _offset: int, _draws: Arrays, done: int) -> None:
        self.progress("sampling", done, self.planned * self.chains.count)

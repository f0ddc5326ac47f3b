"""A whole run: warm-up, then sampling for a set length or until converged."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from jdss.core.checks import HIGHEST_CAP, require_count, require_positive
from jdss.engine.blas import one_blas_thread
from jdss.engine.chains import Chains, Chunk, Pace, sweeps_in, usable_cores
from jdss.engine.chunk import Arrays, Job
from jdss.engine.convergence import Verdict, judge, relevance_error
from jdss.engine.ending import Ending
from jdss.engine.padding import real_cells
from jdss.engine.step import State
from jdss.engine.store import Store, capacity
from jdss.options import Length, defaults

# Told the stage, the sweeps just finished, and the sweeps that the stage now plans, over all chains.
Progress = Callable[[str, int, int], None]
# Rewrites new draws in place, in the units in which they are to be judged and kept.
Present = Callable[[Arrays], None]

# The run's means that a fit keeps. A dynamic prior gives `beta` and one of the two pairs.
MEANS = ("beta", "in_slab", "ever_included", "sizeable", "ever_sizeable")
MOST_CHAINS = 10_000
MOST_SWEEPS = 100_000_000
MOST_MEMORY = 10_000  # gigabytes

_USUAL = defaults(Length)
_FIRST_LOOK = 500
_SOON = 160  # the first look, for chains that start from a posterior
_SHORTER = 20  # and how many times shorter their warm-up is
_NOISE_ROUNDS = np.int64(3)  # and `Noise.rounds` for them
_MOST_KEPT = 1000  # draws of each chain, when running until converged
_WARMUP_SHARES = 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1


@dataclass(frozen=True)
class Schedule:
    """How long to run. `jdss.fit` describes each field."""

    chains: int = _USUAL["chains"]
    warmup: int = _USUAL["warmup"]
    draws: int | None = _USUAL["draws"]
    max_draws: int = _USUAL["max_draws"]
    precision: float = _USUAL["precision"]
    memory: float = _USUAL["memory"]

    def __post_init__(self) -> None:
        require_count("chains", self.chains, 1, MOST_CHAINS)
        require_count("warmup", self.warmup, 0, MOST_SWEEPS)
        if self.draws is not None:
            require_count("draws", self.draws, 1, MOST_SWEEPS)
        require_count("max_draws", self.max_draws, 1, HIGHEST_CAP)
        require_positive("precision", self.precision)
        require_positive("memory", self.memory, MOST_MEMORY)

    def thinning(self, draw_bytes: int) -> tuple[int, int]:
        """The sweeps to a stored draw at first, and the draws that a chain has room for."""
        room = capacity(self.memory, self.chains, draw_bytes)
        if not self.draws:
            # Draws that would be thinned away before the first look are never stored.
            first = min(_FIRST_LOOK, self.max_draws)
            return 1 << ((first - 1) // room).bit_length(), min(room, _MOST_KEPT)
        stride = -(-self.draws // room)
        return stride, self.draws // stride


class Run(NamedTuple):
    draws: Arrays  # (chain, draw, ...), thinned
    means: Arrays  # over every sweep of every chain
    sweeps: int  # of each chain, after warm-up
    verdict: Verdict | None  # if it was needed to stop
    ending: Ending


class Test(NamedTuple):
    """What a run until converged must pass, and after how many sweeps it is first tried."""

    first: int = _FIRST_LOOK
    focus: Callable[[Arrays], Arrays] = dict  # from the stored draws, those to judge


USUAL_TEST = Test()


def run(
    chains: Chains, schedule: Schedule, present: Present, progress: Progress, test: Test = USUAL_TEST
) -> Run:
    return finish(chains, Course(chains.job, schedule, chains.draw_bytes, present, progress, test))


def move_on(
    chains: Chains, schedule: Schedule, present: Present, progress: Progress, test: Test = USUAL_TEST
) -> Run:
    """Run chains that have settled on slightly different data. Their tuning stays.

    Such a run is short enough for the volatility to be the last to converge, so that is updated more often.
    """
    model = chains.job.model
    chains.job = chains.job._replace(model=model._replace(noise=model.noise._replace(rounds=_NOISE_ROUNDS)))
    with one_blas_thread:
        chains.skip(-(-schedule.warmup // _SHORTER), ignore)
    return run(chains, replace(schedule, warmup=0), present, progress, test._replace(first=_SOON))


def _straight_through(chains: Chains, course: "Course") -> None:
    while chunks := course.next(chains.pace):
        follow(chains, course, chunks)


def finish(
    chains: Chains, course: "Course", drive: Callable[[Chains, "Course"], None] = _straight_through
) -> Run:
    with one_blas_thread:
        drive(chains, course)
    return course.result(chains.gather())


def warm_up(chains: Chains, sweeps: int, progress: Progress) -> None:
    course = Course(chains.job, Schedule(chains.count, sweeps), chains.draw_bytes, ignore, progress)
    while course.warming:
        follow(chains, course, course.next(chains.pace))


def follow(chains: Chains, course: "Course", chunks: list[Chunk]) -> None:
    chains.job = course.job
    course.count(chunks, chains.sweep(chunks, course.receive, course.sums, course.keeping))
    chains.job = course.job


def ignore(*_: Any) -> None:
    """In place of a `Progress`, a `Present` or a `Sink`."""


class Course:
    """Every decision of one run, and its results so far. Others do the sweeping.

    They ask for the `next` chunks, run any number of the first, pass each one's draws to `receive`, and then
    `count` them. How many they run at a time changes nothing, so a run can stop and go on after any chunk.
    """

    POSITION = "warmed", "sweeps", "planned", "stride"

    def __init__(
        self,
        job: Job,
        schedule: Schedule,
        draw_bytes: int,
        present: Present,
        progress: Progress,
        test: Test = USUAL_TEST,
    ) -> None:
        self.job, self.schedule, self._test = job, schedule, test
        self._present, self._progress, self._draw_bytes = present, progress, draw_bytes
        self.stride, room = schedule.thinning(draw_bytes)
        self.store = Store(schedule.chains, room)
        self.warmed, self.sweeps = 0, 0  # of each chain, in warm-up and after it
        self.planned = schedule.draws or min(test.first, schedule.max_draws)
        self.sums: Arrays = {}  # as `Chains.sweep` gives them: since the last tuning, and then since warm-up
        self._inherited = 0  # sweeps that `sums` leaves out
        self._tunings = np.unique((schedule.warmup * np.array([0, *_WARMUP_SHARES])).astype(int)).tolist()
        self.keeping = False  # whether the draws of the `next` chunks are wanted
        self._verdict: Verdict | None = None

    def inherit(self, chains: Chains, ending: Ending, draws: Arrays, sweeps: int) -> None:
        """Follow on from a finished run. The schedule and the means then count only the further sweeps."""
        schedule, length, stride = self.schedule, draws["beta"].shape[1], ending.stride
        if not ending.restore(chains, position := schedule.warmup + sweeps):
            chains.sweeps = 2**31  # these sweeps take numbers, and so keys, that no run reaches
            with one_blas_thread:
                warm_up(chains, schedule.warmup, self._progress)
            chains.sweeps = position
        self.job = chains.job
        wanted = length + schedule.draws // stride if schedule.draws else _MOST_KEPT
        room = max(length, min(wanted, capacity(schedule.memory, schedule.chains, self._draw_bytes)))
        self.store = Store(schedule.chains, room + room % 2)
        self.store.append(draws)
        self.warmed, self.sweeps, self._inherited, self.stride = schedule.warmup, sweeps, sweeps, stride
        self.planned = sweeps + schedule.draws if schedule.draws else min(max(_FIRST_LOOK, sweeps), self._cap)

    def resume(self, position: dict[str, int], job: Job, sums: Arrays, blocks: Iterable[Arrays]) -> None:
        """Go back to a `POSITION` of this same run, with the tuning, sums and stored draws that it had."""
        vars(self).update(position)
        self.job, self.sums, self.store.length = job, sums, 0
        for block in blocks:
            self.store.append(block)
        self._report((self.warmed if self.warming else self.sweeps - self._inherited) * self.schedule.chains)

    @property
    def warming(self) -> bool:
        return self.warmed < self.schedule.warmup

    def next(self, pace: Pace) -> list[Chunk]:
        """The chunks up to the next decision, or none if the run is over."""
        self.keeping, store = False, self.store
        if self.warming:
            return pace.chunks(min(n for n in self._tunings if n > self.warmed) - self.warmed, 1, keep=False)
        while self._verdict is None:
            wanted = (self.planned - self.sweeps) // self.stride
            if wanted and store.length < store.room:
                self.keeping = True
                return pace.chunks(min(wanted, store.room - store.length), self.stride, keep=True)
            if wanted:
                store.halve()
                self.stride *= 2
            elif self.schedule.draws:
                return pace.chunks(self.planned - self.sweeps, 1, keep=False)
            else:
                self._look()
        return []

    def receive(self, chains: slice, offset: int, new: Arrays, done: int) -> None:
        """A `Sink`, which several threads may call at once."""
        if self.keeping:
            self._present(self.store.write(chains, offset, real_cells(self.job.model, new)))
        self._report(done)

    def count(self, chunks: list[Chunk], sums: Arrays) -> None:
        """Every chain has run these chunks, which took `self.sums` to `sums`."""
        self.sums, sweeps = sums, sweeps_in(chunks)
        if not self.warming:
            self.sweeps += sweeps
            self.store.length += self.keeping * sum(draws for draws, _ in chunks)
            return
        self.warmed += sweeps
        if self.warmed in self._tunings:
            means = _means(sums, self.warmed - max(n for n in self._tunings if n < self.warmed))
            self.job, self.sums = _retuned(self.job, means), {}

    def result(self, states: State) -> Run:
        """`states` are the chains' last, as `Chains.gather` gives them."""
        means, ending = _means(self.sums, self.sweeps - self._inherited), self.ending(states)
        kept = {name: means[name] for name in MEANS if name in means}
        return Run(
            self.store.draws(),
            means | real_cells(self.job.model, kept, 0),
            self.sweeps,
            self._verdict,
            ending,
        )

    def ending(self, states: State) -> Ending:
        return Ending.of(states, self.job.tuning, self.stride)

    @property
    def _cap(self) -> int:
        return self._inherited + self.schedule.max_draws

    def _report(self, done: int) -> None:
        total = self.schedule.warmup if self.warming else self.planned - self._inherited
        self._progress("warm-up" if self.warming else "sampling", done, total * self.schedule.chains)

    def _look(self) -> None:
        """Give the verdict, or plan a longer run."""
        draws, cores = self.store.draws(), usable_cores()
        judged = self._test.focus(draws)
        means = _means(self.sums, max(1, self.sweeps - self._inherited))
        if self.planned == self._cap:
            self._verdict = judge(judged, cores)
            return
        shortfall = relevance_error(draws["relevance"]).max(initial=0) / self.schedule.precision
        if shortfall <= 1 and judge(judged, cores, every=16, hasty=True).converged:
            verdict = judge(judged, cores, hasty=True)
            if verdict.converged:
                self._verdict = verdict
                return
        self.planned = min(self._cap, int(self.planned * np.clip(0.8 * shortfall**2, 1.25, 2.0)))
        if means:  # a predictor that turned up after warm-up is seldom visited, and so would stay for long
            self.job = _retuned(self.job, means)


def _retuned(job: Job, means: Arrays) -> Job:
    return job._replace(tuning=job.model.prior.retune(job.tuning, job.data, means))


def _means(sums: Arrays, sweeps: int) -> Arrays:
    means = {name: total.mean(0) / sweeps for name, total in sums.items()}
    if not all(np.isfinite(mean).all() for mean in means.values()):
        raise FloatingPointError(
            "the sampler produced a number that is not finite: leave standardize on, and check for extreme "
            "hyperparameters or a response that the predictors fit exactly"
        )
    return means

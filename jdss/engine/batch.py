"""Many jobs of one shape, on one compiled program."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array

from jdss.base.checks import require_count
from jdss.engine.blas import one_blas_thread
from jdss.engine.chains import Chains, Chunk, Job, Pace, batched_chunk, batched_start, draw_size, seed_words
from jdss.engine.run import Course, Present, Progress, Run, Schedule, ignore, run
from jdss.engine.step import State

_WORKING_BYTES = 64  # that a sweep takes for each coefficient of each chain, roughly
_SHORTER_CALLS = 4  # than a lone job's, since a whole group's draws wait on the device


def run_many(
    jobs: Sequence[Job],
    seeds: Sequence[int],
    schedule: Schedule,
    presents: Sequence[Present],
    devices: list[Any] | None = None,
    progress: Progress = ignore,
    width: int | None = None,
) -> Iterator[Run]:
    """Yield each job's `Run`, in order. Each is tuned, judged and stopped on its own.

    Work is done as the runs are asked for, so a caller that drops each one holds only one group's draws.

    Args:
        jobs: All of one `shape_of`. Their data, hyperparameters and tuning may differ.
        seeds: One for each job.
        schedule: For each job.
        presents: One for each job, as in `run`: usually its `Scaling.restore`.
        devices: None runs the jobs in turn, one chain per CPU core, exactly as `run` does. Otherwise groups
            of jobs run under `vmap` over jobs and chains, sharded by job over these devices, and a group
            lasts as long as its slowest job. To choose, give `choose_devices` the chains of all the jobs.
        progress: Told of every job's sweeps, as in `run`.
        width: The jobs in a group; a short group is padded. By default, as many as there are, or as fit
            together in `schedule.memory`. A result never depends on the other jobs or on its place among
            them, but a program of another width may round differently: fix `width` to repeat it exactly.

    Raises:
        ValueError: At once, if the jobs differ in shape.
        FloatingPointError: On reaching a job whose sampler failed. `attempt_many` goes on instead.
    """
    return map(_succeeded, attempt_many(jobs, seeds, schedule, presents, devices, progress, width))


def attempt_many(
    jobs: Sequence[Job],
    seeds: Sequence[int],
    schedule: Schedule,
    presents: Sequence[Present],
    devices: list[Any] | None = None,
    progress: Progress = ignore,
    width: int | None = None,
) -> Iterator[Run | FloatingPointError]:
    """`run_many`, but a job whose sampler fails yields its error, and the others go on."""
    if not len(jobs) == len(seeds) == len(presents):
        raise ValueError(f"{len(jobs)} jobs need as many seeds and presents: {len(seeds)}, {len(presents)}")
    if len({shape_of(job) for job in jobs}) > 1:
        raise ValueError("the jobs differ in their sizes or their kind of model: group them by shape_of")
    if width is not None:
        require_count("width", width, 1)
    entries = list(zip(jobs, seeds, presents, strict=True))
    if devices and entries:
        return _in_groups(entries, schedule, devices, progress, width)
    return (_alone(*entry, schedule, progress) for entry in entries)


def shape_of(job: Job) -> Any:
    """A hashable value that is equal for jobs that can share a compiled program."""
    leaves, structure = jax.tree.flatten(job)
    return structure, tuple((np.shape(leaf), np.result_type(leaf)) for leaf in leaves)


def _succeeded(outcome: Run | FloatingPointError) -> Run:
    if isinstance(outcome, FloatingPointError):
        raise outcome
    return outcome


def _alone(
    job: Job, seed: int, present: Present, schedule: Schedule, progress: Progress
) -> Run | FloatingPointError:
    try:
        return run(Chains(job, schedule.chains, seed), schedule, present, progress)
    except FloatingPointError as error:
        return error


def _in_groups(
    entries: list[tuple[Job, int, Present]],
    schedule: Schedule,
    devices: list[Any],
    progress: Progress,
    width: int | None,
) -> Iterator[Run | FloatingPointError]:
    cells, draw_bytes = draw_size(entries[0][0])
    pace = Pace.of(entries[0][0], _SHORTER_CALLS * schedule.chains * cells)
    if width is None:
        kept = schedule.thinning(draw_bytes)[1] + pace.room
        each = schedule.chains * (kept * draw_bytes + _WORKING_BYTES * cells)
        width = _width(len(entries), int(schedule.memory * 1e9 / each), len(devices))
    used = max(n for n in range(1, len(devices) + 1) if width % n == 0)
    by_job = NamedSharding(Mesh(np.array(devices[:used]), ("job",)), PartitionSpec("job"))
    for first in range(0, len(entries), width):
        group = entries[first : first + width]
        lanes = [
            _Lane(Course(job, schedule, draw_bytes, present, progress), seed, pace)
            for job, seed, present in group
        ]
        with one_blas_thread, jax.enable_x64(True):
            _sweep_group(lanes, width, by_job, pace.room)
        while lanes:
            yield lanes.pop(0).outcome()


def _width(jobs: int, most: int, devices: int) -> int:
    """Even groups of at most `most` jobs, or of one; a multiple of the devices where there is room."""
    step = max(1, min(devices, jobs, most))
    groups = -(-jobs // max(1, most // step * step))
    return -(-jobs // (groups * step)) * step


class _Lane:
    """One job's place in a group."""

    def __init__(self, course: Course, seed: int, pace: Pace) -> None:
        self.course, self.pace, self.words = course, pace, seed_words(seed, course.schedule.chains)
        self.chunks: list[Chunk] = course.next(pace)
        self.error: FloatingPointError | None = None
        self.states: Any = None

    def take(self, sums: dict[str, np.ndarray], stored: dict[str, np.ndarray]) -> None:
        """The results of its first chunk."""
        course, (draws, stride) = self.course, self.chunks.pop(0)
        new = {name: array[:, :draws] for name, array in stored.items()}
        try:
            course.receive(slice(None), 0, new, draws * stride * len(self.words))
            course.count([(draws, stride)], {n: course.sums.get(n, 0) + total for n, total in sums.items()})
            self.chunks = self.chunks or course.next(self.pace)
        except FloatingPointError as error:
            self.chunks, self.error = [], error

    def outcome(self) -> Run | FloatingPointError:
        try:
            return self.error or self.course.result(self.states)
        except FloatingPointError as error:
            return error


def _sweep_group(lanes: list[_Lane], width: int, by_job: NamedSharding, room: int) -> None:
    """Run every lane to its end, and leave it its last states."""

    def placed(trees: list[Any]) -> Any:
        padded = trees + trees[:1] * (width - len(trees))
        return jax.device_put(jax.tree.map(lambda *arrays: np.stack(arrays), *padded), by_job)

    seeds = placed([lane.words[:, :2] for lane in lanes])
    states = placed([jax.device_get(batched_start(lane.words[:, 2:], lane.course.job)) for lane in lanes])
    warming = True
    while busy := [lane for lane in lanes if lane.chunks]:
        if warming:  # the tuning may have changed
            jobs, warming = placed([lane.course.job for lane in lanes]), any(a.course.warming for a in busy)
        # A call lasts for the most draws times the longest stride, so lanes of another stride wait.
        stride = min(lane.chunks[0][1] for lane in busy)
        firsts, draws = np.zeros((2, width), int)
        for i, lane in enumerate(lanes):
            if lane.chunks and lane.chunks[0][1] == stride:
                firsts[i], draws[i] = lane.course.warmed + lane.course.sweeps, lane.chunks[0][0]
        states, *results = group_chunk(seeds, states, jobs, firsts, draws, np.int64(stride), room=room)
        results = jax.device_get(results)
        for i in np.flatnonzero(draws).tolist():
            lanes[i].take(*jax.tree.map(itemgetter(i), results))
    states = jax.device_get(states)
    for i, lane in enumerate(lanes):
        lane.states = jax.tree.map(itemgetter(i), states)


@partial(jax.jit, static_argnames="room")
def group_chunk(
    seeds: Array, states: State, jobs: Job, firsts: Array, draws: Array, stride: Array, room: int
) -> tuple:
    """`batched_chunk` for each job. One that is asked for no draws keeps its states."""
    chunk = jax.vmap(partial(batched_chunk, room=room), (0, 0, 0, 0, 0, None))
    return chunk(seeds, states, jobs, firsts, draws, stride)

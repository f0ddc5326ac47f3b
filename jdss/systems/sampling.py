"""Running a system's equations, from the start or on from where they stopped."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from jdss.engine.batch import run_many
from jdss.engine.chains import check_chains, draw_size, start_chains, usable_cores
from jdss.engine.checkpoint import Checkpoint
from jdss.engine.devices import choose_devices
from jdss.engine.draw_type import draw_type
from jdss.engine.padding import usual_size
from jdss.engine.progress import progress_bar
from jdss.engine.run import Course, Progress, Run, Schedule, finish
from jdss.options import Location
from jdss.regression.model import Specification
from jdss.results.sampling import digest, run_identity
from jdss.systems.data import System
from jdss.systems.equation import Equation, padded_equation
from jdss.systems.jobs import Padded, padded_sizes, share_memory
from jdss.systems.model import extend_mean

CHECKPOINT_NAME = "equation-{}.checkpoint"
_GROUP_MEMORY = 8.0  # gigabytes for the equations that a GPU runs together, unless `memory` is given


def sample(
    system: System,
    specifications: Sequence[Specification],
    schedule: Schedule,
    options: Mapping[str, Any],
    earlier: Sequence[Equation] = (),
) -> tuple[tuple[Equation, ...], np.ndarray]:
    """The equations, and the mean of Σ. `options` are seed, memory, device, checkpoint and progress."""
    periods, count = system.Y.shape
    check_chains(schedule.chains, periods * system.paths)
    devices = choose_devices(options["device"], count * schedule.chains, usable_cores())
    stored = max(draw_type(*system.regression(i)) for i in range(count))
    sizes = padded_sizes([*map(system.size, range(count))], periods)
    sizings = [e.ending.size if e.ending else usual_size for e in earlier] or [usual_size] * count
    padded = [
        padded_equation(system, specifications[i], i, sizes[i], sizings[i]).storing(stored)
        for i in range(count)
    ]
    working, room = share_memory(options["memory"], schedule.chains, *_draw_bytes(system, padded[-1]))
    schedule = replace(schedule, memory=working)
    settled = vars(specifications[-1]) | vars(schedule) | {"seed": options["seed"]}
    files = _checkpoints(options["checkpoint"], system, devices, settled, earlier)
    seeds = np.random.SeedSequence(options["seed"]).generate_state(count, np.uint64).tolist()

    equations: list[Equation] = []
    covariance, links = np.zeros((periods, count, count)), slice(system.size(0), None)
    with progress_bar(options["progress"]) as report:

        def labelled(stage: str, done: int, total: int) -> None:
            report(f"equation {len(equations) + 1} of {count}: {stage}", done, total)

        def alone(i: int) -> Equation:
            before = earlier[i] if earlier else None
            if before and before.verdict.converged and not schedule.draws:
                return before
            chains = start_chains(padded[i].job, schedule.chains, seeds[i], devices)
            course = Course(padded[i].job, schedule, chains.draw_bytes, padded[i].scaling.restore, labelled)
            if before:
                before.hand_on(course, chains)
            result = finish(chains, course, files[i].drive) if files else finish(chains, course)
            return Equation.of(result, padded[i], before)

        memory = _GROUP_MEMORY if options["memory"] is None else working
        runs = _together(padded, seeds, schedule, devices, labelled, memory)
        for i in range(count):
            equation = alone(i) if files or earlier else Equation.of(next(runs), padded[i])
            mean, variance = equation.means["beta"][links], equation.variances().mean(0)
            extend_mean(covariance, mean, equation.draws["beta"][:, :, links], variance)
            equations.append(equation.thinned(room))
            del equation  # before the next equation's draws arrive

    shortest = min(equation.length for equation in equations)
    for i in range(count):
        if equations[i].length > shortest:
            equations[i] = equations[i].thinned(shortest)
    return tuple(equations), covariance


def _draw_bytes(system: System, largest: Padded) -> tuple[int, int]:
    """One stored draw of the whole system, at most, and one of its largest equation."""
    working, count = draw_size(largest.job)[1], len(system.series)
    # A draw's noise takes under 20 bytes a period whatever the equation's size. The rest is by predictor.
    return -(-working * system.paths // max(1, largest.size)) + 20 * count * len(system.Y), working


def _checkpoints(
    folder: Location,
    system: System,
    devices: list[Any] | None,
    options: dict[str, Any],
    earlier: Sequence[Equation],
) -> list[Checkpoint]:
    """One for each equation, all checked before any is run; or none."""
    if folder is None:
        return []
    if not isinstance(folder, str | os.PathLike) or Path(folder).expanduser().is_file():
        raise ValueError(f"a system's checkpoint must be the path of a folder, not {str(folder)!r}")
    data = system.table.to_numpy(), np.array(system.series)
    identity = run_identity(data, devices, options | {"lags": system.lags, "intercept": system.intercept})
    identity["fit to extend"] = digest(*(equation.means["beta"] for equation in earlier))
    return [
        Checkpoint(Path(folder, CHECKPOINT_NAME.format(i)), identity | {"equation": i}, keep_end=True)
        for i in range(len(system.series))
    ]


def _together(
    padded: Sequence[Padded],
    seeds: Sequence[int],
    schedule: Schedule,
    devices: list[Any] | None,
    progress: Progress,
    memory: float,
) -> Iterator[Run]:
    """In the equations' order, which is that of their sizes. Each size is one compiled program.

    `memory` is the gigabytes for the draws of all the equations that a GPU runs at once.
    """
    for _, group in groupby(range(len(padded)), lambda i: len(padded[i].job.data.X)):
        jobs, own_seeds, presents = zip(
            *((padded[i].job, seeds[i], padded[i].scaling.restore) for i in group), strict=True
        )
        yield from run_many(jobs, own_seeds, schedule, presents, devices, progress, memory=memory)

"""Running cells. A task is a few replications of one case, which a GPU fits together."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from typing import Any

from jdss.engine.batch import attempt_many
from jdss.engine.blas import one_blas_thread
from jdss.engine.chains import usable_cores
from jdss.engine.devices import choose_devices
from jdss.engine.run import Run, Schedule
from jdss.regression.api import plan_fit
from jdss.results.sampling import Plan
from jdss.studies.cells import Case, Cell, Row, as_paths
from jdss.studies.scores import accuracy, score
from jdss.studies.simulation import Simulation
from jdss.studies.source import source_digest

# Taken on import, since a worker goes on running the code that it loaded, whatever is installed later.
SOURCE = source_digest()


def in_process(cells: Sequence[Cell]) -> Generator[tuple[Cell, Row]]:
    for task in split(cells, any(_devices(cell.case) for cell in cells)):
        yield from zip(task, run_task(task), strict=True)


def split(cells: Sequence[Cell], batched: bool) -> Iterator[list[Cell]]:
    for case, group in groupby(cells, lambda cell: cell.case):
        members, size = list(group), case.batch if batched else 1
        yield from (members[first : first + size] for first in range(0, len(members), size))


def run_task(cells: Sequence[Cell]) -> list[Row]:
    """A result for each cell, whatever goes wrong. If several fail together, each is tried alone."""
    try:
        return _results(cells)
    except Exception as error:
        return [failure(error)] if len(cells) == 1 else [run_task([cell])[0] for cell in cells]


def failure(error: Exception) -> Row:
    return {"failure": " ".join(f"{type(error).__name__}: {error}".split())}


def _results(cells: Sequence[Cell]) -> list[Row]:
    case, truths = cells[0].case, [cell.simulate() for cell in cells]
    if "rival" in case.options:
        return [_rival_row(case.options["rival"], truth) for truth in truths]
    plans = [plan_fit(t.y, t.X, case.options | {"seed": c.seed}) for c, t in zip(cells, truths, strict=True)]
    schedule = plans[0].schedule
    next(_runs(case, plans[:1], replace(schedule, warmup=0, draws=1)))  # compiles before the clocks start
    wall, cpu = time.perf_counter(), time.process_time()
    outcomes = list(_runs(case, plans, schedule))
    seconds, cpu_seconds = time.perf_counter() - wall, time.process_time() - cpu

    def row(plan: Plan, truth: Simulation, run: Run | FloatingPointError) -> Row:
        return failure(run) if isinstance(run, Exception) else score(plan.fit(run), truth, case.level)

    with one_blas_thread, ThreadPoolExecutor(usable_cores()) as pool:
        rows = list(pool.map(row, plans, truths, outcomes))
    return [row | {"seconds": seconds / len(rows), "cpu_seconds": cpu_seconds / len(rows)} for row in rows]


def _rival_row(rival: Callable[..., Any], truth: Simulation) -> Row:
    wall, cpu = time.perf_counter(), time.process_time()
    given = rival(truth.y.to_numpy(copy=True), truth.X.to_numpy(copy=True))
    clocks = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
    estimate = as_paths("a rival's coefficients", given, truth.X.shape)
    return accuracy(estimate, estimate != 0, truth) | clocks


def _runs(case: Case, plans: list[Plan], schedule: Schedule) -> Iterator[Run | FloatingPointError]:
    """As in `jdss.fit_batch`, but at a fixed width, so that no result depends on which cells were missing."""
    jobs, seeds, presents = zip(*((plan.job, plan.seed, plan.scaling.restore) for plan in plans), strict=True)
    return attempt_many(jobs, seeds, schedule, presents, _devices(case), width=case.batch)


def _devices(case: Case) -> list[Any] | None:
    if "rival" in case.options:
        return None
    return choose_devices(case.options["device"], case.batch * case.options["chains"], usable_cores())

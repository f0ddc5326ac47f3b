"""Tasks on a dask.distributed cluster."""

import pickle
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, nullcontext, suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from jdss.core.warnings import StudyWarning, warn
from jdss.studies.cells import Cell, Row
from jdss.studies.tasks import SOURCE, failure, split

try:
    import cloudpickle  # which also sends a user's functions and classes
    from distributed import Client, Future, KilledWorker
except ModuleNotFoundError as error:
    raise ValueError(
        "a scheduler needs dask.distributed: install jdss with its extra, as in '.[dask]'"
    ) from error

_LOOK = 1.0  # seconds between counts of the workers
_QUIET = 10.0  # seconds without one before that is said


def on_cluster(cells: Sequence[Cell], scheduler: Any, wait: float) -> Generator[tuple[Cell, Row]]:
    """Results as they arrive. They come back to this process, so workers need no shared disk.

    `scheduler` is an address, a cluster, or a client, which is left open.

    Raises:
        TimeoutError: After `wait` seconds on end without a worker that can take a task.
        ValueError: If a task reaches a worker with another jdss.
    """
    opened = (
        nullcontext(scheduler) if isinstance(scheduler, Client) else Client(scheduler, set_as_default=False)
    )
    with opened as client:
        # An empty task waits for a first worker, and makes an adaptive cluster start one.
        with closing(_run(client, [[]], False, wait)) as first:
            next(first)
            gpus = _has_worker(client, gpu=True)
        with closing(_run(client, list(split(cells, gpus)), gpus, wait)) as rest:
            for task, results in rest:
                yield from zip(task, results, strict=True)


def _run(
    client: Client, tasks: list[list[Cell]], gpu: bool, wait: float
) -> Generator[tuple[list[Cell], list[Row]]]:
    run, needs = _guarded_task(), {"GPU": 1} if gpu else None
    pending = {
        client.submit(run, cloudpickle.dumps(task), SOURCE, resources=needs, pure=False): task
        for task in tasks
    }
    try:
        for future in _as_finished(client, list(pending), gpu, wait):
            yield pending[future], _results(future, len(pending[future]))
            del pending[future]
            future.release()  # or else the death of its worker would have it run again
    finally:
        for future in pending:
            future.release()


def _guarded_task() -> Callable[[bytes, str], list[Row] | str]:
    """A task that first checks the worker's jdss, since workers come and go.

    A nested function is sent whole, and the cells go as bytes, so the check works with any jdss or none.
    """

    def jdss_cells(cells: bytes, source: str) -> list[Row] | str:
        """The results, or the address of a worker that must not give any."""
        from distributed import get_worker

        try:
            from jdss.studies.tasks import SOURCE as found, run_task
        except ImportError:
            return get_worker().address
        if found != source:
            return get_worker().address
        return run_task(task) if (task := pickle.loads(cells)) else []

    return jdss_cells


def _results(future: Future, count: int) -> list[Row]:
    try:
        results = future.result()
    except KilledWorker:
        lost = RuntimeError("every worker that took this cell died: give each a higher --memory-limit")
        return [failure(lost)] * count
    except CancelledError as error:
        raise ConnectionError("the scheduler stopped or cancelled the study: run it again") from error
    if isinstance(results, str):
        raise ValueError(
            f"the worker at {results} has another version of jdss, or none, so it ran no cell: "
            "install this one there, restart the worker, and run the study again"
        )
    return results


def _as_finished(client: Client, futures: list[Future], gpu: bool, wait: float) -> Iterator[Future]:
    finished: SimpleQueue[Future] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    for _ in futures:
        yield _next(client, finished, gpu, wait)


def _next(client: Client, finished: SimpleQueue[Future], gpu: bool, wait: float) -> Future:
    seen, warned, worker = monotonic(), False, "worker with a GPU" if gpu else "worker"
    while True:
        with suppress(Empty):
            return finished.get(timeout=min(_LOOK, wait))
        if _has_worker(client, gpu):
            seen = monotonic()
        elif monotonic() - seen >= wait:
            raise TimeoutError(
                f"the cluster has had no live {worker} for {wait:g} seconds: "
                "start one, or raise wait, and run the study again"
            )
        elif monotonic() - seen >= _QUIET and not warned:
            warned = True
            warn(f"no live {worker}: waiting up to {wait:g} seconds for one", StudyWarning)


def _has_worker(client: Client, gpu: bool) -> bool:
    """A worker that Dask has paused for lack of memory ends its task, but may never take another."""
    return any(
        (worker["status"] == "running" or worker["metrics"].get("task_counts", {}).get("executing"))
        and worker["resources"].get("GPU", 0) >= gpu
        for worker in client.scheduler_info(n_workers=-1)["workers"].values()
    )

"""Tasks on a dask.distributed cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext
from typing import Any

from jdss.studies.cells import Cell, Row
from jdss.studies.tasks import failure, run_task, split

try:
    from distributed import Client, KilledWorker, as_completed
except ModuleNotFoundError as error:
    raise ValueError(
        "a scheduler needs dask.distributed: install jdss with its extra, as in '.[dask]'"
    ) from error


def on_cluster(cells: Sequence[Cell], scheduler: Any) -> Iterator[tuple[Cell, Row]]:
    """Results as they arrive. They come back to this process, so workers need no shared disk.

    `scheduler` is an address, a cluster, or a client, which is left open.
    """
    opened = (
        nullcontext(scheduler) if isinstance(scheduler, Client) else Client(scheduler, set_as_default=False)
    )
    with opened as client:
        client.wait_for_workers(1)
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        gpus = any(worker["resources"].get("GPU", 0) >= 1 for worker in workers)
        tasks = {
            client.submit(run_task, task, resources={"GPU": 1} if gpus else None, pure=False): task
            for task in split(cells, gpus)
        }
        try:
            for future in as_completed(list(tasks), loop=client.loop):
                try:
                    results = future.result()
                except KilledWorker:
                    lost = RuntimeError("every worker that took this cell died, perhaps for lack of memory")
                    results = [failure(lost)] * len(tasks[future])
                except CancelledError as error:
                    raise ConnectionError(
                        "the scheduler stopped or cancelled the study: run it again"
                    ) from error
                yield from zip(tasks.pop(future), results, strict=True)
                future.release()  # or else the death of its worker would have it run again
        finally:
            for future in tasks:
                future.release()

"""`jdss.study`."""

from contextlib import closing
from pathlib import Path
from typing import Any, Unpack

from jdss.core.warnings import ConvergenceWarning, StudyWarning, warn
from jdss.data.write.export import write_files
from jdss.data.write.outputs import Outputs
from jdss.engine.progress import progress_bar
from jdss.options import Location, StudyOptions, takes
from jdss.results.style import as_png
from jdss.studies.cells import Row
from jdss.studies.grid import Grid, make_grid, read_settings
from jdss.studies.result import Study
from jdss.studies.store import CellStore
from jdss.studies.tasks import in_process


@takes(StudyOptions, fill=False, intercept=False)
def study(config: Location = None, *, scheduler: Any = None, **settings: Unpack[StudyOptions]) -> Study:
    """Fit every prior to replications of every design at every size, and score the fits against the truth.

    Args:
        config: A TOML file of settings, which the options override. See docs/studies.md.
        scheduler: A dask.distributed scheduler's address, a cluster or a client. By default cells run here.

    Raises:
        ValueError: For a bad setting, before any cell runs. A cell that fails is recorded in the table.
            Also for a worker with another version of jdss.
        FileExistsError: If a result would replace a file of the user's, before any cell runs.
        TimeoutError: If the cluster has no live worker for `wait` seconds.
    """
    grid = make_grid(({} if config is None else read_settings(Path(config).expanduser())) | dict(settings))
    if grid.out is None:
        result = _run(grid, None, scheduler)
    else:
        outputs = Outputs(grid.out, ["study.csv", "summary.csv", "study.png"])
        result = _run(grid, CellStore(grid.out / "cells"), scheduler)
        with outputs.writing() as folder:
            write_files(folder, {"study.csv": result.table, "summary.csv": result.summary().reset_index()})
            write_files(folder, {"study.png": as_png(result.plot())})
    total, failures = len(result.table), result.failed["failure"]
    if len(failures):
        message = f"{len(failures)} of {total} cells failed, the first with {failures.iloc[0]}"
        warn(message, StudyWarning)
    if short := (~result.table["converged"]).sum():
        message = f"{short} of {total} fits have not converged: see the column 'converged'"
        warn(message, ConvergenceWarning)
    return result


def _run(grid: Grid, store: CellStore | None, scheduler: Any) -> Study:
    results: dict[str, Row] = store.finished() if store else {}
    keys = [cell.key for cell in grid.cells]
    missing = {key: cell for key, cell in zip(keys, grid.cells, strict=True) if key not in results}
    cells = list(missing.values())
    if store and (changed := store.changed(cells)):
        message = f"{store.folder} holds cells with a different {', '.join(changed)}: those are run anew"
        warn(message, StudyWarning)
    if store and (older := store.from_other_source(set(keys) - missing.keys())):
        message = (
            f"{older} reused cell(s) are from another revision of jdss: to redo them, delete {store.folder}"
        )
        warn(message, StudyWarning)
    with progress_bar(grid.progress) as report:
        report("cells", 0, len(cells))
        if scheduler is None or not cells:
            arrivals = in_process(cells)
        else:
            from jdss.studies.cluster import on_cluster

            arrivals = on_cluster(cells, scheduler, grid.wait)
        with closing(arrivals):
            for cell, result in arrivals:
                if store:
                    store.write(cell, result)
                results[cell.key] = result
                report("cells", 1, len(cells))
    rows = [cell.labels | results[key] for key, cell in zip(keys, grid.cells, strict=True)]
    return Study.of(rows, grid.cells[0].case.level, sum(key not in missing for key in keys))

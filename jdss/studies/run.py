"""`jdss.study`."""

import os
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

from jdss.base.warnings import ConvergenceWarning
from jdss.data.export import write_files
from jdss.data.outputs import Outputs
from jdss.engine.progress import progress_bar
from jdss.results.plots_style import as_png
from jdss.studies.cells import Row
from jdss.studies.plan import Plan, make_plan, read_settings
from jdss.studies.result import Study, StudyWarning
from jdss.studies.store import CellStore
from jdss.studies.tasks import in_process


def study(
    config: str | os.PathLike[str] | None = None,
    *,
    scheduler: Any = None,
    progress: bool = True,
    **settings: Any,
) -> Study:
    """Fit every prior to replications of every design at every size, and score the fits against the truth.

    Args:
        config: A TOML file of settings.
        scheduler: A dask.distributed scheduler's address, a cluster or a client. By default cells run here.
        progress: Whether to show a progress bar in a terminal or notebook.
        **settings: Keys of that file, which override it: `designs`, `sizes`, `priors`, `replications`,
            `seed`, `level`, `batch`, `out`, `wait`, and options of `jdss.fit`. See docs/studies.md.
            With `out`, results are written to that folder, and the cells that are there are not run again.

    Raises:
        ValueError: For a bad setting, before any cell runs. A cell that fails is recorded in the table.
            Also for a worker with another version of jdss.
        FileExistsError: If a result would replace a file of the user's, before any cell runs.
        TimeoutError: If the cluster has no live worker for `wait` seconds.
    """
    plan = make_plan(({} if config is None else read_settings(Path(config).expanduser())) | settings)
    if plan.out is None:
        result = _run(plan, None, scheduler, progress)
    else:
        outputs = Outputs(plan.out, ["study.csv", "summary.csv", "study.png"])
        result = _run(plan, CellStore(plan.out / "cells"), scheduler, progress)
        with outputs.writing() as folder:
            write_files(folder, {"study.csv": result.table, "summary.csv": result.summary().reset_index()})
            write_files(folder, {"study.png": as_png(result.plot())})
    total, failures = len(result.table), result.failed["failure"]
    if len(failures):
        message = f"{len(failures)} of {total} cells failed, the first with {failures.iloc[0]}"
        warnings.warn(message, StudyWarning, stacklevel=2)
    if short := (~result.table["converged"]).sum():
        message = f"{short} of {total} fits have not converged: see the column 'converged'"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return result


def _run(plan: Plan, store: CellStore | None, scheduler: Any, progress: bool) -> Study:
    results: dict[str, Row] = store.finished() if store else {}
    keys = [cell.key for cell in plan.cells]
    missing = {key: cell for key, cell in zip(keys, plan.cells, strict=True) if key not in results}
    cells = list(missing.values())
    if store and (changed := store.changed(cells)):
        message = f"{store.folder} holds cells with a different {', '.join(changed)}: those are run anew"
        warnings.warn(message, StudyWarning, stacklevel=3)
    if store and (older := store.from_other_source(set(keys) - missing.keys())):
        message = (
            f"{older} reused cell(s) are from another revision of jdss: to redo them, delete {store.folder}"
        )
        warnings.warn(message, StudyWarning, stacklevel=3)
    with progress_bar(progress) as report:
        report("cells", 0, len(cells))
        if scheduler is None or not cells:
            arrivals = in_process(cells)
        else:
            from jdss.studies.cluster import on_cluster

            arrivals = on_cluster(cells, scheduler, plan.wait)
        with closing(arrivals):
            for cell, result in arrivals:
                if store:
                    store.write(cell, result)
                results[cell.key] = result
                report("cells", 1, len(cells))
    rows = [cell.labels | results[key] for key, cell in zip(keys, plan.cells, strict=True)]
    return Study.of(rows, plan.cells[0].case.level, sum(key not in missing for key in keys))

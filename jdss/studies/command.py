"""`jdss study`."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.terminal.request import given

_SHOWN = {
    "finished": "fits",
    "squared_error": "error",
    "coverage": "coverage",
    "true_positive_rate": "found",
    "false_discovery_rate": "false",
    "ess": "ess",
    "converged": "converged",
    "seconds": "seconds",
}


def study(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A study's .toml configuration.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder for results. Default: the file's out, or results/NAME."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on. Default: this process.")
    ] = None,
    replications: Annotated[int | None, typer.Option(metavar="N", help="In place of the file's.")] = None,
    wait: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="How long the cluster may have no worker, or inf. Default: 600."
        ),
    ] = None,
    progress: Annotated[bool | None, typer.Option(help="Show a progress bar in a terminal.")] = None,
) -> None:
    """Run a grid of simulated designs, sizes and priors, and write study.csv, summary.csv and study.png."""
    from jdss.studies import api, grid

    settings: dict[str, Any] = {"out": Path("results", config.stem)} | grid.read_settings(config)
    settings |= given(out=out, replications=replications, wait=wait, progress=progress)
    logging.getLogger("distributed.client").addFilter(_without_traceback)
    result = api.study(scheduler=scheduler, **settings)
    shown = result.summary()[list(_SHOWN)].rename(columns=_SHOWN).reset_index()
    typer.echo(shown.to_string(index=False, float_format="{:.2f}".format, na_rep="-"))
    typer.echo(f"Ran {len(result.table) - result.reused} cells and reused {result.reused}.")
    typer.echo(f"Wrote study.csv, summary.csv and study.png to {settings['out']}")
    if len(result.failed):
        raise typer.Exit(1)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Dask logs one when the scheduler is lost, which the command says in a line."""
    return not record.exc_info


COMMANDS = [study]

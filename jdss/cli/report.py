"""`jdss report`."""

from pathlib import Path
from typing import Annotated

import typer

from jdss.cli.options import Level


def report(
    file: Annotated[Path, typer.Argument(metavar="FIT", help="A saved fit, such as results/fit.nc.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="An .html file, or a folder for report.html. Default: beside FIT."),
    ] = None,
    level: Level = 0.9,
) -> None:
    """Write the report on a saved fit."""
    from jdss.results.storage import load

    target = file.parent if out is None else out
    if target.suffix.lower() not in (".html", ".htm"):
        target /= "report.html"
    load(file).report(target, level)
    typer.echo(f"Wrote {target}")

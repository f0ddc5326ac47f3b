"""`jdss report`."""

from pathlib import Path
from typing import Annotated

import typer

from jdss.terminal.files import reserve
from jdss.terminal.flags import SavedFit, SavedLevel, level_of


def report(
    file: SavedFit,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="An .html file, or a folder for report.html. Default: beside FIT."),
    ] = None,
    level: SavedLevel = None,
) -> None:
    """Write the report on a saved fit."""
    from jdss.loading import load

    target = file.parent if out is None else out
    if target.suffix.lower() not in (".html", ".htm"):
        target /= "report.html"
    outputs = reserve(target.parent, [target.name], file)
    fit = load(file)
    with outputs.writing() as folder:
        fit.report(folder / target.name, level_of(fit, level))
    typer.echo(f"Wrote {target}")

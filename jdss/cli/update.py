"""`jdss update`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.cli.extend import Folder, rewrite
from jdss.options import UpdateOptions
from jdss.terminal.console import print_notes
from jdss.terminal.flags import TABLE, SavedFit, SavedLevel, flags, with_flags
from jdss.terminal.request import given, read_like


def update(
    file: SavedFit,
    table: Annotated[Path, typer.Argument(metavar="FILE", help="The longer table, or its new rows.")],
    draws: Annotated[
        int | None, typer.Option(metavar="N", help="Sweeps of each chain. Default: until converged.")
    ] = None,
    out: Folder = None,
    level: SavedLevel = None,
    **shared: Any,
) -> None:
    """Add new periods to a saved fit, and write coefficients.csv, fit.nc and report.html again."""
    options = given(**shared)
    reading = {name: options.pop(name) for name in TABLE if name in options}

    def newer(earlier: Any) -> Any:
        fit = earlier.update(
            read_like(table, reading, earlier.design.recipe.get("codes", {})), draws=draws, **options
        )
        print_notes(fit.design.notes)
        return fit

    rewrite(file, out, level, "updated: fit again", newer)


with_flags(update, flags(UpdateOptions) | TABLE)

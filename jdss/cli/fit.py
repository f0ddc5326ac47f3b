"""`jdss fit`."""

from pathlib import Path
from typing import Annotated

import typer

from jdss.cli.console import print_notes
from jdss.cli.options import table_command
from jdss.cli.request import Request


@table_command
def fit(
    request: Request,
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")] = Path("results"),
) -> None:
    """Fit a regression to a table."""
    from jdss.api import fitting
    from jdss.data.export import atomic_folder, write_csv

    y, table, options = request.load()
    with atomic_folder(out) as folder:
        result = fitting.fit(y, table, **options)
        print_notes(result.design.notes)
        write_csv(result.coef, folder / "coefficients.csv")

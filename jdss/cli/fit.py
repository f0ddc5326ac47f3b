"""`jdss fit`."""

import inspect
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.cli.console import complain, print_notes
from jdss.cli.options import Level, table_command
from jdss.cli.request import Request


@table_command
def fit(
    request: Request,
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")] = Path("results"),
    level: Level = 0.9,
) -> None:
    """Fit a regression to a table, and write coefficients.csv, fit.nc and report.html."""
    y, table, options = request.load()
    preview(y, table, options)

    from jdss.api import fitting
    from jdss.data.export import atomic_folder, write_csv
    from jdss.results.fit import tails

    tails(level)
    with atomic_folder(out) as folder:
        result = fitting.fit(y, table, **options)
        write_csv(result.to_frame(level), folder / "coefficients.csv")
        result.save(folder / "fit.nc")
        result.report(folder / "report.html", level)

    from jdss.results.report import findings

    for finding in findings(result):
        typer.echo(textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  "))
    if result.converged:
        typer.echo(f"Converged, with {result.settings['sweeps']:,} sweeps a chain.")
    elif "draws" in options:  # a run that stops at its cap has warned already
        complain("warning", result.advice())
    typer.echo(f"Wrote coefficients.csv, fit.nc and report.html to {out}")


def preview(y: str, table: Any, options: dict[str, Any]) -> None:
    """Say what is trimmed or dropped before the wait, while the run is still cheap to stop."""
    from jdss.data.design import build_design

    wanted = inspect.signature(build_design).parameters
    print_notes(build_design(y, table, **{name: options[name] for name in options if name in wanted}).notes)

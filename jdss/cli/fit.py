"""`jdss fit`."""

import inspect
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

import jdss
from jdss.cli.console import complain, print_notes
from jdss.cli.options import Level, Out, table_command
from jdss.cli.request import Request


@table_command
def fit(request: Request, *, out: Out = Path("results"), level: Level = 0.9) -> None:
    """Fit a regression to a table, and write coefficients.csv, fit.nc and report.html."""
    result = fit_and_write(request, out, level, lambda y, table, options: jdss.fit(y, table, **options))

    from jdss.results.report import findings

    converged = f"Converged, with {result.settings['sweeps']:,} sweeps a chain." if result.converged else None
    conclude(request, out, result, findings(result), converged)


def fit_and_write(
    request: Request, out: Path, level: float, fitter: Callable[[str, Any, dict[str, Any]], Any]
) -> Any:
    """Give what `request.load` returns to `fitter`, and write the fit's three files, all or none."""
    from jdss.data.design import build_design
    from jdss.data.export import atomic_folder, write_csv

    y, table, options = request.load()
    # Say what is trimmed or dropped before the wait, while the run is still cheap to stop.
    wanted = inspect.signature(build_design).parameters
    print_notes(build_design(y, table, **{name: options[name] for name in options if name in wanted}).notes)

    from jdss.results.decisions import tails

    tails(level)
    with atomic_folder(out) as folder:
        result = fitter(y, table, options)
        write_csv(result.to_frame(level), folder / "coefficients.csv")
        result.save(folder / "fit.nc")
        result.report(folder / "report.html", level)
    return result


def conclude(request: Request, out: Path, result: Any, findings: list[str], computation: str | None) -> None:
    for finding in findings:
        typer.echo(textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  "))
    if "draws" in request.options and not result.converged:  # a run that stops at its cap has warned already
        complain("warning", result.advice())
    if computation:
        typer.echo(computation)
    typer.echo(f"Wrote coefficients.csv, fit.nc and report.html to {out}")

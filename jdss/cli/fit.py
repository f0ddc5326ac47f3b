"""`jdss fit`."""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import typer

import jdss
from jdss.cli.console import print_notes
from jdss.cli.files import FIT, OF_A_FIT, reserve
from jdss.cli.options import Level, Out, table_command
from jdss.cli.request import Request


@partial(table_command, resumable=True)
def fit(request: Request, *, out: Out = Path("results"), level: Level = 0.9) -> None:
    """Fit a regression to a table, and write coefficients.csv, fit.nc and report.html."""
    from jdss.models.regression import check_size

    result = fit_and_write(request, out, level, lambda y, table, rest: jdss.fit(y, table, **rest), check_size)
    conclude_run(out, result)


def fit_and_write(
    request: Request,
    out: Path,
    level: float,
    fitter: Callable[[str, Any, dict[str, Any]], Any],
    check: Callable[[int, int], None] | None = None,
) -> Any:
    """Give what `request.load` returns to `fitter`, and write the fit's files. `check` limits its size."""
    from jdss.data.design import build_design

    y, table, options = request.load()
    # Say what is trimmed or dropped before the wait, while the run is still cheap to stop.
    wanted = inspect.signature(build_design).parameters
    layout = {name: options[name] for name in options if name in wanted}
    print_notes(build_design(y, table, check=check, **layout).notes)
    return write_fit(out, level, lambda: fitter(y, table, options), request.file, options.get("checkpoint"))


def write_fit(
    out: Path, level: float, fitter: Callable[[], Any], source: Path | None, checkpoint: Path | None
) -> Any:
    """Check `out` and `level`, then fit, and write the three files in place of the checkpoint."""
    from jdss.data.export import write_csv
    from jdss.engine.checkpoint import discard
    from jdss.results.decisions import tails

    tails(level)
    outputs = reserve(out, FIT, source, outdated=OF_A_FIT, checkpoint=checkpoint)
    result = fitter()
    result.settings["level"] = level
    with outputs.writing() as folder:
        result.save(folder / "fit.nc")  # first, since the others can be made from it
        write_csv(result.to_frame(level), folder / "coefficients.csv")
        result.report(folder / "report.html", level)
    if checkpoint:
        discard(checkpoint)
    return result


def conclude_run(out: Path, result: Any) -> None:
    from jdss.results.report import findings

    converged = f"Converged, with {result.settings['sweeps']:,} sweeps a chain." if result.converged else None
    conclude(out, result, findings(result), converged)


def conclude(
    out: Path,
    result: Any,
    findings: list[str],
    computation: str | None,
    tables: Sequence[str] = FIT[:1],
) -> None:
    """Say what was found, and what was written: `tables`, the fit and its report."""
    for finding in findings:
        typer.echo(textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  "))
    if computation:
        typer.echo(computation)
    typer.echo(f"Wrote {', '.join(tables)}, fit.nc and report.html to {out}")

"""The frame of a command that fits: read, check, fit, write, and say what was found."""

import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import typer

from jdss.options import Layout, only
from jdss.terminal.console import print_notes
from jdss.terminal.files import FIT, OF_A_FIT, reserve
from jdss.terminal.request import Request


def fit_and_write(
    request: Request,
    out: Path,
    level: float,
    fitter: Callable[[str, Any, dict[str, Any]], Any],
    lay_out: Callable[[str, Any, dict[str, Any]], Any] | None = None,
) -> Any:
    """Give what `request.load` returns to `fitter`, and write the fit's files.

    `lay_out` gives the design, if that is more than `build_design` makes.
    """
    from jdss.data.design import build_design

    y, table, options = request.load()
    # Say what is trimmed or dropped before the wait, while the run is still cheap to stop.
    print_notes(
        (lay_out(y, table, options) if lay_out else build_design(y, table, **only(Layout, options))).notes
    )
    return write_fit(out, level, lambda: fitter(y, table, options), request.file, options.get("checkpoint"))


def write_fit(
    out: Path, level: float, fitter: Callable[[], Any], source: Path | None, checkpoint: Path | None
) -> Any:
    """Check `out` and `level`, then fit, and write the three files in place of the checkpoint."""
    from jdss.data.write.export import write_csv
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

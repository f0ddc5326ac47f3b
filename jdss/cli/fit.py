"""`jdss fit`."""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import typer

import jdss
from jdss.cli.console import complain, print_notes
from jdss.cli.options import Level, Out, table_command
from jdss.cli.request import Request

_FILES = "coefficients.csv", "fit.nc", "report.html"


@partial(table_command, resumable=True)
def fit(request: Request, *, out: Out = Path("results"), level: Level = 0.9) -> None:
    """Fit a regression to a table, and write coefficients.csv, fit.nc and report.html."""
    with removing(request.options.get("checkpoint"), out):
        result = fit_and_write(request, out, level, lambda y, table, options: jdss.fit(y, table, **options))
    conclude_run(out, result, "draws" in request.options)


@contextmanager
def removing(checkpoint: Path | None, out: Path) -> Iterator[None]:
    """Delete the checkpoint once the block has written the results, which hold all that it did."""
    file = checkpoint and checkpoint.expanduser().resolve()
    if file in [(out.expanduser() / name).resolve() for name in _FILES]:
        raise ValueError(f"the checkpoint {checkpoint} is one of the results: name another file")
    yield
    if file:
        file.unlink(missing_ok=True)


def fit_and_write(
    request: Request, out: Path, level: float, fitter: Callable[[str, Any, dict[str, Any]], Any]
) -> Any:
    """Give what `request.load` returns to `fitter`, and write the fit's files."""
    from jdss.data.design import build_design

    y, table, options = request.load()
    # Say what is trimmed or dropped before the wait, while the run is still cheap to stop.
    wanted = inspect.signature(build_design).parameters
    print_notes(build_design(y, table, **{name: options[name] for name in options if name in wanted}).notes)
    return write_fit(out, level, lambda: fitter(y, table, options))


def write_fit(out: Path, level: float, fitter: Callable[[], Any]) -> Any:
    """Check `out` and `level`, then fit, and write the three files, all or none."""
    from jdss.data.export import atomic_folder, require_folder, write_csv
    from jdss.results.decisions import tails

    tails(level)
    require_folder(out)
    result = fitter()
    with atomic_folder(out) as folder:
        write_csv(result.to_frame(level), folder / "coefficients.csv")
        result.save(folder / "fit.nc")
        result.report(folder / "report.html", level)
    return result


def conclude_run(out: Path, result: Any, fixed_length: bool) -> None:
    from jdss.results.report import findings

    converged = f"Converged, with {result.settings['sweeps']:,} sweeps a chain." if result.converged else None
    conclude(out, result, findings(result), converged, fixed_length)


def conclude(
    out: Path,
    result: Any,
    findings: list[str],
    computation: str | None,
    fixed: bool,
    tables: Sequence[str] = _FILES[:1],
) -> None:
    """Say what was found, and what was written: `tables`, the fit and its report."""
    for finding in findings:
        typer.echo(textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  "))
    if fixed and not result.converged:  # a run that stops at its cap has warned already
        complain("warning", result.advice())
    if computation:
        typer.echo(computation)
    typer.echo(f"Wrote {', '.join(tables)}, fit.nc and report.html to {out}")

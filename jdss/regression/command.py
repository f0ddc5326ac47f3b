"""`jdss fit` and `jdss fan`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.options import BacktestOptions, FitOptions
from jdss.terminal.console import figures, print_notes
from jdss.terminal.files import reserve
from jdss.terminal.fitting import conclude, fit_and_write
from jdss.terminal.flags import Level, Out, table_command
from jdss.terminal.request import Request


@partial(table_command, FitOptions)
def fit(request: Request, *, out: Out = Path("results"), level: Level = 0.9) -> None:
    """Fit a regression to a table, and write coefficients.csv, fit.nc and report.html."""
    from jdss.regression import api

    result = fit_and_write(request, out, level, lambda y, table, rest: api.fit(y, table, **rest), api.lay_out)
    conclude_run(out, result)


def conclude_run(out: Path, result: Any) -> None:
    from jdss.regression.report import findings

    converged = f"Converged, with {result.settings['sweeps']:,} sweeps a chain." if result.converged else None
    conclude(out, result, findings(result), converged)


@partial(table_command, BacktestOptions, without=["horizon"])
def fan(
    request: Request,
    *,
    steps: Annotated[int, typer.Option(metavar="N", help="The longest horizon.")] = 4,
    out: Out = Path("results"),
    level: Level = 0.9,
) -> None:
    """Forecast each horizon from its own direct regression, and write fan.csv and fan.png."""
    y, table, options = request.load()

    from jdss.data.write.export import write_files
    from jdss.regression.fan import fan
    from jdss.results.decisions import tails
    from jdss.results.style import as_png

    tails(level)
    outputs = reserve(out, ["fan.csv", "fan.png"], request.file)
    result = fan(y, table, steps=steps, **options)
    frame = result.to_frame(level)
    with outputs.writing() as folder:
        write_files(folder, {"fan.csv": frame.rename_axis("time"), "fan.png": as_png(result.plot())})
    print_notes(result.notes)
    typer.echo(frame.to_string(float_format=figures(frame["sd"].min()), index_names=False))
    typer.echo(f"Wrote fan.csv and fan.png to {out}")


COMMANDS = [fit, fan]

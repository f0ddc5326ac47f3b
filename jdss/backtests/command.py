"""`jdss backtest`."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.options import BacktestOptions
from jdss.terminal.console import print_notes
from jdss.terminal.files import reserve
from jdss.terminal.flags import Level, Out, table_command
from jdss.terminal.request import Request, given, split_names


def _option(value: str, text: str) -> Any:
    return typer.Option(metavar=value, help=text, rich_help_panel="Backtest")


@partial(table_command, BacktestOptions)
def backtest(
    request: Request,
    *,
    start: Annotated[
        str | None, _option("PERIOD", "The first period to forecast, or its position. Default: the last 40.")
    ] = None,
    since: Annotated[str | None, _option("PERIOD", "The first period to fit to.")] = None,
    window: Annotated[int | None, _option("N", "Fit to the latest N periods. Default: all so far.")] = None,
    priors: Annotated[list[str] | None, _option("NAMES", "Several priors, with commas between them.")] = None,
    benchmarks: Annotated[
        list[str] | None,
        _option("NAMES", "Any of autoregression, random-walk and local-level, or none. Default: all."),
    ] = None,
    baseline: Annotated[
        str | None, _option("NAME", "The model to test against. Default: the first benchmark.")
    ] = None,
    ar_lags: Annotated[int | None, _option("N", "The order of the autoregression. Default: 4.")] = None,
    out: Out = Path("results"),
    level: Level = 0.9,
) -> None:
    """Score forecasts from past origins against benchmarks, and write the scores, a plot and a page."""
    y, table, options = request.load()

    from jdss.backtests.api import compare
    from jdss.backtests.report import summary
    from jdss.data.write.export import write_files
    from jdss.results.style import as_png

    own = {
        "start": int(start) if start and re.fullmatch(r"-?\d+", start) else start,
        "since": since,
        "window": window,
        "priors": priors and split_names(priors),
        "benchmarks": benchmarks and [name for name in split_names(benchmarks) if name != "none"],
        "baseline": baseline,
        "ar_lags": ar_lags,
    }
    options |= given(**own)
    outputs = reserve(out, ["scores.csv", "comparison.csv", "log-score.png", "backtest.html"], request.file)
    comparison = compare(y, table, level=level, **options)
    print_notes(comparison.notes)
    with outputs.writing() as folder:
        write_files(folder, {"scores.csv": comparison.to_frame()})  # safe before anything can fail on it
        write_files(
            folder, {"comparison.csv": comparison.table(), "log-score.png": as_png(comparison.plot())}
        )
        comparison.report(folder / "backtest.html")
    typer.echo(summary(comparison, comparison.baseline).to_string(index_names=False))
    typer.echo(f"The p-values are from Diebold-Mariano tests against {comparison.baseline}.")
    typer.echo(f"Wrote scores.csv, comparison.csv, log-score.png and backtest.html to {out}")


COMMANDS = [backtest]

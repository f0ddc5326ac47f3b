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


Start = Annotated[
    str | None, _option("PERIOD", "The first period to forecast, or its position. Default: the last 40.")
]
Since = Annotated[str | None, _option("PERIOD", "The first period to fit to.")]
Window = Annotated[int | None, _option("N", "Fit to the latest N periods. Default: all so far.")]


@partial(table_command, BacktestOptions)
def backtest(
    request: Request,
    *,
    start: Start = None,
    since: Since = None,
    window: Window = None,
    system: Annotated[
        str | None, _option("KIND", "var or covariance, for the columns together, with no --y.")
    ] = None,
    priors: Annotated[list[str] | None, _option("NAMES", "Several priors, with commas between them.")] = None,
    benchmarks: Annotated[
        list[str] | None,
        _option(
            "NAMES",
            "Default: autoregression, random-walk and local-level. Also sv-autoregression, "
            "rolling-least-squares, ridge and pool; or all, or none.",
        ),
    ] = None,
    baseline: Annotated[
        str | None, _option("NAME", "The model to test against. Default: the first benchmark.")
    ] = None,
    ar_lags: Annotated[int | None, _option("N", "The order of the autoregression. Default: 4.")] = None,
    out: Out = Path("results"),
    level: Level = 0.9,
) -> None:
    """Score forecasts from past origins against benchmarks, and write the scores, a plot and a page."""
    if system and "y" in request.options:
        raise ValueError("a system has no response: name its series with --columns")
    *data, options = request.table() if system else request.load()

    from jdss.backtests.api import compare
    from jdss.backtests.report import summary
    from jdss.data.write.export import write_files
    from jdss.results.style import as_png

    own = {
        "start": _position(start),
        "system": system,
        "since": since,
        "window": window,
        "priors": priors and split_names(priors),
        "benchmarks": benchmarks and [name for name in split_names(benchmarks) if name != "none"],
        "baseline": baseline,
        "ar_lags": ar_lags,
    }
    options |= given(**own)
    outputs = reserve(out, ["scores.csv", "comparison.csv", "log-score.png", "backtest.html"], request.file)
    comparison = compare(*data, level=level, **options)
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


@partial(table_command, BacktestOptions)
def track(
    request: Request,
    *,
    start: Start = None,
    since: Since = None,
    window: Window = None,
    out: Out = Path("results"),
    level: Level = 0.9,
) -> None:
    """Write each period's coefficients as they were known then, with a plot and the forecasts' scores."""
    y, table, options = request.load()

    from jdss.backtests.track import track
    from jdss.data.write.export import write_files
    from jdss.results.style import as_png

    names = ["track.csv", "track-scores.csv", "track.png"]
    outputs = reserve(out, names, request.file)
    result = track(
        y, table, level=level, **options | given(start=_position(start), since=since, window=window)
    )
    print_notes(result.scores.attrs["notes"])
    frame = result.to_frame(level)
    with outputs.writing() as folder:
        contents = frame, result.scores.rename_axis("time"), as_png(result.plot(level=level))
        write_files(folder, dict(zip(names, contents, strict=True)))
    now = frame.tail(result.coef.shape[1]).drop(columns="final").nlargest(20, "relevance")
    typer.echo(now.to_string(index=False, float_format="{:.3g}".format))
    typer.echo(f"Wrote {', '.join(names)} to {out}")


def _position(start: str | None) -> Any:
    return int(start) if start and re.fullmatch(r"-?\d+", start) else start


COMMANDS = [backtest, track]

"""`jdss forecast`."""

from pathlib import Path
from typing import Annotated

import typer

from jdss.cli.console import complain
from jdss.cli.covariance import forecast_system
from jdss.cli.options import Level


def forecast(
    file: Annotated[Path, typer.Argument(metavar="FIT", help="A saved fit, such as results/fit.nc.")],
    new: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A table of predictors, a row for each period. A column of the response is scored, as are "
            "the series of a covariance or var fit.",
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="How many periods. Default: those with known predictors.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the results. Default: that of FIT.")
    ] = None,
    level: Level = 0.9,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")] = 0,
) -> None:
    """Forecast from a saved fit, and write forecast.csv and forecast.png."""
    from jdss.data.export import atomic_folder, write_csv
    from jdss.data.tables import read_table
    from jdss.results.covariance import CovarianceFit
    from jdss.results.decisions import tails
    from jdss.results.plots_style import as_png
    from jdss.results.storage import load

    tails(level)
    fit, rows = load(file), None if new is None else read_table(new)
    out = file.parent if out is None else out
    if isinstance(fit, CovarianceFit):
        forecast_system(fit, rows, steps, out, level, seed)
        return
    result = fit.forecast(rows, steps=steps, seed=seed)
    table = result.to_frame(level)
    if rows is not None and fit.design.y.name in rows.columns:
        table = table.join(result.score(rows[fit.design.y.name].to_numpy()[: len(table)]))
    with atomic_folder(out) as folder:
        write_csv(table.rename_axis("time"), folder / "forecast.csv")
        (folder / "forecast.png").write_bytes(as_png(result.plot()))
    if not fit.converged:
        complain("warning", f"the fit has {fit.advice()}")
    typer.echo(table.to_string(float_format="{:.4g}".format, index_names=False, max_rows=40))
    typer.echo(f"Wrote forecast.csv and forecast.png to {out}")

"""`jdss forecast`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jdss.systems.command import forecast_system
from jdss.terminal.console import complain, figures, print_notes
from jdss.terminal.files import OF_A_FORECAST, SYSTEM_FORECAST, reserve
from jdss.terminal.flags import SavedLevel, level_of

if TYPE_CHECKING:
    import pandas as pd

    from jdss.data.design import Design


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
    level: SavedLevel = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")] = 0,
) -> None:
    """Forecast from a saved fit, and write forecast.csv and forecast.png."""
    from jdss.data.write.export import write_files
    from jdss.loading import load
    from jdss.results.decisions import tails
    from jdss.results.style import as_png
    from jdss.systems.result import CovarianceFit

    fit = load(file)
    codes = fit.system.codes if isinstance(fit, CovarianceFit) else fit.design.recipe.get("codes", {})
    rows = None if new is None else _read(new, codes)
    out, level = file.parent if out is None else out, level_of(fit, level)
    tails(level)
    if isinstance(fit, CovarianceFit):
        names = SYSTEM_FORECAST if rows is None else OF_A_FORECAST
        forecast_system(fit, rows, steps, reserve(out, names, file, new, outdated=OF_A_FORECAST), level, seed)
        return
    outputs = reserve(out, ["forecast.csv", "forecast.png"], file, new, outdated=OF_A_FORECAST)
    result = fit.forecast(rows, steps=steps, seed=seed)
    table = result.to_frame(level)
    if rows is not None and fit.design.y.name in rows.columns:
        table = table.join(result.score(_actual(rows, fit.design, result.index)))
    with outputs.writing() as folder:
        write_files(
            folder, {"forecast.csv": table.rename_axis("time"), "forecast.png": as_png(result.plot())}
        )
    if not fit.converged:
        complain("warning", f"the fit has {fit.advice()}")
    print_notes(fit.design.units.notes(fit.design.y.name))
    typer.echo(table.to_string(float_format=figures(table["sd"].min()), index_names=False, max_rows=40))
    typer.echo(f"Wrote forecast.csv and forecast.png to {out}")


def _read(file: Path, codes: dict[str, int]) -> pd.DataFrame:
    """A FRED file's series are transformed by the fit's `codes`, which need not have been the file's own."""
    from jdss.data.read.tables import read_table

    rows = read_table(file)
    other = {
        name: code for name, code in codes.items() if rows.attrs.get("codes", {}).get(name, code) != code
    }
    return read_table(file, codes=other) if other else rows


def _actual(rows: pd.DataFrame, design: Design, periods: pd.Index) -> Any:
    """The response in the rows that were forecast: by date, or else by position after the sample."""
    from jdss.data.dates import dates_of
    from jdss.data.future import after_sample

    if dates_of(rows.index) is not None and dates_of(periods) is not None:
        return rows[design.y.name]
    if len(rows) > len(periods):
        with suppress(ValueError):  # all lie inside the sample, where a static fit can predict too
            rows = after_sample(rows, design.table)
    return rows[design.y.name].to_numpy()[: len(periods)]

"""The options that commands share, each of which is both a flag and a key of a TOML configuration."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from jdss.cli.config import read_config
from jdss.cli.request import Request


def _group(panel: str, **options: tuple[Any, str, str]) -> dict[str, inspect.Parameter]:
    """From each option's type, the placeholder of its value and its help. None leaves the API's default."""
    return {
        name: inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, typer.Option(help=text, metavar=value or None, rich_help_panel=panel)
            ],
        )
        for name, (kind, value, text) in options.items()
    }


TABLE = _group(
    "Reading the table",
    codes=(list[str], "NAME=CODE", "A FRED transformation code, 1 to 7, in place of the file's."),
    transform=(bool, "", "Apply the codes in a FRED-QD or FRED-MD file. On by default."),
    encoding=(str, "NAME", "Such as cp1252 or utf-16. Default: detected."),
    delimiter=(str, "CHAR", "The character between cells."),
    decimal=(str, "CHAR", "The decimal mark."),
    date_column=(str, "NAME", "The column that dates the rows, or none."),
    date_format=(str, "FORMAT", "Such as %d/%m/%Y."),
    na_values=(list[str], "TEXT", "A further spelling of a missing value."),
    sheet=(str, "NAME", "The sheet of an Excel or .ods workbook."),
)
COLUMNS = _group(
    "Columns and periods",
    y=(str, "NAME", "The response, or a formula such as 'inflation ~ . - GS5'. Required."),
    columns=(list[str], "NAMES", "The predictors, with commas between them. Default: all."),
    exclude=(list[str], "NAMES", "Predictors to leave out."),
    lags=(str, "LAGS", "2 for lags 1 and 2 of each predictor, or a list such as 0,4."),
    own_lags=(int, "N", "How many lags of the response to add."),
    horizon=(int, "H", "Predict H periods ahead, directly."),
    start=(str, "PERIOD", "The first period of the response."),
    end=(str, "PERIOD", "The last period."),
    missing=(str, "RULE", "For gaps in predictors: refuse (default), trim the sample or drop the series."),
    intercept=(bool, "", "Add an intercept, which may drift. On by default."),
)
MODEL = _group(
    "Model",
    prior=(
        str,
        "NAME",
        "two-part (default). Or a spike-and-slab law: nmig, ssvs, laplace, normal-gamma or laplace-t. Or "
        "bayesian-lasso, double-gamma, latent-threshold, ngar, spike-slab-process, dynamic-horseshoe or "
        "dynamic-horseshoe-levels.",
    ),
    volatility=(str, "NAME", "stochastic (default) or constant."),
    errors=(str, "NAME", "robust (default), normal or student-t."),
    exempt=(list[str], "NAMES", "Predictors that are exempt from selection."),
    constant=(list[str], "NAMES", "Predictors whose coefficient never changes."),
    standardize=(bool, "", "Apply the priors to standardised data. On by default."),
)
RUN = _group(
    "Sampling",
    chains=(int, "N", "The number of chains."),
    warmup=(int, "N", "Sweeps of each chain that tune the sampler and are discarded."),
    draws=(int, "N", "Sweeps of each chain after warm-up. Default: until converged."),
    max_draws=(int, "N", "The cap on a run until converged."),
    precision=(float, "ERROR", "The Monte Carlo error wanted of each average relevance."),
    memory=(float, "GB", "The budget for stored draws."),
    sampler=(str, "NAME", "default, or gibbs for the published sweep of a spike-and-slab law."),
    device=(str, "NAME", "auto (default), cpu or gpu."),
    seed=(int, "N", "The same seed gives the same result."),
    checkpoint=(
        Path,
        "PATH",
        "A file (for a system, a folder) from which the same command resumes.",
    ),
    progress=(bool, "", "Show a progress bar in a terminal. On by default."),
)
Level = Annotated[float, typer.Option(metavar="P", help="The probability that intervals and bands cover.")]
SavedLevel = Annotated[
    float | None,
    typer.Option(metavar="P", help="The probability that intervals and bands cover. Default: the fit's."),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
_FILE = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A table (CSV, Excel, .ods, Parquet or Stata, also in .gz or .zip), or a .toml configuration.",
    ),
]


def level_of(fit: Any, level: float | None) -> float:
    """Of a `SavedLevel`. A fit that was saved from Python has none of its own."""
    return fit.settings.get("level", 0.9) if level is None else level


def table_command(
    command: Callable[..., None], without: Collection[str] = (), resumable: bool = False
) -> Callable[..., None]:
    """Give `command(request, *, ...)` a FILE argument and the shared options, beside its own.

    Its own options are annotated for typer and have defaults. They can be set in a configuration too, and
    one that has the name of a shared option takes its place. Shared options in `without` are left out,
    and so is --checkpoint unless the command is `resumable`.
    """
    without = {*without} if resumable else {*without, "checkpoint"}
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = {p.name: p.replace(kind=keyword) for p in list(inspect.signature(command).parameters.values())[1:]}
    options = {n: p for n, p in (COLUMNS | MODEL | RUN | TABLE).items() if n not in without} | own

    def run(*, context: typer.Context, file: Path, **values: Any) -> None:
        given = {name: values[name] for name in options if _on_command_line(context, name)}
        if file.suffix.lower() == ".toml":
            file, configured = read_config(file, {name: _kind(option) for name, option in options.items()})
            given = configured | given
        shared = {name: value for name, value in given.items() if name not in own}
        reading = {name: shared.pop(name) for name in TABLE if name in shared}
        command(Request(file, reading, shared), **{name: given.get(name, values[name]) for name in own})

    first = {"context": typer.Context, "file": _FILE}
    parameters = [*(inspect.Parameter(n, keyword, annotation=a) for n, a in first.items()), *options.values()]
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(run)["__signature__"] = inspect.Signature(parameters)
    return run


def _on_command_line(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _kind(option: inspect.Parameter) -> Any:
    """The `int` of `Annotated[int | None, ...]`."""
    kind = get_args(option.annotation)[0]
    return get_args(kind)[0] if type(None) in get_args(kind) else kind

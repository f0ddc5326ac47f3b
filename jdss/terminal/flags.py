"""The options that commands share, each of which is both a flag and a key of a TOML configuration."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from jdss.options import Layout, Location, ModelOptions, Names, SystemOptions, declared
from jdss.terminal.config import read_config
from jdss.terminal.request import Request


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
    join=(list[Path], "FILE", "A further dated table, to put beside this one."),
    finer=(str, "RULE", "For a joined table of shorter periods: split, mean, sum or last."),
)
_RESPONSE = _group(
    "Columns and periods",
    y=(str, "NAME", "The response, or a formula such as 'inflation ~ . - GS5'. Required."),
)
_PANELS = {Layout: "Columns and periods", ModelOptions: "Model", SystemOptions: "Sampling"}
_FLAG_TYPES: dict[Any, Any] = {Names: list[str], Names | None: list[str], Location: Path, int | None: int}
_OWN_DEFAULTS = "precision", "memory", "max_draws"  # which differ by command
_FLAG_TYPES |= {kind: kind for kind in (bool, int, float)}
Level = Annotated[float, typer.Option(metavar="P", help="The probability that intervals and bands cover.")]
SavedLevel = Annotated[
    float | None,
    typer.Option(metavar="P", help="The probability that intervals and bands cover. Default: the fit's."),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
Beside = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder for the results. Default: that of FIT.")
]
SavedFit = Annotated[Path, typer.Argument(metavar="FIT", help="A saved fit, such as results/fit.nc.")]
_FILE = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A table (CSV, Excel, .ods, Parquet or Stata, also in .gz or .zip), or a .toml configuration.",
    ),
]


def flags(group: type) -> dict[str, inspect.Parameter]:
    """Of one of the groups in `jdss.options`. A type that a flag cannot spell is text."""
    made: dict[str, inspect.Parameter] = {}
    for name, (default, placeholder, text, kind) in declared(group).items():
        panel = next((title for part, title in _PANELS.items() if name in declared(part)), "Options")
        usual = (
            " On by default."
            if default is True
            else f" Default: {default}."
            if default and name not in _OWN_DEFAULTS
            else ""
        )
        made |= _group(panel, **{name: (_FLAG_TYPES.get(kind, str), placeholder, text + usual)})
    return made


def with_flags(command: Callable[..., None], shared: dict[str, inspect.Parameter]) -> None:
    """Show these to typer in place of the command's `**shared`."""
    own = list(inspect.signature(command).parameters.values())[:-1]
    command.__annotations__ |= {name: flag.annotation for name, flag in shared.items()}
    vars(command)["__signature__"] = inspect.Signature([*own, *shared.values()])


def level_of(fit: Any, level: float | None) -> float:
    """Of a `SavedLevel`. A fit that was saved from Python has none of its own."""
    return fit.settings.get("level", 0.9) if level is None else level


def table_command(
    group: type, command: Callable[..., None], without: Collection[str] = ()
) -> Callable[..., None]:
    """Give `command(request, *, ...)` a FILE argument, --y, and flags for reading it and for the `group`.

    Its own options are annotated for typer and have defaults. They can be set in a configuration too, and
    one that has the name of a shared option takes its place. Shared options in `without` are left out.
    """
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = {p.name: p.replace(kind=keyword) for p in list(inspect.signature(command).parameters.values())[1:]}
    options = {n: p for n, p in (_RESPONSE | flags(group) | TABLE).items() if n not in without} | own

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

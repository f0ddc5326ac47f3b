"""The `jdss` command."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, Any

import typer

from jdss.cli.check import check
from jdss.cli.decide import decide
from jdss.cli.extend import extend
from jdss.cli.forecast import forecast
from jdss.cli.report import report
from jdss.cli.shocks import shocks
from jdss.cli.update import update
from jdss.core.warnings import ConvergenceWarning
from jdss.kinds import KINDS
from jdss.terminal.console import complain

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
_OF_KINDS = [command for kind in KINDS for command in import_module(f"jdss.{kind}.command").COMMANDS]
for _command in (*_OF_KINDS, extend, update, report, forecast, check, shocks, decide):
    app.command()(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"jdss {version('jdss')}")
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Bayesian regression with coefficients that drift and switch on and off."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, 1 for a run that failed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal's encoding lacks
    if arguments is None:
        arguments = sys.argv[1:]
        _collect_seldom()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            warnings.simplefilter("default", ConvergenceWarning)  # as an error, it would cost the fit
            return app(list(arguments) or ["--help"], prog_name="jdss", standalone_mode=False) or 0
    except typer.TyperException as error:
        complain("error", error.format_message())
    except ValueError as error:
        complain("error", error)
    except OSError as error:
        from jdss.data.write.outputs import in_words

        complain("error", in_words(error))
    except (FloatingPointError, MemoryError) as error:
        complain("error", str(error) or "out of memory: lower --memory or --chains")
        return 1
    return 2


def _collect_seldom() -> None:
    """Imports and tracing make millions of lasting objects, which Python would search again and again."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    complain("warning", message)

"""`jdss extend`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.options import ExtendOptions
from jdss.regression.command import conclude_run
from jdss.terminal.fitting import write_fit
from jdss.terminal.flags import SavedFit, SavedLevel, flags, level_of, with_flags
from jdss.terminal.request import given

_Draws = Annotated[
    int | None, typer.Option(metavar="N", help="Further sweeps of each chain. Default: until converged.")
]
Folder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder for the results. Default: that of FIT, which they replace."),
]
_Precision = Annotated[
    float | None, typer.Option(metavar="ERROR", help="The Monte Carlo error wanted. Default: the fit's.")
]
_Memory = Annotated[
    float | None, typer.Option(metavar="GB", help="The budget for stored draws. Default: the fit's.")
]
_SHARED = {name: flag for name, flag in flags(ExtendOptions).items() if name not in ("precision", "memory")}


def extend(
    file: SavedFit,
    draws: _Draws = None,
    out: Folder = None,
    level: SavedLevel = None,
    precision: _Precision = None,
    memory: _Memory = None,
    **shared: Any,
) -> None:
    """Run a saved fit's chains for longer, and write coefficients.csv, fit.nc and report.html again."""
    options = given(precision=precision, memory=memory, **shared)
    what = "extended: fit again for longer"
    rewrite(
        file, out, level, what, lambda earlier: earlier.extend(draws, **options), options.get("checkpoint")
    )


def rewrite(
    file: Path,
    out: Path | None,
    level: float | None,
    what: str,
    change: Callable[[Any], Any],
    checkpoint: Path | None = None,
) -> None:
    """Write the results of a saved regression that has been changed. Another kind cannot be `what`."""
    from jdss.loading import load
    from jdss.regression.result import Fit

    if not isinstance(earlier := load(file), Fit):
        raise ValueError(f"{file} was not written by jdss fit, so it cannot be {what}")
    if out is None and file.name != "fit.nc":
        raise ValueError(f"name a folder with --out: the results of {file.name} could replace another fit's")
    folder = out or file.parent
    in_place = (replaced := (folder / "fit.nc").expanduser()).exists() and replaced.samefile(
        file.expanduser()
    )
    source = None if in_place else file
    conclude_run(
        folder, write_fit(folder, level_of(earlier, level), lambda: change(earlier), source, checkpoint)
    )


with_flags(extend, _SHARED)

"""`jdss extend`."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.options import ExtendOptions
from jdss.regression.command import conclude_run
from jdss.terminal.fitting import write_fit
from jdss.terminal.flags import SavedLevel, flags, level_of
from jdss.terminal.request import given

_Draws = Annotated[
    int | None, typer.Option(metavar="N", help="Further sweeps of each chain. Default: until converged.")
]
_Out = Annotated[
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
    file: Annotated[Path, typer.Argument(metavar="FIT", help="A saved fit, such as results/fit.nc.")],
    draws: _Draws = None,
    out: _Out = None,
    level: SavedLevel = None,
    precision: _Precision = None,
    memory: _Memory = None,
    **shared: Any,
) -> None:
    """Run a saved fit's chains for longer, and write coefficients.csv, fit.nc and report.html again."""
    from jdss.loading import load
    from jdss.regression.result import Fit

    earlier = load(file)
    if not isinstance(earlier, Fit):
        raise ValueError(
            f"{file} was not written by jdss fit, so it cannot be extended: fit again for longer"
        )
    if out is None and file.name != "fit.nc":
        raise ValueError(f"name a folder with --out: the results of {file.name} could replace another fit's")
    folder = out or file.parent
    options, replaced = given(precision=precision, memory=memory, **shared), (folder / "fit.nc").expanduser()
    in_place = replaced.exists() and replaced.samefile(file.expanduser())
    result = write_fit(
        folder,
        level_of(earlier, level),
        lambda: earlier.extend(draws, **options),
        None if in_place else file,
        options.get("checkpoint"),
    )
    conclude_run(folder, result)


_own = list(inspect.signature(extend).parameters.values())[:-1]
extend.__annotations__ |= {name: flag.annotation for name, flag in _SHARED.items()}
vars(extend)["__signature__"] = inspect.Signature([*_own, *_SHARED.values()])

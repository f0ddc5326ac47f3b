"""`jdss static` and `jdss prior`."""

import tomllib
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.options import StaticOptions
from jdss.terminal.fitting import conclude, fit_and_write
from jdss.terminal.flags import Level, Out, table_command
from jdss.terminal.request import Request

SHRINKAGE = "ridge, student-t, bayesian-lasso or normal-gamma-shrinkage"
_ANY = f"nmig, ssvs, laplace, normal-gamma, laplace-t, conjugate, {SHRINKAGE}."
Hyper = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="A hyperparameter, such as tau=2 or 'scale={Gamma=[1,2]}'."),
]
Noise = Annotated[float | None, typer.Option(metavar="X", help="The noise variance, if it is known.")]


@partial(table_command, StaticOptions)
def static(
    request: Request,
    *,
    prior: Annotated[str, typer.Option(metavar="NAME", help=_ANY)] = "nmig",
    hyper: Hyper = None,
    noise_variance: Noise = None,
    out: Out = Path("results"),
    level: Level = 0.9,
) -> None:
    """Fit constant coefficients to a table, and write coefficients.csv, fit.nc and report.html."""
    from jdss.static.api import fit_static

    def fitter(y: str, table: Any, options: dict[str, Any]) -> Any:
        return fit_static(
            y, table, prior=chosen_prior(prior, hyper), noise_variance=noise_variance, **options
        )

    result = fit_and_write(request, out, level, fitter)

    from jdss.static.report import computation, findings

    conclude(out, result, findings(result, level), computation(result))


def prior(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help=_ANY)],
    hyper: Hyper = None,
    at: Annotated[float, typer.Option(metavar="X", help="Where to evaluate the density.")] = 0.0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .png file for a plot.")] = None,
) -> None:
    """Give the variance, kurtosis and density of static priors, and plot them."""
    from jdss.data.write.export import atomic
    from jdss.results.style import as_png
    from jdss.static.plots import plot_priors

    if out is not None and out.suffix.lower() != ".png":
        raise ValueError(f"--out must name a .png file, not {out}")
    laws = [chosen_prior(name, hyper) for name in names]
    for name, law in zip(names, laws, strict=True):
        typer.echo(
            f"{name}: variance {law.variance:.6g}, excess kurtosis {law.excess_kurtosis:.6g}, "
            f"density {law.density(at):.6g} at {at:g}"
        )
    if out is not None:
        with atomic(out) as draft:
            draft.write_bytes(as_png(plot_priors(*laws)))
        typer.echo(f"Wrote {out}")


def chosen_prior(given: str | dict[str, Any], hyper: list[str] | None) -> Any:
    """From a name or a configuration's `[prior]`, and the changes in `--hyper`."""
    from jdss.core.plain import arguments_of
    from jdss.static.model import static_prior

    changes: dict[str, Any] = dict(given) if isinstance(given, dict) else {"name": given}
    base = static_prior(changes.pop("name", "nmig"))
    for setting in hyper or ():
        try:
            changes |= tomllib.loads(setting)
        except tomllib.TOMLDecodeError:
            raise ValueError(
                f"a hyperparameter is written KEY=VALUE, such as scale=2, not {setting!r}"
            ) from None
    return type(base)(**vars(base) | arguments_of(type(base), changes))


COMMANDS = [static, prior]

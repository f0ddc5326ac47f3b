"""`jdss static`, `jdss mode` and `jdss prior`."""

import tomllib
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import jdss
from jdss.cli.console import print_notes
from jdss.cli.files import reserve
from jdss.cli.fit import conclude, fit_and_write
from jdss.cli.options import MODEL, RUN, Level, Out, table_command
from jdss.cli.request import Request

_SHRINKAGE = "ridge, student-t, bayesian-lasso or normal-gamma-shrinkage"
_ANY = f"nmig, ssvs, laplace, normal-gamma, laplace-t, conjugate, {_SHRINKAGE}."
Hyper = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="A hyperparameter, such as tau=2 or 'scale={Gamma=[1,2]}'."),
]
Noise = Annotated[float | None, typer.Option(metavar="X", help="The noise variance, if it is known.")]


@partial(table_command, without=("volatility", "errors", "constant", "sampler"))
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

    def fitter(y: str, table: Any, options: dict[str, Any]) -> Any:
        return jdss.fit_static(y, table, prior=_prior(prior, hyper), noise_variance=noise_variance, **options)

    result = fit_and_write(request, out, level, fitter)

    from jdss.results.static_report import computation, findings

    conclude(out, result, findings(result, level), computation(result))


@partial(table_command, without=(RUN | MODEL).keys() - {"standardize"})
def mode(
    request: Request,
    *,
    prior: Annotated[str, typer.Option(metavar="NAME", help=f"{_SHRINKAGE}.")] = "bayesian-lasso",
    hyper: Hyper = None,
    noise_variance: Noise = None,
    penalty: Annotated[
        float | None, typer.Option(metavar="X", help="Of ridge or the lasso. Default: cross-validated.")
    ] = None,
    per_coefficient: Annotated[bool, typer.Option(help="Cross-validate a penalty for each.")] = False,
    folds: Annotated[int, typer.Option(metavar="N", help="The folds of the cross-validation.")] = 5,
    path: Annotated[bool, typer.Option(help="Also write the lasso's whole path to path.csv.")] = False,
    out: Out = Path("results"),
) -> None:
    """Find a posterior mode, such as the lasso or ridge estimate, and write mode.csv."""
    from jdss.api.mode_tables import ModeProblem
    from jdss.data.design import build_design
    from jdss.data.export import write_files

    y, table, options = request.load()
    standardize = options.pop("standardize", True)
    design = build_design(y, table, **options)
    print_notes(design.notes)
    problem, law = ModeProblem.of(design, standardize), _prior(prior, hyper)
    outputs = reserve(out, ["mode.csv", *["path.csv"] * path], request.file, outdated=["path.csv"])
    files = {"path.csv": problem.path(law)} if path else {}
    result = problem.mode(law, noise_variance, penalty, per_coefficient, folds)
    with outputs.writing() as folder:
        write_files(folder, files | {"mode.csv": result})
    typer.echo(result.to_string(float_format="{:.4g}".format, index_names=False, max_rows=40, na_rep=""))
    typer.echo(f"Wrote mode.csv{' and path.csv' * path} to {out}")


def prior(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help=_ANY)],
    hyper: Hyper = None,
    at: Annotated[float, typer.Option(metavar="X", help="Where to evaluate the density.")] = 0.0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .png file for a plot.")] = None,
) -> None:
    """Give the variance, kurtosis and density of static priors, and plot them."""
    from jdss.data.export import atomic
    from jdss.results.plots_style import as_png
    from jdss.results.static_plots import plot_priors

    if out is not None and out.suffix.lower() != ".png":
        raise ValueError(f"--out must name a .png file, not {out}")
    laws = [_prior(name, hyper) for name in names]
    for name, law in zip(names, laws, strict=True):
        typer.echo(
            f"{name}: variance {law.variance:.6g}, excess kurtosis {law.excess_kurtosis:.6g}, "
            f"density {law.density(at):.6g} at {at:g}"
        )
    if out is not None:
        with atomic(out) as draft:
            draft.write_bytes(as_png(plot_priors(*laws)))
        typer.echo(f"Wrote {out}")


def _prior(given: str | dict[str, Any], hyper: list[str] | None) -> Any:
    """From a name or a configuration's `[prior]`, and the changes in `--hyper`."""
    from jdss.models.static import static_prior
    from jdss.results.storage_specs import arguments_of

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

"""`jdss mode` and `jdss process-mode`."""

import textwrap
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.options import ModeOptions
from jdss.static.command import SHRINKAGE, Hyper, Noise, chosen_prior
from jdss.terminal.console import print_notes
from jdss.terminal.files import reserve
from jdss.terminal.flags import Out, table_command
from jdss.terminal.request import Request, given


def _number(text: str) -> Any:
    return typer.Option(metavar="X", help=text)


@partial(table_command, ModeOptions, without=["prior"])
def process_mode(
    request: Request,
    *,
    persistence: Annotated[float | None, _number("The slab's autocorrelation.")] = None,
    innovation: Annotated[float | None, _number("The variance of its change in one period.")] = None,
    spike_variance: Annotated[float | None, _number("The variance of a coefficient that is off.")] = None,
    share: Annotated[float | None, _number("The prior chance of being on.")] = None,
    spike: Annotated[str | None, typer.Option(metavar="NAME", help="normal (default) or laplace.")] = None,
    noise_variance: Noise = None,
    max_steps: Annotated[int | None, typer.Option(metavar="N", help="The cap on steps.")] = None,
    out: Out = Path("results"),
) -> None:
    """Find switching coefficient paths fast, as the spike-and-slab process's mode, and write paths.csv."""
    from jdss.data.write.export import write_csv
    from jdss.modes.process_fit import fit_process_mode
    from jdss.priors.process import SpikeSlabProcess

    hyper = given(
        persistence=persistence,
        innovation=innovation,
        spike_variance=spike_variance,
        share=share,
        spike=spike,
    )
    prior = SpikeSlabProcess(**hyper)
    y, table, options = request.load()
    options |= given(noise_variance=noise_variance, max_steps=max_steps)
    outputs = reserve(out, ["paths.csv"], request.file)
    result = fit_process_mode(y, table, prior=prior, **options)
    with outputs.writing() as folder:
        write_csv(result.to_frame(), folder / "paths.csv")
    print_notes(result.design.notes)
    typer.echo(textwrap.fill(repr(result), 100))
    if len(summary := result.summary()):
        typer.echo(summary.to_string(float_format="{:.4g}".format, index_names=False, max_rows=40))
    typer.echo(f"Wrote paths.csv to {out}")


@partial(table_command, ModeOptions, without=["exempt"])
def mode(
    request: Request,
    *,
    prior: Annotated[str, typer.Option(metavar="NAME", help=f"{SHRINKAGE}.")] = "bayesian-lasso",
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
    from jdss.data.design import build_design
    from jdss.data.write.export import write_files
    from jdss.modes.tables import ModeProblem

    y, table, options = request.load()
    standardize = options.pop("standardize", True)
    design = build_design(y, table, **options).known()
    print_notes(design.notes)
    problem, law = ModeProblem.of(design, standardize), chosen_prior(prior, hyper)
    outputs = reserve(out, ["mode.csv", *["path.csv"] * path], request.file, outdated=["path.csv"])
    files = {"path.csv": problem.path(law)} if path else {}
    result = problem.mode(law, noise_variance, penalty, per_coefficient, folds)
    with outputs.writing() as folder:
        write_files(folder, files | {"mode.csv": result})
    typer.echo(result.to_string(float_format="{:.4g}".format, index_names=False, max_rows=40, na_rep=""))
    typer.echo(f"Wrote mode.csv{' and path.csv' * path} to {out}")


COMMANDS = [mode, process_mode]

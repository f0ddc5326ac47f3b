"""`jdss process-mode`."""

import textwrap
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from jdss.cli.console import print_notes
from jdss.cli.files import reserve
from jdss.cli.options import MODEL, RUN, Out, table_command
from jdss.cli.request import Request, given
from jdss.cli.static import Noise


def _number(text: str) -> Any:
    return typer.Option(metavar="X", help=text)


@partial(table_command, without=(RUN | MODEL).keys() - {"standardize", "exempt"})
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
    from jdss.api.process_mode_fit import fit_process_mode
    from jdss.data.export import write_csv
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

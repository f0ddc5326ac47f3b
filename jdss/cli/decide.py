"""`jdss decide`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from jdss.terminal.console import complain, figures
from jdss.terminal.flags import SavedLevel, level_of


def decide(
    file: Annotated[Path, typer.Argument(metavar="FIT", help="A saved fit, static or dynamic.")],
    predictor: Annotated[str, typer.Argument(metavar="PREDICTOR", help="Whose coefficient to judge.")],
    time: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="For a dynamic fit. Default: the last period.")
    ] = None,
    lower: Annotated[float, typer.Option(metavar="X", help="Test that it is at least this.")] = -math.inf,
    upper: Annotated[float, typer.Option(metavar="X", help="Test that it is at most this.")] = math.inf,
    a0: Annotated[float, typer.Option(metavar="LOSS", help="The loss of wrongly rejecting.")] = 1.0,
    a1: Annotated[float, typer.Option(metavar="LOSS", help="The loss of wrongly accepting.")] = 1.0,
    null: Annotated[float | None, typer.Option(metavar="X", help="A point null, for Savage-Dickey.")] = None,
    level: SavedLevel = None,
) -> None:
    """Give one coefficient's estimate and credible regions, and test hypotheses on it."""
    from jdss.loading import load
    from jdss.static.result import StaticFit

    fit = load(file)
    level = level_of(fit, level)
    if time is not None and isinstance(fit, StaticFit):
        raise ValueError("a static fit has the same coefficients in every period: leave out --time")
    marginal = fit.marginal(predictor) if time is None else fit.marginal(predictor, time)
    low, high = marginal.interval(level)
    written = figures(high - low)

    def span(start: float, end: float) -> str:
        return f"{written(start)} to {written(end)}"

    lines = {
        "posterior mean": written(marginal.mean),
        f"{100 * level:g}% equal-tailed": span(low, high),
        f"{100 * level:g}% highest-density": " and ".join(
            span(*ends) for ends in marginal.highest_density(level)
        ),
    }
    if (lower, upper) != (-math.inf, math.inf):
        decision = marginal.test(lower, upper, a0, a1)
        lines[f"hypothesis {span(lower, upper)}"] = "accept" if decision.accept else "reject"
        lines["probability"] = f"{decision.probability:.4g}, accepted from {decision.threshold:.4g}"
        lines["posterior odds"] = f"{marginal.odds(lower, upper):.4g}"
        lines["Bayes factor"] = f"{marginal.bayes_factor(lower, upper):.4g}"
    if null is not None:
        lines[f"Bayes factor for exactly {null:g}"] = f"{marginal.savage_dickey(null):.4g}"
    if not fit.converged:
        complain("warning", f"the fit has {fit.advice()}")
    for name, value in lines.items():
        typer.echo(f"{name}: {value}")

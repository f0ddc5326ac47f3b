"""Plots of a fit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jdss.data.columns import require_known, runs
from jdss.data.design import INTERCEPT
from jdss.data.inputs import as_names
from jdss.options import Names
from jdss.regression.posterior import Posterior
from jdss.results.axes import scale_axis
from jdss.results.style import (
    COLOURS,
    FONT_SIZE,
    GREY,
    draw_band,
    new_figure,
    new_panels,
    probability_map,
    set_caption,
    set_title,
    time_axis,
)
from jdss.results.wording import SHRUNK, SIZEABLE, SWITCHED, Wording

KINDS = ("paths", "relevance", "inclusion", "traces", "volatility", "fitted", "residuals")
_FEW = 6  # up to this many predictors are all shown
_NEGLIGIBLE = 0.1  # the peak relevance below which a predictor gets no panel
_MOST_PANELS, _MOST_ROWS, _MOST_TRACES = 8, 30, 5


def plot(fit: Posterior, kind: str, predictors: Names | None, level: float) -> Figure:
    """`Fit.plot` describes the arguments."""
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}; name columns in predictors=")
    names = None if predictors is None else as_names(predictors)
    if names == []:
        raise ValueError("predictors is empty: name at least one, or leave it out for the most relevant")
    require_known(names or (), fit.design.names)
    if kind == "paths":
        return _paths(fit, names or _leading(fit, _MOST_PANELS), level)
    if kind in ("relevance", "inclusion"):
        return _relevance(fit, names or ranked(fit)[:_MOST_ROWS])
    if kind == "traces":
        return _traces(fit, names or _to_trace(fit))
    if kind == "residuals":
        return _residuals(fit)
    return _volatility(fit, level) if kind == "volatility" else _fitted(fit)


def wording(fit: Posterior) -> Wording:
    return SWITCHED if fit.selects else SHRUNK


def ranked(fit: Posterior) -> list[str]:
    """By average plus peak relevance, so that one clear spell outranks a lasting doubt."""
    relevance = fit.relevance.to_numpy()
    return fit.predictors[np.argsort(-relevance.mean(0) - relevance.max(0), kind="stable")].tolist()


def _leading(fit: Posterior, most: int) -> list[str]:
    count = len(fit.predictors)
    if count > _FEW:
        count = max(2, int((fit.relevance.max() >= _NEGLIGIBLE).sum()))
    return ranked(fit)[: min(count, most)]


def _to_trace(fit: Posterior) -> list[str]:
    """Those that have not converged come first."""
    failed = fit.predictors[~fit.verdict.passed[:-1]]
    names = [name for name in ranked(fit) if name in failed] + _leading(fit, _MOST_TRACES)
    return list(dict.fromkeys(names))[:_MOST_TRACES]


def _paths(fit: Posterior, names: list[str], level: float) -> Figure:
    figure, panels = new_panels(len(names), 1.7)
    probable = fit.relevance.to_numpy().T > 0.5
    for axes, name in zip(panels, names, strict=True):
        j = fit.predictors.get_loc(name)
        x = time_axis(axes, fit.design.y.index, 7)
        _, lower, upper = fit.spread(j, level)
        draw_band(axes, x, lower, upper)
        axes.axhline(0, color=GREY, lw=0.6)
        axes.plot(x, fit.means["beta"][j], color=COLOURS[0], lw=1.5)
        spells = [(start - 0.5, stop - start) for start, stop in runs(probable[j])]
        axes.broken_barh(spells, (0, 0.03), transform=axes.get_xaxis_transform(), color=COLOURS[4], lw=0)
        axes.margins(y=0.1)
        axes.set_xlim(x[0], x[-1])
        set_title(axes, fit.design.units.label(name), 55)
        if name == INTERCEPT:
            scale_axis(axes.yaxis, fit.design.units, fit.design.y.name)
    set_caption(
        figure,
        f"Posterior mean and {100 * level:g}% band. The orange bar marks periods when the coefficient is "
        f"{wording(fit).probably}.",
    )
    return figure


def _relevance(fit: Posterior, names: list[str]) -> Figure:
    values = fit.relevance[names].to_numpy().T
    labels, longest = [*map(fit.design.units.label, names)], 45 if fit.design.units.codes else 30
    figure, axes = probability_map(values, labels, fit.design.y.index, longest, 0.35 * (not fit.selects))
    shown = "" if len(names) == len(fit.predictors) else f", for {len(names)} of {len(fit.predictors):,}"
    set_title(axes, f"Probability that each {wording(fit).subject} is {wording(fit).state}{shown}")
    if not fit.selects:
        fixed = "\nAn intercept or an exempt predictor counts as sizeable throughout."
        set_caption(figure, f"Sizeable: {SIZEABLE}.{fixed}")
    return figure


def _traces(fit: Posterior, names: list[str]) -> Figure:
    beta, variance = fit.draws["beta"][: len(COLOURS)], fit.draws["sigma2"][: len(COLOURS)]
    every = -(-beta.shape[1] // 300)
    kept = np.arange(beta.shape[1])[::every]
    traces = [("noise standard deviation", np.sqrt(np.atleast_3d(variance)[:, ::every]).mean(2))]
    traces += [(name, beta[:, ::every, fit.predictors.get_loc(name)].mean(2)) for name in names]
    figure, panels = new_panels(len(traces), 1.4)
    for axes, (name, chains) in zip(panels, traces, strict=True):
        for chain, colour in zip(chains, COLOURS, strict=False):
            axes.plot(kept, chain, "-" if len(kept) > 1 else "o", color=colour, lw=0.6, alpha=0.75)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        set_title(axes, fit.design.units.label(name), 55)
    set_caption(figure, "Average over periods, by stored draw, in one colour for each chain.")
    return figure


def _over_time(fit: Posterior, title: str) -> tuple[Figure, Axes, np.ndarray]:
    """For lines in the response's units."""
    figure, grid = new_figure(height=2.6)
    set_title(grid[0, 0], title)
    scale_axis(grid[0, 0].yaxis, fit.design.units, fit.design.y.name)
    return figure, grid[0, 0], time_axis(grid[0, 0], fit.design.y.index, 12)


def _volatility(fit: Posterior, level: float) -> Figure:
    table = fit.volatility(level)
    measure = "Scale" if fit.specification.errors else "Standard deviation"
    figure, axes, x = _over_time(fit, f"{measure} of the noise, with a {100 * level:g}% band")
    draw_band(axes, x, table["lower"], table["upper"])
    axes.plot(x, table["mean"].to_numpy(), color=COLOURS[0], lw=1.5)
    axes.set_ylim(0, 1.1 * table["upper"].max())
    return figure


def _fitted(fit: Posterior) -> Figure:
    y = fit.design.y
    figure, axes, x = _over_time(fit, fit.design.units.label(y.name))
    axes.plot(x, y.to_numpy(), ".", color=GREY, ms=3.5, label="observed")
    axes.plot(x, fit.fitted.to_numpy(), color=COLOURS[0], lw=1.3, label="fitted")
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=FONT_SIZE, borderpad=0
    )
    return figure


def _residuals(fit: Posterior) -> Figure:
    figure, grid = new_figure(height=2.4)
    axes = grid[0, 0]
    axes.axhspan(-2, 2, color=COLOURS[0], alpha=0.1, lw=0)
    axes.plot(time_axis(axes, fit.design.y.index, 12), fit.residuals.to_numpy(), ".", color=COLOURS[0], ms=4)
    set_title(axes, "One-step errors, in their own standard deviations")
    return figure

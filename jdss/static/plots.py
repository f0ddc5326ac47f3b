"""Plots of static priors and posteriors."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jdss.core.checks import require_positive
from jdss.results.style import COLOURS, FONT_SIZE, GREY, new_figure, set_caption, set_title
from jdss.static.model import static_prior
from jdss.static.posterior import Posterior


def plot_priors(*priors: Any, limit: float | None = None) -> Figure:
    """The densities of static priors, given as objects or names, on a plain and a logarithmic scale.

    The axis runs to ± `limit`: by default four standard deviations of the widest that has a variance.
    """
    if not priors:
        raise ValueError("name at least one prior to plot")
    laws = [static_prior(prior) for prior in priors]
    if limit is None:
        limit = 4 * max((law.variance**0.5 for law in laws if law.variance < np.inf), default=1.0)
    require_positive("limit", limit)
    beta = np.linspace(-limit, limit, 400)  # an even count steps over a pole at zero
    figure, grid = new_figure(1, 2)
    for i, law in enumerate(laws):
        name = getattr(law, "law", None) or getattr(law, "mixing", "conjugate")
        label = f"{name}: variance {law.variance:.3g}, excess kurtosis {law.excess_kurtosis:.3g}"
        density = law.density(beta)
        for axes in grid.flat:
            axes.plot(beta, density, color=COLOURS[i % len(COLOURS)], lw=1.4, label=label)
    grid[0, 1].set_yscale("log")
    set_title(grid[0, 0], "Prior density")
    set_title(grid[0, 1], "The tails, on a logarithmic scale")
    legend = grid[0, 0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=2, frameon=False, fontsize=FONT_SIZE)
    return figure


def plot_marginals(fit: Posterior, names: list[str], level: float) -> Figure:
    columns = min(3, len(names))
    rows = -(-len(names) // columns)
    figure, grid = new_figure(rows, columns, height=0.5 + 1.6 * rows)
    for spare in grid.flat[len(names) :]:
        spare.remove()
    for axes, name in zip(grid.flat, names, strict=False):
        draws, marginal = (
            fit.draws["beta"][:, :, fit.design.names.index(name)].astype(float),
            fit.marginal(name),
        )
        axes.hist(
            draws.ravel(), 50, range=tuple(np.quantile(draws, [0.002, 0.998])), color=COLOURS[0], alpha=0.6
        )
        for ends in marginal.highest_density(level):
            axes.plot(ends, [0, 0], "|-", color=COLOURS[1], lw=3, clip_on=False)
        axes.axvline(marginal.mean, color=GREY, lw=1)
        axes.set_yticks([])
        axes.locator_params(axis="x", nbins=4)
        axes.spines["left"].set_visible(False)
        label = fit.design.units.label(name)
        set_title(axes, f"{label} ({fit.inclusion[name]:.0%} on)" if fit.selects else label, 44)
    caption = f"Posterior draws, their mean, and in orange the {100 * level:g}% highest-density region."
    set_caption(figure, caption)
    return figure

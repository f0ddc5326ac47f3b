"""Draw the 16 most relevant predictors of US inflation, under the configured prior and under NGAR."""

import tomllib
from pathlib import Path

import pandas as pd
from figures import add_legend, command_line, draw_path, panels, save, status

import jdss
from jdss.results.style import COLOURS, time_axis

ANNUAL_PERCENT = 400  # the response is a quarter's growth, as a fraction


def main(arguments=None):
    parser = command_line("example-inflation", __doc__)
    parser.add_argument("file", type=Path, help="a FRED-QD file, as published")
    parser.add_argument("--ngar-draws", type=int, default=20_000, help="the sweeps of each NGAR chain")
    given = parser.parse_args(arguments)
    options = tomllib.loads(given.config.read_text("utf-8"))
    del options["data"]
    table, y = jdss.read_table(given.file, codes=options.pop("codes")), options.pop("y")
    first = jdss.fit(y, table, **options)
    ngar = jdss.fit(y, table, **options | {"prior": "ngar", "draws": given.ngar_draws})
    fits = {options["prior"]: first, "ngar": ngar}
    names = first.relevance.mean().iloc[1:].nlargest(16).index  # the intercept is always on
    unit = ANNUAL_PERCENT * pd.DataFrame(first.design.matrix, columns=first.predictors).std()
    figure, grid = panels([f"{name}: {first.relevance[name].mean():.0%}" for name in names], 4, 1.45)
    for (prior, fit), colour in zip(fits.items(), COLOURS, strict=False):
        print(f"{prior}: {status(fit)}")
        lower, upper = (end * unit for end in fit.interval(0.9))
        for axes, name in zip(grid, names, strict=True):
            x = time_axis(axes, fit.coef.index, 5)
            draw_path(axes, x, fit.coef[name] * unit[name], (lower[name], upper[name]), colour, prior)
    relevance = {(prior, "relevance"): fit.relevance.mean() for prior, fit in fits.items()}
    effects = {(prior, "effect"): fit.coef.mean() * unit for prior, fit in fits.items()}
    print(pd.DataFrame(relevance | effects).loc[names].round(2))
    add_legend(figure)
    save(figure, given.out)


if __name__ == "__main__":
    main()

"""Draw the first replication of a study: the true paths, and their posterior means under each prior."""

from itertools import cycle

from figures import add_legend, command_line, draw_path, panels, save

import jdss
from jdss.results.style import COLOURS
from jdss.studies.grid import make_grid, read_settings
from jdss.studies.scores import score


def main(arguments=None):
    given = command_line("example-regression", __doc__).parse_args(arguments)
    cells = make_grid(read_settings(given.config)).cells
    cells = [cell for cell in cells if cell.seed == cells[0].seed]  # each prior, on the same data
    truth = cells[0].simulate()
    names = truth.relevant.sum().sort_values(ascending=False, kind="stable").index[:6]
    figure, grid = panels(names, 3, 1.9, sharey=True)
    for axes, name in zip(grid, names, strict=True):
        draw_path(axes, truth.beta.index, truth.beta[name], None, "black", "truth")
    for cell, colour, style in zip(cells, COLOURS, cycle(["-", "--", ":"]), strict=False):
        fit = jdss.fit(truth.y, truth.X, seed=cell.seed, **cell.case.options)
        scores = score(fit, truth, cell.case.level)
        print(
            cell.case.prior,
            *(f"{name} {value:.4g}" for name, value in scores.items() if value is not None),
            sep=", ",
        )
        lower, upper = fit.interval(cell.case.level)
        for axes, name in zip(grid, names, strict=True):
            band = (lower[name], upper[name]) if cell is cells[0] else None
            draw_path(axes, fit.coef.index, fit.coef[name], band, colour, cell.case.prior, style)
    add_legend(figure)
    save(figure, given.out)


if __name__ == "__main__":
    main()

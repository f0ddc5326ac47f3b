"""Fit a simulated Cholesky system, and draw the true and the estimated coefficients of its last equation."""

import tomllib

import numpy as np
from figures import add_legend, command_line, draw_path, panels, save

import jdss
from jdss.results.style import COLOURS


def divergence(true, estimate):
    """Kullback-Leibler, from N(0, true) to N(0, estimate), averaged over periods."""
    ratio = np.linalg.solve(estimate, true)
    return np.mean(np.trace(ratio, axis1=1, axis2=2) - true.shape[1] - np.linalg.slogdet(ratio)[1]) / 2


def main(arguments=None):
    given = command_line("example-cholesky", __doc__).parse_args(arguments)
    config = tomllib.loads(given.config.read_text("utf-8"))
    Y, beta, covariance = jdss.simulate_covariance(**config["simulate"])
    fit = jdss.fit_covariance(Y, **config["fit"])
    print(fit.summary().round(2))
    links = [(Y.columns[i], Y.columns[j]) for i, j in zip(*np.tril_indices(Y.shape[1], -1), strict=True)]
    true = beta[:, *np.tril_indices(Y.shape[1], -1)]
    error, chosen = fit.coef[links].to_numpy() - true, fit.relevance[links].to_numpy() > 0.5
    print(f"links: root mean square {np.sqrt(np.mean(true**2)):.3f}, error {np.sqrt(np.mean(error**2)):.3f}")
    found, false = chosen[true != 0].mean(), (true[chosen] == 0).mean()
    print(f"true positive rate {found:.2f}, false discovery rate {false:.2f}")
    constant = np.broadcast_to(Y.cov(), covariance.shape)
    for name, estimate in ("the fit", fit.covariance), ("the sample covariance", constant):
        print(f"divergence of {name}: {divergence(covariance, estimate):.2f}")

    *earlier, last = Y.columns
    equation = fit.equation(last)
    lower, upper = equation.interval(0.9)
    figure, grid = panels([f"{last} on {name}" for name in earlier], 3, 1.5, sharey=True)
    for j, (axes, name) in enumerate(zip(grid, earlier, strict=True)):
        draw_path(axes, Y.index, beta[:, -1, j], None, "black", "truth")
        band = lower[name], upper[name]
        draw_path(axes, Y.index, equation.coef[name], band, COLOURS[0], "posterior mean and 90% band")
    add_legend(figure)
    save(figure, given.out)


if __name__ == "__main__":
    main()

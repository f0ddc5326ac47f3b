"""The lasso against scikit-learn, compiled, in float64, with the same stopping rule on the duality gap."""

import timeit

import jax
import numpy as np
from sklearn.linear_model import Lasso, lasso_path

import jdss

jax.config.update("jax_enable_x64", True)


def simulate(rng, periods, predictors):
    """Neighbouring columns are correlated 0.5, and up to ten coefficients are not zero."""
    X = rng.normal(size=(periods, predictors))
    for j in range(1, predictors):
        X[:, j] = 0.5 * X[:, j - 1] + 0.75**0.5 * X[:, j]
    beta = np.zeros(predictors)
    count = min(10, predictors // 3)
    beta[rng.choice(predictors, count, replace=False)] = rng.normal(size=count)
    return X @ beta + rng.normal(size=periods), np.asfortranarray(X)


def gap(y, X, penalty, coef):
    residual = y - X @ coef
    dual = residual * min(1, penalty / 2 / np.abs(residual @ X).max())
    return (residual @ residual + penalty * np.abs(coef).sum() - 2 * dual @ y + dual @ dual) / 2 / (y @ y)


def race(label, ours, theirs, problems):
    repeats = int(np.clip(2 / timeit.timeit(theirs, number=1), 3, 50))
    gaps = [max(gap(*p, coef) for p, coef in zip(problems, run(), strict=True)) for run in (ours, theirs)]
    times = np.min([[timeit.timeit(run, number=1) for run in (ours, theirs)] for _ in range(repeats)], axis=0)
    print(
        f"{label}: jdss {1e3 * times[0]:.1f} ms, scikit-learn {1e3 * times[1]:.1f} ms, "
        f"ratio {times[1] / times[0]:.2f}; largest gaps {gaps[0]:.1e} and {gaps[1]:.1e}"
    )


def path(periods, predictors, tolerance):
    y, X = simulate(np.random.default_rng(0), periods, predictors)
    penalties, rows = 2 * np.abs(y @ X).max() * np.geomspace(1, 1e-3, 100), np.ascontiguousarray(X)
    race(
        f"path, {periods} x {predictors}, tolerance {tolerance:g}",
        lambda: jdss.lasso_path(y, rows, penalties, tolerance=tolerance).coef,
        lambda: lasso_path(X, y, alphas=penalties / (2 * periods), tol=tolerance, max_iter=10**6)[1].T,
        [(y, X, penalty) for penalty in penalties],
    )


def batch(periods, predictors, tolerance, penalty=10.0):
    rng = np.random.default_rng(0)
    problems = [(*simulate(rng, periods, predictors), penalty) for _ in range(1000)]
    ys, Xs, _ = map(np.stack, zip(*problems, strict=True))
    solve = jax.jit(jax.vmap(lambda y, X: jdss.lasso(y, X, penalty, tolerance=tolerance)))
    model = Lasso(penalty / (2 * periods), fit_intercept=False, tol=tolerance, max_iter=10**6)
    race(
        f"1,000 lassos, {periods} x {predictors}, tolerance {tolerance:g}",
        lambda: np.asarray(solve(ys, Xs)),
        lambda: [model.fit(X, y).coef_.copy() for y, X, _ in problems],
        problems,
    )


if __name__ == "__main__":
    for tolerance in (1e-4, 1e-8):
        path(240, 1000, tolerance)
        path(5000, 200, tolerance)
        batch(50, 10, tolerance)

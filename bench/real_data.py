"""The default fit on US data, beside least squares: python bench/real_data.py FRED-QD-FILE [PART ...]."""

import argparse
import warnings

import numpy as np
import pandas as pd
from common import print_machine, r_has, r_seconds, timed

import jdss

DATES = ["1975Q1", "1981Q1", "1996Q1"]


def macro(rate):
    levels = jdss.read_table(given.file, transform=False)
    inflation = 100 * np.log(levels["GDPCTPI"]).diff(4)
    return pd.DataFrame({"inflation": inflation, "unemployment": levels["UNRATE"], "rate": levels[rate]})


def least_squares(y, X):
    X = np.column_stack([np.ones(len(X)), X])
    coefficients = np.linalg.lstsq(X, y)[0]
    return coefficients, y - X @ coefficients


def var_by_least_squares():
    Y = macro("TB3MS")["1962Q3":"2001Q3"]
    return Y, *least_squares(Y.to_numpy()[2:], np.hstack([Y[1:-1], Y[:-2]]))


def var():
    Y, coefficients, _ = var_by_least_squares()
    first = timed(jdss.fit_var, Y, lags=2, seed=1, progress=False)[1]
    fit, seconds = timed(jdss.fit_var, Y, lags=2, progress=False)
    response = fit.impulse_responses(DATES, 12, shock="unit").median[:, 12, :2, 2]
    print(f"VAR(2): {fit.explosive.mean():.0%} explosive, converged {fit.converged}, {seconds:.0f} CPU s")
    second = np.diag(fit.lag_matrices[:, 1].mean(0))
    print(f"  second own lags {second.round(2)}; by least squares {np.diag(coefficients[4:]).round(2)}")
    print(f"  12 quarters after a unit rate shock in {', '.join(DATES)}:")
    print(f"  inflation {response[:, 0].round(2)}, unemployment {response[:, 1].round(2)}")
    print(f"  the first fit in this process: {first:.0f} CPU s")
    if r_has("bvarsv"):  # it spends the first 40 quarters on its prior
        print(f"  bvarsv's default run: {r_seconds('bvarsv.R', text=Y.to_csv(index=False)):.0f} CPU s")


def simulated_var():
    Y, coefficients, residuals = var_by_least_squares()
    root, slopes = np.linalg.cholesky(np.cov(residuals.T)), coefficients[1:].T
    truth = [np.zeros((3, 3)), root / np.diag(root)]
    for _ in range(20):
        truth.append(slopes @ np.vstack([truth[-1], truth[-2]]))
    truth, covered = np.array(truth[2:]), []
    for seed in range(10):
        rows, rng = [*Y.to_numpy()[:2]], np.random.default_rng(seed)
        for shock in rng.normal(size=(len(Y) - 2, 3)) @ root.T:
            rows.append(coefficients[0] + slopes @ np.append(rows[-1], rows[-2]) + shock)
        fit = jdss.fit_var(pd.DataFrame(rows, Y.index, Y.columns), lags=2, seed=seed, progress=False)
        bands = fit.impulse_responses(DATES, 20, shock="unit")
        covered.append(((bands.lower[:, 1:] <= truth) & (truth <= bands.upper[:, 1:])).mean((1, 2, 3)))
    print(f"data from that VAR: 90% bands cover {np.mean(covered, 0).round(2)} of the responses, by date")


def taylor():
    table = macro("FEDFUNDS")
    table = table.assign(rate_lag1=table["rate"].shift())["1960Q1":"2007Q4"]
    y, X = table.pop("rate"), table
    fit, (coefficients, residuals) = jdss.fit(y, X, progress=False), least_squares(y.to_numpy(), X)
    print(f"Taylor rule: converged {fit.converged} in {fit.settings['sweeps']:,} sweeps")
    print(f"  residual sd {(y - fit.fitted).std():.2f}; by least squares {residuals.std():.2f}")
    print(
        f"  mean coefficients {fit.coef.mean().to_numpy().round(2)}; by least squares {coefficients.round(2)}"
    )


def placebo():
    inflation, peaks = macro("TB3MS")["inflation"].dropna(), []
    for seed in range(10):
        shocks = pd.DataFrame(np.random.default_rng(seed).normal(size=(len(inflation) + 50, 6)))
        idle = shocks.ewm(alpha=0.1, adjust=False).mean()[50:].set_axis(inflation.index).add_prefix("idle")
        table = idle.assign(inflation=inflation)
        fit = jdss.fit("inflation", table, horizon=4, own_lags=2, seed=seed, progress=False)
        peaks.append(fit.inclusion.filter(like="idle").max(axis=None))
    print(f"placebo: the highest inclusion of six unrelated series, by seed, {np.round(peaks, 2)}")


def panel():
    table = jdss.read_table(given.file)
    for seed in range(3):
        for response in "UNRATE", "GDPCTPI", "GDPC1":
            options = {"lags": 1, "own_lags": 2, "missing": "drop", "seed": seed, "progress": False}
            fit, seconds = timed(lambda r=response, options=options: jdss.fit(r, table, **options))
            print(f"{fit}: {seconds:.0f} CPU s, {'converged' if fit.converged else fit.unconverged}")
            print(f"  {fit.inclusion.max().nlargest(7)[1:].round(2).to_dict()}", flush=True)


parts = {part.__name__.replace("_", "-"): part for part in (var, simulated_var, taylor, placebo, panel)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file")
parser.add_argument("parts", nargs="*", choices=parts)
given = parser.parse_args()

warnings.simplefilter("ignore", jdss.ConvergenceWarning)
print_machine()
for name in given.parts or parts:
    parts[name]()

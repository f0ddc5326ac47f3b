"""Forecasts and hedges on real data, and what they cost. Each part is one command:

python bench/real_time.py forecasts FRED-QD-FILE [RESPONSE ...]
python bench/real_time.py costs FRED-QD-FILE
python bench/real_time.py var FRED-QD-FILE
python bench/real_time.py hedges INDUSTRIES-FILE FACTORS-FILE [INDUSTRY ...]
python bench/real_time.py probit
"""

import sys
import warnings

import numpy as np
import pandas as pd
from common import print_machine, switching, timed

import jdss

GROWTH = ["GDPC1", "GDPCTPI", "HOUST", "OILPRICEx", "M2REAL", "S&P 500"]
INDUSTRIES = ["Food", "Drugs", "Chems", "Mach", "Oil", "Util", "Telcm", "Chips", "Rtail", "Banks"]


def regression(file, response):
    """On two of its own lags and one of nine other series."""
    levels = jdss.read_table(file, transform=False)
    changes, spreads = levels[["UNRATE", "FEDFUNDS"]].diff(), levels[["GS10TB3Mx", "BAA10YM"]]
    table = pd.concat([400 * np.log(levels[GROWTH]).diff(), changes, spreads], axis=1)
    y = table.pop(response)
    X = table.shift().assign(own_lag1=y.shift(), own_lag2=y.shift(2))
    return y["1960Q1":"2024Q4"], X["1960Q1":"2024Q4"]


def forecasts(file, *responses):
    for name in responses or ("GDPC1", "GDPCTPI", "UNRATE", "FEDFUNDS"):
        options = {"start": "2010Q1", "seed": 1, "progress": False}
        scores, seconds = timed(jdss.backtest, *regression(file, name), **options)
        kept = scores[scores.index.year != 2020]
        print(
            f"{name}: log score {kept['log_score'].sum():.1f}, {kept['converged'].mean():.0%} converged, "
            f"sweeps {scores['sweeps'].median():.0f} to {scores['sweeps'].max()}, {seconds:.0f} CPU s"
        )


def costs(file):
    y, X = (part[:"2019Q4"] for part in regression(file, "GDPC1"))
    jdss.track(y, X, start=-3, progress=False)  # compiles
    earlier = [jdss.fit(y[:-1], X[:-1], seed=seed, progress=False) for seed in range(3)]
    fresh = np.mean([timed(jdss.fit, y, X, seed=seed, progress=False)[1] for seed in range(3)])
    update = np.mean([timed(fit.update, y[-1:], X[-1:], progress=False)[1] for fit in earlier])
    track = timed(jdss.track, y, X, start=-60, progress=False)[1]
    print(
        f"a fit: {fresh:.1f} CPU s; in fits, an update {update / fresh:.2f}, 60 origins {track / fresh:.1f}"
    )


def var(file):
    levels = jdss.read_table(file, transform=False)
    growth = 400 * np.log(levels[["GDPC1", "PCECC96", "GPDIC1", "HOANBS", "COMPRNFB", "GDPCTPI"]]).diff()
    Y = growth.assign(FEDFUNDS=levels["FEDFUNDS"])["1960Q1":"2019Q4"]
    fit, seconds = timed(jdss.fit_var, Y, 4, warmup=150, draws=250, progress=False)
    print(f"a VAR(4) of seven series: {seconds:.0f} CPU s, converged {fit.converged}")
    dates, signs = ["1975Q1", "1981Q1", "1996Q1"], {"policy": {"FEDFUNDS": 1, "GDPCTPI": -1, "GDPC1": -1}}
    analyses = {
        "responses": lambda: fit.impulse_responses(dates),
        "with signs": lambda: fit.impulse_responses(dates, signs=signs, horizons=3),
        "variance shares": lambda: fit.variance_decomposition(dates),
        "history": fit.historical_decomposition,
        "connectedness": fit.connectedness,
        "conditional forecast": lambda: fit.forecast(8, given={"FEDFUNDS": [2, 2]}).to_frame(),
    }
    print(", ".join(f"{name} {timed(call)[1]:.1f} s" for name, call in analyses.items()))
    short = {"chains": 1, "warmup": 300, "draws": 60, "progress": False}
    result, seconds = timed(jdss.compare, Y, system="var", lags=4, start="2010Q1", **short)
    print(result.table().round(2).to_string(), f"{seconds:.0f} CPU s", sep="\n")


def hedges(industries, factors, *names):
    """The root mean square of next month's excess return, less its factors' at the betas known now."""
    table = jdss.join([jdss.read_table(industries), X := jdss.read_table(factors)]).loc[X.index]
    X, rows = X.drop(columns="RF"), {}
    for name in names or INDUSTRIES:
        y = table[name] - table["RF"]
        track = jdss.track(y, X, start=-121, chains=2, draws=60, progress=False)
        betas = {"jdss": track.coef[X.columns].to_numpy()[:-1]}
        for window in (60, 240):
            samples = (slice(stop - window, stop) for stop in range(len(y) - 120, len(y)))
            betas[window] = [np.linalg.lstsq(X[s].assign(one=1.0), y[s])[0][:-1] for s in samples]
        rows[name] = {
            key: np.sqrt(np.mean((y[-120:] - (X[-120:] * np.array(b)).sum(axis=1)) ** 2))
            for key, b in betas.items()
        }
        print(name, {key: round(float(e), 3) for key, e in rows[name].items()})
    errors = pd.DataFrame(rows).T
    print(
        f"below the 60-month window in {(errors['jdss'] < errors[60]).sum()}; means",
        errors.mean().round(3).to_dict(),
    )


def probit():
    from sklearn.linear_model import LogisticRegressionCV

    for seed in (301, 302, 303):
        y, X, _ = switching(seed, 240, 10)
        y, lasso = 1.0 * (y > 0), 0.0
        for t in range(200, 240):
            peer = LogisticRegressionCV(l1_ratios=[1], solver="newton-cd", scoring="neg_log_loss")
            lasso += peer.fit(X[:t], y[:t]).predict_log_proba(X[t : t + 1])[0, int(y[t])]
        ours = jdss.backtest(y, X, family="probit", start=200, progress=False)
        print(
            f"log score {ours.log_score.sum():.1f}, lasso {lasso:.1f}; {ours.converged.mean():.0%} converged"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", jdss.ConvergenceWarning)
    print_machine()
    {part.__name__: part for part in (forecasts, costs, var, hedges, probit)}[sys.argv[1]](*sys.argv[2:])

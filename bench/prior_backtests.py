"""One-step forecasts under each prior: python bench/prior_backtests.py FILE RESPONSE [PRIOR ...].

The last 40 periods are forecast with normal errors, refitting at each. The predictors must be lagged
already. Every refit has the same number of sweeps, so the table also says how many had converged by then.
"""

import sys
from functools import partial

from common import print_machine, timed

import jdss
from jdss.priors.registry import PRIORS

ORIGINS = 40
OPTIONS = {"errors": "normal", "chains": 2, "draws": 1000, "progress": False}

if __name__ == "__main__":
    print_machine()
    file, response, *priors = sys.argv[1:]
    data = jdss.read_table(file)
    backtest = partial(jdss.backtest, response, data, start=len(data) - ORIGINS, **OPTIONS)
    print("| prior | log score | CRPS | RMSE | converged | CPU seconds |")
    for prior in priors or PRIORS:
        scores, seconds = timed(partial(backtest, prior=prior))
        mean = scores[["crps", "squared_error", "converged"]].mean()
        print(
            f"| `{prior}` | {scores.log_score.sum():.1f} | {mean.crps:.3f} | {mean.squared_error**0.5:.2f} "
            f"| {mean.converged:.0%} | {seconds:.0f} |",
            flush=True,
        )

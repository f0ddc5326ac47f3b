"""CPU time of a default fit to real data, and how well two seeds agree: python bench/convergence.py --help.

If R has shrinkTVP, its default run of 10,000 sweeps on the same standardised data is timed too.
"""

import argparse
import warnings

from common import has_shrinktvp, print_machine, shrinktvp, timed

import jdss

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file")
parser.add_argument("response")
parser.add_argument("--columns", nargs="+")
parser.add_argument(
    "--lagged", action="store_true", help="one lag of each complete series, two of the response"
)
parser.add_argument("--prior", default="two-part")
parser.add_argument("--volatility", default="stochastic")
parser.add_argument("--end")
parser.add_argument("--seeds", type=int, default=2)
parser.add_argument("--no-peer", action="store_true")
given = parser.parse_args()

print_machine()
warnings.simplefilter("ignore", jdss.ConvergenceWarning)
table = jdss.read_table(given.file)
options = {"columns": given.columns, "volatility": given.volatility, "end": given.end, "progress": False}
options |= {"prior": given.prior}
options |= {"lags": 1, "own_lags": 2, "missing": "drop"} if given.lagged else {}
print(
    f"compiling: {timed(lambda: jdss.fit(given.response, table, warmup=0, draws=1, **options))[1]:.0f} CPU s"
)

averages = []
for seed in range(given.seeds):
    fit, seconds = timed(lambda seed=seed: jdss.fit(given.response, table, seed=seed, **options))
    averages.append(fit.inclusion.mean())
    print(f"{fit}: {seconds:.0f} CPU s, {'converged' if fit.converged else fit.unconverged}", flush=True)
if given.seeds > 1:
    print(f"largest difference in average inclusion: {(averages[0] - averages[1]).abs().max():.3f}")

if not given.no_peer and has_shrinktvp():
    y, X = ((a - a.mean()) / a.std() for a in (fit.design.y, fit.design.X))
    seconds = shrinktvp(y, fit.design.with_intercept(X), 10_000, given.volatility == "stochastic")[1]
    print(f"shrinkTVP: {seconds:.0f} CPU s")

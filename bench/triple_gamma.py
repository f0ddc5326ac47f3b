"""The two triple gamma priors beside shrinkTVP's: python bench/triple_gamma.py [PRIOR]. It needs R.

Speed is measured as in speed.py. Posterior means are compared on one data set, from longer runs.
"""

import sys
from functools import partial

import numpy as np
from common import DESIGNS, measure, ours, print_machine, shrinktvp
from priors import AS_SHRINKTVP, PLAIN_NOISE

from jdss.engine.diagnostics import rhat_and_ess


def summary(draws):
    """Each cell's mean, the square of its Monte Carlo error, and its standard deviation."""
    return draws.mean((0, 1)), draws.var((0, 1)) / rhat_and_ess(draws)[1], draws.std((0, 1))


print_machine()
MODELS = {"triple-gamma": "triple", "dynamic-triple-gamma": "dynamic"}
for prior in sys.argv[1:] or MODELS:
    model = MODELS[prior]
    own, peer = (
        partial(ours, **PLAIN_NOISE | AS_SHRINKTVP | {"prior": prior}),
        partial(shrinktvp, model=model),
    )
    for design in "switch5", "switch31":
        (rate, error), (their_rate, their_error) = (measure(design, sampler) for sampler in (own, peer))
        print(f"{prior} on {design}: {rate:.0f}, error {error:.1f}")
        print(
            f"  {rate / their_rate:.0f} times shrinkTVP ({their_rate:.2f}, error {their_error:.1f})",
            flush=True,
        )
    y, X, _ = DESIGNS["switch5"](101)
    (mean, doubt, sd), (their_mean, their_doubt, _) = (
        summary(own(y, X, 5000)[0]),
        summary(peer(y, X, 20_000)[0]),
    )
    gaps = (mean - their_mean) ** 2
    print(f"  means differ by {np.mean(gaps / (doubt + their_doubt)) ** 0.5:.1f} Monte Carlo errors", end="")
    print(f" and {np.mean(gaps / sd**2) ** 0.5:.3f} posterior standard deviations, in root mean square")

"""The spike-and-slab process's mode: its errors, and its cost beside the default fit at q = 1,000.

python bench/process_mode.py [--seed N] [--no-mcmc]
"""

import argparse
from functools import partial

import jax
import numpy as np
from common import DESIGNS, print_machine, switching, timed

from jdss import fit, fit_process_mode

SEEDS = range(101, 121)
widest = partial(switching, periods=240, predictors=1000)


def squared_error(fitted, beta):
    return ((fitted.coef.to_numpy()[:, 1:] - beta) ** 2).sum()


def score(y, X, beta):
    mode, seconds = timed(lambda: fit_process_mode(y, X))
    on, true = (mode.inclusion.to_numpy()[:, 1:] > 0.5).any(0), beta.any(0)
    found = (on & true).sum() / true.sum()
    return squared_error(mode, beta), found, (on & ~true).sum(), mode.noise_variance, mode.converged, seconds


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=101, help="of the data set that both methods fit")
parser.add_argument("--no-mcmc", action="store_true", help="leave out the default fit")
arguments = parser.parse_args()
print_machine()
jax.config.update("jax_enable_compilation_cache", False)

y, X, beta = widest(arguments.seed)
mode, cold = timed(lambda: fit_process_mode(y, X))
print(f"mode at q = 1,000: {cold:.2f} CPU s with compiling, error {squared_error(mode, beta):.1f}")
if not arguments.no_mcmc:
    sampled, seconds = timed(lambda: fit(y, X, progress=False))
    print(f"default fit: {seconds:.0f} CPU s with compiling, error {squared_error(sampled, beta):.1f}")
    print(f"the mode costs 1/{seconds / cold:.0f} of that")

for name, design in (DESIGNS | {"switch1000": widest}).items():
    scores = np.array([score(*design(seed)) for seed in SEEDS], float)
    error, found, false, noise, converged, _ = scores.mean(0)
    print(
        f"{name}: error {error:.0f}, {found:.0%} of true predictors and {false:.2f} false ones, "
        f"noise variance {noise:.2f}, {converged:.0%} converged, median {np.median(scores[:, -1]):.2f} CPU s"
    )

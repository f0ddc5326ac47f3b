"""Effective draws per CPU second and squared error: python bench/speed.py [DESIGN ...].

Compares the default sweep with the published one, and with shrinkTVP if R has it. Half of all sweeps are
warm-up, compiling is left out, and each figure is a mean over three data sets.
"""

import sys

import numpy as np
from common import DESIGNS, effective_draws, has_shrinktvp, print_machine, shrinktvp, timed

import jdss

SEEDS = 101, 102, 103
AGAINST_GIBBS = "switch31"


def ours(y, X, sampler="default", sweeps=1000):
    options = {"intercept": False, "chains": 2, "sampler": sampler, "progress": False}
    jdss.fit(y, X, warmup=0, draws=1, **options)
    return timed(lambda: jdss.fit(y, X, warmup=sweeps, draws=sweeps, **options).posterior["beta"].to_numpy())


def measure(design, sampler):
    rows = []
    for y, X, beta in map(DESIGNS[design], SEEDS):
        draws, seconds = sampler(y, X)
        rows.append((effective_draws(draws, beta) / seconds, ((draws.mean((0, 1)) - beta) ** 2).sum()))
    return np.mean(rows, 0)


if __name__ == "__main__":
    print_machine()
    for design in sys.argv[1:] or DESIGNS:
        others = {}
        if has_shrinktvp():
            others["shrinkTVP"] = lambda y, X: shrinktvp(y, X, 4000 if X.shape[1] < 100 else 1600)
        if design == AGAINST_GIBBS:
            others["published sweep"] = lambda y, X: ours(y, X, "gibbs", 4000)
        rate, error = measure(design, ours)
        print(f"{design}: {rate:.0f} effective draws per CPU second, error {error:.1f}", flush=True)
        for name, sampler in others.items():
            their_rate, their_error = measure(design, sampler)
            print(
                f"  {rate / their_rate:.0f} times {name} ({their_rate:.2f}, error {their_error:.1f})",
                flush=True,
            )

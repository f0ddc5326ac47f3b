"""Effective draws per CPU second and squared error: python bench/speed.py [DESIGN ...].

Compares the default sweep with the published one, and with shrinkTVP if R has it. Half of all sweeps are
warm-up, compiling is left out, and each figure is a mean over three data sets.
"""

import sys

from common import DESIGNS, has_shrinktvp, measure, ours, print_machine, shrinktvp

AGAINST_GIBBS = "switch31"

if __name__ == "__main__":
    print_machine()
    for design in sys.argv[1:] or DESIGNS:
        others = {}
        if has_shrinktvp():
            others["shrinkTVP"] = shrinktvp
        if design == AGAINST_GIBBS:
            others["published sweep"] = lambda y, X: ours(y, X, 4000, sampler="gibbs")
        rate, error = measure(design, ours)
        print(f"{design}: {rate:.0f} effective draws per CPU second, error {error:.1f}", flush=True)
        for name, sampler in others.items():
            their_rate, their_error = measure(design, sampler)
            print(
                f"  {rate / their_rate:.0f} times {name} ({their_rate:.2f}, error {their_error:.1f})",
                flush=True,
            )

"""Effective draws per CPU second and squared error: python bench/speed.py [DESIGN ...].

Compares the default fit with shrinkTVP, if R has it, both with stochastic volatility. Half of all sweeps are
warm-up, compiling is left out, and each figure is a mean over five data sets.
"""

import sys
from functools import partial

from common import DESIGNS, has_shrinktvp, measure, ours, print_machine, shrinktvp

if __name__ == "__main__":
    print_machine()
    for design in sys.argv[1:] or DESIGNS:
        rate, error = measure(design, ours)
        print(f"{design}: {rate:.0f} effective draws per CPU second, error {error:.1f}", flush=True)
        if has_shrinktvp():
            their_rate, their_error = measure(design, partial(shrinktvp, stochastic=True))
            print(
                f"  {rate / their_rate:.1f} times shrinkTVP ({their_rate:.2f}, error {their_error:.1f})",
                flush=True,
            )

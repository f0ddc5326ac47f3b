"""Effective draws per CPU second and squared error of each prior: python bench/priors.py [PRIOR ...].

The method is that of speed.py. `python bench/priors.py peers` races the same model in shrinkTVP and in dsp,
and the two sweeps of the spike-and-slab prior.
"""

import sys
from functools import partial

from common import DESIGNS, in_r, measure, ours, print_machine, r_has, shrinktvp

import jdss
from jdss.priors.registry import PRIORS
from jdss.priors.spike_slab.spec import MIXING_LAWS

AS_SHRINKTVP = {
    "prior": "double-gamma",
    "volatility": jdss.ConstantVolatility(jdss.InverseGamma(2.5, 1), scale=jdss.Gamma(5, 5 / 1.5)),
    "standardize": False,
}
PLAIN_NOISE = {"volatility": "constant", "errors": "normal"}  # as in the designs, and in the peers
RACES = [
    *(("shrinkTVP", shrinktvp, AS_SHRINKTVP, design) for design in ("switch5", "switch31", "switch100")),
    ("dsp", lambda y, X: in_r("dsp.R", y, X, 1000), {"prior": "dynamic-horseshoe"}, "switch31"),
]


def race():
    samplers = (
        partial(ours, prior="nmig", **PLAIN_NOISE),
        partial(ours, sweeps=4000, sampler="gibbs", **PLAIN_NOISE),
    )
    default, published = (measure("switch31", sampler)[0] for sampler in samplers)
    print(f"nmig on switch31: {default / published:.0f} times the published sweep")
    for package, peer, options, design in RACES:
        if r_has(package):
            rate, error = measure(design, partial(ours, **PLAIN_NOISE | options))
            their_rate, their_error = measure(design, peer)
            print(f"{options['prior']} on {design}: {rate:.1f}, error {error:.1f}")
            print(
                f"  {rate / their_rate:.0f} times {package} ({their_rate:.3f}, error {their_error:.1f})",
                flush=True,
            )


def table(priors):
    print("| prior |", " | ".join(DESIGNS), "|")
    for prior in priors:
        cells = (
            "{:.0f} / {:.0f}".format(*measure(design, partial(ours, prior=prior, **PLAIN_NOISE)))
            for design in DESIGNS
        )
        print(f"| `{prior}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    print_machine()
    if sys.argv[1:] == ["peers"]:
        race()
    else:
        table(sys.argv[1:] or [name for name in PRIORS if name == "nmig" or name not in MIXING_LAWS])

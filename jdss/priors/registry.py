"""The dynamic priors that have names."""

import re

from jdss.priors.double_gamma import DoubleGamma
from jdss.priors.dynamic_triple_gamma import DynamicTripleGamma
from jdss.priors.horseshoe import DynamicHorseshoe
from jdss.priors.interface import Prior
from jdss.priors.ngar import NGAR
from jdss.priors.process import SpikeSlabProcess
from jdss.priors.spike_slab.spec import MIXING_LAWS, SpikeSlab
from jdss.priors.threshold import LatentThreshold
from jdss.priors.triple_gamma import TripleGamma
from jdss.priors.two_part.spec import TwoPart

PRIORS: dict[str, Prior] = {
    "two-part": TwoPart(),
    **{name: SpikeSlab(name) for name in MIXING_LAWS},
    "bayesian-lasso": DoubleGamma(1.0, 1.0),
    "double-gamma": DoubleGamma(),
    "triple-gamma": TripleGamma(),
    "dynamic-triple-gamma": DynamicTripleGamma(),
    "latent-threshold": LatentThreshold(),
    "ngar": NGAR(),
    "spike-slab-process": SpikeSlabProcess(),
    "dynamic-horseshoe": DynamicHorseshoe(),
    "dynamic-horseshoe-levels": DynamicHorseshoe("levels"),
}
_BUILT_IN = frozenset(PRIORS)


def register_prior(name: str, prior: Prior) -> None:
    """Give your own prior a name, which `prior=` then takes in this process.

    Args:
        name: Lower-case words or numbers, with hyphens between them.
        prior: An instance of your subclass of `jdss.Prior`.
    """
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", str(name)) or name in _BUILT_IN:
        raise ValueError(f"a prior's name must be new, and like 'my-prior', not {name!r}")
    if not isinstance(prior, Prior):
        raise ValueError(f"prior must be an instance of a subclass of jdss.Prior, not {prior!r}")
    PRIORS[name] = prior

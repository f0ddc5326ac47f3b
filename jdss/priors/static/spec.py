"""The static priors as users write them. docs/static.md gives the models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jdss.core.checks import require_positive
from jdss.core.distributions.families import (
    Beta,
    Gamma,
    ProbabilitySpec,
    VarianceSpec,
    check_probability,
    check_variance,
)
from jdss.core.distributions.hyperpriors import ProbabilityPrior, VariancePrior
from jdss.priors.spike_slab.spec import MIXING_LAWS, SpikeSlab
from jdss.priors.static.mixtures import Component, NormalMixture
from jdss.priors.static.selection import SelectionPrior
from jdss.priors.static.shrinkage import ShrinkagePrior

# Each is the slab of one mixing law.
_SLABS = {"ridge": "ssvs", "student-t": "nmig", "bayesian-lasso": "laplace", "normal-gamma": "normal-gamma"}
_SMALLEST_RATIO = 1e-12  # below it, rounding error reaches the odds of a switch


@dataclass(frozen=True)
class Conjugate(NormalMixture):
    """β ~ N(0, σ² τ² I), whose posterior is exact. Its density and moments are those of β / σ."""

    tau: float = 1.0

    def __post_init__(self) -> None:
        require_positive("tau", self.tau)
        if not 1e-100 <= self.tau <= 1e100:
            raise ValueError(f"tau must be from 1e-100 to 1e100, not {self.tau!r}")

    def components(self) -> list[Component]:
        return [Component(1.0, 1.0, self.tau**2, 1.0)]


@dataclass(frozen=True)
class Shrinkage(NormalMixture):
    """β_j ~ N(0, Q u_j), with one scale Q for all coefficients.

    Attributes:
        law: "ridge" (u = 1), "student-t" (u ~ IG(η/2, η/2)), "bayesian-lasso" (u ~ G(1, 1/2)) or
            "normal-gamma" (u ~ G(ζ, 1/2)).
        scale: The prior of Q, or a number that fixes it.
        freedom: η, for "student-t".
        shape: ζ, for "normal-gamma".
    """

    law: str = "ridge"
    scale: VarianceSpec = Gamma(1.0, 1.0)
    freedom: float = 5.0
    shape: float = 0.5

    def __post_init__(self) -> None:
        if self.law not in _SLABS:
            raise ValueError(f"the law must be one of {', '.join(_SLABS)}, not {self.law!r}")
        check_variance("scale", self.scale)
        require_positive("freedom", self.freedom)
        require_positive("shape", self.shape)

    def components(self) -> list[Component]:
        mix = SpikeSlab(_SLABS[self.law], nu=self.freedom / 2, shape=self.shape).mixing_law()[1]
        return [Component(1.0, self.freedom / 2 if self.law == "student-t" else 1.0, self.scale, mix)]

    def build(self, exempt: np.ndarray, wide: np.ndarray) -> ShrinkagePrior:
        """`wide` is, by predictor, the prior variance if it is exempt."""
        ((_, factor, scale, spec),) = self.components()
        mix = VariancePrior.of(spec)
        mix = mix._replace(g=mix.g / factor, h=mix.h * factor, centre=mix.centre + np.log(factor))
        return ShrinkagePrior(
            VariancePrior.of(scale), mix, np.flatnonzero(exempt), wide[exempt], 1.0 - exempt
        )


@dataclass(frozen=True)
class StaticSpikeSlab(NormalMixture):
    """Each coefficient is in the slab with probability ω, and otherwise in the spike.

    Attributes:
        mixing, scale, nu, shape, ratio: As in `SpikeSlab`.
        share: The prior of ω, or a number that fixes it.
    """

    mixing: str = "nmig"
    scale: VarianceSpec | None = None
    nu: float = 2.0
    shape: float = 0.5
    ratio: float = 1e-6
    share: ProbabilitySpec = Beta(1.0, 1.0)

    def __post_init__(self) -> None:
        require_positive("ratio", self.ratio)
        self._dynamic()
        if self.ratio < _SMALLEST_RATIO:
            raise ValueError(f"ratio must be at least {_SMALLEST_RATIO:g}, not {self.ratio!r}")
        check_probability("share", self.share)
        if self.share in (0, 1):
            raise ValueError("share must be above 0 and below 1; for no selection use a Shrinkage prior")

    def resolved(self) -> "StaticSpikeSlab":
        return replace(self, scale=self._dynamic().mixing_law()[0])

    def components(self) -> list[Component]:
        scale, slab, spike = self._dynamic().mixing_law()
        on = self.share.a / (self.share.a + self.share.b) if isinstance(self.share, Beta) else self.share
        spike = spike if VariancePrior.of(spike).free else slab
        return [Component(1 - on, self.ratio, scale, spike), Component(on, 1.0, scale, slab)]

    def build(self, exempt: np.ndarray, wide: np.ndarray) -> SelectionPrior:
        scales = self._dynamic().build(exempt, np.ones_like(exempt)).scales
        return SelectionPrior(scales, ProbabilityPrior.of(self.share), exempt, wide)

    def _dynamic(self) -> SpikeSlab:
        return SpikeSlab(self.mixing, scale=self.scale, nu=self.nu, shape=self.shape, ratio=self.ratio)


StaticPrior = Conjugate | Shrinkage | StaticSpikeSlab

# "normal-gamma" names a mixing law, as it does in a dynamic fit.
STATIC_PRIORS: dict[str, Any] = {
    **{name: StaticSpikeSlab(name) for name in MIXING_LAWS},
    **{law + "-shrinkage" * (law in MIXING_LAWS): Shrinkage(law) for law in _SLABS},
    "conjugate": Conjugate(),
}

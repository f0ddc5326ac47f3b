"""The spike-and-slab prior as users write it."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from jdss.core.checks import require_positive
from jdss.core.distributions.families import (
    Beta,
    Drift,
    Gamma,
    InverseGamma,
    ProbabilitySpec,
    VarianceSpec,
    check_probability,
    check_variance,
)
from jdss.core.distributions.hyperpriors import ProbabilityPrior, VariancePrior
from jdss.priors.interface import Context, Prior
from jdss.priors.spike_slab.patterns import PatternPrior, Rates
from jdss.priors.spike_slab.prior import SpikeSlabPrior
from jdss.priors.spike_slab.scales import ScalePrior

ALL_SPIKES = 1e-5  # the default variance of all the spikes together, as a share of one slab's
MIXING_LAWS = ("ssvs", "nmig", "laplace", "normal-gamma", "laplace-t")
_TYPICAL_SLAB = 0.1
_NU, _UNSCALED_NU = 8.0, 2.0


@dataclass(frozen=True)
class SpikeSlab(Prior):
    """The dynamic spike-and-slab prior. docs/model.md gives the model and the reasons for the defaults.

    A number in place of a `Beta`, `Gamma` or `InverseGamma` fixes that parameter. None means a default
    that depends on the mixing law or on the number of predictors.

    Attributes:
        mixing: The law of the slab variance: "ssvs", "nmig", "laplace", "normal-gamma" or "laplace-t".
        scale: The prior of Q, the mixing law's scale.
        nu: ν, the inverse-gamma shape of "nmig" and "laplace-t". By default 8, or 2 on data that are not
            standardised, whose coefficients may be of any size.
        shape: a, the gamma shape of "normal-gamma".
        ratio: r, the spike's variance as a share of the slab's.
        persistence: The prior of φ for a coefficient that drifts: a `Drift`, or a `Beta` on φ itself.
        relevant: The share of predictors that can be on at all.
        switching: The share of those that switch; the others are always on.
        static: The share of those whose coefficient does not drift (φ = 1).
        start: The chance that a switching coefficient is on in the first period.
        entry: Its chance of turning on in a period, 1 − ω00.
        exit: Its chance of turning off, 1 − ω11.
        shared: Whether the six rates above are common to all predictors, or drawn for each.
    """

    mixing: str = "nmig"
    scale: VarianceSpec | None = None
    nu: float | None = None
    shape: float = 0.5
    ratio: float | None = None
    persistence: Drift | ProbabilitySpec = Drift(typical=0.002)
    relevant: ProbabilitySpec | None = None
    switching: ProbabilitySpec = Beta(1.0, 1.0)
    static: ProbabilitySpec = Beta(0.3, 0.6)
    start: ProbabilitySpec = 0.5
    entry: ProbabilitySpec = Beta(6.0, 600.0)
    exit: ProbabilitySpec = Beta(6.0, 600.0)
    shared: bool = True

    def __post_init__(self) -> None:
        if self.mixing not in MIXING_LAWS:
            raise ValueError(f"the mixing law must be one of {', '.join(MIXING_LAWS)}, not {self.mixing!r}")
        if self.nu is not None:
            require_positive("nu", self.nu)
        require_positive("shape", self.shape)
        if self.scale is not None:
            check_variance("scale", self.scale)
        if self.ratio is not None and not (isinstance(self.ratio, Real) and 0 < float(self.ratio) < 1):
            raise ValueError(f"ratio must be a number above 0 and below 1, not {self.ratio!r}")
        if not isinstance(self.persistence, Drift | Beta | Real):
            raise ValueError(f"persistence must be a Drift, a Beta or a number, not {self.persistence!r}")
        if not isinstance(self.persistence, Drift):
            check_probability("persistence", self.persistence)
        for name in Rates._fields[self.relevant is None :]:
            check_probability(name, getattr(self, name))
        if self.persistence == 1:
            raise ValueError("persistence must be below 1; for coefficients that never drift set static=1")
        for name in ("start", "entry", "exit"):
            if getattr(self, name) in (0, 1):
                raise ValueError(f"{name} must be above 0 and below 1; for no switching set switching=0")

    @classmethod
    def published(cls, mixing: str = "nmig", **changes: Any) -> "SpikeSlab":
        """The model of Uribe and Lopes, without point masses, and with typical hyperparameters."""
        moving = Beta(2.4, 77.6)
        prior = cls(mixing, None, 5.0, 0.5, 0.005, Beta(77.6, 2.4), 1.0, 1.0, 0.0, 0.5, moving, moving, False)
        prior = replace(prior, **changes)
        if prior.scale is not None:
            return prior
        nu = prior.nu or _NU
        if mixing in ("nmig", "laplace-t") and nu <= 1:
            raise ValueError("with nu ≤ 1 a coefficient has no variance to calibrate: set scale as well")
        slab = {"ssvs": 1.0, "laplace": 2.0, "normal-gamma": 2 * prior.shape}.get(mixing) or 1 / (nu - 1)
        spike = 2.0 if mixing == "laplace-t" else slab
        return replace(prior, scale=InverseGamma(51.0, 5.0 / ((spike * (prior.ratio or 0) + slab) / 2)))

    def resolved(self, exempt: np.ndarray, standardized: bool = True) -> "SpikeSlab":
        """With a value for every None, for as many predictors as the mask is long."""
        prior = replace(self, nu=self.nu or (_NU if standardized else _UNSCALED_NU))
        relevant = Beta(1.0, max(1.0, int((~exempt).sum()) / 10)) if self.relevant is None else self.relevant
        ratio = self.ratio or ALL_SPIKES / len(exempt)
        return replace(prior, scale=prior.mixing_law()[0], ratio=ratio, relevant=relevant)

    def suited(self, context: Context) -> SpikeSlabPrior:
        return self.build(context.exempt, context.constant, context.sampler, context.intercept)

    def build(
        self, exempt: np.ndarray, constant: np.ndarray, sampler: str = "default", intercept: bool = False
    ) -> SpikeSlabPrior:
        """The prior for as many predictors as the masks are long. An intercept comes first."""
        full: Any = self.resolved(exempt)
        specs = full.relevant, self.switching, self.static, self.start, self.entry, self.exit
        rates = ProbabilityPrior(
            *(np.array(x)[:, None] for x in zip(*map(ProbabilityPrior.of, specs), strict=True))
        )
        drift = self.persistence
        if isinstance(drift, Drift):
            law = ProbabilityPrior.of(Beta(drift.high, drift.low))
            logs = np.log([drift.typical, drift.memory, drift.fastest or np.inf])
            location = np.array([1.0, drift.pooling, *logs])
        else:
            law, location = ProbabilityPrior.of(drift), np.array([0, 0, 0, 0, np.inf])
        scale, slab, spike = map(VariancePrior.of, self.mixing_law())
        scales = ScalePrior(scale, slab, spike, law, np.log(full.ratio), *location)
        as_published = specs[:3] == (1, 1, 0) and self.mixing != "laplace-t" and not constant.any()
        if sampler == "gibbs" and not as_published:
            sampler = "extended gibbs"
        # Left to choose, a static intercept and drifting stand-ins for it form a mode of their own.
        drifting = (np.arange(len(exempt)) == 0) & intercept & isinstance(self.static, Beta)
        return SpikeSlabPrior(
            scales,
            PatternPrior(rates, exempt, constant, drifting, np.zeros_like(exempt)),
            bool(self.shared),
            sampler,
        )

    def mixing_law(self) -> tuple[VarianceSpec, VarianceSpec, VarianceSpec]:
        """The priors of Q, u and w. By default the slab has an inverse-gamma tail under every law."""
        nu = self.nu or _NU
        student, exponential = InverseGamma(nu, 1.0), Gamma(1.0, 0.5)
        laws: dict[str, tuple[VarianceSpec, VarianceSpec, VarianceSpec]] = {
            "ssvs": (InverseGamma(2.0, 2 * _TYPICAL_SLAB), 1.0, 1.0),
            "nmig": (_TYPICAL_SLAB * nu, student, 1.0),
            "laplace": (InverseGamma(2.0, _TYPICAL_SLAB), exponential, 1.0),
            "normal-gamma": (InverseGamma(2.0, _TYPICAL_SLAB / self.shape), Gamma(self.shape, 0.5), 1.0),
            "laplace-t": (_TYPICAL_SLAB * nu, student, exponential),
        }
        scale, slab, spike = laws[self.mixing]
        return scale if self.scale is None else self.scale, slab, spike

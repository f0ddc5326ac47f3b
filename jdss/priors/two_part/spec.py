"""The two-part prior as users write it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import gammaln, logit

from jdss.core.checks import require_chance, require_positive, require_share
from jdss.core.distributions.families import Beta, Drift, InverseGamma, ProbabilitySpec, check_probability
from jdss.core.distributions.hyperpriors import ProbabilityPrior, VariancePrior
from jdss.priors.interface import Context, Prior
from jdss.priors.spike_slab.patterns import Rates
from jdss.priors.spike_slab.spec import ALL_SPIKES, SpikeSlab
from jdss.priors.two_part.levels import LevelPrior
from jdss.priors.two_part.pilot import Pilot
from jdss.priors.two_part.prior import DeviationPatterns, TwoPartPrior

# The intercept's chance of switching in a period. Were it learned, short spells would pass for outliers.
_INTERCEPT_BREAKS = 0.003
# A deviation that is off is seldom redrawn. Were its spike as wide as the level's, it would settle the ranks
# of the draws near zero, and R-hat and ESS would then describe that spike instead of the coefficient.
_FAINTER = 1e-4
_DEVIATION = SpikeSlab(
    scale=0.6,
    nu=2.0,
    persistence=Drift(typical=0.01, pooling=1.75, low=4.0, high=15.0, memory=4.0, fastest=0.04),
    static=Beta(1.0, 1.0),
    entry=Beta(1.5, 100.0),
    exit=Beta(1.5, 100.0),
)


@dataclass(frozen=True)
class TwoPart(Prior):
    """Each coefficient is a constant level plus a deviation that drifts or switches; each may be off.

    Sizes are in units of the residual standard deviation of a least-squares fit. docs/model.md gives the
    model and the reasons for the defaults.

    Attributes:
        level_scale: The scale of the Student-t prior of a level that is on.
        level_freedom: Its degrees of freedom.
        level_share: The share of levels that are on, among the predictors with no deviation. None means
            a default that depends on the number of predictors.
        accompanied: That share among the predictors with a deviation.
        moving_intercept: The chance that the intercept can have a deviation.
        deviation: The deviations' prior. Its `static` is the share of the switching ones that do not drift.
        level_ratio: The variance of a level that is off, as a share of a typical one's that is on. By default
            0.00001/q.
    """

    level_scale: float = 0.4
    level_freedom: float = 1.0
    level_share: ProbabilitySpec | None = None
    accompanied: float = 0.5
    moving_intercept: float = 0.15
    deviation: SpikeSlab = _DEVIATION
    level_ratio: float | None = None

    def __post_init__(self) -> None:
        require_positive("level_scale", self.level_scale)
        require_positive("level_freedom", self.level_freedom)
        if self.level_share is not None:
            check_probability("level_share", self.level_share)
        for name in ("accompanied", "moving_intercept"):
            require_chance(name, getattr(self, name))
        if {self.level_share, self.accompanied} & {0, 1} and self.level_share != self.accompanied:
            raise ValueError("for levels that are all on, or all off, set both level_share and accompanied")
        if self.level_ratio is not None:
            require_share("level_ratio", self.level_ratio)
        if not isinstance(self.deviation, SpikeSlab):
            raise ValueError(f"deviation must be a SpikeSlab, not {self.deviation!r}")

    def resolved(self, exempt: np.ndarray, standardized: bool = True) -> "TwoPart":
        """With a value for every None, for as many predictors as the mask is long."""
        deviation, candidates = self.deviation, int((~exempt).sum())
        if deviation.relevant is None:
            # Among hundreds, a looser prior has a mode in which a crowd of deviations replaces the noise.
            firmness = float(np.clip((len(exempt) - 30) / 100, 0, 1.3))
            relevant = Beta(0.2 + firmness, 3 + len(exempt) * (1 / 15 + firmness))
            deviation = replace(deviation, relevant=relevant)
        share = Beta(1.0, max(1.0, candidates / 10)) if self.level_share is None else self.level_share
        ratio = self.level_ratio or ALL_SPIKES / len(exempt)
        deviation = replace(deviation, ratio=deviation.ratio or _FAINTER * ratio).resolved(exempt)
        return replace(self, level_share=share, deviation=deviation, level_ratio=ratio)

    def suited(self, context: Context) -> TwoPartPrior:
        prior = self.build(context.exempt, context.constant, context.intercept)
        return prior.suited(context.data, context.offsets, context.intercept, context.standardized)

    def build(self, exempt: np.ndarray, constant: np.ndarray, intercept: bool = False) -> TwoPartPrior:
        """The prior for as many predictors as the masks are long, in units of one. An intercept is first."""
        full: Any = self.resolved(exempt)
        nobody, zeros = np.zeros_like(exempt), np.zeros(len(exempt))
        deviations = full.deviation.build(nobody, nobody)
        chances = logit([self.moving_intercept, _INTERCEPT_BREAKS, _INTERCEPT_BREAKS])
        fixed = Rates(chances[0], *deviations.patterns.rates.centre[1:4, 0], *chances[1:])
        first = (np.arange(len(exempt)) == 0) & intercept
        patterns = DeviationPatterns(deviations.patterns._replace(absent=constant), first, fixed)
        shape, scale = self.level_freedom / 2, self.level_freedom / 2 * self.level_scale**2
        levels = LevelPrior(
            VariancePrior.of(InverseGamma(shape, scale)),
            shape * np.log(scale) - gammaln(shape),
            np.log(full.level_ratio),
            ProbabilityPrior.of(full.level_share),
            logit(np.float64(self.accompanied)),
            exempt,
            nobody,
            zeros,
        )
        return TwoPartPrior(
            replace(deviations, patterns=patterns), levels, constant, zeros, Pilot.empty(len(exempt))
        )

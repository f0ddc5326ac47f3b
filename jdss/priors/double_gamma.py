"""The double gamma prior of Bitto and Frühwirth-Schnatter (2019), and the Bayesian lasso as a case of it.

It is `ShrunkWalks` with τ² and ξ² each G(a, a κ²/2).
"""

from dataclasses import dataclass, replace

import numpy as np

from jdss.core.distributions.families import Gamma
from jdss.priors.interface import Prior
from jdss.priors.rowwise.prior import Role
from jdss.priors.rowwise.walks import ShrunkWalks, gamma_hierarchy


@dataclass(frozen=True)
class DoubleGamma(Prior):
    """Random walks whose levels and drifts are both shrunk to zero. A number fixes a parameter.

    Attributes:
        level_shape: a for the levels. The smaller, the sparser; 1 is the Bayesian lasso.
        drift_shape: a for the drifts.
        level_rate: κ² for the levels, whose variance is 2 / κ².
        drift_rate: κ² for the drifts.
    """

    level_shape: Gamma | float = Gamma(5.0, 50.0)
    drift_shape: Gamma | float = Gamma(5.0, 50.0)
    level_rate: Gamma | float = Gamma(0.001, 0.001)
    drift_rate: Gamma | float = Gamma(0.001, 0.001)

    def __post_init__(self) -> None:
        self.build(*np.zeros((2, 1), bool))

    def build(self, exempt: np.ndarray, constant: np.ndarray) -> ShrunkWalks:
        level = gamma_hierarchy("level", self.level_shape, self.level_rate)
        return ShrunkWalks(
            Role(exempt, constant), level, gamma_hierarchy("drift", self.drift_shape, self.drift_rate)
        )

    def tamed(self) -> "DoubleGamma":
        return replace(self, level_rate=Gamma(3.0, 1.5), drift_rate=Gamma(4.0, 0.6))

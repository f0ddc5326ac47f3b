"""The public parts from which a prior is made. docs/contributing.md shows how they fit together."""

from jdss.core.checks import require_positive
from jdss.core.data import Data, NoiseView
from jdss.core.distributions.families import Beta, Gamma, InverseGamma, check_probability, check_variance
from jdss.core.distributions.gig import draw_log_gig
from jdss.core.distributions.hyperpriors import ProbabilityPrior, VariancePrior
from jdss.core.loops import recur
from jdss.core.metropolis import leap, walk
from jdss.core.statespace.diagonal import Diagonal, accumulate
from jdss.priors.interface import Context, PathPrior, Prior
from jdss.priors.rowwise.gaussian import GaussianPrior, random_walk, side_by_side, variance_of
from jdss.priors.rowwise.hierarchy import Hierarchy
from jdss.priors.rowwise.prior import Role, Row, RowsState, RowwisePrior, Setting
from jdss.priors.rowwise.walks import ShrunkWalks, Variances, gamma_hierarchy
from jdss.priors.rowwise.windows import Window

__all__ = [
    "Beta",
    "Context",
    "Data",
    "Diagonal",
    "Gamma",
    "GaussianPrior",
    "Hierarchy",
    "InverseGamma",
    "NoiseView",
    "PathPrior",
    "Prior",
    "ProbabilityPrior",
    "Role",
    "Row",
    "RowsState",
    "RowwisePrior",
    "Setting",
    "ShrunkWalks",
    "VariancePrior",
    "Variances",
    "Window",
    "accumulate",
    "check_probability",
    "check_variance",
    "draw_log_gig",
    "gamma_hierarchy",
    "leap",
    "random_walk",
    "recur",
    "require_positive",
    "side_by_side",
    "variance_of",
    "walk",
]

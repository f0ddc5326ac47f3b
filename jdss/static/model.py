"""The static regression: a checked specification, and the sampler's job or the exact posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from jdss.core.checks import named_option
from jdss.core.data import Data
from jdss.core.distributions.families import Gamma, InverseGamma, VarianceSpec, check_variance
from jdss.core.plain import Stored
from jdss.data.scaling import Scaling
from jdss.engine.chunk import Job
from jdss.engine.draw_type import draw_type
from jdss.engine.step import Model
from jdss.noise.model import Noise
from jdss.noise.spec import ConstantVolatility
from jdss.priors.interface import PathPrior
from jdss.priors.static.spec import STATIC_PRIORS, Conjugate, StaticPrior, StaticSpikeSlab
from jdss.static import conjugate

MOST_ROWS = 5000  # of the square matrices that are factorised
_VAGUE = InverseGamma(1e-4, 1e-4)
_WIDE = 100.0  # an exempt coefficient's prior variance, where x and y have the same mean square
_WIDE_BY_NOISE = 1e6  # under the conjugate prior, its ratio to σ², where x has a mean square of one


@dataclass(frozen=True)
class StaticSpecification(Stored):
    """Everything that defines the posterior, besides the data. `jdss.fit_static` describes each field."""

    prior: StaticPrior
    noise_variance: VarianceSpec
    exempt: tuple[str, ...]
    standardize: bool

    @classmethod
    def of(
        cls, prior: Any, noise_variance: Any = None, exempt: Sequence[str] = (), standardize: bool = True
    ) -> "StaticSpecification":
        prior = static_prior(prior)
        if noise_variance is None:
            noise_variance = _VAGUE if isinstance(prior, Conjugate) else ConstantVolatility().variance
        check_variance("noise_variance", noise_variance)
        if isinstance(prior, Conjugate) and isinstance(noise_variance, Gamma):
            raise ValueError("under the conjugate prior, noise_variance must be a number or an InverseGamma")
        return cls(prior, noise_variance, tuple(exempt), bool(standardize))

    def resolved(self, names: Sequence[str], intercept: bool) -> "StaticSpecification":
        """With a value for the prior's default scale, so that a later default cannot change it."""
        return replace(self, prior=self.prior.resolved()) if isinstance(self.prior, StaticSpikeSlab) else self

    def job(
        self, y: np.ndarray, X: np.ndarray, names: Sequence[str], intercept: bool, *_: Any
    ) -> tuple[Job, Scaling]:
        """For a prior that is sampled. It is never padded. With an intercept, `X` begins with ones."""
        if isinstance(self.prior, Conjugate):
            raise ValueError("the conjugate posterior is exact, and has no sampler")
        _check_size("the smaller of the numbers of periods and predictors", min(X.shape))
        data, scaling, exempt, noise = self._scaled(y, X, names, intercept)
        # It lacks only `outlook`: a static forecast needs nothing but the draws.
        prior = cast(PathPrior, self.prior.build(exempt, _WIDE * (data.y @ data.y) / (data.X**2).sum(1)))
        model = Model(prior, Noise(ConstantVolatility(noise).build()), draw_type(y, X))
        return Job(model, data, prior.first_tuning(data)), scaling

    def exact(self, y: np.ndarray, X: np.ndarray, names: Sequence[str], intercept: bool) -> conjugate.Exact:
        """For the conjugate prior, in the user's units."""
        _check_size("the number of predictors", X.shape[1])
        data, scaling, exempt, noise = self._scaled(y, X, names, intercept)
        y, X, unit = data.y[data.observed], data.X.T[data.observed], scaling.y_unit
        tau = cast(Conjugate, self.prior).tau
        prior, posterior, density = conjugate.solve(y, X, tau, exempt, _WIDE_BY_NOISE / (X**2).mean(0), noise)

        def restored(law: conjugate.Gaussian) -> conjugate.Gaussian:
            scaling.restore_coefficients(law.mean[:, None])
            scaling._replace(y_centre=0.0, y_unit=1.0).restore_coefficients(law.root)
            if isinstance(law.noise, InverseGamma):
                return law._replace(noise=InverseGamma(law.noise.shape, law.noise.scale * unit**2))
            return law._replace(noise=law.noise * unit**2)

        return conjugate.Exact(restored(prior), restored(posterior), float(density - len(y) * np.log(unit)))

    def _scaled(
        self, y: np.ndarray, X: np.ndarray, names: Sequence[str], intercept: bool
    ) -> tuple[Data, Scaling, np.ndarray, Any]:
        exempt, noise = np.isin(names, self.exempt), self.noise_variance
        exempt[0] |= intercept
        scaling = Scaling.none(len(names))
        if self.standardize:
            scaling = Scaling.of(y, X, intercept, np.ones(len(names), bool))
        if not isinstance(noise, Gamma | InverseGamma):
            noise = noise / scaling.y_unit**2
        return scaling.data(y, X), scaling, exempt, noise


def static_prior(prior: Any) -> StaticPrior:
    """From a name or an object."""
    return named_option("prior", prior, STATIC_PRIORS)


def _check_size(what: str, rows: int) -> None:
    if rows > MOST_ROWS:
        raise ValueError(f"{what} is {rows:,}, past the limit of {MOST_ROWS:,}: use fewer columns or lags")

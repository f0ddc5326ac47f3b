"""The dynamic regression: a checked specification, and the sampler's job built from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jdss.base.data import Data
from jdss.engine.chunk import Job
from jdss.engine.step import Model
from jdss.models.draw_type import draw_type
from jdss.models.scaling import Scaling
from jdss.priors.double_gamma import DoubleGamma
from jdss.priors.horseshoe import DynamicHorseshoe
from jdss.priors.ngar import NGAR
from jdss.priors.process import SpikeSlabProcess
from jdss.priors.spike_slab.spec import MIXING_LAWS, SpikeSlab
from jdss.priors.threshold import LatentThreshold
from jdss.priors.two_part.prior import TwoPartPrior
from jdss.priors.two_part.spec import TwoPart
from jdss.volatility.noise import Noise
from jdss.volatility.spec import ConstantVolatility, RobustErrors, StochasticVolatility, StudentT

Prior = TwoPart | SpikeSlab | DoubleGamma | LatentThreshold | NGAR | SpikeSlabProcess | DynamicHorseshoe
PRIORS: dict[str, Prior] = {
    "two-part": TwoPart(),
    **{name: SpikeSlab(name) for name in MIXING_LAWS},
    "bayesian-lasso": DoubleGamma(1.0, 1.0),
    "double-gamma": DoubleGamma(),
    "latent-threshold": LatentThreshold(),
    "ngar": NGAR(),
    "spike-slab-process": SpikeSlabProcess(),
    "dynamic-horseshoe": DynamicHorseshoe(),
    "dynamic-horseshoe-levels": DynamicHorseshoe("levels"),
}
VOLATILITIES = {"constant": ConstantVolatility(), "stochastic": StochasticVolatility()}
ERRORS = {"normal": None, "student-t": StudentT(), "robust": RobustErrors()}
SAMPLERS = ("default", "gibbs")

MOST_CELLS = 2_500_000
MOST_PERIODS = 50_000


@dataclass(frozen=True)
class Specification:
    """Everything that defines the posterior, besides the data. `jdss.fit` describes each field."""

    prior: Prior
    volatility: ConstantVolatility | StochasticVolatility
    errors: RobustErrors | StudentT | None
    exempt: tuple[str, ...]
    constant: tuple[str, ...]
    standardize: bool
    sampler: str

    def __post_init__(self) -> None:
        if self.sampler != "default" and not isinstance(self.prior, SpikeSlab):
            raise ValueError(
                f"sampler {self.sampler!r} is the published sweep of the spike-and-slab prior alone"
            )

    @classmethod
    def of(
        cls,
        prior: Any = None,
        volatility: Any = "stochastic",
        errors: Any = "robust",
        exempt: Sequence[str] = (),
        constant: Sequence[str] = (),
        standardize: bool = True,
        sampler: str = "default",
    ) -> "Specification":
        """From names or objects. With no prior named, the published sweep gets the one that it is for."""
        sampler = named_option("sampler", sampler, {name: name for name in SAMPLERS})
        if prior is None:
            prior = "two-part" if sampler == "default" else "nmig"
        return cls(
            named_option("prior", prior, PRIORS),
            named_option("volatility", volatility, VOLATILITIES),
            named_option("errors", errors, ERRORS),
            tuple(exempt),
            tuple(constant),
            bool(standardize),
            sampler,
        )

    def resolved(self, names: Sequence[str], intercept: bool) -> "Specification":
        """With the prior's defaults for these coefficients filled in, so that later ones cannot reach it."""
        if isinstance(self.prior, SpikeSlab):
            return replace(self, prior=self.prior.resolved(self._exempt(names, intercept), self.standardize))
        if isinstance(self.prior, TwoPart):
            return replace(self, prior=self.prior.resolved(self._exempt(names, intercept)))
        if isinstance(self.prior, SpikeSlabProcess):
            return replace(self, prior=self.prior.resolved(len(names)))
        return self

    def _model(self, names: Sequence[str], intercept: bool) -> Model:
        prior, exempt = self.resolved(names, intercept).prior, self._exempt(names, intercept)
        serial = self.errors.serial() if isinstance(self.errors, RobustErrors) else None
        noise = Noise(self.volatility.build(), self.errors.build() if self.errors else None, serial)
        constant = np.isin(names, self.constant)
        if isinstance(prior, SpikeSlab):
            return Model(prior.build(exempt, constant, self.sampler, intercept), noise)
        if isinstance(prior, TwoPart):
            return Model(prior.build(exempt, constant, intercept), noise)
        return Model(prior.build(exempt, constant), noise)

    def posed(
        self, y: np.ndarray, X: np.ndarray, names: Sequence[str], intercept: bool
    ) -> tuple[Model, Data, Scaling]:
        """`X` is time by predictor, with a column of ones first if there is an intercept."""
        scaling = Scaling.none(len(names))
        if self.standardize:
            scaling = Scaling.of(y, X, intercept, np.isin(names, self.constant))
        (prior, noise, _), data = self._model(names, intercept), scaling.data(y, X)
        if isinstance(prior, TwoPartPrior):
            prior = prior.suited(data, scaling.x_centre / scaling.x_unit, self.standardize)
        return Model(prior, noise._replace(serial=noise.serial and noise.serial.suited(data))), data, scaling

    def job(self, y: np.ndarray, X: np.ndarray, names: Sequence[str], intercept: bool) -> tuple[Job, Scaling]:
        check_size(*X.shape)
        model, data, scaling = self.posed(y, X, names, intercept)
        return Job(model._replace(stored=draw_type(y, X)), data, model.prior.first_tuning(data)), scaling

    def _exempt(self, names: Sequence[str], intercept: bool) -> np.ndarray:
        exempt = np.isin(names, self.exempt)
        exempt[0] |= intercept
        return exempt


def check_size(periods: int, predictors: int) -> None:
    if periods > MOST_PERIODS or periods * predictors > MOST_CELLS:
        raise ValueError(
            f"{periods:,} periods by {predictors:,} predictors is past the limit of {MOST_PERIODS:,} periods "
            f"and {MOST_CELLS:,} periods times predictors: use fewer columns, lags or periods"
        )


def named_option(option: str, value: Any, table: dict[str, Any]) -> Any:
    if isinstance(value, str):
        name = value.strip().lower().replace("_", "-")
        if name in table:
            return table[name]
    elif isinstance(value, tuple(type(known) for known in table.values())):
        return value
    raise ValueError(f"{option} must be one of {', '.join(table)}, not {value!r}")

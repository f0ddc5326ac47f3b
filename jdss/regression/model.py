"""The dynamic regression: a checked specification, and the sampler's job built from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jdss.core.checks import about, named_option
from jdss.core.data import Data
from jdss.core.plain import Absent, Stored, arguments_of, to_plain
from jdss.data.scaling import Scaling
from jdss.engine.chunk import Job
from jdss.engine.draw_type import draw_type
from jdss.engine.padding import Sizing, padded, usual_size
from jdss.engine.step import Model
from jdss.noise.spec import ERRORS, VOLATILITIES, Errors, Volatility, build_noise
from jdss.options import ModelOptions, defaults
from jdss.priors.interface import Context, Prior
from jdss.priors.registry import PRIORS
from jdss.priors.spike_slab.spec import MIXING_LAWS, SpikeSlab

SAMPLERS = ("default", "gibbs")
MOST_CELLS = 2_500_000
MOST_PERIODS = 50_000

_USUAL = defaults(ModelOptions)
_NAMED: dict[str, dict[str, Any]] = {"prior": PRIORS, "volatility": VOLATILITIES, "errors": ERRORS}


@dataclass(frozen=True)
class Specification(Stored):
    """Everything that defines the posterior, besides the data. `jdss.fit` describes each field."""

    prior: Prior | Absent
    volatility: Volatility
    errors: Errors
    exempt: tuple[str, ...]
    constant: tuple[str, ...]
    standardize: bool
    sampler: str

    def __post_init__(self) -> None:
        if self.sampler != "default" and not isinstance(self.prior, SpikeSlab):
            raise ValueError(
                f"sampler {self.sampler!r} is the published sweep of the spike-and-slab prior alone"
            )
        to_plain(self.prior)  # a fit that could not be saved is refused before the wait

    @classmethod
    def of(cls, prior: Any = None, **options: Any) -> "Specification":
        """From `ModelOptions`. With no prior named, the published sweep gets the one that it is for."""
        given = _USUAL | options
        sampler = named_option("sampler", given["sampler"], {name: name for name in SAMPLERS})
        return cls(
            model_part("prior", "nmig" if prior is None and sampler == "gibbs" else prior),
            model_part("volatility", given["volatility"]),
            model_part("errors", given["errors"]),
            tuple(given["exempt"]),
            tuple(given["constant"]),
            bool(given["standardize"]),
            sampler,
        )

    def resolved(self, names: Sequence[str], intercept: bool) -> "Specification":
        """With the prior's defaults for these coefficients filled in, so that later ones cannot reach it."""
        if isinstance(self.prior, Absent):
            return self
        return replace(self, prior=self.prior.resolved(self._exempt(names, intercept), self.standardize))

    def posed(
        self, y: np.ndarray, X: np.ndarray, names: Sequence[str], intercept: bool
    ) -> tuple[Model, Data, Scaling]:
        """`X` is time by predictor, with a column of ones first if there is an intercept."""
        if isinstance(prior := self.resolved(names, intercept).prior, Absent):
            raise ValueError(
                f"this needs the fit's prior, {prior.name}: define or import that class, then load again"
            )
        constant = np.isin(names, self.constant)
        scaling = Scaling.of(y, X, intercept, constant) if self.standardize else Scaling.none(len(names))
        data, offsets = scaling.data(y, X), scaling.x_centre / scaling.x_unit
        context = Context(
            self._exempt(names, intercept), constant, intercept, self.standardize, self.sampler, data, offsets
        )
        return Model(prior.suited(context), build_noise(self.volatility, self.errors, data)), data, scaling

    def job(
        self, y: np.ndarray, X: np.ndarray, names: Sequence[str], intercept: bool, size: Sizing = usual_size
    ) -> tuple[Job, Scaling]:
        check_size(*X.shape)
        model, data, scaling = self.posed(y, X, names, intercept)
        model, data = padded(model, data, size(model, data))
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


def model_part(option: str, given: Any) -> Any:
    """The prior, volatility or errors, from a name, an object, or a table of a `name` and changes."""
    if option == "prior" and (given is None or isinstance(given, Prior)):
        return PRIORS["two-part"] if given is None else given
    if not isinstance(given, Mapping):
        return named_option(option, given, _NAMED[option])
    changes = dict(given)
    published = option == "prior" and changes.pop("published", False)
    if not isinstance(published, bool):
        raise ValueError(f"[prior]: published must be true or false, not {published!r}")
    name = changes.pop("name", "nmig" if published else _USUAL[option])
    part = model_part(option, name)
    if published and not isinstance(part, SpikeSlab):
        raise ValueError(
            f"[prior]: {name} has no published preset: leave out published = true, which is for "
            f"{', '.join(MIXING_LAWS)}"
        )
    if part is None:
        if changes:
            raise ValueError(f'[{option}]: normal errors have no settings: add name = "student-t"')
        return None
    with about(f"[{option}]"):
        changes = arguments_of(type(part), changes)
        return part.published(**{"mixing": part.mixing} | changes) if published else replace(part, **changes)

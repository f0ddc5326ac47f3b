"""The dynamic regression: a checked specification, and the sampler's job built from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jdss.core.checks import about, named_option
from jdss.core.data import Data
from jdss.core.plain import Absent, Stored, arguments_of, to_plain
from jdss.data.columns import quoted
from jdss.data.scaling import Scaling
from jdss.engine.chunk import Job
from jdss.engine.draw_type import draw_type
from jdss.engine.padding import Sizing, padded, usual_size
from jdss.engine.step import Family, Model
from jdss.noise.spec import ERRORS, VOLATILITIES, ConstantVolatility, Errors, Volatility, build_noise
from jdss.noise.unseen import Cells
from jdss.options import ModelOptions, defaults
from jdss.priors.interface import Context, Prior
from jdss.priors.registry import PRIORS
from jdss.priors.spike_slab.spec import MIXING_LAWS, SpikeSlab
from jdss.priors.two_part.spec import TwoPart

SAMPLERS = ("default", "gibbs")
FAMILIES = {"gaussian": False, "probit": True}
# Where a predictor separates the ones from the zeros, the prior's tails are the posterior's.
PROBIT_PRIOR = TwoPart(level_scale=0.8, level_freedom=7.0)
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
    binary: bool = field(default=False, metadata={"optional": True})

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
        prior = "nmig" if prior is None and sampler == "gibbs" else prior
        if binary := named_option("family", given.get("family", "gaussian"), FAMILIES):
            if given["volatility"] not in VOLATILITIES or given["errors"] not in ("robust", "normal"):
                raise ValueError("a probit's noise is standard normal, so leave out volatility and errors")
            given |= {"volatility": ConstantVolatility(1.0), "errors": "normal"}
            prior = PROBIT_PRIOR if prior in (None, "two-part") else prior
        return cls(
            model_part("prior", prior),
            model_part("volatility", given["volatility"]),
            model_part("errors", given["errors"]),
            tuple(given["exempt"]),
            tuple(given["constant"]),
            bool(given["standardize"]),
            sampler,
            binary,
        )

    def resolved(self, names: Sequence[str], intercept: bool) -> "Specification":
        """With the prior's defaults for these coefficients filled in, so that later ones cannot reach it."""
        if isinstance(self.prior, Absent):
            return self
        return replace(self, prior=self.prior.resolved(self._exempt(names, intercept), self.standardize))

    def posed(
        self,
        y: np.ndarray,
        X: np.ndarray,
        names: Sequence[str],
        intercept: bool,
        doubts: np.ndarray | None = None,
        cells: int = 0,
    ) -> tuple[Model, Data, Scaling]:
        """`X` is time by predictor, with a column of ones first if there is an intercept.

        `doubts` are as in `Design`, and the model has room for at least so many estimated `cells`.
        """
        if isinstance(prior := self.resolved(names, intercept).prior, Absent):
            raise ValueError(
                f"this needs the fit's prior, {prior.name}: define or import that class, then load again"
            )
        constant = np.isin(names, self.constant)
        scaling = Scaling.of(y, X, intercept, constant) if self.standardize else Scaling.none(len(names))
        if self.binary:
            if not is_binary(y):
                raise ValueError("a probit needs a response of zeros and ones")
            y, scaling = 2 * y - 1, scaling._replace(y_centre=0.0, y_unit=1.0)
        data, offsets = scaling.data(y, X), scaling.x_centre / scaling.x_unit
        context = Context(
            self._exempt(names, intercept),
            constant,
            intercept,
            self.standardize and not self.binary,
            self.sampler,
            data,
            offsets,
        )
        model = Model(
            prior.suited(context), build_noise(self.volatility, self.errors, data), family=Family(self.binary)
        )
        if doubts is not None:
            model = model._replace(
                cells=Cells.of((doubts[: len(y)] / scaling.x_unit).T * data.observed, cells)
            )
        return model, data, scaling

    def job(
        self,
        y: np.ndarray,
        X: np.ndarray,
        names: Sequence[str],
        intercept: bool,
        size: Sizing = usual_size,
        doubts: np.ndarray | None = None,
    ) -> tuple[Job, Scaling]:
        check_size(*X.shape)
        model, data, scaling = self.posed(y, X, names, intercept, doubts)
        return job_of(model._replace(stored=draw_type(y, X)), data, size), scaling

    def _exempt(self, names: Sequence[str], intercept: bool) -> np.ndarray:
        exempt = np.isin(names, self.exempt)
        exempt[0] |= intercept
        return exempt


def job_of(model: Model, data: Data, size: Sizing) -> Job:
    model, data = padded(model, data, size(model, data))
    return Job(model, data, model.prior.first_tuning(data))


def is_binary(y: np.ndarray) -> bool:
    return bool(np.isin(y[~np.isnan(y)], (0, 1)).all())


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


def labelled(priors: Any) -> dict[str, Any]:
    """From one prior, a list of them, or a mapping from labels."""
    if isinstance(priors, Mapping):
        return {str(label): prior for label, prior in priors.items()}
    listed = priors if isinstance(priors, list | tuple) else [priors]
    labels = [p if isinstance(p, str) else getattr(p, "mixing", type(p).__name__) for p in listed]
    if len(set(labels)) < len(labels):
        raise ValueError(
            f"the priors {quoted(labels)} repeat a name: label them, as in priors={{'wide': ...}}"
        )
    return dict(zip(labels, listed, strict=True))

"""`jdss.fit`, and `jdss.prepare` for those who run the sweep themselves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from jdss.data.calendar import TREND
from jdss.data.design import Design, build_design
from jdss.data.scaling import Scaling
from jdss.engine.chunk import Job
from jdss.engine.padding import own_size
from jdss.engine.run import Schedule
from jdss.options import FitOptions, Layout, Length, ModelOptions, Posing, only, takes
from jdss.regression.model import Specification, check_size, is_binary
from jdss.regression.result import Fit
from jdss.results.sampling import Plan


@takes(FitOptions)
def fit(y: Any, X: Any = None, **options: Unpack[FitOptions]) -> Fit:
    """Fit a regression whose coefficients drift, and switch on and off or shrink towards zero.

    `prior`, `volatility` and `errors` each take a name or an object, such as a `jdss.TwoPart`.

    Args:
        y: The response's values (NaN is a gap), the name of its column in `X`, or a formula.
        X: The predictors, time by predictor, or the whole table when `y` is text.

    Raises:
        ValueError: For bad input or another run's checkpoint, before anything is compiled.
    """
    return plan_fit(y, X, options).carry_out(options)


def plan_fit(y: Any, X: Any, options: Mapping[str, Any]) -> Plan[Fit]:
    schedule = Schedule(**only(Length, options))
    design = lay_out(y, X, options)
    return Plan.of(Fit, design, specify(design, options), schedule, options["seed"])


def lay_out(y: Any, X: Any, options: Mapping[str, Any]) -> Design:
    """The checked data. Options that do not concern them are passed over."""
    given = only(Posing, options)
    design = build_design(y, X, check=check_size, **only(Layout, given))
    if given["family"] == "gaussian" and is_binary(design.y.to_numpy()):
        note = f"{design.y.name} is always 0 or 1: for probabilities, set the option family to probit."
        return replace(design, notes=(*design.notes, note))
    return design


class Prepared(Job):
    """The `(model, data, tuning)` that `jdss.gibbs_step` takes, and the way back to the data's units.

    Attributes:
        names: Of the coefficients, in the order of their rows.
        scaling: The centres and units of the response and of the predictors.
    """

    names: list[str]
    scaling: Scaling

    def coefficients(self, beta: ArrayLike) -> Array:
        """`state.paths.beta`, or any (..., predictor, time), in the data's units. JAX can trace this."""
        y_centre, y_unit, x_centre, x_unit = self.scaling
        beta = jnp.asarray(beta) * (y_unit / x_unit)[:, None]
        return beta.at[..., 0, :].add(y_centre - x_centre @ beta)

    def variances(self, log_variance: ArrayLike) -> Array:
        """The noise's variance in the data's units, from `state.noise.log_variance()`."""
        return jnp.exp(log_variance) * self.scaling.y_unit**2


@takes(Posing)
def prepare(y: Any, X: Any = None, **options: Unpack[Posing]) -> Prepared:
    """Pose the regression of `jdss.fit`, for running its sweep in your own JAX code."""
    design = lay_out(y, X, options)
    job, scaling = specify(design, options).job(*design.arrays, own_size, design.doubts)
    prepared = Prepared(*job)
    prepared.names, prepared.scaling = design.names, scaling
    return prepared


def specify(design: Design, options: Mapping[str, Any]) -> Specification:
    """A trend and seasons that were asked for are exempt. A trend is straight, as the intercept may move."""
    given = only(ModelOptions, options) | {"family": options.get("family", "gaussian")}
    asked = design.X.columns[len(design.lagged) :].tolist()
    exempt, constant = design.resolve(given["exempt"]), design.resolve(given["constant"])
    roles = {"exempt": exempt + asked, "constant": constant + [TREND] * design.calendar.trend}
    return Specification.of(**given | {name: dict.fromkeys(names) for name, names in roles.items()})

"""`jdss.fit_static`."""

from typing import Any, Unpack

from jdss.core.checks import require_count
from jdss.data.design import build_design
from jdss.engine.devices import choose_devices
from jdss.engine.run import Schedule
from jdss.options import Layout, Length, StaticOptions, only, takes
from jdss.priors.static.spec import Conjugate
from jdss.results.sampling import Plan
from jdss.static.model import StaticSpecification
from jdss.static.result import ConjugateFit, StaticFit


@takes(StaticOptions, prior="nmig")
def fit_static(
    y: Any, X: Any = None, *, noise_variance: Any = None, **options: Unpack[StaticOptions]
) -> StaticFit:
    """Fit a regression whose coefficients never change. `y` and `X` are as for `jdss.fit`.

    Args:
        prior: A `StaticSpikeSlab`, a `Shrinkage` or a `Conjugate`; or by name a mixing law, "ridge",
            "student-t", "bayesian-lasso", "normal-gamma-shrinkage" or "conjugate".
        noise_variance: A number, if σ² is known, in the user's units; or its prior, on the standardised data.
        exempt: Predictors that, like the intercept, are neither shrunk nor switched off.

    Raises:
        ValueError: For bad input, before anything is compiled.
    """
    schedule, seed = Schedule(**only(Length, options)), require_count("seed", options["seed"], 0)
    design = build_design(y, X, **only(Layout, options)).known()
    exempt = design.resolve(options["exempt"])
    specification = StaticSpecification.of(options["prior"], noise_variance, exempt, options["standardize"])
    if not isinstance(specification.prior, Conjugate):
        return Plan.of(StaticFit, design, specification, schedule, seed).carry_out(options)
    choose_devices(options["device"], 1, 1)
    return ConjugateFit.of(design, specification, schedule, seed)

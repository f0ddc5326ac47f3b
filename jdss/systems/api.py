"""`jdss.fit_covariance` and `jdss.fit_var`."""

from collections.abc import Mapping
from typing import Any, Unpack

from jdss.core.checks import require_count
from jdss.data.design import INTERCEPT
from jdss.data.lags import LONGEST_LAG
from jdss.engine.run import Schedule
from jdss.options import Length, ModelOptions, Sample, SystemOptions, only, takes
from jdss.regression.model import Specification
from jdss.systems.data import System, build_system, check_equations
from jdss.systems.jobs import check_size
from jdss.systems.result import CovarianceFit, VarFit, fit_system

# Σ is settled long before the least certain of hundreds of links.
_system = takes(SystemOptions, precision=0.05, memory=None)


@_system
def fit_covariance(Y: Any, **options: Unpack[SystemOptions]) -> CovarianceFit:
    """Fit a covariance matrix that changes over time, by regressing each series on those before it.

    The order of the series matters: another order is another model. Options apply to each equation.

    Args:
        Y: The series, time by series: an array or a DataFrame.
        intercept: False takes every series to have a mean of zero.
        columns: The series to use, in their order; by default all.
        missing: For a period in which some series are missing: "refuse", "trim" the sample, "drop" those
            series, or "skip" the period in the equations that need them.
        memory: Gigabytes for the draws of all the equations together. By default 0.5, or as much more as
            100 draws need.

    Raises:
        ValueError: For bad input, before anything is compiled.
    """
    return _fit(CovarianceFit, Y, 0, None, options)


@_system
def fit_var(Y: Any, lags: int = 1, *, exogenous: Any = None, **options: Unpack[SystemOptions]) -> VarFit:
    """Fit a vector autoregression whose coefficients and covariance change over time.

    Each equation has `lags` lags of every series, and the current values of the series before its own. Its
    own first lag is exempt from selection. The order of the series matters.

    The options are as for `fit_covariance`. In `exempt` and `constant`, a series stands for its current
    value and all its lags; `gdp_lag2` names one of them.

    `exogenous` are predictors of every equation: the names of columns of `Y`, or a table of their own.
    """
    return _fit(VarFit, Y, require_count("lags", lags, 1, LONGEST_LAG), exogenous, options)


def lay_out(Y: Any, lags: int = 0, exogenous: Any = None, **options: Any) -> System:
    """The checked data. Options that do not concern them are passed over."""
    system = build_system(Y, lags=lags, exogenous=exogenous, **only(Sample, options))
    check_size(len(system.Y), len(system.series), system.paths)
    check_equations(system)
    return system


def specify(system: System, options: Mapping[str, Any]) -> Specification:
    steady = [INTERCEPT] if system.intercept and not options.get("drifting_intercept") else []
    roles = {
        "exempt": system.resolve(options["exempt"]),
        "constant": steady + system.resolve(options["constant"]),
    }
    return Specification.of(**only(ModelOptions, options) | roles)


def _fit[Result: CovarianceFit](
    kind: type[Result], Y: Any, lags: int, exogenous: Any, options: Mapping[str, Any]
) -> Result:
    schedule = Schedule(**only(Length, {**options, "memory": Schedule.memory}))
    require_count("seed", options["seed"], 0)
    system = lay_out(Y, lags, exogenous, **options)
    return fit_system(kind, system, specify(system, options), schedule, options)

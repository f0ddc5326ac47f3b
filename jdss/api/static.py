"""`jdss.fit_static`."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from jdss.api.fitting import resolve_columns
from jdss.base.checks import require_count
from jdss.base.warnings import ConvergenceWarning
from jdss.data.design import Design, build_design
from jdss.data.inputs import Names
from jdss.engine.chains import start_chains, usable_cores
from jdss.engine.devices import choose_devices
from jdss.engine.progress import progress_bar
from jdss.engine.run import Schedule, run
from jdss.engine.store import capacity
from jdss.models.static import StaticSpecification
from jdss.priors.static.spec import Conjugate
from jdss.results.static_fit import ConjugateFit, StaticFit, arrays

_EXACT_DRAWS = 1000


def fit_static(
    y: Any,
    X: Any = None,
    *,
    prior: Any = "nmig",
    noise_variance: Any = None,
    intercept: bool = True,
    exempt: Names = (),
    standardize: bool = True,
    columns: Names | None = None,
    exclude: Names = (),
    lags: int | Sequence[int] | None = None,
    own_lags: int = 0,
    horizon: int | None = None,
    start: Any = None,
    end: Any = None,
    missing: str = "refuse",
    chains: int = Schedule.chains,
    warmup: int = Schedule.warmup,
    draws: int | None = None,
    max_draws: int = Schedule.max_draws,
    precision: float = Schedule.precision,
    memory: float = Schedule.memory,
    device: str = "auto",
    seed: int = 0,
    progress: bool = True,
) -> StaticFit:
    """Fit a regression whose coefficients never change. Arguments not listed here are those of `jdss.fit`.

    Args:
        prior: A `StaticSpikeSlab`, a `Shrinkage` or a `Conjugate`; or by name a mixing law, "ridge",
            "student-t", "bayesian-lasso", "normal-gamma-shrinkage" or "conjugate".
        noise_variance: A number, if σ² is known, in the user's units; or its prior, on the standardised data.
        exempt: Predictors that, like the intercept, are neither shrunk nor switched off.

    Raises:
        ValueError: For bad input, before anything is compiled.
    """
    schedule = Schedule(chains, warmup, draws, max_draws, precision, memory)
    require_count("seed", seed, 0)
    design = build_design(
        y,
        X,
        intercept=intercept,
        columns=columns,
        exclude=exclude,
        lags=lags,
        own_lags=own_lags,
        horizon=horizon,
        start=start,
        end=end,
        missing=missing,
    )
    specification = StaticSpecification.of(
        prior, noise_variance, resolve_columns(design, exempt), standardize
    )
    devices = choose_devices(device, chains, usable_cores())
    if isinstance(specification.prior, Conjugate):
        return _solve(design, specification, schedule, int(seed))
    job, scaling = specification.job(*arrays(design))
    with progress_bar(progress) as report:
        result = run(start_chains(job, chains, seed, devices), schedule, scaling.restore, report)

    scaling.restore_coefficients(result.means["beta"])
    means = {"beta": result.means["beta"][:, 0], "in_slab": result.means["relevance"]}
    settings = {"seed": int(seed), "warmup": int(warmup), "sweeps": int(result.sweeps)}
    stored = result.draws | {"beta": result.draws["beta"][..., 0]}
    fitted = StaticFit(design, specification, stored, means, settings)
    if result.verdict is not None:
        vars(fitted)["verdict"] = result.verdict
    if not fitted.converged:
        warnings.warn(fitted.advice(), ConvergenceWarning, stacklevel=2)
    return fitted


def _solve(design: Design, specification: StaticSpecification, schedule: Schedule, seed: int) -> ConjugateFit:
    exact, predictors = specification.exact(*arrays(design)), len(design.names)
    count = min(schedule.draws or _EXACT_DRAWS, capacity(schedule.memory, schedule.chains, 32 * predictors))
    draws = exact.posterior.draw(np.random.default_rng(seed), (schedule.chains, count))
    draws["relevance"] = np.broadcast_to(1.0, draws["beta"].shape)
    means = {"beta": exact.posterior.mean, "in_slab": np.ones(predictors)}
    fitted = ConjugateFit(
        design, specification, draws, means, {"seed": seed, "warmup": 0, "sweeps": int(count)}
    )
    vars(fitted)["exact"] = exact
    return fitted

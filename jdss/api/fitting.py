"""`jdss.fit`, and `jdss.prepare` for those who run the sweep themselves."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jdss.base.checks import require_count
from jdss.data.columns import require_known
from jdss.data.design import Design, build_design
from jdss.data.inputs import Names, as_names
from jdss.engine.chains import start_chains, usable_cores
from jdss.engine.chunk import Job
from jdss.engine.devices import choose_devices
from jdss.engine.progress import progress_bar
from jdss.engine.run import Schedule
from jdss.models.regression import Specification, check_size
from jdss.results.fit import Fit
from jdss.results.sampled import Plan


def fit(
    y: Any,
    X: Any = None,
    *,
    prior: Any = None,
    volatility: Any = "stochastic",
    errors: Any = "robust",
    intercept: bool = True,
    exempt: Names = (),
    constant: Names = (),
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
    sampler: str = "default",
    device: str = "auto",
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Fit:
    """Fit a regression whose coefficients drift, and switch on and off or shrink towards zero.

    Args:
        y: The response's values (NaN is a gap), the name of its column in `X`, or a formula.
        X: The predictors, time by predictor, or the whole table when `y` is text.
        prior: By default "two-part", or a `TwoPart`. Or a `SpikeSlab` or its mixing law ("nmig", "ssvs",
            "laplace", "normal-gamma", "laplace-t"); a `DoubleGamma`, "double-gamma" or "bayesian-lasso"; a
            `LatentThreshold` or "latent-threshold"; an `NGAR` or "ngar"; a `SpikeSlabProcess` or
            "spike-slab-process"; a `DynamicHorseshoe`, "dynamic-horseshoe" or "dynamic-horseshoe-levels".
            See docs/model.md and docs/priors.md.
        volatility: "stochastic", "constant", a `StochasticVolatility` or a `ConstantVolatility`.
        errors: "robust", which allows for outliers and autocorrelation; "normal"; "student-t"; a
            `RobustErrors` or a `StudentT`.
        intercept: Whether to add an intercept, which may move and is never switched off.
        exempt: Predictors that are exempt from selection: always on, and of relevance 1.
        constant: Predictors whose coefficient is the same in every period.
        standardize: False applies the priors in the data's own units.
        columns: The predictors to use; by default all.
        exclude: Predictors to leave out.
        lags: p for lags 1 to p of each predictor, or a sequence of lags, where 0 is the current value.
        own_lags: p adds lags 1 to p of the response.
        horizon: h moves lag 1 to h periods before the response, for a direct h-step forecast.
        start: The first period to fit.
        end: The last period to fit.
        missing: For a gap in a predictor: "refuse", "trim" the sample, or "drop" the series.
        chains: The number of chains.
        warmup: The sweeps of each chain that tune the sampler and are then discarded.
        draws: The sweeps of each chain after warm-up. By default, as many as convergence takes.
        max_draws: The cap on that.
        precision: Such a run also goes on until each average relevance has this Monte Carlo error.
        memory: Gigabytes for stored draws, which are thinned to fit. Means use every sweep.
        sampler: "default", or for a `SpikeSlab` "gibbs", the published sweep, which has the same posterior.
            With "gibbs", the default prior is "nmig".
        device: "cpu", "gpu", or "auto" for a GPU only where there are many chains.
        seed: The same seed gives the same result.
        checkpoint: A file to keep the run in as it goes. If it is stopped or killed, the same call takes it
            up again and gives the result of an unbroken run. The file stays until you delete it.
        progress: Whether to show a progress bar in a terminal or notebook.

    Raises:
        ValueError: For bad input or another run's checkpoint, before anything is compiled.
    """
    plan = plan_fit(locals())
    devices = choose_devices(device, chains, usable_cores())
    file = plan.checkpoint(checkpoint, devices)
    with progress_bar(progress) as report:
        fitted = plan.sample(start_chains(plan.job, chains, seed, devices), file, report)
    plan.warn_if_unconverged(fitted)
    return fitted


def plan_fit(arguments: Mapping[str, Any]) -> Plan:
    """From all of `fit`'s arguments, by name. Each part takes those that its own signature names."""

    def build(part: Callable[..., Any], **changes: Any) -> Any:
        names = inspect.signature(part).parameters.keys() - changes.keys()
        return part(**{name: arguments[name] for name in names}, **changes)

    schedule = build(Schedule)
    require_count("seed", arguments["seed"], 0)
    design = build(build_design, check=check_size)
    roles = {name: resolve_columns(design, arguments[name]) for name in ("exempt", "constant")}
    return Plan.of(design, build(Specification.of, **roles), schedule, arguments["seed"])


def prepare(y: Any, X: Any = None, *, intercept: bool = True, **options: Any) -> Job:
    """The `(model, data, tuning)` that `jdss.gibbs_step` takes.

    `options` are `fit`'s prior, volatility, errors, exempt, constant, standardize and sampler. The data are
    standardised unless `standardize=False`, and the sweep's states are in the data's units.
    """
    design = build_design(y, X, intercept=intercept)
    specification = specify(design, **options)
    return specification.job(design.y.to_numpy(), design.matrix, design.names, design.intercept)[0]


def specify(design: Design, exempt: Names = (), constant: Names = (), **options: Any) -> Specification:
    """For those who take `fit`'s options and run the sampler themselves."""
    if options.pop("checkpoint", None) is not None:
        raise ValueError("only jdss.fit, Fit.extend, fit_covariance and fit_var take a checkpoint")
    return Specification.of(
        exempt=resolve_columns(design, exempt), constant=resolve_columns(design, constant), **options
    )


def resolve_columns(design: Design, names: Names) -> list[str]:
    """The name of a lagged series stands for all of its lags."""
    known = {name: [name] for name in design.names}
    for column in design.recipe["columns"]:
        if column["source"] != column["name"]:
            known.setdefault(column["source"], []).append(column["name"])
    require_known(as_names(names), known)
    return list(dict.fromkeys(column for name in as_names(names) for column in known[name]))

"""`jdss.fit_covariance` and `jdss.fit_var`."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from jdss.base.checks import require_count
from jdss.base.warnings import ConvergenceWarning
from jdss.data.design import INTERCEPT
from jdss.data.inputs import Names
from jdss.data.lags import LONGEST_LAG
from jdss.data.system import System, build_system, check_equations
from jdss.engine.batch import run_many
from jdss.engine.chains import check_chains, draw_size, start_chains, usable_cores
from jdss.engine.checkpoint import Checkpoint
from jdss.engine.devices import choose_devices
from jdss.engine.progress import progress_bar
from jdss.engine.run import Course, Progress, Run, Schedule, finish
from jdss.models.draw_type import draw_type
from jdss.models.regression import Specification
from jdss.models.triangular import extend_mean
from jdss.models.triangular_jobs import Padded, check_size, padded_sizes, share_memory
from jdss.results.covariance import CovarianceFit
from jdss.results.covariance_equation import Equation, own_specification, padded_equation
from jdss.results.sampled import Location, run_identity
from jdss.results.var import VarFit

CHECKPOINT_NAME = "equation-{}.checkpoint"
_PRECISION = 0.05  # Σ is settled long before the least certain of hundreds of links

_GROUP_MEMORY = 8.0  # gigabytes for the equations that a GPU runs together, unless `memory` is given


def fit_covariance(
    Y: Any,
    *,
    prior: Any = None,
    volatility: Any = "stochastic",
    errors: Any = "robust",
    intercept: bool = True,
    drifting_intercept: bool = False,
    exempt: Names = (),
    constant: Names = (),
    standardize: bool = True,
    columns: Names | None = None,
    exclude: Names = (),
    start: Any = None,
    end: Any = None,
    missing: str = "refuse",
    chains: int = Schedule.chains,
    warmup: int = Schedule.warmup,
    draws: int | None = None,
    max_draws: int = Schedule.max_draws,
    precision: float = _PRECISION,
    memory: float | None = None,
    sampler: str = "default",
    device: str = "auto",
    seed: int = 0,
    checkpoint: Location = None,
    progress: bool = True,
) -> CovarianceFit:
    """Fit a covariance matrix that changes over time, by regressing each series on those before it.

    The order of the series matters: another order is another model. See docs/covariance.md.

    Args:
        Y: The series, time by series: an array or a DataFrame.
        intercept: False takes every series to have a mean of zero.
        drifting_intercept: Whether the intercepts drift. One that does can soak up shocks that belong in Σ.
        exempt: Series whose coefficients are exempt from selection, in every equation.
        constant: Series whose coefficients are the same in every period.
        columns: The series to use, in their order; by default all.
        missing: For a period in which some series are missing: "refuse", "trim" the sample, "drop" those
            series, or "skip" the period in the equations that need them.
        memory: Gigabytes for the draws of all the equations together. By default 0.5, or as much more as
            100 draws need.
        checkpoint: A folder for the equations' checkpoints, from which the same call takes a stopped run up.

    The other arguments are those of `jdss.fit`, and apply to each equation.

    Raises:
        ValueError: For bad input, before anything is compiled.
    """
    return _fit(CovarianceFit, lags=0, **locals())


def fit_var(Y: Any, lags: int = 1, **options: Any) -> VarFit:
    """Fit a vector autoregression whose coefficients and covariance change over time.

    Each equation has `lags` lags of every series, and the current values of the series before its own. Its
    own first lag is exempt from selection. The order of the series matters. See docs/var.md.

    `options` are those of `fit_covariance`. In `exempt` and `constant`, a series stands for its current
    value and all its lags; `gdp_lag2` names one of them.
    """
    defaults = fit_covariance.__kwdefaults__ or {}
    for name in options.keys() - defaults.keys():
        raise TypeError(f"fit_var() got an unexpected keyword argument {name!r}")
    return _fit(VarFit, Y, lags=require_count("lags", lags, 1, LONGEST_LAG), **defaults | options)


def lay_out(Y: Any, **options: Any) -> System:
    """The checked data. Options that do not concern them are passed over."""
    system = build_system(Y, **{n: options[n] for n in build_system.__kwdefaults__ or () if n in options})
    check_size(len(system.Y), len(system.series), system.paths)
    check_equations(system)
    return system


def _fit[Result: CovarianceFit](
    kind: type[Result], Y: Any, *, seed: int, device: str, progress: bool, **options: Any
) -> Result:
    schedule = Schedule(*(options[name] for name in ("chains", "warmup", "draws", "max_draws", "precision")))
    require_count("seed", seed, 0)
    system = lay_out(Y, **options)
    check_chains(schedule.chains, len(system.Y) * system.paths)
    steady = [INTERCEPT] if system.intercept and not options["drifting_intercept"] else []
    specification = Specification.of(
        exempt=system.resolve(options["exempt"]),
        constant=steady + system.resolve(options["constant"]),
        **{name: options[name] for name in ("prior", "volatility", "errors", "standardize", "sampler")},
    )
    periods, count = system.Y.shape
    devices = choose_devices(device, count * schedule.chains, usable_cores())
    sizes = padded_sizes([*map(system.size, range(count))], periods)
    stored = max(draw_type(*system.regression(i)) for i in range(count))
    padded = [padded_equation(system, specification, i, size).storing(stored) for i, size in enumerate(sizes)]
    working, room = share_memory(options["memory"], schedule.chains, *_draw_bytes(system, padded[-1]))
    schedule = replace(schedule, memory=working)
    together = _GROUP_MEMORY if options["memory"] is None else working
    settled = vars(specification) | vars(schedule) | {"seed": seed}
    files = _checkpoints(options["checkpoint"], system, devices, settled)

    equations: list[Equation] = []
    covariance, links = np.zeros((periods, count, count)), slice(system.size(0), None)
    with progress_bar(progress) as report:

        def labelled(stage: str, done: int, total: int) -> None:
            report(f"equation {len(equations) + 1} of {count}: {stage}", done, total)

        for result in _runs(padded, seed, schedule, devices, labelled, files, together):
            own = padded[len(equations)]
            own.scaling.restore_coefficients(result.means["beta"])
            equation = Equation.of(result, own.size)
            mean, variance = equation.means["beta"][links], equation.variances().mean(0)
            extend_mean(covariance, mean, equation.draws["beta"][:, :, links], variance)
            equations.append(equation.thinned(room))
            del result, equation  # before the next equation's draws arrive

    shortest = min(equation.length for equation in equations)
    for i in range(count):
        if equations[i].length > shortest:
            equations[i] = equations[i].thinned(shortest)
    settings = {"seed": int(seed), "warmup": int(schedule.warmup)}
    priors = tuple(own_specification(system, specification, i).prior for i in range(count))
    fitted = kind(system, specification, tuple(equations), covariance, settings, priors)
    if not fitted.converged:
        warnings.warn(fitted.advice(), ConvergenceWarning, stacklevel=3)
    return fitted


def _draw_bytes(system: System, largest: Padded) -> tuple[int, int]:
    """One stored draw of the whole system, at most, and one of its largest equation."""
    working, count = draw_size(largest.job)[1], len(system.series)
    # A draw's noise takes under 20 bytes a period whatever the equation's size. The rest is by predictor.
    return -(-working * system.paths // largest.size) + 20 * count * len(system.Y), working


def _checkpoints(
    folder: Location, system: System, devices: list[Any] | None, options: dict[str, Any]
) -> list[Checkpoint]:
    """One for each equation, all checked before any is run; or none."""
    if folder is None:
        return []
    if not isinstance(folder, str | os.PathLike) or Path(folder).expanduser().is_file():
        raise ValueError(f"a system's checkpoint must be the path of a folder, not {str(folder)!r}")
    data = system.table.to_numpy(), np.array(system.series)
    identity = run_identity(data, devices, options | {"lags": system.lags, "intercept": system.intercept})
    return [
        Checkpoint(Path(folder, CHECKPOINT_NAME.format(i)), identity | {"equation": i}, keep_end=True)
        for i in range(len(system.series))
    ]


def _runs(
    padded: Sequence[Padded],
    seed: int,
    schedule: Schedule,
    devices: list[Any] | None,
    progress: Progress,
    files: Sequence[Checkpoint],
    together: float,
) -> Iterator[Run]:
    """In the equations' order, which is that of their sizes. Each size is one compiled program.

    `together` is the gigabytes for the draws of all the equations that a GPU runs at once.
    """
    seeds = np.random.SeedSequence(seed).generate_state(len(padded), np.uint64).tolist()
    if files:
        for own, own_seed, file in zip(padded, seeds, files, strict=True):
            chains = start_chains(own.job, schedule.chains, own_seed, devices)
            yield finish(
                chains, Course(own.job, schedule, chains.draw_bytes, own.present, progress), file.drive
            )
        return
    for _, group in groupby(range(len(padded)), lambda i: len(padded[i].job.data.X)):
        jobs, own_seeds, presents = zip(
            *((padded[i].job, seeds[i], padded[i].present) for i in group), strict=True
        )
        yield from run_many(jobs, own_seeds, schedule, presents, devices, progress, memory=together)

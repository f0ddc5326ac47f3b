"""`jdss.fit_batch`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack, overload

import numpy as np

from jdss.core.checks import about
from jdss.engine.batch import run_many, shape_of
from jdss.engine.chains import usable_cores
from jdss.engine.devices import choose_devices
from jdss.engine.progress import progress_bar
from jdss.engine.run import Run
from jdss.options import BatchOptions, takes
from jdss.regression.api import plan_fit
from jdss.regression.result import Fit
from jdss.results.sampling import Plan, warn_if_unconverged

type Seeds = int | Sequence[int]


@overload
def fit_batch[Name](  # type: ignore[overload-overlap]
    datasets: Mapping[Name, tuple], *, seed: Seeds = 0, **options: Unpack[BatchOptions]
) -> dict[Name, Fit]: ...
@overload
def fit_batch(
    datasets: Iterable[tuple], *, seed: Seeds = 0, **options: Unpack[BatchOptions]
) -> list[Fit]: ...
@takes(BatchOptions)
def fit_batch(datasets: Any, *, seed: Any = 0, **options: Unpack[BatchOptions]) -> Any:
    """Fit the same kind of model to many data sets, each on its own.

    Data sets of one shape share one compiled program, and on a GPU they run together. On a CPU each result
    is exactly that of `jdss.fit`.

    Args:
        datasets: Pairs `(y, X)` as `jdss.fit` takes them, in a list, or in a dict by name.
        seed: One for all, or a list with one for each data set.

    Returns:
        A list of `Fit`s in the same order, or a dict with the same keys.

    Raises:
        ValueError: For bad input in any data set, which it names, before anything is compiled.
    """
    named = dict(datasets if isinstance(datasets, Mapping) else enumerate(datasets))
    seeds = list(seed) if np.ndim(seed) else [seed] * len(named)
    if len(seeds) != len(named):
        raise ValueError(
            f"seed must be a number, or one for each of {len(named)} data sets: got {len(seeds)}"
        )

    groups: dict[Any, dict[Any, Plan[Fit]]] = {}
    for (name, pair), own_seed in zip(named.items(), seeds, strict=True):
        with about(_label(name)):
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise ValueError(f"it must be a pair (y, X), not this {type(pair).__name__}")
            plan = plan_fit(pair[0], pair[1], {**options, "seed": own_seed})
        groups.setdefault(shape_of(plan.job), {})[name] = plan

    fits: dict[Any, Fit] = {}
    with progress_bar(options["progress"]) as report:
        report("data sets", 0, len(named))
        for group in groups.values():
            runs = _runs(list(group.values()), options["device"])
            for name, plan in group.items():
                with about(_label(name)):
                    fits[name] = plan.fit(next(runs))
                warn_if_unconverged(fits[name], f"{_label(name)}: ")
                report("data sets", 1, len(named))
    ordered = {name: fits[name] for name in named}
    return ordered if isinstance(datasets, Mapping) else list(ordered.values())


def _runs(plans: list[Plan[Fit]], device: str) -> Iterator[Run]:
    schedule, presents = plans[0].schedule, [plan.scaling.restore for plan in plans]
    devices = choose_devices(device, len(plans) * schedule.chains, usable_cores())
    jobs, seeds = [plan.job for plan in plans], [plan.seed for plan in plans]
    return run_many(jobs, seeds, schedule, presents, devices, memory=np.inf)  # every fit is kept anyway


def _label(name: Any) -> str:
    return f"data set {name!r}"

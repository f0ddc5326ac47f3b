"""From a run of the sampler to a fit, and from a fit to a longer run."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from jdss.core.checks import require_count
from jdss.core.plain import to_plain
from jdss.core.warnings import ConvergenceWarning, warn
from jdss.data.design import Design
from jdss.data.scaling import Scaling
from jdss.engine.chains import Chains, check_chains, start_chains, usable_cores
from jdss.engine.checkpoint import Checkpoint
from jdss.engine.chunk import Arrays, Job
from jdss.engine.devices import choose_devices
from jdss.engine.padding import usual_size
from jdss.engine.progress import progress_bar
from jdss.engine.run import MEANS, Course, Progress, Run, Schedule, finish
from jdss.options import Budget, ExtendOptions, Location, defaults, takes
from jdss.results.base import Fitted, OneResponse
from jdss.results.storage import to_datatree

NO_ENDING = (
    "this fit cannot be extended, because it does not hold its chains' last states, as a file of format "
    "version 1 does not, nor a static fit or a system of version 2: fit again with more draws"
)
extends = takes(ExtendOptions, precision=None, memory=None)


class Sampled[Table: (pd.Series, pd.DataFrame)](OneResponse[Table]):
    """A regression that can be saved, and run on."""

    def _stored(self) -> xr.DataTree:
        return to_datatree(self)

    @extends
    def extend(self, draws: int | None = None, **options: Unpack[ExtendOptions]) -> Self:
        """A new fit whose chains have gone on for `draws` further sweeps, or by default until converged.

        `max_draws` caps the further sweeps, `precision` and `memory` are by default this fit's own, and there
        is always room for as many stored draws as this fit has.

        Raises:
            ValueError: If this fit was loaded from a file that lacks its chains' last states.
        """
        if self.ending is None:
            raise ValueError(NO_ENDING)
        schedule = further(len(self.draws["beta"]), draws, self.settings, options)
        plan = Plan.of(type(self), self.design, self.specification, schedule, self.settings["seed"], self)
        return plan.carry_out(options)

    @staticmethod
    def kept(run: Run) -> tuple[Arrays, Arrays]:
        """A run's draws and means, as this kind of fit holds them."""
        return run.draws, {name: run.means[name] for name in MEANS if name in run.means}

    def as_swept(self) -> Arrays:
        """The draws, as the sampler stored them."""
        return self.draws


@dataclass(frozen=True)
class Plan[Result: Sampled]:
    """All that settles a fit, checked. `earlier` is the fit that it extends."""

    kind: type[Result]
    design: Design
    specification: Any
    schedule: Schedule
    seed: int
    job: Job
    scaling: Scaling
    earlier: Result | None

    @staticmethod
    def of[R: Sampled](
        kind: type[R],
        design: Design,
        specification: Any,
        schedule: Schedule,
        seed: int,
        earlier: R | None = None,
    ) -> "Plan[R]":
        size = earlier.ending.size if earlier and earlier.ending else usual_size
        seed, (job, scaling) = (
            require_count("seed", seed, 0),
            specification.job(*design.arrays, size, design.doubts),
        )
        check_chains(schedule.chains, job.data.X.size)
        return Plan(kind, design, specification, schedule, seed, job, scaling, earlier)

    def carry_out(self, options: Mapping[str, Any]) -> Result:
        devices = choose_devices(options["device"], self.schedule.chains, usable_cores())
        file = self.checkpoint(options.get("checkpoint"), devices)
        with progress_bar(options["progress"]) as report:
            fitted = self.sample(
                start_chains(self.job, self.schedule.chains, self.seed, devices), file, report
            )
        warn_if_unconverged(fitted)
        return fitted

    def checkpoint(self, path: Location, devices: list[Any] | None) -> Checkpoint | None:
        if path is None:
            return None
        design, earlier = self.design, self.earlier
        options = vars(self.specification) | vars(self.schedule) | {"intercept": design.intercept}
        identity = {"fit to extend": earlier and digest(earlier.means["beta"]), "seed": self.seed}
        data = design.y.to_numpy(), design.matrix, np.array(design.names)
        return Checkpoint(path, identity | run_identity(data, devices, options))

    def sample(self, chains: Chains, checkpoint: Checkpoint | None, progress: Progress) -> Result:
        """`chains` are new ones, for this plan's job and seed."""
        course = Course(self.job, self.schedule, chains.draw_bytes, self.scaling.restore, progress)
        if (earlier := self.earlier) and earlier.ending:
            course.inherit(chains, earlier.ending, earlier.as_swept(), earlier.settings["sweeps"])
        return self.fit(finish(chains, course, checkpoint.drive) if checkpoint else finish(chains, course))

    def fit(self, run: Run) -> Result:
        if run.means:  # a fit that was to be extended until converged may be so already
            self.scaling.restore_coefficients(run.means["beta"])
        (draws, means), settings = self.kind.kept(run), settings_of(self.schedule, self.seed)
        if earlier := self.earlier:
            means = pooled(earlier.means, means, earlier.settings["sweeps"] / run.sweeps)
            settings = earlier.settings | settings
        settings["sweeps"] = int(run.sweeps)
        fitted = self.kind(self.design, self.specification, draws, means, settings, run.ending)
        if run.verdict is not None:
            vars(fitted)["verdict"] = run.verdict
        return fitted


def settings_of(schedule: Schedule, seed: int) -> dict[str, Any]:
    budget = {"precision": float(schedule.precision), "memory": float(schedule.memory)}
    return {"seed": int(seed), "warmup": int(schedule.warmup)} | budget


def further(chains: int, draws: int | None, settings: dict[str, Any], options: Mapping[str, Any]) -> Schedule:
    """That of an extension. Options that are None are the fit's own."""
    given = {name: options[name] for name in defaults(Budget) if options[name] is not None}
    own = {name: settings[name] for name in defaults(Budget) if settings.get(name) is not None}
    return Schedule(chains, settings["warmup"], draws, **own | given)


def pooled(before: Arrays, after: Arrays, share: float) -> Arrays:
    """The means over two stretches of sweeps, of which the first is this `share`."""
    return {name: mean + (1 - share) * (after.get(name, mean) - mean) for name, mean in before.items()}


def warn_if_unconverged(fit: Fitted, label: str = "") -> None:
    if not fit.converged:
        warn(label + fit.advice(), ConvergenceWarning)


def run_identity(data: tuple[np.ndarray, ...], devices: list[Any] | None, options: dict[str, Any]) -> dict:
    """For a `Checkpoint`."""
    plain = {name: to_plain(value) for name, value in options.items()}
    return {"data": digest(*data), "device": "gpu" if devices else "cpu"} | plain


def digest(*arrays: np.ndarray) -> dict[str, str]:
    return {"sha256": hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()}

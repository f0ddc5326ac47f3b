"""From a run of the sampler to a `Fit`, and from a `Fit` to a longer run."""

import hashlib
import os
import warnings
from typing import Any, NamedTuple

import numpy as np

from jdss.base.warnings import ConvergenceWarning
from jdss.data.design import Design
from jdss.engine.chains import Chains, check_chains, start_chains, usable_cores
from jdss.engine.checkpoint import Checkpoint
from jdss.engine.chunk import Job
from jdss.engine.devices import choose_devices
from jdss.engine.progress import progress_bar
from jdss.engine.run import Course, Progress, Run, Schedule, finish, warm_up_again
from jdss.models.regression import Specification
from jdss.models.scaling import Scaling
from jdss.results.fit import MEANS, Fit
from jdss.results.storage_specs import to_plain

Location = str | os.PathLike[str] | None


class Plan(NamedTuple):
    """All that settles a fit, checked. `earlier` is the fit that it extends."""

    design: Design
    specification: Specification
    schedule: Schedule
    seed: int
    job: Job
    scaling: Scaling
    earlier: Fit | None

    @classmethod
    def of(
        cls,
        design: Design,
        specification: Specification,
        schedule: Schedule,
        seed: int,
        earlier: Fit | None = None,
    ) -> "Plan":
        job, scaling = specification.job(design.y.to_numpy(), design.matrix, design.names, design.intercept)
        check_chains(schedule.chains, job.data.X.size)
        return cls(design, specification, schedule, int(seed), job, scaling, earlier)

    def checkpoint(self, path: Location, devices: list[Any] | None) -> Checkpoint | None:
        if path is None:
            return None
        design, earlier = self.design, self.earlier
        options = vars(self.specification) | vars(self.schedule) | {"intercept": design.intercept}
        identity = {
            "fit to extend": earlier and _digest(earlier.means["beta"]),
            "seed": self.seed,
        }
        data = design.y.to_numpy(), design.matrix, np.array(design.names)
        return Checkpoint(path, identity | run_identity(data, devices, options))

    def sample(self, chains: Chains, checkpoint: Checkpoint | None, progress: Progress) -> Fit:
        """`chains` are new ones, for this plan's job and seed."""
        course = Course(self.job, self.schedule, chains.draw_bytes, self.scaling.restore, progress)
        if (earlier := self.earlier) and earlier.ending:
            sweeps = self.schedule.warmup + earlier.settings["sweeps"]
            if not earlier.ending.restore(chains, sweeps):
                warm_up_again(chains, self.schedule.warmup, progress)
            course.inherit(chains.job, earlier.draws, earlier.settings["sweeps"], earlier.ending.stride)
        return self.fit(finish(chains, course, checkpoint.drive) if checkpoint else finish(chains, course))

    def fit(self, run: Run) -> Fit:
        means = {name: run.means[name] for name in MEANS if name in run.means}
        if means:  # a fit that was to be extended until converged may be so already
            self.scaling.restore_coefficients(means["beta"])
        if self.earlier:
            share, before = 1 - self.earlier.settings["sweeps"] / run.sweeps, self.earlier.means
            means = {name: mean + share * (means.get(name, mean) - mean) for name, mean in before.items()}
        settings = (self.earlier.settings if self.earlier else {}) | {
            "seed": self.seed,
            "warmup": int(self.schedule.warmup),
            "sweeps": int(run.sweeps),
            "precision": float(self.schedule.precision),
            "memory": float(self.schedule.memory),
        }
        fitted = Fit(self.design, self.specification, run.draws, means, settings, run.ending)
        if run.verdict is not None:
            vars(fitted)["verdict"] = run.verdict
        return fitted

    def warn_if_unconverged(self, fit: Fit, label: str = "", depth: int = 1) -> None:
        """The warning points at the user's call, which is `depth` calls above this one."""
        if not fit.converged:
            warnings.warn(label + fit.advice(), ConvergenceWarning, stacklevel=2 + depth)


def extend(fit: Fit, device: str, checkpoint: Location, progress: bool, **length: Any) -> Fit:
    """`Fit.extend`. `length` is the schedule of the further sweeps."""
    if fit.ending is None:
        raise ValueError(
            "this fit cannot be extended, because it does not hold its chains' last states, as a file of "
            "format version 1 does not: fit again with more draws"
        )
    schedule = Schedule(len(fit.draws["beta"]), fit.settings["warmup"], **length)
    plan = Plan.of(fit.design, fit.specification, schedule, fit.settings["seed"], fit)
    devices = choose_devices(device, schedule.chains, usable_cores())
    file = plan.checkpoint(checkpoint, devices)
    with progress_bar(progress) as report:
        longer = plan.sample(start_chains(plan.job, schedule.chains, plan.seed, devices), file, report)
    plan.warn_if_unconverged(longer, depth=2)
    return longer


def run_identity(data: tuple[np.ndarray, ...], devices: list[Any] | None, options: dict[str, Any]) -> dict:
    """For a `Checkpoint`."""
    plain = {name: to_plain(value) for name, value in options.items()}
    return {"data": _digest(*data), "device": "gpu" if devices else "cpu"} | plain


def _digest(*arrays: np.ndarray) -> dict[str, str]:
    return {"sha256": hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()}

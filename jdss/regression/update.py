"""A fit to more periods, from the chains of a fit to fewer."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jdss.data.design import Design
from jdss.engine.chains import start_chains, usable_cores
from jdss.engine.chunk import Arrays
from jdss.engine.devices import choose_devices
from jdss.engine.progress import progress_bar
from jdss.engine.run import move_on, run
from jdss.regression.posterior import Posterior
from jdss.results.sampling import Plan, further, warn_if_unconverged

_SURPRISING = 16.0  # noise variances


def update[F: Posterior](fit: F, design: Design, draws: int | None, options: Mapping[str, Any]) -> F:
    schedule = further(len(fit.draws["beta"]), draws, fit.settings, options)
    # The chains' states depend on the earlier random numbers, so those must not be used again.
    seed = int(np.random.SeedSequence([fit.settings["seed"], len(design.y)]).generate_state(1)[0])
    plan = Plan.of(type(fit), design, fit.specification, schedule, seed)
    chains = start_chains(
        plan.job, schedule.chains, seed, choose_devices(options["device"], schedule.chains, usable_cores())
    )
    settled = fit.ending is not None and not surprising(_news(fit, design), fit.draws)
    if fit.ending and settled:
        fit.ending.resized(chains).restore(chains, 0)
    with progress_bar(options["progress"]) as report:
        newer = plan.fit((move_on if settled else run)(chains, schedule, plan.scaling.restore, report))
    newer.settings.update(
        {name: fit.settings[name] for name in ("precision", "level") if name in fit.settings}
    )
    warn_if_unconverged(newer)
    return newer


def surprising(errors: np.ndarray, draws: Arrays) -> bool:
    """Whether new errors, by period, call for new chains. Those past the draws' end meet the last variance.

    A settled chain can hand a wild period to a coefficient, and keep it there long after it should. A new
    chain starts by taking it for an outlier.
    """
    variance = np.atleast_3d(draws["sigma2"]).mean((0, 1))
    return (
        np.nansum(errors**2 / variance[np.minimum(np.arange(len(errors)), len(variance) - 1)]) > _SURPRISING
    )


def _news(fit: Posterior, design: Design) -> np.ndarray:
    """How the errors under the earlier coefficients have changed."""
    beta, known = fit.means["beta"].T, len(fit.design.y)
    rows = np.minimum(np.arange(len(design.y)), known - 1)
    before = np.nan_to_num(fit.design.y.to_numpy() - (fit.design.matrix * beta).sum(1))
    errors = design.y.to_numpy() - (design.matrix * beta[rows]).sum(1)
    return errors - before[rows] * (np.arange(len(rows)) < known)

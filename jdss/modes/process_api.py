"""`jdss.process_mode`: the spike-and-slab process's mode, as an array function that JAX can transform."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jax.scipy.special import logit

from jdss.core.checks import HIGHEST_CAP, require_count, require_positive
from jdss.engine.arrays import as_numbers, compute, is_traced, warn_unless
from jdss.modes.api import checked_data
from jdss.modes.process import Mode, solve_process
from jdss.priors.process import INNOVATION, PERSISTENCE, Process, SpikeSlabProcess

TOLERANCE, MAX_STEPS = 1e-10, 5000
UNSOLVED = (
    "the mode was not reached: raise max_steps or tolerance, and check that the hyperparameters and the "
    "noise variance suit the scale of the data"
)


def process_mode(
    y: Any,
    X: Any,
    noise_variance: Any,
    *,
    persistence: Any = PERSISTENCE,
    innovation: Any = INNOVATION,
    spike_variance: Any = None,
    share: Any = None,
    spike: str = SpikeSlabProcess.spike,
    exempt: Any = (),
    initial: Any = None,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
    full_output: bool = False,
) -> Any:
    """Coefficient paths, time by predictor, at a local posterior mode. There is no intercept or scaling.

    The hyperparameters are those of `SpikeSlabProcess`, whose defaults suit data of unit variance. The result
    is a float64 NumPy array, or under `jit`, `vmap` or `grad` a JAX array in JAX's current precision.
    Derivatives are implicit: they follow the mode that was found, and hold once it has converged.

    Args:
        exempt: The positions of the columns that are always on.
        initial: Paths to climb from, in place of the search for a start.
        tolerance: Stop after a step that promised less than this gain in log posterior.
        max_steps: The cap on steps.
        full_output: Return `(coef, inclusion, noise_variance, log_posterior, converged, steps)`, in place of
            warning of non-convergence.
    """
    y, X = checked_data(y, X)
    noise_variance = _scalar("noise_variance", noise_variance)
    if not is_traced(noise_variance):
        require_positive("noise_variance", noise_variance)
    if initial is not None:
        initial = as_numbers("initial", initial)
        if initial.shape != X.shape:
            raise ValueError(f"initial must have the shape of X, {X.shape}, not {initial.shape}")
    columns = np.arange(X.shape[1])
    if np.asarray(exempt).dtype == bool or not np.isin(exempt, columns).all():
        raise ValueError(f"exempt must hold positions of columns, from 0 to {columns[-1]}, not {exempt!r}")

    given = dict(persistence=persistence, innovation=innovation, spike_variance=spike_variance, share=share)
    given = {name: _scalar(name, value) for name, value in given.items() if value is not None}
    traced = {name: given.pop(name) for name in list(given) if is_traced(given[name])}
    if "share" in traced:
        traced["logit_share"] = logit(traced.pop("share"))
    process = replace(SpikeSlabProcess(**given, spike=spike).process(len(columns)), **traced)

    observed, exempt = np.ones(len(y), bool), np.isin(columns, exempt)
    mode = find_mode(y, X, observed, process, exempt, noise_variance, initial, tolerance, max_steps)
    if full_output:
        return mode
    warn_unless(mode.converged, UNSOLVED)
    return mode.coef


def find_mode(
    y: Any,
    X: Any,
    observed: np.ndarray,
    process: Process,
    exempt: np.ndarray,
    noise_variance: Any,
    initial: Any,
    tolerance: float,
    max_steps: int,
) -> Mode:
    """From checked data. A noise variance of None is estimated."""
    require_positive("tolerance", tolerance)
    require_count("max_steps", max_steps, 1, HIGHEST_CAP)
    estimate = noise_variance is None
    numbers, layout = jax.tree.flatten((y, X, process, 1.0 if estimate else noise_variance, initial))

    def solve(*numbers: Any) -> Mode:
        return solve_process(
            *jax.tree.unflatten(layout, numbers),
            observed=observed,
            exempt=exempt,
            estimate_noise=estimate,
            tolerance=float(tolerance),
            max_steps=int(max_steps),
        )

    return compute(solve, *(a if is_traced(a) else np.asarray(a, float) for a in numbers))


def _scalar(name: str, value: Any) -> Any:
    value = as_numbers(name, value)
    if value.ndim:
        raise ValueError(f"{name} must be one number, not of shape {value.shape}")
    return value if is_traced(value) else float(value)

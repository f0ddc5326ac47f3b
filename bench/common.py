"""Simulated regressions, clocks and the peer that the benchmarks share."""

import os
import platform
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

HERE = Path(__file__).parent


def wander(rng, periods, persistence, sd, first=None):
    """A stationary AR(1) with mean zero."""
    shocks = rng.normal(0, sd * (1 - persistence**2) ** 0.5, periods)
    shocks[0] = rng.normal(first or 0, sd)
    return lfilter([1], [1, -persistence], shocks)


def regression(rng, paths, predictors, correlation, noise=1.0):
    """(y, X, beta): the paths at random among zeros, on predictors whose neighbours are correlated."""
    periods = len(paths[0])
    beta = np.zeros((periods, predictors))
    beta[:, rng.choice(predictors, len(paths), replace=False)] = np.transpose(paths)
    X = np.stack([wander(rng, predictors, correlation, 1.0) for _ in range(periods)])
    return (X * beta).sum(1) + rng.normal(0, noise, periods), X, beta


def switching(seed, periods, predictors, correlation=0.5):
    """One coefficient drifts around 2, one fades from 2 and stops half way, one is −2 in two spells."""
    rng, time_ = np.random.default_rng(seed), np.linspace(0, 1, periods + 1)[1:]
    spells = (np.abs(time_ - 0.175) <= 0.075) | (np.abs(time_ - 0.675) <= 0.075)
    paths = [
        2 + wander(rng, periods, 0.97, 0.5),
        wander(rng, periods, 0.97, 0.5, 2) * (time_ <= 0.5),
        -2 * spells,
    ]
    return regression(rng, paths, predictors, correlation)


def dense(seed):
    rng = np.random.default_rng(seed)
    return regression(rng, [rng.normal() + rng.normal(0, 0.07, 200).cumsum() for _ in range(8)], 8, 0.3)


def static(seed):
    return regression(
        np.random.default_rng(seed), np.outer([1.5, -1, 0.6, -0.4, 0.25], np.ones(200)), 30, 0.5
    )


def threshold(seed):
    rng = np.random.default_rng(seed)
    cut = [wander(rng, 100, 0.98, 2.5**0.5) for _ in range(3)]
    paths = [3 + wander(rng, 100, 0.95, 1.0), *(np.where(np.abs(path) > 0.5, path, 0) for path in cut)]
    return regression(rng, paths, 50, 0.0, noise=0.5)


DESIGNS = {
    "switch5": lambda seed: switching(seed, 200, 5, 0.0),
    "dense8": dense,
    "static30": static,
    "switch31": lambda seed: switching(seed, 182, 31),
    "threshold50": threshold,
    "switch100": lambda seed: switching(seed, 240, 100),
}


def timed(function):
    """Its result and its CPU seconds, over all threads."""
    start = time.process_time()
    return function(), time.process_time() - start


def effective_draws(draws, beta):
    """Bulk ESS at the 5th percentile over the cells of the true predictors; draws are (chain, draw, T, q)."""
    from jdss.engine.diagnostics import rhat_and_ess

    return np.percentile(rhat_and_ess(draws[:, :, ::2][..., beta.any(0)])[1], 5)


def has_shrinktvp():
    check = ["Rscript", "-e", "library(shrinkTVP)"]
    return bool(shutil.which("Rscript")) and subprocess.run(check, capture_output=True).returncode == 0


def shrinktvp(y, X, sweeps, stochastic=False):
    """Its draws as (1, draw, T, q), half the sweeps being burn-in, and its CPU seconds on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/data.csv", np.column_stack([y, X]), delimiter=",")
        command = ["Rscript", HERE / "shrinktvp.R", folder, str(sweeps), str(stochastic).upper()]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=one_thread).stdout)
        return np.fromfile(f"{folder}/beta.bin").reshape(*X.shape[::-1], -1).T[None], seconds


def print_machine():
    import jax

    from jdss.engine.chains import usable_cores

    versions = f"Python {platform.python_version()}, JAX {jax.__version__}"
    print(f"{platform.machine()}, {usable_cores()} core(s), {versions}")

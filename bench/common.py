"""Simulated regressions, clocks and the peer that the benchmarks share."""

import os
import platform
import shutil
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from jdss.studies.designs import RECIPES

HERE = Path(__file__).parent


def switching(seed, periods, predictors, correlation=0.5):
    """(y, X, beta). docs/studies.md describes the designs."""
    return (
        RECIPES["switching"]
        ._replace(periods=periods, predictors=predictors, correlation=correlation)
        .draw(seed)
    )


dense, static, threshold = (RECIPES[name].draw for name in ("dense", "static", "threshold"))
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


def ours(y, X, sweeps=1000, **options):
    """Draws as (chain, draw, T, q) after as many sweeps of warm-up, and the CPU seconds without compiling."""
    import jdss

    warnings.simplefilter("ignore", jdss.ConvergenceWarning)
    options = {"intercept": False, "chains": 2, "progress": False} | options
    jdss.fit(y, X, warmup=0, draws=1, **options)
    return timed(lambda: jdss.fit(y, X, warmup=sweeps, draws=sweeps, **options).posterior["beta"].to_numpy())


def measure(design, sampler, seeds=(101, 102, 103)):
    """Effective draws per CPU second and squared error, as means over data sets."""
    rows = []
    for y, X, beta in map(DESIGNS[design], seeds):
        draws, seconds = sampler(y, X)
        rows.append((effective_draws(draws, beta) / seconds, ((draws.mean((0, 1)) - beta) ** 2).sum()))
    return np.mean(rows, 0)


def r_has(package):
    check = ["Rscript", "-e", f"library({package})"]
    return bool(shutil.which("Rscript")) and subprocess.run(check, capture_output=True).returncode == 0


def has_shrinktvp():
    return r_has("shrinkTVP")


def shrinktvp(y, X, sweeps=None, stochastic=False, model="double"):
    sweeps = sweeps or (4000 if X.shape[1] < 100 else 1600)
    return in_r("shrinktvp.R", y, X, sweeps, str(stochastic).upper(), model)


def in_r(script, y, X, *arguments):
    """A peer's draws as (1, draw, T, q), half the sweeps being burn-in, and its CPU seconds on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/data.csv", np.column_stack([y, X]), delimiter=",")
        command = ["Rscript", HERE / script, folder, *map(str, arguments)]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=one_thread).stdout)
        return np.fromfile(f"{folder}/beta.bin").reshape(*X.shape[::-1], -1).T[None], seconds


def print_machine():
    import jax

    from jdss.engine.chains import usable_cores

    versions = f"Python {platform.python_version()}, JAX {jax.__version__}"
    print(f"{platform.machine()}, {usable_cores()} core(s), {versions}")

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
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from jdss.studies.designs import RECIPES

HERE = Path(__file__).parent


def switching(seed, periods, predictors, correlation=0.5):
    """(y, X, beta). docs/studies.md describes the designs."""
    return (
        RECIPES["switching"]
        ._replace(periods=periods, predictors=predictors, correlation=correlation)
        .draw(seed)
    )


def _predictors(rng, periods, predictors, correlation, persistence=0.0):
    """Neighbours are correlated, and each follows an AR(1) of unit variance."""
    root = np.linalg.cholesky(toeplitz(correlation ** np.arange(predictors)))
    X = rng.normal(size=(periods + 50, predictors)) @ root.T
    return lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], X, axis=0)[50:]


def shaped(shapes, periods, predictors, correlation, persistence=0.0):
    """A design whose paths are functions of time from 0 to 1, given to predictors chosen at random."""

    def draw(seed):
        rng, time = np.random.default_rng(seed), np.linspace(0, 1, periods)
        X, beta = (
            _predictors(rng, periods, predictors, correlation, persistence),
            np.zeros((periods, predictors)),
        )
        beta[:, rng.permutation(predictors)[: len(shapes)]] = np.transpose([shape(time) for shape in shapes])
        return (X * beta).sum(1) + rng.normal(size=periods), X, beta

    return draw


def bump(size, centre, width):
    return lambda t: size * np.exp(-(((t - centre) / width) ** 2))


def ramp(first, last):
    return lambda t: first + (last - first) * t


def spell(size, start, end):
    return lambda t: size * ((start <= t) & (t <= end))


dense, static, threshold = (RECIPES[name].draw for name in ("dense", "static", "threshold"))
DESIGNS = {
    "switch5": lambda seed: switching(seed, 200, 5, 0.0),
    "dense8": dense,
    "static30": static,
    "switch31": lambda seed: switching(seed, 182, 31),
    "threshold50": threshold,
    "switch100": lambda seed: switching(seed, 240, 100),
    "bumps20": shaped(
        [bump(2, 0.3, 0.12), bump(-1.5, 0.65, 0.15), ramp(0, 1.5), spell(1.5, 0.8, 1)], 220, 20, 0.8
    ),
    "turns24": shaped([spell(1.5 * (-1) ** i, i / 6, (i + 1) / 6) for i in range(6)], 240, 24, 0.3),
}
# No setting of the sampler rests on these. One data set of relay30 is a check of how levels are called.
HELD_OUT = {
    "relay30": shaped([spell(1.2 + i / 5, i / 5, i / 5 + 0.35) for i in range(4)], 200, 30, 0.6),
    "slow40": shaped([ramp(1, -1), ramp(1, 1), bump(1.5, 0.5, 0.2), spell(-1.5, 0, 0.4)], 180, 40, 0.5, 0.7),
    "waves50": shaped(
        [*(bump(1.8, c, 0.1) for c in (0.2, 0.5, 0.8)), ramp(0.8, 0.8), ramp(-1, 0)], 250, 50, 0.7
    ),
}
DESIGNS |= HELD_OUT


def timed(function, *arguments, **options):
    """Its result and its CPU seconds, over all threads."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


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


def measure(design, sampler, seeds=range(101, 106)):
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


def r_seconds(script, *arguments, text=""):
    """What a script prints when it runs on one thread, with `text` as its standard input."""
    command = ["Rscript", HERE / script, *map(str, arguments)]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return float(subprocess.check_output(command, input=text, text=True, env=one_thread))


def in_r(script, y, X, *arguments):
    """A peer's draws as (1, draw, T, q), half the sweeps being burn-in, and its CPU seconds on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/data.csv", np.column_stack([y, X]), delimiter=",")
        seconds = r_seconds(script, folder, *arguments)
        return np.fromfile(f"{folder}/beta.bin").reshape(*X.shape[::-1], -1).T[None], seconds


def print_machine():
    import jax

    from jdss.engine.chains import usable_cores

    versions = f"Python {platform.python_version()}, JAX {jax.__version__}"
    print(f"{platform.machine()}, {usable_cores()} core(s), {versions}")

"""A card against the CPU beside it: python bench/gpu.py [chains] [study] [large]. See --help for sizes.

Effective draws are those of the stored draws, as in bench/speed.py. Times include warm-up.
"""

import argparse
import time
import warnings

import jax
from common import effective_draws, print_machine, switching

import jdss
from jdss.engine.chains import start_chains, usable_cores
from jdss.engine.run import Schedule, ignore, run

WATCHED = 64  # chains whose draws give the effective draws of a chain


def clocked(function, *arguments, **options):
    """Its result, its wall seconds and its CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    return function(*arguments, **options), time.perf_counter() - wall, time.process_time() - cpu


def sample(job, beta, count, devices):
    """The effective draws of 500 sweeps after 500 of warm-up, and the clocks of sampling and compiling."""
    chains, compiling, _ = clocked(start_chains, job, count, 0, devices)
    result, wall, cpu = clocked(run, chains, Schedule(count, 500, 500), ignore, ignore)
    watched = result.draws["beta"][:WATCHED].swapaxes(2, 3)
    return effective_draws(watched, beta) * count / len(watched), wall, cpu, compiling


def chains():
    y, X, beta = switching(101, 240, given.predictors)
    job = jdss.prepare(y, X, intercept=False)
    draws, _, cpu, _ = sample(job, beta, 4, None)
    core = draws / cpu
    print(f"q = {given.predictors}: one core, {cpu / 4:.2f} ms a sweep, {core:.0f} effective draws a second")
    for count in given.chains:
        draws, wall, _, compiling = sample(job, beta, count, jax.devices("gpu"))
        print(
            f"  {count:,} chains: {wall:.1f} ms a sweep, {draws / wall / core:.1f} times one core; "
            f"{draws / (wall + compiling) / core:.1f} times with {compiling:.0f} s of compiling"
        )


def study():
    settings = {"designs": {"switching": "switching"}, "sizes": [[240, given.predictors]], "draws": 1000}
    few = jdss.study(**settings, replications=8, device="cpu", progress=False).table
    core, count = few["ess"].sum() / few["cpu_seconds"].sum(), given.replications
    many, wall, _ = clocked(
        jdss.study,
        **settings,
        replications=count,
        batch=count,
        memory=given.memory,
        device="gpu",
        progress=False,
    )
    draws, sampling = many.table["ess"].sum(), many.table["seconds"].sum()
    print(f"a study of {count:,} at q = {given.predictors}: one core, {core:.0f} effective draws a second")
    for part, seconds in ("sampling", sampling), ("with compiling and scoring", wall):
        print(f"  {part}: {seconds:.0f} s, {draws / seconds / core:.1f} times one core")


def large():
    y, X, _ = switching(102, 240, 10_000)
    for device in given.devices:
        fit, wall, _ = clocked(jdss.fit, y, X, max_draws=given.max_draws, device=device, progress=False)
        verdict = "converged" if fit.converged else "not converged"
        print(f"q = 10,000 on the {device}: {wall:.0f} s, {verdict} after {fit.settings['sweeps']:,} sweeps")


parts = {part.__name__: part for part in (chains, study, large)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", choices=parts)
parser.add_argument("--predictors", type=int, default=100)
parser.add_argument("--chains", type=int, nargs="+", default=[4, 64, 512, 4096])
parser.add_argument("--replications", type=int, default=1000)
parser.add_argument("--memory", type=float, default=0.04, help="gigabytes of draws for each fit of the study")
parser.add_argument("--max-draws", type=int, default=Schedule.max_draws)
parser.add_argument("--devices", nargs="+", default=["gpu", "cpu"], help="for the large fit")
given = parser.parse_args()

warnings.simplefilter("ignore", jdss.ConvergenceWarning)
print_machine()
print(f"{jax.devices('gpu')[0].device_kind}, beside {usable_cores()} cores")
for name in given.parts or parts:
    parts[name]()

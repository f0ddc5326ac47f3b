"""Check a GPU's results against the CPU's, and time it on 1 to 4,096 chains: python bench/gpu.py.

`--rehearse` runs the GPU's program on the CPU, briefly, to try the script where there is no GPU.
"""

import argparse
import time

import jax
import numpy as np
from common import effective_draws, print_machine, switching

import jdss
from jdss.engine.chains import start_chains, usable_cores
from jdss.engine.convergence import relevance_error
from jdss.engine.run import warm_up

WATCHED_CHAINS = 16  # whose draws are kept, to find the effective draws that a chain gives
GPU_BYTES = 40e9
THIN = 4  # fetching every sweep of thousands of chains would time the transfer, not the sampler


def sample(job, beta, count, devices, sweeps):
    """Effective draws per wall second, warm-up included; and average inclusions with their errors."""
    chains, true = start_chains(job, count, 0, devices), np.flatnonzero(beta.any(0))
    kept = min(count, WATCHED_CHAINS)
    paths, relevance = np.empty((kept, sweeps, len(beta), len(true))), np.empty((kept, sweeps, beta.shape[1]))

    def keep(members, offset, new, _):
        rows, places = range(kept)[members], slice(offset, offset + new["beta"].shape[1])
        paths[rows, places] = new["beta"][: len(rows), :, true].swapaxes(2, 3)
        relevance[rows, places] = new["relevance"][: len(rows)]

    start = time.perf_counter()
    warm_up(chains, sweeps, lambda *_: None)
    chains.advance(sweeps // THIN, THIN, keep)
    seconds, stored = time.perf_counter() - start, slice(sweeps // THIN)
    rate = effective_draws(paths[:, stored], beta[:, true]) * count / kept / seconds
    return rate, relevance[:, stored].mean((0, 1)), relevance_error(relevance[:, stored])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rehearse", action="store_true")
rehearse = parser.parse_args().rehearse
devices = jax.devices("cpu" if rehearse else "gpu")
print_machine()
print(devices[0].device_kind)

for predictors in [31] if rehearse else [31, 100, 1000]:
    y, X, beta = switching(101, 240, predictors)
    job, sweeps = jdss.prepare(y, X, intercept=False), 100 if rehearse else 500
    cpu_rate, cpu_mean, cpu_error = sample(job, beta, 4, None, 4 * sweeps)
    cores = min(4, usable_cores())
    print(
        f"q = {predictors}: four chains on {cores} CPU core(s) give {cpu_rate:.0f} effective draws a second"
    )
    for count in [2] if rehearse else [1, 4, 16, 64, 256, 1024, 4096]:
        if 64 * count * beta.size > GPU_BYTES:
            print(f"  {count} chains: skipped, too large for the card's memory")
            continue
        rate, mean, error = sample(job, beta, count, devices, sweeps)
        gap = (np.abs(mean - cpu_mean) / (np.hypot(error, cpu_error) + 0.005)).max()
        print(
            f"  {count} chains: {rate:.0f} a second, {rate / cpu_rate:.2f} times the CPU and "
            f"{rate * cores / cpu_rate:.1f} times one core; inclusions within {gap:.1f} standard errors"
        )
        if gap > 6:
            raise SystemExit("the GPU's posterior differs from the CPU's")

"""Wall time from a new process, and the gain from a second core: python bench/waiting.py. Needs Linux."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from common import DESIGNS, has_shrinktvp, print_machine, shrinktvp

FIT = """
import sys, time, pandas, jdss
table = pandas.read_csv(sys.argv[1])
jdss.fit("y", table, intercept=False, progress=False)
if len(sys.argv) > 2:
    def seconds():
        start = time.perf_counter()
        jdss.fit("y", table, intercept=False, progress=False, draws=4000)
        return time.perf_counter() - start
    print(min(seconds() for _ in range(3)))
"""


def wall(*command, **options):
    start = time.perf_counter()
    output = subprocess.run(command, check=True, capture_output=True, **options).stdout
    return time.perf_counter() - start, output


print_machine()
y, X, _ = DESIGNS["switch5"](101)
with tempfile.TemporaryDirectory() as folder:
    table, program = f"{folder}/table.csv", Path(sys.executable).with_name("jdss")
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(table, index=False)
    print(f"jdss --help: {wall(program, '--help')[0]:.2f} s")
    for label, command in {
        "jdss.fit": (sys.executable, "-c", FIT, table),
        "jdss fit": (program, "fit", table, "--y", "y", "--no-intercept", "--out", f"{folder}/out"),
    }.items():
        os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
        print(
            f"{label}: {wall(*command)[0]:.1f} s cold, {wall(*command)[0]:.1f} s with a warm cache",
            flush=True,
        )
    cores = sorted(os.sched_getaffinity(0))
    one, two = (
        float(
            wall("taskset", "-c", ",".join(map(str, cores[:n])), sys.executable, "-c", FIT, table, "time")[1]
        )
        for n in (1, 2)
    )
    print(f"four chains run {one / two:.2f} times as fast on two cores as on one")
if has_shrinktvp():
    print(f"shrinkTVP's default run: {shrinktvp(y, X, 10_000)[1]:.1f} s, not counting R's start")

"""What checkpoints cost a run that stores a gigabyte of draws: python bench/checkpoint.py."""

import tempfile
import time
from pathlib import Path

from common import print_machine, switching

import jdss
from jdss.engine.checkpoint import Checkpoint

write, writes = Checkpoint._write, []


def timed(self, chains, course):
    start, processor = time.perf_counter(), time.process_time()
    write(self, chains, course)
    writes.append((time.perf_counter() - start, time.process_time() - processor, self.path.stat().st_size))


Checkpoint._write = timed
print_machine()
y, X, _ = switching(101, 200, 12)
jdss.fit(y, X, warmup=1, draws=1)
with tempfile.TemporaryDirectory() as folder:
    start, processor = time.perf_counter(), time.process_time()
    jdss.fit(y, X, draws=32_000, checkpoint=Path(folder, "run"))
    wall, processor = time.perf_counter() - start, time.process_time() - processor
for seconds, _, size in writes:
    print(f"wrote {size / 1e6:.0f} MB in {seconds:.2f} s")
print(f"writing took {sum(w[0] for w in writes) / wall:.1%} of {wall:.0f} s")
print(f"and {sum(w[1] for w in writes) / processor:.1%} of {processor:.0f} s of processor time")

"""Compiled programs that outlive their process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import numpy as np
import pytest

from jdss.core import cache, programs
from jdss.core.programs import Program


@pytest.fixture
def doubled(tmp_path, monkeypatch):
    """A program, with a list of the times that it was traced."""

    def double(x, times):
        traces.append(times)
        return jax.tree.map(lambda a: a * times, x)

    monkeypatch.setattr(cache, "folder", lambda: tmp_path)
    monkeypatch.setattr(programs, "_loaded", programs.OrderedDict())
    traces, program = [], Program(double, ("times",))
    program.traces = traces
    return program


def test_a_stored_program_is_not_traced_and_a_different_call_is(doubled):
    for _ in range(2):
        assert doubled(np.ones(3), times=2).tolist() == [2, 2, 2]
        programs._loaded.clear()
    assert doubled.traces == [2]
    assert doubled(np.ones(3), times=3)[0] == 3 and doubled(np.ones(4), times=2).shape == (4,)
    with jax.enable_x64(True):
        assert doubled(np.ones(3), times=2).dtype == np.float64
    assert len(doubled.traces) == 4


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:99] + b"rot" + b[102:]]
)
def test_a_damaged_entry_is_replaced_in_silence(doubled, tmp_path, damage, recwarn):
    doubled(np.ones(3), times=2)
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        programs._loaded.clear()
        assert doubled(np.ones(3), times=2)[0] == 2
    assert len(doubled.traces) == 2 and not recwarn


def test_a_users_class_is_never_stored_as_its_code_may_change(doubled, tmp_path):
    class Own(NamedTuple):
        x: np.ndarray

    assert doubled(Own(np.ones(2)), times=2).x[0] == 2
    assert not list(tmp_path.iterdir())


def test_the_disk_and_the_memory_are_bounded(doubled, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "MOST_LOADED", 2)
    monkeypatch.setattr(cache, "MOST_BYTES", 25_000)
    (tmp_path / "other").write_bytes(bytes(30_000))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: cache.write(str(n % 5), os.urandom(10_000)), range(40)))
    for size in range(1, 5):
        doubled(np.ones(size), times=2)
    assert len(programs._loaded) == 2 and (tmp_path / "other").exists()
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob("*.program")) <= 25_000


def test_a_folder_that_cannot_be_made_costs_only_time(doubled, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(cache, "folder", lambda: tmp_path / "file" / "inside")
    assert doubled(np.ones(3), times=2)[0] == 2


def test_new_processes_run_what_calls_lapack_even_beside_jaxs_own_cache(tmp_path):
    """The third finds the program in JAX's cache alone, and the fourth whatever the third left."""
    code = "import jdss; print(jdss.ridge([1.0, 2.0], [[1.0], [3.0]], 4.0))"
    own = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    for run in range(4):
        done = subprocess.run(
            [sys.executable, "-c", code], env=os.environ | own, capture_output=True, text=True
        )
        assert (done.stdout, done.stderr) == ("[0.5]\n", "")
        if run == 1:
            next(tmp_path.glob("jdss/*.program")).unlink()

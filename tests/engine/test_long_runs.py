"""Checkpoints and extension. The data have the shape that the tests of `jdss.fit` compile."""

import os
import pickle
import signal
import subprocess
import sys
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import jdss
from jdss.cli.main import main
from jdss.engine import checkpoint
from jdss.engine.checkpoint import Checkpoint
from jdss.engine.ending import Ending
from jdss.priors.registry import PRIORS

pytestmark = pytest.mark.filterwarnings("ignore::jdss.ConvergenceWarning")

FIXED = {"chains": 2, "warmup": 16, "draws": 131, "memory": 1e-4}  # thinned, with sweeps left over
OPEN = {"chains": 1, "warmup": 16, "max_draws": 640, "precision": 1e-4, "memory": 1e-4}  # judged twice
SHORT = {"chains": 2, "warmup": 16, "draws": 20}


@cache
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 12)), columns=[f"x{j}" for j in range(12)])
    return X.assign(y=3 + 2 * X["x0"] + rng.normal(size=200))


@cache
def unbroken(**options):
    return jdss.fit("y", table(), **options)


def assert_same(first, second, **more_settings):
    assert first.settings == second.settings | more_settings
    for part in ("draws", "means", "ending"):
        np.testing.assert_equal(getattr(first, part), getattr(second, part))


@pytest.fixture
def writes(monkeypatch):
    """Every chunk is followed by a write, and this collects what each left in the file."""
    found, write = [], Checkpoint._write

    def keep(self, chains, course):
        write(self, chains, course)
        found.append(self.path.read_bytes())

    monkeypatch.setattr(checkpoint, "LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "SWEEPING_PER_WRITING", 0)
    monkeypatch.setattr(checkpoint, "_BLOCK", 300_000)
    monkeypatch.setattr(Checkpoint, "_write", keep)
    return found


@pytest.mark.parametrize(
    ("options", "chunk", "places"), [(FIXED, 6, [0, 5, 15]), (OPEN, 100, [9, -4])], ids=["set", "open"]
)
def test_a_run_goes_on_from_any_write_to_the_unbroken_result(
    tmp_path, monkeypatch, writes, options, chunk, places
):
    monkeypatch.setattr("jdss.engine.chains._CHUNK_WORK", chunk * 200 * 13)  # to stop inside a stage
    path, expected = tmp_path / "new" / "run", jdss.fit("y", table(), **options)
    assert_same(jdss.fit("y", table(), checkpoint=path, **options), expected)
    history = writes.copy()
    for place in [*places, -2]:
        path.write_bytes(history[place])
        writes.clear()
        assert_same(jdss.fit("y", table(), checkpoint=path, **options), expected)
        assert len(writes) == len(history[place:]) - 1  # so nothing was swept twice
    assert os.listdir(path.parent) == ["run"]


def test_ctrl_c_in_the_middle_of_a_write_leaves_the_write_before(tmp_path, writes, monkeypatch):
    def save(*arguments, real=np.save, **options):
        real(*arguments, **options)
        if len(writes) == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(np, "save", save)
        jdss.fit("y", table(), checkpoint=tmp_path / "run", **SHORT)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"run": writes[-1]}
    assert_same(jdss.fit("y", table(), checkpoint=tmp_path / "run", **SHORT), unbroken(**SHORT))


def test_a_checkpoint_that_cannot_be_replaced_or_deleted_costs_no_results(
    tmp_path, writes, monkeypatch, capsys
):
    def locked(operation):
        def guarded(*paths, **options):
            if Path(paths[-1]) == path and path.exists():
                raise PermissionError(13, "Access is denied")
            return operation(*paths, **options)

        return guarded

    path, out = tmp_path.resolve() / "runs" / "run", tmp_path / "out"
    table().to_parquet(tmp_path / "table.parquet")
    flags = [f"--{name}={value}" for name, value in (SHORT | {"out": out, "checkpoint": path}).items()]
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", locked(os.replace))
        patch.setattr(os, "unlink", locked(os.unlink))
        assert main(["fit", str(tmp_path / "table.parquet"), "--y", "y", *flags]) == 0
    said = capsys.readouterr().err
    assert said.count("cannot update the checkpoint") == said.count("cannot delete the checkpoint") == 1
    assert len(writes) > 2 and os.listdir(path.parent) == ["run"]
    assert_same(jdss.load(out / "fit.nc"), unbroken(**SHORT), level=0.9)
    assert_same(jdss.fit("y", table(), checkpoint=path, **SHORT), unbroken(**SHORT))


def test_a_file_that_takes_the_checkpoints_name_is_neither_replaced_nor_deleted(
    tmp_path, writes, monkeypatch
):
    def meanwhile(*arguments, follow=checkpoint.follow):
        follow(*arguments)
        (tmp_path / "run").write_text("mine")

    monkeypatch.setattr(checkpoint, "follow", meanwhile)
    with pytest.warns(RuntimeWarning, match="is not a jdss checkpoint"):
        assert_same(jdss.fit("y", table(), checkpoint=tmp_path / "run", **SHORT), unbroken(**SHORT))
    checkpoint.discard(tmp_path / "run")
    assert (tmp_path / "run").read_text() == "mine"


@pytest.mark.parametrize("cost", [0.001, 20.0])
def test_writes_are_paced_by_what_they_cost(tmp_path, monkeypatch, cost):
    """On a made-up clock, where a sweep takes ten seconds and a write `cost`."""
    clock, follow, times = [0.0], checkpoint.follow, []

    def slow_follow(chains, course, leg):
        follow(chains, course, leg)
        clock[0] += 10 * checkpoint.sweeps_in(leg)

    def slow_disk(_):
        times.append(clock[0])
        clock[0] += cost

    monkeypatch.setattr(checkpoint, "monotonic", lambda: clock[0])
    monkeypatch.setattr(checkpoint, "follow", slow_follow)
    monkeypatch.setattr(os, "fsync", slow_disk)
    assert_same(jdss.fit("y", table(), checkpoint=tmp_path / "run", **FIXED), unbroken(**FIXED))
    assert (np.diff(times) >= 40 * cost).all()
    assert len(times) == 2 if cost > 1 else len(times) >= 8


STALLING = """
import os, sys, time
from jdss.cli.main import main
from jdss.engine import checkpoint

def stall(_, writes=[]):
    writes.append(1)
    if len(writes) == 8:
        print("writing", flush=True)
        time.sleep(600)

checkpoint.LEAST_SECONDS = checkpoint.SWEEPING_PER_WRITING = 0
os.fsync = stall
main(sys.argv[1:])
"""


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
@pytest.mark.slow
def test_the_command_survives_a_kill_and_its_fit_can_be_extended(tmp_path, capsys, writes):
    table().to_parquet(tmp_path / "table.parquet")
    out, path = tmp_path / "out", tmp_path / "runs" / "run"
    flags = [f"--{name}={value}" for name, value in (FIXED | {"out": out, "checkpoint": path}).items()]
    command = ["fit", str(tmp_path / "table.parquet"), "--y", "y", "--level", "0.8", *flags]
    with subprocess.Popen([sys.executable, "-c", STALLING, *command], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"writing\n"
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    assert len(os.listdir(path.parent)) == 2  # with the unfinished write
    assert not out.exists()

    assert main([*command, "--seed", "1"]) == 2
    assert "seed was 0 and is now 1" in capsys.readouterr().err
    assert main(command) == 0
    assert len(writes) == 2
    assert_same(jdss.load(out / "fit.nc"), unbroken(**FIXED), level=0.8)
    assert os.listdir(path.parent) == []

    assert main(["extend", str(out / "fit.nc"), "--draws", "9", "--checkpoint", str(out / "fit.nc")]) == 2
    assert "is one of the results" in capsys.readouterr().err
    assert main(["extend", str(out / "fit.nc"), "--draws", "9", "--checkpoint", str(path)]) == 0
    longer = jdss.load(out / "fit.nc")
    assert [longer.settings[name] for name in ("sweeps", "level", "memory")] == [140, 0.8, FIXED["memory"]]
    np.testing.assert_allclose(longer.coef, unbroken(**FIXED).extend(9).coef, rtol=1e-6, atol=1e-9)
    assert main(["extend", str((out / "fit.nc").rename(out / "other.nc"))]) == 2
    assert "name a folder with --out" in capsys.readouterr().err


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint") / "run"
    jdss.fit("y", table(), checkpoint=path, **SHORT)
    return path.read_bytes()


def assert_refused(path, content, message, data=None, **changes):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"{message}.*left as it is"):
        jdss.fit("y", table() if data is None else data, checkpoint=path, **SHORT | changes)
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == {path.name: content}


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("seed was 0 and is now 1", {"seed": 1}),
        ("draws was 20 and is now None", {"draws": None}),
        ("differs in its prior", {"prior": jdss.SpikeSlab(ratio=0.01)}),
        (r"exempt was \[\] and is now \['x1'\]", {"exempt": "x1"}),
        ("differs in its data", {"data": table().assign(x3=np.nextafter(table()["x3"], 9))}),
    ],
)
def test_the_checkpoint_of_another_run_is_refused_and_kept(tmp_path, finished, message, changes):
    assert_refused(tmp_path / "run", finished, message, **changes)


def test_damaged_and_foreign_files_are_refused_and_kept(tmp_path, finished):
    for content in (b"", b"y,x\n1,2\n", finished[:-30], finished[:5000], pickle.dumps({"identity": {}})):
        assert_refused(tmp_path / "run", content, "is not a jdss checkpoint, or is cut short")
    middle = len(finished) // 2
    assert_refused(
        tmp_path / "run", finished[:middle] + b"rot" * 99 + finished[middle + 297 :], "is a damaged"
    )
    with pytest.raises(ValueError, match="cannot read the checkpoint"):
        jdss.fit("y", table(), checkpoint=tmp_path)
    with pytest.raises(ValueError, match="cannot write the checkpoint"):
        jdss.fit("y", table(), checkpoint=tmp_path / "run" / "inside")
    with pytest.raises(ValueError, match="no option 'checkpoint'"):
        jdss.backtest("y", table(), checkpoint=tmp_path / "other")


def test_pickled_arrays_in_a_checkpoint_are_not_loaded(tmp_path, finished):
    path = tmp_path / "run"
    path.write_bytes(finished)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("ending/state.paths.parts.beta.npy", "w") as member:
            np.save(member, np.array([{}]))
        for name in members.keys() - archive.namelist():
            archive.writestr(name, members[name])
    assert_refused(path, path.read_bytes(), "is a damaged checkpoint .Object arrays cannot be loaded")


def test_an_extended_fit_is_the_longer_fit_also_after_saving(tmp_path):
    short, whole = unbroken(**SHORT), unbroken(**SHORT | {"draws": 50})
    short.save(tmp_path / "fit.nc")
    for longer in (short.extend(30), jdss.load(tmp_path / "fit.nc").extend(11).extend(19)):
        assert longer.settings == whole.settings
        for name, expected in whole.draws.items():
            np.testing.assert_allclose(longer.draws[name], expected, atol=1e-5, err_msg=name)  # float32 sums
        for name, expected in whole.means.items():
            np.testing.assert_allclose(longer.means[name], expected, rtol=1e-6, atol=1e-9, err_msg=name)
    assert short.draws["beta"].shape[1] == short.settings["sweeps"] == 20


def test_extending_thins_within_the_budget_and_resumes(tmp_path, writes):
    short, options = unbroken(**SHORT), {"draws": 80, "memory": 1e-4, "checkpoint": tmp_path / "run"}
    longer = short.extend(**options)
    np.testing.assert_equal(longer.draws["beta"][:, :10], short.draws["beta"][:, 1::2])
    assert (longer.draws["beta"].shape[1], longer.ending.stride) == (50, 2)
    (tmp_path / "run").write_bytes(writes[1])
    assert_same(short.extend(**options), longer)
    with pytest.raises(ValueError, match="differs in its fit to extend"):
        longer.extend(**options)


def test_extending_until_converged_stops_there_or_warns_at_its_cap():
    short = unbroken(**SHORT)
    with pytest.warns(jdss.ConvergenceWarning, match="not converged after 24 sweeps") as caught:
        short.extend(max_draws=4)
    assert caught[0].filename == __file__
    longer = short.extend(precision=0.1)
    assert longer.converged and not short.converged
    assert_same(longer.extend(precision=0.1), longer)


def test_a_fit_without_the_right_last_states_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"cannot be extended.*format version 1"):
        jdss.load(Path(__file__).parents[1] / "results" / "version-1.nc").extend(10)
    tree = unbroken(**SHORT).to_datatree()
    tree["sampler_state"] = tree["sampler_state"].to_dataset().drop_vars("state.paths.kind")
    tree.to_netcdf(tmp_path / "edited.nc", engine="h5netcdf")
    with pytest.raises(ValueError, match=r"state\.paths\.kind does not suit this model"):
        jdss.load(tmp_path / "edited.nc").extend(10)


@pytest.mark.parametrize("prior", {type(prior): name for name, prior in PRIORS.items()}.values())
def test_the_last_states_of_every_prior_survive_saving(tmp_path, x64, prior):
    job = jdss.prepare("y", table(), prior=prior, volatility="stochastic", errors="student-t")
    shapes = jax.eval_shape(jdss.initial_state, jax.random.key(0), job.model, job.data)
    ending = Ending.of(jax.tree.map(lambda a: np.ones((2, *a.shape), a.dtype), shapes), job.tuning, 3)
    assert len(ending.arrays) == len(jax.tree.leaves([shapes, job.tuning]))
    replace(unbroken(**SHORT), ending=ending).save(tmp_path / "fit.nc")
    loaded = jdss.load(tmp_path / "fit.nc").ending
    assert loaded.stride == 3
    for name, array in ending.arrays.items():
        np.testing.assert_array_equal(loaded.arrays[name], array, strict=True)

"""What a study does about its workers. They are threads of this process, and their fits are made up."""

import time
from threading import Timer

import pytest
from distributed import Client, LocalCluster

import jdss
from jdss.cli.main import main
from jdss.studies import cluster as on_cluster, tasks
from jdss.studies.source import source_digest
from jdss.studies.store import CellStore

pytestmark = pytest.mark.filterwarnings("ignore::jdss.ConvergenceWarning")


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr(tasks, "_results", lambda cells: [{"squared_error": 1.0, "converged": True}])
    monkeypatch.setattr(on_cluster, "_LOOK", 0.05)
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, protocol="tcp", **options) as made:
        yield made


def in_the_second_cell(monkeypatch, action):
    results, calls = tasks._results, []

    def counted(cells):
        calls.append(1)
        if len(calls) == 2:
            action()
        return results(cells)

    monkeypatch.setattr(tasks, "_results", counted)


def test_the_digest_follows_the_code_and_not_its_place_or_line_endings(tmp_path):
    for name, code in ("unix", b"a = 1\n"), ("windows", b"a = 1\r\n"), ("other", b"a = 2\n"):
        (tmp_path / name / "part").mkdir(parents=True)
        (tmp_path / name / "part" / "module.py").write_bytes(code)
    unix, windows, other = (source_digest(tmp_path / name) for name in ("unix", "windows", "other"))
    assert unix == windows != other


@pytest.mark.parametrize("stored", [0, 2], ids=["without a digest from the start", "another, later"])
def test_a_worker_with_another_jdss_stores_nothing(stored, cluster, monkeypatch, tmp_path):
    if stored:
        in_the_second_cell(monkeypatch, lambda: monkeypatch.setattr(tasks, "SOURCE", "other"))
    else:
        monkeypatch.delattr(tasks, "SOURCE")
    cluster.scale(1)
    with pytest.raises(ValueError, match=r"worker at tcp://127.0.0.1:\d+ has another version of jdss"):
        jdss.study(replications=4, out=tmp_path, scheduler=cluster)
    assert len(list(tmp_path.glob("cells/*"))) == stored


def test_the_command_gives_up_on_a_cluster_without_workers(cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(on_cluster, "_QUIET", 0.1)
    (tmp_path / "run.toml").write_text('out = "out"')
    flags = ["--scheduler", cluster.scheduler_address, "--wait", "1"]
    assert main(["study", str(tmp_path / "run.toml"), *flags]) == 2
    warning, error = capsys.readouterr().err.splitlines()
    assert "waiting up to 1 seconds" in warning and "no live worker for 1 seconds" in error


@pytest.mark.parametrize("left", [0, 1], ids=["none is left", "one without a GPU is left"])
def test_losing_the_last_worker_ends_the_study_and_keeps_its_cells(left, cluster, monkeypatch, tmp_path):
    def write_and_lose(self, *arguments, write=CellStore.write):
        write(self, *arguments)
        if worker.address in cluster.scheduler.workers:
            cluster.sync(worker.close, executor_wait=False)

    cluster.scale(1 + left)
    cluster.wait_for_workers(1 + left)
    worker = cluster.workers[0]
    cluster.sync(worker.set_resources, GPU=1)
    in_the_second_cell(monkeypatch, lambda: time.sleep(1))
    monkeypatch.setattr(CellStore, "write", write_and_lose)
    with pytest.raises(TimeoutError, match="no live worker with a GPU"):
        jdss.study(replications=3, batch=1, out=tmp_path, scheduler=cluster, wait=0.3)
    assert len(CellStore(tmp_path / "cells").finished()) == 1


def test_neither_a_late_worker_nor_a_long_cell_ends_the_study(cluster, monkeypatch):
    in_the_second_cell(monkeypatch, lambda: time.sleep(2.5))
    Timer(0.2, cluster.scale, [1]).start()
    assert jdss.study(replications=2, scheduler=cluster, wait=2).table["squared_error"].tolist() == [1, 1]


def test_an_adaptive_cluster_may_start_empty(cluster):
    cluster.adapt(minimum=0, maximum=1, interval="100ms")
    with Client(cluster, set_as_default=False) as client:
        assert jdss.study(replications=2, scheduler=client, wait=30).failed.empty

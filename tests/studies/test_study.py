"""Studies, in this process and on a cluster. Their one shape is that which most other tests compile."""

import json
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster, SchedulerPlugin
from matplotlib.image import imread

import jdss
from jdss.cli.main import main
from jdss.studies import tasks
from jdss.studies.grid import make_grid, read_settings

pytestmark = [
    pytest.mark.xdist_group("studies"),
    pytest.mark.filterwarnings("ignore::jdss.ConvergenceWarning"),
]

ROOT = Path(__file__).parents[2]
NOISE = {"volatility": "constant", "errors": "normal"}
RUN = {"intercept": True, "chains": 2, "warmup": 30, "draws": 30} | NOISE
CONFIG = """
designs = ["switching", "static"]
sizes = [[200, 12]]
replications = 2
batch = 1
intercept = true
chains = 2
warmup = 30
draws = 30
volatility = "constant"
errors = "normal"

[priors]
nmig = "nmig"
wide = { name = "laplace", ratio = 0.001 }
"""


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The configuration, and its results, which are stored in `out` beside it."""
    config = tmp_path_factory.mktemp("study") / "grid.toml"
    config.write_text(CONFIG)
    return config, jdss.study(config, out=config.parent / "out")


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first[0].parent / "out", tmp_path / "out")


def assert_same(table, other):
    table, other = (t.drop(columns=["seconds", "cpu_seconds"]).reset_index(drop=True) for t in (table, other))
    pd.testing.assert_frame_equal(table, other, check_exact=True)


def test_a_row_is_the_score_of_the_fit_that_its_seed_gives(first):
    table = first[1].table
    assert len(table) == 8
    assert table["failure"].isna().all()
    assert table.groupby(["design", "replication"])["seed"].nunique().eq(1).all()
    assert table["seed"].nunique() == 4
    row = table.iloc[3]
    assert (row["design"], row["prior"], row["replication"]) == ("switching", "wide", 2)
    y, X, beta, _ = jdss.simulate("switching", 200, 12, seed=row["seed"])
    fit = jdss.fit(y, X, prior=jdss.SpikeSlab("laplace", ratio=0.001), seed=row["seed"], **RUN)
    cells = fit.to_frame().query("predictor in @X.columns").assign(true=beta.to_numpy().ravel())
    inside, on, real = (
        cells["true"].between(cells["lower"], cells["upper"]),
        cells["inclusion"] > 0.5,
        cells["true"] != 0,
    )
    expected = {
        "squared_error": ((cells["mean"] - cells["true"]) ** 2).sum(),
        "coverage": inside[real].mean(),
        "coverage_all": inside.mean(),
        "selection_accuracy": 1 - (on ^ real).mean(),
        "true_positive_rate": (on & real).sum() / real.sum(),
        "false_discovery_rate": (on & ~real).sum() / on.sum(),
        "ess": np.percentile(fit.ess[X.columns[beta.any()]].iloc[::2], 5),
        "converged": fit.converged,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_the_files_hold_the_table_its_means_and_a_plot(first, out):
    table, summary = pd.read_csv(out / "study.csv"), pd.read_csv(out / "summary.csv")
    assert table["seed"].tolist() == first[1].table["seed"].tolist()
    errors = table["squared_error"].to_numpy().reshape(4, 2)
    np.testing.assert_allclose(summary["squared_error"], errors.mean(1))
    np.testing.assert_allclose(summary["squared_error_se"], np.ptp(errors, axis=1) / 2)
    assert imread(out / "study.png").std() > 0


def test_a_cell_does_not_depend_on_the_rest_of_the_grid(first):
    alone = jdss.study(designs=["static"], sizes=[(200, 12)], priors=["nmig"], replications=1, **RUN)
    assert_same(alone.table, first[1].table.iloc[[4]])


def test_a_rerun_does_only_what_is_missing_or_damaged(first, out):
    files = sorted((out / "cells").iterdir())
    files[0].unlink()
    files[1].write_bytes(files[1].read_bytes()[:100])
    again = jdss.study(first[0], out=out)
    assert again.reused == 6
    assert_same(again.table, first[1].table)
    assert (again.table["seconds"] == first[1].table["seconds"]).sum() == 6


def test_an_interrupted_study_keeps_its_finished_cells(first, tmp_path, monkeypatch):
    score, calls = tasks.score, []

    def interrupted(*arguments):
        if calls:
            raise KeyboardInterrupt
        calls.append(1)
        return score(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tasks, "score", interrupted)
        jdss.study(first[0], out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["cells"]
    assert jdss.study(first[0], out=tmp_path, designs=["switching"], priors=["nmig"]).reused == 1


def test_changed_settings_are_noticed_and_lose_nothing(first, out):
    priors = {"nmig": jdss.SpikeSlab(), "wide": jdss.SpikeSlab("laplace", ratio=0.002)}
    with pytest.warns(jdss.StudyWarning, match="with a different prior:"):
        changed = jdss.study(first[0], out=out, priors=priors, designs="static")
    differs = changed.table["squared_error"].to_numpy() != first[1].table["squared_error"].to_numpy()[4:]
    assert differs.tolist() == [False, False, True, True]
    assert jdss.study(first[0], out=out).reused == 8


def test_cells_of_the_first_release_are_reused_with_a_warning(first, out):
    """It stored no source, and gave this cell this name."""
    path = out / "cells" / "7e8bf3cf78175bdf2ed2f3ae.json"
    entry = json.loads(path.read_text())
    del entry["source"]
    path.write_text(json.dumps(entry))
    with pytest.warns(jdss.StudyWarning, match="1 reused cell.* another revision"):
        assert jdss.study(first[0], out=out).reused == 8


@pytest.mark.slow
def test_a_failed_cell_is_recorded_and_tried_again(tmp_path, capsys):
    config = tmp_path / "loud.toml"
    config.write_text(
        'sizes = [[200, 12]]\nintercept = true\nstandardize = false\nwarmup = 8\ndraws = 8\nout = "here"\n'
        '[designs]\nloud = { name = "static", noise = 1e200 }\nquiet = "static"'
    )
    for reused in 0, 1:
        assert main(["study", str(config), "--replications", "1"]) == 1
        printed = capsys.readouterr()
        assert "1 of 2 cells failed" in printed.err
        assert f"reused {reused}." in printed.out
    loud, quiet = pd.read_csv(tmp_path / "here" / "study.csv").itertuples()
    assert "not finite" in loud.failure
    assert np.isnan(loud.squared_error)
    assert quiet.squared_error > 0


def test_a_task_of_several_cells_gives_each_its_own_result(first, monkeypatch):
    cells = make_grid(read_settings(first[0]) | {"batch": 2}).cells
    task = next(tasks.split(cells, batched=True))
    errors = first[1].table["squared_error"][:2].tolist()
    assert [row["squared_error"] for row in tasks.run_task(task)] == errors
    simulate = type(task[0]).simulate
    monkeypatch.setattr(type(task[0]), "simulate", lambda cell: simulate(cell) if cell is task[1] else 1 / 0)
    broken, whole = tasks.run_task(task)
    assert broken == {"failure": "ZeroDivisionError: division by zero"}
    assert whole["squared_error"] == errors[1]


class KillFirstFinisher(SchedulerPlugin):
    """Kills the first worker to finish a task, which takes with it that result and its other tasks."""

    def __init__(self, scheduler, processes):
        self.scheduler, self.processes, self.killed, self.needs = scheduler, processes, None, []
        self.probe = None

    def transition(self, key, start, finish, *_, **details):
        self.probe = self.probe or key  # the first task has no cell, and only waits for a worker
        if key == self.probe:
            return
        if finish == "processing":
            self.needs.append(self.scheduler.tasks[key].resource_restrictions)
        if finish == "memory" and self.killed is None:
            self.killed = self.processes[self.scheduler.workers[details["worker"]].name]
            self.killed.kill()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_table(first, tmp_path):
    """Each worker declares a GPU, though the fits run on its CPU."""
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with ExitStack() as stack:
        cluster = stack.enter_context(
            LocalCluster(
                n_workers=0, processes=True, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet
            )
        )
        flags = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --no-nanny --nthreads 2"
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *flags.split()]
        command += ["--protocol", "tcp://", "--resources", "GPU=1", "--local-directory", tmp_path]
        workers = {}
        for name in "ab":
            workers[name] = stack.enter_context(subprocess.Popen([*command, "--name", name]))
            stack.callback(workers[name].kill)
        cluster.wait_for_workers(2, timeout=120)
        sockets = [s for worker in workers.values() for s in psutil.Process(worker.pid).net_connections()]
        assert {s.laddr.ip for s in sockets + psutil.Process().net_connections()} == {"127.0.0.1"}
        killer = KillFirstFinisher(cluster.scheduler, workers)
        cluster.scheduler.add_plugin(killer)

        arguments = [first[0], "--out", tmp_path / "out", "--scheduler", cluster.scheduler_address]
        assert main(["study", *map(str, arguments)]) == 0
        assert killer.killed.wait(10) != 0
        assert len(cluster.scheduler.workers) == 1
    assert len(killer.needs) > 8  # some tasks were handed out twice
    assert all(need == {"GPU": 1} for need in killer.needs)
    assert_same(*(pd.read_csv(folder / "out" / "study.csv") for folder in (tmp_path, first[0].parent)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("replicatons = 3", "unknown key 'replicatons': did you mean 'replications'?"),
        ("replications = 0", "replications must be a whole number"),
        ("replications = 1_000_000_000", "replications is 1,000,000,000, past the limit of 10,000"),
        ("batch = 5000", "batch is 5,000, past the limit"),
        (
            f"replications = 10_000\nsizes = {[[200, q] for q in range(5, 16)]}",
            "110,000 cells, past the limit",
        ),
        ("wait = 0", "wait must be a positive number"),
        ('draws = "many"', "draws must be a whole number"),
        ('intercept = "no"', "intercept must be true or false"),
        ("level = 90", "level must be"),
        ("out = 3", "out must be"),
        ('device = "tpu"', "device must be one of"),
        ("sizes = [200, 5]", "sizes must list [periods, predictors] pairs"),
        ("sizes = [[200, 2]]", "design 'switching': predictors must be a whole number of at least 3"),
        ("sizes = [[5000, 5000]]", "past the limit"),
        ("priors = []", "priors must be a list of names"),
        ('priors = ["nmig", "nmig"]', "twice"),
        ('priors = ["nmg"]', "prior must be one of"),
        ('priors.a = { name = "nmig", ratoi = 0.1 }', "unknown key 'ratoi'"),
        ('designs.a = { name = "static", nois = 2 }', "unknown key 'nois'"),
        ('designs.a = { name = "ngar", nois = 2 }', "unknown key 'nois'"),
        ("designs.a = { noise = 2 }", "add the name"),
        ('designs.a = { name = "double-gamma", level_rate = { Gamma = [0.01, 1] } }', "too vague"),
        ("designs = [", "bad.toml"),
    ],
)
def test_a_bad_configuration_gets_one_line_before_anything_is_written(line, message, tmp_path, capsys):
    (tmp_path / "bad.toml").write_text(line)
    flags = [] if line.startswith("out") else ["--out", str(tmp_path / "out")]
    assert main(["study", str(tmp_path / "bad.toml"), *flags]) == 2
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "cases"), [("small", 4), ("large", 3), ("example-regression", 3)])
def test_the_published_studies_are_valid(name, cases):
    cells = make_grid(read_settings(ROOT / "configs" / f"{name}.toml")).cells
    assert sum(cell.replication == 1 for cell in cells) == cases


def test_the_regression_example_draws_the_first_replication(first, script, capsys):
    script("example_regression", "--config", first[0])
    assert f"wide, squared_error {first[1].table['squared_error'][2]:.4g}," in capsys.readouterr().out


def test_the_large_studys_script_prints_a_row_for_each_case(first, out, script, capsys):
    script("large_study", "--config", first[0], "--results", out)
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if line.startswith("| 12 ")]
    assert [row[3] for row in rows] == [f"{share:.2f}" for share in first[1].summary()["coverage"]]


@pytest.mark.slow
def test_the_manuals_examples_run(manual, monkeypatch):
    monkeypatch.setitem(vars(jdss), "study", partial(jdss.study, chains=1, warmup=20))
    names = manual.run("studies.md")
    assert names["study"].summary()["finished"].tolist() == [2, 2]
    (config,) = manual.examples("toml", "studies.md")
    assert len(make_grid(tomllib.loads(config)).cells) == 3 * 2 * 2 * 20

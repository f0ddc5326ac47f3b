"""Studies of the user's own designs and rival estimators."""

import os
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import jdss
from jdss.studies.source import fingerprint

SCRIPT = """
import numpy as np
from jdss.studies.source import fingerprint
import helpers
SIZE = {size}
class Settings:
    def noise(self): return {noise}
def make(seed, periods, predictors):  {comment}
    return helpers.scale(np.ones(periods)) * SIZE + Settings().noise() + (seed in {{"a", "b", "c"}})
print(fingerprint(make))
"""


def make(seed, periods, predictors, size=1.0):
    rng, beta = np.random.default_rng(seed), size * (np.arange(predictors) < 2)
    X = rng.normal(size=(periods, predictors))
    return X @ beta + rng.normal(size=periods), X, np.tile(beta, (periods, 1))


def ols(y, X):
    return np.tile(np.linalg.lstsq(X, y)[0], (len(y), 1))


def run(**changes):
    return jdss.study(
        **{"designs": {"mine": make}, "priors": {"ols": ols}, "sizes": [(50, 4)], "replications": 3} | changes
    )


def scores(study):
    return study.table.drop(columns=["seconds", "cpu_seconds"])


def test_a_rival_is_scored_on_the_data_that_its_seed_gives(tmp_path):
    study = run(priors={"ols": ols, "nothing": lambda y, X: np.zeros(4)}, out=tmp_path)
    for row in study.table.itertuples():
        y, X, beta = make(row.seed, 50, 4)
        estimate = ols(y, X) * (row.prior == "ols")
        assert row.squared_error == pytest.approx(((estimate - beta) ** 2).sum())
        assert (row.true_positive_rate, row.false_discovery_rate) == (
            (1, 0.5) if row.prior == "ols" else (0, 0)
        )
    assert study.table["seed"].nunique() == 3
    assert study.table["coverage"].isna().all() and (tmp_path / "study.png").exists()


def test_a_changed_function_reuses_no_cell(tmp_path):
    assert [run(out=tmp_path).reused for _ in range(2)] == [0, 3]
    for changes in (
        {"designs": {"mine": partial(make, size=2.0)}},
        {"priors": {"ols": lambda y, X: ols(y, X) / 2}},
    ):
        with pytest.warns(jdss.StudyWarning, match="a different code"):
            assert run(out=tmp_path, **changes).reused == 0


def test_a_fingerprint_follows_what_code_refers_to_and_not_the_process(tmp_path):
    def printed(number, size=1, noise=1, scale=1, comment=""):
        (tmp_path / "helpers.py").write_text(f"def scale(x): return x * {scale}")
        script = SCRIPT.format(size=size, noise=noise, comment=comment)
        environment = os.environ | {"PYTHONHASHSEED": str(number)}
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=environment)

    assert printed(1) == printed(2, comment="# a remark")
    assert len({printed(1), printed(1, size=2), printed(1, noise=2), printed(1, scale=2)}) == 4


def test_closures_count_and_what_cannot_be_read_never_matches():
    def holding(value):
        return lambda: value

    assert (
        fingerprint(holding(np.ones(2)))
        == fingerprint(holding(np.ones(2)))
        != fingerprint(holding(np.ones(3)))
    )
    locked = holding(threading.Lock())
    assert fingerprint(locked) != fingerprint(locked)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"priors": {"bad": lambda y, X: X.T}},
            r"rival's coefficients must be finite, of the shape \(50, 4\)",
        ),
        ({"designs": {"bad": lambda seed, periods, predictors: make(seed, 9, 4)}}, "must have the shapes"),
    ],
)
def test_a_wrong_shape_is_a_recorded_failure(changes, message):
    with pytest.warns(jdss.StudyWarning, match=message):
        assert len(run(**changes).failed) == 3


def test_a_cluster_is_sent_functions_that_have_no_name():
    own = {"designs": {"mine": lambda *given: make(*given)}, "priors": {"ols": lambda y, X: ols(y, X)}}
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 1, "threads_per_worker": 1}
    options |= {
        "protocol": "tcp",
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(processes=False, **options) as cluster:
        pd.testing.assert_frame_equal(scores(run(scheduler=cluster, **own)), scores(run()))


def test_a_prior_meets_the_same_data_as_a_rival():
    study = run(
        priors={"jdss": "two-part", "ols": ols},
        sizes=[(200, 12)],
        replications=1,
        intercept=True,
        chains=2,
        draws=100,
    )
    ours, theirs = study.table.itertuples()
    assert ours.seed == theirs.seed and ours.squared_error < theirs.squared_error

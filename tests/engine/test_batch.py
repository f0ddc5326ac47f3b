"""Many jobs of one shape, and `jdss.fit_batch`."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import jdss
from jdss.engine.batch import _width, attempt_many, run_many
from jdss.engine.run import Schedule, ignore

SHORT = {"chains": 2, "warmup": 16, "draws": 20}


def regression(seed, periods=200):
    """With the intercept, it has the shape that the tests of `jdss.fit` compile."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(periods, 12))
    return 5 * seed + X[:, seed] + rng.normal(size=periods), X


def test_a_batch_gives_what_fit_gives():
    datasets = {"north": regression(1), "south": regression(2)}
    fits = jdss.fit_batch(datasets, seed=[3, 4], **SHORT)
    assert list(fits) == ["north", "south"]
    for (name, fit), seed in zip(fits.items(), [3, 4], strict=True):
        alone = jdss.fit(*datasets[name], seed=seed, **SHORT)
        np.testing.assert_equal([fit.draws, fit.means, fit.ending], [alone.draws, alone.means, alone.ending])
    with pytest.warns(jdss.ConvergenceWarning, match="data set 0: not converged") as caught:
        (capped,) = jdss.fit_batch([datasets["south"]], seed=4, chains=2, warmup=16, max_draws=20)
    assert caught[0].filename == __file__
    np.testing.assert_equal(capped.draws, fits["south"].draws)
    assert jdss.fit_batch([]) == []


@pytest.mark.slow
def test_data_sets_are_grouped_by_shape_and_come_back_in_order(monkeypatch):
    (one,), groups = run_many([jdss.prepare(*regression(0))], [0], Schedule(**SHORT), [ignore]), []

    def without_compiling(jobs, *_, **__):
        groups.append([len(job.data.y) for job in jobs])
        return iter([one] * len(jobs))

    monkeypatch.setattr("jdss.regression.batch.run_many", without_compiling)
    datasets = [regression(seed, periods) for seed, periods in enumerate([30, 40, 30])]
    fits = jdss.fit_batch(datasets, **SHORT)
    assert groups == [[32, 32], [40]]
    np.testing.assert_equal([fit.design.y.to_numpy() for fit in fits], [y for y, _ in datasets])


BAD_INPUT = {
    "data set 1: .*is constant": lambda y, X: jdss.fit_batch([(y, X), (0 * y, X)]),
    "data set 'a': it must be a pair": lambda y, X: jdss.fit_batch({"a": X}),
    "one for each of 1 data sets": lambda y, X: jdss.fit_batch([(y, X)], seed=[1, 2]),
    "no option 'checkpoint'": lambda y, X: jdss.fit_batch([(y, X)], checkpoint="run"),
    "differ in their sizes": lambda y, X: run_many(
        [jdss.prepare(y, X), jdss.prepare(y[1:], X[1:])], [0, 0], Schedule(), [ignore] * 2
    ),
}


@pytest.mark.parametrize("message", BAD_INPUT)
def test_bad_input_is_refused_before_any_job_runs(message, monkeypatch):
    monkeypatch.setattr("jdss.engine.batch.start_chains", lambda *_: pytest.fail("sampling began"))
    with pytest.raises(ValueError, match=message):
        BAD_INPUT[message](*regression(0))


@pytest.mark.slow
def test_a_failed_job_need_not_end_the_others():
    good = jdss.prepare(*regression(0))
    bad = good._replace(data=good.data._replace(y=np.full(200, np.inf)))
    arguments = [bad, good], [0, 0], Schedule(**SHORT), [ignore] * 2
    failure, run = attempt_many(*arguments)
    assert isinstance(failure, FloatingPointError) and run.sweeps == 20
    with pytest.raises(FloatingPointError):
        next(run_many(*arguments))


def test_groups_are_even_within_the_budget_and_fill_the_devices():
    cases = {(10, 100, 1): 10, (10, 9, 1): 5, (10, 0, 4): 1, (10, 9, 4): 8, (3, 100, 8): 3, (10, 100, 4): 12}
    assert {case: _width(*case) for case in cases} == cases


@pytest.mark.slow
def test_jobs_and_chains_sharded_over_devices_match_those_run_singly():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, str(Path(__file__).with_name("batch_on_devices.py"))]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

"""The Python examples in the manuals run as written, but for their length."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import jdss
from jdss.priors.registry import PRIORS

pytestmark = pytest.mark.filterwarnings("ignore::jdss.ConvergenceWarning")


@pytest.fixture
def run(manual, monkeypatch):
    monkeypatch.setitem(vars(jdss), "fit", partial(jdss.fit, warmup=20, max_draws=20))
    monkeypatch.setitem(vars(jdss), "compare", partial(jdss.compare, warmup=10, draws=8, chains=1))
    monkeypatch.setitem(vars(jdss), "track", partial(jdss.track, warmup=10, draws=8, chains=1))
    monkeypatch.setitem(vars(jdss), "fit_var", partial(jdss.fit_var, warmup=20, max_draws=20))
    return manual.run


@pytest.mark.slow
def test_the_examples_on_real_time_checks_and_shocks(run):
    names = run("real-time.md")
    assert names["newer"].coef.index[-1] == names["track"].coef.index[-1]
    assert len(run("checking.md")["long_run"].to_frame()) == 200
    assert run("binary.md")["fit"].fitted.between(0, 1).all()
    assert run("structural.md")["signed"].median.shape == (3, 21, 3, 1)


@pytest.mark.slow
def test_the_examples_on_fitting_the_sweep_and_saved_files(run, tmp_path):
    names = run("../README.md", "sampler.md", "fitting.md", "file-format.md", "priors.md")
    assert names["same"].coef.shape == (200, 13)
    assert names["data"].posterior["beta"].shape[2:] == (200, 13)
    assert {"paths.png", "report.html", "fit.nc"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.slow
def test_the_examples_on_tables_and_forecasts(run, tmp_path):
    table = jdss.read_table("data/us-macro.csv")
    prices = np.exp(table.pop("inflation").cumsum() / 400)
    rows = table.assign(GDPCTPI=prices).to_timestamp().to_csv(header=False, date_format="%m/%d/%Y")
    header = ",".join(["sasdate", *table, "GDPCTPI"]) + "\ntransform" + ",1" * len(table.columns) + ",6\n"
    (tmp_path / "fred-qd.csv").write_text(header + rows)
    assert run("predictors.md", "tables.md")["fit"].design.y.name == "GDPCTPI"
    assert len(run("forecasting.md")["comparison"].scores["student"]) == 11
    assert (tmp_path / "backtest.html").exists()


@pytest.mark.slow
def test_the_tutorial_and_the_page_for_contributors(manual, monkeypatch, tmp_path):
    """At their full length, since they state what is found."""
    monkeypatch.setitem(PRIORS, "plain-walk", None)
    names = manual.run("tutorial.md")
    assert names["fit"].converged and (tmp_path / "paths.png").exists()
    assert manual.run("contributing.md")["fit"].converged


@pytest.mark.xdist_group("fits NGAR")
@pytest.mark.slow
def test_the_inflation_examples_script(script, tmp_path, capsys):
    """At the shape that the tests of every prior compile."""
    a, b, noise = np.random.default_rng(0).normal(size=(3, 40))
    pd.DataFrame({"y": 3 * b + noise, "a": a, "b": b}).to_csv(tmp_path / "table.csv", index=False)
    run = "chains = 2\nwarmup = 50\ndraws = 50\nvolatility = 'stochastic'"
    (tmp_path / "run.toml").write_text(f"data = ''\ny = 'y'\nprior = 'nmig'\n{run}\n[codes]")
    script("example_inflation", tmp_path / "table.csv", "--config", tmp_path / "run.toml", "--ngar-draws", 60)
    printed = capsys.readouterr().out
    assert "nmig: 50 sweeps" in printed and "ngar: 60 sweeps" in printed
    assert printed.index("\nb ") < printed.index("\na ")

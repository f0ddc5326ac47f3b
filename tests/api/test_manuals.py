"""The Python examples in the manuals run as written, but for their length."""

import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import jdss

ROOT = Path(__file__).parents[2]


pytestmark = pytest.mark.filterwarnings("ignore::jdss.ConvergenceWarning")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the examples of some pages in order, and returns the names that they define."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(vars(jdss), "fit", partial(jdss.fit, warmup=20, max_draws=20))
    monkeypatch.setitem(vars(jdss), "compare", partial(jdss.compare, warmup=10, draws=8, chains=1))

    def run(*pages):
        names = {}
        for page in pages:
            for example in re.findall(
                r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S
            ):
                exec(example, names)
        return names

    return run


def test_the_examples_on_fitting_the_sweep_and_saved_files(run, tmp_path):
    names = run("../README.md", "sampler.md", "fitting.md", "file-format.md", "priors.md")
    assert names["same"].coef.shape == (200, 13)
    assert names["data"].posterior["beta"].shape[2:] == (200, 13)
    assert {"paths.png", "report.html", "fit.nc"} <= {path.name for path in tmp_path.iterdir()}


def test_the_examples_on_tables_and_forecasts(run, tmp_path, monkeypatch):
    # These compile seven programs, so they take the sweeps that compile soonest.
    monkeypatch.setitem(vars(jdss), "fit", partial(jdss.fit, prior="spike-slab-process"))
    monkeypatch.setitem(vars(jdss), "compare", partial(jdss.compare, sampler="gibbs"))
    table = jdss.read_table("data/us-macro.csv")
    prices = np.exp(table.pop("inflation").cumsum() / 400)
    rows = table.assign(GDPCTPI=prices).to_timestamp().to_csv(header=False, date_format="%m/%d/%Y")
    header = ",".join(["sasdate", *table, "GDPCTPI"]) + "\ntransform" + ",1" * len(table.columns) + ",6\n"
    (tmp_path / "fred-qd.csv").write_text(header + rows)
    assert run("tables.md")["fit"].design.y.name == "GDPCTPI"
    assert len(run("forecasting.md")["comparison"].scores["nmig-t"]) == 11
    assert (tmp_path / "backtest.html").exists()

"""The Python examples in the manuals run as written, but for their length."""

import re
import shutil
from functools import partial
from pathlib import Path

import pytest

import jdss

ROOT = Path(__file__).parents[2]


@pytest.mark.filterwarnings("ignore::jdss.api.fitting.ConvergenceWarning")
def test_the_examples_on_fitting_the_sweep_and_saved_files(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(vars(jdss), "fit", partial(jdss.fit, warmup=20, max_draws=20))
    names = {}
    for page in ("../README.md", "sampler.md", "fitting.md", "file-format.md", "priors.md"):
        for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S):
            exec(example, names)
    assert names["same"].coef.shape == (200, 13)
    assert names["data"].posterior["beta"].shape[2:] == (200, 13)
    assert {"paths.png", "report.html", "fit.nc"} <= {path.name for path in tmp_path.iterdir()}

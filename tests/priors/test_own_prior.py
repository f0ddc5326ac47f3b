"""A user's prior: the one in docs/contributing.md."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jdss
from jdss.priors.registry import PRIORS

pytestmark = pytest.mark.xdist_group("own prior")
PAGE = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text("utf-8")
OWN = {"__name__": __name__}
exec(PAGE.split("```python\n")[1].split("```")[0], OWN)
PRIOR, RUN = OWN["PlainWalk"](), {"chains": 2, "warmup": 30, "draws": 60}
X = np.random.default_rng(0).normal(size=(41, 2))
Y = 3 * X[:, 0] + np.random.default_rng(1).normal(size=41)


@pytest.mark.slow
def test_it_fits_forecasts_and_loads_with_or_without_its_class(tmp_path):
    fit = jdss.fit(Y[:40], X[:40], prior=PRIOR, **RUN)
    assert (np.abs(fit.coef["x1"] - 3) < 4 * fit.sd["x1"]).all()
    fit.save(tmp_path / "fit.nc")
    loaded = jdss.load(tmp_path / "fit.nc")
    assert loaded.specification.prior == PRIOR
    pd.testing.assert_frame_equal(loaded.forecast(X[40:]).to_frame(), fit.forecast(X[40:]).to_frame())

    script = (
        "import jdss; f = jdss.load('fit.nc'); f.save('again.nc'); f.report('a.html'); f.forecast([[0, 0]])"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "ValueError: this needs the fit's prior, PlainWalk" in done.stderr
    assert jdss.load(tmp_path / "again.nc").specification.prior == PRIOR


@pytest.mark.slow
def test_it_has_a_name_in_backtests_and_studies(monkeypatch):
    monkeypatch.setitem(PRIORS, "plain-walk", None)  # so that the name goes when the test ends
    jdss.register_prior("plain-walk", PRIOR)
    assert np.isfinite(jdss.backtest(Y, X, start=-2, prior="plain-walk", **RUN)["log_score"]).all()
    study = jdss.study(
        designs=["dense"], sizes=[(40, 2)], priors=["plain-walk"], replications=1, intercept=True, **RUN
    )
    assert study.table["squared_error"].notna().all()


@pytest.mark.slow
def test_the_check_fails_a_sampler_that_forgets_its_prior():
    @dataclass(frozen=True)
    class Forgetful(OWN["Walks"]):
        def move_own(self, key, shared, own, likelihood):
            return super().move_own(
                key, shared, own, lambda own: likelihood(own) - self.step.log_density(own)
            )

    @dataclass(frozen=True)
    class Wrong(OWN["PlainWalk"]):
        def build(self, exempt, constant):
            return Forgetful(**vars(super().build(exempt, constant)))

    with pytest.raises(AssertionError, match="log_step"):
        jdss.testing.check_sampler(Wrong())


def test_what_could_not_be_named_or_saved_is_refused_at_once():
    with pytest.raises(ValueError, match="must be new"):
        jdss.register_prior("nmig", PRIOR)
    with pytest.raises(ValueError, match="cannot be stored"):
        jdss.fit(Y, X, prior=replace(PRIOR, step=np.log))

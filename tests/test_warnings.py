"""A run of a set length says so if it has not converged, through every entry point."""

import numpy as np
import pytest

import jdss

X = np.random.default_rng(0).normal(size=(40, 2))
Y = X[:, 0] + np.random.default_rng(1).normal(size=40)
FEW = {"chains": 2, "warmup": 2, "draws": 4, "progress": False}
CALLS = {
    "fit": lambda: jdss.fit(Y, X, **FEW),
    "batch": lambda: jdss.fit_batch([(Y, X)], **FEW),
    "backtest": lambda: jdss.backtest(np.append(Y, 0), np.vstack([X, X[0]]), start=-1, **FEW),
    "static": lambda: jdss.fit_static(Y, X, prior="ridge", **FEW),
    "covariance": lambda: jdss.fit_covariance(np.random.default_rng(2).normal(size=(190, 3)), **FEW),
}


@pytest.mark.xdist_group("warnings")
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_it_warns_once(call):
    with pytest.warns(jdss.ConvergenceWarning, match="not converged") as caught:
        call()
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.xdist_group("warnings")
def test_extending_warns_too_and_keeps_the_fits_own_settings(tmp_path):
    jdss.fit(Y, X, precision=0.2, memory=1e-6, **FEW).save(tmp_path / "fit.nc")
    with pytest.warns(jdss.ConvergenceWarning):
        longer = jdss.load(tmp_path / "fit.nc").extend(2)
    assert (longer.settings["precision"], longer.settings["memory"]) == (0.2, 1e-6)
    assert (
        longer.extend(200).draws["beta"].shape[1] <= 64 < longer.extend(200, memory=1).draws["beta"].shape[1]
    )

"""version-1.nc was saved by the last release that wrote format 1, and the numbers here are that release's."""

from pathlib import Path

import numpy as np
import pytest

import jdss


@pytest.fixture(scope="module")
def fit():
    return jdss.load(Path(__file__).with_name("version-1.nc"))


def test_the_model_and_the_data_come_back(fit):
    assert fit.specification.prior.persistence == jdss.Drift(0.001, 1.25, 8, 5, 20)
    assert fit.specification.volatility == jdss.ConstantVolatility(jdss.Gamma(1, 1e-6))
    assert fit.settings == {"seed": 0, "warmup": 50, "sweeps": 8}
    assert fit.design.y.index[[0, -1]].astype(str).tolist() == ["1990Q1", "1999Q4"]
    assert dict(fit.posterior.sizes) == {"chain": 2, "draw": 8, "time": 40, "predictor": 3}
    assert len(fit.posterior) == 15


def test_the_results_are_unchanged(fit):
    expected = {
        "inclusion": [1, 0.996875, 0.4375],
        "ever_included": [1, 1, 0.4375],
        "mean": [315.024353, 0.0288856772, -53.9945895],
        "now": [315.257616, 0.027962286, -7.00639809],
        "rhat": [1.80780792, 2.15481257, 1.39790094],
    }
    summary = fit.summary()
    assert summary.index.tolist() == ["intercept", "x1", "x2"]
    np.testing.assert_allclose(summary[list(expected)].T, list(expected.values()), rtol=1e-8)
    np.testing.assert_allclose(fit.sd.iloc[-1], [8.30332769, 0.00281708251, 111.158713], rtol=1e-8)


def test_the_forecast_is_unchanged(fit):
    forecast = fit.forecast({"x1": 3000, "x2": 0.03}).to_frame()
    np.testing.assert_allclose(forecast.loc["2000Q1"], [398.028249, 12.8147823, 377.012673, 419.091038], 1e-7)

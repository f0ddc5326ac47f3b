"""The scikit-learn estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from jdss.sklearn import DynamicRegressor

SHORT = {"chains": 2, "warmup": 40, "draws": 40}
X = pd.DataFrame(np.random.default_rng(0).normal(size=(70, 2)), columns=["a", "b"])
NOISE = 0.2 * np.random.default_rng(1).normal(size=70)


def test_a_pipeline_under_a_time_series_split():
    pipeline = make_pipeline(StandardScaler(), DynamicRegressor(**SHORT))
    split = TimeSeriesSplit(3, max_train_size=40, test_size=8)
    assert cross_val_score(pipeline, X, 5 + 2 * X["a"] + NOISE, cv=split, error_score="raise").min() > 0.9


def test_lags_reach_back_into_the_sample():
    y = 2 * X["a"].shift(fill_value=0) + NOISE
    model = DynamicRegressor(lags=1, own_lags=1, exclude="b", **SHORT).fit(X[:41], y[:41])
    np.testing.assert_allclose(model.predict(X[41:49]), y[41:49], atol=5 * 0.2)
    assert model.coef_.shape == (2,)


@pytest.mark.slow
def test_scikit_learns_checks():
    """Each new shape compiles, so they get the sweep that compiles soonest."""
    ordered = "rows are periods, so their order matters"
    apart = dict.fromkeys(
        ["check_methods_sample_order_invariance", "check_methods_subset_invariance"], ordered
    )
    apart["check_regressors_no_decision_function"] = "its response is a copy of a predictor, which is refused"
    model = DynamicRegressor(prior="double-gamma", volatility="constant", errors="normal", **SHORT)
    results = check_estimator(model, expected_failed_checks=apart, on_skip=None, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(r["status"] == "passed" for r in results) > 40

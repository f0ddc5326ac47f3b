"""Simulated data have the laws that docs/studies.md states."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jdss
from jdss.studies.designs import RECIPES


def assert_standard_normal(values):
    assert stats.kstest(np.ravel(values), "norm").pvalue > 1e-4


@pytest.mark.parametrize(
    ("design", "real"), [("switching", 3), ("dense", 7), ("static", 5), ("threshold", 4)]
)
def test_a_design_has_its_size_correlation_and_noise(design, real):
    y, X, beta, relevant = jdss.simulate(design, 2000, 7, correlation=-0.6, noise=3, seed=4)
    assert X.shape == beta.shape == (2000, 7)
    assert relevant.equals(beta != 0)
    assert relevant.any().sum() == real
    assert_standard_normal((y - (X * beta).sum(axis=1)) / 3)
    root = np.linalg.cholesky((-0.6) ** np.abs(np.subtract.outer(range(7), range(7))))
    white = np.linalg.solve(root, X.to_numpy().T)
    assert np.abs(np.cov(white) - np.eye(7)).max() < 5 * np.sqrt(2 / 2000)


@pytest.mark.parametrize("design", RECIPES)
def test_the_seed_alone_decides_the_data(design):
    first, again, other = (jdss.simulate(design, seed=seed) for seed in (1, 1, 2))
    assert all(a.equals(b) for a, b in zip(first, again, strict=True))
    assert not first.y.equals(other.y)


def test_the_switching_design_has_one_lasting_one_ending_and_one_returning_effect():
    relevant = jdss.simulate("switching", 200, 3).relevant
    assert sorted(relevant.astype(int).diff().abs().sum()) == [0, 1, 4]


def test_a_draw_from_a_spike_and_slab_prior_has_its_variances_and_its_indicators():
    prior = jdss.SpikeSlab.published("ssvs", scale=4.0, ratio=1e-4, start=0.3)
    _, _, beta, relevant = jdss.simulate(prior, 3, 2000, seed=1)
    first, on = beta.iloc[0], relevant.iloc[0]
    assert stats.binomtest(on.sum(), 2000, 0.3).pvalue > 1e-4
    assert_standard_normal(first[on] / 2)
    assert_standard_normal(first[~on] / 0.02)


def test_a_draw_from_a_prior_without_indicators_is_relevant_where_sizeable():
    prior = jdss.DoubleGamma(1.0, 1.0, level_rate=2.0, drift_rate=200.0)
    drawn = [jdss.simulate(prior, noise=2.0, seed=seed) for seed in range(100)]
    squares = pd.concat([(one.beta.diff() ** 2).mean() for one in drawn])
    assert abs(squares.mean() - 2 / 200) < 5 * squares.sem()
    y, X, beta, relevant = drawn[0]
    pd.testing.assert_frame_equal(relevant, beta.abs() > 0.4)
    assert_standard_normal((y - (X * beta).sum(axis=1)) / 2)


def test_the_cholesky_system_has_its_stated_covariance_and_links():
    Y, beta, covariance = jdss.simulate_covariance(600, 10, seed=3)
    root = np.linalg.cholesky(covariance)
    assert_standard_normal(np.linalg.solve(root, Y.to_numpy()[..., None]))
    unit = root / np.diagonal(root, axis1=1, axis2=2)[:, None]
    np.testing.assert_allclose(np.eye(10) - np.linalg.inv(unit), beta, atol=1e-9)
    shares = (beta != 0).mean(0)[np.tril_indices(10, -1)]
    assert set(shares.round(1)) == {0.0, 0.3, 0.5, 1.0}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"design": "swiching"}, "design must be one of switching"),
        ({"design": "static", "predictors": 4}, "predictors must be a whole number of at least 5"),
        ({"periods": 0}, "periods"),
        ({"correlation": 1}, "correlation"),
        ({"noise": -1}, "noise"),
        ({"seed": -1}, "seed"),
        ({"design": jdss.DoubleGamma(level_rate=jdss.Gamma(0.001, 0.001))}, "level_rate.*too vague"),
        ({"design": jdss.DoubleGamma(level_rate=2, drift_rate=jdss.Gamma(0.01, 1))}, "drift_rate.*too vague"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        jdss.simulate(**arguments)

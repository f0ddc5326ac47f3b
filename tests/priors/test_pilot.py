"""The least-squares fits that give the default prior its unit, and chains their start."""

import numpy as np
import pytest

import jdss

rng = np.random.default_rng(0)
X, NOISE = rng.normal(size=(150, 400)), rng.normal(size=150)


def prior(y, X):
    return jdss.prepare(y, X).model.prior


def test_it_finds_a_few_levels_among_more_predictors_than_periods():
    assert np.flatnonzero(prior(3 * X[:, 7] - 2 * X[:, 300] + NOISE, X).pilot.levels[1:]).tolist() == [7, 300]
    assert not prior(NOISE, X).pilot.levels[1:].any()


def test_it_gives_a_break_to_the_predictor_that_is_far_from_zero():
    far = X[:, :5] + 5 * (np.arange(5) == 2)
    pilot = prior(2 * far[:, 2] * (np.arange(150) >= 90) + NOISE / 4, far).pilot
    used = pilot.deviations.any(1)
    assert pilot.breaking[used].tolist() == [3]
    assert np.flatnonzero(pilot.deviations[used]).tolist() == list(range(90, 150))


def test_the_unit_follows_the_noise_and_not_the_signal():
    def unit(y):
        return np.exp(prior(y, X[:, :5]).levels.variance.centre) * y.var()

    assert unit(1000 * X[:, 0] + NOISE) == pytest.approx(unit(2 * X[:, 0] + NOISE))


@pytest.mark.parametrize("y", [X[:, 0] - X[:, 1], np.r_[np.zeros(149), 1.0]])
def test_an_exact_fit_leaves_the_unit_finite(y):
    found = prior(y, X[:, :5])
    assert np.isfinite([found.levels.variance.centre, found.deviations.scales.scale.centre]).all()

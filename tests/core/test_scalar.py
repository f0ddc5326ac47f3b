"""The one-state filter and sampler against the dense Gaussian."""

import jax
import numpy as np
import pytest
from dense_gaussian import assert_gaussian, stationary_scalar
from numpy.testing import assert_allclose

from jdss.core.statespace.scalar import Dynamics, draw_scalar_path, scalar_log_likelihood

pytestmark = pytest.mark.usefixtures("x64")

PERSISTENCES = [0.0, -0.7, 0.9, 0.9999, 1.0]
log_likelihood = jax.jit(scalar_log_likelihood)
many_draws = jax.jit(jax.vmap(draw_scalar_path, (0, None, None, None)))


def dynamics(persistence):
    return Dynamics(np.asarray(persistence), 1 - np.asarray(persistence) ** 2)


def series(periods=20, missing=()):
    loadings, y = 1.5 * np.random.default_rng(3).normal(size=(2, periods))
    loadings[list(missing)] = y[list(missing)] = 0
    return loadings, y


@pytest.mark.parametrize("persistence", PERSISTENCES)
def test_each_lane_of_loadings_has_its_own_likelihood(persistence):
    loadings, y = series(missing=[0, 8, 9, 19])
    scales = np.array([[0.0, 1e-3, 0.5], [1.0, -2.0, 100.0]])
    expected = [stationary_scalar(persistence, s * loadings, y).log_likelihood() for s in scales.flat]
    values = log_likelihood(dynamics(persistence), loadings[:, None, None] * scales, y)
    assert_allclose(values, np.reshape(expected, (2, 3)), rtol=1e-9)


@pytest.mark.parametrize("lanes", [None, 1, len(PERSISTENCES)])
def test_each_lane_of_dynamics_has_its_own_likelihood(lanes):
    loadings, y = series()
    expected = [stationary_scalar(p, loadings, y).log_likelihood() for p in PERSISTENCES]
    laid_out = loadings if lanes is None else np.tile(loadings[:, None], lanes)
    assert_allclose(log_likelihood(dynamics(PERSISTENCES), laid_out, y), expected, rtol=1e-10)


@pytest.mark.parametrize("persistence", PERSISTENCES)
@pytest.mark.parametrize(("periods", "missing"), [(20, []), (20, [0, 8, 9, 10, 11, 19]), (1, [])])
def test_draws_have_the_posterior_mean_and_covariance(persistence, periods, missing):
    loadings, y = series(periods, missing)
    dense = stationary_scalar(persistence, loadings, y)
    draws = many_draws(jax.random.split(jax.random.key(0), 20_000), dynamics(persistence), loadings, y)
    assert_gaussian(draws, dense.mean[:, 0], dense.covariance([0]))

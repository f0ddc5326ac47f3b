"""The integrated-out state against dense Gaussian algebra."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from jdss.core.statespace import diagonal, particles, scalar
from jdss.core.statespace.backdrop import Backdrop
from jdss.priors.threshold import Autoregression

pytestmark = pytest.mark.usefixtures("x64")

PERIODS, PERSISTENCE = 9, 0.8
LOADING, RESIDUALS = np.random.default_rng(0).normal(size=(2, PERIODS)) * (np.arange(PERIODS) != 3)
APART = np.abs(np.subtract.outer(*[np.arange(PERIODS)] * 2))


@pytest.fixture
def backdrop():
    persistence = np.array([PERSISTENCE])
    return Backdrop.of(diagonal.stationary(LOADING[:, None], persistence, 1 - persistence**2))


def test_its_errors_are_the_residuals_whitened(backdrop):
    covariance = np.outer(LOADING, LOADING) * PERSISTENCE**APART + np.eye(PERIODS)
    expected = np.linalg.solve(np.linalg.cholesky(covariance), RESIDUALS)
    assert_allclose(backdrop.errors(RESIDUALS), expected, atol=1e-12)
    assert_allclose(backdrop.log_likelihood(RESIDUALS), -(expected**2).sum() / 2)


def test_steps_back_give_the_likelihood_of_the_first_prediction(backdrop):
    periods = list(zip(map(Backdrop._make, np.transpose(backdrop)), RESIDUALS, strict=True))

    def log_likelihood(predicted):
        total = 0.0
        for now, residual in periods:
            predicted, error = now.step(predicted, residual)
            total -= error**2 / 2
        return total

    later = 0.0, 0.0
    for now, residual in reversed(periods):
        later = now.step_back(later, residual)
    assert_allclose(later, [-jax.hessian(log_likelihood)(0.0), jax.grad(log_likelihood)(0.0)])


def particles_depart(replicates=4000):
    """Whether three steps leave the exact posterior of a Gaussian path, by a χ² test of its spread."""
    x, y, slow = 3 + LOADING, 3 * RESIDUALS, np.array([0.98])
    backdrop = Backdrop.of(diagonal.stationary(np.full((PERIODS, 1), 4.0), slow, 1 - slow**2))
    seen = x[:, None] * np.linalg.inv(16 * slow**APART + np.eye(PERIODS))
    precision = np.linalg.inv(PERSISTENCE**APART) + seen * x
    mean, root = np.linalg.solve(precision, seen @ y), np.linalg.cholesky(precision)
    paths = mean + np.random.default_rng(1).normal(size=(replicates, PERIODS)) @ np.linalg.inv(root)
    chain = Autoregression(scalar.Dynamics(PERSISTENCE, 1 - PERSISTENCE**2))
    step = jax.jit(
        jax.vmap(lambda key, at: particles.redraw_path(key, chain, lambda b: b, backdrop, x, y, at))
    )
    for keys in jax.random.split(jax.random.key(0), (3, replicates)):
        paths = step(keys, paths)
    lowest, highest = stats.chi2.interval(1 - 1e-5, paths.size)
    return not lowest < (((paths - mean) @ root) ** 2).sum() < highest


def test_particles_keep_the_posterior():
    assert not particles_depart()


def test_but_not_if_the_way_back_forgets_the_backdrop(monkeypatch):
    monkeypatch.setattr(Backdrop, "step_back", lambda self, later, residual: later)
    assert particles_depart()

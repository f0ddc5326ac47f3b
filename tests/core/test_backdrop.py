"""The integrated-out state against dense Gaussian algebra."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jdss.core.statespace import diagonal
from jdss.core.statespace.backdrop import Backdrop

pytestmark = pytest.mark.usefixtures("x64")

PERIODS, PERSISTENCE = 9, 0.8
LOADING, RESIDUALS = np.random.default_rng(0).normal(size=(2, PERIODS)) * (np.arange(PERIODS) != 3)


@pytest.fixture
def backdrop():
    persistence = np.array([PERSISTENCE])
    return Backdrop.of(diagonal.stationary(LOADING[:, None], persistence, 1 - persistence**2))


def test_its_errors_are_the_residuals_whitened(backdrop):
    apart = np.abs(np.subtract.outer(*[np.arange(PERIODS)] * 2))
    covariance = np.outer(LOADING, LOADING) * PERSISTENCE**apart + np.eye(PERIODS)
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

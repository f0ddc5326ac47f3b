"""The blocked covariance against its definition."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jdss.core.statespace.covariance import signal_covariance

pytestmark = pytest.mark.usefixtures("x64")

# 1e-3 to the power of minus a few hundred overflows, so a product of φ^t and φ^−s would fail.
PERSISTENCE = np.array([0.0, -0.9, -1.0, 1.0, 1e-3, 0.98])


@pytest.mark.parametrize("periods", [1, 8, 9, 37, 1000])
def test_lower_triangle_matches_the_definition(periods):
    rng = np.random.default_rng(periods)
    loadings = rng.normal(size=(periods, len(PERSISTENCE)))
    marginal = rng.uniform(0.5, 2, loadings.shape)
    late, early = np.tril_indices(periods)
    powers = PERSISTENCE ** np.arange(periods)[:, None]
    expected = (loadings[late] * loadings[early] * powers[late - early] * marginal[early]).sum(1)
    covariance = np.asarray(jax.jit(signal_covariance)(loadings, PERSISTENCE, marginal))
    assert covariance.shape == (periods, periods)
    assert_allclose(covariance[late, early], expected, atol=1e-11)

"""Stored draws resolve the posterior, wherever the data lie."""

import numpy as np
import pytest

import jdss
from jdss.engine.draw_type import draw_type

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(40, 2)), RNG.normal(size=40)
Y = 2 * X[:, 0] + NOISE
SHORT = {"chains": 2, "warmup": 20, "draws": 30, "progress": False}


@pytest.mark.parametrize(
    ("y", "x", "bits"),
    [
        (Y, X, 32),
        (1e6 * (Y + 100), 1e-3 * (X + 10), 32),
        (Y + 1e9, X, 64),
        (Y, X + 1e9, 64),
        (2 * X[:, 0] + 1e-8 * NOISE, X, 64),
        (1e40 * Y, X, 64),
        (Y, 1e50 * X, 64),
    ],
)
def test_float64_is_taken_only_where_it_is_needed(y, x, bits):
    assert draw_type(y, np.column_stack([np.ones(40), x])).bits == bits


@pytest.mark.slow
def test_a_response_near_a_billion_has_the_bands_of_one_near_zero(tmp_path):
    """Both have float64 draws, and so share a program. The nearer one is far from zero only in x."""
    x = X + np.array([0, 1e6])
    near, far = (
        jdss.fit(Y + shift, X if shift else x, prior="spike-slab-process", **SHORT) for shift in (0, 1e9)
    )
    far.save(tmp_path / "fit.nc")
    lower, upper = (end["intercept"] for end in jdss.load(tmp_path / "fit.nc").interval())
    assert (upper - lower).between(0.05, 5).all() and far.coef["intercept"].between(lower, upper).all()
    expected = near.forecast(x[:1]).to_frame() + np.array([1e9, 0, 1e9, 1e9])
    np.testing.assert_allclose(far.forecast(X[:1]).to_frame(), expected, rtol=0, atol=1e-3)

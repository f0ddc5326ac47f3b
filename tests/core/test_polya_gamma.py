"""Draws against the exact Laplace transform and distribution function."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from jdss.core.distributions import polya_gamma
from jdss.core.distributions.polya_gamma import draw_polya_gamma
from jdss.core.loops import CPU_COMPILER_OPTIONS, fused, fusing

pytestmark = pytest.mark.usefixtures("x64")

DRAWS = 50_000
# The chance that a correct sampler fails one Monte Carlo check.
FALSE_ALARM = 1e-6

draw = jax.jit(draw_polya_gamma)


def sample(tilt):
    return np.asarray(draw(jax.random.key(0), np.full(DRAWS, tilt, float)))


def exact_cdf(omega, tilt):
    """An alternating sum of inverse Gaussian distribution functions."""
    x, z, total = 4 * omega, abs(tilt) / 2, 0.0
    for n in range(30 if z < 5 else 4):
        odd = 2 * n + 1
        below = np.exp(-2 * n * z + special.log_ndtr((z * x - odd) / np.sqrt(x)))
        above = np.exp((odd + 1) * z + special.log_ndtr(-(z * x + odd) / np.sqrt(x)))
        total += (-1) ** n * (below + above)
    return (1 + np.exp(-2 * z)) * total


def laplace_transform(s, tilt):
    z, shifted = tilt / 2, np.sqrt(tilt**2 / 4 + s / 2)
    return np.exp(np.logaddexp(z, -z) - np.logaddexp(shifted, -shifted))


@pytest.mark.parametrize("tilt", [0, 1e-200, -1, 2.09, 2.11, -5, 40, 1e4, -1e8])
def test_draws_have_the_exact_law(tilt):
    omega = sample(tilt)
    assert stats.kstest(exact_cdf(omega, tilt), "uniform").pvalue > FALSE_ALARM
    for s in np.array([0.3, 3]) / omega.mean():
        mean = laplace_transform(s, tilt)
        error = np.sqrt((laplace_transform(2 * s, tilt) - mean**2) / DRAWS)
        if abs(tilt) < 1e6:  # beyond, that variance is lost to rounding
            assert abs(np.exp(-s * omega).mean() - mean) < stats.norm.isf(FALSE_ALARM / 2) * error


@pytest.mark.parametrize("planted", [False, True])
def test_accepted_proposals_have_the_exact_law_only_with_the_series(planted, monkeypatch):
    """The series rejects under one proposal in a thousand, so this takes a lattice, not random numbers."""
    if planted:
        monkeypatch.setattr(polya_gamma, "_series", lambda r: 1.0)
    count, step = 1_346_269, 832_040  # neighbouring Fibonacci numbers
    u, v = (np.arange(count) * np.array([[1], [step]]) % count + 0.5) / count
    propose = jax.jit(lambda z: polya_gamma._propose(z, u, v))
    for tilt in (0.0, 2.0, 2.2):
        x, rejected = map(np.asarray, propose(tilt / 2))
        counts, edges = np.histogram(x[~rejected] / 4, 40, (0, 0.5))
        error = np.abs(counts.cumsum() / np.sum(~rejected) - exact_cdf(edges[1:], tilt)).max()
        assert error > 2e-4 if planted else error < 5e-5
        assert rejected.mean() < 0.12


def test_extreme_tilts_end_and_spare_their_neighbours():
    tilt = np.resize([np.nan, np.inf, -np.inf, 1e300, 1.0], DRAWS)
    omega = np.asarray(draw(jax.random.key(0), tilt))
    assert_allclose(omega[:4], [np.nan, 0, 0, 5e-301], rtol=1e-12)
    assert_array_equal(omega[4::5], sample(1.0)[4::5])


def test_draws_are_the_same_fused_and_under_vmap():
    keys, tilt = jax.random.split(jax.random.key(0), 2), np.linspace(-8, 8, 240)
    with fusing(True):
        routine = jax.jit(lambda *a: fused(draw_polya_gamma, *a), compiler_options=CPU_COMPILER_OPTIONS)
        singly = [routine(key, tilt) for key in keys]
    assert_allclose(jax.jit(jax.vmap(draw_polya_gamma, (0, None)))(keys, tilt), singly, rtol=1e-10)

"""Draws against SciPy, or against quadrature where SciPy's functions overflow."""

import jax
import numpy as np
import pytest
from hypothesis import example, given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, special, stats

from jdss.core.distributions.gig import draw_log_gig, draw_logit_beta, log_gig_density

pytestmark = pytest.mark.usefixtures("x64")

DRAWS = 50_000
# The chance that a correct sampler fails one Monte Carlo check.
FALSE_ALARM = 1e-6

draw, draw_logit = jax.jit(draw_log_gig), jax.jit(draw_logit_beta)


def sample(function, *parameters):
    return np.asarray(function(jax.random.key(0), *(np.full(DRAWS, a, float) for a in parameters)))


def assert_uniform(levels):
    """Kolmogorov-Smirnov for the bulk, and binomial counts for the tails, which it barely sees."""
    p_values = [stats.kstest(levels, "uniform").pvalue]
    for tail in (levels < 0.002, levels > 0.998):
        p_values.append(stats.binomtest(int(tail.sum()), len(levels), 0.002).pvalue)
    assert np.min(p_values) > FALSE_ALARM / 3


def quadrature_cdf(log_x, p, g, h):
    """The distribution function of log x, integrated over where its density is within e⁻⁴⁰ of the top."""
    with np.errstate(divide="ignore", over="ignore"):
        log_g, log_h = np.log(g / 2), np.log(h / 2)

        def log_density(u):
            return p * u - np.exp(log_g + u) - np.exp(log_h - u)

        mode = optimize.bisect(lambda u: p - np.exp(log_g + u) + np.exp(log_h - u), -1e3, 1e3)
        ends = [
            optimize.bisect(lambda u: log_density(u) - log_density(mode) + 40, mode, far, maxiter=200)
            for far in (-1e7, 1e7)
        ]
    grid = np.linspace(*ends, 200_001)
    mass = integrate.cumulative_trapezoid(np.exp(log_density(grid) - log_density(mode)), initial=0)
    return np.interp(log_x, grid, mass / mass[-1])


@pytest.mark.parametrize(("p", "g", "h"), [(0.0, 1.0, 1.0), (-0.5, 4.0, 0.3), (3.0, 0.2, 7.0)])
def test_moderate_parameters_match_scipy(p, g, h):
    law = stats.geninvgauss(p, np.sqrt(g * h), scale=np.sqrt(h / g))
    log_x = sample(draw, p, g, h)
    grid = np.linspace(log_x.min(), log_x.max(), 300)
    levels = law.cdf(np.exp(grid))
    assert_uniform(np.interp(log_x, grid, levels))
    assert_allclose(quadrature_cdf(grid, p, g, h), levels, atol=1e-6)
    assert np.ptp(log_gig_density(grid, p, g, h) - law.logpdf(np.exp(grid)) - grid) < 1e-9


@pytest.mark.parametrize("shape", [0.05, 1.0, 120.0, 2500.0, 1e12])
def test_gamma_and_inverse_gamma_are_the_edges(shape):
    assert_uniform(stats.gamma.cdf(np.exp(sample(draw, shape, 6.0, 0.0)), shape, scale=1 / 3))
    assert_uniform(stats.invgamma.cdf(np.exp(sample(draw, -shape, 0.0, 6.0)), shape, scale=3))


@pytest.mark.parametrize(
    ("p", "g", "h"),
    [
        (-2500, 2, 30),
        (-2500, 1e8, 1e-12),
        (-120, 10, 1e-8),
        (-120, 1, 1e-300),
        (0, 1e-8, 1e-8),
        (0, 1, 1e-300),
        (0, 1e-300, 1e-300),
        (1e-4, 2, 0),
        (1e-4, 2, 1),
        (1e-4, 2, 1e-300),
        (1e-4, 1e-200, 1e-200),
        (-1e-4, 0, 2),
        (-1e-4, 1e-20, 1e-300),
        (0.5, 1, 1e-300),
        (2500, 1e-300, 1),
        (-120, 1e12, 1e10),
        (3, 1e200, 1e-190),
    ],
)
def test_extreme_parameters_match_quadrature(p, g, h):
    assert_uniform(quadrature_cdf(sample(draw, p, g, h), p, g, h))


def test_huge_product_gives_the_normal_limit():
    g, h = 1e22, 1e18
    assert_uniform(stats.norm.cdf(sample(draw, -2.0, g, h), np.log(h / g) / 2, (g * h) ** -0.25))


def test_product_that_overflows_gives_the_mode():
    assert_allclose(sample(draw, -2.0, 1e300, 1e200), np.log(1e-50), rtol=1e-14)


def test_invalid_parameters_give_nan_and_spare_their_neighbours():
    nan, inf = np.nan, np.inf
    invalid = [(1, 0, 1), (-1, 1, 0), (0, 0, 1), (0, 1, 0), (0, 0, 0), (1, 0, 0), (-1, 0, 0)]
    invalid += [(1, -1, 1), (1, 1, -1), (1, -1, -1), (-1, -1, 1), (1, -1, 0)]
    invalid += [(nan, 1, 1), (1, nan, 1), (1, 1, nan), (inf, 1, 1), (-inf, 1, 1), (1, inf, 1), (1, 1, inf)]
    draws = draw(jax.random.key(0), *np.array([*invalid, (1, 1, 1)]).T)
    assert_array_equal(np.isnan(draws), [True] * len(invalid) + [False])


def test_draws_under_vmap_have_the_same_law():
    keys = jax.random.split(jax.random.key(0), DRAWS)
    log_x = jax.jit(jax.vmap(lambda key: draw_log_gig(key, 2, 2, 0)))(keys)
    assert_uniform(stats.gamma.cdf(np.exp(log_x), 2))


def test_density_ignores_an_overflow_that_has_no_weight():
    log_x = np.array([-1000.0, 1000.0])
    values = log_gig_density(log_x, np.array([0.5, -0.5]), np.array([2.0, 0.0]), np.array([0.0, 2.0]))
    assert_allclose(values, -500)


def beta_cdf_below_half(logit, a, b):
    """Where x underflows, the distribution function is x^a / (a B(a, b)) to rounding."""
    tail = np.exp(a * logit - np.log(a) - special.betaln(a, b), where=logit < -100, out=np.zeros_like(logit))
    return np.where(logit < -100, tail, special.betainc(a, b, special.expit(logit)))


@pytest.mark.parametrize(("a", "b"), [(2, 3), (20, 0.25), (0.5, 2e5), (1000, 1e-3)])
def test_logit_beta_stays_accurate_at_the_ends(a, b):
    logit = sample(draw_logit, a, b)
    assert np.isfinite(logit).all()
    below, above = beta_cdf_below_half(-np.abs(logit), a, b), beta_cdf_below_half(-np.abs(logit), b, a)
    assert_uniform(np.where(logit < 0, below, 1 - above))


def test_logit_beta_broadcasts_its_shapes():
    logit = draw_logit(jax.random.key(0), np.full(DRAWS, 2.0), 3.0)
    assert_uniform(stats.beta.cdf(special.expit(np.asarray(logit)), 2, 3))


@given(
    p=st.floats(-3000, 3000),
    log_g=st.floats(-300, 300),
    log_h=st.floats(-300, 300),
    shift=st.floats(-300, 300),
)
@example(p=-1933.4531125793587, log_g=299.99999999999994, log_h=299.99999999999994, shift=-299.99999999999994)
def test_rescaling_the_parameters_rescales_the_draw(p, log_g, log_h, shift):
    g, h = np.exp([log_g, log_g - shift]), np.exp([log_h, log_h + shift])
    plain, scaled = (draw(jax.random.key(1), np.float64(p), g[i], h[i]) for i in range(2))
    assert np.isfinite(plain)
    assert_allclose(scaled, plain + shift, atol=1e-8)


@pytest.mark.parametrize("size", [1e12, 1e40, 1e130])
def test_a_very_narrow_law_is_normal_in_the_logarithm(size):
    assert_uniform(stats.norm.cdf(sample(draw, 0.0, size, size) * np.sqrt(size)))

"""Hyperpriors as arrays, free and fixed, against SciPy's conjugate posteriors."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit

from jdss.core.distributions.families import Beta, Gamma, InverseGamma
from jdss.core.distributions.hyperpriors import ProbabilityPrior, VariancePrior

pytestmark = pytest.mark.usefixtures("x64")

ONES = np.ones(20_000)
GRID = np.linspace(-3, 3, 7)
# The chance that a correct sampler fails one Monte Carlo check.
FALSE_ALARM = 1e-6

draw_probability, draw_variance = jax.jit(ProbabilityPrior.draw), jax.jit(VariancePrior.draw)


def test_beta_density_is_that_of_the_logit():
    expected = stats.beta.logpdf(expit(GRID), 3, 0.5) + np.log(expit(GRID) * expit(-GRID))
    assert np.ptp(ProbabilityPrior.of(Beta(3, 0.5)).log_density(GRID) - expected) < 1e-12


@pytest.mark.parametrize(
    ("spec", "law"),
    [(Gamma(3, 2), stats.gamma(3, scale=0.5)), (InverseGamma(3, 2), stats.invgamma(3, scale=2))],
)
def test_variance_density_is_that_of_the_logarithm(spec, law):
    assert np.ptp(VariancePrior.of(spec).log_density(GRID) - law.logpdf(np.exp(GRID)) - GRID) < 1e-12


def test_beta_draw_adds_the_counts():
    logit = draw_probability(ProbabilityPrior.of(Beta(3, 0.5)), jax.random.key(0), 2 * ONES, 7 * ONES)
    assert stats.kstest(expit(np.asarray(logit)), stats.beta(5, 7.5).cdf).pvalue > FALSE_ALARM


@pytest.mark.parametrize(
    ("spec", "likelihood", "posterior"),
    [
        (Gamma(3, 2), (4, 6, 0), stats.gamma(7, scale=1 / 5)),
        (InverseGamma(3, 2), (-4, 0, 6), stats.invgamma(7, scale=5)),
        (Gamma(0.5, 2), (-1, 0, 9), stats.invgauss(1.5 / 9, scale=9)),
    ],
)
def test_variance_draw_is_conjugate(spec, likelihood, posterior):
    log_variance = draw_variance(VariancePrior.of(spec), jax.random.key(0), *(a * ONES for a in likelihood))
    assert stats.kstest(np.exp(log_variance), posterior.cdf).pvalue > FALSE_ALARM


@pytest.mark.parametrize(
    "prior",
    [ProbabilityPrior.of(Beta(3, 0.5)), VariancePrior.of(Gamma(3, 2)), VariancePrior.of(InverseGamma(3, 2))],
)
def test_free_parameter_starts_around_its_mode(prior):
    assert_allclose(jax.grad(prior.log_density)(prior.centre), 0, atol=1e-12)
    assert_allclose(prior.near_centre(GRID), prior.centre + GRID)


@pytest.mark.parametrize("value", [0, 0.3, 1])
def test_fixed_probability_never_moves(value):
    prior = ProbabilityPrior.of(value)
    assert_allclose(expit(prior.centre), value)
    assert_array_equal(draw_probability(prior, jax.random.key(0), ONES, ONES), prior.centre)
    assert_array_equal(prior.near_centre(GRID), prior.centre)
    assert prior.log_density(prior.centre) == 0


def test_fixed_variance_never_moves():
    prior = VariancePrior.of(0.25)
    assert_allclose(draw_variance(prior, jax.random.key(0), -5 * ONES, 0 * ONES, ONES), np.log(0.25))
    assert_allclose(prior.near_centre(GRID), np.log(0.25))
    assert_array_equal(prior.log_density(GRID), 0)


@pytest.mark.parametrize(
    ("kind", "specs"),
    [(ProbabilityPrior, [Beta(1, 2), 0.5, 1]), (VariancePrior, [Gamma(1, 2), InverseGamma(0.5, 2), 3, 0.1])],
)
def test_no_change_of_prior_recompiles(kind, specs):
    traces = []

    @jax.jit
    def density(prior):
        traces.append(prior)
        return prior.log_density(GRID)

    for spec in specs:
        density(kind.of(spec))
    assert len(traces) == 1

"""The moves of the indicator chain against an enumeration of all its patterns."""

from itertools import pairwise, product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from dense_gaussian import FALSE_ALARM, stationary_scalar
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logit, logsumexp, softmax

from jdss.core.statespace.scalar import Dynamics, scalar_log_likelihood
from jdss.core.statespace.switching import Chain, Counts, given_state, kim_filter, single_site_sweep

pytestmark = pytest.mark.usefixtures("x64")

PERIODS = 5
DRAWS = 100_000
PATTERNS = np.array(list(product([False, True], repeat=PERIODS)))
Y = np.array([0.3, -2.5, 0.0, 1.8, 0.9])
LOADINGS = np.array([1.5, -2.0, 0.0, 2.5, -1.0])[:, None] * np.array([0.15, 1.0])
STATE = np.array([0.8, 1.1, 0.4, 0.5, -0.3])

# P(k_1 = 1), P(0 → 1) and P(1 → 0).
CHAINS = {
    "sticky": (0.4, 0.15, 0.3),
    "restless": (0.7, 0.8, 0.6),
    "absorbing": (0.2, 0.3, 0.0),
    "constant": (0.5, 0.0, 0.0),
    "always on": (1.0, 0.3, 0.0),
}
every_chain = pytest.mark.parametrize("rates", CHAINS.values(), ids=CHAINS)
every_persistence = pytest.mark.parametrize("persistence", [-0.6, 0.9, 1.0])


def chain(rates):
    return Chain(*logit(np.array(rates)))


def dynamics(persistence):
    return Dynamics(np.float64(persistence), np.float64(1 - persistence**2))


def keys():
    return jax.random.split(jax.random.key(0), DRAWS)


def log_prior(rates):
    start, entry, leave = rates
    step = {(0, 0): 1 - entry, (0, 1): entry, (1, 0): leave, (1, 1): 1 - leave}
    law = [(start if k[0] else 1 - start) * np.prod([step[pair] for pair in pairwise(k)]) for k in PATTERNS]
    with np.errstate(divide="ignore"):
        return np.log(law)


def picked(loadings):
    return np.where(PATTERNS, loadings[:, 1], loadings[:, 0])


def log_joint(rates, persistence, loadings=LOADINGS):
    """log p(k, y) for every pattern, with the state integrated out."""
    return log_prior(rates) + [
        stationary_scalar(persistence, z, Y).log_likelihood() for z in picked(loadings)
    ]


def index(patterns):
    return np.asarray(patterns) @ 2 ** np.arange(PERIODS)[::-1]


def assert_frequencies(patterns, law):
    """An exact binomial test for each pattern; one of probability zero must never appear."""
    counts, law = np.bincount(index(patterns), minlength=len(law)), np.minimum(law, 1)
    total = counts.sum()
    tails = np.minimum(stats.binom.cdf(counts, total, law), stats.binom.sf(counts - 1, total, law))
    assert tails.min() > FALSE_ALARM / (2 * len(law))


@jax.jit
def log_law(backward):
    return jax.vmap(backward.log_probability)(PATTERNS)


@jax.jit
def many_draws(keys, backward):
    return jax.vmap(backward.draw)(keys)


@jax.jit
def exact_log_joint(chain, dynamics):
    likelihood = scalar_log_likelihood(dynamics, jnp.asarray(picked(LOADINGS).T), Y)
    return chain.log_probability(Counts.of(jnp.asarray(PATTERNS))) + likelihood


conditional, proposal = jax.jit(given_state), jax.jit(kim_filter)
many_sweeps = jax.jit(jax.vmap(single_site_sweep, (0, None, None, None, None, 0)))
continuations = jax.jit(Chain.simulate, static_argnums=3)


def test_counts_match_a_tally_of_neighbours():
    counts = Counts.of(jnp.asarray(PATTERNS))
    for name, pair in {"entries": (0, 1), "stays_off": (0, 0), "exits": (1, 0), "stays_on": (1, 1)}.items():
        assert_array_equal(getattr(counts, name), [list(pairwise(k)).count(pair) for k in PATTERNS])
    assert_array_equal(counts.first, PATTERNS[:, 0])
    assert_array_equal(counts.never, ~PATTERNS.any(1))
    assert_array_equal(counts.always, PATTERNS.all(1))


def test_one_period_has_no_transitions():
    counts = Counts.of(jnp.array([[False], [True]]))
    assert_array_equal(counts[1:], 0)
    assert_allclose(np.exp(chain(CHAINS["sticky"]).log_probability(counts)), [0.6, 0.4])


@every_chain
def test_chain_probability_is_the_product_of_its_steps(rates):
    assert_allclose(
        chain(rates).log_probability(Counts.of(jnp.asarray(PATTERNS))), log_prior(rates), atol=1e-12
    )


@every_chain
@pytest.mark.parametrize("before", [False, True])
def test_simulation_continues_from_the_given_state(rates, before):
    _, entry, leave = rates
    patterns = continuations(chain(rates), jax.random.key(0), np.full(DRAWS, before), PERIODS)
    assert_frequencies(patterns, np.exp(log_prior((1 - leave if before else entry, entry, leave))))


@every_chain
@pytest.mark.parametrize("scale", [1.0, 50.0], ids=["mild", "decisive"])
def test_law_given_the_state_is_exact(rates, scale):
    loadings, y = scale * LOADINGS, scale * Y
    exact = softmax(log_prior(rates) - 0.5 * ((y - picked(loadings) * STATE) ** 2).sum(1))
    backward = conditional(chain(rates), loadings, y, STATE)
    assert_allclose(np.exp(log_law(backward)), exact, atol=1e-12)
    assert_frequencies(many_draws(keys(), backward), exact)


@every_chain
@every_persistence
def test_kim_proposal_draws_from_the_law_that_it_states(rates, persistence):
    backward, _ = proposal(chain(rates), dynamics(persistence), LOADINGS, Y)
    law = np.exp(log_law(backward))
    assert_allclose(law.sum(), 1, rtol=1e-12)
    assert_frequencies(many_draws(keys(), backward), law)


@every_chain
@every_persistence
def test_corrected_kim_proposal_leaves_the_posterior_invariant(rates, persistence):
    rng = np.random.default_rng(4)
    exact = softmax(log_joint(rates, persistence))
    backward, _ = proposal(chain(rates), dynamics(persistence), LOADINGS, Y)
    log_weight = np.asarray(exact_log_joint(chain(rates), dynamics(persistence)) - log_law(backward))
    current, proposed = rng.choice(len(exact), DRAWS, p=exact), index(many_draws(keys(), backward))
    accepted = np.log(rng.uniform(size=DRAWS)) < log_weight[proposed] - log_weight[current]
    assert_frequencies(PATTERNS[np.where(accepted, proposed, current)], exact)
    # A move that always rejects is invariant too.
    assert accepted.mean() > 0.5


@pytest.mark.parametrize(("name", "persistence"), [("sticky", 0.0), ("restless", 0.0), ("constant", 0.9)])
def test_kim_filter_is_exact_where_merging_loses_nothing(name, persistence):
    joint = log_joint(CHAINS[name], persistence)
    backward, log_likelihood = proposal(chain(CHAINS[name]), dynamics(persistence), LOADINGS, Y)
    assert_allclose(np.exp(log_law(backward)), softmax(joint), atol=1e-12)
    assert_allclose(log_likelihood, logsumexp(joint), rtol=1e-12)


def test_kim_filter_merges_by_matching_moments():
    start, entry, leave = rates = CHAINS["sticky"]
    persistence, expected = 0.9, 0.0
    step = np.array([[1 - entry, entry], [leave, 1 - leave]])
    prior, mean, variance = np.array([[1 - start, start]]), np.zeros((1, 1)), np.ones((1, 1))
    for z, y in zip(LOADINGS, Y, strict=True):
        pairs = prior * stats.norm.pdf(y, z * mean, np.sqrt(1 + z**2 * variance))
        expected += np.log(pairs.sum() * np.sqrt(2 * np.pi))
        new_variance = 1 / (1 / variance + z**2)
        new_mean = new_variance * (mean / variance + z * y)
        first, second = (np.average(m, 0, pairs)[:, None] for m in (new_mean, new_variance + new_mean**2))
        mean, variance = persistence * first, persistence**2 * (second - first**2) + 1 - persistence**2
        prior = pairs.sum(0)[:, None] / pairs.sum() * step
    assert_allclose(proposal(chain(rates), dynamics(persistence), LOADINGS, Y)[1], expected, rtol=1e-12)


def test_kim_proposal_reaches_every_pattern_despite_an_outlier():
    y = np.where(np.arange(PERIODS) == 1, 1e4, Y)
    backward, log_likelihood = proposal(chain(CHAINS["sticky"]), dynamics(0.9), LOADINGS, y)
    assert np.isfinite(log_law(backward)).all()
    assert np.isfinite(log_likelihood)
    assert_allclose(np.exp(log_law(backward))[PATTERNS[:, 1]].sum(), 1)


@every_chain
@every_persistence
def test_single_site_sweep_leaves_the_posterior_invariant(rates, persistence):
    exact = softmax(log_joint(rates, persistence))
    current = PATTERNS[np.random.default_rng(5).choice(len(exact), DRAWS, p=exact)]
    assert_frequencies(many_sweeps(keys(), chain(rates), dynamics(persistence), LOADINGS, Y, current), exact)


@every_persistence
def test_single_site_sweep_draws_each_full_conditional_in_turn(persistence):
    rates, start = CHAINS["sticky"], np.array([True, False, False, True, False])
    exact, law = softmax(log_joint(rates, persistence)), np.ones(len(PATTERNS))
    for t in range(PERIODS):
        visited = np.where(np.arange(PERIODS) <= t, PATTERNS, start)
        flipped = visited ^ (np.arange(PERIODS) == t)
        law *= exact[index(visited)] / (exact[index(visited)] + exact[index(flipped)])
    swept = many_sweeps(keys(), chain(rates), dynamics(persistence), LOADINGS, Y, np.tile(start, (DRAWS, 1)))
    assert_frequencies(swept, law)

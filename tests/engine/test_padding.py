"""Sizes that share a program, and that the padding leaves no trace."""

from itertools import product

import jax
import numpy as np
import pytest
from hypothesis import given, strategies as st
from switching_data import MEDIUM, simulate

import jdss
from jdss.core.statespace.switching import Counts
from jdss.engine.padding import rounded
from jdss.priors.spike_slab.patterns import Rates, any_kind


@given(st.integers(1, 50_000))
def test_rounding_adds_under_a_quarter(count):
    assert count <= rounded(count) < 1.25 * count
    assert rounded(rounded(count)) == rounded(count)


def test_two_hundred_lengths_need_seven_programs():
    assert len({rounded(periods) for periods in range(101, 301)}) == 7


def test_a_pattern_is_as_probable_with_padding_as_without(x64):
    patterns = jdss.SpikeSlab().build(*np.zeros((2, 1), bool)).patterns
    rates, k = Rates(*np.linspace(-1, 1, 6)[:, None]), np.array([*product([False, True], repeat=4)])

    def chances(prior, k):
        return np.exp(any_kind(prior.law(rates).by_kind(Counts.of(k), np.array(False))))

    longer = np.pad(k, [(0, 0), (0, 3)], "edge")
    np.testing.assert_allclose(chances(patterns.lengthened(3), longer), chances(patterns, k), 1e-12)
    assert not np.allclose(chances(patterns, longer), chances(patterns, k))


def test_what_is_stored_is_of_the_real_cells():
    fit = jdss.fit(*simulate()[:2], **MEDIUM)
    draws = fit.draws
    assert fit.ending.arrays["state.paths.parts.beta"].shape[1:] == (32, 224)
    assert draws["beta"].shape[2:] == fit.means["beta"].shape == (13, 200)
    np.testing.assert_allclose(draws["relevance"], draws["in_slab"].mean(-1))
    np.testing.assert_allclose(fit.ever_included, draws["in_slab"].any(-1).mean((0, 1)))
    last = fit.specification.posed(*fit.design.arrays)[2].reduce(draws)["beta"][..., -1]
    np.testing.assert_allclose((draws["level"] + draws["last_deviation"])[..., 1:], last[..., 1:], atol=1e-5)


@pytest.mark.slow
def test_a_users_own_run_of_many_sweeps(x64):
    y, X, truth = simulate()
    job, keys = jdss.prepare(y, X.iloc[:, :3], prior="double-gamma"), jax.random.split(jax.random.key(0))
    state, draws = jdss.run_sweeps(keys[0], jdss.initial_state(keys[1], job.model, job.data), *job, 100, 5)
    np.testing.assert_allclose(draws["beta"][-1], state.paths.beta, atol=1e-6)
    assert np.abs(job.coefficients(draws["beta"][50:]).mean(0)[1:].T - truth.to_numpy()[:, :3]).mean() < 0.2

"""The outliers' own moves, on more periods than the whole sweep's joint-distribution test has."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jdss.noise.outliers import Outliers, Parameters, mean_inflation

pytestmark = pytest.mark.usefixtures("x64")
NOISE, OBSERVED, REPLICATES = Outliers(np.float64(0.8)), np.arange(40) != 7, 10_000


def departures():
    """The statistics that six rounds of simulating errors and moving have shifted by five standard errors."""

    def step(state, key):
        keys = jax.random.split(key)
        squares = jnp.exp(state.log_inflation) * jax.random.normal(keys[0], OBSERVED.shape) ** 2
        return NOISE.update(keys[1], state, squares * OBSERVED, OBSERVED), None

    def change(key):
        keys = jax.random.split(key, 7)
        first = NOISE.simulate(keys[0], len(OBSERVED))
        states = first, jax.lax.scan(step, first, keys[1:])[0]
        return jax.tree.map(lambda a, b: (jnp.arctan(b) - jnp.arctan(a)).mean(), *map(NOISE.record, states))

    changes = jax.jit(jax.vmap(change))(jax.random.split(jax.random.key(0), REPLICATES))
    return {name for name, c in changes.items() if abs(c.mean()) > 5 * c.std() / REPLICATES**0.5}


def test_the_moves_keep_the_joint_distribution():
    assert not departures()


def test_a_step_that_ignores_the_sizes_prior_is_caught(monkeypatch):
    exact = Parameters.log_prior
    monkeypatch.setattr(Parameters, "log_prior", lambda self: exact(self) + self.excess)
    assert "outlier_size" in departures()


def test_the_mean_inflation_is_that_of_the_simulated_future():
    """λ has no variance, so its mean is taken from a fitted inverse gamma, whose standard error is 1.6%."""
    draw = {"outlier_rate": 0.25, "outlier_size": np.float64(3.5), "outlier_scale": jnp.zeros(0)}
    ahead = np.asarray(NOISE.outlook(jax.random.key(0), draw, 100_000))
    shape, _, scale = stats.invgamma.fit(ahead[ahead != 1], floc=0)
    assert (ahead != 1).mean() == pytest.approx(0.25, abs=0.007)
    assert mean_inflation(draw) == pytest.approx(0.75 + 0.25 * scale / (shape - 1), rel=0.08)
    assert mean_inflation(draw | {"outlier_size": np.float64(50)}) == 0.75 + 0.25 * 48

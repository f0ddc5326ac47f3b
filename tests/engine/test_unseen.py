"""Joint-distribution tests of what is drawn in place of data: missing predictors and a probit's index."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from joint_distribution import departures
from scipy import stats

from jdss import ConstantVolatility, InverseGamma, SpikeSlab
from jdss.core.data import Data
from jdss.engine import step
from jdss.engine.step import Family, Model
from jdss.noise import unseen
from jdss.noise.model import Noise
from jdss.noise.serial import Serial
from jdss.testing import NOISE, predictors

PRIOR = SpikeSlab("ssvs", InverseGamma(4.0, 4.0)).build(np.ones(3, bool), np.zeros(3, bool))
TUNING = PRIOR.first_tuning(Data(np.sin(np.arange(7)), predictors(), np.arange(7) != 4))
# Two in one period, neighbours, a pair across the gap, and the last period.
CELLS = unseen.Cells(np.array([0, 1, 1, 2, 0, 2]), np.array([0, 0, 1, 3, 5, 6]), np.linspace(0.8, 2, 6))
SERIAL = Model(PRIOR, NOISE._replace(serial=Serial(np.float64(0.9))), cells=CELLS)
PROBIT = Model(PRIOR, Noise(ConstantVolatility(1.0).build()), cells=CELLS, family=Family(True))


@pytest.mark.parametrize("model", [SERIAL, PROBIT], ids=["autocorrelated", "probit"])
@pytest.mark.slow
def test_the_sweep_keeps_the_joint_distribution(model):
    assert not departures(model, TUNING)


@pytest.mark.slow
def test_cells_that_ignore_autocorrelation_are_caught(monkeypatch):
    update = unseen.Cells.update
    monkeypatch.setattr(unseen.Cells, "update", lambda *given: update(*given[:-1], None))
    assert departures(SERIAL, TUNING, fresh=True)


@pytest.mark.slow
def test_an_index_about_the_wrong_mean_is_caught(monkeypatch):
    monkeypatch.setattr(step, "draw_index", lambda key, mean, up: unseen.draw_index(key, 0.7 * mean, up))
    assert departures(PROBIT, TUNING, fresh=True)


@pytest.mark.parametrize("mean", [-60.0, -8.0, 0.0, 3.0])
def test_the_index_is_a_truncated_normal_however_far_out(mean, x64):
    drawn = unseen.draw_index(jax.random.key(0), jnp.full(5000, mean), jnp.ones(5000, bool))
    assert stats.kstest(drawn, stats.truncnorm(-mean, np.inf, loc=mean).cdf).pvalue > 1e-4

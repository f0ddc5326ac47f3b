from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from joint_distribution import departures

from jdss import (
    Beta,
    ConstantVolatility,
    Drift,
    Gamma,
    InverseGamma,
    Normal,
    SpikeSlab,
    StochasticVolatility,
    StudentT,
)
from jdss.core import metropolis
from jdss.core.statespace.scalar import log_path_density, persistence_dynamics
from jdss.engine.step import Model
from jdss.noise import stochastic
from jdss.noise.model import Noise
from jdss.priors.spike_slab import block, coefficient, gibbs, scales
from jdss.priors.spike_slab.spec import MIXING_LAWS
from jdss.priors.spike_slab.spells import flip_run
from jdss.priors.spike_slab.sweep import Workload
from jdss.priors.spike_slab.tuning import Tuning

NMIG_FIRST = [pytest.param(m, marks=[pytest.mark.slow] * (m != "nmig")) for m in MIXING_LAWS]
NOBODY = np.zeros(3, bool)
CONSTANT_NOISE = Noise(ConstantVolatility(InverseGamma(3.0, 1.5)).build())
MOVING_NOISE = Noise(
    StochasticVolatility(Normal(-0.7, 0.6), 1.3, Beta(4.0, 2.0)).build(), StudentT(Gamma(2.0, 0.7)).build()
)
# Of the block moves, a quarter go to spells, at uneven cuts and predictors, and an eighth to the drift.
AIM = np.array([1, 4, 1, 2, 1, 1, 3]).cumsum() / 13, 1.0 + np.arange(21).reshape(7, 3) % 4
EVERYONE = Tuning(np.float64(0.8), np.int64(8), np.ones(3), np.array([0.25, 0.375]), *AIM)
UNEVEN = EVERYONE._replace(attention=np.array([0.15, 0.8, 0.4]))
SPELLS_AND_DRIFT = UNEVEN._replace(mix=np.array([0.5, 1.0]))
# Blocks of one or two of the three predictors, so that some are left out and some wait their turn.
LARGE_Q = Workload(widths=(1, 2), method="observation")


def with_point_masses(mixing, **changes):
    rates = {"relevant": Beta(3, 2), "switching": Beta(3, 2), "static": Beta(2, 3), "start": Beta(2, 3)}
    rates |= {"entry": Beta(2, 5), "exit": Beta(2, 7), "persistence": Drift(0.4, 0.8, 3, 4, 0.5)}
    return replace(
        SpikeSlab(mixing, InverseGamma(3.0, 3.0), nu=2.5, shape=0.8, ratio=0.03, **rates), **changes
    )


def tightly_pooled():
    """Each φ all but fixes the typical drift, so the predictors outside a block matter to its moves."""
    return with_point_masses("nmig", relevant=Beta(8, 1), static=0.1, persistence=Drift(0.1, 2, 30, 30, 0.01))


def as_published(mixing, **changes):
    rates = {"entry": Beta(2, 5), "exit": Beta(2, 7), "persistence": Beta(5, 2)}
    return SpikeSlab.published(
        mixing, **{"scale": InverseGamma(3.0, 3.0), "nu": 2.5, "ratio": 0.03} | rates | changes
    )


def model(spec, sampler="default", workload=None, noise=CONSTANT_NOISE, exempt=NOBODY, constant=NOBODY):
    prior = spec.build(exempt, constant, sampler, intercept=exempt[0])
    return Model(replace(prior, workload=workload or prior.workload), noise)


# Tests in one group share a compiled program.
@pytest.mark.xdist_group("default sweep")
class TestDefaultSweep:
    @pytest.mark.parametrize("mixing", NMIG_FIRST)
    def test_each_mixing_law(self, mixing):
        assert not departures(model(with_point_masses(mixing)), UNEVEN)

    @pytest.mark.parametrize("scale", [Gamma(0.5, 0.4), 1.5])
    @pytest.mark.parametrize("mixing", ["ssvs", "nmig", "laplace-t"])
    @pytest.mark.slow
    def test_a_gamma_or_fixed_scale(self, mixing, scale):
        assert not departures(model(with_point_masses(mixing, scale=scale)), EVERYONE)

    def test_exempt_and_constant_predictors(self):
        roles = {"exempt": np.array([True, False, False]), "constant": np.array([False, True, False])}
        assert not departures(model(with_point_masses("nmig"), **roles), UNEVEN)

    @pytest.mark.slow
    def test_fixed_rates_persistence_and_noise(self):
        spec = with_point_masses("nmig", relevant=1.0, static=0.0, entry=0.2, persistence=0.7)
        assert not departures(model(spec, noise=Noise(ConstantVolatility(0.4).build())), UNEVEN)

    @pytest.mark.slow
    def test_a_beta_prior_on_persistence(self):
        assert not departures(model(with_point_masses("nmig", persistence=Beta(5, 2))), UNEVEN)

    @pytest.mark.slow
    def test_the_default_prior(self):
        assert not departures(
            model(SpikeSlab(), noise=Noise(ConstantVolatility(Gamma(2, 30)).build())), UNEVEN
        )


@pytest.mark.xdist_group("large q")
@pytest.mark.parametrize("mixing", MIXING_LAWS)
@pytest.mark.slow
def test_default_sweep_on_subsets_in_observation_space(mixing):
    assert not departures(model(with_point_masses(mixing), workload=LARGE_Q), UNEVEN)


@pytest.mark.xdist_group("large q")
@pytest.mark.slow
def test_moves_on_spells_and_on_the_drift_while_some_predictors_wait():
    assert not departures(model(tightly_pooled(), workload=LARGE_Q), SPELLS_AND_DRIFT)


@pytest.mark.slow
def test_default_sweep_with_gpu_loops_and_rates_by_predictor():
    assert not departures(model(as_published("nmig")), UNEVEN, gpu_loops=True, replicates=3000)


@pytest.mark.slow
def test_the_gpus_form_with_point_masses_moving_noise_and_predictors_that_wait():
    waiting = model(with_point_masses("nmig"), workload=Workload(widths=(2,)), noise=MOVING_NOISE)
    assert not departures(waiting, UNEVEN, gpu_loops=True)


@pytest.mark.xdist_group("published sweep")
@pytest.mark.parametrize("scale", [InverseGamma(3.0, 3.0), Gamma(0.5, 0.4)])
@pytest.mark.parametrize("mixing", MIXING_LAWS)
@pytest.mark.slow
def test_published_sweep(mixing, scale):
    assert not departures(model(as_published(mixing, scale=scale), "gibbs"), EVERYONE)


@pytest.mark.xdist_group("published sweep, extended")
@pytest.mark.parametrize("mixing", MIXING_LAWS)
@pytest.mark.slow
def test_published_sweep_with_point_masses_in_observation_space(mixing):
    constant = np.array([False, False, True])
    assert not departures(model(with_point_masses(mixing), "gibbs", LARGE_Q, constant=constant), EVERYONE)


@pytest.mark.slow
def test_stochastic_volatility_and_student_errors():
    assert not departures(model(with_point_masses("nmig"), noise=MOVING_NOISE), UNEVEN)


@pytest.mark.slow
def test_the_volatility_is_exact_however_poor_the_mixture(monkeypatch):
    monkeypatch.setattr(stochastic, "MEANS", stochastic.MEANS + 0.5)
    noise = Noise(MOVING_NOISE.variance)
    assert not departures(model(as_published("nmig"), "gibbs", noise=noise), EVERYONE, fresh=True)


class TestPlantedErrors:
    @pytest.mark.slow
    def test_looking_ahead_without_the_hastings_ratio(self, monkeypatch):
        def careless(position, log_density, propose, *rest, look_ahead=metropolis._look_ahead):
            return look_ahead(position, log_density, lambda *given: (propose(*given)[0], 0.0), *rest)

        monkeypatch.setattr(metropolis, "_look_ahead", careless)
        assert departures(model(as_published("nmig")), UNEVEN, gpu_loops=True, replicates=3000, fresh=True)

    @pytest.mark.slow
    def test_dropping_the_innovation_variance_from_the_persistence_step(self, monkeypatch):
        def without_factor(logit, path):
            return log_path_density(logit, path) + (len(path) - 1) / 2 * jnp.log(
                persistence_dynamics(logit)[1]
            )

        monkeypatch.setattr(gibbs, "log_path_density", without_factor)
        assert "persistence" in departures(model(as_published("nmig"), "gibbs"), EVERYONE, fresh=True)

    def test_ignoring_how_the_block_was_chosen_and_how_fresh_scales_were_drawn(self, monkeypatch):
        afresh = scales._afresh
        monkeypatch.setattr(scales, "_afresh", lambda *given: (afresh(*given)[0], 0.0))
        monkeypatch.setattr(coefficient.Setting, "by_kind", lambda self, *given: self.law.by_kind(*given))
        found = departures(model(with_point_masses("nmig", scale=1.5)), UNEVEN, fresh=True)
        assert "never" in found  # the first error
        assert "slab_variance" in found  # the second, as the variance is independent of the pattern

    @pytest.mark.slow
    def test_dropping_a_term_from_the_moves_on_spells_and_on_the_drift(self, monkeypatch):
        move_drift = block.Block._move_drift

        def ignoring_the_others(self, *given):
            return move_drift(self._replace(log_outside=self.prior.log_common_density), *given)

        monkeypatch.setattr(block, "flip_run", lambda *given: (flip_run(*given)[0], 0.0))
        monkeypatch.setattr(block.Block, "_move_drift", ignoring_the_others)
        found = departures(
            model(tightly_pooled(), workload=Workload(widths=(1,))), SPELLS_AND_DRIFT, fresh=True
        )
        assert "switches" in found  # which only the first error moves
        assert "static" in found  # and the second

    @pytest.mark.slow
    def test_taking_a_poor_mixture_for_the_truth(self, monkeypatch):
        monkeypatch.setattr(stochastic, "MEANS", stochastic.MEANS + 0.5)
        monkeypatch.setattr(stochastic, "accept", lambda key, log_ratio, current, proposed: (proposed, 1.0))
        found = departures(model(as_published("nmig"), "gibbs", noise=MOVING_NOISE), EVERYONE, fresh=True)
        assert "sigma2" in found

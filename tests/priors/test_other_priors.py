"""Joint-distribution tests of the priors that go coefficient by coefficient."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jdss import (
    NGAR,
    Beta,
    DoubleGamma,
    DynamicHorseshoe,
    DynamicTripleGamma,
    Gamma,
    InverseGamma,
    LatentThreshold,
    Normal,
    SpikeSlabProcess,
    TripleGamma,
)
from jdss.core import metropolis
from jdss.engine.step import Model
from jdss.priors import dynamic_triple_gamma, horseshoe, ngar, process, threshold, triple_gamma
from jdss.priors.registry import PRIORS
from jdss.priors.rowwise import hierarchy, pairs
from jdss.testing import NOISE, check_sampler, departures

ATTENTION = np.array([0.6, 1.0, 0.8])
PLAIN = np.zeros((2, 3), bool)
ROLES = np.array([[True, False, False], [False, True, False]])  # exempt, constant
ANCHORED = np.array([[True, False, False], [False, False, False]])

DOUBLE_GAMMA = DoubleGamma(Gamma(4.0, 6.0), Gamma(3.0, 6.0), Gamma(3.0, 1.5), Gamma(4.0, 0.6))
THRESHOLD = LatentThreshold(Normal(0.3, 0.8), Gamma(2.0, 2.5), Beta(6.0, 2.0), reach=1.0)
GAMMA_AUTOREGRESSION = NGAR(Beta(5.0, 2.0), Beta(4.0, 3.0), 0.6, Gamma(6.0, 4.0), InverseGamma(4.0, 4.0))
PROCESS = SpikeSlabProcess(0.8, 0.5, 0.05, 0.4)
LEARNING = SpikeSlabProcess(spike_variance=0.01, share=0.6)
HORSESHOE = DynamicHorseshoe("increments", Beta(5.0, 3.0), scale=1.5, ceiling=4.0)

CASES = [
    (DOUBLE_GAMMA, PLAIN),
    (DoubleGamma(1.0, 1.0, Gamma(3.0, 1.5), 5.0), ROLES),
    (THRESHOLD, PLAIN),
    (THRESHOLD, ANCHORED),
    (replace(THRESHOLD, reach=5.0), ANCHORED),
    (LatentThreshold(Normal(0.0, 1.0), 0.7, 0.6, reach=0.8), ROLES),
    (GAMMA_AUTOREGRESSION, PLAIN),
    (NGAR(0.7, 0.8, 0.15, 1.5, 1.0), ROLES),
    (PROCESS, PLAIN),
    (SpikeSlabProcess(0.7, 0.6, 0.1, 0.5, "laplace"), ROLES),
    (LEARNING, PLAIN),
    (LEARNING, ROLES),
    (LEARNING, ANCHORED),
    (HORSESHOE, PLAIN),
    (DynamicHorseshoe("levels", 0.5, scale=3.0, ceiling=4.0), ROLES),
]


def found(spec, roles=PLAIN, **options):
    return departures(Model(spec.build(*roles), NOISE), ATTENTION, sweeps=6, replicates=4000, **options)


def grouped(spec, roles):
    """Cases of one class share a compiled program."""
    name, slow = type(spec).__name__, [pytest.mark.slow] * (spec is not DOUBLE_GAMMA)
    return pytest.param(spec, roles, id=name, marks=[pytest.mark.xdist_group(name), *slow])


@pytest.mark.parametrize(("spec", "roles"), [grouped(*case) for case in CASES])
def test_the_sweep_keeps_the_joint_distribution(spec, roles):
    assert not found(spec, roles)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.xdist_group(type(PRIORS[n]).__name__)) for n in PRIORS]
)
def test_every_registered_prior(name):
    check_sampler(name)
    check_sampler(name, roles=True)


@pytest.mark.slow
class TestPlantedErrors:
    def test_a_ratio_of_gammas_without_its_normalising_constant(self, monkeypatch):
        monkeypatch.setattr(triple_gamma, "gammaln", jnp.zeros_like)
        assert "level_tail" in found(TripleGamma().tamed(), fresh=True)

    def test_bursts_under_a_wrong_density(self, monkeypatch):
        monkeypatch.setattr(
            dynamic_triple_gamma.Bursts,
            "log_density",
            lambda own: -(jnp.diff(own.root) ** 2).sum() * own.persistence(),
        )
        assert "dependence" in found(DynamicTripleGamma().tamed(), fresh=True)

    def test_a_gamma_law_without_its_normalising_constant(self, monkeypatch):
        monkeypatch.setattr(hierarchy, "gammaln", jnp.zeros_like)
        assert "drift_shape" in found(DOUBLE_GAMMA, fresh=True)

    def test_a_threshold_bounded_by_the_variance(self, monkeypatch):
        def with_variance(self, own):
            wrong = jnp.log(jnp.abs(own.mean) + self.reach * jnp.exp(own.log_variance))
            return exact(self, own) + self._log_bound(own) - wrong

        exact = threshold.ThresholdPrior._log_prior
        monkeypatch.setattr(threshold.ThresholdPrior, "_log_prior", with_variance)
        assert "latent_variance" in found(THRESHOLD, fresh=True)

    def test_gamma_noise_without_its_normalising_constant(self, monkeypatch):
        monkeypatch.setattr(ngar, "gammaln", jnp.zeros_like)
        assert "shape" in found(GAMMA_AUTOREGRESSION, fresh=True)

    def test_forgetting_that_the_weights_depend_on_the_path(self, monkeypatch):
        def fixed_weights(self, before, beta):
            return jnp.logaddexp(
                self.log_spike(beta), process._log_normal(beta - self.persistence * before, self.innovation)
            )

        monkeypatch.setattr(process.Process, "log_transition", fixed_weights)
        assert "in_slab" in found(PROCESS, fresh=True)

    def test_a_new_pace_without_its_jacobian(self, monkeypatch):
        exact = process.ProcessPrior._propose_pace
        monkeypatch.setattr(process.ProcessPrior, "_propose_pace", lambda *given: (exact(*given)[0], 0.0))
        assert "log innovation" in found(LEARNING, fresh=True)

    def test_a_pair_s_move_that_ignores_the_paths_prior(self, monkeypatch):
        monkeypatch.setattr(threshold.ThresholdPrior, "log_prior", lambda self, own, _: self._log_prior(own))
        monkeypatch.setattr(pairs, "_STEP", 0.3)  # these coefficients are larger than standardised ones
        assert "step, pooled" in found(THRESHOLD, fresh=True)

    def test_an_anchor_that_moves_without_its_prior(self, monkeypatch):
        monkeypatch.setattr(threshold.ThresholdPrior, "anchor_prior", lambda self, own: 0.0)
        assert "latent_mean, squared" in found(THRESHOLD, ANCHORED, fresh=True)

    @pytest.mark.parametrize(("module", "spec"), [(threshold, THRESHOLD), (process, LEARNING)])
    def test_candidates_that_leave_out_the_present_state(self, monkeypatch, module, spec):
        def without_it(key, position, propose, log_weight, uniforms, count):
            other = propose(jax.random.uniform(jax.random.fold_in(key, 1), (uniforms,)))
            return metropolis.resample(key, other, propose, log_weight, uniforms, 4)

        monkeypatch.setattr(module, "resample", without_it)
        assert found(spec, fresh=True)

    def test_polya_gamma_draws_without_their_factor_of_a_quarter(self, monkeypatch):
        exact = horseshoe.draw_polya_gamma
        monkeypatch.setattr(horseshoe, "draw_polya_gamma", lambda key, tilt: 4 * exact(key, tilt))
        assert found(HORSESHOE, fresh=True)

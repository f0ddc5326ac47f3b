"""The joint-distribution test of the default prior's sweep, and of the default errors."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from joint_distribution import departures
from test_joint_distribution import CONSTANT_NOISE, MOVING_NOISE, NOBODY, UNEVEN, with_point_masses

from jdss import Beta, DoubleGamma, Drift, TwoPart
from jdss.engine.step import Model
from jdss.noise import outliers, serial
from jdss.priors.spike_slab.coefficient import Setting
from jdss.priors.spike_slab.sweep import Workload
from jdss.priors.two_part import levels, sweep

FIRST, SECOND = np.eye(3, dtype=bool)[:2]
TUNING = UNEVEN._replace(attention=np.array([0.15, 0.8, 0.4, 0.9, 0.3, 0.6]))
ROBUST = {"tails": outliers.Outliers(np.float64(0.8)), "serial": serial.Serial(np.float64(0.6))}
ROBUST_NOISE = CONSTANT_NOISE._replace(**ROBUST)
# Four of the six rows, so that some wait their turn and a level is often without its deviation.
NARROW = Workload(widths=(2, 4))


def model(noise=ROBUST_NOISE, workload=NARROW, exempt=NOBODY, constant=NOBODY, mixing="nmig", **changes):
    deviation = with_point_masses(mixing, persistence=Drift(0.4, 0.8, 3, 4, 0.5, 0.3), **changes)
    spec = TwoPart(0.8, 3.0, Beta(2, 4), 0.7, 0.4, deviation, 0.05)
    prior = spec.build(exempt, constant, intercept=exempt[0])
    prior = replace(prior, levels=prior.levels._replace(log_width=1.5 * exempt))
    return Model(replace(prior, workload=workload, offsets=np.array([0.0, 1.5, -0.8]) * ~constant), noise)


@pytest.mark.xdist_group("two-part sweep")
class TestSweep:
    @pytest.mark.parametrize("mixing", ["nmig", pytest.param("laplace-t", marks=pytest.mark.slow)])
    def test_with_outliers_and_autocorrelated_errors(self, mixing):
        assert not departures(model(mixing=mixing), TUNING)

    def test_with_three_rounds_on_the_noise(self):
        assert not departures(model(ROBUST_NOISE._replace(rounds=np.int64(3))), TUNING)

    def test_an_intercept_and_a_constant_predictor(self):
        tuning = TUNING._replace(attention=TUNING.attention * np.append(~SECOND, [1, 1, 1]))
        assert not departures(model(exempt=FIRST, constant=SECOND), tuning)

    @pytest.mark.slow
    def test_periods_of_padding(self):
        usual = model(switching=0.9, entry=0.2, exit=0.4)
        assert not departures(usual._replace(prior=usual.prior.lengthened(3)), TUNING)

    @pytest.mark.slow
    def test_deviations_that_mostly_switch(self):
        everyone = TUNING._replace(attention=np.ones(6))
        assert not departures(model(switching=0.9, entry=0.1, exit=0.5), everyone)


@pytest.mark.slow
def test_the_gpus_form_with_the_whole_default_noise():
    noise = MOVING_NOISE._replace(**ROBUST)
    assert not departures(model(noise, Workload(widths=(5,))), TUNING, gpu_loops=True, replicates=4000)


@pytest.mark.slow
@pytest.mark.parametrize("spec", [with_point_masses("nmig"), DoubleGamma(1.0, 1.0, 2.0, 9.0)])
def test_the_default_errors_under_other_priors(spec):
    tuning = UNEVEN.attention if isinstance(spec, DoubleGamma) else UNEVEN
    assert not departures(Model(spec.build(NOBODY, NOBODY), ROBUST_NOISE), tuning, replicates=4000)


@pytest.mark.slow
class TestPlantedErrors:
    ONE_WIDTH = Workload(widths=(6,))

    def test_a_births_density_and_an_anchor(self, monkeypatch):
        monkeypatch.setattr(levels, "logistic", type("Flat", (), {"logpdf": lambda *_: 0.0}))
        monkeypatch.setattr(Setting, "column", lambda self, scales: self.x)
        found = departures(model(workload=self.ONE_WIDTH), TUNING, fresh=True)
        assert {"level on", "anchored and on"} <= found.keys()

    def test_an_outliers_density_and_a_tilt_without_its_jacobian(self, monkeypatch):
        def no_jacobian(data, autocorrelation):
            exact = serial.echo(data, autocorrelation)
            return exact._replace(tilted=lambda by: (*exact.tilted(by)[:2], 0.0))

        monkeypatch.setattr(outliers, "betaln", lambda *_: -1.0)
        monkeypatch.setattr("jdss.noise.model.echo", no_jacobian)
        found = departures(model(workload=self.ONE_WIDTH), TUNING, fresh=True)
        assert {"outlier_rate", "autocorrelation, squared"} <= found.keys()

    def test_a_complement_that_ignores_the_patterns_prior(self, monkeypatch):
        class Indifferent(Setting):
            def log_prior(self, prior, scales, counts):
                return jnp.zeros(counts.first.shape)

        stage = sweep.LevelStage
        monkeypatch.setattr(sweep, "LevelStage", lambda a, b, c, *rest: stage(a, b, Indifferent(*c), *rest))
        planted = model(CONSTANT_NOISE, self.ONE_WIDTH, switching=0.9, entry=0.1, exit=0.5)
        assert "deviating" in departures(planted, TUNING, fresh=True)

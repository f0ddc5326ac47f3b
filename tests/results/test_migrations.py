"""Older descriptions get the defaults of the release that wrote them, whatever today's are."""

from dataclasses import replace

import pytest

import jdss
from jdss.core.plain import from_plain, to_plain
from jdss.priors.spike_slab import spec
from jdss.regression.model import Specification
from jdss.results.migrations import upgraded
from jdss.static.model import StaticSpecification

NAMES = ["intercept", *(f"x{j}" for j in range(39))]


@pytest.fixture(autouse=True)
def other_defaults(monkeypatch):
    for name in "_NU", "_UNSCALED_NU", "_TYPICAL_SLAB":
        monkeypatch.setattr(spec, name, 99.0)


def read(specification):
    return from_plain(upgraded(to_plain(specification), 2, NAMES, True)).prior


@pytest.mark.parametrize(
    ("law", "standardize", "nu", "scale"),
    [
        ("nmig", True, 8, 0.8),
        ("laplace-t", False, 2, 0.2),
        ("ssvs", True, 8, jdss.InverseGamma(2, 0.2)),
        ("laplace", True, 8, jdss.InverseGamma(2, 0.1)),
        ("normal-gamma", True, 8, jdss.InverseGamma(2, 0.2)),
    ],
)
def test_spike_and_slab(law, standardize, nu, scale):
    given = Specification.of(law, exempt=NAMES[1:10], standardize=standardize)
    assert read(given) == replace(given.prior, nu=nu, scale=scale, ratio=1e-5 / 40, relevant=jdss.Beta(1, 3))


def test_values_that_were_set_stay():
    prior = jdss.SpikeSlab(nu=3, scale=0.5, ratio=0.01, relevant=0)
    assert read(Specification.of(prior)) == prior


def test_the_process_and_the_static_prior():
    assert read(Specification.of(jdss.SpikeSlabProcess(0.98, 0.01))) == jdss.SpikeSlabProcess(
        0.98, 0.01, 0.00025, 0.075
    )
    assert read(StaticSpecification.of("nmig")) == jdss.StaticSpikeSlab(scale=0.2)

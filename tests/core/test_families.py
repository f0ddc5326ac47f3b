"""A bad hyperprior is refused with a message that names the parameter and the value."""

import math
from dataclasses import astuple

import numpy as np
import pytest

from jdss.core.distributions.families import (
    Beta,
    Gamma,
    InverseGamma,
    Normal,
    check_probability,
    check_variance,
)


def message(function, *arguments):
    with pytest.raises(ValueError) as caught:
        function(*arguments)
    return str(caught.value)


@pytest.mark.parametrize("bad", [0, -1.5, math.inf, math.nan, "2", None])
@pytest.mark.parametrize(
    ("family", "position", "name"),
    [
        (Beta, 0, "Beta's a"),
        (Beta, 1, "Beta's b"),
        (Gamma, 0, "Gamma's shape"),
        (Gamma, 1, "Gamma's rate"),
        (InverseGamma, 0, "InverseGamma's shape"),
        (InverseGamma, 1, "InverseGamma's scale"),
        (Normal, 1, "Normal's sd"),
    ],
)
def test_parameter_must_be_positive(family, position, name, bad):
    arguments = (bad, 1) if position == 0 else (1, bad)
    assert message(family, *arguments) == f"{name} must be a positive number, not {bad!r}"


@pytest.mark.parametrize("bad", [-math.inf, math.nan, "0"])
def test_normal_mean_must_be_finite(bad):
    assert message(Normal, bad, 1) == f"Normal's mean must be a finite number, not {bad!r}"


def test_numpy_numbers_and_negative_means_are_accepted():
    assert astuple(Beta(np.int64(2), np.float32(0.5))) == (2, 0.5)
    assert astuple(Normal(-3, 1e-300)) == (-3, 1e-300)


@pytest.mark.parametrize(
    ("good", "bad"),
    [(0, -1e-9), (1, 1.001), (0.5, "0.5"), (np.float32(0.5), math.nan), (Beta(1, 1), Gamma(1, 1))],
)
def test_probability_is_a_beta_or_in_the_unit_interval(good, bad):
    check_probability("stay", good)
    assert (
        message(check_probability, "stay", bad) == f"stay must be a Beta or a number from 0 to 1, not {bad!r}"
    )


@pytest.mark.parametrize(
    ("good", "bad"), [(1e-300, 0), (1e300, math.inf), (Gamma(1, 1), Beta(1, 1)), (InverseGamma(1, 1), (1, 1))]
)
def test_variance_is_a_gamma_an_inverse_gamma_or_positive(good, bad):
    check_variance("slab", good)
    expected = f"slab, unless a Gamma or an InverseGamma, must be a positive number, not {bad!r}"
    assert message(check_variance, "slab", bad) == expected

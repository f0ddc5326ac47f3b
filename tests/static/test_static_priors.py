import numpy as np
import pytest
from scipy import integrate, stats

import jdss
from jdss import Beta, Gamma, InverseGamma, Shrinkage, StaticSpikeSlab
from jdss.data.scaling import Scaling
from jdss.priors.spike_slab.spec import MIXING_LAWS
from jdss.priors.static.spec import STATIC_PRIORS
from jdss.results.prior_draws import prior_draws

TABLE = [
    (Shrinkage("ridge", 1 / 0.01), 0),
    (Shrinkage("student-t", 60, freedom=5), 6),
    (Shrinkage("bayesian-lasso", 4 / 0.08), 3),
    (Shrinkage("normal-gamma", 100, shape=0.5), 6),
]


@pytest.mark.parametrize(("prior", "kurtosis"), TABLE)
def test_the_four_priors_with_variance_100(prior, kurtosis):
    assert (prior.variance, prior.excess_kurtosis) == pytest.approx((100, kurtosis))
    moments = [2 * integrate.quad(lambda b, k=k: b**k * prior.density(b), 0, np.inf)[0] for k in (0, 2, 4)]
    assert moments == pytest.approx([1, 100, 100**2 * (3 + kurtosis)], rel=1e-6)


@pytest.mark.parametrize(
    "prior",
    [
        Shrinkage(law, Gamma(2, 3), freedom=9)
        for law in ("ridge", "student-t", "bayesian-lasso", "normal-gamma")
    ]
    + [
        StaticSpikeSlab(law, InverseGamma(6, 4), nu=5, shape=2, ratio=0.1, share=Beta(2, 3))
        for law in MIXING_LAWS
    ],
)
def test_the_density_describes_what_the_sampler_simulates(prior):
    logs = np.linspace(-14, 7, 400)
    mass = 2 * prior.density(np.exp(logs)) * np.exp(logs)
    moments = [np.trapezoid(mass * np.exp(k * logs), logs) for k in (0, 2, 4)]
    assert moments == pytest.approx(
        [1, prior.variance, (3 + prior.excess_kurtosis) * prior.variance**2], rel=1e-3
    )
    draws = prior_draws(prior.build(np.array([False]), np.ones(1)), Scaling.none(1), 1, 0, 0)[:20_000, 0]
    below = integrate.cumulative_trapezoid(mass, logs, initial=0)
    assert stats.kstest(np.log(np.abs(draws)), lambda x: np.interp(x, logs, below)).pvalue > 1e-5


def test_poles_peaks_and_moments_that_do_not_exist():
    assert TABLE[3][0].density(0) == Shrinkage("ridge", Gamma(0.5, 1)).density(0) == np.inf
    assert TABLE[2][0].density([0, np.inf]) == pytest.approx([0.08**0.5 / 4, 0])
    heavy = Shrinkage("student-t", 1, freedom=2)
    assert heavy.variance == heavy.excess_kurtosis == np.inf


def test_every_prior_can_be_plotted():
    lines = jdss.plot_priors(*STATIC_PRIORS).axes[0].lines
    assert len(lines) == 10 and all((line.get_ydata() > 0).any() for line in lines)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Shrinkage("horseshoe"), "law"),
        (lambda: Shrinkage("ridge", -1), "scale"),
        (lambda: StaticSpikeSlab("ridge"), "mixing law"),
        (lambda: StaticSpikeSlab(share=1), "share"),
        (lambda: StaticSpikeSlab(ratio=1e-20), "ratio"),
        (lambda: jdss.Conjugate(0), "tau"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(ValueError, match=message):
        make()

"""Each prior's simulation against its published definition, and its outlook against its simulation.

The joint-distribution tests then tie each sampler to the simulation.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jdss
from jdss.core.statespace.diagonal import Diagonal, accumulate
from jdss.priors import ngar

COUNT, PERIODS = 20_000, 6
NOBODY = np.zeros(1, bool)
pytestmark = pytest.mark.usefixtures("x64")


def double_gamma(rng):
    level, drift = (
        rng.normal(size=COUNT) * rng.gamma(a, 2 / (a * rate), COUNT) ** 0.5
        for a, rate in ((0.4, 2), (0.7, 9))
    )
    return level + drift * rng.normal(size=(PERIODS + 1, COUNT)).cumsum(0)[1:]


def unit_autoregression(rng, phi):
    path = rng.normal(size=(PERIODS, COUNT))
    for t in range(1, PERIODS):
        path[t] = phi * path[t - 1] + (1 - phi**2) ** 0.5 * path[t]
    return path


def latent_threshold(rng):
    mean, deviation = rng.normal(0.2, 0.5, COUNT), rng.gamma(2, 1 / 3, COUNT) ** 0.5
    latent = mean + deviation * unit_autoregression(rng, 2 * rng.beta(6, 2, COUNT) - 1)
    return latent * (np.abs(latent) >= rng.uniform(0, np.abs(mean) + 3 * deviation))


def gamma_autoregression(rng):
    shape, size, rho = (
        0.4 * stats.betaprime(2, 2).rvs(COUNT, random_state=rng),
        rng.gamma(5, 2 / 5, COUNT),
        0.7,
    )
    variances = [rng.gamma(shape, size / shape)]
    for _ in range(1, PERIODS):
        count = rng.poisson(rho * shape * variances[-1] / (size * (1 - rho)))
        variances.append(rng.gamma(shape + count, size * (1 - rho) / shape))
    return np.sqrt(variances) * unit_autoregression(rng, 0.9)


def spike_slab_process(rng):
    slab, spike = stats.norm(0, (0.3 / (1 - 0.8**2)) ** 0.5), stats.laplace(0, (0.05 / 2) ** 0.5)
    draw = {"size": COUNT, "random_state": rng}
    path = [np.where(rng.random(COUNT) < 0.4, slab.rvs(**draw), spike.rvs(**draw))]
    for _ in range(1, PERIODS):
        on, off = 0.4 * slab.pdf(path[-1]), 0.6 * spike.pdf(path[-1])
        moved = rng.normal(0.8 * path[-1], 0.3**0.5)
        path.append(np.where(rng.random(COUNT) < on / (on + off), moved, spike.rvs(**draw)))
    return np.array(path)


def horseshoe(rng, levels=False):
    def log_square(*shape):
        return np.log(stats.betaprime(0.5, 0.5).rvs((*shape, COUNT), random_state=rng))

    mean, phi, gaps = (
        np.log(4 / PERIODS) + log_square(2).sum(0),
        2 * rng.beta(10, 2, COUNT) - 1,
        log_square(PERIODS),
    )
    for t in range(1, PERIODS):
        gaps[t] += phi * gaps[t - 1]
    h = np.minimum(mean + gaps, np.log(100))
    if not levels:
        h[0] = np.log(4) + log_square(2).sum(0)
    values = np.exp(h / 2) * rng.normal(size=h.shape)
    return values if levels else values.cumsum(0)


CASES = {
    "double-gamma": (jdss.DoubleGamma(0.4, 0.7, 2.0, 9.0), double_gamma),
    "latent-threshold": (
        jdss.LatentThreshold(jdss.Normal(0.2, 0.5), jdss.Gamma(2, 3), jdss.Beta(6, 2)),
        latent_threshold,
    ),
    "ngar": (jdss.NGAR(0.9, 0.7, 0.4, 5.0, 2.0), gamma_autoregression),
    "spike-slab-process": (jdss.SpikeSlabProcess(0.8, 0.3, 0.05, 0.4, "laplace"), spike_slab_process),
    "dynamic-horseshoe": (jdss.DynamicHorseshoe(scale=2.0), horseshoe),
    "dynamic-horseshoe-levels": (
        jdss.DynamicHorseshoe("levels", scale=2.0),
        lambda rng: horseshoe(rng, True),
    ),
}


def assert_same_law(paths, expected):
    """Of values, changes and products, by twelve tests with 0.0001 false alarms in all."""
    for statistic in (
        lambda p: p[::2],
        lambda p: np.diff(p, axis=0)[::2],
        lambda p: (p[1:] * p[:-1])[::2],
        lambda p: p[:3] * p[3:],
    ):
        assert stats.ks_2samp(statistic(paths), statistic(expected), axis=1).pvalue.min() > 1e-4 / 12


def many(function):
    return np.asarray(jax.jit(jax.vmap(function))(jax.random.split(jax.random.key(0), COUNT))).T


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_a_simulated_start_and_its_outlook_follow_the_definition(name):
    spec, reference = CASES[name]
    known = PERIODS // 2
    if isinstance(spec, jdss.DynamicHorseshoe):  # whose global scale shrinks with the sample
        shorter = spec.build(NOBODY, NOBODY)
        start = shorter.start_shared(PERIODS)
        prior = type("Longer", (type(shorter),), {"start_shared": lambda *_: start})(**vars(shorter))
    else:
        prior = spec.build(NOBODY, NOBODY)

    def path(key):
        keys = jax.random.split(key, 3)
        state = prior.simulate(keys[0], known)
        draw = jax.tree.map(lambda a: a.astype(float), prior.record(state)) | {"beta": state.beta}
        outlook = prior.outlook(keys[1], draw, PERIODS - known)
        if not isinstance(outlook, Diagonal):
            return outlook[:, 0]
        loadings, persistence, innovation = (part[..., 0] for part in outlook)
        last = jnp.nan_to_num(state.beta[0, -1] / loadings[known - 1], posinf=0.0, neginf=0.0)
        shocks = jnp.sqrt(innovation[known:]) * jax.random.normal(keys[2], (PERIODS - known,))
        ahead = accumulate(persistence, jnp.append(last, shocks))[1:]
        return jnp.concatenate([state.beta[0], ahead * loadings[known:]])

    assert_same_law(many(path).round(12), reference(np.random.default_rng(0)).round(12))


@pytest.mark.parametrize("shape", [0.02, 0.7, 30.0])
def test_the_density_of_the_gamma_noise(shape):
    score, degrees = np.array([-1.9, 0.3, 2.5]), shape + 2 / 3
    root = 1 + score / (9 * degrees) ** 0.5
    exact = stats.gamma(shape + 1).logpdf(degrees * root**3) + np.log(degrees**0.5 * root**2)
    assert ngar._log_excess(score, shape) == pytest.approx((exact + score**2 / 2).sum())


@pytest.mark.parametrize(
    ("spec", "changes"),
    [
        (jdss.DoubleGamma(), {"level_shape": 0}),
        (jdss.DoubleGamma(), {"drift_rate": jdss.Beta(1, 1)}),
        (jdss.LatentThreshold(), {"mean": 0.0}),
        (jdss.LatentThreshold(), {"persistence": 1.0}),
        (jdss.NGAR(), {"variance_persistence": 1.0}),
        (jdss.NGAR(), {"size_mean": -1}),
        (jdss.SpikeSlabProcess(), {"share": 1.5}),
        (jdss.SpikeSlabProcess(), {"spike": "cauchy"}),
        (jdss.DynamicHorseshoe(), {"on": "both"}),
        (jdss.DynamicHorseshoe(), {"ceiling": np.inf}),
    ],
)
def test_a_bad_field_is_named(spec, changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        replace(spec, **changes)


def test_only_the_spike_and_slab_has_a_published_sweep():
    with pytest.raises(ValueError, match="spike-and-slab"):
        jdss.fit(np.arange(9.0) % 4, np.arange(9.0)[:, None], prior="ngar", sampler="gibbs")

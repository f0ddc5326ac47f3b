import itertools

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

import jdss
from jdss import Beta, Gamma, InverseGamma, Shrinkage, StaticSpikeSlab
from jdss.core.data import Data
from jdss.engine.step import Model
from jdss.noise.constant import ConstantVariance
from jdss.noise.model import Noise
from jdss.priors.spike_slab.spec import MIXING_LAWS
from jdss.priors.static.gaussian import Regression
from jdss.priors.static.shrinkage import ShrinkagePrior, Tuning

SPACES = [
    pytest.param(space, marks=pytest.mark.xdist_group(f"static {space}"))
    for space in ("predictors", "periods")
]
LAWS = ("ridge", "student-t", "bayesian-lasso", "normal-gamma")
SCALE, NOISE = InverseGamma(3.0, 3.0), InverseGamma(3.0, 1.5)


def statistics(model, state, data):
    beta, values = state.paths.beta[:, 0], model.prior.record(state.paths) | model.noise.record(state.noise)
    values |= {"beta": beta, "size": jnp.abs(beta), "pairs": beta * jnp.roll(beta, 1)}
    values["misfit"] = data.residual(state.paths.beta) ** 2 / values["sigma2"]
    values["standardised"] = beta**2 / values["prior_variance"]
    values["mix"] = jnp.log(values["prior_variance"] / values["scale"]) / 2
    if "in_slab" in values:
        values["together"] = values["in_slab"] & jnp.roll(values["in_slab"], 1)
        values["share when on"] = values["in_slab"] * values["share"]
    bounded = {name: jnp.arctan(jnp.asarray(value, float)) for name, value in values.items()}
    return bounded | {f"{name}, squared": value**2 for name, value in bounded.items()}


@pytest.fixture
def departures():
    def run(spec, space, noise=NOISE, **options):
        """The last predictor is exempt. The harness leaves the fifth period unobserved."""
        prior = spec.build(np.array([False, False, True]), np.full(3, 2.0))
        tuning = prior.first_tuning(Data(np.zeros(7), jdss.testing.predictors(), np.arange(7) != 4))
        if isinstance(tuning, Tuning):
            tuning = tuning._replace(leaders=np.array([1]), centre=np.float64(0.8), spread=np.float64(0.6))
        if space == "periods":
            tuning = tuning._replace(gram=None) if isinstance(tuning, Tuning) else None
        model = Model(prior, Noise(jdss.ConstantVolatility(noise).build()))
        return jdss.testing.departures(model, tuning, watch=statistics, sweeps=8, replicates=4000, **options)

    return run


def selection(mixing, **changes):
    settings = {"scale": SCALE, "nu": 2.5, "shape": 0.8, "ratio": 0.03, "share": Beta(2, 3)}
    return StaticSpikeSlab(mixing, **settings | changes)


@pytest.mark.parametrize("space", SPACES)
class TestJointDistribution:
    @pytest.mark.parametrize("law", LAWS)
    def test_shrinkage(self, law, space, departures):
        assert not departures(Shrinkage(law, SCALE, freedom=3.0, shape=0.4), space)

    @pytest.mark.parametrize(("scale", "noise"), [(Gamma(1, 2), 0.4), (0.7, NOISE), (0.7, 0.4)])
    def test_shrinkage_with_fixed_variances(self, scale, noise, space, departures):
        assert not departures(Shrinkage("bayesian-lasso", scale), space, noise)

    @pytest.mark.parametrize("mixing", MIXING_LAWS)
    def test_spike_and_slab(self, mixing, space, departures):
        assert not departures(selection(mixing), space)

    @pytest.mark.parametrize(
        "changes", [{"scale": Gamma(0.5, 0.4)}, {"scale": 1.5, "share": 0.3, "ratio": 1e-6}]
    )
    def test_spike_and_slab_with_other_hyperpriors(self, changes, space, departures):
        assert not departures(selection("laplace-t", **changes), space)


@pytest.fixture
def move_alone(monkeypatch):
    """The draws of Q and σ² given β would hide most of an error in the move before them."""
    monkeypatch.setattr(ShrinkagePrior, "_draw_variances", lambda _, key, beta, scale: (scale, 0 * beta))
    monkeypatch.setattr(ConstantVariance, "update", lambda _, key, state, *given: state)


@pytest.mark.parametrize("space", ["predictors", "periods"])
@pytest.mark.slow
def test_the_move_of_both_scales_by_itself(space, departures, move_alone):
    assert not departures(Shrinkage("ridge", SCALE), space, fresh=True)


@pytest.mark.slow
class TestPlantedErrors:
    def test_leaving_the_determinant_out_of_the_evidence(self, departures, monkeypatch, move_alone):
        right = Regression.log_evidence

        def wrong(self, root, *given):
            return right(self, root, *given) + jnp.log(jnp.diag(root)).sum()

        monkeypatch.setattr(Regression, "log_evidence", wrong)
        assert "scale" in departures(Shrinkage("ridge", SCALE), "periods", fresh=True)

    def test_switching_without_the_prior_odds(self, departures, monkeypatch):
        right = Regression.switch

        def wrong(self, key, variance, other, log_odds, precision):
            return right(self, key, variance, other, jnp.where(jnp.isinf(log_odds), log_odds, 0), precision)

        monkeypatch.setattr(Regression, "switch", wrong)
        assert "in_slab" in departures(selection("nmig"), "predictors", fresh=True)


@pytest.mark.parametrize("periods", [30, 6])
@pytest.mark.slow
def test_ssvs_matches_exact_enumeration(periods):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(periods, 8)) + rng.normal(size=(periods, 1))
    y = X[:, :3] @ [1.0, -0.5, 0.3] + rng.normal(size=periods)
    patterns = np.array(list(itertools.product([0, 1], repeat=8)))
    variances = np.where(patterns, 0.8, 0.8e-4)
    covariances = np.einsum("sj,pj,tj->pst", X, variances, X) + 1.2 * np.eye(periods)
    evidence = [stats.multivariate_normal.logpdf(y, cov=covariance) for covariance in covariances]
    weights = special.softmax(evidence + special.betaln(2 + patterns.sum(1), 3 + 8 - patterns.sum(1)))
    means = variances * (np.linalg.solve(covariances, y) @ X)

    prior = StaticSpikeSlab("ssvs", scale=0.8, ratio=1e-4, share=Beta(2, 3))
    fit = jdss.fit_static(
        y, X, prior=prior, noise_variance=1.2, intercept=False, standardize=False, draws=5000
    )
    for name, found, exact in ("relevance", fit.inclusion, patterns), ("beta", fit.coef, means):
        error = fit.draws[name].reshape(100, -1, 8).mean(1).std(0, ddof=1) / 10
        assert (np.abs(found - weights @ exact) < 5 * error + 1e-7).all()
        assert error.max() < 0.01


def test_the_evidence_with_hundreds_of_predictors(x64):
    rng = np.random.default_rng(0)
    X, y, variance = rng.normal(size=(320, 11)), rng.normal(size=11), rng.exponential(0.01, 320)
    regression, covariance = (
        Regression.of(Data(y, X, np.ones(11, bool)), None),
        X.T * variance @ X + np.eye(11) / 2,
    )
    root = regression.factor(regression.signal(variance), 2.0)
    expected = stats.multivariate_normal.logpdf(y, cov=covariance) + 11 / 2 * np.log(2 * np.pi)
    assert regression.log_evidence(root, variance, 2.0) == pytest.approx(expected)

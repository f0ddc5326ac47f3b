"""The filter, the smoother and the joint draws against the dense Gaussian posterior."""

from functools import partial

import jax
import numpy as np
import pytest
from dense_gaussian import FALSE_ALARM, Dense, assert_gaussian
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

from jdss.core.statespace import diagonal
from jdss.core.statespace.diagonal import Diagonal

pytestmark = pytest.mark.usefixtures("x64")
both_methods = pytest.mark.parametrize("method", ["filter", "observation"])

kalman_filter = jax.jit(diagonal.kalman_filter)
log_likelihood = jax.jit(diagonal.log_likelihood)
whiten = jax.jit(diagonal.whiten)


@partial(jax.jit, static_argnames="method")
def weights_and_mean(model, y, method):
    return diagonal.weights(model, y, method), diagonal.smooth(model, y, method)


@partial(jax.jit, static_argnames=("method", "count"))
def many_draws(model, y, method, count):
    keys = jax.random.split(jax.random.key(0), count)
    return jax.vmap(lambda key: diagonal.draw_paths(key, model, y, method))(keys)


def problem(periods=20, states=3, missing=(), persistence=None):
    """A model, y and the noise precision. A state with persistence 1 is static."""
    rng = np.random.default_rng(1)
    persistence = rng.uniform(0.5, 0.99, states) if persistence is None else np.array(persistence)
    innovation = rng.uniform(0.05, 0.5, (periods, states)) * (persistence != 1)
    innovation[0] = rng.uniform(0.5, 2, states)
    y, precision = 2 * rng.normal(size=periods), rng.uniform(0.3, 5, periods)
    y[list(missing)], precision[list(missing)] = 1e6, 0
    return Diagonal(rng.normal(size=(periods, states)), persistence, innovation), y, precision


PROBLEMS = {
    "complete": problem(),
    "first missing": problem(missing=[0]),
    "last missing": problem(missing=[19]),
    "run missing": problem(missing=range(8, 12)),
    "all missing": problem(missing=range(20)),
    "static states": problem(persistence=[1.0, 0.9, 1.0], missing=[5]),
    "white and alternating states": problem(persistence=[0.0, -0.8, 0.5]),
    "one period, one state": problem(1, 1),
    "more states than periods": problem(40, 60),
}
every_problem = pytest.mark.parametrize(("model", "y", "precision"), PROBLEMS.values(), ids=PROBLEMS)


def end_to_end(paths):
    return np.swapaxes(paths, -1, -2).reshape(*paths.shape[:-2], -1)


@every_problem
def test_filter_gives_the_one_step_predictions(model, y, precision):
    white, white_y = jax.tree.map(np.asarray, whiten(model, y, precision))
    dense = Dense(*white, white_y)
    factor = np.linalg.cholesky(dense.variance)
    scale, standardise = np.diag(factor), np.linalg.inv(factor)
    filtered = kalman_filter(white, white_y)
    assert_allclose(filtered.variance, scale**2, rtol=1e-10)
    assert_allclose(filtered.error, scale * (standardise @ white_y), atol=1e-10)
    assert_allclose(
        filtered.gain, np.einsum("jts,ts->tj", dense.cross, standardise) / scale[:, None], atol=1e-10
    )


@every_problem
def test_log_likelihood_is_the_dense_one(model, y, precision):
    value = log_likelihood(*whiten(model, y, precision)) + np.log(precision[precision > 0]).sum() / 2
    assert_allclose(value, Dense(*model, y, precision).log_likelihood(), atol=1e-9)


@pytest.mark.parametrize("name", ["run missing", "static states"])
def test_log_likelihood_agrees_with_statsmodels(name):
    model, y, precision = PROBLEMS[name]
    seen, identity = precision > 0, np.eye(3)
    reference = KalmanFilter(k_endog=1, k_states=3)
    reference.bind(np.where(seen, y, np.nan))
    reference["design"] = model.loadings.T[None]
    reference["obs_cov"] = 1 / np.where(seen, precision, 1)[None, None]
    reference["transition"] = np.diag(model.persistence)
    reference["selection"] = identity
    reference["state_cov"] = identity[:, :, None] * np.roll(model.innovation, -1, 0).T
    reference.initialize_known(np.zeros(3), np.diag(model.innovation[0]))
    value = log_likelihood(*whiten(model, y, precision)) + np.log(precision[seen] / (2 * np.pi)).sum() / 2
    assert_allclose(value, reference.loglike(), rtol=1e-10)


@both_methods
@every_problem
def test_weights_and_smoothed_mean_are_the_dense_ones(model, y, precision, method):
    dense = Dense(*model, y, precision)
    weights, mean = map(np.asarray, weights_and_mean(*whiten(model, y, precision), method))
    assert_allclose((weights * np.sqrt(precision))[dense.seen], dense.weights, atol=1e-10)
    assert_allclose(weights[~dense.seen], 0, atol=1e-12)
    assert_allclose(mean, dense.mean, atol=1e-10)


@both_methods
@every_problem
def test_draws_have_the_posterior_mean_and_covariance(model, y, precision, method):
    states = list(range(min(3, len(model.persistence))))
    dense = Dense(*model, y, precision)
    count = 20_000 if model.loadings.size < 100 else 2000
    draws = np.asarray(many_draws(*whiten(model, y, precision), method, count))
    assert_gaussian(
        end_to_end(draws[..., states]), end_to_end(dense.mean[:, states]), dense.covariance(states)
    )

    # The signal involves every state, and so the covariances between them.
    cross = dense.signal[:, dense.seen]
    covariance = dense.signal - cross @ np.linalg.solve(dense.variance, cross.T)
    assert_gaussian((draws * model.loadings).sum(-1), cross @ dense.weights, covariance)


@both_methods
def test_nearly_collinear_pair_is_recovered_as_a_sum(method):
    periods, states, count, noise = 1000, 30, 50, 0.1
    rng = np.random.default_rng(2)
    loadings = rng.normal(size=(periods, states))
    loadings[:, 1] = 0.9999 * loadings[:, 0] + np.sqrt(1 - 0.9999**2) * loadings[:, 1]
    persistence = np.full(states, 0.9999)
    model = jax.tree.map(np.asarray, diagonal.stationary(loadings, persistence, 1 - persistence**2))
    truth = np.sqrt(model.innovation) * rng.normal(size=(periods, states))
    for t in range(1, periods):
        truth[t] += persistence * truth[t - 1]
    y = (truth * loadings).sum(1) + noise * rng.normal(size=periods)

    draws = np.asarray(many_draws(*whiten(model, y, np.full(periods, noise**-2)), method, count))
    assert np.isfinite(draws).all()

    lags = np.abs(np.subtract.outer(np.arange(periods), np.arange(periods)))
    pair = loadings[:, :2] @ loadings[:, :2].T * 0.9999**lags
    gain = np.linalg.solve(loadings @ loadings.T * 0.9999**lags + noise**2 * np.eye(periods), pair).T
    mean, sd = gain @ y, np.sqrt(np.diag(pair) - (gain * pair).sum(1))
    assert np.median(sd / np.sqrt(np.diag(pair))) < 0.1

    scores = ((draws * loadings)[..., :2].sum(-1) - mean) / sd
    tail = FALSE_ALARM / (6 * periods)
    assert np.abs(scores.mean(0)).max() * np.sqrt(count) < stats.norm.isf(tail)
    assert stats.chi2.ppf(tail, count) < (scores**2).sum(0).min()
    assert (scores**2).sum(0).max() < stats.chi2.isf(tail, count)
    assert np.abs(((truth * loadings)[:, :2].sum(1) - mean) / sd).max() < stats.norm.isf(tail)


def test_stationary_states_simulate_with_unit_variance():
    loadings, persistence = PROBLEMS["complete"][0].loadings[:6, :2], np.array([0.9, -0.5])
    model = diagonal.stationary(loadings, persistence, 1 - persistence**2)
    keys = jax.random.split(jax.random.key(0), 20_000)
    paths, y = map(np.asarray, jax.jit(jax.vmap(diagonal.simulate, (0, None)))(keys, model))
    lags = np.abs(np.subtract.outer(np.arange(6), np.arange(6)))
    covariance = np.eye(18)
    covariance[:6, :6], covariance[6:12, 6:12] = 0.9**lags, (-0.5) ** lags
    assert_gaussian(np.hstack([end_to_end(paths), y - (paths * loadings).sum(-1)]), 0, covariance)


@pytest.mark.parametrize(
    ("periods", "states", "method"),
    [(50, 32, "filter"), (2000, 300, "filter"), (240, 100, "observation"), (50, 64, "observation")],
)
def test_best_method_follows_the_shape(periods, states, method):
    assert diagonal.best_method(periods, states) == method


def test_shapes_in_annotations_are_enforced():
    model = diagonal.stationary(np.ones((5, 2)), np.zeros(2), np.ones(2))
    with pytest.raises(TypeError, match="precision"):
        diagonal.whiten(model, np.ones(5), np.ones(1))

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn import linear_model

import jdss
from jdss.modes import lasso as descent

pytestmark = pytest.mark.filterwarnings("error::jdss.ConvergenceWarning")
NARROW, WIDE = (40, 6), (16, 50)


def problem(shape, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=shape) + 0.7 * rng.normal(size=(shape[0], 1))
    return X[:, :2] @ [2.0, -1.0][: shape[1]] + rng.normal(size=shape[0]), X


def assert_optimal(y, X, penalty, coef, tolerance=1e-7):
    slope, slack = 2 * (y - X @ coef) @ X, tolerance * np.linalg.norm(y) * np.linalg.norm(X, axis=0)
    assert (
        np.where(coef == 0, np.abs(slope) - penalty, np.abs(slope - penalty * np.sign(coef))) <= slack
    ).all()


@pytest.mark.parametrize("penalty", [0.3, 20.0])
@pytest.mark.parametrize("shape", [NARROW, WIDE, (10, 1)])
def test_they_match_scikit_learn(shape, penalty):
    y, X = problem(shape)
    model = linear_model.Lasso(penalty / 2 / len(y), fit_intercept=False, tol=1e-14, max_iter=10**6).fit(X, y)
    coef = jdss.lasso(y, X, penalty)
    assert coef.dtype == np.float64 and not jax.config.jax_enable_x64
    np.testing.assert_allclose(coef, model.coef_, rtol=0, atol=1e-8)
    np.testing.assert_array_equal(coef == 0, model.coef_ == 0)
    expected = linear_model.Ridge(penalty, fit_intercept=False).fit(X, y).coef_
    np.testing.assert_allclose(jdss.ridge(y, X, penalty), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("shape", [NARROW, WIDE])
def test_the_path_matches_scikit_learn(shape):
    y, X = problem(shape)
    path = jdss.lasso_path(y, X)
    alphas, expected, _ = linear_model.lasso_path(X, y, tol=1e-14, max_iter=10**6)
    np.testing.assert_allclose(path.penalties, 2 * len(y) * alphas)
    np.testing.assert_allclose(path.coef, expected.T, rtol=0, atol=1e-7)
    assert path.converged.all() and not path.coef[0].any()


def test_without_the_whole_gram_matrix(monkeypatch):
    monkeypatch.setattr(descent, "_LARGEST_GRAM", 0)
    y, X = problem((12, 45))
    assert_optimal(y, X, 0.5, jdss.lasso(y, X, 0.5))


@given(
    st.sampled_from([NARROW, WIDE]),
    st.integers(0, 10**6),
    st.floats(-4, 0.2),
    st.sampled_from(["plain", "duplicate", "near duplicate", "zero", "units", "unpenalised"]),
)
def test_the_lasso_is_optimal_on_awkward_columns(shape, seed, size, kind):
    y, X = problem(shape, seed)
    penalty = 2 * np.abs(y @ X).max() * 10**size * np.ones(shape[1])
    other = {
        "duplicate": X[:, 0],
        "near duplicate": X[:, 0] + 1e-3 * X[:, 2],
        "zero": 0,
        "units": 1e6 * X[:, 2],
    }
    X[:, 2] = other.get(kind, X[:, 2])
    penalty[3] *= kind != "unpenalised"
    assert_optimal(y, X, penalty, jdss.lasso(y, X, penalty))


def test_no_penalty_is_least_squares():
    y, X = problem(NARROW)
    for solve in jdss.ridge, jdss.lasso:
        np.testing.assert_allclose(solve(y, X, 0), np.linalg.lstsq(X, y)[0], atol=1e-9)
    y, X = problem(WIDE)
    np.testing.assert_allclose(jdss.ridge(y, X, 0), np.linalg.pinv(X) @ y, atol=1e-9)


@pytest.mark.parametrize("solve", [jdss.ridge, jdss.lasso])
@pytest.mark.parametrize(("shape", "each"), [(NARROW, True), (WIDE, False)])
def test_gradients_match_finite_differences(solve, shape, each, x64):
    rng = np.random.default_rng(1)
    point = [*problem(shape), rng.uniform(3, 9, shape[1:] * each)]
    weights = rng.normal(size=shape[1])
    gradients = jax.jit(jax.grad(lambda *given: solve(*given) @ weights, (0, 1, 2)))(*point)
    for i, gradient in enumerate(gradients):
        step = 1e-5 * rng.normal(size=gradient.shape)
        up, down = (solve(*point[:i], point[i] + side * step, *point[i + 1 :]) @ weights for side in (1, -1))
        assert (gradient * step).sum() == pytest.approx((up - down) / 2, rel=1e-4)


@pytest.mark.parametrize("solve", [jdss.ridge, jdss.lasso])
def test_jit_and_vmap_in_single_precision(solve):
    ys, Xs = map(np.stack, zip(*(problem(WIDE, seed) for seed in range(3)), strict=True))
    penalties = np.array([2.0, 5.0, 500.0])
    expected = [solve(*given) for given in zip(ys, Xs, penalties, strict=True)]
    np.testing.assert_allclose(jax.jit(jax.vmap(solve))(ys, Xs, penalties), expected, atol=2e-4)


def test_non_convergence_is_reported(x64):
    y, X = problem(WIDE)
    assert not jdss.lasso(y, X, 0.01, max_rounds=1, full_output=True).converged
    with pytest.warns(jdss.ConvergenceWarning, match="max_rounds"):
        jdss.lasso(y, X, 0.01, max_rounds=1)
    with pytest.warns(jdss.ConvergenceWarning, match="not negative"):
        coef = jax.jit(jax.vmap(lambda p: jdss.lasso(y[:8], X[:8, :2], p)))(jnp.array([1.0, -1.0]))
        jax.effects_barrier()
    assert np.isfinite(coef[0]).all() and np.isnan(coef[1]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda y, X: jdss.lasso(y[1:], X, 1), "shape"),
        (lambda y, X: jdss.lasso(y, X, -1), "negative"),
        (lambda y, X: jdss.lasso(y, X, [1, 2]), "one number, or 6"),
        (lambda y, X: jdss.ridge(y, np.where(X[3, 2] == X, np.nan, X), 1), "nan at row 3, column 2"),
        (lambda y, X: jdss.ridge(y, X[:, [0, 0]], 0), "dependent"),
        (lambda y, X: jdss.lasso_path(y, X, 1.0), "shape"),
        (lambda y, X: jdss.choose_penalty(y, X, "net"), "method"),
        (lambda y, X: jdss.choose_penalty(y, X, folds=41), "only 40 rows"),
        (lambda y, X: jdss.posterior_mode(y, X, jdss.Shrinkage("student-t")), "scale is a number"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(*problem(NARROW))


def cross_validated(solve, y, X, penalty):
    errors = []
    for held in np.arange(len(y)) // 8 == np.arange(5)[:, None]:
        errors.append(y[held] - X[held] @ solve(y * ~held, X * ~held[:, None], 0.8 * penalty))
    return np.mean(np.square(errors))


@pytest.mark.parametrize("method", ["ridge", "lasso"])
def test_the_chosen_penalty_beats_a_fine_grid(method):
    (y, X), solve = problem(NARROW), getattr(jdss, method)
    choice = jdss.choose_penalty(y, X, method)
    assert choice.loss == pytest.approx(cross_validated(solve, y, X, choice.penalty))
    assert choice.loss <= min(cross_validated(solve, y, X, p) for p in np.geomspace(0.01, 100, 60)) + 1e-5
    np.testing.assert_array_equal(choice.coef, solve(y, X, choice.penalty))


def test_a_penalty_for_each_coefficient_spares_the_true_ones():
    y, X = problem(NARROW)
    choice = jdss.choose_penalty(y, X, "ridge", per_coefficient=True)
    assert choice.loss < jdss.choose_penalty(y, X, "ridge").loss
    assert choice.penalty[:2].max() < np.median(choice.penalty[2:])


@pytest.mark.parametrize(
    ("law", "shape"),
    [
        ("ridge", 1),
        ("student-t", 1),
        ("bayesian-lasso", 1),
        *(("normal-gamma", a) for a in (0.2, 0.7, 1.2, 3)),
    ],
)
def test_no_small_step_improves_on_the_mode(law, shape):
    (y, X), prior = problem(NARROW), jdss.Shrinkage(law, 0.05, freedom=3, shape=shape)
    mode = jdss.posterior_mode(y, X, prior, 1.5)
    at_pole = np.isinf(prior.density(mode))
    assert at_pole.any() == (shape <= 0.5) and not mode[at_pole].any() and mode[0] > 1

    def log_posterior(beta):
        return np.log(prior.density(beta[~at_pole])).sum() - ((y - X @ beta) ** 2).sum() / 3

    for step in 1e-5 * np.vstack([np.eye(6)[~at_pole], -np.eye(6)[~at_pole]]):
        assert log_posterior(mode + step) < log_posterior(mode)


def test_a_mode_that_is_cut_short_warns():
    with pytest.warns(jdss.ConvergenceWarning, match="max_steps"):
        jdss.posterior_mode(*problem(NARROW), jdss.Shrinkage("student-t", 0.05), max_steps=1)

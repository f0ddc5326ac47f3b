"""`jdss.DLM` against the dense joint Gaussian and statsmodels."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from dense_gaussian import assert_gaussian
from hypothesis import given, settings, strategies as st
from scipy import stats
from scipy.linalg import block_diag

import jdss
from jdss.core.statespace import general

T = 6
# Responses, states, and the forms of F, G, V and W. Few, because each compiles.
LAYOUTS = {
    "varying": (3, 3, "varying", "varying", "varying", "varying"),
    "fixed": (5, 7, "fixed", "fixed", "fixed", "fixed"),
    "factors": (4, 2, "fixed", "diagonal", "varying diagonal", "diagonal"),
}
LAYOUT = pytest.mark.parametrize("layout", LAYOUTS)


def example(layout, seed=0, missing=0.3, rank=2):
    """A model, y, and the model's matrices in full for every period. W and C0 have at most this rank."""
    rng, (m, n, *forms) = np.random.default_rng(seed), LAYOUTS[layout]

    def variances(size, rank):
        factor = rng.normal(size=(T, size, rank)) * (rng.random((T, size, 1)) < 0.8 + (rank > size))
        return factor @ factor.mT / max(rank, 1)

    full = [
        rng.normal(size=(T, m, n)),
        rng.normal(size=(T, n, n)) / n**0.5,
        variances(m, m + 2),
        variances(n, rank),
    ]
    parts = []
    for i, form in enumerate(forms):
        if "varying" not in form:
            full[i] = full[i][[0] * T]
        if "diagonal" in form:
            full[i] = full[i] * np.eye(full[i].shape[1])
        rows = full[i].sum(1, keepdims=True)
        parts.append({"varying": full[i], "fixed": full[i][0], "diagonal": rows[0, 0]}.get(form, rows))
    y = np.where(rng.random((T, m)) < missing, np.nan, rng.normal(size=(T, m)))
    start = variances(n, rank)[0], rng.normal(size=n)
    return jdss.DLM(*parts, *start), y, Joint(*full, *start)


class Joint:
    """All the states and then all the responses, as one normal vector."""

    def __init__(self, F, G, V, W, C0, m0):
        self.parts, n = (F, G, V, W, C0, m0), len(m0)
        rows, shocks = [], np.eye(n * (T + 1)).reshape(T + 1, n, -1)
        for t in range(T):
            rows.append(G[t] @ (rows[-1] if t else shocks[0]) + shocks[t + 1])
        self.size = n * T
        mixing = np.vstack([np.eye(self.size), block_diag(*F)]) @ np.vstack(rows)
        self.mean = mixing[:, :n] @ m0
        self.covariance = mixing @ block_diag(C0, *W) @ mixing.T + block_diag(0 * np.eye(self.size), *V)

    def given(self, y):
        """The mean, the covariance and the log likelihood, given the first rows of y."""
        seen = np.flatnonzero(~np.isnan(y.ravel()))
        at = self.size + seen
        error, variance = y.ravel()[seen] - self.mean[at], self.covariance[np.ix_(at, at)]
        weights = np.linalg.solve(variance, self.covariance[at]).T
        density = stats.multivariate_normal(cov=variance).logpdf(error) if len(seen) else 0.0
        return self.mean + weights @ error, self.covariance - weights @ self.covariance[at], density

    def states(self, y):
        mean, covariance, _ = self.given(y)
        return mean[: self.size], covariance[: self.size, : self.size]


def assert_matches(model, y, joint):
    (m, n), close = model.F.shape[-2:], {"rtol": 1e-8, "atol": 1e-8}
    laws = [joint.given(y[:t]) for t in range(T + 1)]
    np.testing.assert_allclose(model.log_densities(y), np.diff([law[2] for law in laws]), **close)
    filtered, smoothed, predicted = model.filter(y), model.smooth(y), model.predict(y)
    for t in range(T):
        states, responses = slice(t * n, (t + 1) * n), slice(T * n + t * m, T * n + (t + 1) * m)
        checks = (filtered, laws[t + 1], states), (smoothed, laws[T], states), (predicted, laws[t], responses)
        for ours, (mean, covariance, _), at in checks:
            np.testing.assert_allclose(ours.mean[t], mean[at], **close)
            np.testing.assert_allclose(ours.covariance[t], covariance[at, at], **close)


@LAYOUT
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.3, 0.8, 1]), st.sampled_from([0, 1, 2, 9]))
def test_every_moment_is_that_of_the_joint_gaussian(layout, seed, missing, rank):
    assert_matches(*example(layout, seed, missing, rank))


@LAYOUT
def test_statsmodels_agrees(layout):
    from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

    model, y, joint = example(layout)
    F, G, V, W, C0, m0 = joint.parts
    peer = KalmanSmoother(y.shape[1], len(m0), len(m0))
    peer.bind(y)
    # Its transition at t leads to t + 1.
    matrices = dict(design=F, obs_cov=V, transition=np.roll(G, -1, 0), state_cov=np.roll(W, -1, 0))
    for name, matrix in matrices.items():
        peer[name] = np.moveaxis(matrix, 0, -1)
    peer["selection"] = np.eye(len(m0))
    peer.initialize_known(G[0] @ m0, G[0] @ C0 @ G[0].T + W[0])
    theirs = peer.smooth()
    assert model.log_likelihood(y) == pytest.approx(theirs.llf_obs.sum(), rel=1e-10)
    for ours, name in (model.filter(y), "filtered_state"), (model.smooth(y), "smoothed_state"):
        np.testing.assert_allclose(ours.mean, getattr(theirs, name).T, atol=1e-9)
        np.testing.assert_allclose(ours.covariance, getattr(theirs, name + "_cov").T, atol=1e-9)


@LAYOUT
def test_draws_have_the_joint_law_of_the_states(layout):
    model, y, joint = example(layout)
    y[2] = np.nan
    assert_gaussian(model.draw(y, 4000).reshape(4000, -1), *joint.states(y))


def test_draws_that_leave_out_the_noise_of_the_responses_fail(monkeypatch, x64):
    model, y, joint = example("varying", rank=9)
    system, coloured = (
        general.System(model.F, model.G, model.V, model.W, model.m0, model.C0),
        general._coloured,
    )
    monkeypatch.setattr(
        general, "_coloured", lambda z, variance: coloured(z, variance) * (variance is not model.V)
    )
    draws = jax.jit(lambda key, y: general.draw_states(key, system, y, 4000))(jax.random.key(0), y)
    with pytest.raises(AssertionError, match="wrong variance"):
        assert_gaussian(draws.reshape(4000, -1), *joint.states(y))


def test_the_seed_decides_the_draws():
    model, y, _ = example("factors")
    np.testing.assert_array_equal(model.draw(y, 4000, 7), model.draw(y, 4000, 7))
    assert (model.draw(y, 4000, 7) != model.draw(y, 4000, 8)).any()


@pytest.mark.parametrize("layout", ["varying", "factors"])
def test_a_response_without_noise(layout):
    model, y, joint = example(layout, 1, rank=9)
    F, G, V, W, *start = joint.parts
    V[:, 0], V[:, :, 0], W = 0, 0, W + np.eye(W.shape[1])
    joint = Joint(F, G, V, W, *start)
    if layout == "varying":
        assert_matches(replace(model, V=V, W=W), y, joint)
    else:
        model = replace(model, V=V.sum(1, keepdims=True), W=W[0].sum(0))
        assert model.log_likelihood(y) == pytest.approx(joint.given(y)[2], rel=1e-10)


def test_a_diagonal_noise_variance_near_zero():
    model, y, joint = example("factors", 1, rank=9)
    F, G, V, W, *start = joint.parts
    V[:, 0, 0], W = 1e-12, W + np.eye(2)
    model = replace(model, V=V.sum(1, keepdims=True), W=W[0].sum(0))
    assert model.log_likelihood(y) == pytest.approx(Joint(F, G, V, W, *start).given(y)[2], abs=0.01)


def test_static_regression_under_a_vague_prior():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(200, 4))), pd.Series(rng.normal(size=200))
    smoothed = jdss.DLM(X.to_numpy()[:, None], G=1, V=1, W=0, C0=1e8).smooth(y)
    covariance = np.linalg.inv(X.T @ X + np.eye(4) / 1e8)
    assert smoothed.mean.dtype == np.float64
    assert not jax.enable_x64.value
    np.testing.assert_allclose(smoothed.covariance - covariance, 0, atol=1e-9)
    np.testing.assert_allclose(smoothed.mean - covariance @ (X.T @ y), 0, atol=1e-9)


def test_draws_of_an_explosive_state_keep_their_precision():
    model, y = jdss.DLM([[1]], G=1.5, V=1, W=1, C0=1), np.zeros(200)
    smoothed = model.smooth(y)
    assert_gaussian(model.draw(y, 500)[:, -1], smoothed.mean[-1], smoothed.covariance[-1])


@LAYOUT
@pytest.mark.slow
def test_the_gradient_under_jit_and_vmap(layout, x64):
    model, y, _ = example(layout)
    both, direction = np.stack([y, y[::-1]]), example(layout, 1)[0]
    slopes = jax.jit(jax.vmap(jax.grad(jdss.DLM.log_likelihood), (None, 0)))(model, both)
    for i, name in [(i, name) for i in (0, 1) for name in vars(model)]:
        step = 1e-6 * getattr(direction, name)
        # A step may leave a singular variance slightly indefinite, which the constructor would refuse.
        up, down = (
            jdss.DLM.tree_unflatten(None, list((vars(model) | {name: getattr(model, name) + s}).values()))
            for s in (step, -step)
        )
        change = (up.log_likelihood(both[i]) - down.log_likelihood(both[i])) / 2
        assert (np.asarray(getattr(slopes, name))[i] * step).sum() == pytest.approx(
            change, rel=1e-5, abs=1e-13
        )


@pytest.mark.slow
def test_traced_keys_in_float32_and_lowering_for_a_gpu():
    model, y, _ = example("factors")
    draw = jax.jit(jax.vmap(lambda key: model.draw(y, 1, key)[0, -1]))
    keys, smoothed = jax.random.split(jax.random.key(0), 2000), model.smooth(y)
    draws = draw(keys)
    assert draws.dtype == np.float32
    assert_gaussian(draws, smoothed.mean[-1], smoothed.covariance[-1])
    assert jax.export.export(draw, platforms=["cuda"])(keys).out_avals[0].shape == (2000, 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"F": np.ones(2)}, r"F must have the shape \(m, n\)"),
        ({"G": np.eye(3)}, r"G must .* \(2, 2\).*not \(3, 3\): F has the shape \(3, 2\)"),
        ({"V": np.ones((9, 3))}, r"V must .* \(T, 1, 3\)"),
        ({"C0": np.ones((9, 2, 2))}, "C0 must be a number"),
        ({"m0": [1, 2, 3]}, "m0 must"),
        ({"W": np.ones((8, 1, 2))}, "W has 8, y has 9"),
        ({"y": np.ones(3)}, r"y must have the shape \(T, 3\).*X\[:, None, :\]"),
        ({"y": np.ones((0, 3))}, "at least one period"),
        ({"y": [[1, 2, np.inf]]}, "y must be finite, but is inf at row 0, column 2"),
        ({"y": [["a", 2, 3]]}, "y must hold numbers"),
        ({"G": np.nan}, "G must be finite"),
        ({"V": [1, -1, 1]}, "V is a variance.*negative"),
        ({"C0": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"C0": [[1e8, 2], [2, 1e-8]]}, "semidefinite"),
        ({"W": [np.eye(2), [[0, 1], [1, 0]]]}, "semidefinite, but is not at row 1"),
        ({"V": 0}, "no variance given earlier ones"),
    ],
)
def test_bad_input_is_named(changes, message):
    parts = dict(F=np.ones((3, 2)), G=1, V=1, W=1, C0=1, y=np.ones((9, 3))) | changes
    y = parts.pop("y")
    with pytest.raises(ValueError, match=message):
        jdss.DLM(**parts).log_likelihood(y)


@pytest.mark.slow
def test_the_examples_in_the_manual(manual):
    names = manual.run("dlm.md")
    assert names["best"].success
    assert abs(np.corrcoef(names["cycle"], names["table"]["gdp_growth"])[0, 1]) > 0.8
    assert np.all(np.abs(names["nowcast"] - names["actual"]) < 3 * names["deviation"])

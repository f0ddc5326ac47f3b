"""The mode against the prior's own density, differentiated by JAX, and against finite differences."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdss
from jdss.cli.main import main
from jdss.priors.process import SpikeSlabProcess

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.xdist_group("process_mode")]

# One shape throughout, so that the tests share their compiled programs.
T, Q, NOISE = 100, 12, 0.04
HYPER = dict(persistence=0.97, innovation=0.008, spike_variance=0.001, share=0.15)
LOOSE = SpikeSlabProcess(persistence=0.98, innovation=0.01, spike_variance=0.001, share=0.2)
NAMES = [f"x{j}" for j in range(1, Q)]


def simulate(seed):
    """After the intercept, one coefficient is always on and one fades out half way."""
    rng, beta = np.random.default_rng(seed), np.zeros((T, Q))
    beta[:, 1], beta[:, 2] = 0.7 + 0.2 * np.sin(np.arange(T) / 15), -np.clip(2 - np.arange(T) / 25, 0, 0.8)
    X = np.column_stack([np.ones(T), rng.normal(size=(T, Q - 1))])
    return (X * beta).sum(1) + rng.normal(0, NOISE**0.5, T), X, beta


def table(seed):
    y, X, _ = simulate(seed)
    return pd.DataFrame(X[:, 1:], pd.period_range("1990Q1", periods=T, freq="Q"), NAMES).assign(y=y)


def solve(y, X, spike="normal", **options):
    return jdss.process_mode(y, X, NOISE, spike=spike, exempt=[0], full_output=True, **HYPER | options)


def process_of(spike, **changes):
    return SpikeSlabProcess(spike=spike, **HYPER | changes).process(Q).always_on(np.arange(Q)[:, None] == 0)


@jax.jit
@jax.value_and_grad
def log_joint(beta, y, X, process):
    likelihood = jax.scipy.stats.norm.logpdf(y, (X * beta).sum(1), NOISE**0.5).sum()
    return likelihood + jnp.logaddexp(*process.path_parts(beta.T)).sum()


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("spike", ["normal", "laplace"])
@pytest.mark.parametrize(("seed", "spike_variance"), [(0, 0.001), (1, 1e-5), (2, 0.01)])
def test_it_climbs_to_a_local_mode_of_the_exact_posterior(spike, seed, spike_variance):
    (y, X, _), process = simulate(seed), process_of(spike, spike_variance=spike_variance)
    run = partial(solve, y, X, spike, spike_variance=spike_variance)
    mode, exact = run(), partial(log_joint, y=y, X=X, process=process)
    assert mode.converged and mode.steps > 2
    heights = [exact(run(max_steps=steps).coef)[0] for steps in range(1, mode.steps + 1)]
    assert np.diff(heights).min() > -1e-10 and heights[-1] > heights[0]
    assert_allclose(mode.log_posterior, heights[-1], rtol=1e-12)
    in_spike, in_slab = process.path_parts(mode.coef.T)
    assert_allclose(mode.inclusion.T, jax.nn.sigmoid(in_slab - in_spike), atol=1e-12)

    free = mode.coef != 0
    assert free.all() == (spike == "normal")
    assert np.abs(exact(mode.coef)[1][free]).max() < 1e-4
    for side in (-1, 1):  # at a kink, both ways lead down
        assert (side * exact(np.where(free, mode.coef, side * 1e-13))[1][~free] < 0).all()
    nudges = 1e-8 * np.eye(T * Q)[free.ravel()].reshape(-1, T, Q)
    slope = exact(mode.coef)[1]
    hessian = np.array([np.asarray(exact(mode.coef + nudge)[1] - slope)[free] for nudge in nudges]) / 1e-8
    assert np.linalg.eigvalsh(hessian).max() < 0


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("spike", ["normal", "laplace"])
@pytest.mark.slow
def test_gradients_match_finite_differences(spike):
    (y, X, _), rng = simulate(0), np.random.default_rng(1)
    weights, start = rng.normal(size=(2, T, Q)), solve(y, X, spike).coef
    given = dict(y=y, X=X, noise_variance=NOISE, **HYPER)

    def loss(given, initial=None):
        mode = jdss.process_mode(
            **given, spike=spike, exempt=[0], initial=initial, tolerance=1e-14, full_output=True
        )
        return (weights[0] * mode.coef + weights[1] * mode.inclusion).sum() + mode.log_posterior / 100

    # Under one spike through the search for a start, and under the other from given paths.
    gradient = jax.jit(jax.grad(loss))(given, start if spike == "laplace" else None)
    for name, value in given.items():
        step = 1e-5 * value * (rng.normal(size=value.shape) if np.ndim(value) else 10)
        up, down = (loss(given | {name: value + side * step}) for side in (1, -1))
        assert_allclose((gradient[name] * step).sum(), (up - down) / 2, rtol=1e-4, err_msg=name)


def test_jit_and_vmap_in_float32_agree_and_warn_of_a_bad_member():
    y, X, _ = map(np.array, zip(*map(simulate, range(3)), strict=True))
    batched = jax.jit(jax.vmap(partial(jdss.process_mode, exempt=[0], **HYPER)))
    coef = batched(y, X, np.full(3, NOISE))
    assert coef.dtype == np.float32
    assert_allclose(coef, [solve(*pair).coef for pair in zip(y, X, strict=True)], atol=1e-3)
    with pytest.warns(jdss.ConvergenceWarning):
        spoiled = np.array(batched(y, X, np.array([NOISE, np.nan, NOISE])))
        jax.effects_barrier()
    assert_array_equal(spoiled[::2], coef[::2])


def test_it_finds_the_spells_and_the_noise():
    beta, fits = simulate(0)[2], [jdss.fit_process_mode("y", table(seed), prior=LOOSE) for seed in range(20)]
    on = np.mean([fit.inclusion > 0.5 for fit in fits], 0)
    assert on[:, :2].min() == on[:35, 2].min() == 1
    assert on[65:, 2].mean() < 0.2 and on[:, 3:].mean() < 0.01
    assert np.mean([((fit.coef - beta) ** 2).sum().sum() for fit in fits]) < 0.05 * (beta**2).sum()
    # The paths drift less than the prior expects, which lowers the estimate. RSS / T is far lower still.
    estimates = np.array([fit.noise_variance for fit in fits])
    assert NOISE / 4 < np.median(estimates) < NOISE
    assert (estimates > 2 * np.array([((fit.design.y - fit.fitted) ** 2).mean() for fit in fits])).all()


@pytest.mark.parametrize("seed", range(8))
def test_units_do_not_matter_and_labels_carry_through(seed):
    data = table(seed)
    data.loc[data.index[40:44], "y"] = np.nan
    plain = jdss.fit_process_mode("y", data, exempt="x5")
    moved = data.assign(y=1e6 * data.y + 5e6, x1=data.x1 / 1e3 + 7)
    scaled = jdss.fit_process_mode("y ~ .", moved, exempt="x5")
    assert plain.coef.index.equals(data.index) and list(plain.coef) == ["intercept", *NAMES]
    assert (plain.inclusion[["intercept", "x5"]] == 1).all(axis=None)
    assert_allclose(scaled.coef.x1 / 1e9, plain.coef.x1, atol=1e-6)
    assert_allclose(scaled.fitted / 1e6 - 5, plain.fitted, atol=1e-6)
    assert_allclose(scaled.inclusion, plain.inclusion, atol=1e-5)
    assert_allclose(scaled.noise_variance / 1e12, plain.noise_variance, rtol=1e-5)
    given = jdss.fit_process_mode("y ~ .", moved, exempt="x5", noise_variance=scaled.noise_variance)
    assert_allclose(given.fitted, scaled.fitted, rtol=1e-6)


@pytest.mark.usefixtures("x64")
def test_a_gap_adds_nothing_to_the_likelihood():
    y, X, _ = simulate(0)
    gap, prior = np.arange(T) % 7 == 3, SpikeSlabProcess(**HYPER)
    fit = jdss.fit_process_mode(
        np.where(gap, np.nan, y), X[:, 1:], prior=prior, noise_variance=NOISE, standardize=False
    )
    slope = log_joint(fit.coef.to_numpy(), y, X * ~gap[:, None], process_of("normal"))[1]
    assert np.abs(slope).max() < 1e-4 and fit.noise_variance == NOISE


def test_data_without_noise_or_without_signal():
    _, X, beta = simulate(0)
    exact = jdss.fit_process_mode((X * beta).sum(1), X[:, 1:], prior=LOOSE)
    assert 0 < exact.noise_variance < NOISE / 4 and list(exact.summary().index) == ["intercept", "x1", "x2"]
    assert_array_equal(jdss.process_mode(np.zeros(T), X, 1.0), 0)


def test_a_search_cut_short_warns():
    with pytest.warns(jdss.ConvergenceWarning, match="max_steps"):
        assert not jdss.fit_process_mode("y", table(0), max_steps=1).converged
    with pytest.warns(jdss.ConvergenceWarning, match="max_steps"):
        jdss.process_mode(*simulate(0)[:2], NOISE, max_steps=1)


@pytest.mark.parametrize(
    "bad",
    [
        dict(noise_variance=0),
        dict(noise_variance=None),
        dict(persistence=1),
        dict(share=[0.1, 0.2]),
        dict(spike="cauchy"),
        dict(exempt=[Q]),
        dict(exempt=[True] * Q),
        dict(initial=np.zeros(Q)),
        dict(max_steps=0),
        dict(tolerance=-1),
    ],
)
def test_bad_input_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        jdss.process_mode(*simulate(0)[:2], **dict(noise_variance=1) | bad)


def test_the_command_writes_the_same_paths(tmp_path, capsys):
    table(0).to_csv(tmp_path / "data.csv", index_label="date")
    command = ["process-mode", str(tmp_path / "data.csv"), "--y", "y", "--out", str(tmp_path / "out")]
    assert main([*command, "--innovation", "0.005", "--exempt", "x7", "--noise-variance", "0.05"]) == 0
    assert "4 of 12 coefficients" in capsys.readouterr().out
    prior = SpikeSlabProcess(innovation=0.005)
    fit = jdss.fit_process_mode("y", table(0), prior=prior, exempt="x7", noise_variance=0.05)
    written = pd.read_csv(tmp_path / "out" / "paths.csv").set_index(["time", "predictor"])
    for column, frame in (("mode", fit.coef), ("inclusion", fit.inclusion)):
        assert_allclose(written[column].unstack()[frame.columns], frame, atol=1e-6)
    assert main([*command, "--share", "2"]) == 2
    assert "share" in capsys.readouterr().err


def test_the_manual_fits_its_table(manual):
    names = manual.run("process-mode.md")
    assert names["mode"].converged and names["mode"].coef.shape == (200, 13)

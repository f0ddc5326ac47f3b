from functools import partial

import jax
import numpy as np
import pytest

import jdss
from jdss.engine.devices import choose_devices
from jdss.engine.store import Store


def regression(periods=12, predictors=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(periods, predictors))
    return 2 * X[:, 0] + 0.3 * rng.normal(size=periods), X


@pytest.mark.parametrize(
    "options",
    [
        {},
        pytest.param({"prior": "nmig", "errors": "student-t"}, marks=pytest.mark.slow),
        pytest.param({"sampler": "gibbs"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_sweep_lowers_for_cuda(x64, options):
    job, keys = jdss.prepare(*regression(60, 100), **options), jax.random.split(jax.random.key(0), 4)
    states = jax.eval_shape(jax.vmap(jdss.initial_state, (0, None, None)), keys, job.model, job.data)

    def beta(keys, states):
        step = jax.vmap(partial(jdss.gibbs_step, platform="gpu"), (0, 0, None, None, None))
        return step(keys, jax.tree.unflatten(shape, states), *job)[0].paths.beta

    leaves, shape = jax.tree.flatten(states)
    lowered = jax.jit(beta).trace(keys, leaves).lower(lowering_platforms=("cuda",))
    assert lowered.out_info.shape == (4, 101, 60)
    assert "mosaic_gpu" in lowered.as_text() and "xla_cpu" not in lowered.as_text()


@pytest.mark.slow
def test_the_sweep_runs_as_a_blackjax_algorithm(x64):
    algorithm = jdss.as_algorithm(*jdss.prepare(*regression(), intercept=False, standardize=False))
    keys = jax.random.split(jax.random.key(0), 301)

    def step(state, key):
        state = algorithm.step(key, state)[0]
        return state, state.paths.beta

    start = algorithm.init(None, keys[0])
    start = jax.tree.map(lambda a: a.astype(a.dtype), start)
    draws = np.asarray(jax.lax.scan(step, start, keys[1:])[1])[100:].mean(2)
    assert (np.abs(draws.mean(0) - [2, 0, 0]) < 4 * draws.std(0) + 1e-3).all()
    assert draws[:, 0].std() < 0.5


def test_the_sweep_refuses_float32():
    job = jdss.prepare(*regression())
    with pytest.raises(ValueError, match="float64"):
        jdss.initial_state(jax.random.key(0), job.model, job.data)


def test_a_gpu_is_chosen_only_for_many_chains(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert choose_devices("auto", 4, 1) is None
    assert choose_devices("cpu", 4096, 4) is None
    assert choose_devices("auto", 4096, 4) == choose_devices("gpu", 1, 4) == jax.local_devices()
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    assert choose_devices("auto", 4096, 4) is None
    with pytest.raises(ValueError, match="no GPU"):
        choose_devices("gpu", 4, 4)


def test_thinning_keeps_every_second_draw_and_the_mean_relevance():
    store, numbers = Store(1, 6), np.arange(6.0).reshape(1, 6, 1)
    store.write(slice(0, 1), 0, {"beta": numbers, "relevance": numbers})
    store.length = 6
    store.halve()
    assert store.draws()["beta"].ravel().tolist() == [1, 3, 5]
    assert store.draws()["relevance"].ravel().tolist() == [0.5, 2.5, 4.5]

"""One joint draw of all coefficient paths, beside dynamax and statsmodels: python bench/paths.py."""

import timeit

import jax
import numpy as np
from common import print_machine
from dynamax.linear_gaussian_ssm import inference
from statsmodels.tsa.statespace.mlemodel import MLEModel
from threadpoolctl import threadpool_limits

from jdss.core.loops import CPU_COMPILER_OPTIONS, fusing
from jdss.core.statespace.diagonal import draw_paths, stationary

PERIODS, PERSISTENCE = 240, 0.98
INNOVATION = 1 - PERSISTENCE**2


def ours(y, X):
    model = jax.device_put(stationary(X, *np.outer([PERSISTENCE, INNOVATION], np.ones(X.shape[1]))))

    def fused_draw(*given):
        with fusing(True):
            return draw_paths(*given)

    draw = jax.jit(fused_draw, compiler_options=CPU_COMPILER_OPTIONS)
    key, y = jax.random.key(0), jax.device_put(y)
    return lambda: draw(key, model, y).block_until_ready()


def dynamax(y, X):
    identity = np.eye(X.shape[1])
    parameters = inference.make_lgssm_params(
        np.zeros(X.shape[1]), identity, PERSISTENCE * identity, INNOVATION * identity, X[:, None], np.eye(1)
    )
    draw, given = (
        jax.jit(inference.lgssm_posterior_sample),
        jax.device_put((jax.random.key(0), parameters, y[:, None])),
    )
    return lambda: draw(*given).block_until_ready()


def statsmodels(y, X):
    identity = np.eye(X.shape[1])
    model = MLEModel(y, k_states=X.shape[1], initialization="stationary")
    model["design"], model["obs_cov"], model["selection"] = X.T[None], np.eye(1), identity
    model["transition"], model["state_cov"] = PERSISTENCE * identity, INNOVATION * identity
    model.initialize_known(np.zeros(X.shape[1]), identity)
    return model.simulation_smoother(simulate_state=True, simulate_disturbance=False).simulate


def seconds(call):
    call()
    number = max(1, int(0.05 / timeit.timeit(call, number=1)))
    return min(timeit.repeat(call, number=number, repeat=7)) / number


print_machine()
jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)
with threadpool_limits(1):
    for predictors in 5, 100:
        y, X = rng.normal(size=PERIODS), rng.normal(size=(PERIODS, predictors))
        own = seconds(ours(y, X))
        ratios = ", ".join(
            f"{seconds(peer(y, X)) / own:.0f} times {peer.__name__}" for peer in (dynamax, statsmodels)
        )
        print(f"q = {predictors}: {own * 1e3:.3f} ms; {ratios}")

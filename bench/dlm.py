"""`jdss.DLM` against statsmodels and dynamax: CPU milliseconds a call, in float64, after compiling.

Run it on one core. Each library gets its best route: statsmodels the fastest of its conventional, univariate
and collapsed filters, with its steady-state shortcut on. dynamax takes no gaps, so it gets zeros there.
Names of libraries on the command line time those alone.
"""

import sys
import time
import warnings
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from common import print_machine
from statsmodels.tsa.statespace.simulation_smoother import SimulationSmoother

from jdss.dlm.api import DLM

DRAWS = 20


def trend(rng):
    """A local linear trend: T = 1,000, one response, two states."""
    model = DLM([[1, 0]], [[1, 1], [0, 1]], 1.0, [0.1, 0.01], 10.0)
    return model, rng.normal(size=(1000, 1)).cumsum(0)


def regression(rng):
    """Drifting coefficients: T = 500, one response, 50 states."""
    return DLM(rng.normal(size=(500, 1, 50)), 1.0, 1.0, np.full(50, 0.01), 1.0), rng.normal(size=(500, 1))


def dense(rng, m=20, n=30):
    """Full matrices: T = 500, 20 responses, 30 states, W of rank 10, a tenth of y missing."""
    G, noise, shocks = (
        np.linalg.qr(rng.normal(size=(n, n)))[0],
        rng.normal(size=(m, 2 * m)),
        rng.normal(size=(n, 10)),
    )
    model = DLM(rng.normal(size=(m, n)), 0.9 * G, noise @ noise.T / m, shocks @ shocks.T / 10, 1.0)
    return model, with_gaps(rng, m)


def factors(rng, m=100, n=8):
    """A factor model: T = 500, 100 responses, 8 states, a tenth of y missing."""
    G = 0.9 * np.linalg.qr(rng.normal(size=(n, n)))[0]
    return DLM(rng.normal(size=(m, n)), G, rng.uniform(0.5, 2, m), 1.0, 1.0), with_gaps(rng, m)


def with_gaps(rng, m):
    return np.where(rng.random((500, m)) < 0.1, np.nan, rng.normal(size=(500, m)))


def milliseconds(function):
    """The least of at least three runs, after one that compiles."""
    jax.block_until_ready(function())
    times = []
    while len(times) < 3 or (sum(times) < 0.3 and len(times) < 50):
        start = time.process_time()
        jax.block_until_ready(function())
        times.append(time.process_time() - start)
    return 1000 * min(times)


def in_full(model):
    """F, G, V and W as matrices, and the variance of the first period's states."""
    m, n = model.F.shape[-2:]
    parts = zip((model.G, model.V, model.W, model.C0), (n, m, n, n), strict=True)
    G, V, W, C0 = (part if part.ndim == 2 else part * np.eye(size) for part, size in parts)
    return model.F, G, V, W, G @ C0 @ G.T + W


def ours(model, y):
    gradient, on_device = jax.jit(jax.grad(DLM.log_likelihood)), jax.device_put((model, y))
    return {
        "likelihood": milliseconds(lambda: model.log_likelihood(y)),
        "gradient": milliseconds(lambda: gradient(*on_device)),
        "smoother": milliseconds(lambda: model.smooth(y)),
        "draws": milliseconds(lambda: model.draw(y, DRAWS)),
    }


def as_statsmodels(model, y):
    F, G, V, W, first = in_full(model)
    peer = SimulationSmoother(len(V), len(G), len(G))
    peer.bind(y.copy())
    peer["design"] = np.moveaxis(F, 0, -1) if F.ndim == 3 else F
    peer["transition"], peer["obs_cov"], peer["state_cov"], peer["selection"] = G, V, W, np.eye(len(G))
    peer.initialize_known(np.zeros(len(G)), first)
    return peer


def statsmodels(model, y):
    (m, n), best = model.F.shape[-2:], {}
    for route in ["filter_conventional", "filter_univariate"] + ["filter_collapsed"] * (m > n):
        peer = as_statsmodels(model, y)
        setattr(peer, route, True)
        np.testing.assert_allclose(peer.loglike(), model.log_likelihood(y), rtol=1e-7)
        simulator = peer.simulation_smoother(simulation_output=1)
        times = {
            "likelihood": milliseconds(peer.loglike),
            "smoother": milliseconds(partial(peer.smooth, smoother_output=3)),
            "draws": DRAWS * milliseconds(simulator.simulate),
        }
        best = {task: min(taken, best.get(task, np.inf)) for task, taken in times.items()}
    return best


def dynamax(model, y):
    from dynamax.linear_gaussian_ssm import inference

    F, G, V, W, first = map(jnp.asarray, in_full(model))
    V = jnp.diag(V) if model.V.ndim == 1 else V
    y, keys = jnp.nan_to_num(y), jax.random.split(jax.random.key(0), DRAWS)
    parameters = inference.make_lgssm_params(jnp.zeros(len(G)), first, G, W, F, V)

    def likelihood(parameters, y):
        return inference.lgssm_filter(parameters, y).marginal_loglik

    def draws(parameters, y):
        return jax.vmap(lambda key: inference.lgssm_posterior_sample(key, parameters, y))(keys)

    np.testing.assert_allclose(likelihood(parameters, y), model.log_likelihood(y), rtol=1e-5)
    tasks = dict(
        likelihood=likelihood, gradient=jax.grad(likelihood), smoother=inference.lgssm_smoother, draws=draws
    )
    return {task: milliseconds(partial(jax.jit(function), parameters, y)) for task, function in tasks.items()}


def rounding():
    """The largest error in a smoothed covariance of a static regression, as a share of the largest entry."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 4)), rng.normal(size=(200, 1))
    for vague in 1e2, 1e6, 1e8, 1e10:
        model, exact = DLM(X[:, None], 1, 1, 0, vague), np.linalg.inv(X.T @ X + np.eye(4) / vague)
        found = model.smooth(y).covariance, as_statsmodels(model, y).smooth().smoothed_state_cov.T
        errors = (np.abs(covariance - exact).max() / exact.max() for covariance in found)
        print("C0 = {:.0e}: error of jdss {:.0e}, of statsmodels {:.0e}".format(vague, *errors))


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    warnings.filterwarnings("ignore", "The univariate filtering approach")
    print_machine()
    rounding()
    libraries = {"jdss": ours, "statsmodels": statsmodels, "dynamax": dynamax}
    for case in trend, regression, dense, factors:
        print(case.__doc__)
        for name in sys.argv[1:] or libraries:
            times = libraries[name](*case(np.random.default_rng(0)))
            print(
                f"  {name:12}", "  ".join(f"{task} {taken:.2f}" for task, taken in times.items()), flush=True
            )

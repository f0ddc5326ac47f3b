"""Geweke's joint-distribution test, for any model that can simulate itself.

Each replicate starts from the prior, then alternates between simulating y and one sweep. An exact sweep
leaves the joint law of parameters and data unchanged, so every statistic has the same mean at the end as at
the start. The replicates are independent, which makes each z-score standard normal with no allowance for
autocorrelation.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy import stats

from jdss.core.data import Data
from jdss.core.loops import CPU_COMPILER_OPTIONS, each, for_gpu, fusing
from jdss.engine.step import State, sweep

FALSE_ALARMS = 1e-5  # for one test, over all its statistics
PERIODS, PREDICTORS, GAP = 7, 3, 4
_WIDE = {
    "level_variance",
    "drift_variance",
    "variance",
    "shape",
    "threshold",
    "latent_variance",
    "innovation",
}


def predictors():
    """Unlike in size, the first two strongly correlated, so that swaps are offered and taken unevenly."""
    X = np.random.default_rng(0).normal(size=(PREDICTORS, PERIODS))
    X[1] = 0.9 * X[0] + 0.3 * X[1]
    return X * np.array([[1.0], [1.6], [0.7]])


def statistics(model, state, data):
    """Bounded functions of the parameters, and of the parameters with the data."""
    beta = state.paths.beta
    values = model.prior.record(state.paths) | model.noise.record(state.noise)
    values = {name: jnp.asarray(value, float) for name, value in values.items()}
    residual = model.noise.independent(state.noise, data).residual(beta) * jnp.exp(
        -state.noise.log_variance() / 2
    )
    values |= {"beta": beta, "size": jnp.abs(beta), "step": jnp.abs(jnp.diff(beta)), "misfit": residual**2}
    values |= {"pairs": beta * jnp.roll(beta, 1, 0), "mean misfit": jnp.mean(residual**2)}
    if "level" in values:
        k, on = values["deviating"], state.paths.parts.levels.on
        deviation = beta - values["level"][:, None]
        values |= {"level on": on, "levels on": on.sum(), "both parts": on * k.max(1)}
        values |= {"neighbours on": on & jnp.roll(on, 1), "anchored and on": values["anchored"] * k.max(1)}
        values["level and deviation"] = values["level"] * deviation.mean(1)
        values["intercept's load"] = deviation[0] @ deviation[1:].T * values["anchored"][1:]
    if "autocorrelation" in values:
        errors = data.residual(beta)
        values["correlated"] = values["autocorrelation"] != 0
        values["echo"] = values["autocorrelation"] * errors * jnp.roll(errors, 1)
    if "switching" in values:
        k, static = values.get("deviating", values["in_slab"]), values["persistence"] == 1
        values |= {"never": k.max(1), "always": k.min(1), "switches": jnp.abs(jnp.diff(k)).sum(1)}
        values |= {"static": static, "static and on": static * k.mean(1), "number on": k.max(1).sum()}
        values["slab when on"] = jnp.log(values["slab_variance"]) * k.mean(1)
        values["drift"] = jnp.log(values["typical_drift"] + 1e-9) * (1 + values["persistence"])
        values["spike"] = jnp.log(values["spike_variance"] / values["scale"]) / 4
    values |= {f"log {name}": jnp.log(values[name] + 1e-9) / 3 for name in _WIDE & values.keys()}
    bounded = {name: jnp.arctan(value) for name, value in values.items()}
    return bounded | {f"{name}, squared": value**2 for name, value in bounded.items()}


def _experiment(key, model, X, observed, tuning, sweeps, replicates, gpu_loops):
    def with_new_response(key, state):
        noise = jnp.exp(state.noise.log_variance() / 2) * jax.random.normal(key, observed.shape)
        if not model.noise.serial:
            return Data((X * state.paths.beta).sum(0) + noise, X, observed)
        y, beta, rho, last = [], state.paths.beta, state.noise.autocorrelation, None
        for t in range(PERIODS):
            weight = 0.0 if last is None else rho ** (t - last)
            carried = 0.0 if last is None else weight * (y[last] - X[:, last] @ beta[:, t])
            y.append(X[:, t] @ beta[:, t] + carried + noise[t] * jnp.sqrt((1 - weight**2) / (1 - rho**2)))
            last = last if t == GAP else t
        return Data(jnp.stack(y), X, observed)

    def replicate(key):
        keys = jax.random.split(key, 4)
        state = State(model.prior.simulate(keys[0], PERIODS), model.noise.simulate(keys[1], PERIODS))

        def step(i, carry):
            pair = jax.random.split(jax.random.fold_in(keys[2], i))
            data = with_new_response(pair[0], carry[0])
            return sweep(pair[1], carry[0], model, data, tuning)[0], data

        start = state, with_new_response(keys[3], state)
        return statistics(model, *start), statistics(model, *lax.fori_loop(0, sweeps, step, start))

    with fusing(not gpu_loops), for_gpu(gpu_loops):
        return each(replicate, jax.random.split(key, replicates))


def _jit(function):
    return jax.jit(function, static_argnums=(6, 7), compiler_options=CPU_COMPILER_OPTIONS)


_compiled = _jit(_experiment)


def departures(model, tuning, *, sweeps=12, replicates=6000, gpu_loops=False, fresh=False):
    """The statistics whose mean moved by more than chance allows, with their z-scores.

    `fresh` traces again, so that a planted error is compiled in.
    """
    experiment = _jit(partial(_experiment)) if fresh else _compiled
    observed = np.arange(PERIODS) != GAP
    with jax.enable_x64(True):
        given = jax.random.key(1), model, predictors(), observed, tuning, sweeps, replicates, gpu_loops
        before, after = jax.tree.map(np.asarray, experiment(*given))
    changes = {name: (after[name] - before[name]).reshape(replicates, -1) for name in before}
    assert all(np.isfinite(change).all() for change in changes.values())
    assert (changes["beta"] != 0).mean() > 0.5, "the sweep must move"
    changes |= {f"{name}, pooled": change.mean(1, keepdims=True) for name, change in changes.items()}
    limit = stats.norm.isf(FALSE_ALARMS / 2 / sum(change.shape[1] for change in changes.values()))
    scores = {n: np.abs(c.mean(0) / (c.std(0) + 1e-12)).max() * replicates**0.5 for n, c in changes.items()}
    return {name: round(float(z), 1) for name, z in scores.items() if z > limit}

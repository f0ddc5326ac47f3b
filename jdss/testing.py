"""Checks of a prior's sampler: that it is exact, and that it moves.

The first is Geweke's joint-distribution test. Each replicate starts from the prior, then alternates between
simulating y and one sweep. An exact sweep leaves the joint law of parameters and data unchanged, so every
statistic has the same mean at the end as at the start. The replicates are independent, which makes each
z-score standard normal with no allowance for autocorrelation.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, PRNGKeyArray
from scipy.special import ndtri

from jdss.core.data import Data
from jdss.core.distributions.families import Gamma, InverseGamma
from jdss.core.loops import CPU_COMPILER_OPTIONS, each, for_gpu, fusing
from jdss.core.warnings import ConvergenceWarning
from jdss.engine.devices import working_on
from jdss.engine.step import Model, State, completed, sweep
from jdss.noise.model import Noise
from jdss.noise.spec import ConstantVolatility
from jdss.priors.interface import Prior
from jdss.regression.api import fit
from jdss.regression.model import model_part

type Statistics = Callable[[Model, State, Data], dict[str, Array]]

FALSE_ALARMS = 1e-5  # for one test, over all its statistics
PERIODS, PREDICTORS, GAP = 7, 3, 4
NOISE = Noise(ConstantVolatility(InverseGamma(3.0, 1.0), Gamma(4.0, 3.0)).build())


def check_sampler(
    prior: Prior | str, *, roles: bool = False, sweeps: int = 6, replicates: int = 4000
) -> None:
    """Test that a prior's sweep leaves its posterior invariant. An exact one fails once in 100,000 times.

    Args:
        prior: An object or a registered name. Its `tamed()` form is tested.
        roles: Whether to make one predictor exempt and one constant.
        sweeps: Of each replicate. More of these, or of `replicates`, find smaller errors.
        replicates: The independent runs.

    Raises:
        AssertionError: With the z-score of each statistic that moved by more than chance allows.
    """
    model = Model(model_part("prior", prior).tamed().build(*np.eye(2, PREDICTORS, dtype=bool) & roles), NOISE)
    tuning = model.prior.first_tuning(Data(np.sin(np.arange(PERIODS)), predictors(), _observed()))
    if found := departures(model, tuning, sweeps=sweeps, replicates=replicates):
        raise AssertionError(f"the sweep does not keep the joint distribution; z-scores: {found}")


def minimum_ess(prior: Prior | str, *, draws: int = 1000, seed: int = 0) -> float:
    """The fewest effective draws of any coefficient in any period, in two chains of so many sweeps.

    The data are 40 periods of an intercept, a strong effect and a weak one, with the default noise.
    """
    *X, noise = np.random.default_rng(seed).normal(size=(3, 40))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = fit(
            3 * X[0] + X[1] / 3 + noise,
            np.transpose(X),
            prior=prior,
            chains=2,
            draws=draws,
            seed=seed,
            progress=False,
        )
    return float(fitted.ess.min(axis=None))


def predictors() -> np.ndarray:
    """Unlike in size, the first two strongly correlated, so that swaps are offered and taken unevenly."""
    X = np.random.default_rng(0).normal(size=(PREDICTORS, PERIODS))
    X[1] = 0.9 * X[0] + 0.3 * X[1]
    return X * np.array([[1.0], [1.6], [0.7]])


def statistics(model: Model, state: State, data: Data) -> dict[str, Array]:
    """All that a draw records, and functions of the coefficients with the data."""
    beta, recorded = state.paths.beta, model.prior.record(state.paths) | model.noise.record(state.noise)
    values = {name: jnp.asarray(value, float) for name, value in recorded.items()}
    values |= {f"log {name}": jnp.log(jnp.abs(value) + 1e-9) / 3 for name, value in values.items()}
    values |= {name: a for name, a in (("shocks", state.shocks), ("latent", state.latent)) if a is not None}
    data = completed(model, state, data)
    misfit = model.noise.independent(state.noise, data).residual(beta) ** 2 * jnp.exp(
        -state.noise.log_variance()
    )
    values |= {"beta": beta, "size": jnp.abs(beta), "step": jnp.abs(jnp.diff(beta)), "misfit": misfit}
    return values | {"pairs": beta * jnp.roll(beta, 1, 0), "mean misfit": misfit.mean()}


def departures(
    model: Model,
    tuning: Any,
    *,
    watch: Statistics = statistics,
    sweeps: int = 12,
    replicates: int = 6000,
    gpu_loops: bool = False,
    fresh: bool = False,
) -> dict[str, float]:
    """The statistics whose mean moved by more than chance allows, with their z-scores.

    Args:
        model: A prior built for three predictors, and a noise.
        tuning: As the prior's `first_tuning` gives it.
        watch: The statistics. They are bounded before they are compared.
        gpu_loops: Whether to run the form of the sweep that a GPU does.
        fresh: Whether to trace again, so that a change to a class is compiled in.
    """
    experiment = _compile(partial(_experiment)) if fresh else _compiled
    with working_on():
        given = (
            jax.random.key(1),
            model,
            predictors(),
            _observed(),
            tuning,
            sweeps,
            replicates,
            gpu_loops,
            watch,
        )
        before, after = jax.tree.map(np.asarray, experiment(*given))
    changes = {name: (after[name] - before[name]).reshape(replicates, -1) for name in before}
    if lost := [name for name, change in changes.items() if not np.isfinite(change).all()]:
        raise AssertionError(f"{lost[0]} is not finite: mend the sweep, or give the prior lighter tails")
    if (changes["beta"] != 0).mean() < 0.5:
        raise AssertionError("the sweep hardly moves the coefficients")
    changes |= {f"{name}, pooled": change.mean(1, keepdims=True) for name, change in changes.items()}
    limit = -ndtri(FALSE_ALARMS / 2 / sum(change.shape[1] for change in changes.values()))
    scores = {n: np.abs(c.mean(0) / (c.std(0) + 1e-12)).max() * replicates**0.5 for n, c in changes.items()}
    return {name: round(float(z), 1) for name, z in scores.items() if z > limit}


def _observed() -> np.ndarray:
    return np.arange(PERIODS) != GAP


def _respond(key: PRNGKeyArray, state: State, X: Array, observed: Array) -> Data:
    """From the model's definition, period by period, and not by the sampler's own code."""
    noise = jnp.exp(state.noise.log_variance() / 2) * jax.random.normal(key, observed.shape)
    beta, rho = state.paths.beta, state.noise.autocorrelation
    if rho is None:
        return Data((X * beta).sum(0) + noise, X, observed)
    y = [X[:, 0] @ beta[:, 0] + noise[0] / jnp.sqrt(1 - rho**2)]
    for t in range(1, PERIODS):
        last = t - 1 - (t - 1 == GAP)
        weight = rho ** (t - last)
        carried = weight * (y[last] - X[:, last] @ beta[:, t])
        y.append(X[:, t] @ beta[:, t] + carried + noise[t] * jnp.sqrt((1 - weight**2) / (1 - rho**2)))
    return Data(jnp.stack(y), X, observed)


def _experiment(
    key: PRNGKeyArray,
    model: Model,
    X: Array,
    observed: Array,
    tuning: Any,
    sweeps: int,
    replicates: int,
    gpu_loops: bool,
    watch: Statistics,
) -> tuple[dict[str, Array], dict[str, Array]]:
    def bounded(state: State, data: Data) -> dict[str, Array]:
        values = {name: jnp.arctan(1.0 * value) for name, value in watch(model, state, data).items()}
        return values | {f"{name}, squared": value**2 for name, value in values.items()}

    def respond(key: PRNGKeyArray, state: State) -> tuple[State, Data]:
        y = _respond(key, state, completed(model, state, Data(X[0], X, observed)).X, observed).y
        if model.family.binary:
            return state._replace(latent=y * observed), Data(jnp.sign(y), X, observed)
        return state, Data(y, X, observed)

    def replicate(key: PRNGKeyArray) -> tuple[dict[str, Array], dict[str, Array]]:
        keys = jax.random.split(key, 4)
        state = State(model.prior.simulate(keys[0], PERIODS), model.noise.simulate(keys[1], PERIODS))
        if model.cells is not None:
            state = state._replace(shocks=jax.random.normal(jax.random.fold_in(key, 4), model.cells.sd.shape))

        def step(i: Array, carry: tuple[State, Data]) -> tuple[State, Data]:
            pair = jax.random.split(jax.random.fold_in(keys[2], i))
            state, data = respond(pair[0], carry[0])
            return sweep(pair[1], state, model, data, tuning)[0], data

        start = respond(keys[3], state)
        return bounded(*start), bounded(*lax.fori_loop(0, sweeps, step, start))

    with fusing(not gpu_loops), for_gpu(gpu_loops):
        return each(replicate, jax.random.split(key, replicates))


_compile = partial(jax.jit, static_argnums=(6, 7, 8), compiler_options=CPU_COMPILER_OPTIONS)
_compiled = _compile(_experiment)

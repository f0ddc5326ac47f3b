"""One sweep of the sampler, for any prior and any noise."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data
from jdss.core.loops import for_gpu
from jdss.noise.model import Noise, NoiseState
from jdss.noise.unseen import Cells, draw_index
from jdss.priors.interface import PathPrior

if TYPE_CHECKING:
    from blackjax.base import SamplingAlgorithm


@jax.tree_util.register_static
@dataclass(frozen=True, order=True)
class DrawType:
    """The floating-point type in which draws of the coefficients are stored."""

    bits: int = 32


@jax.tree_util.register_static
@dataclass(frozen=True)
class Family:
    binary: bool = False  # if so, `Data.y` gives only the sign of a normal index


class Model(NamedTuple):
    prior: PathPrior
    noise: Noise
    stored: DrawType = DrawType()
    extent: Any = None  # the real predictors and periods, where there is padding
    cells: Cells | None = None
    family: Family = Family()


class State(NamedTuple):
    paths: Any  # the prior's own state; `paths.beta` is predictor by time
    noise: NoiseState
    shocks: Any = None  # of the model's cells
    latent: Any = None  # the index behind a binary response


def initial_state(key: PRNGKeyArray, model: Model, data: Data) -> State:
    """A random start for one chain."""
    require_float64()
    keys = jax.random.split(key)
    paths = model.prior.start(keys[0], len(data.y))
    shocks = None if model.cells is None else jnp.zeros(np.shape(model.cells.sd))
    latent = jnp.asarray(data.y) if model.family.binary else None
    return State(paths, model.noise.start(keys[1], data, paths.beta), shocks, latent)


def completed(model: Model, state: State, data: Data) -> Data:
    """With the state's draws of what was not observed."""
    X = data.X if model.cells is None else model.cells.filled(data.X, state.shocks)
    return Data(data.y if state.latent is None else state.latent, X, data.observed)


def sweep(
    key: PRNGKeyArray, state: State, model: Model, data: Data, tuning: Any
) -> tuple[State, dict[str, Array]]:
    keys, given, data = jax.random.split(key), data, completed(model, state, data)
    view = model.noise.view(state.noise, data)
    independent = model.noise.independent(state.noise, data)
    paths, shift, info = model.prior.update(keys[0], state.paths, independent, view, tuning)
    noise, residual = model.noise.update(keys[1], state.noise, shift, data, paths.beta)
    shocks, latent = state[2:]
    if latent is not None:
        mean = jnp.where(data.observed, data.y - data.residual(paths.beta), 0.0)
        latent = data.observed * draw_index(jax.random.fold_in(key, 2), mean, given.y > 0)
        given = given._replace(y=latent)
    if model.cells is not None:
        errors = jnp.exp(noise.log_variance()), noise.autocorrelation
        shocks = model.cells.update(jax.random.fold_in(key, 3), shocks, given, paths.beta, *errors)
    return State(paths, noise, shocks, latent), info | {"residual": residual}


@partial(jax.jit, static_argnames="platform")
def gibbs_step(
    key: PRNGKeyArray, state: State, model: Model, data: Data, tuning: Any, platform: str | None = None
) -> tuple[State, dict[str, Array]]:
    """One sweep that leaves the posterior invariant: the next state, and statistics of the sweep.

    It is pure, so it works under `jit`, `vmap` and `scan`. Call it with float64 enabled.
    `platform`, "cpu" or "gpu", shapes the loops for that device; by default JAX's default device.
    """
    require_float64()
    with for_gpu((platform or jax.default_backend()) != "cpu"):
        return sweep(key, state, model, data, tuning)


def as_algorithm(model: Model, data: Data, tuning: Any) -> "SamplingAlgorithm":
    """The sweep with blackjax's interface: `init(None, key)`, then `step(key, state)`."""
    from blackjax.base import SamplingAlgorithm  # importing it runs an operation on the default device

    def init(position: State | None, rng_key: PRNGKeyArray | None = None) -> State:
        if position is not None:
            return position
        if rng_key is None:
            raise ValueError("init needs a state to start from, or a key to draw one")
        return initial_state(rng_key, model, data)

    return SamplingAlgorithm(init, lambda rng_key, state: gibbs_step(rng_key, state, model, data, tuning))


def require_float64() -> None:
    if not jax.enable_x64.value:
        raise ValueError("the sampler needs float64: call it inside `with jax.enable_x64(True):`")

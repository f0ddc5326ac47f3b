"""One sweep of the sampler, for any prior and any noise."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data
from jdss.core.loops import for_gpu
from jdss.noise.model import Noise, NoiseState
from jdss.priors.interface import PathPrior

if TYPE_CHECKING:
    from blackjax.base import SamplingAlgorithm


@jax.tree_util.register_static
@dataclass(frozen=True, order=True)
class DrawType:
    """The floating-point type in which draws of the coefficients are stored."""

    bits: int = 32


class Model(NamedTuple):
    prior: PathPrior
    noise: Noise
    stored: DrawType = DrawType()
    extent: Any = None  # the real predictors and periods, where there is padding


class State(NamedTuple):
    paths: Any  # the prior's own state; `paths.beta` is predictor by time
    noise: NoiseState


def initial_state(key: PRNGKeyArray, model: Model, data: Data) -> State:
    """A random start for one chain."""
    require_float64()
    keys = jax.random.split(key)
    paths = model.prior.start(keys[0], len(data.y))
    return State(paths, model.noise.start(keys[1], data, paths.beta))


def sweep(
    key: PRNGKeyArray, state: State, model: Model, data: Data, tuning: Any
) -> tuple[State, dict[str, Array]]:
    keys = jax.random.split(key)
    view = model.noise.view(state.noise, data)
    independent = model.noise.independent(state.noise, data)
    paths, shift, info = model.prior.update(keys[0], state.paths, independent, view, tuning)
    noise, residual = model.noise.update(keys[1], state.noise, shift, data, paths.beta)
    return State(paths, noise), info | {"residual": residual}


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

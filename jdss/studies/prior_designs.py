"""Regressions whose coefficients are a draw from a prior."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jdss.core.distributions.families import Gamma
from jdss.engine.devices import working_on
from jdss.priors.interface import Prior
from jdss.priors.rowwise.prior import SIZEABLE, RowwisePrior

# Below this shape, the middle 90% of a gamma law spans more than 13 powers of ten.
_VAGUE_SHAPE = 0.1


def require_informative(prior: Prior) -> None:
    """Refuse a hyperprior that is there to let the data speak, and describes no plausible coefficient."""
    for name in "level_rate", "drift_rate":
        rate = getattr(prior, name, None)
        if isinstance(rate, Gamma) and rate.shape < _VAGUE_SHAPE:
            raise ValueError(
                f"the prior of {name}, Gamma({rate.shape:g}, {rate.rate:g}), is too vague to draw from, "
                "since it gives coefficients of astronomical size: set level_rate and drift_rate, "
                "for instance to 2 and 200"
            )


@partial(jax.jit, static_argnames="periods", compiler_options={"xla_backend_optimization_level": 0})
def _paths(key: PRNGKeyArray, prior: Any, periods: int) -> tuple[Array, Array | None]:
    state = prior.simulate(key, periods)
    return state.beta, prior.indicators(state) if isinstance(prior, RowwisePrior) else getattr(
        state, "in_slab", None
    )


def prior_paths(
    rng: np.random.Generator, prior: Prior, periods: int, predictors: int, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """β, time by predictor, and where it is on; without indicators, where it is sizeable beside `noise`."""
    nobody = np.zeros(predictors, bool)
    with working_on():
        words = jnp.asarray(rng.integers(2**32, size=2, dtype=np.uint32))
        key = jax.random.wrap_key_data(words, impl="threefry2x32")
        beta, on = jax.tree.map(lambda a: np.array(a).T, _paths(key, prior.build(nobody, nobody), periods))
    if not np.isfinite(beta).all():
        raise ValueError("a coefficient drawn from this prior overflowed: make its hyperpriors less vague")
    return beta, np.abs(beta) > SIZEABLE * noise if on is None else on.astype(bool)

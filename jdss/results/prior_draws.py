"""Draws of the coefficients from their prior, for the prior odds in a Bayes factor."""

from typing import Any

import jax
import numpy as np
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.loops import CPU_COMPILER_OPTIONS
from jdss.core.programs import program
from jdss.data.scaling import Scaling
from jdss.engine.devices import working_on

_FEWEST, _MOST = 4000, 100_000
_WORK, _BATCH = 20_000_000, 200_000  # in cells; a predictor's own parameters count as ten periods


@program("periods", "batch", "batches", options=CPU_COMPILER_OPTIONS)
def _simulate(key: PRNGKeyArray, prior: Any, period: Array, periods: int, batch: int, batches: int) -> Array:
    one = jax.vmap(lambda key: prior.simulate(key, periods).beta[:, period])
    return lax.map(one, jax.random.split(key, (batches, batch)))


def prior_draws(prior: Any, scaling: Scaling, periods: int, period: int, seed: int) -> np.ndarray:
    """Draw by predictor, at one period and in the user's units. A small model gets more draws."""
    cells = len(scaling.x_unit) * (periods + 10)
    count, batch = int(np.clip(_WORK // cells, _FEWEST, _MOST)), max(1, _BATCH // cells)
    with working_on():
        beta = np.array(
            _simulate(
                jax.random.key(seed % 2**63),
                prior,
                period,
                periods=periods,
                batch=batch,
                batches=-(-count // batch),
            )
        )
    beta = beta.reshape(-1, len(scaling.x_unit))
    scaling.restore_coefficients(beta[..., None])
    return beta

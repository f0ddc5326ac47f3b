"""Stored draws, with their coefficients and noise simulated forward. Each such draw is a *future*."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jdss.core.programs import program
from jdss.core.statespace.diagonal import Diagonal
from jdss.data.scaling import Scaling
from jdss.engine.chunk import Arrays, Job
from jdss.engine.devices import working_on
from jdss.engine.padding import dimensions, filled
from jdss.engine.step import Model
from jdss.engine.store import evenly
from jdss.noise.outliers import mean_inflation
from jdss.priors.interface import Foresees, Levelled
from jdss.regression.filtering import about_levels, carried_forward
from jdss.regression.forecast import padded_horizon

BATCH = 100  # futures simulated in one call


class Futures(NamedTuple):
    """Of one regression, by future and step."""

    coefficients: np.ndarray  # with the predictor last
    variance: np.ndarray  # of the error
    mixed_variance: np.ndarray  # of the error, given the inflation that makes it Student's t
    in_slab: Any = None  # with the predictor last, if it was asked for


def last_period(draws: Arrays) -> Arrays:
    """The draws along one axis, cut to their last period."""
    return {n: np.concatenate(a[..., -1:] if "time" in dimensions(n, a) else a) for n, a in draws.items()}


def simulate_futures(
    job: Job,
    scaling: Scaling,
    last: Arrays,
    steps: int,
    count: int,
    seed: Sequence[int],
    indicators: bool = False,
) -> Futures:
    """From draws as `last_period` gives them, spread evenly. `indicators` need a prior that `Foresees`."""
    horizon, size, stored = padded_horizon(steps), len(scaling.x_unit), last["beta"].dtype
    last = filled(scaling.reduce(last), len(job.data.X))
    picks = evenly(len(last["beta"]), count)
    words, parts = np.random.SeedSequence(seed).generate_state(2), []
    with working_on():
        model = jax.device_put(job.model)
        for start in range(0, count, BATCH):
            numbers = np.minimum(np.arange(start, start + BATCH), count - 1)
            batch = {name: array[picks[numbers]] for name, array in last.items()}
            results = _ahead(words, numbers, batch, model, horizon=horizon, indicators=indicators)
            beta, variance, mixed, *on = (np.array(a)[: count - start, ..., :steps] for a in results)
            scaling.restore_coefficients(beta := beta[:, :size])
            variances = variance * scaling.y_unit**2, mixed * scaling.y_unit**2
            parts.append([beta.mT.astype(stored), *variances, *(a[:, :size].mT for a in on)])
    return Futures(*map(np.concatenate, zip(*parts, strict=True)))


@program("horizon", "indicators", options={"xla_backend_optimization_level": 1})
def _ahead(
    words: Array, numbers: Array, draws: Arrays, model: Model, horizon: int, indicators: bool
) -> tuple[Array, ...]:
    def one(number: Array, draw: Arrays) -> tuple[Array, ...]:
        key = jax.random.fold_in(jax.random.wrap_key_data(words, impl="threefry2x32"), number)
        keys = jax.random.split(key, 3)
        beta = model.prior.outlook(keys[0], draw, horizon)
        if isinstance(beta, Diagonal | Levelled):
            law = about_levels(beta, draw["beta"].T)
            beta = law.coefficients(carried_forward(keys[1], law, draw["beta"].T))
        scale, mixed = (
            noise.outlook(keys[2], draw, 1, horizon)[1:]
            for noise in (model.noise._replace(tails=None), model.noise)
        )
        on = [cast(Foresees, model.prior).foresee(keys[0], draw, horizon)] if indicators else []
        return jnp.transpose(beta[1:]), scale * tail_inflation(draw), mixed, *on

    return jax.vmap(one)(numbers, draws)


def tail_inflation(draws: Arrays) -> np.ndarray | float:
    """The variance of an error over its squared scale: ν / (ν − 2) for Student's t."""
    if "outlier_rate" in draws:
        return mean_inflation(draws)
    return 1 + 2 / (draws["degrees_of_freedom"] - 2) if "degrees_of_freedom" in draws else 1.0

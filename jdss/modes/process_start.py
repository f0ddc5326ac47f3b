"""Where to start the search for the spike-and-slab process's mode, and an estimate of the noise variance.

Almost any pattern of spells holds a local mode, and their heights mislead: a narrow spike is tall, whatever
its mass. So the pattern is chosen with the paths integrated out, by a greedy search that counts the spike as
zero. Each round fits the present spells jointly, finds every predictor's likeliest spells given the rest,
and admits the best newcomer. Where the predictors are few, it starts from all of them, or else from none.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.stats import norm
from jaxtyping import Array

from jdss.core.loops import each, fused, fusing, recur
from jdss.core.statespace.diagonal import Paths, Series
from jdss.core.statespace.scalar import Dynamics, observe
from jdss.modes.path_equations import Curvature
from jdss.priors.process import Process

PATIENCE = 20  # rounds without a new high in the number of predictors
SETTLED = 0.01  # the relative change in the noise variance
FEW = 0.1  # predictors for each observation
ACCURACY = 1e-3
LEAST_NOISE = 1e-6  # as a share of the mean of y²


class _Round(NamedTuple):
    beta: Paths
    noise_variance: Array
    on: Array
    most: Array
    idle: Array
    settled: Array


def find_start(y: Series, X: Paths, observed: Array, process: Process) -> tuple[Paths, Array]:
    """Paths, and the noise variance of highest marginal likelihood given their spells.

    That is RSS over the residual degrees of freedom, which unlike RSS / T does not vanish as the paths come
    to fit the data. One more pseudo-observation, the leave-one-out error, keeps it away from zero.
    """
    exempt, count = jnp.broadcast_to(process.logit_share == jnp.inf, X.shape[1:]), observed.sum()
    total = jnp.where(y.any(), y @ y / count, 1.0)
    slab, probe = _slab_curvature(X, process), observed * _signs(len(y)).astype(y.dtype)

    def advance(last: _Round) -> _Round:
        scale = lax.rsqrt(last.noise_variance)
        system = slab._replace(X=X * scale).on(last.on)

        def fit(series: Series) -> tuple[Paths, Series]:
            beta = system.solve(
                system.X * (series * scale)[:, None], ACCURACY, 1 / process.stationary_variance
            )
            return beta, series - (X * beta).sum(1)

        (beta, _), (residual, leftover) = each(fit, jnp.stack([y, probe]))
        freedom = jnp.maximum(probe @ leftover, 1.0)
        errors = residual * (count / freedom)
        error_variance = jnp.maximum(errors @ errors / count, LEAST_NOISE * total)
        noise_variance = jnp.maximum(
            (residual @ residual + error_variance) / (freedom + 1), LEAST_NOISE * total
        )

        scale = lax.rsqrt(error_variance)
        with fusing(True):
            on, evidence = fused(_likeliest_spells, (X * beta + errors[:, None]) * scale, X * scale, process)
        member = last.on.any(0)
        best = jnp.arange(len(member)) == jnp.argmax(jnp.where(member, -jnp.inf, evidence))
        on = on & (member | best) | exempt
        size = on.any(0).sum()
        idle = jnp.where(size > last.most, 0, last.idle + 1)
        steady = jnp.abs(noise_variance / last.noise_variance - 1) < SETTLED
        settled = steady & (on.any(0) == member).all() & (last.idle > 0)
        return _Round(beta, noise_variance, on, jnp.maximum(size, last.most), idle, settled)

    on = jnp.broadcast_to(exempt | (X.shape[1] <= FEW * count), X.shape)
    first = _Round(jnp.zeros_like(X), total, on, exempt.sum(), jnp.array(0), jnp.array(False))
    return lax.while_loop(lambda last: ~last.settled & (last.idle < PATIENCE), advance, first)[:2]


def _signs(periods: int) -> np.ndarray:
    """A fixed ±1 series z with a flat spectrum, so that z'Az is close to the trace of A."""
    return np.where(np.arange(periods) ** 2 * (5**0.5 - 1) / 2 % 1 < 0.5, 1.0, -1.0)


def _slab_curvature(X: Paths, process: Process) -> Curvature:
    """For paths that are always on."""
    time, phi = jnp.arange(len(X))[:, None], process.persistence
    diagonal = (1 - phi**2 * (time == 0) + phi**2 * (time < len(X) - 1)) / process.innovation
    return Curvature(X, diagonal, -phi * (time > 0) / process.innovation)


def _likeliest_spells(y: Paths, X: Paths, process: Process) -> tuple[Array, Array]:
    """For each column by itself, at unit noise: where it is on, and the log odds of that against never.

    A Viterbi search in which the history that ends in the slab carries a Kalman filter. As in the process,
    a spell sets out from zero and must come back to zero to end.
    """
    zero, dynamics = jnp.zeros_like(X[0]), Dynamics(process.persistence, process.innovation)
    entry, peak = process.odds(zero), process.log_spike(zero)

    def forward(carry: tuple, row: tuple[Array, Array]) -> tuple[tuple, tuple]:
        off, on, mean, variance = carry
        update = observe(mean, variance, *row)
        on = on + update.log_density() + row[1] ** 2 / 2
        mean, variance = dynamics.predict(update.mean, update.variance)
        ending, starting = on + norm.logpdf(0.0, mean, jnp.sqrt(variance)) - peak, off + entry
        stays = on > starting
        mean, variance = jnp.where(stays, mean, 0.0), jnp.where(stays, variance, process.innovation)
        return (jnp.maximum(off, ending), jnp.maximum(on, starting), mean, variance), (stays, ending > off)

    first = zero, zero + process.logit_share, zero, zero + process.stationary_variance
    (off, on, *_), choices = recur(forward, first, (X, y))
    spells = recur(lambda after, row: (jnp.where(after, *row),) * 2, on > off, choices, True)[1]
    return spells, jnp.maximum(off, on)

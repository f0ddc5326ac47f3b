"""A posterior mode of the spike-and-slab process, by EM with Louis's (1982) acceleration.

The E-step gives γ_t, the chance of the slab given β_t−1 and β_t, and from it the exact gradient. Since θ_t
depends on the path, the M-step has no closed form: it is one step with the complete-data information, halved
until the exact log posterior does not fall. That crawls at the edges of spells, so near the top the missing
information is taken off, which makes it Newton's step. Taken any sooner, those leap between modes at the
whim of rounding error.

Under the Laplace spike a path has a kink at zero. A step that would cross one stops there, and a cell stays
at zero for as long as the slope on both sides leads back to it.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.nn import sigmoid
from jaxtyping import Array

from jdss.core.loops import for_gpu, select
from jdss.core.programs import program
from jdss.core.statespace.diagonal import Paths, Series
from jdss.modes.path_equations import Curvature, earlier, later
from jdss.modes.process_start import find_start
from jdss.priors.process import Process

NEAR = 0.01  # the gain from a step below which EM's steps start to turn into Newton's
STEP_ACCURACY = 0.1
SHORTEST_STEP = 1e-12


class Posterior(NamedTuple):
    """With the data whitened to unit noise. A gap has zeros for both y and X."""

    y: Series
    X: Paths
    process: Process

    def parts(self, beta: Paths) -> tuple[Paths, Paths]:
        return self.process.log_parts(earlier(beta), beta, _first(beta))

    def residual(self, beta: Paths) -> Series:
        return self.y - (self.X * beta).sum(1)

    def at(self, beta: Paths) -> "Point":
        spike, slab = self.parts(beta)
        value = jnp.logaddexp(spike, slab).sum() - (self.residual(beta) ** 2).sum() / 2
        return Point(beta, sigmoid(slab - spike), value)


class Point(NamedTuple):
    beta: Paths
    in_slab: Paths  # γ
    value: Array  # the log posterior, less the likelihood's constant


class Mode(NamedTuple):
    coef: Any  # like the others, a NumPy array on the host
    inclusion: Any
    noise_variance: Array
    log_posterior: Array  # log p(y, β)
    converged: Array
    steps: Array


class _Expansion(NamedTuple):
    """The log posterior to second order, in the cells that are free to move."""

    gradient: Paths
    curvature: Curvature
    free: Array
    side: Paths  # the sign that a cell must keep in this step, or zero for either


def _first(beta: Paths) -> Array:
    return jnp.arange(len(beta))[:, None] == 0


def _expand(posterior: Posterior, beta: Paths, in_slab: Paths, caution: Array | float = 0.0) -> _Expansion:
    """The curvature is exact at a `caution` of zero, and EM's at one."""
    process, first = posterior.process, _first(beta)
    odds, mean, variance = process.ahead(earlier(beta), first)
    phi, theta = jnp.where(first, 0.0, process.persistence), sigmoid(odds)
    pull, slab_precision = (beta - mean) / variance, 1 / process.stationary_variance

    # A cell enters its own period's spike and slab, and the next period's slab and θ.
    surprise = later(in_slab - theta)
    in_spike = 1 - in_slab - surprise  # the net power of f₀(β_t)
    gradient = posterior.X * posterior.residual(beta)[:, None]
    gradient += later(phi * in_slab * pull) - in_slab * pull - surprise * slab_precision * beta
    if process.laplace:
        rate = jnp.sqrt(2 / process.spike_variance)
        sign = jnp.sign(jnp.where(beta == 0, gradient, beta))
        free = (beta != 0) | (jnp.abs(gradient) >= rate * in_spike)
        spike_pull, spike_bend, side = rate * sign, 0.0, jnp.where(in_spike > 0, sign, 0.0)
    else:
        free, side = jnp.ones(beta.shape, bool), jnp.zeros_like(beta)
        spike_pull, spike_bend = beta / process.spike_variance, 1 / process.spike_variance
    gradient -= in_spike * spike_pull

    odds_slope = spike_pull - slab_precision * beta
    power = in_spike - caution * jnp.minimum(in_spike, 0.0)
    complete = in_slab / variance + power * spike_bend + surprise * slab_precision
    complete += later(in_slab * phi**2 / variance) + later(theta * (1 - theta)) * odds_slope**2
    # The missing information is the variance of the score over the indicator.
    doubt = (1 - caution) * in_slab * (1 - in_slab)
    by_own, by_earlier = spike_pull - pull, phi * pull + earlier(odds_slope)
    diagonal = complete - doubt * by_own**2 - later(doubt * by_earlier**2)
    link = -in_slab * phi / variance - doubt * by_own * by_earlier
    curvature = Curvature(posterior.X, diagonal, link)
    return _Expansion(jnp.where(free, gradient, 0.0), curvature.on(free), free, side)


def _climb(
    posterior: Posterior, beta: Paths, tolerance: Array, max_steps: Array
) -> tuple[Point, Array, Array]:
    """The last point, whether it is a mode, and the number of steps. A NaN gain ends a stuck search."""
    eps = jnp.finfo(beta.dtype).eps

    def step(carry: tuple[Point, Array, Array]) -> tuple[Point, Array, Array]:
        point, gain, steps = carry
        caution = jnp.minimum(1.0, jnp.sqrt(gain / NEAR))
        gradient, curvature, _, side = _expand(posterior, point.beta, point.in_slab, caution)
        direction = curvature.solve(gradient, STEP_ACCURACY, 1 / posterior.process.stationary_variance)
        lowest = point.value - 4 * eps * (jnp.abs(point.value) + beta.size)  # the same, to rounding

        def shorten(trial: tuple[Point, Array]) -> tuple[Point, Array]:
            moved = point.beta + trial[1] * direction
            return posterior.at(jnp.where(moved * side < 0, 0.0, moved)), trial[1] / 2

        reach = jnp.sqrt(posterior.process.stationary_variance) + jnp.abs(point.beta).max()
        length = jnp.minimum(1.0, reach / jnp.abs(direction).max())
        untried = point._replace(value=jnp.full_like(lowest, -jnp.inf)), length
        new = lax.while_loop(
            lambda trial: ~(trial[0].value >= lowest) & (trial[1] > SHORTEST_STEP * length), shorten, untried
        )[0]
        gain, rose = (gradient * direction).sum() / 2, new.value >= lowest
        return select(rose, new, point), jnp.where(rose | (gain <= tolerance), gain, jnp.nan), steps + 1

    tolerance = jnp.maximum(tolerance, 10 * eps)
    start = posterior.at(beta), jnp.array(jnp.inf, beta.dtype), jnp.int32(0)
    point, gain, steps = lax.while_loop(
        lambda carry: (carry[1] > tolerance) & (carry[2] < max_steps), step, start
    )
    return point, (gain <= tolerance) & jnp.isfinite(point.value), steps


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _implicit(gpu: bool, point: Point, posterior: Posterior) -> Point:
    """The mode `point`, with the derivatives that a vanishing gradient implies.

    They may be traced long after it, so `gpu` keeps the device that it was shaped for.
    """
    return point


@_implicit.defjvp
def _implicit_jvp(
    gpu: bool, primals: tuple[Point, Posterior], tangents: tuple[Point, Posterior]
) -> tuple[Point, Point]:
    point, posterior, change = _implicit(gpu, *primals), primals[1], tangents[1]
    beta, accuracy = point.beta, jnp.finfo(point.beta.dtype).eps ** 0.7
    curvature = _expand(posterior, beta, point.in_slab).curvature
    push = jax.jvp(lambda p: _expand(p, beta, p.at(beta).in_slab).gradient, (posterior,), (change,))[1]
    least = 1 / posterior.process.stationary_variance
    with for_gpu(gpu):
        move = lax.custom_linear_solve(
            curvature.times, push, lambda _, right: curvature.solve(right, accuracy, least), symmetric=True
        )
    return point, jax.jvp(Posterior.at, (posterior, beta), (change, move))[1]


@program()
def solve_process(
    y: Series,
    X: Paths,
    process: Process,
    noise_variance: Array,
    initial: Paths | None,
    *,
    observed: Array,
    exempt: Array,
    estimate_noise: Array,
    tolerance: Array,
    max_steps: Array,
) -> Mode:
    """`y` and `X` are zero where y is not observed. The noise is estimated only in the search for a start."""
    process = process.always_on(exempt)
    if initial is None:
        initial, estimate = find_start(*lax.stop_gradient((y, X, observed, process)))
        noise_variance = jnp.where(estimate_noise, estimate, noise_variance)
    scale = lax.rsqrt(noise_variance)
    posterior = Posterior(y * scale, X * scale, process)
    point, converged, steps = _climb(*lax.stop_gradient((posterior, initial, tolerance, max_steps)))
    beta, in_slab, value = _implicit(for_gpu.value, point, posterior)
    value -= observed.sum() * jnp.log(2 * jnp.pi * noise_variance) / 2
    return Mode(beta, in_slab, noise_variance, value, converged, steps)

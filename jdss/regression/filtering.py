"""The Kalman filter of one stored draw, for any prior and any noise.

Given a draw of everything but the paths, simulated forward, the model is a Gaussian state space. Paths that
have no Gaussian law are taken from the draw instead.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.loops import CPU_COMPILER_OPTIONS, each, fused, fusing, recur
from jdss.core.programs import Program
from jdss.core.statespace.diagonal import (
    Diagonal,
    Period,
    accumulate,
    by_period,
    filter_step,
    first_belief,
    whiten,
)
from jdss.engine.step import Model
from jdss.noise.serial import Links
from jdss.priors.interface import Levelled


class Problem(NamedTuple):
    """In the sampler's units, over the sample and the horizon. Predictors are `X + feedback · y[t − lag]`."""

    y: Array
    observed: Array
    X: Array  # time by predictor
    feedback: Array  # simulated period by predictor; zero where the predictor is known
    doubt: Array  # likewise, the standard deviation of a predictor that is estimated
    lag: Array
    priority: Array  # by predictor, what its prior variance counts for

    def padded(self, extra: int, earlier: int) -> "Problem":
        """With `extra` predictors that are zero, and gaps before the first period."""
        before, beside = (earlier, 0), (0, extra)
        widths: Any = before, before, [before, beside], *[[(0, 0), beside]] * 2, beside, beside
        return Problem._make(map(np.pad, self, widths, strict=True))


def _lanes(
    use: Callable,
    words: Array,
    numbers: Array,
    draws: dict[str, Array],
    model: Model,
    problem: Problem,
    width: int,
) -> tuple[Array, ...]:
    key = jax.random.wrap_key_data(words, impl="threefry2x32")

    def one(inputs: tuple[Array, dict[str, Array]]) -> tuple[Array, ...]:
        return fused(use, *_given(jax.random.fold_in(key, inputs[0]), inputs[1], model, problem, width))

    with fusing(True):
        return each(one, (numbers, draws))


def _given(key: PRNGKeyArray, draw: dict[str, Array], model: Model, problem: Problem, width: int) -> tuple:
    """The arguments of `_predict` and `_leave_out`."""
    keys, periods = jax.random.split(key, 4), draw["beta"].shape[1]
    horizon, simulated = len(problem.y) - periods, len(problem.feedback)
    outlook = model.prior.outlook(keys[0], draw, horizon)
    noise = model.noise.outlook(keys[1], draw, periods, horizon)
    if isinstance(outlook, Diagonal | Levelled):
        split = _split(keys[2], about_levels(outlook, draw["beta"].T), draw["beta"].T, problem, width)
    else:
        nothing = Diagonal(jnp.zeros_like(outlook[:, :1]), jnp.zeros(1), jnp.zeros_like(outlook[:, :1]))
        split = Split(nothing, jnp.arange(1), jnp.zeros(1), outlook)
    X = problem.X if model.cells is None else model.cells.filled(problem.X.T, draw["cell_shocks"]).T
    X = X.at[-simulated:].add(
        problem.doubt * jax.random.normal(jax.random.fold_in(key, 4), problem.doubt.shape)
    )
    y = jnp.pad(draw["latent"], (0, horizon)) * problem.observed if model.family.binary else problem.y
    errors = noise, draw.get("autocorrelation", jnp.zeros(())), Links.of(problem.observed)
    return split, *errors, problem._replace(y=y, X=X), jax.random.normal(keys[3], (simulated,))


class Split(NamedTuple):
    """One draw's coefficients: paths that are integrated out, and the rest as given."""

    paths: Diagonal
    chosen: Array  # the predictors that they are of
    anchors: Array  # theirs, as in `Levelled`
    others: Array  # time by predictor

    def columns(self, X: Array) -> Array:
        """What the paths multiply."""
        return X[..., self.chosen] + X[..., :1] * self.anchors

    def coefficients(self, others: Array, paths: Array) -> Array:
        """One period's, from its two parts."""
        return others.at[self.chosen].add(paths).at[0].add(paths @ self.anchors)


def _split(key: PRNGKeyArray, law: Levelled, beta: Array, problem: Problem, width: int) -> Split:
    paths = law.deviations
    if width == len(paths.persistence):
        chosen, others = jnp.arange(width), jnp.zeros_like(paths.loadings)
    else:
        # The choice must not depend on the paths, or conditioning on the others would not be valid.
        variance = paths.loadings**2 * fused(accumulate, paths.persistence**2, paths.innovation)
        chosen = lax.top_k(variance.max(0) * problem.priority, width)[1]
        others = carried_forward(key, law, beta).at[:, chosen].set(0.0)
    paths = Diagonal(*(part[..., chosen] for part in paths))
    return Split(paths, chosen, law.anchors[chosen], law.coefficients(others))


def about_levels(law: Diagonal | Levelled, beta: Array) -> Levelled:
    """Paths that have no levels are deviations from zero."""
    zero = jnp.zeros_like(beta[-1])
    return law if isinstance(law, Levelled) else Levelled(law, zero, zero, beta[-1])


def carried_forward(key: PRNGKeyArray, law: Levelled, beta: Array) -> Array:
    """The deviations in stored coefficients, time by predictor, then a simulation over the horizon."""
    paths, beta, periods = law.deviations, law.deviations_in(beta), len(beta)
    loading, innovation = paths.loadings[periods - 1], paths.innovation[periods:]
    last = beta[-1] / jnp.where(loading == 0, 1.0, loading)
    shocks = jnp.sqrt(innovation) * jax.random.normal(key, innovation.shape)
    ahead = accumulate(paths.persistence, jnp.concatenate([last[None], shocks]))[1:]
    return jnp.concatenate([beta, ahead * paths.loadings[periods:]])


def _whitened(
    split: Split, noise: Array, autocorrelation: Array, links: Links, problem: Problem
) -> tuple[Diagonal, Array, Array]:
    """The state space with independent errors of unit variance, its y, and their divisor."""
    paths, (weight, inflation) = split.paths, links.weights(autocorrelation)
    X, root = problem.X - weight[:, None] * problem.X[links.before], jnp.sqrt(noise * inflation)
    given = problem.y - weight * problem.y[links.before] - (split.others * X).sum(1)
    return *whiten(paths._replace(loadings=paths.loadings * split.columns(X)), given, root**-2), root


def _leave_out(
    split: Split, noise: Array, autocorrelation: Array, links: Links, problem: Problem, _: Array
) -> tuple[Array, ...]:
    """Given all other periods: each one's error, the variance that the paths add to it, and the noise's own.

    This is the disturbance smoother, as in de Jong (1989).
    """
    model, y, root = _whitened(split, noise, autocorrelation, links, problem)
    phi = model.persistence
    filtered = recur(filter_step(phi), first_belief(model), by_period(model, y, problem.observed))[1]

    def back(carry: tuple, inputs: tuple) -> tuple[tuple, tuple]:
        z, observed, (error, variance, gain) = inputs
        pull, weight = phi * carry[0], phi[:, None] * carry[1] * phi
        spread = weight @ gain
        score, precision = observed * error / variance - gain @ pull, observed / variance + gain @ spread
        weight += z[:, None] * (precision * z - spread) - spread[:, None] * z
        return (pull + z * score, weight), (score, jnp.where(observed, precision, 1.0))

    start = jnp.zeros_like(phi), jnp.zeros((len(phi), len(phi)))
    score, precision = lax.scan(back, start, (model.loadings, problem.observed, filtered), reverse=True)[1]
    return root * score / precision, root**2 * jnp.maximum(1 / precision - 1, 0.0), root**2


def _predict(
    split: Split, noise: Array, autocorrelation: Array, links: Links, problem: Problem, normals: Array
) -> tuple[Array, ...]:
    """Each period's predictive mean, standard deviation and simulated response; then the mean's parts."""
    horizon, paths, weight = len(normals), split.paths, links.weights(autocorrelation)[0]
    earlier_X, earlier_y = problem.X[links.before], problem.y[links.before]
    model, y, root = _whitened(split, noise, autocorrelation, links, problem)
    step, periods = filter_step(paths.persistence), by_period(model, y, problem.observed)
    past, future = (
        jax.tree.map(lambda a, s=s: a[s], periods) for s in (slice(-horizon), slice(-horizon, None))
    )
    now, inside = recur(step, first_belief(model), past)
    after = recur(step, now, future)[1]
    centres = problem.y - root * jnp.concatenate([inside.error, after.error])
    deviations = root * jnp.sqrt(jnp.concatenate([inside.variance, after.variance]))

    def simulate(carry: tuple, inputs: tuple) -> tuple[tuple, tuple]:
        """Draw a response and take it as observed, so that the draws are joint by the chain rule."""
        belief, recent, last_row = carry
        known, loadings, other, scale, weight, innovation, feedback, normal = inputs
        row = known + feedback * recent[jnp.clip(problem.lag - 1, 0, horizon - 1)]
        x = row - weight * last_row
        period = Period(loadings * split.columns(x) / scale, jnp.zeros(()), innovation, None)
        error, variance, _ = step(belief, period)[1]
        mean, belief = belief.mean, step(belief, period._replace(y=jnp.sqrt(variance) * normal - error))[0]
        centre, deviation = weight * recent[0] + (other * x).sum() - scale * error, scale * jnp.sqrt(variance)
        value = centre + deviation * normal
        recent = jnp.concatenate([value[None], recent[:-1]])
        return (belief, recent, row), (jnp.stack([centre, deviation, value]), row, mean)

    # Each simulated period but the first follows one that has been taken as observed.
    later = jnp.arange(len(noise)) > len(noise) - horizon
    chained = jnp.where(later, jnp.sqrt(noise), root), jnp.where(later, autocorrelation, weight)
    ahead = (a[-horizon:] for a in (problem.X, paths.loadings, split.others, *chained))
    inputs = *ahead, future.next_innovation, problem.feedback, normals
    start = now, jnp.full(horizon, earlier_y[-horizon]), earlier_X[-horizon]
    simulated, rows, means = lax.scan(simulate, start, inputs)[1]
    # A period that depends on simulated responses is normal only given those.
    marginal = jnp.stack([centres, deviations, jnp.full_like(centres, jnp.nan)])
    sequential = (problem.feedback.any(1) | (autocorrelation != 0))[:, None]
    last = jnp.where(sequential | (jnp.arange(3) == 2), simulated, marginal[:, -horizon:].T)
    means = jnp.where(sequential, means, now.mean * paths.persistence ** jnp.arange(horizon)[:, None])
    beta = jax.vmap(split.coefficients)(split.others[-horizon:], paths.loadings[-horizon:] * means)
    return *marginal.at[:, -horizon:].set(last.T), rows * beta


def _program(use: Callable) -> Program:
    lanes = partial(_lanes, use)
    vars(lanes)["__name__"] = use.__name__
    return Program(lanes, ("width",), CPU_COMPILER_OPTIONS)


predict_batch, leave_out_batch = _program(_predict), _program(_leave_out)

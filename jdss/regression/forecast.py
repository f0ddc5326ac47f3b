"""The predictive distribution, for any prior and any noise.

Given a stored draw of everything but the paths, simulated forward, the model is a Gaussian state space. A
Kalman filter then gives a normal predictive for each period, and the forecast is their mixture over draws.
Paths that have no Gaussian law are taken from the draw instead.
"""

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
from jdss.data.scaling import Scaling
from jdss.engine.devices import working_on
from jdss.engine.padding import filled, rounded
from jdss.engine.step import Model
from jdss.noise.serial import Links
from jdss.priors.interface import Levelled
from jdss.results.laws import Prediction

# The filter costs the square of the number of paths that it integrates out.
FEWEST_INTEGRATED, MOST_INTEGRATED = 32, 256
_BATCH_CELLS, _LARGEST_BATCH = 2_000_000, 100
_WIDER_ON_A_GPU = 10
_HORIZON_STEP = 4  # horizons are rounded up to this, so that most share one compiled program


class Problem(NamedTuple):
    """In the sampler's units, over the sample and the horizon. Predictors are `X + feedback · y[t − lag]`."""

    y: Array
    observed: Array
    X: Array  # time by predictor
    feedback: Array  # horizon by predictor; zero where the predictor is known
    lag: Array
    priority: Array  # by predictor, what its prior variance counts for

    def padded(self, extra: int, earlier: int) -> "Problem":
        """With `extra` predictors that are zero, and gaps before the first period."""
        before, beside = (earlier, 0), (0, extra)
        widths = before, before, [before, beside], [(0, 0), beside], beside, beside
        return Problem._make(map(np.pad, self, widths, strict=True))


def predict(
    model: Model,
    scaling: Scaling,
    draws: dict[str, np.ndarray],
    y: np.ndarray,
    X: np.ndarray,
    *,
    intercept: bool,
    seed: int | tuple[int, ...],
    own_lag: np.ndarray | None = None,
    first: int | None = None,
    devices: list[Any] | None = None,
) -> Prediction:
    """The periods from `first`, by default the first after the sample, to the last row of X.

    Args:
        model: The model that was fitted.
        scaling: Its scaling.
        draws: Its stored draws, shaped (chain, draw, ...), in the user's units.
        y: The response that it was fitted to.
        X: Time by predictor, over the sample and any periods after it. NaN marks a response that is yet to
            be simulated.
        intercept: Whether the first predictor is one.
        seed: For the simulation forward.
        own_lag: For each column of X that has a NaN, which lag of the response it is.
        first: May lie inside the sample if y is missing from there on. `simulated` is NaN inside the sample.
        devices: The first of these takes the draws as lanes. By default the host takes them in turn.
    """
    chains, length, predictors, periods = draws["beta"].shape
    problem = pose(scaling, y, X, np.zeros(predictors, int) if own_lag is None else own_lag, intercept)
    earlier = 0
    if getattr(model.prior, "pads", False):  # its paths are stationary, so they may as well begin earlier
        earlier, extra = (
            rounded(max(periods, 32)) - periods,
            max(rounded(predictors) - predictors, -predictors % 8),
        )
        model, problem = (
            model._replace(prior=model.prior.padded(extra).lengthened(earlier)),
            problem.padded(extra, earlier),
        )
    wanted = slice(earlier + (periods if first is None else first), earlier + len(X))
    width = _width(draws["relevance"], predictors := len(problem.lag))
    wider = _WIDER_ON_A_GPU if devices else 1
    count, size = (
        chains * length,
        int(np.clip(wider * _BATCH_CELLS // problem.X.size, 1, wider * _LARGEST_BATCH)),
    )
    words = np.random.SeedSequence(seed).generate_state(2)
    result = np.empty((3, count, wanted.stop - wanted.start))
    with working_on(devices):
        model, problem = jax.device_put((model, problem))
        for start in range(0, count, size):
            numbers = np.minimum(np.arange(start, start + size), count - 1)
            batch = scaling.reduce({name: array[np.divmod(numbers, length)] for name, array in draws.items()})
            batch = filled(batch, predictors, earlier)
            new = np.asarray(_predict_batch(words, numbers, batch, model, problem, width=width))
            result[:, numbers] = new[:, :, wanted].swapaxes(0, 1)
    centres, deviations, simulated = result * scaling.y_unit
    if not (np.abs([centres, deviations]) < 1e150).all():
        raise ValueError("the forecast overflows: ask for fewer steps, or check the size of the predictors")
    return Prediction(centres + scaling.y_centre, deviations, simulated + scaling.y_centre)


def padded_horizon(steps: int) -> int:
    return max(1, -(-steps // _HORIZON_STEP)) * _HORIZON_STEP


def pose(scaling: Scaling, y: np.ndarray, X: np.ndarray, own_lag: np.ndarray, intercept: bool) -> Problem:
    data = scaling.data(y, X[: len(y)])
    horizon = padded_horizon(len(X) - len(y))
    X = np.pad(X, ((0, len(y) + horizon - len(X)), (0, 0)), "edge")
    unknown = np.isnan(X)
    priority = (np.asarray(data.X) ** 2).sum(1) / data.observed.sum() + np.finfo(float).eps
    # Only the intercept's stored path is rounded by the centring, so it is never conditioned on.
    priority[0] = np.inf if intercept else priority[0]
    arrays = (
        np.pad(data.y, (0, horizon)),
        np.pad(data.observed, (0, horizon)),
        scaling.predictors(np.where(unknown, scaling.y_centre, X)).T,
        unknown[len(y) :] * scaling.y_unit / scaling.x_unit,
        own_lag,
        priority,
    )
    return Problem._make(arrays)


def _width(relevance: np.ndarray, predictors: int) -> int:
    """How many paths to integrate out: a power of two that covers those that are on in any one draw."""
    on = max(FEWEST_INTEGRATED, int((relevance > 0).sum(-1).max()))
    return min(1 << (on - 1).bit_length(), MOST_INTEGRATED, predictors)


def predict_lanes(
    words: Array, numbers: Array, draws: dict[str, Array], model: Model, problem: Problem, width: int
) -> Array:
    key = jax.random.wrap_key_data(words, impl="threefry2x32")

    def one(inputs: tuple[Array, dict[str, Array]]) -> Array:
        return _predict_draw(jax.random.fold_in(key, inputs[0]), inputs[1], model, problem, width)

    with fusing(True):
        return each(one, (numbers, draws))


_predict_batch = Program(predict_lanes, ("width",), CPU_COMPILER_OPTIONS)


def _predict_draw(
    key: PRNGKeyArray, draw: dict[str, Array], model: Model, problem: Problem, width: int
) -> Array:
    keys, horizon = jax.random.split(key, 4), len(problem.feedback)
    outlook = model.prior.outlook(keys[0], draw, horizon)
    noise = model.noise.outlook(keys[1], draw, len(problem.y) - horizon, horizon)
    if isinstance(outlook, Diagonal | Levelled):
        split = _split(keys[2], about_levels(outlook, draw["beta"].T), draw["beta"].T, problem, width)
    else:
        nothing = Diagonal(jnp.zeros_like(outlook[:, :1]), jnp.zeros(1), jnp.zeros_like(outlook[:, :1]))
        split = Split(nothing, jnp.arange(1), jnp.zeros(1), outlook)
    given = draw.get("autocorrelation", jnp.zeros(())), Links.of(problem.observed)
    return fused(_filter, split, noise, *given, problem, jax.random.normal(keys[3], (horizon,)))


class Split(NamedTuple):
    """One draw's coefficients: paths that are integrated out, and the rest as given."""

    paths: Diagonal
    chosen: Array  # the predictors that they are of
    anchors: Array  # theirs, as in `Levelled`
    others: Array  # time by predictor

    def columns(self, X: Array) -> Array:
        """What the paths multiply."""
        return X[..., self.chosen] + X[..., :1] * self.anchors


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


def _filter(
    split: Split, noise: Array, autocorrelation: Array, links: Links, problem: Problem, normals: Array
) -> Array:
    """The predictive mean, its standard deviation and a simulated response, for every period."""
    horizon, paths, (weight, inflation) = len(normals), split.paths, links.weights(autocorrelation)
    earlier_X, earlier_y = problem.X[links.before], problem.y[links.before]
    X, root = problem.X - weight[:, None] * earlier_X, jnp.sqrt(noise * inflation)
    given = problem.y - weight * earlier_y - (split.others * X).sum(1)
    model, y = whiten(paths._replace(loadings=paths.loadings * split.columns(X)), given, root**-2)
    step, periods = filter_step(paths.persistence), by_period(model, y, problem.observed)
    past, future = (
        jax.tree.map(lambda a, s=s: a[s], periods) for s in (slice(-horizon), slice(-horizon, None))
    )
    now, inside = recur(step, first_belief(model), past)
    after = recur(step, now, future)[1]
    centres = problem.y - root * jnp.concatenate([inside.error, after.error])
    deviations = root * jnp.sqrt(jnp.concatenate([inside.variance, after.variance]))

    def simulate(carry: tuple, inputs: tuple) -> tuple[tuple, Array]:
        """Draw a response and take it as observed, so that the draws are joint by the chain rule."""
        belief, recent, last_row = carry
        known, loadings, other, scale, weight, innovation, feedback, normal = inputs
        row = known + feedback * recent[jnp.clip(problem.lag - 1, 0, horizon - 1)]
        x = row - weight * last_row
        period = Period(loadings * split.columns(x) / scale, jnp.zeros(()), innovation, None)
        error, variance, _ = step(belief, period)[1]
        belief = step(belief, period._replace(y=jnp.sqrt(variance) * normal - error))[0]
        centre, deviation = weight * recent[0] + (other * x).sum() - scale * error, scale * jnp.sqrt(variance)
        value = centre + deviation * normal
        recent = jnp.concatenate([value[None], recent[:-1]])
        return (belief, recent, row), jnp.stack([centre, deviation, value])

    # Each simulated period but the first follows one that has been taken as observed.
    later = jnp.arange(len(noise)) > len(noise) - horizon
    chained = jnp.where(later, jnp.sqrt(noise), root), jnp.where(later, autocorrelation, weight)
    ahead = (a[-horizon:] for a in (problem.X, paths.loadings, split.others, *chained))
    inputs = *ahead, future.next_innovation, problem.feedback, normals
    start = now, jnp.full(horizon, earlier_y[-horizon]), earlier_X[-horizon]
    simulated = lax.scan(simulate, start, inputs)[1].T
    # A period that depends on simulated responses is normal only given those.
    marginal = jnp.stack([centres, deviations, jnp.full_like(centres, jnp.nan)])
    sequential = (problem.feedback.any(1) | (autocorrelation != 0))[None] | (jnp.arange(3) == 2)[:, None]
    return jnp.concatenate(
        [marginal[:, :-horizon], jnp.where(sequential, simulated, marginal[:, -horizon:])], 1
    )

"""Metropolis-Hastings steps."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.core.distributions.categorical import pick_by_logs
from jdss.core.loops import for_gpu, repeat, select, take

_MOST_STEPS_AHEAD = 4


def accept[Position](
    key: PRNGKeyArray, log_ratio: Array, current: Position, proposed: Position
) -> tuple[Position, Array]:
    """Keep `proposed` with probability min(1, exp(log_ratio)), and return that probability too."""
    probability = _chance(log_ratio)
    return select(jax.random.bernoulli(key, probability), proposed, current), probability


def metropolis[Position](
    key: PRNGKeyArray,
    position: Position,
    log_density: Callable[[Position], Array],
    propose: Callable[[PRNGKeyArray, Position], Position],
    log_proposal: Callable[[Position, Position], Array],
) -> Position:
    """One step from a fresh density. `log_proposal(start, end)` is log q(end | start)."""
    keys = jax.random.split(key)
    proposed = propose(keys[0], position)
    hastings = log_proposal(proposed, position) - log_proposal(position, proposed)
    return accept(keys[1], log_density(proposed) - log_density(position) + hastings, position, proposed)[0]


def resample[Position](
    key: PRNGKeyArray,
    position: Position,
    propose: Callable[[Array], Position],
    log_weight: Callable[[Position], Array],
    uniforms: int,
    count: int,
) -> Position:
    """An exact choice among the position and `count` − 1 independent proposals, all weighed at once.

    `propose` takes that many `uniforms`. `log_weight` is the log of the target's density over theirs.
    """
    numbers = jax.random.uniform(key, (count, uniforms))
    offered = jax.vmap(lambda i, own: select(i == 0, position, propose(own)))(jnp.arange(count), numbers)
    weights = jax.vmap(log_weight)(offered)
    return take(offered, pick_by_logs(numbers[0, 0], jnp.where(jnp.isnan(weights), -jnp.inf, weights)))


def walk[Position](
    key: PRNGKeyArray,
    position: Position,
    log_density: Callable[[Position], Array],
    propose: Callable[[Array, Position], tuple[Position, ArrayLike]],
    uniforms: int,
    bound: int,
    steps: Array | None = None,
    weight: Callable[[Array], ArrayLike] = lambda _: 1.0,
) -> tuple[Position, Array]:
    """`bound` Metropolis-Hastings steps, or a traced number up to it, and their mean acceptance.

    `propose` turns that many `uniforms` into a position and log q(back) − log q(forth).
    `weight` turns them into the step's weight in that mean.
    """
    return walk_in_turns(
        key, position, log_density, lambda _, *given: propose(*given), uniforms, bound, steps, weight
    )


def walk_in_turns[Position](
    key: PRNGKeyArray,
    position: Position,
    log_density: Callable[[Position], Array],
    propose: Callable[[Array, Array, Position], tuple[Position, ArrayLike]],
    uniforms: int,
    bound: int,
    steps: Array | None = None,
    weight: Callable[[Array], ArrayLike] = lambda _: 1.0,
) -> tuple[Position, Array]:
    """`walk`, where `propose` is first told how many steps have been made."""
    inputs = jax.random.uniform(key, (bound + 1, uniforms + 1))  # at once: each call is slow to compile
    numbers, verdicts, count = inputs[:, :-1], inputs[:, -1], bound if steps is None else steps

    def step(i: Array, carry: tuple[Position, Array, Array]) -> tuple[Position, Array, Array]:
        """The first pass only evaluates the start, so that the density is compiled once."""
        (current, density, total), (own, verdict) = carry, take((numbers, verdicts), i)
        proposed, hastings = propose(i - 1, own, current)
        proposed = select(i == 0, current, proposed)
        new_density = log_density(proposed)
        probability = _chance(jnp.where(i == 0, 0.0, new_density - density + hastings))
        chosen = select(verdict < probability, (proposed, new_density), (current, density))
        return *chosen, total + (i > 0) * weight(own) * probability

    if for_gpu.value and bound <= _MOST_STEPS_AHEAD:
        due = jnp.arange(bound) < count
        position, chances = _look_ahead(position, log_density, propose, numbers[1:], verdicts[1:], due)
        return position, (due * jax.vmap(weight)(numbers[1:]) * jnp.stack(chances)).sum() / count
    position, _, total = repeat(count + 1, bound + 1, step, (position, jnp.zeros(()), jnp.zeros(())))
    return position, total / count


def _look_ahead[Position](
    position: Position,
    log_density: Callable[[Position], Array],
    propose: Callable[[Array, Array, Position], tuple[Position, ArrayLike]],
    numbers: Array,
    verdicts: Array,
    due: Array,
) -> tuple[Position, list[Array]]:
    """The same steps and their chances, from the density at every place they could reach, found at once.

    Bit i of a place's number says whether step i was taken on the way there (Brockwell, 2006).
    """

    def reach(place: Array) -> tuple[Position, list[ArrayLike], Array]:
        here, ratios = position, list[ArrayLike]()
        for i in range(len(due)):
            proposed, hastings = propose(jnp.array(i), numbers[i], here)
            here, ratios = select(place >> i & 1 == 1, proposed, here), [*ratios, hastings]
        return here, ratios, log_density(here)

    positions, ratios, densities = jax.vmap(reach)(jnp.arange(2 ** len(due)))
    place, chances = jnp.zeros((), int), []
    for i, hastings in enumerate(ratios):
        chances.append(
            _chance(take(densities, place + 2**i) - take(densities, place) + take(hastings, place))
        )
        place += 2**i * (due[i] & (verdicts[i] < chances[i]))
    return take(positions, place), chances


def _chance(log_ratio: Array) -> Array:
    return jnp.exp(jnp.where(jnp.isnan(log_ratio), -jnp.inf, jnp.minimum(log_ratio, 0.0)))


def stride(uniform: Array) -> Array:
    """A symmetric step of typical size one from a uniform number. One in ten is wider than three."""
    centred = 2 * uniform - 1
    return centred * (1.5 + 4.5 * centred**8)


def leap(uniform: Array, size: ArrayLike) -> Array:
    """A symmetric step whose length is about log-uniform, from a fifth of `size` to ten times it."""
    return size * jnp.sinh(4 * (2 * uniform - 1)) * 0.37

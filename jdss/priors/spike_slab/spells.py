"""A proposal that begins, ends, lengthens or shortens one spell at a given cut in time."""

import jax.numpy as jnp
from jaxtyping import Array

from jdss.core.loops import take
from jdss.core.statespace.switching import Pattern

WHOLE = 0.5  # the chance of flipping the whole run; otherwise the length is about log-uniform


def flip_run(uniform: Array, k: Pattern, cut: Array, time: Array) -> tuple[Pattern, Array]:
    """Flip a run of equal k that starts at period `cut` or ends just before it.

    `time` is a chain's clock. Returns the new pattern and log q(back) − log q(forth).
    The way back flips the same periods.
    """
    cut = jnp.minimum(cut, time[-1])
    forward = (uniform < 0.5) | (cut == 0)
    distance = jnp.where(forward, time - cut, cut - 1 - time)

    def room(k: Pattern) -> Array:
        differs = k != take(k, jnp.where(forward, cut, cut - 1))
        return jnp.where(
            differs & (distance > 0), distance, jnp.where(forward, time[-1] + 1 - cut, cut)
        ).min()

    before = room(k)
    length = jnp.minimum(jnp.floor((before + 1.0) ** (2 * uniform % 1 / (1 - WHOLE))), before)
    flipped = k ^ ((distance >= 0) & (distance < length))

    def chance(room: Array) -> Array:
        return WHOLE * (length == room) + (1 - WHOLE) * jnp.log1p(1 / length) / jnp.log1p(room)

    return flipped, jnp.log(chance(room(flipped)) / chance(before))

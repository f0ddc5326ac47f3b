"""A loop over time with lanes, and its plain form, which any device runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

WARP = 32  # threads that work in step, and so the longest axis that a kernel holds


class Loop(NamedTuple):
    """`step` maps constants, a carry and one period's inputs to the next carry and that period's outputs.

    Each operand has `depth` leading axes of lanes, of length one where all lanes share it.
    """

    step: Any  # a jaxpr
    constants: int
    carried: int
    reverse: bool
    depth: int = 0

    def split[Item](self, operands: Sequence[Item]) -> tuple[list[Item], list[Item], list[Item]]:
        first, second = self.constants, self.constants + self.carried
        return list(operands[:first]), list(operands[first:second]), list(operands[second:])

    def lanes(self, operands: Sequence[Any]) -> tuple[int, ...]:
        return np.broadcast_shapes(*(a.shape[: self.depth] for a in operands))


def plain_loop(*operands: Array, loop: Loop) -> list[Array]:
    def one(*operands: Array) -> list[Array]:
        constants, start, series = loop.split(operands)

        def step(carry: list[Array], period: list[Array]) -> tuple[list[Array], list[Array]]:
            results = jax.core.eval_jaxpr(loop.step.jaxpr, loop.step.consts, *constants, *carry, *period)
            return results[: loop.carried], results[loop.carried :]

        return jax.tree.leaves(lax.scan(step, start, series, reverse=loop.reverse))

    every, lanes = one, loop.lanes(operands)
    for _ in lanes:
        every = jax.vmap(every)
    return every(*(jnp.broadcast_to(a, lanes + a.shape[loop.depth :]) for a in operands))

"""Linear equations in coefficient paths whose prior precision is tridiagonal in time, in O(T q) a step.

The data are whitened, as in `statespace.diagonal`. Its smoothers do not serve here: the persistence would
change with time, and a prior's curvature away from its own peak need not be positive.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from jdss.core.loops import fused, fusing, recur
from jdss.core.statespace.diagonal import Paths

MOST_ITERATIONS = 2000


def earlier(values: Array) -> Array:
    """Each period's predecessor, and zero in the first."""
    return jnp.pad(values[:-1], ((1, 0), (0, 0)))


def later(values: Array) -> Array:
    """Each period's successor, and zero in the last."""
    return jnp.pad(values[1:], ((0, 1), (0, 0)))


class Curvature(NamedTuple):
    """Minus the Hessian of a log posterior: that of the prior, plus x_t x_t' in each period."""

    X: Paths
    diagonal: Paths
    link: Paths  # with the period before; zero in the first

    def on(self, free: Array) -> "Curvature":
        """With the other cells held at zero, provided that the right side is zero there too."""
        link = jnp.where(free & earlier(free), self.link, 0.0)
        return Curvature(jnp.where(free, self.X, 0.0), jnp.where(free, self.diagonal, 1.0), link)

    def times(self, paths: Paths) -> Paths:
        prior = self.diagonal * paths + self.link * earlier(paths) + later(self.link * paths)
        return prior + self.X * (self.X * paths).sum(1, keepdims=True)

    def solve(self, right: Paths, accuracy: Array | float, least: Array) -> Paths:
        """By conjugate gradients, each step of which solves for every path by itself.

        It stops early on meeting negative curvature, so the result always points along `right`.
        `least` is a floor for the pivots of those steps, which affects only their number.
        """
        with fusing(True):
            variance, pull = fused(_factor, self.diagonal + self.X**2, self.link, least)

        def iterate(carry: _Search) -> _Search:
            with fusing(True):
                guess = fused(_substitute, variance, pull, carry.residual)
            size, first = (guess * carry.residual).sum(), carry.iterations == 0
            direction = guess + jnp.where(first, 0.0, size / carry.size) * carry.direction
            image = self.times(direction)
            bend = (direction * image).sum()
            length = jnp.where(bend > 0, size / bend, first)
            goal = jnp.where(first, accuracy**2 * size, carry.goal)
            going = (bend > 0) & (size > goal) & (carry.iterations < MOST_ITERATIONS)
            solution, residual = carry.solution + length * direction, carry.residual - length * image
            return _Search(solution, residual, direction, size, goal, carry.iterations + 1, going)

        zero, one = jnp.zeros_like(right), jnp.ones((), right.dtype)
        start = _Search(zero, right, zero, one, one, jnp.int32(0), jnp.array(True))
        return lax.while_loop(lambda carry: carry.going, iterate, start).solution


class _Search(NamedTuple):
    solution: Array
    residual: Array
    direction: Array
    size: Array
    goal: Array
    iterations: Array
    going: Array


def _factor(diagonal: Paths, link: Paths, least: Array) -> tuple[Paths, Paths]:
    """Each path as an autoregression that cannot explode: its innovation variances and persistences."""

    def step(spent: Array, row: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        variance = 1 / jnp.maximum(jnp.abs(row[0] - spent), jnp.maximum(jnp.abs(row[1]), least))
        return row[1] ** 2 * variance, (variance, -row[1] * variance)

    return recur(step, jnp.zeros_like(diagonal[0]), (diagonal, link), True)[1]


def _substitute(variance: Paths, pull: Paths, right: Paths) -> Paths:
    zero = jnp.zeros_like(right[0])
    score = recur(lambda s, x: (x[0] * (s + x[1]), s + x[1]), zero, (pull, right), True)[1]
    return recur(lambda s, x: (x[0] * s + x[1] * x[2],) * 2, zero, (pull, variance, score))[1]

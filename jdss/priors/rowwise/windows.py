"""Proposals on a stretch of time."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array


class Window(NamedTuple):
    first: Array
    last: Array

    @classmethod
    def of(cls, uniforms: Array, periods: int) -> "Window":
        """From two uniform numbers: anywhere, with a length that is log-uniform from two periods to all."""
        reach, centre = (periods / 2) ** uniforms[0], uniforms[1] * periods
        return cls(*(jnp.clip(centre + side * reach, 0, periods - 1).astype(int) for side in (-1, 1)))

    def covers(self, periods: int) -> Array:
        return (jnp.arange(periods) >= self.first) & (jnp.arange(periods) <= self.last)

    def hump(self, periods: int) -> Array:
        """Zero outside the window, and inside it a parabola that rises to one."""
        time, reach = jnp.arange(periods), (self.last - self.first) / 2 + 1
        return jnp.maximum((time - self.first + 1) * (self.last + 1 - time), 0) / reach**2

    def slide(self, values: Array, later: Array) -> Array:
        """Move the window's values by one period on the last axis. The one pushed out comes round."""
        time = jnp.arange(values.shape[-1])
        leaving, vacant = jnp.where(later, self.last, self.first), jnp.where(later, self.first, self.last)
        moved = jnp.where(later, jnp.roll(values, 1, -1), jnp.roll(values, -1, -1))
        moved = jnp.where(time == vacant, lax.dynamic_index_in_dim(values, leaving, -1), moved)
        return jnp.where(self.covers(len(time)), moved, values)

"""The threads of one block, shared out among its lanes.

A lane has one thread, or a team of them within a warp. A *common* register holds one number for each lane.
A *spread* register holds a row of numbers for each lane, one in each thread of its team.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.pallas import mosaic_gpu as plgpu
from jaxtyping import Array

from jdss.core.kernels.plain import WARP

BLOCK = 128
_SMALLEST_TEAM = 8


class Team(NamedTuple):
    members: int  # the length of a spread row; 0 where a lane has one thread and nothing is spread

    @property
    def width(self) -> int:
        return max(_SMALLEST_TEAM, 1 << (self.members - 1).bit_length()) if self.members else 1

    @property
    def lanes(self) -> int:
        """In one block."""
        return BLOCK // self.width

    def shape(self, spread: bool) -> tuple[int, ...]:
        return (self.lanes, self.width) if spread else (self.lanes,)

    def layout(self, spread: bool) -> Any:
        if not self.members:
            return plgpu.Layout.WG_STRIDED((BLOCK,), vec_size=1)
        if self.width == WARP:
            rows = plgpu.Layout.TILED(plgpu.Tiling((self.shape(True), (1,))), (-3,), (-2,), -1)
        else:
            tiles = self.shape(True), (WARP // self.width, self.width), (1,)
            rows = plgpu.Layout.TILED(plgpu.Tiling(tiles), (-5,), (-3, -2), -1)
        return rows if spread else rows.reduce(1)

    def load(self, memory: Any, dtype: Any) -> Array:
        return converted(plgpu.load(memory, layout=self.layout(memory.ndim == 2), optimized=False), dtype)

    def store(self, memory: Any, register: Array) -> None:
        plgpu.store(memory, self.settled(converted(register, memory.dtype)), optimized=False)

    def settled(self, register: Array) -> Array:
        """A constant has a layout of its own, which a loop's carry and a store do not take."""
        return plgpu.layout_cast(register, self.layout(register.ndim == 2))

    def widen(self, common: Array) -> Array:
        return self.settled(lax.broadcast_in_dim(self.settled(common), self.shape(True), (0,)))

    def places(self) -> Array:
        """Each thread's place in its team."""
        return plgpu.broadcasted_iota(jnp.int32, self.shape(True), 1, layout=self.layout(True))


def converted(register: Array, dtype: Any) -> Array:
    """Mosaic GPU does not convert to or from a register of single bits."""
    if register.dtype == dtype:
        return register
    if register.dtype == bool:
        return jnp.where(register, np.ones((), dtype), np.zeros((), dtype))
    return register != 0 if np.dtype(dtype) == bool else register.astype(dtype)

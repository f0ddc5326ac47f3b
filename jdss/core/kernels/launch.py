"""The kernel: laying a loop's operands out for the threads, and running its step over the periods."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.pallas import mosaic_gpu as plgpu
from jaxtyping import Array

from jdss.core.kernels.plain import WARP, Loop, plain_loop
from jdss.core.kernels.registers import ELEMENTWISE, Machine, equations, spread_axis
from jdss.core.kernels.threads import Team

_MOST_IN_A_THREAD = 4  # a step with a longer axis has a team
# Short steps are taken several at a time, so that the next ones' inputs have that long to arrive.
_OPERATIONS_AT_ONCE, _MOST_STEPS_AT_ONCE = 64, 8


class Pack(NamedTuple):
    """Arrays stacked for the kernel: their common rows in one buffer, and their spread rows in another.

    A buffer is (period, row, lane), with the team as a further axis if it is spread. Missing ones are None.
    """

    kinds: Sequence[Any]  # the shape and type of each array, in one lane and one period
    team: Team

    def rows(self) -> list[tuple[bool, range]]:
        """For each array, whether it is spread, and its rows in that buffer."""
        found, used = [], [0, 0]
        for kind in self.kinds:
            spread = spread_axis(kind.shape, self.team) is not None
            count = prod(kind.shape) // (self.team.members if spread else 1)
            found.append((spread, range(used[spread], used[spread] + count)))
            used[spread] += count
        return found

    def buffers(self, periods: int, lanes: int) -> list[Any]:
        counts = [sum(len(rows) for spread, rows in self.rows() if spread == side) for side in (False, True)]
        shapes = (periods, counts[0], lanes), (periods, counts[1], lanes, self.team.width)
        return [jax.ShapeDtypeStruct(shape, jnp.result_type(float)) if shape[1] else None for shape in shapes]

    def stack(self, arrays: Sequence[Array], lanes: int) -> list[Any]:
        """Each array is (lane, period, ...). Lanes and teams are filled up with zeros."""
        sides: tuple[list[Array], list[Array]] = [], []
        for array in arrays:
            if (axis := spread_axis(array.shape[2:], self.team)) is None:
                sides[0].append(array.reshape(*array.shape[:2], -1))
            else:
                sides[1].append(
                    jnp.moveaxis(array, 2 + axis, -1).reshape(*array.shape[:2], -1, self.team.members)
                )
        padding = (0, 0), (0, 0), (0, lanes - len(arrays[0])), (0, self.team.width - self.team.members)
        joined = [
            jnp.concatenate([jnp.moveaxis(a, 0, 2) for a in side], 1, float) if side else None
            for side in sides
        ]
        return jax.tree.map(lambda buffer: jnp.pad(buffer, padding[: buffer.ndim]), joined)

    def unstack(self, buffers: Sequence[Any], lanes: int) -> list[Array]:
        arrays = []
        for kind, (spread, rows) in zip(self.kinds, self.rows(), strict=True):
            array, shape = jnp.moveaxis(buffers[spread][:, rows.start : rows.stop, :lanes], 2, 0), kind.shape
            if (axis := spread_axis(shape, self.team)) is not None:
                array = array[..., : shape[axis]].reshape(
                    *array.shape[:2], *shape[:axis], *shape[axis + 1 :], -1
                )
                array = jnp.moveaxis(array, -1, 2 + axis)
            arrays.append(array.reshape(*array.shape[:2], *shape).astype(kind.dtype))
        return arrays

    def load(self, buffers: Sequence[Any], period: Any, lanes: Any) -> list[list[Array]]:
        return [
            [self.team.load(buffers[spread].at[period, row, lanes], kind.dtype) for row in rows]
            for kind, (spread, rows) in zip(self.kinds, self.rows(), strict=True)
        ]

    def store(self, buffers: Sequence[Any], period: Any, lanes: Any, arrays: list[list[Array]]) -> None:
        for (spread, rows), registers in zip(self.rows(), arrays, strict=True):
            for row, register in zip(rows, registers, strict=True):
                self.team.store(buffers[spread].at[period, row, lanes], register)


def launch(*operands: Array, loop: Loop, interpret: Any = None) -> list[Array]:
    """What `plain_loop` gives. A step too large for a warp's registers is left to that."""
    steps, kinds = equations(loop.step.jaxpr), [*loop.step.in_avals, *loop.step.out_avals]
    lanes, periods = loop.lanes(operands), operands[-1].shape[loop.depth]
    elements = _separate_elements(loop, steps)
    longest = max((size for kind in kinds for size in kind.shape), default=0) if elements is None else 0
    if longest > WARP or periods == 0:
        return plain_loop(*operands, loop=loop)
    team, count = Team(longest * (longest > _MOST_IN_A_THREAD)), prod(lanes) * prod(elements or ())
    if elements is not None:
        kinds = [jax.ShapeDtypeStruct((), kind.dtype) for kind in kinds]

    def by_lane(array: Array, timed: bool) -> Array:
        array = array if timed else jnp.expand_dims(array, loop.depth)
        outer, inner = (*lanes, array.shape[loop.depth]), array.shape[loop.depth + 1 :]
        if elements is None:
            return jnp.broadcast_to(array, outer + inner).reshape(count, outer[-1], *inner)
        array = jnp.expand_dims(array, range(len(outer), len(outer) + len(elements) - len(inner)))
        return jnp.moveaxis(jnp.broadcast_to(array, outer + elements), loop.depth, -1).reshape(count, -1)

    def by_axis(array: Array, timed: bool) -> Array:
        array = array.reshape(*lanes, *(elements or ()), *array.shape[1:])
        array = array if elements is None else jnp.moveaxis(array, -1, loop.depth)
        return array if timed else array.squeeze(loop.depth)

    edges = np.cumsum([0, loop.constants + loop.carried, len(loop.split(operands)[2]), loop.carried])
    given, series, last, outputs = packs = [
        Pack(kinds[a:b], team) for a, b in zip(edges, [*edges[1:], None], strict=True)
    ]
    padded = -(-count // team.lanes) * team.lanes
    work = len(steps) * (longest or 1)
    at_once = int(np.clip(_OPERATIONS_AT_ONCE // work, 1, _MOST_STEPS_AT_ONCE))
    kernel = plgpu.kernel(
        _Body(loop, packs, periods, at_once, elements is not None).run,
        out_type=(last.buffers(1, padded), outputs.buffers(periods + 1, padded)),
        scratch_types=[plgpu.SMEM(team.shape(True), jnp.result_type(float))] * bool(team.members),
        grid=(padded // team.lanes,),
        grid_names=("block",),
        compiler_params=plgpu.CompilerParams(
            lowering_semantics=plgpu.LoweringSemantics.Lane,
            unsafe_no_auto_barriers=not team.members,  # lone threads read nothing that the kernel writes
        ),
        kernel_name="over_time",
        interpret=interpret,
    )
    inputs = [by_lane(array, i >= edges[1]) for i, array in enumerate(operands)]
    ends, paths = kernel(given.stack(inputs[: edges[1]], padded), series.stack(inputs[edges[1] :], padded))
    return [
        *(by_axis(array, False) for array in last.unstack(ends, count)),
        *(by_axis(array[:, :periods], True) for array in outputs.unstack(paths, count)),
    ]


def _separate_elements(loop: Loop, steps: list[Any]) -> tuple[int, ...] | None:
    """The shape of the results, if no element of them depends on another. Each is then a lane."""
    shapes = {kind.shape for kind in loop.step.out_avals}
    separate = all(
        eqn.primitive.name in ELEMENTWISE
        or (eqn.primitive.name == "broadcast_in_dim" and not eqn.invars[0].aval.shape)
        for eqn in steps
    )
    return shapes.pop() if separate and len(shapes) == 1 else None


class _Body(NamedTuple):
    loop: Loop
    packs: list[Pack]  # constants and the first carry; the periods' inputs; the last carry; their outputs
    periods: int
    at_once: int
    flat: bool

    def run(self, given: Any, series: Any, last: Any, outputs: Any, scratch: Any = None) -> None:
        loop, team, zero = self.loop, self.packs[0].team, jnp.int32(0)
        lanes = jax.ds(lax.axis_index("block") * team.lanes, team.lanes)
        constants, start, _ = loop.split(self.packs[0].load(given, zero, lanes))

        def place(n: Array) -> Array:
            n = jnp.minimum(n, self.periods - 1)
            return self.periods - 1 - n if loop.reverse else n

        def fetch(first: Array) -> list[Any]:
            return [self.packs[1].load(series, place(first + i), lanes) for i in range(self.at_once)]

        def step(n: Array, carry: list[Any], period: list[Any]) -> list[Any]:
            machine, kinds = Machine(team, scratch, self.flat), [*self.packs[0].kinds, *self.packs[1].kinds]
            arrays = map(
                machine.array, [*constants, *carry, *period], [kind.shape for kind in kinds], strict=True
            )
            results = [machine.registers(array) for array in machine.run(loop.step, *arrays)]
            new = jax.tree.map(team.settled, results[: loop.carried])
            if self.periods % self.at_once == 0:
                self.packs[3].store(outputs, place(n), lanes, results[loop.carried :])
                return new
            # Steps past the end write to a spare period, and leave the carry alone.
            self.packs[3].store(
                outputs, jnp.where(n < self.periods, place(n), self.periods), lanes, results[loop.carried :]
            )
            return jax.tree.map(lambda a, b: jnp.where(n < self.periods, a, b), new, carry)

        def steps(round_: Array, state: tuple[list[Any], list[Any]]) -> tuple[list[Any], list[Any]]:
            (carry, ready), first = state, round_ * self.at_once
            coming = fetch(first + self.at_once)
            for i, period in enumerate(ready):
                carry = step(first + i, carry, period)
            return carry, coming

        rounds = np.int32(-(-self.periods // self.at_once))
        self.packs[2].store(
            last, zero, lanes, lax.fori_loop(np.int32(0), rounds, steps, (start, fetch(zero)))[0]
        )

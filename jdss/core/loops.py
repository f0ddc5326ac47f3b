"""Loops, written once and shaped for the device that will run them.

A CPU wants tight rolled loops compiled into one function. A GPU pays for every kernel that it launches, so
it wants a loop over time to be one kernel, and all its lanes to loop and branch together.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, PRNGKeyArray

from jdss.core.kernels.lanes import scan_lanes

_SHORT_LOOP = 5  # so few trips cost a GPU less than asking it how many are wanted

# These contexts are part of every jit cache key, so a trace for one device is never reused for another.
for_gpu = jax.make_user_context(False)
fusing = jax.make_user_context(False)

CPU_COMPILER_OPTIONS = {
    "xla_cpu_experimental_ynn_fusion_type": "",  # a `fused` call cannot hold XLA's library fusions
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 1,  # higher levels unroll the small matrix loops into slower code
}
GPU_COMPILER_OPTIONS = {
    "xla_gpu_autotune_level": 0,  # kernels chosen by the clock could round differently from run to run
}


def recur[Carry](
    step: Callable[[Carry, Any], tuple[Carry, Any]], start: Carry, inputs: Any, reverse: bool = False
) -> Any:
    """A `lax.scan` over time."""
    if for_gpu.value:
        return scan_lanes(step, start, inputs, reverse)
    return lax.scan(step, start, inputs, reverse=reverse)


def recur_sum[Carry, Output](
    step: Callable[[Carry, Any], tuple[Carry, Output]],
    term: Callable[[Output], Array],
    start: Carry,
    inputs: Any,
) -> Array:
    """The sum over time of a `term` of each step's output. A CPU finds the terms faster all at once."""
    if not for_gpu.value:
        return term(recur(step, start, inputs)[1]).sum(0)

    def adding(carry: tuple[Carry, Array], period: Any) -> tuple[tuple[Carry, Array], None]:
        state, output = step(carry[0], period)
        return (state, carry[1] + term(output)), None

    first = jax.eval_shape(lambda: term(step(start, take(inputs, jnp.array(0)))[1]))
    return recur(adding, (start, jnp.zeros_like(first)), inputs)[0][1]


def repeat[Carry](
    count: Array | int, bound: int, body: Callable[[Array, Carry], Carry], start: Carry
) -> Carry:
    """Apply `body` for i < count, where `count` is traced and never exceeds `bound`."""
    return repeat_masked(count, bound, lambda i, carry: if_due(i < count, body(i, carry), carry), start)


def repeat_masked[Carry](
    count: Array | int, bound: int, body: Callable[[Array, Carry], Carry], start: Carry
) -> Carry:
    """`repeat`, for a body that guards its writes with `if_due`. A GPU's lanes all loop with the longest."""
    if for_gpu.value and not isinstance(count, int):
        count = bound if bound <= _SHORT_LOOP else largest_of_lanes(count)
    return lax.fori_loop(0, count, body, start, unroll=(for_gpu.value and bound <= 2) or None)


def if_due[Carry](due: Array | bool, new: Carry, old: Carry) -> Carry:
    return select(jnp.asarray(due), new, old) if for_gpu.value else new


@custom_vmap
def largest_of_lanes(value: Array) -> Array:
    """Over every `vmap` around the call."""
    return value


@largest_of_lanes.def_vmap
def _over_lanes(size: int, batched: list[bool], value: Array) -> tuple[Array, bool]:
    return largest_of_lanes(value.max(0) if batched[0] else value), False


def fused[Carry](function: Callable[..., Carry], *args: Any) -> Carry:
    """Call `function`, as a single machine-code routine where `fusing` is on.

    XLA's CPU runtime otherwise dispatches each small operation of each loop step by itself, which
    costs ten times the arithmetic. The function must not sort, scatter or call LAPACK.
    """
    if for_gpu.value or not fusing.value:
        return function(*args)
    with fusing(False):
        traced, shape = jax.make_jaxpr(lambda: function(*args), return_shape=True)()
    routine = jax.jit(partial(jax.core.eval_jaxpr, traced.jaxpr))
    outputs = set_xla_metadata(routine(traced.consts), xla_cpu_small_call="true", inlineable="false")
    return jax.tree.unflatten(jax.tree.structure(shape), outputs)


def sum_of_products(a: Array, b: Array) -> Array:
    """Over the first axis. XLA's own sum on a CPU would first write all the products to memory."""
    if not fusing.value:
        return (a * b).sum(0)
    return fused(lambda: recur(lambda s, x: (s + x[0] * x[1], None), jnp.zeros_like(a[0] * b[0]), (a, b))[0])


def normals(key: PRNGKeyArray, rows: int, columns: int) -> Array:
    """Standard normal. A CPU fills short rows one number at a time, so there they are drawn as one row."""
    flat = jax.random.normal(key, (rows * columns,))
    return (flat if for_gpu.value else lax.optimization_barrier(flat)).reshape(rows, columns)


def by_row[Carry](function: Callable[[Array], Carry], rows: Array) -> Carry:
    """Call a function that reduces the last axis. On a CPU, one row at a time stays in the cache."""
    return fused(lax.map, function, rows) if fusing.value else function(rows)


def each[Result](function: Callable[[Any], Result], rows: Any) -> Result:
    """Call a function on every row: in turn on a CPU, and as lanes on a GPU."""
    return jax.vmap(function)(rows) if for_gpu.value else lax.map(function, rows)


def select[Carry](condition: Array, yes: Carry, no: Carry) -> Carry:
    """`jnp.where` over two trees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), yes, no)


def take[Carry](rows: Carry, i: Array) -> Carry:
    """Row i of every array in a tree."""
    return jax.tree.map(
        lambda a: lax.dynamic_index_in_dim(a, i, keepdims=False, allow_negative_indices=False), rows
    )


def put[Carry](rows: Carry, i: Array, row: Any) -> Carry:
    """A tree with row i replaced. Unlike `.at[i].set`, this is no scatter, even where lanes differ in i."""
    return jax.tree.map(lambda a, r: (_blend if for_gpu.value else _overwrite)(a, i, r), rows, row)


def put_next[Carry](rows: Carry, i: Array, row: Any) -> Carry:
    """`put`, where every lane has the same i. A GPU then need not rewrite the other rows of a table."""
    return jax.tree.map(lambda a, r: put(a, i, r) if a.ndim == 1 else _overwrite(a, i, r), rows, row)


def _overwrite(rows: Array, i: Array, row: Array) -> Array:
    return lax.dynamic_update_index_in_dim(rows, row, i, 0, allow_negative_indices=False)


def _blend(rows: Array, i: Array, row: Array) -> Array:
    return jnp.where(lax.broadcasted_iota(int, rows.shape, 0) == i, jnp.asarray(row)[None], rows)

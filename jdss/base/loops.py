"""Loops, written once and shaped for the device that will run them.

A CPU wants tight rolled loops compiled into one function. A GPU pays a kernel launch for every
loop step, so it wants them unrolled, with trip counts that are known when compiling.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array

GPU_UNROLL = 24

# These contexts are part of every jit cache key, so a trace for one device is never reused for another.
for_gpu = jax.make_user_context(False)
fusing = jax.make_user_context(False)

CPU_COMPILER_OPTIONS = {
    "xla_cpu_experimental_ynn_fusion_type": "",  # a `fused` call cannot hold XLA's library fusions
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 1,  # higher levels unroll the small matrix loops into slower code
}


def recur[Carry](
    step: Callable[[Carry, Any], tuple[Carry, Any]], start: Carry, inputs: Any, reverse: bool = False
) -> Any:
    """A `lax.scan` over time."""
    return lax.scan(step, start, inputs, reverse=reverse, unroll=GPU_UNROLL if for_gpu.value else 1)


def repeat[Carry](
    count: Array | int, bound: int, body: Callable[[Array, Carry], Carry], start: Carry
) -> Carry:
    """Apply `body` for i < count, where `count` is traced and never exceeds `bound`."""
    if for_gpu.value and not isinstance(count, int):
        return lax.fori_loop(0, bound, lambda i, c: lax.cond(i < count, lambda: body(i, c), lambda: c), start)
    return lax.fori_loop(0, count, body, start)


def fused[Carry](function: Callable[..., Carry], *args: Any) -> Carry:
    """Call `function`, as a single machine-code routine where `fusing` is on.

    XLA's CPU runtime otherwise dispatches each small operation of each loop step by itself, which
    costs ten times the arithmetic. The function must not sort, scatter or call LAPACK.
    """
    if not fusing.value:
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


def by_row[Carry](function: Callable[[Array], Carry], rows: Array) -> Carry:
    """Call a function that reduces the last axis. On a CPU, one row at a time stays in the cache."""
    return fused(lax.map, function, rows) if fusing.value else function(rows)


def select[Carry](condition: Array, yes: Carry, no: Carry) -> Carry:
    """`jnp.where` over two trees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), yes, no)


def take[Carry](rows: Carry, i: Array) -> Carry:
    """Row i of every array in a tree."""
    return jax.tree.map(
        lambda a: lax.dynamic_index_in_dim(a, i, keepdims=False, allow_negative_indices=False), rows
    )


def put[Carry](rows: Carry, i: Array, row: Any) -> Carry:
    """A tree with row i replaced. Unlike `.at[i].set`, this is no scatter."""
    return jax.tree.map(
        lambda a, r: lax.dynamic_update_index_in_dim(a, r, i, 0, allow_negative_indices=False), rows, row
    )

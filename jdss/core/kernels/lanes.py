"""A scan that gathers the axes of every `vmap` around it into lanes, and is compiled only then."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.backend import get_default_device
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir
from jaxtyping import Array

from jdss.core.kernels.plain import Loop, plain_loop

# Mosaic GPU is written for Ampere and later cards.
OLDEST_ARCHITECTURE = 8


def scan_lanes(step: Callable[[Any, Any], tuple[Any, Any]], start: Any, inputs: Any, reverse: bool) -> Any:
    """`lax.scan`, as one kernel on a card that can run it and as a plain loop elsewhere."""
    period = jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape[1:], a.dtype), inputs)
    closed, shapes = jax.make_jaxpr(step, return_shape=True)(start, period)
    carry, series = jax.tree.leaves(start), jax.tree.leaves(inputs)
    opened = jax.make_jaxpr(lambda given, *rest: jax.core.eval_jaxpr(closed.jaxpr, given, *rest))
    loop = Loop(
        opened(closed.consts, *carry, *jax.tree.leaves(period)), len(closed.consts), len(carry), reverse
    )
    return jax.tree.unflatten(
        jax.tree.structure(shapes), _scan.bind(*closed.consts, *carry, *series, loop=loop)
    )


def has_kernels(device: Any) -> bool:
    """A device that is no NVIDIA card can only be compiling for one, which Mosaic GPU takes for an H100."""
    return int(getattr(device, "compute_capability", "9.0").split(".")[0]) >= OLDEST_ARCHITECTURE


def _on_a_card(*operands: Array, loop: Loop) -> list[Array]:
    if not has_kernels(get_default_device()):
        return plain_loop(*operands, loop=loop)
    from jdss.core.kernels.launch import launch  # Pallas takes a second to import

    return launch(*operands, loop=loop)


def _shapes(*operands: Any, loop: Loop) -> list[Any]:
    lanes, periods = loop.lanes(operands), operands[-1].shape[loop.depth]
    return [
        jax.core.ShapedArray((*lanes, *[periods] * (i >= loop.carried), *result.shape), result.dtype)
        for i, result in enumerate(loop.step.out_avals)
    ]


def _batch(operands: Sequence[Array], axes: Sequence[int | None], loop: Loop) -> tuple[Any, list[int]]:
    moved = (
        jnp.expand_dims(a, 0) if axis is None else jnp.moveaxis(a, axis, 0)
        for a, axis in zip(operands, axes, strict=True)
    )
    results = _scan.bind(*moved, loop=loop._replace(depth=loop.depth + 1))
    return results, [0] * len(results)


_scan = Primitive("scan_lanes")
_scan.multiple_results = True
_scan.def_impl(plain_loop)
_scan.def_abstract_eval(_shapes)
batching.primitive_batchers[_scan] = _batch
mlir.register_lowering(_scan, mlir.lower_fun(plain_loop))
mlir.register_lowering(_scan, mlir.lower_fun(_on_a_card), platform="cuda")

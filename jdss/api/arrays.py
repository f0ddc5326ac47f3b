"""For functions that take known arrays or JAX tracers alike."""

import warnings
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from jdss.base.warnings import ConvergenceWarning


def as_numbers(name: str, values: Any) -> Any:
    if is_traced(values):
        return jnp.asarray(values)
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {str(error).splitlines()[0]}") from None
    if not np.isfinite(array).all():
        first = np.argwhere(~np.isfinite(array))[0]
        place = "".join(f", {axis} {i}" for axis, i in zip(("row", "column"), first, strict=False))
        raise ValueError(f"{name} must be finite, but is {array[tuple(first)]}{place.replace(',', ' at', 1)}")
    return array


def is_traced(*values: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def compute(function: Callable[..., Any], *arrays: Any) -> Any:
    """Known arrays get float64 whatever JAX's setting, and come back in NumPy, where they keep it."""
    if is_traced(arrays):
        return function(*(jnp.asarray(array, float) for array in arrays))
    with jax.enable_x64(True), jax.core.eval_context():
        return jax.tree.map(np.array, function(*arrays))


@jax.custom_batching.custom_vmap
def _throughout(flags: Array) -> Array:
    """`all`, over `vmap`'s axes too, so that a branch on it stays a branch."""
    return flags.all()


@_throughout.def_vmap
def _throughout_batch(_size: int, _batched: Any, flags: Array) -> tuple[Array, bool]:
    return _throughout(flags), False


def warn_unless(fine: Any, message: str) -> None:
    def warn() -> None:
        warnings.warn(message, ConvergenceWarning, stacklevel=4)

    if is_traced(fine):
        lax.cond(_throughout(fine), lambda: None, lambda: jax.debug.callback(warn))
    elif not np.all(fine):
        warn()

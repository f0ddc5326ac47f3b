"""For functions that take known arrays or JAX tracers alike."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jdss.core.loops import for_gpu, largest_of_lanes
from jdss.core.warnings import ConvergenceWarning, warn
from jdss.engine.devices import working_on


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
    """Known arrays are worked on the host in float64, whatever JAX's setting, and come back in NumPy.

    Tracers stay in the caller's program, with loops shaped for JAX's default device.
    """
    if is_traced(arrays):
        with for_gpu(jax.default_backend() != "cpu"):
            return function(*(jnp.asarray(array, float) for array in arrays))
    with working_on(), jax.core.eval_context():
        return jax.tree.map(np.array, function(*arrays))


def warn_unless(fine: Any, message: str) -> None:
    def say() -> None:
        warn(message, ConvergenceWarning)

    if is_traced(fine):
        lax.cond(largest_of_lanes(~fine.all()), lambda: jax.debug.callback(say), lambda: None)
    elif not np.all(fine):
        say()

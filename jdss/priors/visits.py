"""Choosing coefficients, and updating them one after another given the other paths."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.loops import for_gpu, if_due, put_next, repeat_masked, take

# From a key, a row with `beta`, its setting with `x`, and y less the other coefficients: a row and a report.
Visit = Callable[[PRNGKeyArray, Any, Any, Array], tuple[Any, Array]]


def choose(key: PRNGKeyArray, chances: Array, width: int) -> tuple[Array, Array]:
    """`width` distinct predictors, and how many of the first have been called.

    Each predictor is called by its own coin. The called ones come in uniformly random order, and those that
    do not fit wait for another sweep.
    """
    ticket = jax.random.uniform(key, chances.shape) / chances
    order = lax.top_k(-jnp.where(ticket < 1, ticket, 2.0).astype(jnp.float32), width)[1]
    return order, jnp.minimum((ticket < 1).sum(), width)


def visit_each(
    key: PRNGKeyArray,
    visit: Visit,
    count: Array,
    rows: Any,
    settings: Any,
    residual: Array,
    order: Array | None = None,
    signal: Callable[[Any, Any], Array] = lambda row, setting: setting.x * row.beta,
) -> tuple[Any, Array, Array]:
    """Update the first `count` rows, or the first `count` of `order`, in turn.

    Returns all the rows, the residual and what each visit reported.
    """

    def body(i: Array, carry: tuple[Any, Array, Array]) -> tuple[Any, Array, Array]:
        visited, residual, reports = carry
        j = i if order is None else take(order, i)
        # Row j is the same in both. Each device reads the one that spares it a copy.
        row, setting = take(rows if for_gpu.value else visited, j), take(settings, j)
        y = residual + signal(row, setting)
        row, report = if_due(
            i < count, visit(jax.random.fold_in(key, i), row, setting, y), (row, jnp.zeros(()))
        )
        return put_next(visited, j, row), y - signal(row, setting), put_next(reports, i, report)

    width = len(rows.beta if order is None else order)
    return repeat_masked(count, width, body, (rows, residual, jnp.zeros(width)))


def visit_in_order(
    key: PRNGKeyArray, visit: Visit, count: Array, rows: Any, settings: Any, residual: Array, order: Array
) -> Any:
    """The rows after `visit_each`. A GPU's lanes differ in order, so each lines its rows up first."""
    if not for_gpu.value:
        return visit_each(key, visit, count, rows, settings, residual, order)[0]
    lined_up, settings = jax.tree.map(lambda a: a[order], (rows, settings))
    visited = visit_each(key, visit, count, lined_up, settings, residual)[0]
    return jax.tree.map(lambda a, b: a.at[order].set(b, unique_indices=True), rows, visited)

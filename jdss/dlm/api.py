"""`jdss.DLM`, the general dynamic linear model: checks and precision around `statespace.general`."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jdss.core.checks import MOST_NUMBERS, require_count
from jdss.core.statespace import general
from jdss.core.statespace.general import Moments, System
from jdss.core.statespace.small import symmetric
from jdss.engine.arrays import as_numbers, compute, is_traced

_VARIANCES = ("V", "W", "C0")
_SLACK = 1e-6  # in correlations: how far rounding, even float32's, may take a matrix from being a variance
_NOT_FINITE = (
    "the result is not finite: some combination of the responses has no variance given earlier ones, or the "
    "states overflow. Give V a positive diagonal, or check G and the size of C0"
)


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False)
class DLM:
    """y_t = F_t β_t + N(0, V_t) and β_t = G_t β_t−1 + N(0, W_t), from β_0 ~ N(m0, C0). See docs/dlm.md.

    There are m responses and n states. Each method takes y shaped (T, m), or (T,) if m = 1, with NaN where
    it is missing. It returns float64 NumPy arrays, or under `jit`, `vmap` or `grad` JAX arrays in JAX's
    current precision. A `DLM` is a pytree of its six arrays.

    Attributes:
        F: Shaped (m, n), or (T, m, n) to vary in time.
        G: A number for that multiple of I, (n,) for a diagonal, or (n, n). To vary in time, (T, n, n), or
            (T, 1, n) for a diagonal.
        V: Likewise, of size m. It may be singular, as may W and C0.
        W: Likewise, of size n.
        C0: Likewise, of size n, and fixed.
        m0: A number, or shaped (n,).
    """

    F: Any
    G: Any
    V: Any
    W: Any
    C0: Any
    m0: Any = 0.0

    def __post_init__(self) -> None:
        vars(self).update({name: as_numbers(name, part) for name, part in vars(self).items()})
        self._check_shapes()
        for name in _VARIANCES:
            if not is_traced(part := getattr(self, name)):
                _check_variance(name, part)

    def log_likelihood(self, y: Any) -> Any:
        """The log density of the observed responses, with its constant."""
        return self.log_densities(y).sum()

    def log_densities(self, y: Any) -> Any:
        """The terms of the log likelihood, shaped (T,): each period's, given earlier responses."""
        return self._run(general.log_densities, y)

    def filter(self, y: Any) -> Moments:
        """The `mean` (T, n) and `covariance` (T, n, n) of β_t, given the responses up to and including t."""
        return self._run(general.filter_states, y)

    def smooth(self, y: Any) -> Moments:
        """The `mean` (T, n) and `covariance` (T, n, n) of β_t, given all the responses."""
        return self._run(general.smooth_states, y)

    def predict(self, y: Any) -> Moments:
        """The `mean` (T, m) and `covariance` (T, m, m) of y_t, given the responses before t."""
        return self._run(general.predict_responses, y)

    def draw(self, y: Any, count: int, seed: Any = 0) -> Any:
        """Independent posterior draws of the whole path, (count, T, n). `seed` is a number or a JAX key."""
        require_count("count", count, 1, max(1, MOST_NUMBERS // (len(_responses(y)) * self.F.shape[-1])))
        if not isinstance(seed, jax.Array):
            require_count("seed", seed, 0)
            seed = np.random.SeedSequence(int(seed)).generate_state(2)
        return self._run(general.draw_states, y, seed, int(count))

    def tree_flatten(self) -> tuple[list[Any], None]:
        return [getattr(self, field.name) for field in fields(self)], None

    @classmethod
    def tree_unflatten(cls, _: None, parts: list[Any]) -> "DLM":
        """Without the checks, which a gradient or a batch of models would fail."""
        model = object.__new__(cls)
        vars(model).update(zip((field.name for field in fields(cls)), parts, strict=True))
        return model

    def _run(self, function: Callable[..., Any], y: Any, key: Any = None, count: int | None = None) -> Any:
        y = _responses(y)
        self._check_shapes(y.shape)
        call = partial(_call, function, _has_noiseless(self.V), count, key)
        arrays = *self.tree_flatten()[0], y
        result = call(*(jnp.asarray(a, float) for a in arrays)) if is_traced(key) else compute(call, *arrays)
        if not is_traced(result) and not all(np.isfinite(part).all() for part in jax.tree.leaves(result)):
            raise ValueError(_NOT_FINITE)
        return result

    def _check_shapes(self, y: tuple[int, ...] | None = None) -> None:
        shapes = {name: np.shape(part) for name, part in vars(self).items()}
        if len(shapes["F"]) not in (2, 3) or 0 in shapes["F"]:
            raise ValueError(f"F must have the shape (m, n) or (T, m, n), not {shapes['F']}")
        m, n = shapes["F"][-2:]
        sizes = f"F has the shape {shapes['F']}, for {m} response(s) and {n} state(s)"
        hint = "; a regression on X has F = X[:, None, :]" * (len(shapes["F"]) == 2)
        if y is not None and (y[1:] or (1,)) != (m,):
            raise ValueError(f"y must have the shape (T, {m}), not {y}: {sizes}{hint}")
        if shapes["m0"] not in [(), (n,)]:
            raise ValueError(f"m0 must be a number or have the shape ({n},), not {shapes['m0']}: {sizes}")
        for name, size in ("G", n), ("V", m), ("W", n), ("C0", n):
            shape, varies = shapes[name], name != "C0"
            fixed = shape in [(), (size,), (size, size)]
            if not (fixed or (varies and shape[1:] in [(size, size), (1, size)])):
                in_time = f", or to vary in time (T, {size}, {size}) or (T, 1, {size})" * varies
                raise ValueError(
                    f"{name} must be a number or have the shape ({size},) or ({size}, {size}){in_time}, "
                    f"not {shape}: {sizes}"
                )
        lengths = {name: shape[0] for name, shape in shapes.items() if len(shape) == 3}
        lengths |= {"y": y[0]} if y else {}
        if len(set(lengths.values())) > 1:
            found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise ValueError(f"the numbers of periods differ: {found}")


@partial(jax.jit, static_argnums=(0, 1, 2))
def _call(function: Callable[..., Any], noiseless: bool, count: int | None, key: Any, *arrays: Array) -> Any:
    F, G, V, W, C0, m0, y = (array.astype(float) for array in arrays)
    m, n = F.shape[-2:]

    def square(part: Array, size: int) -> Array:
        return jnp.broadcast_to(part, (1, size)) if part.ndim < 2 else part

    def variance(part: Array, size: int) -> Array:
        return symmetric(part) if part.shape[-2:] == (size, size) else square(part, size)

    V = variance(V, m)
    if noiseless:  # the fast route for a diagonal V divides by it
        V = V * jnp.eye(m).reshape((1,) * (V.ndim - 2) + (m, m))
    system = System(F, square(G, n), V, variance(W, n), jnp.broadcast_to(m0, n), variance(C0, n))
    y = y.reshape(len(y), m)
    return function(system, y) if key is None else function(key, system, y, count)


def _has_noiseless(V: Any) -> bool:
    """Whether V is known to be a diagonal with a zero."""
    return not is_traced(V) and np.atleast_2d(V).shape[-2] == 1 and not np.all(np.asarray(V))


def _responses(y: Any) -> Any:
    if is_traced(y):
        y = jnp.asarray(y)
    else:
        try:
            y = np.asarray(y, float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"y must hold numbers, with NaN where missing: {error}") from None
        as_numbers("y", np.where(np.isnan(y), 0.0, y))
    if y.ndim not in (1, 2) or y.size == 0:
        raise ValueError(f"y must have the shape (T, m) or (T,), with at least one period, not {y.shape}")
    return y


def _check_variance(name: str, part: np.ndarray) -> None:
    matrices = np.atleast_2d(part)[None] if part.ndim < 3 else part

    def require(fine: np.ndarray, quality: str) -> None:
        if not fine.all():
            where = f", but is not at row {np.argwhere(~fine)[0, 0]} of y" * (part.ndim == 3)
            raise ValueError(f"{name} is a variance, so it must be {quality}{where}")

    is_diagonal = matrices.shape[1] == 1
    variances = matrices[:, 0] if is_diagonal else np.diagonal(matrices, 0, 1, 2)
    require(variances >= 0, "free of negative entries on its diagonal")
    if not is_diagonal:
        deviations = np.sqrt(np.where(variances > 0, variances, variances.max(1, keepdims=True) * 1e-16))
        deviations[deviations == 0] = 1e-150
        correlations = matrices / deviations[:, None] / deviations[:, :, None]
        require(np.abs(correlations - correlations.mT) <= _SLACK, "symmetric")
        require(
            np.linalg.eigvalsh(correlations)[:, 0] >= -_SLACK * len(deviations.T), "positive semidefinite"
        )

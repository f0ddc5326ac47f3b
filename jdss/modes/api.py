"""`jdss.ridge`, `jdss.lasso` and `jdss.lasso_path`: array functions that JAX can transform."""

from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from jdss.core.checks import HIGHEST_CAP, require_count, require_positive
from jdss.engine.arrays import as_numbers, compute, is_traced, warn_unless
from jdss.modes.lasso import Solution, solve_lasso
from jdss.modes.ridge import solve_ridge

TOLERANCE, MAX_ROUNDS = 1e-13, 200
_UNSOLVED = (
    "the lasso did not converge: raise max_rounds or tolerance, and check that the data are finite and the "
    "penalty is not negative"
)
_UNDEFINED = "ridge has no solution: check that the data are finite and the penalty is positive"


class LassoPath(NamedTuple):
    penalties: Any
    coef: Any  # penalty by predictor
    converged: Any


def ridge(y: Any, X: Any, penalty: Any) -> Any:
    """The β that minimises RSS + Σ penalty β_j². There is no intercept, and nothing is scaled.

    `penalty` is a number, or one for each column of X. The result is a float64 NumPy array, or under
    `jit`, `vmap` or `grad` a JAX array in JAX's current precision.
    """
    y, X = checked_data(y, X)
    penalty = checked_penalty(penalty, [(), X.shape[1:]])
    if not is_traced(X, penalty) and (penalty == 0).any():
        free = X[:, np.broadcast_to(penalty == 0, X.shape[1])]
        rank = np.linalg.matrix_rank(free / np.maximum(np.abs(free).max(0), 1e-300))
        if rank < (min(X.shape) if penalty.ndim == 0 else free.shape[1]):
            raise ValueError("the columns with a zero penalty are linearly dependent: give them a penalty")
    coef = compute(solve_ridge, y, X, penalty)
    warn_unless((abs(coef) < np.inf) & (penalty >= 0), _UNDEFINED)
    return coef


def lasso(
    y: Any,
    X: Any,
    penalty: Any,
    *,
    tolerance: float = TOLERANCE,
    max_rounds: int = MAX_ROUNDS,
    full_output: bool = False,
) -> Any:
    """The β that minimises RSS + Σ penalty |β_j|, with exact zeros. Arguments and result are as in `ridge`.

    Args:
        tolerance: The duality gap at which to stop, as a share of y'y; scikit-learn's `tol`.
        max_rounds: The cap on rounds, each of up to 24 sweeps and then Newton steps.
        full_output: Return `(coef, converged, gap, rounds)`, in place of warning of non-convergence.
    """
    y, X = checked_data(y, X)
    penalty = checked_penalty(penalty, [(), X.shape[1:]])
    solution = jax.tree.map(lambda a: a[0], _lasso(y, X, penalty[None], tolerance, max_rounds))
    if full_output:
        return solution
    warn_unless(solution.converged, _UNSOLVED)
    return solution.coef


def lasso_path(
    y: Any, X: Any, penalties: Any = None, *, tolerance: float = TOLERANCE, max_rounds: int = MAX_ROUNDS
) -> LassoPath:
    """The lasso at each of `penalties`, which is fastest in falling order.

    By default they are 100 values, evenly spaced in logarithm, from the smallest at which every coefficient
    is zero down to a thousandth of that. A matrix gives a row of penalties, one for each column of X.
    """
    y, X = checked_data(y, X)
    if penalties is None:
        penalties = 2 * abs(y @ X).max() * np.geomspace(1, 1e-3, 100)
    penalties = checked_penalty(penalties, None)
    if penalties.ndim == 0 or penalties.size == 0 or penalties.shape[1:] not in [(), X.shape[1:]]:
        raise ValueError(f"penalties must have the shape (n,) or (n, {X.shape[1]}), not {penalties.shape}")
    solution = _lasso(y, X, penalties, tolerance, max_rounds)
    warn_unless(solution.converged, _UNSOLVED)
    return LassoPath(penalties, solution.coef, solution.converged)


def checked_data(y: Any, X: Any) -> tuple[Any, Any]:
    y, X = as_numbers("y", y), as_numbers("X", X)
    if y.ndim != 1 or X.ndim != 2 or len(y) != len(X) or X.size == 0:
        raise ValueError(f"y must have the shape (T,) and X the shape (T, q), not {y.shape} and {X.shape}")
    return y, X


def checked_penalty(penalty: Any, shapes: list[tuple[int, ...]] | None) -> Any:
    penalty = as_numbers("the penalty", penalty)
    if shapes and penalty.shape not in shapes:
        raise ValueError(f"the penalty must be one number, or {shapes[1][0]}, not of shape {penalty.shape}")
    if not is_traced(penalty) and (penalty < 0).any():
        raise ValueError(f"the penalty must not be negative, but has the value {penalty.min():g}")
    return penalty


def _lasso(y: Any, X: Any, penalties: Any, tolerance: float, max_rounds: int) -> Solution:
    require_positive("tolerance", tolerance)
    require_count("max_rounds", max_rounds, 1, HIGHEST_CAP)
    return compute(partial(solve_lasso, tolerance=float(tolerance), max_rounds=max_rounds), y, X, penalties)

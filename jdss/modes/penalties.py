"""`jdss.choose_penalty`: gradient descent on a cross-validated loss."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jaxtyping import Array

from jdss.core.checks import require_count
from jdss.core.loops import each
from jdss.core.programs import program
from jdss.core.warnings import ConvergenceWarning, warn
from jdss.engine.devices import working_on
from jdss.modes.api import MAX_ROUNDS, TOLERANCE, checked_data, lasso, ridge
from jdss.modes.lasso import solve_lasso
from jdss.modes.ridge import solve_ridge

METHODS = {"ridge": ridge, "lasso": lasso}
_GRID, _RATE = 25, 0.2
_MOST_STEPS = 100_000


class PenaltyChoice(NamedTuple):
    penalty: Any  # a number, or one for each coefficient
    coef: np.ndarray  # on all the rows, at that penalty
    loss: float  # the cross-validated mean squared error, which the choice has made optimistic


def choose_penalty(
    y: Any, X: Any, method: str = "lasso", *, per_coefficient: bool = False, folds: int = 5, steps: int = 100
) -> PenaltyChoice:
    """The penalty of `jdss.lasso` or `jdss.ridge` with the least cross-validated squared error.

    The folds are consecutive blocks of rows, and each fit's penalty is scaled by its share of the rows. A
    coarse grid gives the start, Adam takes `steps` steps on the log penalty, and the best point seen is kept.
    """
    y, X = checked_data(y, X)
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    require_count("folds", folds, 2)
    require_count("steps", steps, 1, _MOST_STEPS)
    if folds > len(y):
        raise ValueError(f"folds is {folds}, but there are only {len(y)} rows")
    if not (y @ X).any():
        raise ValueError("y is orthogonal to every column of X, so every penalty gives zero coefficients")
    training = np.arange(len(y)) * folds // len(y) != np.arange(folds)[:, None]
    if method == "lasso":
        grid = 2 * np.abs(y @ X).max() * np.geomspace(1, 1e-4, _GRID)
    else:
        grid = (X**2).sum(0).mean() * np.geomspace(1e3, 1e-6, _GRID)
    shape = X.shape[1:] * bool(per_coefficient)
    with working_on():
        penalty, loss, solved = map(
            np.array, _search(y, X, training, grid, method=method, shape=shape, steps=int(steps))
        )
    if not solved:
        message = "some fits in the cross-validation did not converge, so the penalty may not be the best"
        warn(message, ConvergenceWarning)
    return PenaltyChoice(penalty[()], METHODS[method](y, X, penalty), float(loss * np.mean(y**2)))


@program("method", "shape", "steps")
def _search(
    y: Array, X: Array, training: Array, grid: Array, method: str, shape: tuple[int, ...], steps: int
) -> tuple[Array, Array, Array]:
    def loss(log_penalty: Array) -> tuple[Array, Array]:
        def fold(rows: Array) -> tuple[Array, Array]:
            given = y * rows, X * rows[:, None], jnp.exp(log_penalty) * rows.sum() / len(y)
            if method == "ridge":
                coef = solve_ridge(*given)
                solved = jnp.isfinite(coef).all()
            else:
                path = solve_lasso(*given[:2], given[2][None], TOLERANCE, MAX_ROUNDS)
                coef, solved = path.coef[0], path.converged[0]
            return jnp.where(rows, 0.0, (y - X @ coef) ** 2).sum(), solved

        errors, solved = each(fold, training)
        return errors.sum() / (y @ y), solved.all()

    optimiser = optax.adam(optax.cosine_decay_schedule(_RATE, steps), eps=1e-16)

    def step(carry: tuple[Array, Any], _: None) -> tuple[tuple[Array, Any], tuple[Array, ...]]:
        (value, solved), gradient = jax.value_and_grad(loss, has_aux=True)(carry[0])
        change, state = optimiser.update(gradient, carry[1])
        return (carry[0] + change, state), (carry[0], value, solved)

    start = jnp.full(shape, jnp.log(grid[jnp.nanargmin(lax.map(loss, jnp.log(grid))[0])]))
    points, values, solved = lax.scan(step, (start, optimiser.init(start)), length=steps)[1]
    best = jnp.nanargmin(values)
    return jnp.exp(points[best]), values[best], solved.all()

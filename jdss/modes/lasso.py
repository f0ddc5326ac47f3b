"""The minimum of RSS + Σ penalty_j |β_j|, by coordinate descent on a working set.

Descent finds the signs quickly and the values slowly, so where it lingers a Newton step on the non-zero
coefficients finishes the job. Inside, the columns have unit length, `limit` is half the penalty, and `slope`
is X'(y − Xβ): at the minimum |slope| ≤ limit, with equality where β is not zero.

A GPU would launch several kernels for each coordinate, so there the descent is by proximal gradient steps.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import cho_solve
from jaxtyping import Array, Float

from jdss.core.loops import for_gpu, fused, fusing
from jdss.core.programs import program

_SWEEPS_AT_ONCE, _LOOKS = 2, 12  # so a round has at most 24 sweeps
_GRADIENT_STEPS = 24  # in place of those two sweeps
_LARGEST_GRAM = 2000


class Solution(NamedTuple):
    coef: Array
    converged: Array
    gap: Array  # the duality gap of half the objective, as a share of y'y
    rounds: Array


class _Point(NamedTuple):
    beta: Array
    slope: Array
    rss: Array

    def judge(self, limit: Array, tolerance: Array) -> tuple[Array, Array]:
        """Whether this is the minimum, and the gap. That cannot close at a zero penalty, so optimality to
        rounding error counts too."""
        beta, slope, size = self.beta, self.slope, jnp.abs(self.slope)
        excess = jnp.where(beta == 0, size - limit, jnp.abs(slope - limit * jnp.sign(beta)))
        shrinkage = jnp.where(size > limit, 1 - limit / size, 0.0)
        # One pass for two maxima and three sums: apart, they take longer than a sweep.
        excess, shrinkage, total, penalty, fit = lax.reduce(
            (excess, shrinkage, jnp.abs(beta), limit * jnp.abs(beta), beta * slope),
            (jnp.zeros((), beta.dtype),) * 5,
            lambda a, b: (
                *map(lax.max, a[:2], b[:2], strict=True),
                *map(lax.add, a[2:], b[2:], strict=True),
            ),
            (0,),
        )
        gap = shrinkage**2 * self.rss / 2 + penalty - (1 - shrinkage) * fit
        return (gap <= tolerance) | (excess <= 8 * jnp.finfo(beta.dtype).eps * (1 + total)), gap

    def moved(self, beta: Array, slope: Array) -> "_Point":
        return _Point(beta, slope, self.rss - (beta - self.beta) @ (slope + self.slope))


def _sweeps(beta: Array, slope: Array, gram: Array, limit: Array) -> tuple[Array, Array]:
    def coordinate(slope: Array, inputs: tuple[Array, ...]) -> tuple[Array, Array]:
        j, row, old, bound = inputs
        free = old + lax.dynamic_index_in_dim(slope, j, keepdims=False, allow_negative_indices=False)
        new = free - jnp.clip(free, -bound, bound)
        return lax.cond(new != old, lambda s: s - (new - old) * row, lambda s: s, slope), new

    def sweep(carry: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], None]:
        slope, beta = lax.scan(coordinate, carry[1], (jnp.arange(len(gram)), gram, carry[0], limit), unroll=2)
        return (beta, slope), None

    return lax.scan(sweep, (beta, slope), length=_SWEEPS_AT_ONCE)[0]


def _gradient_steps(beta: Array, slope: Array, gram: Array, limit: Array) -> tuple[Array, Array]:
    """FISTA (Beck and Teboulle, 2009). Each row's absolute sum bounds the curvature along its coordinate."""
    length = 1 / jnp.maximum(jnp.abs(gram).sum(1), 1.0)

    def slope_at(point: Array) -> Array:
        return slope - (gram * (point - beta)).sum(1)

    def step(n: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        last, ahead = carry
        free = ahead + length * slope_at(ahead)
        new = free - jnp.clip(free, -length * limit, length * limit)
        return new, new + n / (n + 3.0) * (new - last)

    new = lax.fori_loop(0, _GRADIENT_STEPS, step, (beta, beta))[0]
    return new, slope_at(new)


def _solve_on(active: Array, gram: Array, right: Array) -> Array:
    """Damping at the size of rounding error keeps the solve finite where active columns are dependent."""
    damping = 4 * len(gram) * jnp.finfo(gram.dtype).eps
    block = jnp.where(active[:, None] & active, gram, 0.0) + jnp.diag(jnp.where(active, damping, 1.0))
    # The transpose is LAPACK's layout, which spares a copy.
    factor = lax.linalg.cholesky(block.T.astype(gram.dtype), symmetrize_input=False)
    return cho_solve((factor, True), jnp.where(active, right, 0.0))


def _round(point: _Point, gram: Array, limit: Array, tolerance: Array) -> Array:
    def descend(carry: tuple[_Point, Array, Array]) -> tuple[_Point, Array, Array]:
        point, _, looks = carry
        with fusing(True):
            point = point.moved(
                *fused(_gradient_steps if for_gpu.value else _sweeps, point.beta, point.slope, gram, limit)
            )
        return point, point.judge(limit, tolerance)[0], looks + 1

    def newton(carry: tuple[_Point, Array]) -> tuple[_Point, Array]:
        """Towards the minimum with the present signs, as far as the first coefficient that reaches zero."""
        beta, slope, _ = point = carry[0]
        step = _solve_on(beta != 0, gram, slope - limit * jnp.sign(beta))
        reach = jnp.where((beta * step < 0) & (limit > 0), -beta / step, jnp.inf)
        length = jnp.minimum(reach.min(), 1.0)
        new = jnp.where(reach <= length, 0.0, beta + length * step)
        return point.moved(new, slope - gram @ (new - beta)), length < 1

    start = point, jnp.array(False), jnp.int32(0)
    point, solved, _ = lax.while_loop(lambda carry: ~carry[1] & (carry[2] < _LOOKS), descend, start)
    return lax.while_loop(lambda carry: carry[1], newton, (point, ~solved))[0].beta


def _width(X: Array) -> int:
    """Of the working set. Some solution has at most T non-zero coefficients; the rest is for candidates."""
    periods, predictors = X.shape
    return min(predictors, periods + periods // 8 + 8)


def _length(squares: Array) -> Array:
    return jnp.sqrt(jnp.where(squares == 0, 1.0, squares))


def _products(X: Array) -> Array:
    """X'X, of which one quarter is the mirror of another."""
    rows, half = X.T, X.shape[1] // 2
    corner, lower = rows[:half] @ rows[:half].T, rows[half:] @ rows.T
    return jnp.vstack([jnp.hstack([corner, lower[:, :half].T]), lower])


def _descend_path(y: Array, X: Array, penalties: Array, tolerance: Array, max_rounds: Array) -> Solution:
    width, predictors = _width(X), X.shape[1]
    products = _products(X) if predictors <= max(width, _LARGEST_GRAM) else None
    unit, size = _length((X * X).sum(0) if products is None else jnp.diag(products)), _length(y @ y)
    gram = None if products is None else products / unit / unit[:, None]
    y = y / size
    start = y @ X / unit
    finite = jnp.isfinite(start).all()

    def locate(beta: Array) -> _Point:
        if gram is not None and width == predictors:
            slope = start - gram @ beta
            return _Point(beta, slope, y @ y - beta @ (start + slope))
        residual = y - X @ (beta / unit)
        return _Point(beta, residual @ X / unit, residual @ residual)

    def improve(point: _Point, limit: Array) -> Array:
        if gram is not None and width == predictors:
            return _round(point, gram, limit, tolerance)
        score = jnp.where(point.beta != 0, jnp.inf, jnp.abs(point.slope) - limit)
        chosen = lax.top_k(score.astype(jnp.float32), width)[1]
        columns = X[:, chosen] / unit[chosen]
        block = columns.T @ columns if gram is None else gram[chosen[:, None], chosen]
        part = _Point(point.beta[chosen], point.slope[chosen], point.rss)
        return point.beta.at[chosen].set(_round(part, block, limit[chosen], tolerance))

    def solve(carry: tuple[Array, Array], inputs: tuple[Array, Array]) -> tuple[tuple, Solution]:
        (last, before), (penalty, stretch) = carry, inputs
        limit = penalty / (2 * size * unit)
        # The path is piecewise linear, so its last segment is extended, as far as the signs hold.
        guess = last + stretch * (last - before)
        point = locate(jnp.where(guess * last > 0, guess, 0.0))
        valid = (limit >= 0).all() & finite
        point, rounds = lax.while_loop(
            lambda carry: valid & ~carry[0].judge(limit, tolerance)[0] & (carry[1] < max_rounds),
            lambda carry: (locate(improve(carry[0], limit)), carry[1] + 1),
            (point, jnp.int32(0)),
        )
        coef = jnp.where(valid, point.beta * size / unit, jnp.nan)
        solved, gap = point.judge(limit, tolerance)
        return (point.beta, last), Solution(coef, valid & solved, gap, rounds)

    totals, zero = penalties.reshape(len(penalties), -1).sum(1), jnp.zeros_like(start)
    steps = jnp.diff(totals, prepend=totals[0])
    stretches = jnp.nan_to_num(steps / jnp.roll(steps, 1), posinf=0, neginf=0).clip(0, 1)
    return lax.scan(solve, (zero, zero), (penalties, stretches))[1]


@jax.custom_jvp
def _implicit(coef: Array, y: Array, X: Array, penalties: Array) -> Array:
    """The solutions `coef`, with the derivatives that their optimality conditions imply."""
    return coef


@_implicit.defjvp
def _implicit_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    _, y, X, penalties = primals
    coef, unit = _implicit(*primals), _length((X * X).sum(0))

    def condition(beta: Array, y: Array, X: Array, penalty: Array) -> Array:
        return ((y - X @ beta) @ X - penalty / 2 * jnp.sign(beta)) / unit

    def tangent(beta: Array, penalty: Array, penalty_dot: Array) -> Array:
        change = jax.jvp(partial(condition, beta), (y, X, penalty), (*tangents[1:3], penalty_dot))[1]
        narrow = _width(X) == len(beta)
        chosen = slice(None) if narrow else jnp.argsort(beta == 0)[: _width(X)]
        columns = (X / unit)[:, chosen]
        step = _solve_on(beta[chosen] != 0, columns.T @ columns, change[chosen])
        return jnp.zeros_like(beta).at[chosen].set(step, unique_indices=True) / unit

    # One solve at a time, so that one Gram matrix is held and not one for each penalty.
    return coef, lax.map(lambda row: tangent(*row), (coef, penalties, tangents[3]))


@program()
def solve_lasso(
    y: Float[Array, " T"], X: Float[Array, "T q"], penalties: Array, tolerance: Array, max_rounds: Array
) -> Solution:
    """A solution for each row of `penalties`, which starts from the solution before it."""
    solution = _descend_path(*lax.stop_gradient((y, X, penalties, tolerance, max_rounds)))
    return solution._replace(coef=_implicit(solution.coef, y, X, penalties))

"""The regression given every variance: β_j ~ N(0, ψ_j), and noise of one precision.

It is worked in the smaller of two spaces, through a matrix whose eigenvalues are at least one:
I + precision · √Ψ X'X √Ψ among the predictors, or I + precision · XΨX' among the periods. The draw in the
second costs O(T²q) (Bhattacharya, Chakraborty and Mallick, 2016).
"""

from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import cho_solve, solve_triangular
from jaxtyping import Array, Float, PRNGKeyArray

from jdss.core.data import Data


def gram_if_narrow(data: Data) -> np.ndarray | None:
    """X'X, or None where there are more predictors than periods."""
    X = data.X * data.observed
    return X @ X.T if len(X) <= len(data.y) else None


class Regression(NamedTuple):
    y: Float[Array, " T"]
    X: Float[Array, "q T"]  # like y, zero where y is missing
    gram: Float[Array, "q q"] | None
    score: Float[Array, " q"]  # X'y
    observations: Array

    @classmethod
    def of(cls, data: Data, gram: Array | None) -> "Regression":
        y, X = data.y * data.observed, data.X * data.observed
        return cls(y, X, gram, X @ y, data.observed.sum())

    def signal(self, variance: Array) -> Array:
        """√Ψ X'X √Ψ or XΨX'. `factor` reads only the upper triangle, so most of the lower is skipped."""
        if self.gram is None:
            weighted, periods = self.X.T * variance, len(self.y)
            edges = np.linspace(0, periods, 1 + int(np.clip(len(variance) // 100, 1, 5)), dtype=int).tolist()
            return jnp.vstack(
                [jnp.pad(weighted[a:b] @ self.X[:, a:], ((0, 0), (a, 0))) for a, b in pairwise(edges)]
            )
        return self.gram * jnp.outer(jnp.sqrt(variance), jnp.sqrt(variance))

    def factor(self, signal: Array, precision: Array) -> Array:
        # The transpose is LAPACK's layout, which spares a copy.
        return lax.linalg.cholesky((jnp.eye(len(signal)) + precision * signal).T, symmetrize_input=False)

    def log_evidence(self, root: Array, variance: Array, precision: Array) -> Array:
        """log p(y) with β integrated out, up to a constant. `root` is the `factor` at these variances."""
        if self.gram is None:
            misfit = (solve_triangular(root, self.y, lower=True) ** 2).sum()
        else:
            explained = solve_triangular(root, jnp.sqrt(variance) * self.score, lower=True)
            misfit = self.y @ self.y - precision * explained @ explained
        return (self.observations * jnp.log(precision) - precision * misfit) / 2 - jnp.log(
            jnp.diag(root)
        ).sum()

    def draw(self, key: PRNGKeyArray, root: Array, variance: Array, precision: Array) -> Array:
        deviation, predictors = jnp.sqrt(variance), len(variance)
        if self.gram is None:
            normals = jax.random.normal(key, (predictors + len(self.y),))
            guess = deviation * normals[:predictors]
            surprise = precision * (self.y - guess @ self.X) - jnp.sqrt(precision) * normals[predictors:]
            return guess + variance * (self.X @ cho_solve((root, True), surprise))
        half = solve_triangular(root, precision * deviation * self.score, lower=True)
        half += jax.random.normal(key, (predictors,))
        return deviation * solve_triangular(root, half, lower=True, trans=1)

    def switch(
        self, key: PRNGKeyArray, variance: Array, other: Array, log_odds: Array, precision: Array
    ) -> tuple[Array, Array]:
        """A Gibbs pass in which each ψ_j may change to `other`, with all of β integrated out.

        `log_odds` are the prior's, in favour of the change. Returns which changed, and each one's chance.
        In either space a change adds δ z z' to one matrix, whose inverse is kept up to date.
        """
        root = self.factor(self.signal(variance), precision)
        inverse = cho_solve((root, True), jnp.eye(len(root)))
        if self.gram is None:  # of the covariance of y
            inverse, rows, target, sign = precision * inverse, self.X, self.y, 1
            changes = other - variance
        else:  # of the precision of β
            inverse *= jnp.outer(jnp.sqrt(variance), jnp.sqrt(variance))
            rows, target, sign = jnp.arange(len(variance)), precision * self.score, -1
            changes, log_odds = 1 / other - 1 / variance, log_odds - jnp.log(other / variance) / 2

        def step(inverse: Array, inputs: tuple[Array, ...]) -> tuple[Array, tuple[Array, Array]]:
            z, change, prior, uniform = inputs
            column = inverse @ z if self.gram is None else inverse[z]
            growth = 1 + change * (column @ z if self.gram is None else column[z])
            gain = sign * change * (column @ target) ** 2 / growth - jnp.log(growth)
            chance = jax.nn.sigmoid(prior + gain / 2)
            taken = uniform < chance
            inverse = lax.cond(
                taken, lambda a: a - jnp.outer(column, column * (change / growth)), lambda a: a, inverse
            )
            return inverse, (taken, chance)

        return lax.scan(step, inverse, (rows, changes, log_odds, jax.random.uniform(key, variance.shape)))[1]

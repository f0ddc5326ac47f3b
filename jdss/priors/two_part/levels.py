"""The constant levels: their prior, and moves on which are on, with every level and path integrated out.

One pass of the block's Kalman filter gives Z′V⁻¹Z and Z′V⁻¹y, for V = Var(y) and Z the levels' loadings.
A change in one level's variance changes V by rank one, so each move then costs nothing that grows with T.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import logit
from jax.scipy.stats import logistic
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.core.distributions.hyperpriors import ProbabilityPrior, VariancePrior
from jdss.core.loops import recur, select
from jdss.core.metropolis import stride
from jdss.core.statespace.diagonal import Diagonal, by_period, filter_step, first_belief

ROUNDS = 4  # each offers every level one move; every second one offers them in pairs
DEATH = 0.5  # the chance that the move offered to a level that is on turns it off
_STEP, _BIRTH_OFFSET, _BIRTH_WIDTH = 1.5, 1.0, 1.5  # in log variance


class Levels(NamedTuple):
    """All that a row of levels is, but for their values."""

    on: Array
    log_variance: Array  # the spike's, where off


class LevelPrior(NamedTuple):
    """A level that is on is normal, with an inverse-gamma variance: Student's t."""

    variance: VariancePrior
    log_normaliser: Any  # of that law's density, which a birth or a death does not cancel
    log_ratio: Any  # the spike's variance over the slab's typical one
    share: ProbabilityPrior  # of those that are on, among the predictors with no deviation
    accompanied: Any  # the logit of that share among the predictors with one
    exempt: Any  # always on
    absent: Any  # padding
    log_width: Any  # by predictor, of a factor on the variance of a level that is exempt

    def log_odds(self, share: Array, deviates: ArrayLike) -> Array:
        """Of being on, by predictor."""
        odds = jnp.where(deviates, self.accompanied, share)
        return jnp.where(self.exempt, jnp.inf, jnp.where(self.absent, -jnp.inf, odds))

    def levels(self, on: Array, log_variance: Array) -> Levels:
        return Levels(on, jnp.where(on, log_variance, self.variance.centre + self.log_ratio))

    def toggle(self, uniforms: Array, levels: Levels, log_odds: Array) -> tuple[Levels, Array]:
        """Births and deaths, and the log of each one's prior ratio times its Hastings ratio."""
        centre = self.variance.centre + _BIRTH_OFFSET
        slab = jnp.where(levels.on, levels.log_variance, centre + _BIRTH_WIDTH * logit(uniforms))
        density = self.variance.log_density(slab) + self.log_normaliser
        birth = log_odds + density - logistic.logpdf(slab, centre, _BIRTH_WIDTH)
        return self.levels(~levels.on, slab), jnp.where(levels.on, -birth, birth)

    def propose(self, uniforms: Array, levels: Levels, log_odds: Array) -> tuple[Levels, Array]:
        """As `toggle`, but some that are on, and all that must be, take a step in their variance."""
        toggled, ratio = self.toggle(uniforms[0], levels, log_odds + jnp.log(DEATH))
        moved = levels.log_variance + _STEP * stride(uniforms[0])
        after, before = (self.variance.log_density(v - self.log_width) for v in (moved, levels.log_variance))
        walking = levels.on & ((uniforms[1] > DEATH) | (log_odds == jnp.inf))
        return select(walking, (Levels(levels.on, moved), after - before), (toggled, ratio))


class Evidence(NamedTuple):
    """What the data say of a block's states. Only the entries of states that never move have a meaning."""

    products: Array  # Z′V⁻¹Z
    scores: Array  # Z′V⁻¹y

    @classmethod
    def of(cls, model: Diagonal, y: Array) -> tuple["Evidence", Array]:
        """And the log likelihood. A constant state's last filtered law is its posterior."""
        full, periods = filter_step(model.persistence), by_period(model, y)

        def step(belief: Any, period: Any) -> tuple[Any, tuple[Array, Array]]:
            belief, (error, variance, _) = full(belief, period)
            return belief, (error, variance)

        more = (jnp.arange(len(y)) < len(y) - 1)[:, None]
        periods = periods._replace(next_innovation=periods.next_innovation * more)
        (mean, covariance), (error, variance) = recur(step, first_belief(model), periods)
        return cls(jnp.eye(len(mean)) - covariance, mean), -(
            error**2 / variance + jnp.log(variance)
        ).sum() / 2

    def widened(self, which: Array, extra: ArrayLike) -> tuple["Evidence", Array]:
        """With `extra` more variance in the state that `which` marks; and the log likelihood's gain."""
        column, score = (self.products * which[:, None]).sum(0), (self.scores * which).sum()
        growth = 1 + extra * (column * which).sum()
        weight = extra / growth
        products = self.products - (weight * column)[:, None] * column[None]
        gain = (weight * score**2 - jnp.log(growth)) / 2
        return Evidence(products, self.scores - weight * score * column), gain


def move_levels(
    key: PRNGKeyArray,
    prior: LevelPrior,
    levels: Levels,
    log_odds: Array,
    present: Array,
    evidence: Evidence,
    likeness: Array,
) -> Levels:
    """Rows that are not `present` stay as they are. `likeness` is symmetric, and weighs the choice of pairs.

    Two look-alikes that move at once can change places, or enter together where their difference matters.
    """
    width, unit = len(present), jnp.exp(-levels.log_variance)
    uniforms, rows = jax.random.uniform(key, (ROUNDS, width + 3, width)), jnp.arange(width)

    def offer(evidence: Evidence, move: tuple[Array, ...]) -> tuple[Evidence, Array]:
        first, first_extra, second, second_extra, threshold = move
        moved, gain = evidence.widened(first, first_extra)
        moved, more = moved.widened(second, second_extra)
        accepted = gain + more > threshold
        return select(accepted, moved, evidence), accepted

    def one_round(n: Array, carry: tuple[Levels, Evidence]) -> tuple[Levels, Evidence]:
        (levels, evidence), own = carry, lax.dynamic_index_in_dim(uniforms, n, keepdims=False)
        pairs = _pairs(own[3:], likeness * (n % 2 == 1))
        follows = (pairs & (rows[None] < rows[:, None])).any(1)
        proposed, ratio = prior.propose(own[:2], levels, log_odds)
        extra = unit * (jnp.exp(proposed.log_variance) - jnp.exp(levels.log_variance))
        their_extra, their_ratio = (jnp.where(pairs, a[None], 0.0).sum(1) for a in (extra, ratio))
        threshold = jnp.where(present & ~follows, jnp.log(own[2]) - ratio - their_ratio, jnp.inf)
        moves = jnp.eye(width), extra, pairs * 1.0, their_extra, threshold
        evidence, accepted = recur(offer, evidence, moves)
        return select(accepted | (pairs & accepted[None]).any(1), proposed, levels), evidence

    return lax.fori_loop(0, ROUNDS, one_round, (levels, evidence))[0]


def _pairs(uniforms: Array, likeness: Array) -> Array:
    """A symmetric mask of the rows that are each other's first choice, with weights shaken at random."""
    appeal = likeness * uniforms * uniforms.T
    choice = (appeal == appeal.max(1, keepdims=True)) & (appeal > 0)
    choice &= choice.sum(1, keepdims=True) == 1
    return choice & choice.T

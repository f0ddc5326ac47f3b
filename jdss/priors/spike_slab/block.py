"""Moves on a block of coefficients with all their paths integrated out, and the joint draw of those paths.

Persistent, collinear predictors stand in for each other and for the intercept. Given the others' paths
none of them can leave, enter or change its scale; here they can.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.distributions.categorical import pick
from jdss.core.loops import for_gpu, put, repeat, select, sum_of_products, take
from jdss.core.metropolis import leap, stride, walk_in_turns
from jdss.core.statespace import diagonal
from jdss.core.statespace.switching import Counts, Pattern
from jdss.priors.spike_slab.coefficient import Coefficient, Setting
from jdss.priors.spike_slab.scales import ScalePrior, Scales
from jdss.priors.spike_slab.spells import flip_run
from jdss.priors.spike_slab.tuning import MOST_BLOCK_STEPS, Tuning

# The shares of the moves on traits; the rest go to the scales.
FLIP, SWAP = 0.15, 0.35
PAIRED = 0.3  # the share of the moves on spells that change two
DRIFT_STEP = 0.8  # in log v
_UNIFORMS = 10  # in `Dice`
TILT = 0.5  # the share of all moves that also tilt an autocorrelation that is not zero
# Floors under weights, so that static, faint and uncorrelated rows are sometimes chosen too.
_LEAST_INNOVATION, _LEAST_ACTIVITY, _LEAST_LIKENESS = 0.002, 1e-3, 0.1


class Traits(NamedTuple):
    """All that a coefficient is, but for its path. `counts` and `energy` follow from k."""

    scales: Scales
    in_slab: Pattern
    counts: Counts
    energy: Array  # Σ x² over the periods when it is on

    @classmethod
    def of(cls, scales: Scales, in_slab: Pattern, x: Array) -> "Traits":
        return cls(scales, in_slab, Counts.of(in_slab), jnp.where(in_slab, x * x, 0.0).sum(-1))


class Dice(NamedTuple):
    """The uniform numbers of one move. A move is of one kind, so the kinds share the first six."""

    choice: Array  # of the cut, the drift's step, or what is done to the traits
    first: Array  # the first row; for a move on spells, whether there are two
    own: Array  # four: for spells two rows and two runs; for traits the second row or the new scales
    noise: Array  # the nudge to its level
    kind: Array
    tilting: Array  # whether to
    tilt: Array

    @classmethod
    def of(cls, uniforms: Array) -> "Dice":
        return cls(
            uniforms[0], uniforms[1], uniforms[2:6], uniforms[6], uniforms[7], uniforms[8], uniforms[9]
        )


class Position(NamedTuple):
    rows: Traits
    shift: Array  # what is added to every log noise variance, and the tilt of the errors' autocorrelation
    common: Array  # as in `ScalePrior`


def state_space(prior: ScalePrior, scales: Scales, in_slab: Pattern, x: Array) -> diagonal.Diagonal:
    return diagonal.stationary((x * prior.deviation(scales, in_slab)).T, *scales.dynamics())


def draw_coefficients(
    key: PRNGKeyArray,
    prior: ScalePrior,
    scales: Scales,
    in_slab: Pattern,
    x: Array,
    y: Array,
    method: diagonal.Method | None,
) -> Array:
    paths = diagonal.draw_paths(key, state_space(prior, scales, in_slab, x), y, method)
    return paths.T * prior.deviation(scales, in_slab)


class Earlier(NamedTuple):
    """A block's x, the intercept's and y, as in `Echo.earlier`, over the noise's standard deviation."""

    x: Array
    ones: Array
    y: Array  # less the coefficients outside the block

    @classmethod
    def of(
        cls,
        noise: NoiseView,
        beta: Array,
        members: Array,
        present: Array,
        rows: Coefficient,
        settings: Setting,
    ) -> "Earlier | None":
        """`beta` is everyone's, and `rows` are the block's part of it."""
        if noise.echo is None:
            return None
        data, root = noise.echo.earlier, jnp.sqrt(noise.precision)
        x, ones = jnp.where(present[:, None], data.X[members] * root[None], 0.0), data.X[:1] * root[None]
        inside = (settings._replace(x=x, ones=ones).column(rows.scales) * rows.beta).sum(0)
        return cls(x, ones, root * data.residual(beta) + inside)


class Guide(NamedTuple):
    """The predictors as a block's proposals see them.

    Its moves change the noise's level and the errors' autocorrelation, so this must depend on neither.
    """

    settings: Setting
    likeness: (
        Array  # symmetric weights for choosing two rows to move together: high where they are correlated
    )

    @classmethod
    def of(cls, noise: NoiseView, data: Data, members: Array, present: Array, settings: Setting) -> "Guide":
        rows = jnp.append(members, 0)
        X = jnp.roll(noise.echo.earlier.X[rows], -1, 1) if noise.echo else data.X[rows]
        X *= jnp.sqrt(noise.precision / (noise.precision.mean() + 1e-300))[None]
        x = jnp.where(present[:, None], X[:-1], 0.0)
        products, squares = sum_of_products(x.T[:, :, None], x.T[:, None]), (x * x).sum(1) + 1e-100
        likeness = (_LEAST_LIKENESS + products**2 / (squares[:, None] * squares[None])) * (
            1 - jnp.eye(len(x))
        )
        ones = None if settings.ones is None else jnp.broadcast_to(X[-1], x.shape)
        return cls(settings._replace(x=x, ones=ones), likeness)

    def cut_to(self, width: int) -> "Guide":
        return Guide(jax.tree.map(lambda a: a[:width], self.settings), self.likeness[:width, :width])

    def pairing(self, among: Array) -> Array:
        return jnp.where(among[:, None] & among[None], self.likeness, 0.0)


class Block(NamedTuple):
    """What stays fixed while a block moves. Rows that are not `present` count in the likelihood alone."""

    prior: ScalePrior
    settings: Setting
    present: Bool[Array, " width"]
    y: Array  # less the coefficients outside the block
    noise: NoiseView
    members: Array  # each row's place among all the predictors
    log_outside: Callable[[Array], Array]  # the prior of `common`, and of the other predictors given it
    earlier: Earlier | None
    guide: Guide

    def move(self, key: PRNGKeyArray, scales: Scales, in_slab: Pattern, tuning: Tuning) -> Position:
        affinity = self.guide.pairing(self.present)
        observations = (self.noise.precision > 0).sum()

        def propose(turn: Array, uniforms: Array, position: Position) -> tuple[Position, Array]:
            dice = Dice.of(uniforms)
            block = self._replace(prior=self.prior._replace(common=position.common))
            moves = (
                partial(block._move_spells, tuning),
                block._move_drift,
                partial(block._move_traits, affinity, tuning.step),
            )
            # A GPU's chains take the kinds of move in turn, so that all make the same kind at once.
            place = (turn + 1e-6) / tuning.block_steps if for_gpu.value else dice.kind
            kind = jnp.where(place < tuning.mix[0], 0, 1 + (place >= tuning.mix[1]))
            position, hastings = lax.switch(kind, moves, dice, position)
            tilting = (dice.tilting < TILT) & (self.noise.echo.movable if self.noise.echo else False)
            nudge = jnp.stack([self.noise.movable * stride(dice.noise), tilting * leap(dice.tilt, 1.0)])
            nudge /= jnp.sqrt(observations + 1.0)
            return position._replace(shift=position.shift + nudge), hastings

        start = Position(Traits.of(scales, in_slab, self.guide.settings.x), jnp.zeros(2), self.prior.common)
        log_density = partial(self._log_density, observations)
        return walk_in_turns(
            key, start, log_density, propose, _UNIFORMS, MOST_BLOCK_STEPS, tuning.block_steps
        )[0]

    def shifted(self, shift: Array) -> tuple[Setting, Array, Array | float]:
        """The settings and y under the shifted noise, and the tilt's own term in the log density."""
        root, settings = jnp.exp(-shift[0] / 2), self.settings
        if self.earlier is None or self.noise.echo is None:
            x, ones, y = jax.tree.map(lambda a: a * root, (settings.x, settings.ones, self.y))
            return settings._replace(x=x, ones=ones), y, 0.0
        now, before, term = self.noise.echo.tilted(shift[1])

        def mixed(present: Array, earlier: Array) -> Array:
            return (present * now + earlier * before) * root

        x = mixed(settings.x, self.earlier.x[: len(settings.x)])
        ones = None if settings.ones is None else mixed(settings.ones, self.earlier.ones)
        return settings._replace(x=x, ones=ones), mixed(self.y, self.earlier.y), term

    def _log_density(self, observations: Array, position: Position) -> Array:
        (scales, in_slab, counts, _), shift, common = position
        settings, y, term = self.shifted(shift)
        model = state_space(self.prior, scales, in_slab, settings.column(scales))
        each = self.settings.log_prior(self.prior._replace(common=common), scales, counts)
        likelihood = diagonal.log_likelihood(model, y) - observations * shift[0] / 2 + term
        return likelihood + jnp.where(self.present, each, 0.0).sum() + self.noise.log_prior(shift[0])

    def _move_spells(self, tuning: Tuning, dice: Dice, position: Position) -> tuple[Position, Array]:
        """At one cut in time, flip a run of one row's pattern, or of two rows'.

        In an outlying period the other paths must jump to make up for such a change, so no move given those
        paths can make it. The cut and the rows are chosen without regard to the position.
        """
        cut = (tuning.cuts[:-1] <= dice.choice).sum()
        weights = jnp.where(self.present, take(tuning.suspects, cut)[self.members], 0.0)
        time = take(self.settings.law.chain, jnp.array(0)).clock(len(self.y))

        def flip(n: Array, carry: tuple[Traits, Array]) -> tuple[Traits, Array]:
            i = pick(take(dice.own, n), weights)
            row, x = take((carry[0], self.guide.settings.x), i)
            k, hastings = flip_run(take(dice.own, 2 + n), row.in_slab, cut, time)
            new = Traits.of(row.scales, k, x)
            scales = self.prior.carry_over(row.scales, ~row.counts.never, ~new.counts.never)
            hastings = jnp.where(take(self.present, i), hastings, -jnp.inf)
            return put(carry[0], i, new._replace(scales=scales)), carry[1] + hastings

        rows, hastings = repeat(1 + (dice.first < PAIRED), 2, flip, (position.rows, jnp.zeros(())))
        return position._replace(rows=rows), hastings

    def _move_drift(self, dice: Dice, position: Position) -> tuple[Position, Array]:
        """Move the typical drift, and with it the φ of every row that is on, which would hold it back.

        The part of the target that lies outside the block changes in no other move, so it joins the ratio.
        """
        rows, before = position.rows, position.common
        common = before + self.prior.pooled * DRIFT_STEP * stride(dice.choice)
        rows = rows._replace(scales=self.prior.follow(rows.scales, common, ~rows.counts.never))
        return Position(rows, position.shift, common), self.log_outside(common) - self.log_outside(before)

    def _move_traits(
        self, affinity: Array, step: Array, dice: Dice, position: Position
    ) -> tuple[Position, Array]:
        """Flip row i between never and always, or swap it with row j, or move its scales."""
        rows, flip, swap = position.rows, dice.choice < FLIP, dice.choice > 1 - SWAP
        before = self._activity(rows)
        weights = jnp.where(flip, self.present & (rows.counts.never | rows.counts.always), before)
        i = pick(dice.first, weights)
        j = jnp.where(swap, pick(dice.own[0], take(affinity, i)), i)
        (first, here), (second, there) = (take((rows, self.guide.settings), n) for n in (i, j))
        either = first.in_slab | second.in_slab

        def carried(row: Traits, old: Setting, new: Setting) -> Scales:
            """A row that is on takes its share of the signal along, measured where either is on."""
            sizes = [jnp.where(either, s.column(row.scales) ** 2, 0.0).sum() + 1e-6 for s in (old, new)]
            return self.prior.resize(row.scales, ~row.counts.never * jnp.log(sizes[0] / sizes[1]))

        moved, afresh = self.prior.propose(dice.own, first.scales, step, ~first.counts.never)
        scales = select(flip | swap, carried(first, here, there), moved)
        scales = self.prior.carry_over(scales, flip & first.counts.always, flip & first.counts.never)
        rows = put(rows, i, Traits.of(carried(second, there, here), second.in_slab, here.x))
        rows = put(rows, j, Traits.of(scales, first.in_slab ^ flip, there.x))

        def chance(activity: Array) -> Array:
            """Of choosing this pair, from either end; the affinity between the two cancels."""
            share = activity / jnp.where(swap, affinity.sum(1) + 1e-100, 1.0)
            return (take(share, i) + take(share, j)) / activity.sum()

        hastings = jnp.where(flip, 0.0, jnp.log(chance(self._activity(rows)) / chance(before)))
        hastings += jnp.where(flip | swap, 0.0, afresh)
        possible = (weights.sum() > 0) & take(self.present, j)
        return position._replace(rows=rows), jnp.where(possible, hastings, -jnp.inf)

    def _activity(self, rows: Traits) -> Array:
        """Weights for choosing whom to move. The coefficients that drift most are the slowest to mix."""
        slab = jnp.exp(self.prior.log_variances(rows.scales)[1])
        drift = rows.energy * slab * (rows.scales.dynamics().innovation + _LEAST_INNOVATION)
        return jnp.where(self.present & ~rows.counts.never, jnp.sqrt(drift + _LEAST_ACTIVITY), 0.0)

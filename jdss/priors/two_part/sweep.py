"""The two-part prior's sweep. docs/sampler.md derives it.

Each predictor is two rows, its deviation and its level. A block holds the deviations that were called, then
the levels, then padding. The deviations move as a spike-and-slab prior's coefficients do, with the block's
levels among the states that are integrated out.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.distributions.categorical import pick
from jdss.core.loops import each, for_gpu, fused, select, take
from jdss.core.odds import log_sides
from jdss.core.statespace.switching import Counts, Pattern
from jdss.priors.spike_slab.block import Block, Earlier, Guide, draw_coefficients, state_space
from jdss.priors.spike_slab.coefficient import Coefficient, Setting
from jdss.priors.spike_slab.patterns import PatternLaw
from jdss.priors.spike_slab.scales import ScalePrior, Scales
from jdss.priors.spike_slab.sweep import Swept, Workload, density_outside, visit_block
from jdss.priors.spike_slab.tuning import Tuning
from jdss.priors.two_part.levels import Evidence, LevelPrior, Levels, move_levels
from jdss.priors.visits import choose


class Parts(NamedTuple):
    """Every coefficient. A deviation's path is what `beta` holds beyond the level, but for the first's."""

    scales: Scales  # of the deviations
    deviating: Pattern  # k
    levels: Levels
    level: Array
    first_deviation: Array  # an intercept also carries the anchored deviations of the others
    beta: Array


class Laws(NamedTuple):
    """The prior, given the parameters that the predictors share."""

    scales: ScalePrior
    patterns: PatternLaw
    levels: LevelPrior
    level_share: Array  # its logit
    offsets: Array  # by predictor, its mean over its standard deviation


class Members(NamedTuple):
    """A block's rows."""

    predictors: Array
    deviation: Array  # whether the row is one, and was called
    level: Array

    @classmethod
    def called(cls, key: PRNGKeyArray, chances: Array, width: int) -> "Members":
        """`chances` are those of all the deviations, then of all the levels."""
        chosen, count = choose(key, chances, width)
        part, predictors = jnp.divmod(chosen, len(chances) // 2)
        part, predictors = lax.sort((jnp.where(jnp.arange(width) < count, part, 2), predictors))
        return cls(predictors, part == 0, part == 1)

    def siblings(self) -> Array:
        """A mask from each level's row to the row of the same predictor's deviation."""
        same = self.predictors[:, None] == self.predictors[None]
        return same & self.level[:, None] & self.deviation[None]

    def write[Tree](self, everyone: Tree, rows: Tree, which: Array) -> Tree:
        def scatter(whole: Array, part: Array) -> Array:
            return whole.at[jnp.where(which, self.predictors, len(whole))].set(part, mode="drop")

        return jax.tree.map(scatter, everyone, rows)


class Company(NamedTuple):
    """By row of a block, what the prior of the predictor's level is, and what it depends on."""

    levels: Levels
    log_odds_alone: Array  # of being on with no deviation, less the log chance of a call while off
    log_odds_accompanied: Array
    deviates: Array  # as the sweep began


def two_part_sweep(
    key: PRNGKeyArray,
    laws: Laws,
    parts: Parts,
    counts: Counts,
    data: Data,
    noise: NoiseView,
    tuning: Tuning,
    workload: Workload,
) -> Swept[Parts]:
    calling, visiting, moving, levelling, drawing, scaling = jax.random.split(key, 6)
    prior, attention = laws.scales, tuning.attention.reshape(2, -1)
    widths = workload.cut_to(attention.size)
    off = jnp.stack([counts.never, ~parts.levels.on])
    members = Members.called(calling, jnp.where(off, attention, 1.0).ravel(), widths[-1])
    who, present, root = members.predictors, members.deviation | members.level, jnp.sqrt(noise.precision)
    settings, company = _surroundings(laws, parts, counts, data, root, attention, members)
    before = _deviations(parts, who)
    own = Coefficient(jax.tree.map(lambda a: a[who], parts.scales), parts.deviating[who], before)
    constants = _as_rows(own, company.levels)._replace(beta=parts.level[who, None])
    block = _by_row(members.deviation, own, constants)

    residual = root * data.residual(parts.beta)
    earlier = Earlier.of(noise, parts.beta, who, present, block, settings)
    guide = Guide.of(noise, data, who, present, settings)
    block, y, tally = visit_block(visiting, prior, tuning, members.deviation, block, settings, residual)
    inside = members.write(jnp.zeros_like(counts.first), members.deviation, members.deviation)
    log_outside = density_outside(prior, laws.patterns, counts, parts.scales, inside)

    def together(width: int) -> tuple[Coefficient, Levels, Array, Array]:
        part, setting, here, theirs = jax.tree.map(lambda a: a[:width], (block, settings, members, company))
        joint = Block(
            prior,
            setting,
            here.deviation,
            y,
            noise,
            here.predictors,
            log_outside,
            earlier,
            guide.cut_to(width),
        )
        (scales, k, *_), shift, common = fused(joint.move, moving, part.scales, part.in_slab, tuning)
        setting, response, _ = joint.shifted(shift)
        pairing = joint.guide.pairing(here.level)
        level_prior = laws.levels._replace(log_width=laws.levels.log_width[here.predictors])
        stage = LevelStage(
            level_prior, prior._replace(common=common), setting, here, theirs, response, pairing
        )
        part, levels = fused(stage.move, levelling, Coefficient(scales, k, part.beta))
        x = setting.column(part.scales)
        beta = draw_coefficients(drawing, prior, part.scales, part.in_slab, x, response, workload.method)
        moved = part._replace(beta=beta), levels
        part, levels = jax.tree.map(lambda a, b: a.at[:width].set(b), (block, company.levels), moved)
        return part, levels, shift, common

    by_width: list[Callable] = [partial(together, width) for width in widths]
    block, levels, shift, common = lax.switch((present.sum() > jnp.array(widths)).sum(), by_width)
    block = block._replace(scales=prior.draw_scale(scaling, block.scales))
    counts = members.write(counts, Counts.of(block.in_slab), members.deviation)
    return Swept(_written(laws, parts, members, before, block, levels), counts, shift, common, tally)


class LevelStage(NamedTuple):
    """What stays fixed while a block's levels move."""

    levels: LevelPrior
    scales: ScalePrior
    settings: Setting
    members: Members
    company: Company
    y: Array
    pairing: Array  # as `Guide` gives it

    def move(self, key: PRNGKeyArray, rows: Coefficient) -> tuple[Coefficient, Levels]:
        keys, company, siblings = jax.random.split(key), self.company, self.members.siblings()
        counts = Counts.of(rows.in_slab)
        deviates = jnp.where(siblings.any(1), (siblings & ~counts.never[None]).any(1), company.deviates)
        log_odds = jnp.where(deviates, company.log_odds_accompanied, company.log_odds_alone)
        rows, levels, evidence = self._complement(keys[0], rows, counts, log_odds)
        levels = move_levels(
            keys[1], self.levels, levels, log_odds, self.members.level, evidence, self.pairing
        )
        return self._with_levels(rows, levels), levels

    def _complement(
        self, key: PRNGKeyArray, rows: Coefficient, counts: Counts, log_odds: Array
    ) -> tuple[Coefficient, Levels, Evidence]:
        """Offer one switching deviation the complement of its pattern, while its level enters or leaves.

        An effect that stops is either a deviation that ends, or a level and a deviation that cancels it.
        A level that is always on, such as the intercept's, stays on.
        """
        (choice, birth, verdict), levels = jax.random.uniform(key, (3,)), self.company.levels
        siblings = self.members.siblings() & ~(counts.never | counts.always)[None]
        candidates = siblings.any(1) & (log_odds > -jnp.inf)
        i = pick(choice, candidates * 1.0)
        level, deviation = (jnp.arange(len(candidates)) == i) & (log_odds < jnp.inf), take(siblings, i)
        toggled, ratio = self.levels.toggle(birth, levels, log_odds)
        new_levels, k = select(level, toggled, levels), rows.in_slab ^ deviation[:, None]
        patterns = (self.settings.log_prior(self.scales, rows.scales, n) for n in (Counts.of(k), counts))
        ratio = jnp.where(level, ratio, 0.0).sum() + jnp.where(deviation, jnp.subtract(*patterns), 0.0).sum()
        options = (rows, levels), (self._with_levels(rows._replace(in_slab=k), new_levels), new_levels)

        def weigh(due: Array, row: Coefficient) -> tuple[Evidence, Array]:
            def evidence() -> tuple[Evidence, Array]:
                x = self.settings.column(row.scales)
                return Evidence.of(state_space(self.scales, row.scales, row.in_slab, x), self.y)

            if for_gpu.value:
                return evidence()
            nothing = Evidence(jnp.zeros(siblings.shape), jnp.zeros(len(siblings))), -jnp.inf
            return lax.cond(due, evidence, lambda: nothing)

        both = jax.tree.map(lambda *pair: jnp.stack(pair), *options)
        due = jnp.stack([True, candidates.any()])
        evidence, likelihood = each(lambda given: weigh(*given), (due, both[0]))
        accepted = due[1] & (jnp.log(verdict) < likelihood[1] - likelihood[0] + ratio)
        (rows, levels), evidence = take((both, evidence), accepted.astype(int))
        return rows, levels, evidence

    def _with_levels(self, rows: Coefficient, levels: Levels) -> Coefficient:
        log_scale = jnp.where(self.members.level, levels.log_variance, rows.scales.log_scale)
        return rows._replace(scales=rows.scales._replace(log_scale=log_scale))


def _surroundings(
    laws: Laws, parts: Parts, counts: Counts, data: Data, root: Array, attention: Array, members: Members
) -> tuple[Setting, Company]:
    """To a deviation, its level's prior is one more factor on being off throughout, as attention is."""
    who, present = members.predictors, members.deviation | members.level
    levels, log_attention = jax.tree.map(lambda a: a[who], parts.levels), jnp.log(attention[:, who])
    alone, accompanied = (laws.levels.log_odds(laws.level_share, flag)[who] for flag in (False, True))
    without, beside = (select(levels.on, *log_sides(odds)[::-1]) for odds in (alone, accompanied))
    setting = Setting(
        jnp.where(present[:, None], data.X[who] * root[None], 0.0),
        jax.tree.map(lambda a: a[who], laws.patterns),
        log_attention[0] + without - beside,
        members.deviation * laws.offsets[who],
        jnp.broadcast_to(data.X[0] * root, (len(who), len(root))),
    )
    return setting, Company(
        levels, alone - log_attention[1], accompanied - log_attention[1], ~counts.never[who]
    )


def _as_rows(like: Coefficient, levels: Levels) -> Coefficient:
    """To the filter, a level is a static coefficient that is always on, with the spike's variance if off."""
    zero, yes = jnp.zeros_like(levels.log_variance), jnp.ones_like(levels.on)
    scales = Scales(levels.log_variance, zero, zero, zero, yes, ~yes)
    return like._replace(scales=scales, in_slab=jnp.ones_like(like.in_slab))


def _by_row(which: Array, yes: Coefficient, no: Coefficient) -> Coefficient:
    return jax.tree.map(lambda a, b: jnp.where(which.reshape(-1, *[1] * (a.ndim - 1)), a, b), yes, no)


def _deviations(parts: Parts, who: Array) -> Array:
    return jnp.where(
        (who == 0)[:, None], parts.first_deviation[None], parts.beta[who] - parts.level[who, None]
    )


def _written(
    laws: Laws, parts: Parts, members: Members, before: Array, block: Coefficient, levels: Levels
) -> Parts:
    """Everything after a sweep, from the block's rows, and from their deviations `before` it."""
    who, siblings, moved = members.predictors, members.siblings(), members.deviation[:, None]
    scales, k = members.write((parts.scales, parts.deviating), block[:2], members.deviation)
    levels, level = members.write((parts.levels, parts.level), (levels, block.beta[:, 0]), members.level)
    alone = members.level & ~siblings.any(1)
    beta = members.write(
        parts.beta, level[who, None] + jnp.where(moved, block.beta, before), members.deviation | alone
    )
    first = moved & (who == 0)[:, None]
    first_deviation = jnp.where(first.any(), jnp.where(first, block.beta, 0.0).sum(0), parts.first_deviation)
    anchored = block.scales.anchored[:, None] * block.beta - parts.scales.anchored[who, None] * before
    carried = parts.beta[0] - (parts.level[0] + parts.first_deviation)
    carried += jnp.where(moved, laws.offsets[who, None] * anchored, 0.0).sum(0)
    carried = jnp.where(laws.offsets.any(), carried, 0.0)
    return Parts(
        scales, k, levels, level, first_deviation, beta.at[0].set(level[0] + first_deviation + carried)
    )

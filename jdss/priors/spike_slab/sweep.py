"""The spike-and-slab sweep. docs/sampler.md derives it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.loops import by_row, for_gpu, fused, select
from jdss.core.statespace.diagonal import Method
from jdss.core.statespace.scalar import draw_backward
from jdss.core.statespace.switching import Counts
from jdss.priors.spike_slab import coefficient
from jdss.priors.spike_slab.block import Block, Earlier, Guide, draw_coefficients
from jdss.priors.spike_slab.coefficient import Coefficient, Setting
from jdss.priors.spike_slab.patterns import PatternLaw, any_kind
from jdss.priors.spike_slab.scales import ScalePrior, Scales
from jdss.priors.spike_slab.tuning import Tuning
from jdss.priors.visits import choose, visit_each

SCALE_STEPS = 4  # on one coefficient, over all of a sweep's visits to it
ROUNDS = 2  # of visits, on a CPU: the edges of spells mix slowest, and only visits move them much


class Workload(NamedTuple):
    """The shape of the work in a sweep. It changes the speed, never the posterior."""

    widths: tuple[int, ...] = (8, 16, 24)  # a block is padded to one of these, and cut to the last
    method: Method | None = None  # of the joint draw; by default the cheaper

    def cut_to(self, rows: int) -> list[int]:
        """The widths that so many rows need. A GPU's lanes all take the widest."""
        return sorted({min(width, rows) for width in self.widths})[-1 if for_gpu.value else 0 :]


class Swept[Rows](NamedTuple):
    rows: Rows
    counts: Counts  # of their patterns
    shift: Array  # as in `Position`
    common: Array  # as in `ScalePrior`
    scale_moves: Array  # the number accepted, and the number tried


def default_sweep(
    key: PRNGKeyArray,
    prior: ScalePrior,
    law: PatternLaw,
    rows: Coefficient,
    data: Data,
    noise: NoiseView,
    tuning: Tuning,
    workload: Workload,
) -> Swept[Coefficient]:
    calling, visiting, moving, drawing, scaling = jax.random.split(key, 5)
    widths = workload.cut_to(len(data.X))
    counts = by_row(Counts.of, rows.in_slab)
    chosen, count = choose(calling, jnp.where(counts.never, tuning.attention, 1.0), widths[-1])
    present, root = jnp.arange(widths[-1]) < count, jnp.sqrt(noise.precision)
    x, laws, attention, block = jax.tree.map(lambda a: a[chosen], (data.X, law, tuning.attention, rows))
    settings = Setting(jnp.where(present[:, None], x * root[None], 0.0), laws, jnp.log(attention))

    residual = root * data.residual(rows.beta)
    earlier = Earlier.of(noise, rows.beta, chosen, present, block, settings)
    guide = Guide.of(noise, data, chosen, present, settings)
    block, y, tally = visit_block(visiting, prior, tuning, present, block, settings, residual)
    inside = jnp.zeros(len(data.X), bool).at[chosen].set(present, unique_indices=True)
    log_outside = density_outside(prior, law, counts, rows.scales, inside)

    def together(width: int) -> tuple[Coefficient, Array, Array]:
        part, setting, here = jax.tree.map(lambda a: a[:width], (block, settings, present))
        joint = Block(
            prior, setting, here, y, noise, chosen[:width], log_outside, earlier, guide.cut_to(width)
        )
        (scales, k, *_), shift, common = fused(joint.move, moving, part.scales, part.in_slab, tuning)
        setting, response, _ = joint.shifted(shift)
        beta = draw_coefficients(drawing, prior, scales, k, setting.x, response, workload.method)
        part = Coefficient(scales, k, jnp.where(here[:, None], beta, part.beta))
        return jax.tree.map(lambda a, b: a.at[:width].set(b), block, part), shift, common

    by_width = [partial(together, width) for width in widths]
    block, shift, common = lax.switch((count > jnp.array(widths)).sum(), by_width)
    scales = select(present, prior.draw_scale(scaling, block.scales), block.scales)
    new = block._replace(scales=scales), Counts.of(block.in_slab)
    rows, counts = jax.tree.map(lambda a, b: a.at[chosen].set(b, unique_indices=True), (rows, counts), new)
    return Swept(rows, counts, shift, common, tally)


def visit_block(
    key: PRNGKeyArray,
    prior: ScalePrior,
    tuning: Tuning,
    due: Array,
    block: Coefficient,
    settings: Setting,
    residual: Array,
) -> tuple[Coefficient, Array, Array]:
    """Visit the rows that are `due`, which come first.

    Returns the block, y less the coefficients outside it, and the scale moves accepted and tried.
    """

    def signal(row: Coefficient, setting: Setting) -> Array:
        return setting.column(row.scales) * row.beta

    rounds = 1 if for_gpu.value else ROUNDS
    order = None if for_gpu.value else jnp.arange(rounds * len(due)) % jnp.maximum(due.sum(), 1)
    visits = partial(
        visit_each, key, partial(_visit, prior, tuning.step, SCALE_STEPS // rounds), signal=signal
    )
    block, residual, acceptance = fused(visits, rounds * due.sum(), block, settings, residual, order)
    busy = due & block.in_slab.any(1)
    return (
        block,
        residual + signal(block, settings).sum(0),
        jnp.stack([(acceptance[: len(due)] * busy).sum(), busy.sum()]),
    )


def density_outside(
    prior: ScalePrior, law: PatternLaw, counts: Counts, scales: Scales, inside: Array
) -> Callable[[Array], Array]:
    """`Block.log_outside`."""
    by_kind = law.by_kind(counts, scales.static)

    def log_outside(common: Array) -> Array:
        each = any_kind(by_kind + prior._replace(common=common).log_density(scales))
        return jnp.where(inside, 0.0, each).sum() + prior.log_common_density(common)

    return log_outside


def _visit(
    prior: ScalePrior,
    step: Array,
    steps: int,
    key: PRNGKeyArray,
    row: Coefficient,
    setting: Setting,
    y: Array,
) -> tuple[Coefficient, Array]:
    scaling, switching, drawing, trimming = jax.random.split(key, 4)
    scales, acceptance = coefficient.move_scales(scaling, prior, row, setting, y, step, steps)
    row = row._replace(scales=scales)
    row, chosen = coefficient.move_pattern(switching, prior, row, setting, y)
    path = draw_backward(drawing, row.scales.dynamics(), chosen.mean, chosen.variance)
    edges = partial(coefficient.move_edges, trimming, prior, row, setting, y, path)
    k = lax.cond(chosen.switches, edges, lambda: row.in_slab)
    return Coefficient(row.scales, k, path * prior.deviation(row.scales, k)), acceptance

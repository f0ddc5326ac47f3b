"""Moves on one coefficient given the other paths, with its own path b integrated out."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jdss.core.loops import take
from jdss.core.metropolis import accept, walk
from jdss.core.statespace.scalar import (
    Update,
    draw_scalar_path,
    scalar_filter,
    scalar_log_likelihood,
)
from jdss.core.statespace.switching import Counts, Pattern, given_state, kim_filter
from jdss.priors.spike_slab.patterns import PatternLaw, any_kind
from jdss.priors.spike_slab.scales import WALK, ScalePrior, Scales


class Coefficient(NamedTuple):
    """One coefficient, or a row of them."""

    scales: Scales
    in_slab: Pattern  # k
    beta: Array


class Setting(NamedTuple):
    """What stays fixed while a coefficient moves."""

    x: Array  # the predictor, divided by the noise's standard deviation
    law: PatternLaw
    log_attention: Array  # of the chance that a sweep visits the coefficient while it is off throughout
    offset: Any = None  # what centring took from the predictor
    ones: Any = None  # the intercept's x

    def column(self, scales: Scales) -> Array:
        """What the coefficient multiplies."""
        if self.offset is None:
            return self.x
        return self.x + (scales.anchored * self.offset)[..., None] * self.ones

    def log_anchor_prior(self, prior: ScalePrior, scales: Scales) -> Array | float:
        if self.offset is None:
            return 0.0
        chance = prior.anchoring(scales, self.offset)
        return jnp.log(jnp.where(scales.anchored, chance, 1 - chance))

    def by_kind(self, counts: Counts, static: Array) -> Array:
        """The prior of k and `static`, times the chance of the visit that is under way."""
        return self.law.by_kind(counts, static) + jnp.where(counts.never, self.log_attention, 0.0)[..., None]

    def log_prior(self, prior: ScalePrior, scales: Scales, counts: Counts) -> Array:
        rest = any_kind(self.by_kind(counts, scales.static) + prior.log_density(scales))
        return rest + self.log_anchor_prior(prior, scales)


def move_scales(
    key: PRNGKeyArray,
    prior: ScalePrior,
    row: Coefficient,
    setting: Setting,
    y: Array,
    step: Array,
    most: int,
) -> tuple[Scales, Array]:
    """`most` steps, or one if the coefficient is off throughout, and the random walk's acceptance."""
    counts = Counts.of(row.in_slab)
    drifting, static = (setting.by_kind(counts, jnp.array(flag)) for flag in (False, True))

    def log_density(scales: Scales) -> Array:
        loadings = setting.column(scales) * prior.deviation(scales, row.in_slab)
        likelihood = scalar_log_likelihood(scales.dynamics(), loadings, y)
        rest = any_kind(prior.log_density(scales) + jnp.where(scales.static, static, drifting))
        return likelihood + rest + setting.log_anchor_prior(prior, scales)

    def propose(uniforms: Array, scales: Scales) -> tuple[Scales, ArrayLike]:
        return prior.propose(uniforms, scales, step, ~counts.never)

    steps = jnp.where(counts.never, 1, most)
    return walk(key, row.scales, log_density, propose, 4, most, steps, lambda u: (u[3] < WALK) / WALK)


def both_loadings(prior: ScalePrior, scales: Scales, setting: Setting) -> Array:
    """Time by (spike, slab)."""
    return setting.column(scales)[:, None] * prior.deviation(scales, jnp.arange(2) > 0)[None]


class Chosen(NamedTuple):
    """What the choice of a pattern leaves for the moves after it."""

    mean: Array  # of b, filtered
    variance: Array
    switches: Array


def move_pattern(
    key: PRNGKeyArray, prior: ScalePrior, row: Coefficient, setting: Setting, y: Array
) -> tuple[Coefficient, Chosen]:
    """Choose among never, always and one pattern that switches, by their exact likelihoods.

    The switching candidate is the current pattern after an independence step from Kim's filter, or,
    if the current pattern does not switch, a fresh draw from that filter (Carlin and Chib, 1995).
    """
    keys, k = jax.random.split(key, 3), row.in_slab
    dynamics = prior.carry_over(row.scales, ~Counts.of(k).never, True).dynamics()
    proposal = kim_filter(setting.law.chain, dynamics, both_loadings(prior, row.scales, setting), y)[0]
    options = jnp.stack([jnp.zeros_like(k), jnp.ones_like(k), k, proposal.draw(keys[0])])
    counts, (weight, filtered) = Counts.of(options), _log_weights(prior, row, setting, y, options)
    each = Chosen(filtered.mean.T, filtered.variance.T, ~(counts.never | counts.always))
    switches = each.switches[2:]
    importance = jnp.where(switches, weight[2:] - jax.vmap(proposal.log_probability)(options[2:]), -jnp.inf)

    log_ratio = jnp.where(switches[0], importance[1] - importance[0], 0.0)
    (candidate, last), _ = accept(keys[1], log_ratio, (2, importance[0]), (3, importance[1]))
    choice = jax.random.categorical(keys[2], jnp.stack([weight[0], weight[1], last]))
    choice = jnp.where(choice == 2, candidate, choice)
    k, never, chosen = take((options, counts.never, each), choice)
    return _with_pattern(prior, row, k, never), chosen


def draw_path(key: PRNGKeyArray, prior: ScalePrior, row: Coefficient, setting: Setting, y: Array) -> Array:
    """b given everything else."""
    loadings = setting.column(row.scales) * prior.deviation(row.scales, row.in_slab)
    return draw_scalar_path(key, row.scales.dynamics(), loadings, y)


def move_edges(
    key: PRNGKeyArray, prior: ScalePrior, row: Coefficient, setting: Setting, y: Array, path: Array
) -> Pattern:
    """All of k given b, among the patterns that switch: there the prior is the Markov chain's alone."""
    k = given_state(setting.law.chain, both_loadings(prior, row.scales, setting), y, path).draw(key)
    return jnp.where((k != k[0]).any(), k, row.in_slab)


def flip_pattern(
    key: PRNGKeyArray, prior: ScalePrior, row: Coefficient, setting: Setting, y: Array
) -> Coefficient:
    """Offer the complement of k, which joins never to always even where nothing switches."""
    options = jnp.stack([row.in_slab, ~row.in_slab])
    weight = _log_weights(prior, row, setting, y, options)[0]
    k = accept(key, weight[1] - weight[0], options[0], options[1])[0]
    return _with_pattern(prior, row, k, ~k.any())


def _with_pattern(prior: ScalePrior, row: Coefficient, k: Pattern, never: Array) -> Coefficient:
    return row._replace(scales=prior.carry_over(row.scales, ~Counts.of(row.in_slab).never, ~never), in_slab=k)


def _log_weights(
    prior: ScalePrior, row: Coefficient, setting: Setting, y: Array, options: Pattern
) -> tuple[Array, Update]:
    """The exact log posterior of each of several patterns, up to a constant, and the filter under each."""
    counts, loadings = Counts.of(options), both_loadings(prior, row.scales, setting)
    scales = _with_pattern(prior, row, options, counts.never).scales
    loadings = jnp.where(options.T, loadings[:, 1:], loadings[:, :1])
    filtered = scalar_filter(scales.dynamics(), loadings, y)
    return filtered.log_density().sum(0) + setting.log_prior(prior, scales, counts), filtered

"""The coefficients' part of the published sweep: steps 1, 2, 4, 5 and 7 of docs/model.md."""

from functools import partial

import jax
import jax.numpy as jnp
from jax.nn import log_sigmoid
from jax.scipy.special import betaln
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.distributions.gig import draw_log_gig, draw_logit_beta
from jdss.core.loops import fused
from jdss.core.metropolis import accept, metropolis
from jdss.core.statespace.diagonal import Method
from jdss.core.statespace.scalar import log_path_density
from jdss.core.statespace.switching import Counts, single_site_sweep
from jdss.priors.spike_slab import coefficient
from jdss.priors.spike_slab.block import draw_coefficients
from jdss.priors.spike_slab.coefficient import Coefficient, Setting
from jdss.priors.spike_slab.patterns import NEVER, SWITCHING, PatternLaw, draw_kind
from jdss.priors.spike_slab.scales import ScalePrior, Scales
from jdss.priors.visits import visit_each

CONCENTRATION = 1000.0  # α of the Beta proposal for φ


def published_sweep(
    key: PRNGKeyArray,
    prior: ScalePrior,
    law: PatternLaw,
    rows: Coefficient,
    data: Data,
    noise: NoiseView,
    method: Method | None,
    extended: bool,
) -> Coefficient:
    """`extended` adds what the published steps lack: moves to and from point masses, and on two scales."""
    keys, root, count = jax.random.split(key, 6), jnp.sqrt(noise.precision), len(data.X)
    settings = Setting(data.X * root[None], law, jnp.zeros(count))
    visit_all = partial(visit_each, keys[0], partial(_visit, prior, extended), jnp.array(count))
    scales, k, _ = fused(visit_all, rows, settings, root * data.residual(rows.beta))[0]
    beta = draw_coefficients(keys[1], prior, scales, k, settings.x, data.y * root, method)

    def given_coefficients(scales: Scales) -> Scales:
        relevant = (
            draw_kind(keys[2], law.by_kind(Counts.of(k), scales.static) + prior.log_density(scales)) != NEVER
        )
        scales = _draw_slab_variance(keys[3], prior, scales, relevant, beta / prior.deviation(scales, k))
        each = jax.random.split(keys[4], count), scales, relevant, beta / prior.deviation(scales, k)
        logits = jax.vmap(partial(_move_persistence, prior))(*each)
        return prior.draw_scale(keys[5], scales._replace(logit_persistence=logits))

    return Coefficient(fused(given_coefficients, scales), k, beta)


def _visit(
    prior: ScalePrior, extended: bool, key: PRNGKeyArray, row: Coefficient, setting: Setting, y: Array
) -> tuple[Coefficient, Array]:
    keys = jax.random.split(key, 5)
    if extended:
        row = row._replace(
            scales=coefficient.move_scales(keys[0], prior, row, setting, y, jnp.ones(()), 1)[0]
        )
        row = coefficient.flip_pattern(keys[1], prior, row, setting, y)
    weights = setting.by_kind(Counts.of(row.in_slab), row.scales.static) + prior.log_density(row.scales)
    switching = draw_kind(keys[2], weights) == SWITCHING
    loadings = coefficient.both_loadings(prior, row.scales, setting)
    k = single_site_sweep(keys[3], setting.law.chain, row.scales.dynamics(), loadings, y, row.in_slab)
    row = row._replace(in_slab=jnp.where(switching, k, row.in_slab))
    beta = coefficient.draw_path(keys[4], prior, row, setting, y) * prior.deviation(row.scales, row.in_slab)
    return row._replace(beta=beta), jnp.zeros(())


def _draw_slab_variance(
    key: PRNGKeyArray, prior: ScalePrior, scales: Scales, relevant: Array, paths: Array
) -> Scales:
    """τ² given β: through u, or through Q where u is fixed. Not conjugate if the spike has its own scale."""
    persistence, innovation = scales.dynamics()
    moves = ((paths[:, 1:] - persistence[:, None] * paths[:, :-1]) ** 2).sum(1)
    squares = paths[:, 0] ** 2 + jnp.where(scales.static, 0.0, moves / innovation)
    terms = jnp.where(scales.static, 1, paths.shape[1])

    by_mix = prior.slab_mix.free
    law = jax.tree.map(lambda a, b: jnp.where(by_mix, a, b), prior.slab_mix, prior.scale)
    old = jnp.where(by_mix, scales.log_slab_mix, scales.log_scale)
    keys = jax.random.split(key)
    new = draw_log_gig(keys[0], law.p - terms / 2, law.g, law.h + squares * jnp.exp(old))
    proposed = prior.enlarge(scales, jnp.where(law.free & ~prior.spike_mix.free, new - old, 0.0))
    # The draw is always kept, unless a `Drift` makes the prior of φ depend on τ².
    log_ratio = prior.log_persistence_density(proposed, relevant) - prior.log_persistence_density(
        scales, relevant
    )
    return jax.vmap(accept)(jax.random.split(keys[1], len(old)), log_ratio, scales, proposed)[0]


def _move_persistence(
    prior: ScalePrior, key: PRNGKeyArray, scales: Scales, relevant: Array, path: Array
) -> Array:
    """Metropolis-Hastings on logit φ, proposing from Beta(α, α (1 − φ) / φ)."""

    def log_density(logit: Array) -> Array:
        log_prior = prior.log_persistence_density(scales._replace(logit_persistence=logit), relevant)
        return log_prior + jnp.where(scales.static, 0.0, log_path_density(logit, path))

    def propose(key: PRNGKeyArray, logit: Array) -> Array:
        return draw_logit_beta(key, jnp.array(CONCENTRATION), CONCENTRATION * jnp.exp(-logit))

    def log_proposal(start: Array, end: Array) -> Array:
        b = CONCENTRATION * jnp.exp(-start)
        return CONCENTRATION * log_sigmoid(end) + b * log_sigmoid(-end) - betaln(CONCENTRATION, b)

    logit = metropolis(key, scales.logit_persistence, log_density, propose, log_proposal)
    return jnp.where(prior.persistence.free, logit, scales.logit_persistence)

"""The spike-and-slab prior as the engine sees it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid
from jax.scipy.special import logit
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.loops import fused
from jdss.core.statespace.diagonal import Diagonal, accumulate, stationary
from jdss.core.statespace.switching import Chain, Counts
from jdss.priors.spike_slab import tuning
from jdss.priors.spike_slab.coefficient import Coefficient
from jdss.priors.spike_slab.gibbs import published_sweep
from jdss.priors.spike_slab.patterns import NEVER, SWITCHING, PatternLaw, PatternPrior, Rates, draw_kind
from jdss.priors.spike_slab.scales import ScalePrior, Scales
from jdss.priors.spike_slab.sweep import Workload, default_sweep
from jdss.priors.spike_slab.tuning import Tuning


class SpikeSlabState(NamedTuple):
    scales: Scales
    in_slab: Array
    beta: Array
    kind: Array
    rates: Rates
    common: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SpikeSlabPrior:
    scales: ScalePrior
    patterns: PatternPrior
    shared: bool = field(metadata={"static": True})  # one set of rates for all predictors
    sampler: str = field(metadata={"static": True})  # "default", "gibbs" or "extended gibbs"
    workload: Workload = field(default=Workload(), metadata={"static": True})

    def simulate(self, key: PRNGKeyArray, periods: Any, period: Any = None) -> SpikeSlabState:
        keys, nothing = jax.random.split(key, 5), jnp.zeros(self._rates_shape())
        rates = Rates(*self.patterns.rates.draw(keys[0], nothing, nothing))
        kind, static, k = self.patterns.law(rates).simulate(keys[1], periods, period)
        common = self.scales.pooling * jax.random.normal(keys[4])
        scales = self.scales._replace(common=common).simulate(keys[2], static, kind != NEVER)
        model = stationary(k.T, *scales.dynamics())
        paths = accumulate(
            model.persistence, jnp.sqrt(model.innovation) * jax.random.normal(keys[3], k.T.shape)
        )
        return SpikeSlabState(scales, k, paths.T * self.scales.deviation(scales, k), kind, rates, common)

    def glimpse(self, key: PRNGKeyArray, periods: Array, period: Array) -> Array:
        return self.simulate(key, periods, period).beta[:, 1]

    def start(self, key: PRNGKeyArray, periods: int) -> SpikeSlabState:
        keys = jax.random.split(key)
        rates = Rates(*self.patterns.rates.near_centre(jnp.zeros(self._rates_shape())))
        kind, static, k = self.patterns.law(rates).simulate(keys[0], periods)
        return SpikeSlabState(
            self.scales.near_centre(keys[1], static), k, jnp.zeros(k.shape), kind, rates, jnp.zeros(())
        )

    def update(
        self, key: PRNGKeyArray, state: SpikeSlabState, data: Data, noise: NoiseView, tuned: Tuning
    ) -> tuple[SpikeSlabState, Array, dict[str, Array]]:
        keys, law = jax.random.split(key), self.patterns.law(state.rates)
        prior = self.scales._replace(common=state.common)
        given = keys[0], prior, law, Coefficient(*state[:3]), data, noise
        if self.sampler == "default":
            rows, counts, shift, common, tally = default_sweep(*given, tuned, self.workload)
        else:
            rows = published_sweep(*given, self.workload.method, self.sampler == "extended gibbs")
            counts, shift, tally = Counts.of(rows.in_slab), jnp.zeros(()), jnp.zeros(2)
            common = state.common
        scales, kind, rates, common = fused(self.draw_shared, keys[1], law, common, counts, rows.scales)
        state = SpikeSlabState(scales, rows.in_slab, rows.beta, kind, rates, common)
        relevance = law.chain.real(counts).periods_on / (len(data.y) - self.patterns.padding)
        info = {"relevance": relevance, "ever_included": ~counts.never, "in_slab": rows.in_slab}
        return state, shift, info | {"scale_moves": tally}

    def draw_shared(
        self, key: PRNGKeyArray, law: PatternLaw, common: Array, counts: Counts, scales: Scales
    ) -> tuple[Scales, Array, Rates, Array]:
        """The kinds, and given them the rates and the typical drift, which some scales follow."""
        keys, prior = jax.random.split(key, 3), self.scales._replace(common=common)
        kind = draw_kind(keys[0], law.by_kind(counts, scales.static) + prior.log_density(scales))
        rates = self.patterns.draw_rates(keys[1], kind, scales.static, law.chain.real(counts), self.shared)
        common, scales = prior.move_common(keys[2], scales, kind != NEVER)
        return scales, kind, rates, common

    def padded(self, extra: int) -> "SpikeSlabPrior":
        return replace(self, patterns=self.patterns.padded(extra))

    @property
    def pads(self) -> bool:
        """The published sweep visits every predictor, and its patterns know of no padding."""
        return self.sampler == "default"

    def lengthened(self, padding: int) -> "SpikeSlabPrior":
        return replace(self, patterns=self.patterns.lengthened(padding))

    def first_tuning(self, data: Data) -> Tuning:
        return tuning.first_tuning(tuning.unpadded(self.patterns, data, {})[0]).padded(*data.X.shape)

    def retune(self, tuned: Tuning, data: Data, means: dict[str, np.ndarray]) -> Tuning:
        return tuning.retune(tuned, *tuning.unpadded(self.patterns, data, means)).padded(*data.X.shape)

    def record(self, state: SpikeSlabState) -> dict[str, Array]:
        spike, slab = self.scales.log_variances(state.scales)
        names = "relevant_share", "switching_share", "static_share", "start_rate", "entry_rate", "exit_rate"
        rates = (sigmoid(rate[0] if self.shared else rate) for rate in state.rates)
        return {
            "in_slab": state.in_slab,
            "slab_variance": jnp.exp(slab),
            "spike_variance": jnp.exp(spike),
            "scale": jnp.exp(state.scales.log_scale),
            "persistence": state.scales.dynamics().persistence,
            "typical_drift": self.scales.pooled * jnp.exp(self.scales.log_typical_drift(state.common)),
            "switching": state.kind == SWITCHING,
            **dict(zip(names, rates, strict=True)),
        }

    def foresee(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Array:
        last = draw["in_slab"][:, -1]
        chain = Chain(*(logit(draw[name]) for name in ("start_rate", "entry_rate", "exit_rate")))
        return jnp.where(draw["switching"][:, None], chain.simulate(key, last, horizon), last[:, None])

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Diagonal:
        k = jnp.concatenate([draw["in_slab"], self.foresee(key, draw, horizon)], 1)
        deviation = jnp.sqrt(jnp.where(k, draw["slab_variance"][:, None], draw["spike_variance"][:, None]))
        persistence = draw["persistence"]
        return stationary(deviation.T, persistence, (1 - persistence) * (1 + persistence))

    def _rates_shape(self) -> tuple[int, int]:
        return len(Rates._fields), 1 if self.shared else np.size(self.patterns.exempt)

"""The static spike-and-slab prior as the engine sees it: one indicator for each coefficient."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.distributions.hyperpriors import ProbabilityPrior
from jdss.core.loops import fused
from jdss.priors.spike_slab.scales import ScalePrior, Scales
from jdss.priors.static.gaussian import Regression, gram_if_narrow


class SelectionState(NamedTuple):
    beta: Array
    in_slab: Array
    scales: Scales  # their persistence is unused
    logit_share: Array  # ω


class SelectionPrior(NamedTuple):
    scales: ScalePrior
    share: ProbabilityPrior
    exempt: Any  # by predictor, whether it is always on, with a fixed variance
    wide: Any  # by predictor, that variance

    def variance(self, scales: Scales, in_slab: Array) -> Array:
        spike, slab = self.scales.log_variances(scales)
        return jnp.where(self.exempt, self.wide, jnp.exp(jnp.where(in_slab, slab, spike)))

    def simulate(self, key: PRNGKeyArray, periods: int) -> SelectionState:
        keys, everyone = jax.random.split(key, 4), jnp.ones(len(self.exempt), bool)
        scales = self.scales.simulate(keys[0], everyone, everyone)
        share = self.share.draw(keys[1], jnp.zeros(()), jnp.zeros(()))
        in_slab = self.exempt | jax.random.bernoulli(keys[2], sigmoid(share), everyone.shape)
        beta = jnp.sqrt(self.variance(scales, in_slab)) * jax.random.normal(keys[3], everyone.shape)
        return SelectionState(beta[:, None], in_slab, scales, share)

    def start(self, key: PRNGKeyArray, periods: int) -> SelectionState:
        keys, everyone = jax.random.split(key), jnp.ones(len(self.exempt), bool)
        chance = min(0.5, 5 / len(everyone))
        in_slab = self.exempt | jax.random.bernoulli(keys[0], chance, everyone.shape)
        share = jnp.where(self.share.free, np.log(chance / (1 - chance)), self.share.centre)
        scales = self.scales.near_centre(keys[1], everyone)
        return SelectionState(jnp.zeros((len(everyone), 1)), in_slab, scales, share)

    def update(
        self, key: PRNGKeyArray, state: SelectionState, data: Data, noise: NoiseView, gram: Array | None
    ) -> tuple[SelectionState, Array, dict[str, Array]]:
        """The indicators with β integrated out, then β, then the variances and ω."""
        keys, regression, precision = (
            jax.random.split(key, 3),
            Regression.of(data, gram),
            noise.precision.max(),
        )
        on, scales = state.in_slab, state.scales
        log_odds = jnp.where(self.exempt, -jnp.inf, jnp.where(on, -state.logit_share, state.logit_share))
        changed, chance = regression.switch(
            keys[0], self.variance(scales, on), self.variance(scales, ~on), log_odds, precision
        )
        inclusion, on = jnp.where(on, 1 - chance, chance), on ^ changed
        variance = self.variance(scales, on)
        root = regression.factor(regression.signal(variance), precision)
        beta = regression.draw(keys[1], root, variance, precision)
        state = fused(self._draw_rest, keys[2], state._replace(beta=beta[:, None], in_slab=on))
        return state, jnp.zeros(()), {"relevance": inclusion}

    def _draw_rest(self, key: PRNGKeyArray, state: SelectionState) -> SelectionState:
        keys, prior, on, scales = jax.random.split(key, 5), self.scales, state.in_slab, state.scales
        own_spike = prior.spike_mix.free & ~on
        factors = (
            ("log_slab_mix", prior.slab_mix, ~self.exempt & ~own_spike),
            ("log_spike_mix", prior.spike_mix, ~self.exempt & own_spike),
            ("log_scale", prior.scale, ~self.exempt),
        )
        for (name, law, acts), subkey in zip(factors, keys, strict=False):
            misfit = state.beta[:, 0] ** 2 / self.variance(scales, on) * jnp.exp(getattr(scales, name))
            new = law.draw(subkey, jnp.where(acts, -0.5, 0.0), 0.0, jnp.where(acts, misfit, 0.0))
            scales = scales._replace(**{name: new})
        share = self.share.draw(keys[3], (on & ~self.exempt).sum(), (~on).sum())
        return state._replace(scales=prior.draw_scale(keys[4], scales), logit_share=share)

    def first_tuning(self, data: Data) -> np.ndarray | None:
        return gram_if_narrow(data)

    def retune(self, tuned: Any, data: Data, means: dict[str, np.ndarray]) -> Any:
        return tuned

    def record(self, state: SelectionState) -> dict[str, Array]:
        return {
            "in_slab": state.in_slab,
            "share": sigmoid(state.logit_share),
            "scale": jnp.exp(state.scales.log_scale),
            "prior_variance": self.variance(state.scales, state.in_slab),
        }

"""The two-part prior as the engine sees it."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.loops import fused, select
from jdss.core.statespace.switching import Counts
from jdss.priors.interface import Levelled
from jdss.priors.spike_slab.patterns import ALWAYS, NEVER, SWITCHING, PatternLaw, PatternPrior, Rates
from jdss.priors.spike_slab.prior import SpikeSlabPrior, SpikeSlabState
from jdss.priors.spike_slab.sweep import Workload
from jdss.priors.spike_slab.tuning import Tuning, unpadded
from jdss.priors.two_part import tuning
from jdss.priors.two_part.levels import LevelPrior, Levels
from jdss.priors.two_part.pilot import Pilot, Units, least_squares
from jdss.priors.two_part.sweep import Laws, Parts, two_part_sweep

_STARTS_ON = 0.9  # the chance that a chain starts with one of the pilot's levels


class TwoPartState(NamedTuple):
    parts: Parts
    counts: Counts
    kind: Array
    rates: Rates
    common: Array
    level_share: Array

    @property
    def beta(self) -> Array:
        return self.parts.beta

    @property
    def in_slab(self) -> Array:
        return self.parts.deviating | self.parts.levels.on[..., None]

    def deviations(self) -> SpikeSlabState:
        """All but their paths."""
        return SpikeSlabState(*self.parts[:2], self.beta, self.kind, self.rates, self.common)


class DeviationPatterns(NamedTuple):
    """A `PatternPrior` under which a deviation that is always on drifts: if static, it would be a level."""

    plain: PatternPrior
    intercept: Any  # a mask
    intercept_rates: Rates  # fixed, so that they do not depend on the other predictors

    @property
    def rates(self) -> Any:
        return self.plain.rates

    @property
    def exempt(self) -> Any:
        return self.plain.exempt

    @property
    def padding(self) -> Any:
        return self.plain.padding

    @property
    def added(self) -> Any:
        return self.plain.added

    def law(self, rates: Rates) -> PatternLaw:
        drifting, static, chain = self.plain.law(select(self.intercept, self.intercept_rates, rates))
        always = jnp.arange(3) == ALWAYS
        either = jnp.logaddexp(drifting, static)
        return PatternLaw(jnp.where(always, either, drifting), jnp.where(always, -jnp.inf, static), chain)

    def draw_rates(self, key: PRNGKeyArray, kind: Array, static: Array, n: Counts, shared: bool) -> Rates:
        counted = self.plain._replace(absent=self.plain.absent | self.intercept, drifting=kind != SWITCHING)
        return counted.draw_rates(key, jnp.where(self.intercept, NEVER, kind), static, n, shared)

    def padded(self, extra: int) -> "DeviationPatterns":
        return self._replace(plain=self.plain.padded(extra), intercept=np.pad(self.intercept, (0, extra)))

    def lengthened(self, padding: int) -> "DeviationPatterns":
        return self._replace(plain=self.plain.lengthened(padding))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TwoPartPrior:
    deviations: SpikeSlabPrior  # with `DeviationPatterns`
    levels: LevelPrior
    steady: Any  # predictors that have no deviation, not even a spike
    offsets: Any  # by predictor, its mean over its standard deviation where it has been centred
    pilot: Pilot  # where chains start
    workload: Workload = field(default=Workload((12, 24)), metadata={"static": True})
    pads: ClassVar[bool] = True

    def suited(
        self, data: Data, offsets: np.ndarray, intercept: bool, in_noise_units: bool
    ) -> "TwoPartPrior":
        """For these data. The variances are taken as multiples of the pilot's, or as they stand."""
        pilot, units = least_squares(data, self.levels.exempt, self.steady, offsets)
        (unit, step), levels = units if in_noise_units else Units(), self.levels
        normaliser = levels.log_normaliser - levels.variance.p * np.log(unit)
        variance, first = levels.variance.times(unit), intercept & (np.arange(len(offsets)) == 0)
        # Anchored deviations move the intercept's level by as much as the response varies.
        width = max(np.log(np.mean(data.y[data.observed] ** 2)) - variance.centre, 0.0)
        return replace(
            self,
            deviations=replace(self.deviations, scales=self.deviations.scales.times(unit, step)),
            levels=levels._replace(variance=variance, log_normaliser=normaliser, log_width=first * width),
            offsets=offsets,
            pilot=pilot,
        )

    def simulate(self, key: PRNGKeyArray, periods: Any, period: Any = None) -> TwoPartState:
        keys, nothing = jax.random.split(key, 6), jnp.zeros(np.shape(self.steady))
        deviations = self.deviations.simulate(keys[0], periods, period)
        share = self.levels.share.draw(keys[1], jnp.zeros(()), jnp.zeros(()))
        odds = self.levels.log_odds(share, deviations.in_slab.any(1))
        on = jax.random.logistic(keys[2], nothing.shape) < odds
        levels = self.levels.levels(on, self.levels.variance.draw(keys[3], nothing) + self.levels.log_width)
        level = jnp.exp(levels.log_variance / 2) * jax.random.normal(keys[4], nothing.shape)
        anchored = jax.random.bernoulli(
            keys[5], self.deviations.scales.anchoring(deviations.scales, self.offsets)
        )
        return self._state(deviations, anchored, levels, level, share)

    def glimpse(self, key: PRNGKeyArray, periods: Array, period: Array) -> Array:
        return self.simulate(key, periods, period).beta[:, 1]

    def start(self, key: PRNGKeyArray, periods: int) -> TwoPartState:
        keys, prior, pilot = jax.random.split(key), self.levels, self.pilot
        share = prior.share.near_centre(jnp.zeros(()))
        odds = prior.log_odds(share, False)
        chosen = (pilot.levels != 0) & jax.random.bernoulli(keys[0], _STARTS_ON, odds.shape)
        on = jnp.where(jnp.isfinite(odds), chosen, odds > 0)
        levels = prior.levels(on, jnp.log(pilot.levels**2 + jnp.exp(prior.variance.centre + prior.log_width)))
        drawn = self.deviations.start(keys[1], periods)
        paths = drawn.beta.at[pilot.breaking].add(pilot.deviations)
        # A prior that rules out being off, or switching, keeps its own draw.
        law, k = self.deviations.patterns.law(drawn.rates), paths != 0
        possible = jnp.isfinite(law.by_kind(Counts.of(k), drawn.scales.static)).any(1, keepdims=True)
        k = jnp.where(possible & paths.any(), k, drawn.in_slab)
        paths, anchored = paths * k, (paths * k).any(1)
        static = drawn.scales.static | (anchored & jnp.isfinite(law.log_static[:, SWITCHING]))
        drawn = drawn._replace(scales=drawn.scales._replace(static=static), in_slab=k, beta=paths)
        return self._state(drawn, anchored, levels, on * pilot.levels, share)

    def update(
        self, key: PRNGKeyArray, state: TwoPartState, data: Data, noise: NoiseView, tuned: Tuning
    ) -> tuple[TwoPartState, Array, dict[str, Array]]:
        keys, law = jax.random.split(key, 3), self.deviations.patterns.law(state.rates)
        scales = self.deviations.scales._replace(common=state.common)
        laws = Laws(scales, law, self.levels, state.level_share, self.offsets)
        parts, counts, shift, common, tally = two_part_sweep(
            keys[0], laws, state.parts, state.counts, data, noise, tuned, self.workload
        )
        shared = self.deviations.draw_shared
        moved, kind, rates, common = fused(shared, keys[1], law, common, counts, parts.scales)
        on, alone = parts.levels.on, counts.never & ~self.levels.exempt & ~self.levels.absent
        share = fused(self.levels.share.draw, keys[2], (alone & on).sum(), (alone & ~on).sum())
        state = TwoPartState(parts._replace(scales=moved), counts, kind, rates, common, share)
        real = len(data.y) - self.deviations.patterns.padding
        info = {
            "relevance": jnp.where(on, 1.0, law.chain.real(counts).periods_on / real),
            "ever_included": on | ~counts.never,
            "in_slab": state.in_slab,
            "deviating": parts.deviating,
            "deviates": ~counts.never,
            "level_on": on,
            "scale_moves": tally,
        }
        return state, shift, info

    def padded(self, extra: int) -> "TwoPartPrior":
        def grown(array: np.ndarray, filler: bool = False) -> np.ndarray:
            return np.pad(array, (0, extra), constant_values=filler)

        levels = self.levels._replace(
            exempt=grown(self.levels.exempt),
            absent=grown(self.levels.absent, True),
            log_width=grown(self.levels.log_width),
        )
        rest = (
            grown(self.steady, True),
            grown(self.offsets),
            self.pilot._replace(levels=grown(self.pilot.levels)),
        )
        return TwoPartPrior(self.deviations.padded(extra), levels, *rest, self.workload)

    def lengthened(self, padding: int) -> "TwoPartPrior":
        pilot = self.pilot
        if pilot.deviations.shape[1] > 1:
            pilot = pilot._replace(deviations=np.pad(pilot.deviations, [(0, 0), (0, padding)], "edge"))
        return replace(self, deviations=self.deviations.lengthened(padding), pilot=pilot)

    def first_tuning(self, data: Data) -> Tuning:
        real = unpadded(self.deviations.patterns, data, {})[0]
        count = len(real.X)
        return tuning.first_tuning(real, self.pilot.levels[:count], self.steady[:count]).padded(*data.X.shape)

    def retune(self, tuned: Tuning, data: Data, means: dict[str, np.ndarray]) -> Tuning:
        real, means = unpadded(self.deviations.patterns, data, means)
        return tuning.retune(tuned, real, means, self.steady[: len(real.X)]).padded(*data.X.shape)

    def record(self, state: TwoPartState) -> dict[str, Array]:
        parts, now = state.parts, -1 - self.deviations.patterns.padding
        last = (parts.beta[:, now] - parts.level).at[0].set(parts.first_deviation[now])
        return self.deviations.record(state.deviations()) | {
            "in_slab": state.in_slab,
            "deviating": parts.deviating,
            "anchored": parts.scales.anchored,
            "last_deviation": last,
            "level": parts.level,
            "level_variance": jnp.exp(parts.levels.log_variance),
            "level_share": sigmoid(state.level_share),
        }

    def foresee(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Array:
        # A level's state shows wherever the deviation is off. Elsewhere its variance tells.
        hidden, between = draw["deviating"][:, -1], self.levels.variance.centre + self.levels.log_ratio / 2
        level_on = jnp.where(hidden, draw["level_variance"] > jnp.exp(between), draw["in_slab"][:, -1])
        return self.deviations.foresee(key, self._of_deviations(draw), horizon) | level_on[:, None]

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Levelled:
        paths = self.deviations.outlook(key, self._of_deviations(draw), horizon)
        paths = paths._replace(loadings=paths.loadings * ~self.steady)
        return Levelled(paths, draw["level"], draw["anchored"] * self.offsets, draw["last_deviation"])

    def _of_deviations(self, draw: dict[str, Array]) -> dict[str, Array]:
        _, intercept, fixed = cast(DeviationPatterns, self.deviations.patterns)
        rates = {
            f"{name}_rate": jnp.where(intercept, sigmoid(getattr(fixed, name)), draw[f"{name}_rate"])
            for name in ("entry", "exit")
        }
        return draw | rates | {"in_slab": draw["deviating"]}

    def _state(
        self, deviations: SpikeSlabState, anchored: Array, levels: Levels, level: Array, share: Array
    ) -> TwoPartState:
        scales, k, paths, kind, rates, common = deviations
        paths = paths * ~self.steady[:, None]
        beta = Levelled(None, level, anchored * self.offsets, None).coefficients(paths.T).T
        parts = Parts(scales._replace(anchored=anchored), k, levels, level, paths[0], beta)
        return TwoPartState(parts, Counts.of(k), kind, rates, common, share)

"""Continuous shrinkage as the engine sees it: β_j ~ N(0, Q u_j), with one Q for all predictors."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import logit
from jax.scipy.stats import logistic
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.distributions.hyperpriors import VariancePrior
from jdss.core.loops import fused
from jdss.core.metropolis import accept, stride
from jdss.priors.static.gaussian import Regression, gram_if_narrow

_ROUNDS, _LEADERS = 2, 24
_SPREAD = 0.65  # a logistic law of this scale is a little wider than the standard normal


class ShrinkageState(NamedTuple):
    beta: Array
    log_scale: Array  # Q
    log_mix: Array  # u


class Tuning(NamedTuple):
    gram: Any
    leaders: Any  # the positions of the largest coefficients, whose u mix the slowest
    centre: Any  # of the proposal for log(Q / σ²)
    spread: Any


class _Candidate(NamedTuple):
    position: Array  # log Q, and the shift of log σ²
    log_density: Array
    given: tuple[Array, Array, Array]  # kept, so that the draw of β needs no further factorisation


class ShrinkagePrior(NamedTuple):
    scale: VariancePrior
    mix: VariancePrior
    exempt: Any  # the positions of the predictors that are not shrunk
    wide: Any  # their prior variances
    shrunk: Any  # by predictor, 0 at those positions and otherwise 1

    def variance(self, log_scale: Array, log_mix: Array) -> Array:
        return jnp.exp(log_scale + log_mix).at[self.exempt].set(self.wide)

    def simulate(self, key: PRNGKeyArray, periods: int) -> ShrinkageState:
        keys = jax.random.split(key, 3)
        scale, mix = self.scale.draw(keys[0], 0.0), self.mix.draw(keys[1], 0.0 * self.shrunk)
        beta = jnp.sqrt(self.variance(scale, mix)) * jax.random.normal(keys[2], mix.shape)
        return ShrinkageState(beta[:, None], scale, mix)

    def start(self, key: PRNGKeyArray, periods: int) -> ShrinkageState:
        offsets = jax.random.normal(key, (len(self.shrunk) + 1,))
        scale = self.scale.near_centre(offsets[0] - jnp.log(len(self.shrunk)))
        return ShrinkageState(jnp.zeros((len(self.shrunk), 1)), scale, self.mix.near_centre(offsets[1:]))

    def update(
        self, key: PRNGKeyArray, state: ShrinkageState, data: Data, noise: NoiseView, tuned: Tuning
    ) -> tuple[ShrinkageState, Array, dict[str, Array]]:
        """A few rounds of: Q and σ² with β integrated out, then β, then the leaders' u. Last, Q and all u."""
        keys, regression = jax.random.split(key), Regression.of(data, tuned.gram)
        precision, mix = noise.precision.max(), self.shrunk * jnp.exp(state.log_mix)
        rest, leaders = mix.at[tuned.leaders].set(0.0), tuned.leaders
        # Among the periods, the one costly product is linear in Q and serves every round.
        per_unit = regression.signal(rest) if tuned.gram is None else None
        apart = jnp.concatenate([self.exempt, leaders])
        few, sizes = (
            regression._replace(X=regression.X[apart]),
            (regression.X**2).sum(1) / regression.observations,
        )
        free = jnp.stack([self.scale.free, noise.movable])

        def evaluate(position: Array, log_mix: Array) -> _Candidate:
            variance, shifted = self.variance(position[0], log_mix), precision * jnp.exp(-position[1])
            if per_unit is None:
                signal = regression.signal(variance)
            else:
                signal = jnp.exp(position[0]) * per_unit + few.signal(variance[apart])
            given = regression.factor(signal, shifted), variance, shifted
            prior = self.scale.log_density(position[0]) + noise.log_prior(position[1])
            return _Candidate(position, prior + regression.log_evidence(*given), given)

        def log_ratio(position: Array) -> Array:
            return position[0] - position[1] + jnp.log(precision)

        def propose(uniforms: Array, position: Array, log_mix: Array) -> tuple[Array, Array]:
            """The data pin the variance of y far better than its division into signal and noise, so a new
            Q / σ² is drawn afresh, from a logistic law, and the variance of y only nudged."""
            old, new = (log_ratio(position) - tuned.centre) / tuned.spread, logit(uniforms[0])
            moved = position + tuned.spread * (new - old) * jnp.array([1.0, -1.0]) * free / jnp.maximum(
                free.sum(), 1
            )
            parts = jnp.log(jnp.stack([(self.shrunk * jnp.exp(log_mix)) @ sizes, 1 / precision]))
            growth = jnp.logaddexp(*(position + parts)) - jnp.logaddexp(*(moved + parts))
            growth += stride(uniforms[1]) / jnp.sqrt(2 * regression.observations)
            return moved + free.all() * growth, logistic.logpdf(old) - logistic.logpdf(new)

        def one_round(carry: tuple[Array, Array], key: PRNGKeyArray) -> tuple[tuple[Array, Array], Array]:
            (position, log_mix), keys = carry, jax.random.split(key, 4)
            moved, hastings = propose(jax.random.uniform(keys[0], (2,)), *carry)
            current, proposed = evaluate(position, log_mix), evaluate(moved, log_mix)
            chosen = accept(
                keys[1], proposed.log_density - current.log_density + hastings, current, proposed
            )[0]
            beta = regression.draw(keys[2], *chosen.given)
            misfit = beta[leaders] ** 2 * jnp.exp(-chosen.position[0])
            drawn = self.mix.draw(keys[3], -0.5, 0.0, misfit)
            return (chosen.position, log_mix.at[leaders].set(drawn)), beta

        start = jnp.stack([state.log_scale, 0.0]), state.log_mix
        (position, _), betas = lax.scan(one_round, start, jax.random.split(keys[0], _ROUNDS))
        beta, ratio = betas[-1], log_ratio(position)
        log_scale, log_mix = fused(self._draw_variances, keys[1], beta, position[0])
        info = {"relevance": jnp.ones_like(beta), "log_mix": log_mix, "ratio": ratio ** jnp.array([1, 2])}
        return ShrinkageState(beta[:, None], log_scale, log_mix), position[1], info

    def _draw_variances(self, key: PRNGKeyArray, beta: Array, log_scale: Array) -> tuple[Array, Array]:
        keys, squares = jax.random.split(key, 3), self.shrunk * beta**2
        laplace = self.scale.free & self.mix.free & (self.mix.p == 1) & (self.mix.h == 0)
        mirrored = self._mirror_laplace_scale(keys[2], jnp.sqrt(squares).sum(), log_scale)
        log_scale = jnp.where(laplace, mirrored, log_scale)
        log_mix = self.mix.draw(keys[0], -self.shrunk / 2, 0.0, squares * jnp.exp(-log_scale))
        misfit = jnp.where(self.shrunk > 0, squares * jnp.exp(-log_mix), 0.0).sum()
        drawn = self.scale.draw(keys[1], -self.shrunk.sum() / 2, 0.0, misfit)
        return jnp.where(laplace, log_scale, drawn), log_mix

    def _mirror_laplace_scale(self, key: PRNGKeyArray, total: Array, log_scale: Array) -> Array:
        """Where u is exponential it can be integrated out, and Q depends on β through Σ|β_j| alone.

        Offering the mirror image of log Q about its likelihood's peak moves further than a fresh draw would.
        """
        count = self.shrunk.sum()

        def log_density(log_scale: Array) -> Array:
            rate = jnp.sqrt(self.mix.g * jnp.exp(-log_scale))
            return self.scale.log_density(log_scale) + count * jnp.log(rate) - rate * total

        mirrored = 2 * jnp.log(self.mix.g * (total / count) ** 2) - log_scale
        return accept(key, log_density(mirrored) - log_density(log_scale), log_scale, mirrored)[0]

    def first_tuning(self, data: Data) -> Tuning:
        leaders = self._leaders(np.abs(data.X @ data.y))
        return Tuning(gram_if_narrow(data), leaders, -np.log(len(self.shrunk)), np.float64(1))

    def retune(self, tuned: Tuning, data: Data, means: dict[str, np.ndarray]) -> Tuning:
        centre, square = means["ratio"]
        spread = np.maximum(_SPREAD * np.sqrt(max(square - centre**2, 0)), tuned.spread / 2)
        return Tuning(tuned.gram, self._leaders(means["log_mix"]), centre, spread)

    def _leaders(self, score: np.ndarray) -> np.ndarray:
        candidates = np.flatnonzero(self.shrunk)
        return candidates[np.argsort(-score[candidates], kind="stable")[:_LEADERS]]

    def record(self, state: ShrinkageState) -> dict[str, Array]:
        variance = self.variance(state.log_scale, state.log_mix)
        return {"scale": jnp.exp(state.log_scale), "prior_variance": variance}

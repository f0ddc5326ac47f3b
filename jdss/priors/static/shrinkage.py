"""Continuous shrinkage as the engine sees it: β_j ~ N(0, Q u_j), with one Q for all predictors."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jdss.base.data import Data, NoiseView
from jdss.base.loops import fused
from jdss.base.metropolis import accept, stride, walk
from jdss.distributions.hyperpriors import VariancePrior
from jdss.priors.static.gaussian import Regression, gram_if_narrow

_WALK_STEPS, _ACCEPTANCE = 2, 0.35


class ShrinkageState(NamedTuple):
    beta: Array
    log_scale: Array  # Q
    log_mix: Array  # u


class Tuning(NamedTuple):
    gram: Any
    step: Any  # of log(Q / σ²)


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
        """Q and σ² with β integrated out, then β, then u and Q given β."""
        keys, regression = jax.random.split(key, 4), Regression.of(data, tuned.gram)
        precision, mix = noise.precision.max(), self.shrunk * jnp.exp(state.log_mix)
        if tuned.gram is None:  # XΨX' is linear in Q, so its one costly product serves every proposal
            rows = regression.X[self.exempt]
            per_unit, fixed = regression.signal(mix), (rows.T * self.wide) @ rows

        def evaluate(position: Array) -> _Candidate:
            variance, shifted = self.variance(position[0], state.log_mix), precision * jnp.exp(-position[1])
            if tuned.gram is None:
                root = regression.factor(jnp.exp(position[0]) * per_unit + fixed, shifted)
            else:
                root = regression.factor(regression.signal(variance), shifted)
            prior = self.scale.log_density(position[0]) + noise.log_prior(position[1])
            given = root, variance, shifted
            return _Candidate(position, prior + regression.log_evidence(*given), given)

        # The data pin the variance of y far better than its division into signal and noise.
        signal_size = mix @ (regression.X**2).sum(1) / regression.observations
        sizes, free = (
            jnp.log(jnp.stack([signal_size, 1 / precision])),
            jnp.stack([self.scale.free, noise.movable]),
        )

        def step(current: _Candidate, inputs: tuple[Array, Array]) -> tuple[_Candidate, Array]:
            (key, strides), position = inputs, current.position
            moved = position + tuned.step * strides[0] * jnp.array([0.5, -0.5])
            growth = jnp.logaddexp(*(position + sizes)) - jnp.logaddexp(*(moved + sizes))
            growth += strides[1] / jnp.sqrt(2 * regression.observations)
            proposed = evaluate(jnp.where(free, moved + free.all() * growth, position))
            return accept(key, proposed.log_density - current.log_density, current, proposed)

        inputs = jax.random.split(keys[0], _WALK_STEPS), stride(jax.random.uniform(keys[3], (_WALK_STEPS, 2)))
        (position, _, given), acceptance = lax.scan(step, evaluate(jnp.stack([state.log_scale, 0.0])), inputs)
        beta = regression.draw(keys[1], *given)
        log_scale, log_mix = fused(self._draw_variances, keys[2], beta, position[0])
        info = {"relevance": jnp.ones_like(beta), "acceptance": acceptance.mean()}
        return ShrinkageState(beta[:, None], log_scale, log_mix), position[1], info

    def _draw_variances(self, key: PRNGKeyArray, beta: Array, log_scale: Array) -> tuple[Array, Array]:
        keys, squares = jax.random.split(key, 3), self.shrunk * beta**2
        log_scale = self._walk_laplace_scale(keys[2], jnp.sqrt(squares).sum(), log_scale)
        log_mix = self.mix.draw(keys[0], -self.shrunk / 2, 0.0, squares * jnp.exp(-log_scale))
        misfit = jnp.where(self.shrunk > 0, squares * jnp.exp(-log_mix), 0.0).sum()
        return self.scale.draw(keys[1], -self.shrunk.sum() / 2, 0.0, misfit), log_mix

    def _walk_laplace_scale(self, key: PRNGKeyArray, total: Array, log_scale: Array) -> Array:
        """Q given Σ|β_j|, where u is exponential and so can be integrated out. Other laws keep their Q."""
        laplace, count = self.mix.free & (self.mix.p == 1) & (self.mix.h == 0), self.shrunk.sum()

        def log_density(log_scale: Array) -> Array:
            rate = jnp.sqrt(self.mix.g * jnp.exp(-log_scale))
            return self.scale.log_density(log_scale) + count * jnp.log(rate) - rate * total

        def propose(uniforms: Array, log_scale: Array) -> tuple[Array, float]:
            return log_scale + 4 * stride(uniforms[0]) / jnp.sqrt(count + 1), 0.0

        moved = walk(key, log_scale, log_density, propose, 1, 12)[0]
        return jnp.where(laplace & self.scale.free, moved, log_scale)

    def first_tuning(self, data: Data) -> Tuning:
        return Tuning(gram_if_narrow(data), np.float64(1))

    def retune(self, tuned: Tuning, data: Data, means: dict[str, np.ndarray]) -> Tuning:
        step = tuned.step * np.exp(3 * (means["acceptance"] - _ACCEPTANCE))
        return tuned._replace(step=np.clip(step, 1e-3, 5.0))

    def record(self, state: ShrinkageState) -> dict[str, Array]:
        variance = self.variance(state.log_scale, state.log_mix)
        return {"scale": jnp.exp(state.log_scale), "prior_variance": variance}

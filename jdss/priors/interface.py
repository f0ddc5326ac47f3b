"""What the engine asks of a prior on coefficient paths."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jdss.base.data import Data, NoiseView
from jdss.statespace.diagonal import Diagonal


class Levelled(NamedTuple):
    """β_t is `level` plus a deviation. The first coefficient also carries the deviations times `anchors`."""

    deviations: Any  # their law, a `Diagonal`
    level: Array
    anchors: Array
    last: Any  # the deviations in the sample's last period

    def coefficients(self, deviations: Array) -> Array:
        """Both are time by predictor."""
        return self.level + deviations + self._carried(deviations)

    def deviations_in(self, beta: Array) -> Array:
        deviations = beta - self.level
        return (deviations - self._carried(deviations)).at[-1].set(self.last)

    def _carried(self, deviations: Array) -> Array:
        return (deviations * self.anchors).sum(1, keepdims=True) * (np.arange(len(self.level)) == 0)


# Over the sample and the periods after it: the law of β_t = loadings_t · b_t, the same about levels, or else
# β, time by predictor.
Outlook = Diagonal | Levelled | Array


class PathPrior(Protocol):
    """A pytree whose leaves are the hyperparameters. Its state is a pytree with `beta`, predictor by time."""

    def simulate(self, key: PRNGKeyArray, periods: int) -> Any:
        """A state drawn from the prior."""

    def start(self, key: PRNGKeyArray, periods: int) -> Any:
        """A dispersed but plausible state to start a chain from."""

    def update(
        self, key: PRNGKeyArray, state: Any, data: Data, noise: NoiseView, tuned: Any
    ) -> tuple[Any, Array, dict[str, Array]]:
        """The next state, a shift of the log noise variances, and statistics to average over sweeps.

        The shift may have a second entry, the tilt of `NoiseView.echo`.
        The statistics include `relevance`, by predictor, from 0 to 1: convergence is judged where it is high.
        """

    def padded(self, extra: int) -> "PathPrior":
        """With room for `extra` further predictors, which must be zero. The others' posterior is the same."""

    def first_tuning(self, data: Data) -> Any:
        """The sampler's settings before warm-up."""

    def retune(self, tuned: Any, data: Data, means: dict[str, np.ndarray]) -> Any:
        """Better settings, from the statistics of a stretch of warm-up."""

    def record(self, state: Any) -> dict[str, Array]:
        """The parameters to store: scalars, or by predictor, or by predictor and time."""

    def outlook(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Outlook:
        """A recorded draw, simulated `horizon` periods forward: the paths' Gaussian law, if they have one."""

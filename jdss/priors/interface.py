"""What the engine asks of a prior on coefficient paths."""

from typing import Any, Protocol

import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jdss.base.data import Data, NoiseView
from jdss.statespace.diagonal import Diagonal

# Over the sample and the periods after it: the law of β_t = loadings_t · b_t, or else β, time by predictor.
Outlook = Diagonal | Array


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

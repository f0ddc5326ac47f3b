"""What a prior on coefficient paths is: a `Prior` to users, and a `PathPrior` to the engine."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jdss.core.data import Data, NoiseView
from jdss.core.plain import Stored
from jdss.core.statespace.diagonal import Diagonal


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


@runtime_checkable
class Pads(Protocol):
    """A `PathPrior` of stationary paths that can take further periods, so that sizes can be rounded up."""

    @property
    def pads(self) -> bool: ...

    def padded(self, extra: int) -> "Pads": ...

    def lengthened(self, padding: int) -> PathPrior:
        """With so many last periods as padding, which changes nothing of the others' posterior."""


@runtime_checkable
class Glimpses(Protocol):
    """A `PathPrior` that can draw one period's coefficients without the others'."""

    def glimpse(self, key: PRNGKeyArray, periods: Array, period: Array) -> Array:
        """With the law of `simulate(key, periods).beta[:, period]`."""


@runtime_checkable
class Foresees(Protocol):
    """A `PathPrior` that can say when the coefficients of an outlook are on."""

    def foresee(self, key: PRNGKeyArray, draw: dict[str, Array], horizon: int) -> Array:
        """Predictor by later period, in the `outlook` that the same arguments give."""


class Context(NamedTuple):
    """All that is known of a regression when its prior is built. Masks are by predictor."""

    exempt: np.ndarray
    constant: np.ndarray
    intercept: bool  # which is first, and exempt
    standardized: bool
    sampler: str
    data: Data
    offsets: np.ndarray  # each predictor's mean over its standard deviation, where it has been centred


class Prior(Stored, ABC):
    """A prior on coefficient paths, as users write it: a frozen dataclass of hyperparameters.

    Subclass it to add your own. docs/contributing.md has an example.
    """

    @abstractmethod
    def build(self, exempt: np.ndarray, constant: np.ndarray) -> PathPrior:
        """The prior and its sampler, for as many predictors as the masks are long."""

    def suited(self, context: Context) -> PathPrior:
        """`build`, for a prior that needs to know more of the regression."""
        return self.build(context.exempt, context.constant)

    def resolved(self, exempt: np.ndarray, standardized: bool = True) -> Self:
        """With a value for each default that depends on the predictors. A saved fit keeps those values."""
        return self

    def tamed(self) -> Self:
        """For `jdss.testing`: with light tails in place of those whose draws would be lost to rounding."""
        return self

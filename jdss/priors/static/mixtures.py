"""The marginal law of one coefficient, β ~ N(0, ψ), where ψ is a product of independent variances."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.special import gammaln, kve, softmax

from jdss.core.distributions.families import Gamma, InverseGamma, VarianceSpec
from jdss.core.plain import Stored

_NODES = 2000


class Component(NamedTuple):
    """With probability `weight`, ψ = factor · scale · mix."""

    weight: float
    factor: float
    scale: VarianceSpec
    mix: VarianceSpec


class NormalMixture(Stored, ABC):
    """What every static prior can say of a coefficient, with all hyperparameters integrated out."""

    @abstractmethod
    def components(self) -> list[Component]: ...

    @property
    def variance(self) -> float:
        """Infinite where it does not exist."""
        return self._moment(1)

    @property
    def excess_kurtosis(self) -> float:
        """The kurtosis less 3. Infinite where there is no fourth moment."""
        second = self._moment(2)
        return 3 * second / self._moment(1) ** 2 - 3 if second < np.inf else np.inf

    def density(self, beta: Any) -> np.ndarray:
        """In closed form at a fixed scale, and otherwise by quadrature over it. Infinite at a pole."""
        size = np.abs(np.asarray(beta, float))
        if np.isnan(size).any():
            raise ValueError("the density is not defined at NaN")
        total = np.zeros_like(size)
        for weight, factor, scale, mix in self.components():
            scales, weights = _quadrature(scale)
            deviation = np.sqrt(factor * scales)
            total += weight * (_unit_density(size[..., None] / deviation, mix) / deviation) @ weights
            if isinstance(scale, Gamma) and scale.shape <= 0.5:
                total[size == 0] = np.inf
        return total

    def _moment(self, order: int) -> float:
        """Of ψ."""
        return sum(
            weight * factor**order * _moment(scale, order) * _moment(mix, order)
            for weight, factor, scale, mix in self.components()
        )


def _moment(spec: VarianceSpec, order: int) -> float:
    if isinstance(spec, Gamma):
        return float(np.prod((spec.shape + np.arange(order)) / spec.rate))
    if isinstance(spec, InverseGamma):
        return (
            float(np.prod(spec.scale / (spec.shape - 1 - np.arange(order)))) if spec.shape > order else np.inf
        )
    return float(spec) ** order


def _quadrature(spec: VarianceSpec) -> tuple[np.ndarray, np.ndarray]:
    """Nodes evenly spaced in the logarithm, and their probabilities."""
    if not isinstance(spec, Gamma | InverseGamma):
        return np.array([float(spec)]), np.ones(1)
    ends = max(scipy.stats.gamma.ppf(1e-30, spec.shape), 1e-200), scipy.stats.gamma.isf(1e-30, spec.shape)
    nodes = np.geomspace(*ends, _NODES)
    weights = softmax(spec.shape * np.log(nodes) - nodes) * scipy.stats.gamma.sf(ends[0], spec.shape)
    values = nodes / spec.rate if isinstance(spec, Gamma) else spec.scale / nodes
    return values[weights > 0], weights[weights > 0]


def _unit_density(size: np.ndarray, mix: VarianceSpec) -> np.ndarray:
    """Of N(0, u) at ±size, where u has the law `mix`."""
    if isinstance(mix, InverseGamma):
        return scipy.stats.t.pdf(size, 2 * mix.shape, scale=np.sqrt(mix.scale / mix.shape))
    if not isinstance(mix, Gamma):
        return scipy.stats.norm.pdf(size, scale=np.sqrt(mix))
    order, rate = mix.shape - 0.5, np.sqrt(2 * mix.rate)
    z, constant = np.minimum(rate * size, 1e8), np.log(rate / np.sqrt(np.pi)) - gammaln(mix.shape)
    bessel = kve(order, z)
    # Where the Bessel function overflows, the density has reached its value at zero.
    peak = np.exp(constant + gammaln(order)) / 2 if order > 0 else np.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bessel < np.inf, np.exp(constant + order * np.log(z / 2) + np.log(bessel) - z), peak)

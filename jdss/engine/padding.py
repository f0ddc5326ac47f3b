"""Rounding a regression up to one of a few sizes, so that similar ones share a compiled program.

Added predictors are zero and added periods are gaps. The prior is built at the real size and then told of
the padding, so the posterior of the real cells is exactly what it was.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from jdss.core.data import Data
from jdss.engine.step import Model

Size = tuple[int, int]  # predictors and periods
Sizing = Callable[[Model, Data], Size]

_FEWEST_PERIODS = 32
# Up to the last of these, a sweep's cost is mostly its block's. The first needs one width of block alone.
_PREDICTORS = 6, 32, 64, 128
_FILLER = 0.5  # valid as a variance, a probability and an indicator
_BY_TIME = {"sigma2", "outlier_scale"}


def rounded(count: int) -> int:
    """Up to 5, 6, 7 or 8 times a power of two, which adds under a quarter."""
    step = 1 << max((count - 1).bit_length() - 3, 0)
    return -(-count // step) * step


def usual_size(model: Model, data: Data) -> Size:
    predictors, periods = np.shape(data.X)
    if not getattr(model.prior, "pads", False):
        return predictors, periods
    wider = next((n for n in _PREDICTORS if n >= predictors), rounded(predictors))
    return wider, max(rounded(periods), _FEWEST_PERIODS)


def own_size(model: Model, data: Data) -> Size:
    return data.X.shape


def padded(model: Model, data: Data, size: Size) -> tuple[Model, Data]:
    """Periods can be added only where the prior `pads`."""
    real = np.array(np.shape(data.X))
    (wider, longer), prior = size - real, model.prior
    prior = prior.padded(wider) if wider else prior
    if getattr(prior, "pads", False):
        prior = prior.lengthened(longer)  # type: ignore[attr-defined]
    y, observed = np.pad(data.y, (0, longer)), np.pad(data.observed, (0, longer))
    return model._replace(prior=prior, extent=real), Data(
        y, np.pad(data.X, [(0, wider), (0, longer)]), observed
    )


def dimensions(name: str, array: Any) -> tuple[str, ...]:
    """Of one of `Fit.draws`."""
    return ("chain", "draw", *(("time",) if name in _BY_TIME else ("predictor", "time")))[: array.ndim]


def filled(draws: dict[str, np.ndarray], predictors: int, earlier: int = 0) -> dict[str, np.ndarray]:
    """Draws along one axis, with predictors up to that number, and so many periods before their first."""

    def fill(name: str, array: np.ndarray) -> np.ndarray:
        axes = dimensions(name, array[None])[1:]
        wider = [
            (0, (predictors - n) * (axis == "predictor")) for axis, n in zip(axes, array.shape, strict=True)
        ]
        array = np.pad(array, wider, constant_values=_FILLER)
        return np.pad(array, [(earlier * (axis == "time"), 0) for axis in axes], "edge")

    return {name: fill(name, array) for name, array in draws.items()}


def real_cells(model: Model, arrays: dict[str, Any], leading: int = 2) -> dict[str, Any]:
    """Views without the padding, of arrays that have so many `leading` axes before those of a draw."""
    if model.extent is None:
        return arrays
    predictors, periods = (slice(int(n)) for n in model.extent)

    def cut(name: str, array: Any) -> Any:
        own = (periods,) if name in _BY_TIME else (predictors, periods)
        return array[(*[slice(None)] * leading, *own)[: array.ndim]]

    return {name: cut(name, array) for name, array in arrays.items()}

"""Rounding a regression up to one of a few sizes, so that similar ones share a compiled program.

Added predictors are zero and added periods are gaps. The prior is built at the real size and then told of
the padding, so the posterior of the real cells is exactly what it was.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from jdss.core.data import Data
from jdss.engine.step import Model
from jdss.priors.interface import Pads

Size = tuple[int, int]  # predictors and periods
Sizing = Callable[[Model, Data], Size]

FEWEST_PERIODS = 32
# Up to the last of these, a sweep's cost is mostly its block's. The first needs one width of block alone.
_PREDICTORS = 6, 32, 64, 128
_FILLER = 0.5  # valid as a variance, a probability and an indicator
_AXES = {"sigma2": ("time",), "outlier_scale": ("time",), "latent": ("time",), "cell_shocks": ("cell",)}


def rounded(count: int) -> int:
    """Up to 5, 6, 7 or 8 times a power of two, which adds under a quarter."""
    step = 1 << max((count - 1).bit_length() - 3, 0)
    return -(-count // step) * step


def stationary(model: Model) -> Pads | None:
    """The prior, if it can take further periods."""
    return model.prior if isinstance(model.prior, Pads) and model.prior.pads else None


def usual_size(model: Model, data: Data) -> Size:
    predictors, periods = np.shape(data.X)
    if not stationary(model):
        return predictors, periods
    wider = next((n for n in _PREDICTORS if n >= predictors), rounded(predictors))
    return wider, rounded(max(periods, FEWEST_PERIODS))


def own_size(model: Model, data: Data) -> Size:
    return data.X.shape


def padded(model: Model, data: Data, size: Size) -> tuple[Model, Data]:
    """Periods can be added only where the prior is `stationary`."""
    real = np.array(np.shape(data.X))
    (wider, longer), prior = size - real, model.prior
    prior = prior.padded(wider) if wider else prior
    if isinstance(prior, Pads) and prior.pads:
        prior = prior.lengthened(longer)
    y, observed = np.pad(data.y, (0, longer)), np.pad(data.observed, (0, longer))
    return model._replace(prior=prior, extent=real), Data(
        y, np.pad(data.X, [(0, wider), (0, longer)]), observed
    )


def dimensions(name: str, array: Any) -> tuple[str, ...]:
    """Of one of `Fit.draws`."""
    return ("chain", "draw", *_AXES.get(name, ("predictor", "time")))[: array.ndim]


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
    real = {
        "predictor": slice(int(model.extent[0])),
        "time": slice(int(model.extent[1])),
        "cell": slice(None),
    }

    def cut(name: str, array: Any) -> Any:
        own = (real[axis] for axis in _AXES.get(name, ("predictor", "time")))
        return array[(*[slice(None)] * leading, *own)[: array.ndim]]

    return {name: cut(name, array) for name, array in arrays.items()}

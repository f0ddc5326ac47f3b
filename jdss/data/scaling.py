"""From the user's units to the sampler's, and back."""

from typing import NamedTuple

import numpy as np

from jdss.core.data import Data


class Scaling(NamedTuple):
    """Where there is an intercept, it is the first predictor."""

    y_centre: float
    y_unit: float
    x_centre: np.ndarray
    x_unit: np.ndarray

    @classmethod
    def none(cls, predictors: int) -> "Scaling":
        return cls(0.0, 1.0, np.zeros(predictors), np.ones(predictors))

    @classmethod
    def of(cls, y: np.ndarray, X: np.ndarray, intercept: bool, constant: np.ndarray) -> "Scaling":
        """From the periods where y is observed. An intercept held constant stays so in the user's units."""
        observed = ~np.isnan(y)
        y, X = y[observed], X[observed]
        centred = np.full(X.shape[1], intercept) & (constant | ~constant[0])
        centred[0] = False
        y_centre, x_centre = y.mean() * intercept, X.mean(0) * centred
        return cls(y_centre, float(_size(y - y_centre, y)), x_centre, _size(X - x_centre, X))

    def predictors(self, X: np.ndarray) -> np.ndarray:
        """Scaled, and predictor by time."""
        return np.ascontiguousarray(((X - self.x_centre) / self.x_unit).T)

    def data(self, y: np.ndarray, X: np.ndarray) -> Data:
        observed = ~np.isnan(y)
        y = np.where(observed, (y - self.y_centre) / self.y_unit, 0.0)
        return Data(y, np.where(observed, self.predictors(X), 0.0), observed)

    def restore_coefficients(self, beta: np.ndarray) -> None:
        """Rewrite (..., predictor, time) in place, in the user's units."""
        beta *= (self.y_unit / self.x_unit).astype(beta.dtype)[:, None]
        if self.y_centre or self.x_centre.any():
            beta[..., 0, :] += self.y_centre - self.x_centre.astype(beta.dtype) @ beta

    def restore(self, draws: dict[str, np.ndarray]) -> None:
        self.restore_coefficients(draws["beta"])
        for name in _VARIANCES & draws.keys():
            draws[name] *= self.y_unit**2

    def reduce(self, draws: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """A copy of draws, in the sampler's units."""
        beta = draws["beta"].astype(float)
        beta[..., :1, :] -= self.y_centre - self.x_centre[None] @ beta
        beta *= (self.x_unit / self.y_unit)[:, None]
        return (
            draws
            | {"beta": beta}
            | {name: draws[name] / self.y_unit**2 for name in _VARIANCES & draws.keys()}
        )


_VARIANCES = {"sigma2", "volatility_level"}


def _size(deviations: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The root mean square. A column that does not vary, as in an early window, keeps its own size."""
    largest = np.abs(values).max(0)
    largest = np.where(largest > 0, largest, 1.0)
    share = np.sqrt(((deviations / largest) ** 2).mean(0))
    return np.where(share > 1e-14, share, 1.0) * largest

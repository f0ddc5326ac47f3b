"""Whether float32, which halves the memory that draws take, can resolve a regression's posterior."""

import numpy as np

from jdss.engine.step import DrawType

_FINEST = 1e5  # a coefficient's size over its posterior deviation, at which rounding is under 1% of that
_WIDEST = 1e12  # the size of a coefficient, or its inverse, whose square is still far inside float32's range
_MOST_SOLVED = 300  # predictors; with more, least squares would be a noticeable wait


def draw_type(y: np.ndarray, X: np.ndarray) -> DrawType:
    """float64 for data far from zero beside their spread, in extreme units, or almost free of noise."""
    observed = ~np.isnan(y)
    table = np.column_stack([y[observed], X[observed]])
    sizes = np.abs(table).max(0)
    table, sizes = table[:, sizes > 0] / sizes[sizes > 0], sizes[sizes > 0]
    spreads = table.std(0)
    noise = spreads[0]
    if 0 < table.shape[1] - 1 <= min(_MOST_SOLVED, len(table) - 2):
        noise = min(noise, np.std(table[:, 0] - table[:, 1:] @ np.linalg.lstsq(table[:, 1:], table[:, 0])[0]))
    # A predictor far from zero makes the intercept large, and the two must cancel in a forecast.
    fine = _FINEST * noise * spreads[spreads > 0].min(initial=1) > spreads[0] * np.sqrt(len(table))
    usual = np.abs(np.log(sizes[0]) - np.log(sizes)).max() < np.log(_WIDEST)
    return DrawType(32 if fine and usual else 64)

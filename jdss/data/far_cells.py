"""Cells that lie absurdly far from the rest of their column, as a typing error does."""

import numpy as np
import pandas as pd

from jdss.data.columns import locate

_TAIL = 0.02  # the share of a column, at each end, that its usual range leaves out; at least one cell
_WIDTHS = 10  # of the usual range: about 40 standard deviations of a normal series
_FEWEST_PERIODS = 12


def far_cells(table: pd.DataFrame, used: np.ndarray | bool = True) -> list[str]:
    """A note that names those in the `used` rows, or none. A dummy for a rare event is passed over."""
    values = np.where(np.reshape(used, (-1, 1)), table.to_numpy(dtype=float), np.nan)
    ordered, counts = np.sort(values, axis=0), np.isfinite(values).sum(0)
    tail, columns = np.ceil(_TAIL * counts).astype(int), np.arange(values.shape[1])
    low, high = (ordered[places.clip(0, len(values) - 1), columns] for places in (tail, counts - 1 - tail))
    judged = (counts >= _FEWEST_PERIODS) & (high > low)
    far = judged & (np.maximum(values - high, low - values) / _WIDTHS > high - low)
    if not far.any():
        return []
    return [
        "These values lie far outside their series' usual range, and one can decide a coefficient: "
        f"{locate(pd.DataFrame(far, table.index, table.columns))}. Check that they are not errors."
    ]

"""The periods after a sample, and the predictors that a user supplies for them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jdss.data.columns import as_array, as_numbers, locate, quoted, require_known, with_text_names
from jdss.data.dates import dates_of
from jdss.data.periods import as_periods, following_dates, is_dated, require_distinct


def next_periods(index: pd.Index, n: int) -> pd.Index:
    """The `n` labels after `index`: dates or numbers at its usual spacing, or else `+1`, `+2`, ..."""
    dates = dates_of(index)
    if dates is not None:
        periods = None if is_dated(index) else as_periods(dates)
        return following_dates(dates if periods is None else periods, n)
    if index.dtype.kind not in "iuf":
        return pd.Index([f"+{step + 1}" for step in range(n)], name=index.name)
    steps = np.diff(index.to_numpy())
    step = steps.min() if steps.size and steps.min() > 0 else 1
    last = index[-1] if steps.size == 0 or steps.min() > 0 else index.max()
    return pd.Index(last + step * np.arange(1, n + 1), name=index.name)


def new_rows(names: Sequence[str], X_new: Any, index: pd.Index) -> pd.DataFrame:
    """Checked predictors for the periods to forecast, as float64 columns in the order of `names`.

    Frames, mappings and a Series indexed by name are matched by name; arrays by position. The rows keep
    their own labels unless those are just 0, 1, 2, ...; otherwise they follow the sample's `index`.
    """
    names = list(names)
    frame = _as_rows(names, X_new)
    if len(frame) == 0:
        raise ValueError("X_new has no rows")
    absent = pd.Index(names).difference(frame.columns, sort=False).tolist()
    if absent:
        try:
            require_known(absent, frame.columns.tolist())
        except ValueError as error:
            raise ValueError(f"X_new lacks the predictors {quoted(absent)} ({error})") from None
    frame = frame[names]
    dates = dates_of(frame.index)
    if dates is not None:
        require_distinct(dates)
        frame = frame.iloc[dates.argsort()]
    elif frame.index.dtype.kind in "iu" and (
        index.dtype.kind not in "iu" or frame.index.equals(pd.RangeIndex(len(frame)))
    ):
        frame = frame.set_axis(next_periods(index, len(frame)))
    frame = as_numbers(frame)
    if frame.isna().to_numpy(dtype=bool).any():
        raise ValueError(f"X_new has missing values in {locate(frame.isna())}: a forecast needs them all")
    return frame


def _as_rows(names: list[str], X_new: Any) -> pd.DataFrame:
    if isinstance(X_new, Mapping):
        one_row = all(np.ndim(value) == 0 for value in X_new.values())
        X_new = pd.DataFrame([X_new] if one_row else X_new)
    if isinstance(X_new, pd.Series):
        if len(names) == 1 and names[0] not in X_new.index.astype(str):
            X_new = X_new.to_frame(names[0])
        elif X_new.index.dtype.kind == "O" or set(names) <= set(X_new.index.astype(str)):
            X_new = X_new.to_frame().T
    if isinstance(X_new, pd.DataFrame):
        return with_text_names(X_new)
    array = as_array([X_new] if np.isscalar(X_new) else X_new, "X_new")
    if array.ndim == 1:
        array = array[:, None] if len(names) == 1 else array[None, :]
    if array.shape[1] != len(names):
        raise ValueError(
            f"X_new has {array.shape[1]} columns but the model has {len(names)} predictors: {quoted(names)}"
        )
    return pd.DataFrame(array, columns=names)

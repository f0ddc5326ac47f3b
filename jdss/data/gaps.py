"""What becomes of periods and series with missing predictors.

A missing predictor matters only in a period whose response is observed; elsewhere it never meets the
likelihood.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jdss.data.columns import locate, row_name, runs, spans
from jdss.data.lags import Column

POLICIES = ("refuse", "trim", "drop")


def follows_gap(response: pd.Series, predictors: pd.DataFrame, columns: Sequence[Column]) -> np.ndarray:
    """Mark the periods that have a lag in a wholly blank period, or an own lag in a gap of the response.

    No choice of series or dates would supply those values, so such periods become gaps themselves.
    """
    unobserved = response.isna()
    blank = unobserved & predictors.isna().all(axis=1)
    marked = np.zeros(len(response), dtype=bool)
    for lag, own in {(column.lag, column.own) for column in columns}:
        marked |= (unobserved if own else blank).shift(lag, fill_value=False).to_numpy()
    return marked & ~unobserved.to_numpy()


def resolve(
    y: pd.Series, X: pd.DataFrame, columns: Sequence[Column], missing: str
) -> tuple[slice, list[Column], list[str]]:
    """The rows and columns to keep under the policy `missing`, and notes on the rest."""
    observed = y.notna().to_numpy()
    holes = X.isna().to_numpy(dtype=bool) & observed[:, None]
    if not holes.any():
        return slice(0, len(y)), list(columns), []
    marked = pd.DataFrame(holes, index=X.index, columns=X.columns)
    has_hole = holes.any(axis=0)
    incomplete = {column.source for column, hole in zip(columns, has_hole, strict=True) if hole}
    if missing == "drop":
        kept = [column for column in columns if column.own or column.source not in incomplete]
        if not kept:
            raise ValueError(f"every predictor has missing values, so none would be left: {locate(marked)}")
        note = f"Dropped {len(incomplete)} series with missing values: {locate(marked, most=100)}."
        return slice(0, len(y)), kept, [note]

    stretch, span = longest_stretch(marked, observed)
    if missing == "trim" and span:
        note = (
            f"Trimmed the sample to {span}, the longest stretch without missing values in {locate(marked)}."
        )
        return stretch, list(columns), [note]
    trim = f"to 'trim' to keep only {span}, or " if span else ""
    raise ValueError(
        f"predictors have missing values (gaps): {locate(marked)}; "
        + ("" if span else "too few periods are complete to trim the sample, so ")
        + f"set the missing option {trim}to 'drop' to leave out {len(incomplete)} series"
    )


def longest_stretch(holes: pd.DataFrame, counted: np.ndarray) -> tuple[slice, str]:
    """The latest run of rows with no hole and the most that are `counted`; and its name, unless too short."""
    stretches = [slice(*run) for run in runs(~holes.to_numpy().any(axis=1))[::-1]]
    best = max(stretches, key=lambda rows: counted[rows].sum(), default=slice(0, 0))
    span = f"{row_name(holes.index, best.start)} to {row_name(holes.index, best.stop - 1)}"
    return best, span * bool(counted[best].sum() >= 3)


def without_empty_ends(y: pd.Series, X: pd.DataFrame) -> tuple[slice, list[str]]:
    """The rows left once those at either end with no response and incomplete predictors are cut."""
    useful = np.flatnonzero(y.notna().to_numpy() | X.notna().to_numpy(dtype=bool).all(axis=1))
    rows = slice(useful[0], useful[-1] + 1)
    cut = np.ones(len(y), dtype=bool)
    cut[rows] = False
    note = f"Left out {spans(y.index, cut)}, where the response and some predictors are missing."
    return rows, [note] if cut.any() else []


def with_placeholders(X: pd.DataFrame) -> tuple[pd.DataFrame, list[int], list[str]]:
    """Make X finite where the response is missing; returns it, the rows changed and a note.

    The previous value stands in, so that nothing from a later period leaks into an earlier one.
    """
    incomplete = X.isna().to_numpy(dtype=bool).any(axis=1)
    if not incomplete.any():
        return X, [], []
    note = (
        f"The response and some predictors are missing at {spans(X.index, incomplete)}. Those periods do not "
        "affect the estimates; any fitted value there uses the predictors' previous values."
    )
    return X.ffill(), np.flatnonzero(incomplete).tolist(), [note]

"""The regression that a user asked for, checked and ready to fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from jdss.core.checks import about
from jdss.data import gaps
from jdss.data.columns import locate, quoted, require_known, row_name, spans
from jdss.data.far_cells import far_cells
from jdss.data.future import next_periods
from jdss.data.inputs import as_names, gather
from jdss.data.lags import lagged, shifts
from jdss.data.periods import between
from jdss.data.units import Units
from jdss.options import Layout, Names, takes

INTERCEPT = "intercept"
_FEWEST_PERIODS = 3
MOST_LAGGED = 25_000_000  # numbers that lags may add to a table

type SizeCheck = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Design:
    """A response and its predictors, period by period.

    Attributes:
        y: The response, float64; NaN is a gap.
        X: The predictors, float64 and finite, on the index of `y`, without an intercept column.
        intercept: Whether the model has an intercept.
        recipe: How X was made, as plain JSON data: `response` (its name), `formula` (text or None),
            `horizon` (or None), `columns` (for each column of X its `name`, `source`, `lag` and `own`,
            true for a lag of the response) and `placeholder_rows` (positions where the response is
            missing and X repeats earlier values). Where there are any, it has the `categories` of the
            formula's factors, and the FRED `codes` of the series.
        future: The rows of X after the sample that lagging has already made known.
        notes: Sentences for the user on what was trimmed, dropped or treated as a gap, or looks wrong.
    """

    y: pd.Series
    X: pd.DataFrame
    intercept: bool
    recipe: dict[str, Any]
    future: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """Of the coefficients: the intercept first, if there is one."""
        return [INTERCEPT] * self.intercept + self.X.columns.tolist()

    @property
    def matrix(self) -> np.ndarray:
        """Time by coefficient."""
        return self.with_intercept(self.X)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, list[str], bool]:
        """What a specification's methods take."""
        return self.y.to_numpy(), self.matrix, self.names, self.intercept

    def resolve(self, names: Names) -> list[str]:
        """The coefficients that are meant. The name of a lagged series stands for all of its lags."""
        sources = {column["name"]: column["source"] for column in self.recipe["columns"]}
        require_known(names := as_names(names), list(dict.fromkeys([*self.names, *sources.values()])))
        return [name for name in self.names if name in names or sources.get(name) in names]

    @property
    def table(self) -> pd.DataFrame:
        """The predictors and the response."""
        return self.X if self.y.name in self.X else pd.concat([self.X, self.y], axis=1)

    @cached_property
    def units(self) -> Units:
        sources = ((column["name"], column["source"]) for column in self.recipe["columns"])
        return Units.of(self.recipe.get("codes", {}), sources, self.y.index)

    def with_intercept(self, X: pd.DataFrame) -> np.ndarray:
        return np.column_stack([np.ones((len(X), int(self.intercept))), X.to_numpy(dtype=float)])


@takes(Layout)
def build_design(
    y: Any, X: Any = None, *, check: SizeCheck | None = None, **options: Unpack[Layout]
) -> Design:
    """Check the data and lay out the regression. Bad input raises a one-line `ValueError`.

    `check` is the model's own limit on its periods and predictors, to be heard before any lag is made.
    """
    missing, horizon = options["missing"], options["horizon"]
    if missing not in gaps.POLICIES:
        raise ValueError(f"missing must be one of {quoted(gaps.POLICIES)}, not {missing!r}")
    predictor_shifts, own_shifts = shifts(options["lags"], options["own_lags"], horizon)
    response, predictors, dates, formula_intercept, notes, categories, codes = gather(
        y, X, options["columns"], options["exclude"]
    )
    intercept = bool(options["intercept"]) and formula_intercept
    _check_response(response)
    longest = max(own_shifts + (predictor_shifts if predictors.shape[1] else []), default=0)
    if len(response) - longest < _FEWEST_PERIODS:
        raise ValueError(f"a lag of {longest} leaves fewer than {_FEWEST_PERIODS} of {len(response)} periods")

    wanted = between(dates, options["start"], options["end"])
    too_early = wanted & (np.arange(len(response)) < longest)
    if too_early.any():
        notes.append(f"The lags use up {spans(response.index, too_early)}.")
    rows = np.flatnonzero(wanted & ~too_early)
    if longest:
        _check_lags(
            response, predictors, rows, len(predictor_shifts), len(own_shifts), longest, missing, check
        )
    layout, values = lagged(response, predictors, predictor_shifts, own_shifts)
    unusable = gaps.follows_gap(response, predictors, layout)[rows]
    target = response.iloc[rows].mask(unusable)
    if unusable.any():
        notes.append(f"The response at {spans(target.index, unusable)} is not used: its lags fall in a gap.")
    _check_response(target)

    known = pd.DataFrame(values, columns=[column.name for column in layout])
    kept, layout, cut = gaps.resolve(target, known.iloc[rows].set_axis(target.index), layout, missing)
    known, rows, target = known[[column.name for column in layout]], rows[kept], target.iloc[kept]
    kept, ends = gaps.without_empty_ends(target, known.iloc[rows])
    rows, target = rows[kept], target.iloc[kept]
    matrix, placeholders, filled = gaps.with_placeholders(known.iloc[rows].set_axis(target.index))
    _check_response(target)
    _check_predictors(matrix, target.notna().to_numpy(), intercept)
    far = far_cells(matrix, target.notna().to_numpy())

    reach = min((column.lag for column in layout), default=0)
    future, unknown = _future(known, response.index, int(rows[-1]) + 1, reach)
    recipe = {
        "response": response.name,
        "formula": y if isinstance(y, str) and y != response.name else None,
        "horizon": None if horizon is None else int(horizon),
        "columns": [column._asdict() for column in layout],
        "placeholder_rows": placeholders,
    }
    if plain := {
        term: v for term, v in categories.items() if all(isinstance(x, str | int | float) for x in v)
    }:
        recipe["categories"] = plain
    used = {response.name, *(column.source for column in layout)}
    if codes := {name: code for name, code in codes.items() if name in used}:
        recipe["codes"] = codes
        notes += Units.of(codes, (), target.index).notes(response.name)
    target.attrs = {}
    return Design(target, matrix, intercept, recipe, future, (*notes, *cut, *ends, *filled, *far, *unknown))


def _check_lags(
    response: pd.Series,
    predictors: pd.DataFrame,
    rows: np.ndarray,
    lags: int,
    own: int,
    longest: int,
    missing: str,
    check: SizeCheck | None,
) -> None:
    """`check` is given the least that the gaps could leave, so that it refuses nothing that would fit."""
    series = predictors.shape[1]
    with about(f"with lags ({lags:,} of each series) and own_lags ({own:,})"):
        complete = int(predictors.notna().all().sum())
        if check and (missing != "trim" or complete == series):
            sure = series if missing == "refuse" else complete
            unbroken = response.notna().rolling(longest + 1).min().to_numpy()[rows] == 1
            periods = int(np.ptp(rows[unbroken])) + 1 if unbroken.any() else 0
            check(periods, max(own, lags * sure) if response.name in predictors else own + lags * sure)
        if (added := len(response) * (own + (lags - 1) * series)) > MOST_LAGGED:
            raise ValueError(f"{added:,} lagged values is past the limit of {MOST_LAGGED:,}: use fewer lags")


def _future(known: pd.DataFrame, index: pd.Index, first: int, reach: int) -> tuple[pd.DataFrame, list[str]]:
    """Up to `reach` complete rows from position `first` on, and a note on the first incomplete one."""
    rows = known.iloc[first : first + reach]
    within = first + len(rows) <= len(index)
    rows = rows.set_axis(
        index[first : first + len(rows)] if within else next_periods(index[:first], len(rows))
    )
    incomplete = np.flatnonzero(rows.isna().to_numpy(dtype=bool).any(axis=1))
    if incomplete.size == 0:
        return rows, []
    note = f"A forecast needs values that the data lack: {locate(rows.isna())}."
    return rows.iloc[: incomplete[0]], [note]


def _check_response(y: pd.Series) -> None:
    observed = y.dropna()
    where = f" from {row_name(y.index, 0)} to {row_name(y.index, -1)}" if len(y) else ""
    if observed.empty and len(y):
        raise ValueError(f"the response {y.name!r} is missing in every period{where}")
    if len(observed) < _FEWEST_PERIODS:
        raise ValueError(
            f"the response {y.name!r} has {len(observed)} observed period(s){where}: "
            f"a fit needs at least {_FEWEST_PERIODS}"
        )
    if observed.min() == observed.max():
        raise ValueError(f"the response {y.name!r} is constant at {observed.iloc[0]:g}{where}")


def _check_predictors(X: pd.DataFrame, observed: np.ndarray, intercept: bool) -> None:
    if INTERCEPT in X.columns:
        raise ValueError(f"the name {INTERCEPT!r} is reserved: rename that column or leave it out")
    if X.shape[1] == 0 and not intercept:
        raise ValueError("the model has no predictors and no intercept: add one or the other")
    values = X.to_numpy()[observed]
    zero = (values == 0).all(axis=0)
    if zero.any():
        raise ValueError(
            f"column {quoted(X.columns[zero])} is constant at zero wherever the response is observed: "
            "leave it out"
        )
    constant = np.ptp(values, axis=0) <= 4 * np.finfo(float).eps * np.abs(values).max(axis=0)
    if intercept and constant.any():
        raise ValueError(
            f"column {quoted(X.columns[constant])} is constant wherever the response is observed, so it "
            "repeats the intercept: leave it out, or turn the intercept off"
        )

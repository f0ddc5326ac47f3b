"""The regression that a user asked for, checked and ready to fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from jdss.core.checks import about
from jdss.data import gaps
from jdss.data.calendar import Calendar
from jdss.data.columns import locate, quoted, require_known, require_unique, row_name, spans
from jdss.data.estimates import estimate
from jdss.data.far_cells import far_cells
from jdss.data.future import next_periods
from jdss.data.inputs import as_names, gather
from jdss.data.lags import Column, columns_of, lagged, shifts
from jdss.data.periods import between
from jdss.data.units import Units, levels_up_to
from jdss.options import Layout, Names, takes

INTERCEPT = "intercept"
ESTIMATE = "estimate"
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
            formula's factors, the FRED `codes` of the series and the response's last `levels`, the
            `calendar` of the last columns, the `latest` values that no row holds yet, and the cells of X
            and `future` that are `estimated`.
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

    @property
    def calendar(self) -> Calendar:
        return Calendar(**self.recipe.get("calendar", {}))

    @property
    def lagged(self) -> list[Column]:
        """The columns of X that come from the data, which are the first."""
        count = self.X.shape[1] - self.calendar.terms(self.X.index[:0], 0, self.intercept).shape[1]
        return [Column(**column) for column in self.recipe["columns"][:count]]

    @property
    def doubts(self) -> np.ndarray:
        """The standard deviation of each cell of `matrix`, and then of `future`: zero unless estimated."""
        doubts = np.zeros((len(self.y) + len(self.future), len(self.names)))
        if cells := self.recipe.get("estimated"):
            doubts[cells["rows"], np.add(cells["columns"], int(self.intercept))] = cells["sd"]
        return doubts

    @property
    def estimated(self) -> pd.DataFrame:
        """A row for each cell of X or `future` that was missing: time, predictor, prior mean and sd."""
        cells, known = self.recipe.get("estimated", {}), pd.concat([self.X, self.future])
        rows, columns = (np.array(cells.get(name, []), int) for name in ("rows", "columns"))
        labels = {"time": known.index[rows], "predictor": known.columns[columns]}
        return pd.DataFrame(labels | {"mean": known.to_numpy()[rows, columns], "sd": cells.get("sd", [])})

    def known(self) -> "Design":
        """For the models that cannot allow for estimated cells."""
        if "estimated" in self.recipe:
            raise ValueError(
                "only a dynamic fit can estimate missing predictors: set missing to 'trim' or 'drop'"
            )
        return self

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
    y: Any, X: Any = None, *, check: SizeCheck | None = None, blind: bool = False, **options: Unpack[Layout]
) -> Design:
    """Check the data and lay out the regression. Bad input raises a one-line `ValueError`.

    `check` is the model's own limit on its periods and predictors, to be heard before any lag is made.
    With `blind`, cells are estimated from no later value of a series than the last row holds.
    """
    missing, horizon, policies = options["missing"], options["horizon"], (*gaps.POLICIES, ESTIMATE)
    if missing not in policies:
        raise ValueError(f"missing must be one of {quoted(policies)}, not {missing!r}")
    given = gather(y, X, options["columns"], options["exclude"])
    response, predictors, notes = given.response, given.predictors, given.notes
    lags, own = shifts(options["lags"], options["own_lags"], horizon, predictors.columns.tolist())
    _check_response(response)
    longest = max([*own, *(orders[-1] for orders in lags.values())], default=0)
    if len(response) - longest < _FEWEST_PERIODS:
        raise ValueError(f"a lag of {longest} leaves fewer than {_FEWEST_PERIODS} of {len(response)} periods")

    wanted = between(given.dates, options["start"], options["end"])
    too_early = wanted & (np.arange(len(response)) < longest)
    if too_early.any():
        notes.append(f"The lags use up {spans(response.index, too_early)}.")
    rows = np.flatnonzero(wanted & ~too_early)
    if longest:
        each = round(sum(map(len, lags.values())) / max(1, len(lags))) or 1
        _check_lags(response, predictors, rows, each, len(own), longest, missing, check)
    columns, intercept = (
        columns_of(response, predictors, lags, own),
        bool(options["intercept"]) and given.intercept,
    )
    calendar = Calendar.of(options["trend"], options["seasonal"], given.dates)
    design = assemble(response, predictors, columns, rows, intercept, calendar, missing, blind)

    recipe = design.recipe | {
        "formula": y if isinstance(y, str) and y != response.name else None,
        "horizon": None if horizon is None else int(horizon),
    }
    plain = {t: v for t, v in given.categories.items() if all(isinstance(x, str | int | float) for x in v)}
    if plain:
        recipe["categories"] = plain
    used, late = {response.name, *(column.source for column in design.lagged)}, list[str]()
    if codes := {name: code for name, code in given.codes.items() if name in used}:
        recipe |= {"codes": codes} | levels_up_to(given.levels, design.y)
        late = Units.of(codes, (), design.y.index).notes(response.name)
    return replace(design, recipe=recipe, notes=(*notes, *late, *design.notes))


def assemble(
    response: pd.Series,
    predictors: pd.DataFrame,
    columns: list[Column],
    rows: np.ndarray,
    intercept: bool,
    calendar: Calendar,
    missing: str = ESTIMATE,
    blind: bool = False,
) -> Design:
    """The regression of these `rows`, which are positions, on these `columns`."""
    unusable = gaps.follows_gap(response, predictors, columns)[rows]
    target, notes = response.iloc[rows].mask(unusable), []
    if unusable.any():
        notes.append(f"The response at {spans(target.index, unusable)} is not used: its lags fall in a gap.")
    _check_response(target)

    names, reach = [column.name for column in columns], min((column.lag for column in columns), default=0)
    known = pd.DataFrame(
        lagged(response.to_numpy(), predictors.to_numpy(), predictors.columns, columns), columns=names
    )
    ahead, doubts, stop = known, None, None
    if missing == ESTIMATE and known.iloc[rows[0] : rows[-1] + 1 + reach].isna().any(axis=None):
        ahead, doubts, stop = _estimated(response, predictors, columns, rows, blind)
        known = known.copy()
        used = rows[target.notna()]
        known.iloc[used] = ahead.iloc[used]
    kept, columns, cut = gaps.resolve(target, known.iloc[rows].set_axis(target.index), columns, missing)
    names, rows, target = [column.name for column in columns], rows[kept], target.iloc[kept]
    kept, ends = gaps.without_empty_ends(target, known.iloc[rows][names])
    rows, target = rows[kept], target.iloc[kept]
    matrix, placeholders, filled = gaps.with_placeholders(known.iloc[rows][names].set_axis(target.index))
    first, reach = int(rows[-1]) + 1, min((column.lag for column in columns), default=0)
    future, unknown = _future(
        ahead[names], response.index[rows[0] :], rows[0], first, max(stop or 0, first) + reach
    )

    recipe: dict[str, Any] = {"response": response.name, "formula": None, "horizon": None}
    calendar = calendar.moved(rows[0])
    terms = calendar.terms(target.index, 0, intercept)
    if terms.shape[1]:
        require_unique([*names, *terms.columns])
        matrix = pd.concat([matrix, terms], axis=1)
        future = pd.concat([future, calendar.terms(future.index, len(rows), intercept)], axis=1)
        recipe["calendar"] = calendar._asdict()
    everything = [*columns, *(Column(name, name, 0, False) for name in terms.columns)]
    recipe |= {"columns": [column._asdict() for column in everything], "placeholder_rows": placeholders}
    nearest = {c.source: c.lag for c in reversed(columns) if not c.own}
    if hidden := {source: lag for source, lag in nearest.items() if lag > len(future)}:
        last = predictors.iloc[first - max(hidden.values()) : first]
        recipe["latest"] = {
            s: [None if np.isnan(v) else v for v in last[s].tolist()[-n:]] for s, n in hidden.items()
        }
    if doubts is not None:
        doubts = doubts.iloc[rows[0] : first + len(future)].set_axis(target.index.append(future.index))
        doubts.iloc[placeholders] = 0.0
        if (cells := np.nonzero(doubts.to_numpy() > 0))[0].size:
            parts = *cells, doubts.to_numpy()[cells]
            recipe["estimated"] = dict(
                zip(("rows", "columns", "sd"), map(np.ndarray.tolist, parts), strict=True)
            )
            notes.append(
                f"Missing predictors are estimated, and the bands allow for it: {locate(doubts > 0, 100)}."
            )
    _check_response(target)
    _check_predictors(matrix, target.notna().to_numpy(), intercept)
    far = far_cells(matrix[names], target.notna().to_numpy())
    target.attrs = {}
    return Design(target, matrix, intercept, recipe, future, (*notes, *cut, *ends, *filled, *far, *unknown))


def _estimated(
    response: pd.Series, predictors: pd.DataFrame, columns: list[Column], rows: np.ndarray, blind: bool
) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    """The columns with their estimates, the doubt of those, and the row after the last that has data."""
    y, x, lags = response.to_numpy(), predictors.to_numpy(copy=True), [column.lag for column in columns]
    blank = np.isnan(y) & np.isnan(x).all(1)
    stop, seen = int(rows[~blank[rows]][-1]) + 1, slice(rows[0] - max(lags), rows[-1] + 1 - blind * min(lags))
    visible, doubts = x.copy(), np.zeros_like(x)
    if blind:
        for source, lag in {c.source: c.lag for c in reversed(columns) if not c.own}.items():
            visible[rows[-1] + 1 - lag :, predictors.columns.get_loc(source)] = np.nan
    means, deviations = estimate(visible[seen])
    wanted = np.isnan(x[seen]) & ~blank[seen, None]
    x[seen], doubts[seen] = np.where(wanted, means, x[seen]), np.where(wanted, deviations, 0.0)
    names = [column.name for column in columns]
    values, doubts = (
        lagged(y, x, predictors.columns, columns),
        lagged(0 * y, doubts, predictors.columns, columns),
    )
    return pd.DataFrame(values, columns=names), pd.DataFrame(np.nan_to_num(doubts), columns=names), stop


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
            sure = series if missing in ("refuse", ESTIMATE) else complete
            unbroken = response.notna().rolling(longest + 1).min().to_numpy()[rows] == 1
            periods = int(np.ptp(rows[unbroken])) + 1 if unbroken.any() else 0
            check(periods, max(own, lags * sure) if response.name in predictors else own + lags * sure)
        if (added := len(response) * (own + (lags - 1) * series)) > MOST_LAGGED:
            raise ValueError(f"{added:,} lagged values is past the limit of {MOST_LAGGED:,}: use fewer lags")


def _future(
    known: pd.DataFrame, index: pd.Index, start: int, first: int, stop: int
) -> tuple[pd.DataFrame, list[str]]:
    """The complete rows from `first` to `stop`, and a note on the rest. `index` begins at `start`."""
    rows, first = known.iloc[first:stop], first - start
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

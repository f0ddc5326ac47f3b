"""Several series, checked and laid out as a triangular system of regressions."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from jdss.data import gaps
from jdss.data.columns import (
    as_array,
    locate,
    quoted,
    require_known,
    require_unique,
    spans,
    with_text_names,
)
from jdss.data.design import INTERCEPT, Design
from jdss.data.far_cells import far_cells
from jdss.data.frames import as_pandas
from jdss.data.future import outcomes
from jdss.data.gaps import longest_stretch
from jdss.data.inputs import as_names, gather
from jdss.data.lags import Column
from jdss.data.periods import between
from jdss.data.units import Units, codes_of
from jdss.options import Names, Sample, takes

POLICIES = (*gaps.POLICIES, "skip")
_FEWEST_PERIODS = 3
_EXACT_FIT = 1e-7  # a residual's size beside its series'


@dataclass(frozen=True, eq=False)
class System:
    """Equation i explains series i by the first `size(i)` of one list of predictors.

    That list is the intercept, any exogenous predictors, lag 1 of every series, lag 2 and so on, and then
    the series themselves. With an intercept, all of them enter as deviations from their means.

    Attributes:
        table: The series, float64 with NaN in gaps. Its first `lags` rows serve only as lags.
        lags: How many lags of every series each equation has.
        intercept: Whether each equation has one.
        notes: Sentences for the user on what was trimmed, dropped or skipped.
        codes: The FRED codes of the series that have one.
        exogenous: Predictors that no equation explains, on the index of `table`.
    """

    table: pd.DataFrame
    lags: int
    intercept: bool
    notes: tuple[str, ...] = ()
    codes: dict[str, int] = field(default_factory=dict)
    exogenous: pd.DataFrame | None = None

    def between(self, first: int, stop: int) -> "System":
        """With these rows of `table` alone."""
        exogenous = None if self.exogenous is None else self.exogenous.iloc[first:stop]
        return replace(self, table=self.table.iloc[first:stop], exogenous=exogenous)

    @property
    def Z(self) -> np.ndarray:
        """The exogenous predictors in the periods that are fitted."""
        return (
            np.empty((len(self.Y), 0)) if self.exogenous is None else self.exogenous.to_numpy()[self.lags :]
        )

    @property
    def fixed(self) -> int:
        """How many predictors come before the lags."""
        return self.intercept + (0 if self.exogenous is None else self.exogenous.shape[1])

    @property
    def Y(self) -> pd.DataFrame:
        """The periods that are fitted."""
        return self.table.iloc[self.lags :]

    @cached_property
    def series(self) -> list[str]:
        return self.table.columns.tolist()

    @cached_property
    def centre(self) -> np.ndarray:
        return self.Y.mean().to_numpy() * self.intercept

    @cached_property
    def columns(self) -> list[Column]:
        """The predictors after the intercept."""
        outside = [] if self.exogenous is None else self.exogenous.columns
        return [Column(name, name, 0, False) for name in outside] + [
            Column(f"{name}_lag{lag}" if lag else name, name, lag, False)
            for lag in (*range(1, self.lags + 1), 0)
            for name in self.series
        ]

    @cached_property
    def units(self) -> Units:
        return Units.of(self.codes, (column[:2] for column in self.columns), self.table.index)

    def size(self, i: int) -> int:
        return self.fixed + self.lags * len(self.series) + i

    @property
    def paths(self) -> int:
        """The coefficients of all the equations."""
        return sum(map(self.size, range(len(self.series))))

    def names(self, i: int) -> list[str]:
        return ([INTERCEPT] * self.intercept + [column.name for column in self.columns])[: self.size(i)]

    def layout(self, values: np.ndarray, Z: np.ndarray) -> np.ndarray:
        """Time by predictor, for each row of `values` after the first `lags`, which `Z` has too."""
        values, count = values - self.centre, len(values) - self.lags
        blocks = [values[self.lags - lag :][:count] for lag in (*range(1, self.lags + 1), 0)]
        return np.hstack([self.given(Z), *blocks])

    def given(self, Z: np.ndarray) -> np.ndarray:
        """The predictors before the lags."""
        return np.hstack([np.ones((len(Z), int(self.intercept))), Z - np.nanmean(self.Z, 0) * self.intercept])

    def regression(self, i: int) -> tuple[np.ndarray, np.ndarray]:
        """Equation i's y and X. Where a predictor is missing, it is zero and y is a gap."""
        X, y = self._matrix[:, : self.size(i)], self._matrix[:, self.size(i)]
        return np.where(np.isnan(X).any(1), np.nan, y), np.nan_to_num(X)

    def design(self, i: int) -> Design:
        (y, X), name, index = self.regression(i), self.series[i], self.Y.index
        columns = self.columns[: self.size(i) - self.intercept]
        predictors = pd.DataFrame(X[:, int(self.intercept) :], index, [column.name for column in columns])
        recipe = {
            "response": name,
            "formula": None,
            "horizon": None,
            "columns": [column._replace(own=column.source == name)._asdict() for column in columns],
            "placeholder_rows": np.flatnonzero(np.isnan(self._matrix[:, : self.size(i)]).any(1)).tolist(),
            "codes": self.codes,
        }
        response = pd.Series(y, index, name=name)
        return Design(response, predictors, self.intercept, recipe, predictors.iloc[:0], self.notes)

    def position(self, name: Any) -> int:
        require_known([str(name)], self.series)
        return self.series.index(str(name))

    def resolve(self, names: Names) -> list[str]:
        """The predictors that these names mean. A series stands for its current value and all its lags."""
        names = as_names(names)
        require_known(names, [column.name for column in self.columns])
        return [column.name for column in self.columns if column.name in names or column.source in names]

    @cached_property
    def _matrix(self) -> np.ndarray:
        return self.layout(self.table.to_numpy(), self.Z)


@takes(Sample)
def build_system(Y: Any, *, lags: int = 0, exogenous: Any = None, **options: Unpack[Sample]) -> System:
    """`jdss.fit_covariance` describes the arguments. Follow this with `check_equations`."""
    missing = options["missing"]
    if missing not in POLICIES:
        raise ValueError(f"missing must be one of {quoted(POLICIES)}, not {missing!r}")
    table, dates, notes, outside = _with_exogenous(Y, exogenous, options["columns"], options["exclude"])
    wanted = np.flatnonzero(between(dates, options["start"], options["end"]))
    table = table.iloc[max(0, wanted[0] - lags) : wanted[-1] + 1]
    whole_sample = table.index[0]
    table, cut = _resolve_gaps(table, missing)
    Z, table = table.loc[:, table.columns.isin(outside)], table.loc[:, ~table.columns.isin(outside)]
    if table.shape[1] < 2:
        raise ValueError(
            f"a system needs at least 2 series, and has {table.shape[1]}: for one, use jdss.fit or jdss fit"
        )
    if len(table) - lags < _FEWEST_PERIODS:
        after = f" after {lags} lag(s)" if lags else ""
        raise ValueError(f"{len(table)} period(s) leave fewer than {_FEWEST_PERIODS} to fit{after}")
    if lags and (wanted[0] < lags or table.index[0] != whole_sample):
        cut.append(f"The lags use up {spans(table.index, np.arange(len(table)) < lags)}.")
    if INTERCEPT in (*table.columns, *Z.columns):
        raise ValueError(f"the name {INTERCEPT!r} is reserved: rename that column or leave it out")
    codes = codes_of(Y, [*table.columns, *Z.columns]) if isinstance(Y, pd.DataFrame) else {}
    system = System(
        table,
        lags,
        bool(options["intercept"]),
        (*notes, *cut, *far_cells(table)),
        codes,
        Z if Z.shape[1] else None,
    )
    require_unique(column.name for column in system.columns)
    return system


def _with_exogenous(
    Y: Any, exogenous: Any, columns: Names | None, exclude: Names
) -> tuple[pd.DataFrame, pd.Index, list[str], list[str]]:
    """`read_series` of the exogenous predictors too, with their names. They are columns of Y, or a table."""
    if exogenous is None:
        return *read_series(Y, columns, exclude), []
    if named := isinstance(exogenous, str) or (
        isinstance(exogenous, list | tuple) and all(isinstance(n, str) for n in exogenous)
    ):
        exclude = [*as_names(exclude), *as_names(exogenous)]
    table, dates, notes = read_series(Y, columns, exclude)
    if named:
        Z = read_series(Y, exogenous)[0]
    elif isinstance(exogenous := as_pandas(exogenous), pd.DataFrame | pd.Series):
        Z, own_dates, _ = read_series(pd.DataFrame(exogenous))
        try:
            Z = outcomes(Z.set_axis(own_dates), dates, "exogenous")
        except ValueError as error:
            raise ValueError(f"exogenous needs a row for each period of the series ({error})") from None
    else:
        Z = read_series(exogenous)[0].rename(columns=lambda name: f"x{name[1:]}")
    if len(Z) != len(table):
        raise ValueError(f"exogenous has {len(Z)} rows, but the series have {len(table)}")
    require_unique([*table.columns, *Z.columns])
    return pd.concat([table, Z.set_axis(table.index)], axis=1), dates, notes, Z.columns.tolist()


def read_series(
    Y: Any, columns: Names | None = None, exclude: Names = ()
) -> tuple[pd.DataFrame, pd.Index, list[str]]:
    """Numbers in date order, their dates, and notes. Columns without names are called y1 to ym."""
    if not isinstance(Y := as_pandas(Y), pd.DataFrame):
        Y = pd.DataFrame(as_array(Y, "Y")).rename(columns=lambda j: f"y{j + 1}")
    Y = with_text_names(Y)
    require_known([*as_names(() if columns is None else columns), *as_names(exclude)], Y.columns.tolist())
    stand_in = "y" * (1 + max(map(len, Y.columns), default=0))  # a response that is none of the columns
    table = pd.concat([Y, pd.Series(0.0, Y.index, name=stand_in)], axis=1)
    table.attrs = Y.attrs
    found = gather(stand_in, table, columns, exclude)
    found.predictors.attrs = {}
    return found.predictors, found.dates, found.notes


def _resolve_gaps(table: pd.DataFrame, missing: str) -> tuple[pd.DataFrame, list[str]]:
    """A period in which every series is missing is a gap in every equation, under any policy."""
    absent = table.isna().to_numpy(dtype=bool)
    blank = absent.all(1) & (table.shape[1] > 0)
    if blank.all():
        raise ValueError("every series is missing in every period")
    holes = pd.DataFrame(absent & ~blank[:, None], table.index, table.columns)
    notes = []
    if holes.to_numpy().any():
        (stretch, span), incomplete = longest_stretch(holes, np.ones(len(table))), holes.any()
        if missing == "drop":
            table = table.loc[:, ~incomplete]
            notes.append(f"Dropped {incomplete.sum()} series with missing values: {locate(holes, 100)}.")
        elif missing == "trim" and span:
            table, blank = table.iloc[stretch], blank[stretch]
            notes.append(f"Trimmed the sample to {span}, the longest stretch without missing values.")
        elif missing == "skip":
            notes.append(f"Each equation skips the periods that need a missing value: {locate(holes)}.")
        else:
            raise ValueError(
                f"the series have missing values (gaps): {locate(holes)}; set the missing option "
                + f"to 'trim' to keep only {span}, " * bool(span)
                + f"to 'drop' to leave out {incomplete.sum()} series, or to 'skip' to fit each equation "
                "where its series are known"
            )
    if blank.any():
        notes.append(f"Every series is missing at {spans(table.index, blank)}, which is kept as a gap.")
    return table, notes


def check_equations(system: System) -> None:
    """Refuse a series with too few periods, or with no noise of its own, which would make Σ singular."""
    for name, values in system.Y.items():
        if values.min() == values.max():
            raise ValueError(f"the series {name!r} is constant at {values.min():g}: leave it out")
        if values.isna().all():
            raise ValueError(f"the series {name!r} is missing in every period: leave it out")
    for column, values in zip(system.columns, system.Z.T, strict=False):
        if system.intercept and not np.nanmax(values) > np.nanmin(values):
            raise ValueError(f"the exogenous predictor {column.name!r} is constant: leave it out")
    for i, name in enumerate(system.series):
        y, X = system.regression(i)
        y, X = y[~np.isnan(y)], X[~np.isnan(y)]
        if len(y) < _FEWEST_PERIODS or np.ptp(y) == 0:
            raise ValueError(
                f"the equation of {name!r} has {len(y)} period(s) in which all of its series are known, and "
                f"needs {_FEWEST_PERIODS} that are not all equal: leave out the series with most gaps"
            )
        if 0 < X.shape[1] < len(y) - 1:
            X, y = X / np.maximum(np.abs(X).max(0), np.finfo(float).tiny), y / np.abs(y).max()
            weights = np.linalg.lstsq(X, y)[0]
            if np.abs(y - X @ weights).max() < _EXACT_FIT:
                sources = np.array(system.names(i))[np.abs(weights) > _EXACT_FIT**0.5].tolist()
                raise ValueError(
                    f"the series {name!r} is an exact combination of {quoted(sources)}, so the covariance "
                    "would be singular: leave one of them out"
                )

"""Which periods a backtest forecasts, and what is known at each origin."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from jdss.core.checks import require_count
from jdss.data.columns import quoted, row_name, spans
from jdss.data.design import ESTIMATE, Design, build_design
from jdss.data.inputs import Variables, gather
from jdss.data.periods import between
from jdss.regression.model import check_size

_DEFAULT_TARGETS = 40
_FEWEST_OBSERVED = 3


class Window(NamedTuple):
    """All that is known at one origin. The target lies `horizon` periods after the last of `y`."""

    y: np.ndarray
    X: np.ndarray  # with the intercept's column, if there is one
    target_row: np.ndarray
    horizon: int
    doubts: np.ndarray | None = None  # of the rows of X and then the target's, as in `Design`

    def first(self, periods: int) -> "Window":
        doubts = None if self.doubts is None else self.doubts[: periods + 1]
        return self._replace(y=self.y[:periods], X=self.X[:periods], doubts=doubts)

    def same_sample(self, other: "Window") -> bool:
        doubts = (np.zeros(w.X.shape) if w.doubts is None else w.doubts[:-1] for w in (self, other))
        pairs = (self.y, other.y), (self.X, other.X), tuple(doubts)
        return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)

    def spreads(self) -> np.ndarray:
        return np.column_stack([self.y, self.X])[~np.isnan(self.y)].std(0)


class Origins:
    """The checked windows of a backtest. `layout` holds the options of `build_design`.

    Attributes:
        design: Names the predictors. It is that of the first target, where gaps decide the columns.
        targets: The positions in the data of the periods to forecast.
        actual: The response in those periods.
        periods: The length of the longest window.
        room_to_track: The same, were each window to take in its target.
        cells: The most estimated cells in any window.
        notes: Sentences for the user on what was trimmed, dropped or skipped.
    """

    def __init__(self, y: Any, X: Any, start: Any, window: int | None, layout: dict[str, Any]) -> None:
        if window is not None:
            require_count("window", window, _FEWEST_OBSERVED)
        self._y, self._X, self._window, self._layout = y, X, window, layout

        def check(periods: int, predictors: int) -> None:
            before_last = periods - (layout["horizon"] or 1)
            check_size(min(before_last, window or before_last), predictors)

        self._whole = build_design(y, X, check=check, **layout)
        self._variables = gather(y, X, layout["columns"], layout["exclude"])
        self._gaps = layout["missing"] != ESTIMATE or self._variables.predictors.isna().any(axis=None)
        self.horizon: int = self._whole.recipe["horizon"] or 1
        index = self._variables.response.index
        wanted = wanted_rows(self._variables.dates, start, layout["end"])
        if wanted[0] - self.horizon + 1 < _FEWEST_OBSERVED:
            raise ValueError(f"too few periods come before {row_name(index, wanted[0])} to fit: start later")
        if self._whole.recipe["formula"]:
            sizes = range(wanted[0] - self.horizon + 1, wanted[-1] + 2)
            _refuse_look_ahead(y, X, layout["exclude"], self._variables, sizes)

        self.design = self._design_at(wanted[0])
        lengths, self.cells = {}, 0
        for target in wanted:
            if (known := self._known_at(target)) is not None:
                lengths[target] = len(known.y)
                self.cells = max(self.cells, int(np.count_nonzero(self._design_at(target).doubts)))
        if not lengths:
            raise ValueError(
                f"the predictors are missing in every period from {row_name(index, wanted[0])} on"
            )
        self.targets, self.periods = list(lengths), max(lengths.values())
        self.room_to_track = min(self.periods + self.horizon, window or len(index))
        self.actual = self._variables.response.iloc[self.targets]
        self.notes = _notes(self.design)
        later = _notes(self._design_at(self.targets[-1]))
        self.notes += [f"By the last origin: {note}" for note in later if note not in self.notes]
        if skipped := sorted(set(wanted) - set(lengths)):
            marked = np.isin(np.arange(len(index)), skipped)
            self.notes.append(f"No forecast is made of {spans(index, marked)}, for lack of predictors.")

    def __iter__(self) -> Iterator[Window]:
        return map(self.window, self.targets)

    def window(self, target: int, inclusive: bool = False) -> Window:
        """For one of `targets`. An `inclusive` window ends with the target itself."""
        return cast(Window, self._known_at(target, inclusive))

    def _known_at(self, target: int, inclusive: bool = False) -> Window | None:
        """None if the target's predictors are not known."""
        design, index = self._design_at(target), self._variables.response.index
        row = target - index.get_loc(design.y.index[0])
        if row >= len(design.y) or row in design.recipe["placeholder_rows"]:
            return None
        stop = max(0, row + 1 - (0 if inclusive else self.horizon))
        rows = slice(max(0, stop - (self._window or stop)), stop)
        y = design.y.to_numpy()[rows]
        observed = y[~np.isnan(y)]
        if len(observed) < _FEWEST_OBSERVED or np.ptp(observed) == 0:
            raise ValueError(
                f"the forecast of {row_name(index, target)} has {len(observed)} observed period(s) to learn "
                f"from, and needs {_FEWEST_OBSERVED} that are not all equal: start later, or widen the window"
            )
        # A series that has been dropped since the first origin stays as a column of zeros, with no effect.
        X = design.with_intercept(design.X.reindex(columns=self.design.X.columns, fill_value=0.0))
        if "estimated" not in design.recipe:
            return Window(y, X[rows], X[row], self.horizon)
        doubts = pd.DataFrame(design.doubts, columns=design.names).reindex(
            columns=self.design.names, fill_value=0.0
        )
        return Window(y, X[rows], X[row], self.horizon, doubts.to_numpy()[np.r_[rows, row]])

    def _design_at(self, target: int) -> Design:
        """What to estimate, trim or drop is decided from the periods up to the target alone."""
        if self._layout["missing"] == "refuse" or not self._gaps:
            return self._whole
        dates = self._variables.dates
        try:
            return build_design(self._y, self._X, blind=True, **self._layout | {"end": dates[target]})
        except ValueError as error:
            raise ValueError(f"in the data up to {row_name(dates, target)}, {error}") from error


def _notes(design: Design) -> list[str]:
    """Without the note on the periods after the sample, which a backtest does not forecast."""
    return [note for note in design.notes if not note.startswith("A forecast needs")]


def wanted_rows(dates: pd.Index, start: Any, end: Any) -> list[int]:
    stop = int(np.flatnonzero(between(dates, None, end))[-1]) + 1
    if start is None:
        start = stop - np.clip(stop // 4, 1, _DEFAULT_TARGETS)
    if isinstance(start, Integral) and int(start) < len(dates):
        first = int(start) if int(start) >= 0 else max(0, stop + int(start))
    else:
        try:
            first = int(between(dates, start, None).argmax())
        except ValueError:
            first = stop
        # A number beyond the last position is a label, such as a year. One that precedes them all is a slip.
        first = stop if isinstance(start, Integral) and first == 0 else first
    if first >= stop:
        raise ValueError(
            f"start={start!r} is neither a position below {stop} nor a period from {row_name(dates, 0)} to "
            f"{row_name(dates, stop - 1)}"
        )
    return list(range(first, stop))


def _refuse_look_ahead(
    formula: str, table: pd.DataFrame, exclude: Any, whole: Variables, sizes: range
) -> None:
    """Refuse a formula whose values in the first periods change when the later periods are taken away."""

    def columns(variables: Variables) -> pd.DataFrame:
        return variables.predictors.assign(**{str(variables.response.name): variables.response})

    full = columns(whole)
    if full.columns.isin(table.columns).all():
        return
    numbered = table.assign(**{"row number": np.arange(len(table))})
    order = gather("row number", numbered, (), ()).response
    for size in sizes:
        early = columns(gather(formula, table.iloc[order.iloc[:size].dropna().astype(int)], None, exclude))
        same = np.isclose(
            early.reindex(columns=full.columns), full.iloc[: len(early)], 1e-9, 0, equal_nan=True
        )
        if not same.all():
            raise ValueError(
                f"the term {quoted(full.columns[~same.all(0)])} uses data from after "
                f"{row_name(full.index, size - 1)}, which a backtest must not see: use plain columns, "
                "functions of one row such as log(x), and C(x, levels=[...])"
            )

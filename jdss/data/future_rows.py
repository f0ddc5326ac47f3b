"""The predictors of the periods to forecast."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jdss.core.checks import require_count
from jdss.data.columns import locate, quoted, row_name
from jdss.data.design import Design
from jdss.data.future import as_table, new_rows, next_periods, on_calendar_after
from jdss.data.scenarios import scenario

MOST_STEPS = 1000


def own_lags(design: Design) -> dict[str, int]:
    """The predictors that are lags of the response, and how many periods back each looks."""
    return {column["name"]: column["lag"] for column in design.recipe["columns"] if column["own"]}


class Ahead(NamedTuple):
    """The periods to forecast, of which the first `blank` are the sample's last."""

    rows: pd.DataFrame  # as `future_rows` gives them
    doubts: np.ndarray | None = None  # as in `Design`
    blank: int = 0
    notes: tuple[str, ...] = ()


def periods_ahead(design: Design, X_new: Any, steps: int | None) -> Ahead:
    """`future_rows` for a dynamic fit, which can also nowcast, and allow for predictors that it estimates."""
    if steps is not None:
        require_steps(steps)
    others, given, periods = _others(design), as_table(X_new), len(design.y)
    if X_new is None and (others or steps is None):
        first = int(np.flatnonzero(design.y.notna())[-1]) + 1
        first = periods if max(design.recipe["placeholder_rows"], default=-1) >= first else first
        rows = pd.concat([design.X.iloc[first:], design.future]).iloc[: steps or MOST_STEPS]
        if len(rows) >= (steps or 1) and len(rows) >= periods - first:
            doubts = design.doubts[first:][: len(rows)]
            unsure = pd.DataFrame(doubts > 0, rows.index, design.names)
            notes = [f"Estimated {locate(unsure)}; the bands allow for that."] * bool(doubts.any())
            return Ahead(rows, doubts, periods - first, tuple(notes))
        if len(rows) >= (steps or 1):
            return Ahead(rows, None, periods - first)
    if isinstance(given, pd.DataFrame) and _is_scenario(design, given, others):
        rows, unsure, notes = scenario(design, given)
        if len(rows) < (steps or 1):
            raise ValueError(f"steps={steps}, but X_new settles only {len(rows)} period(s) to forecast")
        require_steps(len(rows := rows.iloc[:steps]))
        doubts = unsure.iloc[:steps].reindex(columns=design.names, fill_value=0.0).to_numpy()
        return Ahead(with_own_lags(design, rows), doubts, 0, tuple(notes))
    return Ahead(future_rows(design, X_new, steps))


def _others(design: Design) -> list[str]:
    """The predictors that a forecast cannot make for itself."""
    return [column.name for column in design.lagged if not column.own]


def _is_scenario(design: Design, given: pd.DataFrame, others: list[str]) -> bool:
    """Whether some predictor is left to be lagged or estimated. A formula's own terms are made elsewhere."""
    if design.recipe["formula"] and any(
        re.search(r"[(:]|\*\*", name) for name in others if name not in given
    ):
        return False
    return len(given) > 0 and not set(others) <= set(given.columns)


def future_rows(design: Design, X_new: Any, steps: int | None, static: bool = False) -> pd.DataFrame:
    """A row of predictors for each period, with NaN for a lag of the response that is yet to be simulated.

    A `static` fit can also predict periods of its sample, if all their predictors are supplied.
    """
    if steps is not None:
        require_steps(steps)
    others = _others(design)
    if isinstance(X_new, int) and len(design.lagged) != 1:
        raise ValueError(f"X_new holds new predictors: for a number of periods, write steps={X_new}")
    if X_new is not None:
        rows = _supplied(design, as_table(X_new), others, static)
        if steps is not None and steps > len(rows):
            raise ValueError(f"steps={steps}, but X_new has only {len(rows)} row(s) to forecast")
    elif others:
        rows = design.future
        if len(rows) < (steps or 1):
            raise ValueError(
                f"the predictors are known for {len(rows)} period(s) after {row_name(design.y.index, -1)}: "
                f"supply new values of {quoted(others)}, or fit with a horizon of {steps or 1}"
            )
    else:
        rows = pd.DataFrame(index=next_periods(design.y.index, steps or max(1, len(design.future))))
    rows = rows.iloc[:steps]
    require_steps(len(rows))
    return with_own_lags(design, rows)


def require_steps(steps: int) -> None:
    if require_count("steps", steps, 1) > MOST_STEPS:
        raise ValueError(f"a forecast of {steps:,} periods is past the limit of {MOST_STEPS:,}")


def _supplied(design: Design, X_new: Any, others: list[str], static: bool) -> pd.DataFrame:
    """The user's rows. They may leave out the response's own lags."""
    names = [column.name for column in design.lagged]
    if isinstance(X_new, pd.DataFrame):
        given = set(X_new.columns)
        if design.recipe["formula"] and not given.issuperset(others):
            X_new = _evaluated(design, X_new, [name for name in others if name not in given])
        names = [name for name in names if name in others or name in given]
    elif isinstance(X_new, pd.Series) and others and set(others) <= set(X_new.index):
        names = [name for name in names if name in X_new.index]
    rows = new_rows(names, X_new, design.table, static and len(names) == design.X.shape[1])
    return rows.set_axis(on_calendar_after(design.y.index, rows.index))


def _evaluated(design: Design, table: pd.DataFrame, absent: list[str]) -> pd.DataFrame:
    """X_new with the formula's terms added, from its raw columns."""
    from jdss.data.formula import beyond_one_row, evaluate

    unlagged = {column["name"] for column in design.recipe["columns"] if column["lag"] == 0}
    terms = [name for name in absent if name in unlagged and re.search(r"[(:]|\*\*", name)]
    if len(terms) < len(absent):
        return table
    right = design.recipe["formula"].partition("~")[2]
    if (part := beyond_one_row(right)) is not None:
        raise ValueError(
            f"{part} in the formula is not plain arithmetic on one row, so X_new must hold the finished "
            f"columns {quoted(absent)}"
        )
    dot = [name for name in design.X.columns if name in table.columns]
    known = design.recipe.get("categories", {})
    _, made, _, found = evaluate(
        f"`new response` ~ {right}", table.assign(**{"new response": 0.0}), dot, known
    )
    guessed = any("levels" not in term for term in found.keys() - known.keys())
    if unmade := [name for name in absent if guessed or name not in made.columns]:
        raise ValueError(
            f"the formula does not make {quoted(unmade)} from X_new: supply those columns, or fit with "
            "C(x, levels=[...]) so that every category is known"
        )
    return table.assign(**{name: made[name] for name in absent})


def with_own_lags(design: Design, rows: pd.DataFrame) -> pd.DataFrame:
    supplied, y = set(rows.columns), design.y
    terms = design.calendar.terms(rows.index, len(y), design.intercept)
    rows = rows.assign(**{name: terms[name].to_numpy() for name in terms}).reindex(columns=design.X.columns)
    for name, lag in own_lags(design).items():
        if name in supplied:
            continue
        values = np.append(
            y.reset_index(drop=True).reindex(range(len(y) - lag, len(y))), [np.nan] * len(rows)
        )
        values[: len(design.future)] = design.future[name].iloc[: len(values)]
        if np.isnan(values[: min(lag, len(rows))]).any():
            raise ValueError(
                f"the forecast needs {name!r}, but {y.name!r} is missing in one of the last {lag} period(s): "
                "end the sample before the gap, or supply that column"
            )
        rows[name] = values[: len(rows)]
    return rows

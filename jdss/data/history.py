"""The series behind a design, before lags, and what later data add to them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jdss.data.columns import locate, quoted, row_name
from jdss.data.dates import dates_of
from jdss.data.design import Design, assemble
from jdss.data.future import as_table, in_sample, next_periods, on_calendar_after, reaches
from jdss.data.inputs import Variables, gather
from jdss.data.units import levels_up_to


class History(NamedTuple):
    """Row `before` is the design's first period. NaN is a value that the design does not hold."""

    y: np.ndarray
    X: pd.DataFrame
    before: int

    @classmethod
    def of(cls, design: Design, after: int) -> "History":
        """To so many periods after the sample."""
        columns, periods = design.lagged, len(design.y)
        before = max((column.lag for column in columns), default=0)
        sources = list(dict.fromkeys(column.source for column in columns if not column.own))
        known = pd.concat([design.X, design.future], ignore_index=True)
        values = np.where(design.doubts[:, int(design.intercept) :] > 0, np.nan, known)
        values[design.recipe["placeholder_rows"]] = np.nan
        raw = np.full((before + periods + max(after, len(design.future)), len(sources) + 1), np.nan)
        raw[before : before + periods, -1], places = design.y, {name: j for j, name in enumerate(sources)}
        for column, lagged in zip(columns, values.T, strict=False):
            target = raw[before - column.lag :, -1 if column.own else places[column.source]][: len(lagged)]
            np.copyto(target, lagged, where=~np.isnan(lagged))
        for name, latest in design.recipe.get("latest", {}).items():
            raw[before + periods - len(latest) : before + periods, places[name]] = np.array(latest, float)
        raw = raw[: before + periods + after]
        return cls(raw[:, -1].copy(), pd.DataFrame(raw[:, :-1], columns=sources), before)

    def sample(self, design: Design) -> pd.DataFrame:
        """The design's own periods, with the response as a column."""
        table = self.X.assign(**{str(design.y.name): self.y})
        return table.iloc[self.before :].iloc[: len(design.y)].set_axis(design.y.index)


def updated(design: Design, y: Any, X: Any) -> Design:
    """The same regression with these further periods, and with any earlier values that they revise."""
    index, recipe = design.y.index, design.recipe
    new = _gathered(design, y, X)
    sample = History.of(design, 0).sample(design)
    rows = new.predictors.assign(**{str(design.y.name): new.response})
    old = int(in_sample(rows, sample).sum())
    if old and not reaches(rows.iloc[:old], sample):
        raise ValueError(
            f"the new rows do not line up with the sample, which ends at {row_name(index, -1)}: supply the "
            "whole longer table, or only the periods after that"
        )
    index = _longer(index, rows.index[old:])
    history = History.of(design, len(rows) - old)
    known, given = np.column_stack([history.X, history.y]), np.column_stack([new.predictors, new.response])
    count = min(len(given), len(known))
    known, given = known[-count:], given[-count:]
    changed = ~np.isclose(known, given, 1e-9, 0) & ~np.isnan(known) & ~np.isnan(given)
    if not changed.any() and not (np.isnan(known) & ~np.isnan(given))[-len(index) :].any():
        raise ValueError(f"the data hold nothing new: the sample already ends at {row_name(index, -1)}")
    merged = np.where(np.isnan(given), known, given)
    history.X.iloc[-count:], history.y[-count:] = merged[:, :-1], merged[:, -1]

    # Periods that serve only as lags have no labels of their own here, and take the first period's.
    labels = index[np.maximum(np.arange(len(history.y)) - history.before, 0)]
    response = pd.Series(history.y, labels, name=design.y.name)
    wanted, calendar = np.arange(history.before, len(labels)), design.calendar.moved(-history.before)
    made = assemble(response, history.X.set_axis(labels), design.lagged, wanted, design.intercept, calendar)
    kept = {name: recipe[name] for name in ("formula", "horizon", "categories", "codes") if name in recipe}
    notes = [f"Updated from a fit that ended at {row_name(design.y.index, -1)}."]
    if changed.any():
        marked = pd.DataFrame(changed, labels[-count:], [*history.X.columns, design.y.name])
        notes.append(f"Earlier values were revised, and the new ones are used: {locate(marked)}.")
    recipe = made.recipe | kept | levels_up_to(new.levels, made.y)
    return replace(made, recipe=recipe, notes=(*notes, *made.notes))


def _gathered(design: Design, y: Any, X: Any) -> Variables:
    """With the predictors of `History`, in its order."""
    sources, recipe = History.of(design, 0).X.columns.tolist(), design.recipe
    if X is not None or not isinstance(table := as_table(y), pd.DataFrame):
        y, X = (np.atleast_1d(y) if np.isscalar(y) else y), as_table(X)
        if X is not None and not isinstance(X, pd.DataFrame):
            if np.size(X) != len(y) * len(sources):
                raise ValueError(f"X_new needs {len(y)} row(s) of {quoted(sources)}, before any lags")
            X = pd.DataFrame(
                np.reshape(X, (len(y), -1)),
                getattr(y, "index", None) if isinstance(y, pd.Series) else None,
                sources,
            )
        if X is None and sources:
            raise ValueError(f"the new periods need their predictors too: {quoted(sources)}")
        return gather(y, X, sources, ())
    if not recipe["formula"]:
        return gather(str(design.y.name), table, sources, ())
    from jdss.data.formula import beyond_one_row

    for side in recipe["formula"].split("~"):
        if (part := beyond_one_row(side)) is not None:
            raise ValueError(
                f"{part} in the formula is not plain arithmetic on one row, so fit again instead"
            )
    new = gather(recipe["formula"], table, None, (), recipe.get("categories", {}))
    if absent := [name for name in sources if name not in new.predictors]:
        raise ValueError(
            f"the formula does not make {quoted(absent)} from the new rows: supply the whole table"
        )
    return new._replace(predictors=new.predictors[sources])


def _longer(index: pd.Index, labels: pd.Index) -> pd.Index:
    """The sample's labels, and then those of the new rows."""
    if len(labels) == 0:
        return index
    if labels.dtype.kind in "iu" and (index.dtype.kind not in "iu" or labels.min() <= index.max()):
        labels = next_periods(index, len(labels))
    labels, dates = on_calendar_after(index, labels), dates_of(index)
    if labels.dtype == index.dtype or dates is None:
        return index.append(labels).rename(index.name)
    return dates.append(next_periods(dates, len(labels))).rename(index.name)

"""The transformation codes of McCracken and Ng's FRED-MD and FRED-QD files."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from jdss.data.columns import locate, non_numeric, require_known, spans
from jdss.data.dates import looks_like_date
from jdss.data.units import mark_codes, mark_levels

# For each code: what is differenced, and how many times.
_CODES = {
    1: ("level", 0),
    2: ("level", 1),
    3: ("level", 2),
    4: ("log", 0),
    5: ("log", 1),
    6: ("log", 2),
    7: ("growth", 1),
}


def split_codes(cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Take the `factors` and `transform` rows from under the header; returns the rest and the codes."""
    codes: dict[str, str] = {}
    while len(cells) > 1:
        labels = cells.iloc[0].astype(str).str.casefold().str.rstrip(":")
        labels = labels[labels.isin(("factors", "transform"))]
        # The label stands above the dates, wherever that column has been moved.
        if labels.empty or not _holds_dates(cells, labels.index[0]):
            break
        if labels.iloc[0] == "transform":
            codes = cells.iloc[0].drop(labels.index[0]).to_dict()
        cells = cells.iloc[1:]
    return cells, codes


def _holds_dates(cells: pd.DataFrame, name: str) -> bool:
    return name == cells.columns[0] or any(looks_like_date(str(cell)) for cell in cells[name].iloc[:3])


def _checked(name: str, code: int | str) -> int:
    try:
        number = float(str(code).replace(",", "."))
    except ValueError:
        number = np.nan
    if number not in _CODES:
        raise ValueError(f"the transformation code of {name!r} is {code!r}: set one from 1 to 7 in codes")
    return int(number)


def apply_codes(table: pd.DataFrame, codes: Mapping[str, int | str]) -> tuple[pd.DataFrame, list[str]]:
    """Transform the series, and cut the first periods, which differencing leaves empty.

    Without that cut no differenced series would count as complete. `attrs["codes"]` holds the codes applied.
    """
    require_known(codes, table.columns.tolist())
    # A column with text in it stays as it is, to be refused if it is ever selected.
    text = set(non_numeric(table))
    checked = {name: _checked(name, code) for name, code in codes.items() if name not in text}
    columns, undefined, lost = dict(table.items()), {}, 0
    for name, code in checked.items():
        base, differences = _CODES[code]
        series = columns[name] if columns[name].dtype == float else columns[name].astype(float)
        if base == "log":
            undefined[name] = series <= 0
            series = np.log(series.mask(undefined[name]))
        elif base == "growth":
            undefined[name] = series.shift() == 0
            series = series / series.shift().mask(undefined[name]) - 1
        for _ in range(differences):
            series = series.diff()
        columns[name] = series
        lost = max(lost, differences + (base == "growth"))
    notes = [f"Applied transformation codes to {len(checked)} series."]
    if lost:
        notes.append(f"Differencing uses up {spans(table.index, np.arange(len(table)) < lost)}.")
    if any(marked.any() for marked in undefined.values()):
        notes.append(f"A log or growth rate is undefined, so missing, in {locate(pd.DataFrame(undefined))}.")
    transformed = pd.DataFrame(columns).iloc[lost:]
    if checked:
        mark_codes(transformed, checked)
        mark_levels(transformed, table)
    return transformed, notes

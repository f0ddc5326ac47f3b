"""What a series measures once a FRED code has transformed it, for the names, text and axes of results."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MEANINGS = {
    2: "change",
    3: "second difference",
    4: "log",
    5: "log growth",
    6: "change in log growth",
    7: "change in growth",
}
_RATES = 5, 6, 7  # fractions per period
_SAMPLES = 32
_KEPT_LEVELS = 13
_PERIODS = {"Q": ("quarter", 4), "M": ("month", 12)}


class Units(NamedTuple):
    """`codes` goes by name, a lag's included. `frequency` is that of a `PeriodIndex`, such as "Q-DEC"."""

    codes: Mapping[str, int]
    frequency: str = ""

    @classmethod
    def of(cls, codes: Mapping[str, int], sources: Iterable[tuple[str, str]], index: pd.Index) -> "Units":
        """`sources` pairs each lag's name with that of its series."""
        codes = {name: code for name, code in codes.items() if code in MEANINGS}
        lags = {name: codes[source] for name, source in sources if source in codes}
        return cls({**codes, **lags}, index.freqstr if isinstance(index, pd.PeriodIndex) else "")

    def meaning(self, name: Any) -> str:
        return MEANINGS[self.codes[name]] if name in self.codes else ""

    def label(self, name: Any) -> str:
        return f"{name} ({self.meaning(name)})" if name in self.codes else str(name)

    def is_rate(self, name: Any) -> bool:
        return self.codes.get(name) in _RATES

    def amount(self, name: Any, value: float, annual: bool = False) -> str:
        """A difference or a spread in that series; with `annual`, a rate is given by the year too."""
        if not self.is_rate(name):
            return number(value)
        period, in_year = _PERIODS.get(self.frequency.partition("-")[0], ("period", 0))
        text = f"{number(100 * value)} percentage points a {period}"
        return f"{text} ({number(100 * in_year * value)} at an annual rate)" if annual and in_year else text

    def notes(self, name: Any) -> list[str]:
        """On the response, if it is transformed."""
        fraction = ", which tables give as a fraction per period: 0.01 is 1%" * self.is_rate(name)
        return [f"{name} is fitted as its {self.meaning(name)}{fraction}."] if name in self.codes else []


NO_UNITS = Units({})


def number(value: float) -> str:
    """Three significant digits, without an exponent at everyday sizes."""
    if pd.isna(value):
        return "–"
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e15 else f"{value:#.3g}" if value else "0"


def mark_codes(table: pd.DataFrame, codes: Mapping[str, int]) -> None:
    """Keep the codes with the table, and a few values of each series by which to know it again.

    pandas hands `attrs` on even when a column has been rescaled, and copies them at every step, which for
    text costs nothing.
    """
    table.attrs["codes"], table.attrs["code_samples"] = dict(codes), {}
    for name in codes:
        values = table[name].to_numpy(float)
        values = values[np.abs(values) > 0]
        table.attrs["code_samples"][name] = values[:: max(1, len(values) // _SAMPLES)].tobytes().hex()


def codes_of(table: pd.DataFrame, names: Iterable[Any]) -> dict[str, int]:
    """The codes of those of the named columns that have one, and are still as the reader left them."""
    codes, samples = table.attrs.get("codes", {}), table.attrs.get("code_samples", {})

    def unchanged(name: str) -> bool:
        return not set(np.frombuffer(bytes.fromhex(samples[name])).tolist()).isdisjoint(table[name].tolist())

    coded = (name for name in names if name in samples and name in table and name in codes)
    return {name: codes[name] for name in coded if unchanged(name)}


def mark_levels(table: pd.DataFrame, raw: pd.DataFrame) -> None:
    """Keep the coded series as they were, each with its first period, so that a forecast can be undone."""
    if isinstance(raw.index, pd.PeriodIndex):
        start = raw.index[0]
        table.attrs["levels"] = {
            n: (start, raw[n].to_numpy(float).tobytes().hex()) for n in table.attrs["codes"]
        }


def levels_of(table: pd.DataFrame, name: Any) -> pd.Series | None:
    if name not in table.attrs.get("levels", ()) or not codes_of(table, [name]):
        return None
    start, text = table.attrs["levels"][name]
    values = np.frombuffer(bytes.fromhex(text))
    return pd.Series(values, pd.period_range(start, periods=len(values)))


def levels_up_to(levels: pd.Series | None, y: pd.Series) -> dict[str, list[float]]:
    """For a recipe: the levels of a year and more, to the last period in which `y` is observed."""
    if levels is None or levels.index.dtype != y.index.dtype:
        return {}
    last = levels.loc[: y.last_valid_index()].iloc[-_KEPT_LEVELS:]
    return {"levels": last.tolist()} if len(last) and last.notna().all() else {}

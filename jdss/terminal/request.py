"""From the text of flags and configurations to the arguments of the Python API."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Request:
    """The shared options that the user set: `reading` for the file, `options` for the regression."""

    file: Path
    reading: dict[str, Any]
    options: dict[str, Any]

    def load(self) -> tuple[str, pd.DataFrame, dict[str, Any]]:
        """The response or formula, the table, and keyword arguments for `jdss.fit`."""
        if "y" not in self.options:
            raise ValueError("name the response with --y NAME, or with y in a configuration")
        table, options = self.table()
        if "~" in (y := options.pop("y")) and y not in table.columns:
            from jdss.data.formula import require_safe

            require_safe(y)
        return y, table, options

    def table(self, **own: Any) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The table, and keyword arguments from the shared options and the command's `own`."""
        table, options = read(self.file, self.reading), self.options | given(**own)
        for name in ("columns", "exclude", "exempt", "constant", "exogenous"):
            if name in options:
                options[name] = split_names(options[name], table.columns)
        if isinstance(options.get("lags"), str):
            options["lags"] = _lags(options["lags"])
        if isinstance(seasons := options.get("seasonal"), str):
            options["seasonal"] = (
                int(seasons)
                if seasons.isdecimal()
                else {"true": True, "false": False}.get(seasons.lower(), seasons)
            )
        return table, options


def read_like(file: Path, reading: dict[str, Any], codes: dict[str, int]) -> pd.DataFrame:
    """A FRED file's series are transformed by a fit's `codes`, which need not have been the file's own."""
    rows = read(file, reading)
    other = {
        name: code for name, code in codes.items() if rows.attrs.get("codes", {}).get(name, code) != code
    }
    return read(file, reading | {"codes": other}) if other else rows


def read(file: Path, reading: dict[str, Any]) -> pd.DataFrame:
    """The options of `reading` are for `file`. Tables that are joined to it are read as they stand."""
    from jdss.data.join import join
    from jdss.data.read.tables import read_table

    reading = dict(reading)
    others, finer = reading.pop("join", None), reading.pop("finer", "split")
    if isinstance(reading.get("codes"), list):
        reading = reading | {"codes": _codes(reading["codes"])}
    if reading.get("delimiter") in ("tab", r"\t"):
        reading = reading | {"delimiter": "\t"}
    table = read_table(file, **reading)
    return join([table, *map(read_table, others)], finer=finer) if others else table


def given(**options: Any) -> dict[str, Any]:
    """Those that the user set."""
    return {name: value for name, value in options.items() if value is not None}


def split_names(values: list[str], known: Collection[str] = ()) -> list[str]:
    """Split at commas, except in a name that has one."""
    parts = (part for value in values for part in ([value] if value in known else value.split(",")))
    return [part.strip() for part in parts if part.strip()]


def _lags(text: str) -> Any:
    """Such as `2`, `0,4`, or `1; u=0,4` for one lag of all but u."""
    if "=" in text:
        pairs = (part.rpartition("=") for part in text.split(";") if part.strip())
        return {name.strip() or "*": _lags(lags) for name, _, lags in pairs}
    try:
        return [int(lag) for lag in split_names([text])] if "," in text else int(text)
    except ValueError:
        raise ValueError(f"lags must be a number such as 2, or a list such as 0,4, not {text!r}") from None


def _codes(pairs: list[str]) -> dict[str, str]:
    codes = {}
    for pair in pairs:
        name, _, code = pair.rpartition("=")
        if not name:
            raise ValueError(f"a code is written NAME=CODE, such as GDPCTPI=5, not {pair!r}")
        codes[name.strip()] = code
    return codes

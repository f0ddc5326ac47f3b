"""TOML configurations, whose keys are a command's options."""

import datetime
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

from jdss.core.checks import about, require_key

_TOML_TYPES: dict[Any, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str, int, float, datetime.date, datetime.datetime), "text in quotes"),
    Path: ((str,), "a path in quotes"),
}
# Options that take more in TOML than a flag can spell.
_STRUCTURED = {"lags": (list, dict), "seasonal": (bool,)} | dict.fromkeys(
    ("codes", "prior", "volatility", "errors"), (dict,)
)


def read_config(path: Path, kinds: Mapping[str, Any]) -> tuple[Path, dict[str, Any]]:
    """The table that the key `data` names, and the other settings. `kinds` is each option's type."""
    kinds = {"data": Path, **kinds}
    with about(path):
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        settings = {}
        for key, value in written.items():
            name = key.replace("-", "_")
            require_key(name, kinds, "'data' and those of --help")
            settings[name] = _converted(name, value, kinds[name], path.parent)
        if "data" not in settings:
            raise ValueError('the table is not named: add a line such as data = "table.csv"')
    return settings.pop("data"), settings


def _converted(name: str, value: Any, kind: Any, folder: Path) -> Any:
    if get_origin(kind) is list and not (name == "codes" and isinstance(value, dict)):
        items = value if isinstance(value, list) else [value]
        return [_converted(name, item, get_args(kind)[0], folder) for item in items]
    if type(value) in _STRUCTURED.get(name, ()):
        return value
    accepted, wording = _TOML_TYPES[kind]
    if type(value) not in accepted:
        raise ValueError(f"{name} must be {wording}, not {value!r}")
    return folder / Path(value).expanduser() if kind is Path else kind(value)

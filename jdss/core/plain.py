"""Specifications as plain data, for saved fits and configurations: `{"Beta": {"a": 2.0, "b": 200.0}}`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

_USERS = "user:"  # before the name of a class that is not jdss's own
_CLASSES: dict[str, Any] = {}


class Stored:
    """A dataclass that a file may name. Only these are ever built from one, and never by importing."""

    def __init_subclass__(cls) -> None:
        _CLASSES[_name_of(cls)] = cls


@dataclass(frozen=True)
class Absent:
    """In place of a user's class that a file names, and that this process has not defined."""

    name: str
    settings: Any


def is_users(kind: type) -> bool:
    return kind.__module__.partition(".")[0] != "jdss"


def to_plain(value: Any) -> Any:
    """An optional field is left out while it is None, so that it does not rename a study's stored cells."""
    if isinstance(value, Absent):
        return {_USERS + value.name: value.settings}
    if isinstance(value, Stored) and is_dataclass(value):
        names = [f.name for f in fields(value) if not f.metadata.get("optional") or getattr(value, f.name)]
        return {_name_of(type(value)): {name: to_plain(getattr(value, name)) for name in names}}
    if isinstance(value, tuple | list):
        return [to_plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if not isinstance(value, str | int | float | None):
        raise ValueError(
            f"{value!r} cannot be stored: a prior is a dataclass of numbers, text, tuples and distributions"
        )
    return value


def from_plain(value: Any) -> Any:
    """The inverse of `to_plain`. An object's fields may also be listed in order: `{"Beta": [2, 200]}`."""
    if isinstance(value, list):
        return tuple(from_plain(item) for item in value)
    if not isinstance(value, dict):
        return value
    name, given = next(iter(value.items())) if len(value) == 1 else ("", None)
    if name.startswith(_USERS) and name not in _CLASSES:
        return Absent(name.removeprefix(_USERS), given)
    if not is_dataclass(kind := _CLASSES.get(name)) or not isinstance(kind, type):
        raise ValueError(f"{value!r} is not a known distribution: write one as {{ Beta = [20, 1.5] }}")
    try:
        return kind(**arguments_of(kind, given)) if isinstance(given, dict) else kind(*from_plain(given))
    except TypeError as error:
        raise ValueError(f"{name} takes {_field_list(kind)}, not {given!r}") from error


def arguments_of(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments for the dataclass `kind`, from plain data."""
    for name in given.keys() - {field.name for field in fields(kind)}:
        raise ValueError(f"unknown key {name!r}: {kind.__name__} takes {_field_list(kind)}")
    return {name: from_plain(value) for name, value in given.items()}


def _name_of(kind: type) -> str:
    return _USERS * is_users(kind) + kind.__name__


def _field_list(kind: type) -> str:
    return ", ".join(field.name for field in fields(kind))

"""Specifications as plain data, for saved fits and configurations: `{"Beta": {"a": 2.0, "b": 200.0}}`."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from jdss.base.checks import about
from jdss.distributions import families
from jdss.models.regression import ERRORS, PRIORS, VOLATILITIES, Specification
from jdss.models.static import StaticSpecification
from jdss.priors.spike_slab.spec import MIXING_LAWS, SpikeSlab
from jdss.priors.static.spec import STATIC_PRIORS

# Only these are ever built from a file.
_NAMED = (*PRIORS.values(), *VOLATILITIES.values(), *ERRORS.values(), *STATIC_PRIORS.values())
_CLASSES = {
    kind.__name__: kind
    for kind in (Specification, StaticSpecification, *map(type, _NAMED), *vars(families).values())
    if isinstance(kind, type) and is_dataclass(kind) and not kind.__name__.startswith("_")
}


def to_plain(value: Any) -> Any:
    """An optional field is left out while it is None, so that it does not rename a study's stored cells."""
    if is_dataclass(value):
        names = [f.name for f in fields(value) if getattr(value, f.name) or not f.metadata.get("optional")]
        return {type(value).__name__: {name: to_plain(getattr(value, name)) for name in names}}
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_plain(value: Any) -> Any:
    """The inverse of `to_plain`. An object's fields may also be listed in order: `{"Beta": [2, 200]}`."""
    if isinstance(value, list):
        return tuple(from_plain(item) for item in value)
    if not isinstance(value, dict):
        return value
    if len(value) != 1 or not value.keys() <= _CLASSES.keys():
        raise ValueError(f"{value!r} is not a known distribution: write one as {{ Beta = [20, 1.5] }}")
    ((name, given),) = value.items()
    kind = _CLASSES[name]
    try:
        return kind(**arguments_of(kind, given)) if isinstance(given, dict) else kind(*from_plain(given))
    except TypeError as error:
        raise ValueError(f"{name} takes {_field_list(kind)}, not {given!r}") from error


def arguments_of(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments for the dataclass `kind`, from plain data."""
    for name in given.keys() - {field.name for field in fields(kind)}:
        raise ValueError(f"unknown key {name!r}: {kind.__name__} takes {_field_list(kind)}")
    return {name: from_plain(value) for name, value in given.items()}


def model_part(option: str, settings: dict[str, Any]) -> Any:
    """The prior, volatility or errors that a TOML table describes: a `name`, and fields to change."""
    changes = dict(settings)
    published = option == "prior" and changes.pop("published", False)
    names = {option: changes.pop("name")} if "name" in changes else {"prior": "nmig"} if published else {}
    if not isinstance(published, bool):
        raise ValueError(f"[prior]: published must be true or false, not {published!r}")
    part = getattr(Specification.of(**names), option)
    if published and not isinstance(part, SpikeSlab):
        raise ValueError(
            f"[prior]: {names[option]} has no published preset: leave out published = true, which is for "
            f"{', '.join(MIXING_LAWS)}"
        )
    if part is None:
        if changes:
            raise ValueError(f'[{option}]: normal errors have no settings: add name = "student-t"')
        return None
    with about(f"[{option}]"):
        changes = arguments_of(type(part), changes)
        if published:
            return part.published(**{"mixing": part.mixing} | changes)
        return type(part)(**vars(part) | changes)


def _field_list(kind: type) -> str:
    return ", ".join(field.name for field in fields(kind))

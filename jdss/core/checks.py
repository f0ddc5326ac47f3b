"""Checks on arguments, each of which raises a `ValueError` that names the cause. No JAX here."""

import difflib
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

HIGHEST_CAP = 1_000_000_000  # on sweeps, steps or rounds, which are counted in 32 bits
MOST_NUMBERS = 250_000_000  # in an array that is made to order: 2 GB


def require_count(name: str, value: object, least: int, most: float = math.inf) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    _require_within(name, int(value), most)
    return int(value)


def require_positive(name: str, value: object, most: float = math.inf) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}")
    _require_within(name, float(value), most)


def _require_within(name: str, value: float, most: float) -> None:
    if value > most:
        raise ValueError(f"{name} is {value:,}, past the limit of {most:,}")


def require_chance(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")


def require_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number above 0 and below 1, not {value!r}")


def require_finite(name: str, value: object) -> None:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")


def require_key(key: str, known: Collection[str], listed: str) -> None:
    """For a configuration. `listed` says which keys there are, for when none is close."""
    if key not in known:
        raise ValueError(f"unknown key {key!r}: {nearest(key, known, f'the keys are {listed}')}")


def nearest(name: str, known: Collection[str], otherwise: str) -> str:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else otherwise


def named_option(option: str, value: Any, table: dict[str, Any]) -> Any:
    """From a name in the table, or an object of the class of one of its values."""
    if isinstance(value, str):
        name = value.strip().lower().replace("_", "-")
        if name in table:
            return table[name]
    elif isinstance(value, tuple(type(known) for known in table.values())):
        return value
    raise ValueError(f"{option} must be one of {', '.join(table)}, not {value!r}")


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put `subject` before the message of bad input, or of a sampler that failed."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{subject}: {error}") from error
    except FloatingPointError as error:
        raise FloatingPointError(f"{subject}: {error}") from error

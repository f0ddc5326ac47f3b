"""A pandas index as exact JSON data, and as a coordinate that netCDF can hold."""

import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.frequencies import to_offset


def coordinate(index: pd.Index) -> np.ndarray:
    """Periods become their first instants, zoned times become UTC, and labels other than numbers, text."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        return (index.tz_convert(None) if index.tz else index).to_numpy()
    if index.dtype.kind in "iuf":
        return np.asarray(index.tolist())
    return np.array([str(label) for label in index], dtype=object)


def describe_index(index: pd.Index) -> dict[str, Any]:
    return {"name": _scalar(index.name), **_contents(index)}


def _contents(index: pd.Index) -> dict[str, Any]:
    if isinstance(index, pd.RangeIndex):
        return {"kind": "range", "values": [index.start, index.stop, index.step]}
    if isinstance(index, pd.PeriodIndex):
        return {"kind": "period", "freq": index.freqstr, "values": index.asi8.tolist()}
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return {
            "kind": "datetime" if isinstance(index, pd.DatetimeIndex) else "timedelta",
            "unit": index.unit,
            "zone": getattr(pa.array(index).type, "tz", None),
            "freq": _frequency(index),
            "values": index.asi8.tolist(),
        }
    if isinstance(index, pd.CategoricalIndex):
        categories = {"categories": describe_index(index.categories), "ordered": bool(index.ordered)}
        return {"kind": "category", **categories, "values": index.codes.tolist()}
    if len(index) and all(type(label) is datetime.date for label in index):
        return {"kind": "date", "values": [label.isoformat() for label in index]}
    simple = index.dtype.kind in "biuf" or isinstance(index.dtype, pd.StringDtype)
    dtype = str(index.dtype) if simple else "object"
    return {"kind": "labels", "dtype": dtype, "values": [_scalar(label) for label in index.tolist()]}


def _scalar(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    return label if isinstance(label, str | int | float | None) else str(label)


def _frequency(index: pd.Index) -> str | None:
    """The frequency's name, unless that leaves something out, such as a calendar's holidays."""
    named = index.freq is not None and not index.freqstr.startswith("<")
    return index.freqstr if named and to_offset(index.freqstr) == index.freq else None


def build_index(described: dict[str, Any]) -> pd.Index:
    return _labels(described["kind"], described["values"], described).rename(described["name"])


def _labels(kind: str, values: list[Any], described: dict[str, Any]) -> pd.Index:
    if kind == "range":
        return pd.RangeIndex(*values)
    if kind == "period":
        return pd.PeriodIndex.from_ordinals(np.array(values, np.int64), freq=described["freq"])
    if kind in ("datetime", "timedelta"):
        index = pd.Index(np.array(values, np.int64).view(f"{kind}64[{described['unit']}]"))
        if described["zone"]:
            index = index.tz_localize("UTC").tz_convert(described["zone"])
        return type(index)(index, freq=described["freq"])
    if kind == "category":
        categories = build_index(described["categories"])
        return pd.CategoricalIndex(pd.Categorical.from_codes(values, categories, described["ordered"]))
    if kind == "date":
        return pd.Index([datetime.date.fromisoformat(text) for text in values])
    return pd.Index(values, dtype=described["dtype"])

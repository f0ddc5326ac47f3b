"""What every saved fit shares: its header, and draws that are copied in blocks and never whole."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import h5netcdf
import numpy as np
import xarray as xr

FORMAT_VERSION = 2

_MEMORY_ORDER = ("chain", "draw", "predictor", "time")
_BLOCK = 2_000_000  # numbers copied at once


def library() -> dict[str, Any]:
    """The attributes by which ArviZ names a file's maker."""
    return {"inference_library": "jdss", "inference_library_version": version("jdss")}


def header(**attributes: str) -> xr.Dataset:
    """The root group."""
    return xr.Dataset(attrs=library() | {"jdss_format_version": FORMAT_VERSION} | attributes)


def write_draws(group: h5netcdf.Group, name: str, dimensions: tuple[Any, ...], array: np.ndarray) -> None:
    # netCDF has no booleans; xarray restores them from bytes with this attribute.
    values = array.view(np.int8) if array.dtype == bool else array
    stored = group.create_variable(name, dimensions, values.dtype)
    if array.dtype == bool:
        stored.attrs["dtype"] = "bool"
    for block in _blocks(array.shape):
        stored[block] = np.ascontiguousarray(values[block])


def read_draws(stored: xr.Variable) -> np.ndarray:
    order = [name for name in _MEMORY_ORDER if name in stored.dims]
    array = np.empty([stored.sizes[name] for name in order], stored.dtype)
    for block in _blocks(array.shape):
        array[block] = stored[block].load().transpose(*order).to_numpy()
    return array


def _blocks(shape: tuple[int, ...]) -> Iterator[tuple[slice, slice]]:
    """Chains and draws that cover an array in pieces of bounded size."""
    chains, length, *rest = shape
    step = max(1, _BLOCK // int(np.prod(rest)))
    together = max(1, step // length)
    for chain in range(0, chains, together):
        for first in range(0, length, step):
            yield slice(chain, min(chain + together, chains)), slice(first, min(first + step, length))

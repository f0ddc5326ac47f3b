"""What every saved fit shares: its header, its checksums, and draws that are copied in blocks."""

import os
import zlib
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import h5netcdf
import numpy as np
import xarray as xr

from jdss.data.write.export import atomic
from jdss.data.write.hdf5 import hdf5_file

FORMAT_VERSION = 3

_MEMORY_ORDER = ("chain", "draw", "predictor", "time", "cell")
_BLOCK = 2_000_000  # numbers copied at once
_CHUNK = 100_000  # numbers under one checksum, if a draw is no larger


def library() -> dict[str, Any]:
    """The attributes by which ArviZ names a file's maker."""
    return {"inference_library": "jdss", "inference_library_version": version("jdss")}


def header(**attributes: str) -> xr.Dataset:
    """The root group."""
    return xr.Dataset(attrs=library() | {"jdss_format_version": FORMAT_VERSION} | attributes)


def as_stored(draws: xr.Dataset) -> xr.Dataset:
    """With indicators as bytes: netCDF has no booleans, and ArviZ cannot summarise them."""
    return draws.assign(
        {n: a.copy(data=a.to_numpy().view(np.int8)) for n, a in draws.items() if a.dtype == bool}
    )


def write(tree: xr.DataTree, path: str | os.PathLike[str]) -> None:
    """The file is either complete or absent."""
    groups, draws, encoding = tree.to_dict(), {}, {}
    for group, dataset in groups.items():
        large = {str(n): a for n, a in dataset.items() if a.dims[:2] == ("chain", "draw") and a.size}
        groups[group], draws[group] = dataset.drop_vars(large), large
        numbers = (
            n for n, a in groups[group].variables.items() if a.dtype.kind in "biufMm" and a.size and a.ndim
        )
        encoding[group] = {name: {"fletcher32": True} for name in numbers}
    with atomic(path) as draft:
        with hdf5_file(draft, "w+") as raw:
            xr.DataTree.from_dict(groups).to_netcdf(raw, engine="h5netcdf", encoding=encoding)
        # xarray would copy each array whole to reorder it, so the draws follow in blocks.
        with hdf5_file(draft, "r+") as raw, h5netcdf.File(raw, "r+") as file:
            for group, arrays in draws.items():
                for name, array in arrays.items():
                    write_draws(file[group], name, array.dims, array.to_numpy())


def write_draws(group: h5netcdf.Group, name: str, dimensions: tuple[Any, ...], array: np.ndarray) -> None:
    """HDF5's own checksum of a chunk of zeros is zero, so it passes a chunk that is wiped. A CRC does not."""
    chunk = *(part.stop for part in next(_blocks(array.shape, _CHUNK))), *array.shape[2:]
    stored, crc = group.create_variable(name, dimensions, array.dtype, chunks=chunk, fletcher32=True), 0
    for block in _blocks(array.shape, _BLOCK, chunk[1]):
        stored[block] = values = np.ascontiguousarray(array[block])
        crc = zlib.crc32(values.data, crc)
    stored.attrs["crc32"] = np.int64(crc)


def read_draws(stored: xr.DataArray) -> np.ndarray:
    order, crc = [name for name in _MEMORY_ORDER if name in stored.dims], 0
    array = np.empty([stored.sizes[name] for name in order], stored.dtype)
    chunk = stored.encoding.get("chunksizes") or (1, 1)
    for block in _blocks(array.shape, _BLOCK, chunk[1]) if array.size else ():
        values = stored.variable[block].load()
        array[block] = values.transpose(*order).to_numpy()
        crc = zlib.crc32(np.ascontiguousarray(values).data, crc)
    if stored.attrs.get("crc32", crc) != crc:
        raise ValueError(f"the draws of {stored.name} fail their checksum")
    return array.view(bool) if array.dtype == np.int8 else array


def _blocks(shape: tuple[int, ...], size: int, multiple: int = 1) -> Iterator[tuple[slice, slice]]:
    """Chains and draws that cover an array in order, in pieces of about `size` numbers.

    A piece has a `multiple` of so many draws, so that no chunk is handled twice.
    """
    chains, length, *rest = shape
    step = max(1, size // int(np.prod(rest)) // multiple) * multiple
    together = max(1, step // length)
    for chain in range(0, chains, together):
        for first in range(0, length, step):
            yield slice(chain, min(chain + together, chains)), slice(first, min(first + step, length))

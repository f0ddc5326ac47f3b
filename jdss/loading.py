"""`jdss.load`."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from jdss.core.checks import require_count
from jdss.data.columns import first_line
from jdss.kinds import KINDS
from jdss.results.netcdf import FORMAT_VERSION


def load(path: str | os.PathLike[str]) -> Any:
    """Read any fit that its `save` wrote. Nothing in the file is run as code.

    Raises:
        ValueError: If the file is absent, damaged, not a jdss fit, or in a newer format.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise ValueError(f"{path}: no such file: name a saved fit, such as results/fit.nc")
    try:
        file = xr.open_datatree(path, engine="h5netcdf", decode_times=False, cache=False, phony_dims="sort")
    except (OSError, ValueError, LookupError, RuntimeError) as error:
        raise ValueError(
            f"{path} is not a saved fit, or is cut short or damaged: {first_line(error)}"
        ) from error
    with file as tree:
        found = tree.attrs.get("jdss_format_version")
        if not isinstance(found, int | np.integer):
            raise ValueError(f"{path} is not a saved fit: jdss did not write it")
        if found > FORMAT_VERSION:
            raise ValueError(
                f"{path} has format version {found}, and this jdss reads up to {FORMAT_VERSION}: upgrade jdss"
            )
        try:
            return _from_datatree(tree, require_count("its version", found, 1))
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
            raise ValueError(f"{path} is damaged or has been edited: {first_line(error)}") from error


def _from_datatree(tree: xr.DataTree, version: int) -> Any:
    for kind, saved in KINDS.items():
        if saved and (fit := import_module(f"jdss.{kind}.result").from_datatree(tree, version)):
            return fit
    raise ValueError("it holds no known kind of fit")

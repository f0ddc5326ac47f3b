"""A fit as a netCDF file in ArviZ's layout. docs/file-format.md is the reference."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jdss.base.checks import require_count
from jdss.data.columns import first_line
from jdss.data.design import Design
from jdss.engine.ending import Ending
from jdss.models.static import StaticSpecification
from jdss.results.fit import Fit
from jdss.results.fit_base import BaseFit
from jdss.results.static_fit import fit_class
from jdss.results.storage_index import build_index, coordinate, describe_index
from jdss.results.storage_migrations import upgraded
from jdss.results.storage_netcdf import FORMAT_VERSION, as_stored, header, library, read_draws, write
from jdss.results.storage_specs import from_plain, to_plain

_DRAW_GROUPS = ("posterior", "sample_stats")


def to_datatree(fit: BaseFit) -> xr.DataTree:
    """Everything in a fit. The draws are shared with it, not copied."""
    design = fit.design
    time, predictor = coordinate(design.y.index), np.array(design.names, dtype=object)
    labels = {"time": time, "predictor": predictor}
    draws = as_stored(fit.labelled_draws(time, predictor))
    means = {name: (("time", "predictor")[-mean.ndim :], mean.T) for name, mean in fit.means.items()}
    groups = {
        "posterior": draws.drop_vars("relevance"),
        "sample_stats": draws[["relevance"]],
        "posterior_means": xr.Dataset(means, labels),
        "observed_data": xr.Dataset({"y": ("time", design.y.to_numpy())}, {"time": time}),
        "constant_data": xr.Dataset({"X": (("time", "predictor"), design.matrix)}, labels),
    }
    if len(design.future):
        groups["predictions_constant_data"] = xr.Dataset(
            {"X": (("time", "predictor"), design.with_intercept(design.future))},
            {"time": coordinate(design.future.index), "predictor": predictor},
        )
    if isinstance(fit, Fit) and fit.ending:
        arrays = {n: ([f"{n}_{i}" for i in range(a.ndim)], a) for n, a in fit.ending.arrays.items()}
        groups["sampler_state"] = xr.Dataset(
            arrays, attrs={"stride": fit.ending.stride, "version": fit.ending.version}
        )
    groups["posterior"].attrs = library()
    return xr.DataTree.from_dict({"/": header(jdss_fit=json.dumps(_description(fit))), **groups})


def _description(fit: BaseFit) -> dict[str, Any]:
    design = fit.design
    return {
        "specification": to_plain(fit.specification),
        "settings": fit.settings,
        "intercept": design.intercept,
        "recipe": design.recipe,
        "notes": design.notes,
        "time": describe_index(design.y.index),
        "future_time": describe_index(design.future.index),
        "columns": describe_index(design.X.columns),
    }


def save(fit: BaseFit, path: str | os.PathLike[str]) -> None:
    write(to_datatree(fit), path)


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
    if "jdss_system" in tree.attrs:
        from jdss.results.covariance_storage import from_datatree

        return from_datatree(tree, version)
    described = json.loads(tree.attrs["jdss_fit"])
    time, ahead, columns = (build_index(described[name]) for name in ("time", "future_time", "columns"))
    intercept = described["intercept"]

    def predictors(group: str, index: pd.Index) -> pd.DataFrame:
        values = (
            tree[group]["X"].to_numpy()[:, int(intercept) :] if len(index) else np.empty((0, len(columns)))
        )
        return pd.DataFrame(values, index, columns)

    design = Design(
        pd.Series(tree["observed_data"]["y"].to_numpy(), time, name=described["recipe"]["response"]),
        predictors("constant_data", time),
        intercept,
        described["recipe"],
        predictors("predictions_constant_data", ahead),
        tuple(described["notes"]),
    )
    draws = {
        str(name): read_draws(array)
        for group in _DRAW_GROUPS
        for name, array in tree[group].to_dataset().items()
    }
    specification = from_plain(upgraded(described["specification"], version, design.names, intercept))
    static = isinstance(specification, StaticSpecification)
    if draws["beta"].shape[2:] != (len(design.names), len(time))[: 1 if static else 2]:
        raise ValueError("the draws do not match the data")
    means = {
        str(name): mean.to_numpy().T.copy() for name, mean in tree["posterior_means"].to_dataset().items()
    }
    if static:
        return fit_class(specification)(design, specification, draws, means, described["settings"])
    return Fit(design, specification, draws, means, described["settings"], _ending(tree))


def _ending(tree: xr.DataTree) -> Ending | None:
    if "sampler_state" not in tree.children:
        return None
    stored = tree["sampler_state"].to_dataset()
    arrays = {str(name): array.to_numpy() for name, array in stored.items()}
    return Ending(
        arrays, require_count("stride", stored.attrs["stride"], 1), int(stored.attrs.get("version", 0))
    )

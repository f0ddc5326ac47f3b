"""A regression as a netCDF file in ArviZ's layout. docs/file-format.md is the reference."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jdss.core.checks import require_count
from jdss.core.plain import from_plain, to_plain
from jdss.data.design import Design
from jdss.engine.ending import Ending
from jdss.results.base import OneResponse, labelled_draws
from jdss.results.index import build_index, coordinate, describe_index
from jdss.results.migrations import upgraded
from jdss.results.netcdf import as_stored, header, library, read_draws

_DRAW_GROUPS = ("posterior", "sample_stats")


def to_datatree(fit: OneResponse) -> xr.DataTree:
    """Everything in a fit. The draws are shared with it, not copied."""
    design = fit.design
    time, predictor = coordinate(design.y.index), np.array(design.names, dtype=object)
    labels = {"time": time, "predictor": predictor}
    draws = as_stored(labelled_draws(fit.draws, time, predictor))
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
    if fit.ending:
        groups["sampler_state"] = ending_group(fit.ending)
    groups["posterior"].attrs = library()
    return xr.DataTree.from_dict({"/": header(jdss_fit=json.dumps(_description(fit))), **groups})


def _description(fit: OneResponse) -> dict[str, Any]:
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


def read_regression(tree: xr.DataTree, version: int, kind: str, by_time: bool) -> tuple | None:
    """The fields of a `OneResponse`, or None unless its specification is of the class named `kind`."""
    described = json.loads(tree.attrs.get("jdss_fit", "{}"))
    if kind not in described.get("specification", ()):
        return None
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
    if draws["beta"].shape[2:] != (len(design.names), len(time))[: 1 + by_time]:
        raise ValueError("the draws do not match the data")
    means = {
        str(name): mean.to_numpy().T.copy() for name, mean in tree["posterior_means"].to_dataset().items()
    }
    return design, specification, draws, means, described["settings"], read_ending(tree)


def ending_group(ending: Ending) -> xr.Dataset:
    arrays = {name: ([f"{name}_{i}" for i in range(a.ndim)], a) for name, a in ending.arrays.items()}
    return xr.Dataset(arrays, attrs={"stride": ending.stride, "version": ending.version})


def read_ending(tree: xr.DataTree) -> Ending | None:
    if "sampler_state" not in tree.children:
        return None
    stored = tree["sampler_state"].to_dataset()
    arrays = {str(name): array.to_numpy() for name, array in stored.items()}
    stride = require_count("stride", stored.attrs["stride"], 1)
    return Ending(arrays, stride, int(stored.attrs.get("version", 0)))

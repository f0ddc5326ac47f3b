"""A fitted system as a netCDF file, with a group for each equation. docs/covariance.md is the reference."""

import json
import os

import h5netcdf
import numpy as np
import pandas as pd
import xarray as xr

from jdss.data.export import atomic
from jdss.data.system import System
from jdss.engine.convergence import Verdict
from jdss.results.covariance import CovarianceFit
from jdss.results.covariance_equation import Equation
from jdss.results.fit_base import dimensions
from jdss.results.storage_index import build_index, coordinate, describe_index
from jdss.results.storage_netcdf import header, read_draws, write_draws
from jdss.results.storage_specs import from_plain, to_plain
from jdss.results.var import VarFit


def save(fit: CovarianceFit, path: str | os.PathLike[str]) -> None:
    system, series = fit.system, np.array(fit.system.series, dtype=object)
    described = {
        "specification": to_plain(fit.specification),
        "settings": fit.settings,
        "lags": system.lags,
        "intercept": system.intercept,
        "notes": system.notes,
        "series": system.series,
        "time": describe_index(system.table.index),
        "sweeps": [int(equation.sweeps) for equation in fit.equations],
    }
    groups = {
        "/": header(jdss_system=json.dumps(described)),
        "observed_data": xr.Dataset(
            {"Y": (("time", "series"), system.table.to_numpy())},
            {"time": coordinate(system.table.index), "series": series},
        ),
        "posterior_means": xr.Dataset(
            {"covariance": (("time", "series", "other"), fit.covariance)},
            {"time": coordinate(fit.index), "series": series, "other": series},
        ),
    }
    for i, (draws, means, _, verdict) in enumerate(fit.equations):
        labels = {"time": coordinate(fit.index), "predictor": np.array(system.names(i), dtype=str)}
        chains, length = draws["beta"].shape[:2]
        # The draws follow in blocks, but for those of an equation that has no predictors.
        empty = {name: (dimensions(name, array), array) for name, array in draws.items() if not array.size}
        numbers = {"chain": np.arange(chains), "draw": np.arange(length)}
        groups[f"equation_{i}/posterior"] = xr.Dataset(empty, labels | numbers)
        groups[f"equation_{i}/posterior_means"] = xr.Dataset(
            {name: (("predictor", "time")[: mean.ndim], mean) for name, mean in means.items()}, labels
        )
        groups[f"equation_{i}/verdict"] = xr.Dataset({n: ("judged", a) for n, a in verdict._asdict().items()})
    with atomic(path) as draft:
        xr.DataTree.from_dict(groups).to_netcdf(draft, engine="h5netcdf")
        with h5netcdf.File(draft, "a") as file:
            for i, equation in enumerate(fit.equations):
                group = file[f"equation_{i}/posterior"]
                for name, array in equation.draws.items():
                    if array.size:
                        write_draws(group, name, dimensions(name, array), array)


def from_datatree(tree: xr.DataTree) -> CovarianceFit:
    """For `jdss.load`, which opens the file and words the errors."""
    described = json.loads(tree.attrs["jdss_system"])
    table = pd.DataFrame(
        tree["observed_data/Y"].to_numpy(), build_index(described["time"]), described["series"]
    )
    system = System(table, described["lags"], described["intercept"], tuple(described["notes"]))
    equations = tuple(_equation(tree, i, sweeps) for i, sweeps in enumerate(described["sweeps"]))
    covariance, (periods, count) = tree["posterior_means/covariance"].to_numpy(), system.Y.shape
    expected = [(*equations[0].draws["beta"].shape[:2], system.size(i), periods) for i in range(count)]
    if [e.draws["beta"].shape for e in equations] != expected or covariance.shape != (periods, count, count):
        raise ValueError("the draws do not match the data")
    kind = VarFit if system.lags else CovarianceFit
    return kind(system, from_plain(described["specification"]), equations, covariance, described["settings"])


def _equation(tree: xr.DataTree, i: int, sweeps: int) -> Equation:
    draws, means, verdict = (
        tree[f"equation_{i}/{group}"].to_dataset() for group in ("posterior", "posterior_means", "verdict")
    )
    return Equation(
        {
            str(name): read_draws(array.variable) if array.size else array.to_numpy()
            for name, array in draws.items()
        },
        {str(name): mean.to_numpy() for name, mean in means.items()},
        sweeps,
        Verdict(*(verdict[name].to_numpy() for name in Verdict._fields)),
    )

"""A fitted system as a netCDF file, with a group for each equation. docs/covariance.md is the reference."""

import json
import os
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jdss.data.system import System
from jdss.engine.convergence import Verdict
from jdss.models.regression import Prior
from jdss.results.covariance import CovarianceFit
from jdss.results.covariance_equation import Equation, own_exempt
from jdss.results.fit_base import dimensions
from jdss.results.storage_index import build_index, coordinate, describe_index
from jdss.results.storage_migrations import upgraded
from jdss.results.storage_netcdf import as_stored, header, read_draws, write
from jdss.results.storage_specs import from_plain, to_plain
from jdss.results.var import VarFit


def save(fit: CovarianceFit, path: str | os.PathLike[str]) -> None:
    system, series = fit.system, np.array(fit.system.series, dtype=object)
    described = {
        "specification": to_plain(fit.specification),
        "priors": to_plain(fit.priors),
        "settings": fit.settings,
        "lags": system.lags,
        "intercept": system.intercept,
        "notes": system.notes,
        "codes": system.codes,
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
        arrays = {name: (dimensions(name, array), array) for name, array in draws.items()}
        numbers = {"chain": np.arange(chains), "draw": np.arange(length)}
        groups[f"equation_{i}/posterior"] = as_stored(xr.Dataset(arrays, labels | numbers))
        groups[f"equation_{i}/posterior_means"] = xr.Dataset(
            {name: (("predictor", "time")[: mean.ndim], mean) for name, mean in means.items()}, labels
        )
        groups[f"equation_{i}/verdict"] = xr.Dataset({n: ("judged", a) for n, a in verdict._asdict().items()})
    write(xr.DataTree.from_dict(groups), path)


def from_datatree(tree: xr.DataTree, version: int) -> CovarianceFit:
    """For `jdss.load`, which opens the file and words the errors."""
    described = json.loads(tree.attrs["jdss_system"])
    table = pd.DataFrame(
        tree["observed_data/Y"].to_numpy(), build_index(described["time"]), described["series"]
    )
    notes, codes = tuple(described["notes"]), described.get("codes", {})
    system = System(table, described["lags"], described["intercept"], notes, codes)
    equations = tuple(_equation(tree, i, sweeps) for i, sweeps in enumerate(described["sweeps"]))
    covariance, (periods, count) = tree["posterior_means/covariance"].to_numpy(), system.Y.shape
    expected = [(*equations[0].draws["beta"].shape[:2], system.size(i), periods) for i in range(count)]
    if [e.draws["beta"].shape for e in equations] != expected or covariance.shape != (periods, count, count):
        raise ValueError("the draws do not match the data")
    kind = VarFit if system.lags else CovarianceFit
    specification = from_plain(described["specification"])
    priors = from_plain(described["priors"]) if version >= 3 else _older_priors(system, described, version)
    return kind(system, specification, equations, covariance, described["settings"], priors)


def _older_priors(system: System, described: dict[str, Any], version: int) -> tuple[Prior, ...]:
    """Each equation's, from the one specification that formats before 3 have."""
    shared, priors = described["specification"]["Specification"], []
    for i in range(len(system.series)):
        own = {"Specification": shared | {"exempt": own_exempt(system, shared["exempt"], i)}}
        priors.append(from_plain(upgraded(own, version, system.names(i), system.intercept)).prior)
    return tuple(priors)


def _equation(tree: xr.DataTree, i: int, sweeps: int) -> Equation:
    draws, means, verdict = (
        tree[f"equation_{i}/{group}"].to_dataset() for group in ("posterior", "posterior_means", "verdict")
    )
    return Equation(
        {str(name): read_draws(array) for name, array in draws.items()},
        {str(name): mean.to_numpy() for name, mean in means.items()},
        sweeps,
        Verdict(*(verdict[name].to_numpy() for name in Verdict._fields)),
    )

"""A fitted system as a netCDF file, with a group for each equation. docs/covariance.md is the reference."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jdss.core.plain import from_plain, to_plain
from jdss.engine.convergence import Verdict
from jdss.priors.interface import Prior
from jdss.results.base import labelled_draws
from jdss.results.index import build_index, coordinate, describe_index
from jdss.results.migrations import upgraded
from jdss.results.netcdf import as_stored, header, read_draws
from jdss.results.storage import ending_group, read_ending
from jdss.systems.data import System
from jdss.systems.equation import Equation, own_exempt
from jdss.systems.posterior import Posterior


def to_datatree(fit: Posterior) -> xr.DataTree:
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
    if (Z := system.exogenous) is not None:
        labels = {"time": coordinate(Z.index), "predictor": np.array(Z.columns, dtype=object)}
        groups["constant_data"] = xr.Dataset({"X": (list(labels), Z.to_numpy())}, labels)
    for i, (draws, means, _, verdict, ending) in enumerate(fit.equations):
        labels = {"time": coordinate(fit.index), "predictor": np.array(system.names(i), dtype=str)}
        groups[f"equation_{i}/posterior"] = as_stored(labelled_draws(draws, **labels).transpose(..., "time"))
        groups[f"equation_{i}/posterior_means"] = xr.Dataset(
            {name: (("predictor", "time")[: mean.ndim], mean) for name, mean in means.items()}, labels
        )
        groups[f"equation_{i}/verdict"] = xr.Dataset({n: ("judged", a) for n, a in verdict._asdict().items()})
        if ending:
            groups[f"equation_{i}/sampler_state"] = ending_group(ending)
    return xr.DataTree.from_dict(groups)


def read_system(tree: xr.DataTree, version: int) -> tuple:
    """The fields of a `Posterior`."""
    described = json.loads(tree.attrs["jdss_system"])
    table = pd.DataFrame(
        tree["observed_data/Y"].to_numpy(), build_index(described["time"]), described["series"]
    )
    notes, codes = tuple(described["notes"]), described.get("codes", {})
    Z = (
        tree["constant_data/X"].to_pandas().set_axis(table.index)
        if "constant_data" in tree.children
        else None
    )
    system = System(table, described["lags"], described["intercept"], notes, codes, Z)
    equations = tuple(_equation(tree, i, sweeps) for i, sweeps in enumerate(described["sweeps"]))
    covariance, (periods, count) = tree["posterior_means/covariance"].to_numpy(), system.Y.shape
    expected = [(*equations[0].draws["beta"].shape[:2], system.size(i), periods) for i in range(count)]
    if [e.draws["beta"].shape for e in equations] != expected or covariance.shape != (periods, count, count):
        raise ValueError("the draws do not match the data")
    specification = from_plain(described["specification"])
    priors = from_plain(described["priors"]) if version >= 3 else _older_priors(system, described, version)
    return system, specification, equations, covariance, described["settings"], priors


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
        read_ending(tree.children[f"equation_{i}"]),
    )

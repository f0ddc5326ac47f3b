"""One cell of a study: a simulated data set, and a fit of it."""

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from jdss.api.simulation import Simulation, simulate
from jdss.models.regression import Prior
from jdss.results.storage_specs import to_plain

Row = dict[str, Any]
GROUP = ["design", "periods", "predictors", "prior"]  # the columns that replications share
_VERSION = version("jdss")


@dataclass(frozen=True)
class Case:
    """What the replications of one design, size and prior share. `design` and `prior` are labels."""

    design: str
    prior: str
    source: str | Prior
    data: dict[str, Any]  # the other arguments of `jdss.simulate`
    options: dict[str, Any]  # those of `jdss.fit`
    level: float
    seed: int
    batch: int  # the replications that a GPU fits together


@dataclass(frozen=True)
class Cell:
    case: Case
    replication: int

    @property
    def seed(self) -> int:
        """Of the data and of the fit. It leaves out the prior, so that all priors meet the same data."""
        case = self.case
        place = [case.seed, case.design, case.data["periods"], case.data["predictors"], self.replication]
        return int(_digest(place)[:12], 16)

    @property
    def labels(self) -> Row:
        case = self.case
        group = case.design, case.data["periods"], case.data["predictors"], case.prior
        return dict(zip(GROUP, group, strict=True)) | {"replication": self.replication, "seed": self.seed}

    @property
    def settings(self) -> dict[str, Any]:
        """All that the result depends on, as plain data."""
        case = self.case
        given = {"source": case.source, "level": case.level, "version": _VERSION} | case.data | case.options
        return {name: to_plain(value) for name, value in given.items()} | {"seed": self.seed}

    @property
    def key(self) -> str:
        return _digest(self.settings)[:24]

    def simulate(self) -> Simulation:
        return simulate(self.case.source, seed=self.seed, **self.case.data)


def _digest(plain: Any) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()

"""One cell of a study: a simulated data set, and a fit of it."""

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from jdss.core.plain import to_plain
from jdss.studies.simulation import Simulation, simulate

Row = dict[str, Any]
GROUP = ["design", "periods", "predictors", "prior"]  # the columns that replications share
_VERSION = version("jdss")


@dataclass(frozen=True)
class Case:
    """What the replications of one design, size and prior share. `design` and `prior` are labels."""

    design: str
    prior: str
    source: Any  # a design's name, a prior, or the user's function
    data: dict[str, Any]  # the other arguments of `jdss.simulate`
    options: dict[str, Any]  # those of `jdss.fit`, or else the user's `rival` alone
    level: float
    seed: int
    batch: int  # the replications that a GPU fits together
    code: str  # a digest of any code of the user's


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
        plain = {name: "function" if callable(value) else to_plain(value) for name, value in given.items()}
        return plain | {"seed": self.seed} | ({"code": case.code} if case.code else {})

    @property
    def key(self) -> str:
        return _digest(self.settings)[:24]

    def simulate(self) -> Simulation:
        source, data = self.case.source, self.case.data
        if not callable(source):
            return simulate(source, seed=self.seed, **data)
        shape = data["periods"], data["predictors"]
        y, X, beta = source(self.seed, *shape)[:3]
        if np.shape(y) != shape[:1] or np.shape(X) != shape:
            raise ValueError(
                f"y and X must have the shapes {shape[:1]} and {shape}, not {np.shape(y)} and {np.shape(X)}"
            )
        beta = as_paths("beta", beta, shape)
        return Simulation.of(np.asarray(y, float), np.asarray(X, float), beta, beta != 0)


def as_paths(name: str, given: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A user's coefficients, time by predictor. One row stands for constants."""
    paths = np.asarray(given, float)
    if paths.shape not in (shape, shape[1:]) or not np.isfinite(paths).all():
        raise ValueError(
            f"{name} must be finite, of the shape {shape} or {shape[1:]}: got the shape {paths.shape}"
        )
    return np.broadcast_to(paths, shape)


def _digest(plain: Any) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()

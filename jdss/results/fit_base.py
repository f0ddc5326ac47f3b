"""What dynamic and static fits share."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jdss.data.columns import require_known
from jdss.data.design import Design
from jdss.data.export import atomic
from jdss.engine.chains import usable_cores
from jdss.engine.convergence import Verdict, judge

_BY_TIME = {"sigma2", "outlier_scale"}


@dataclass(frozen=True, eq=False, repr=False)
class BaseFit(ABC):
    """`Fit` describes the fields."""

    design: Design
    specification: Any
    draws: dict[str, np.ndarray]
    means: dict[str, np.ndarray]
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        vars(self)["specification"] = self.specification.resolved(self.design.names, self.design.intercept)

    @property
    def predictors(self) -> pd.Index:
        return pd.Index(self.design.names, name="predictor")

    @cached_property
    def posterior(self) -> xr.Dataset:
        """The stored draws: `beta` and `sigma2` in the user's units, and the prior's own parameters."""
        return self.labelled_draws(self.design.y.index, self.design.names).drop_vars("relevance")

    def labelled_draws(self, time: Any, predictor: Any) -> xr.Dataset:
        """Views of all of `draws`, with these labels."""
        chains, length = self.draws["beta"].shape[:2]
        variables = {name: (dimensions(name, array), array) for name, array in self.draws.items()}
        labels = {"chain": np.arange(chains), "draw": np.arange(length), "time": time, "predictor": predictor}
        used = {dimension for names, _ in variables.values() for dimension in names}
        labels = {name: values for name, values in labels.items() if name in used}
        dataset = xr.Dataset(variables, {name: (name, values) for name, values in labels.items()})
        return dataset.transpose(*labels)

    @cached_property
    def verdict(self) -> Verdict:
        beta = self.draws["beta"]
        return judge(self.draws | {"beta": beta.reshape(*beta.shape[:3], -1)}, usable_cores())

    @property
    def converged(self) -> bool:
        """Whether the chains pass the test of docs/fitting.md."""
        return self.verdict.converged

    @property
    def unconverged(self) -> list[str]:
        """The predictors that fail that test, and "noise variance" if it does."""
        return np.array([*self.design.names, "noise variance"])[~self.verdict.passed].tolist()

    def report(self, path: str | os.PathLike[str], level: float = 0.9) -> None:
        """Write a self-contained HTML report."""
        page = self._page(level)
        with atomic(path) as draft:
            draft.write_text(page, encoding="utf-8")

    def to_datatree(self) -> xr.DataTree:
        """The draws and the data in ArviZ's layout. See docs/file-format.md."""
        from jdss.results.storage import to_datatree

        return to_datatree(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a netCDF file that `jdss.load` and ArviZ read. It is either complete or absent."""
        from jdss.results.storage import save

        save(self, path)

    @abstractmethod
    def _page(self, level: float) -> str: ...

    def _position(self, predictor: Any) -> int:
        require_known([str(predictor)], self.design.names)
        return self.design.names.index(str(predictor))


def dimensions(name: str, array: np.ndarray) -> tuple[str, ...]:
    """Of one of `Fit.draws`."""
    return ("chain", "draw", *(("time",) if name in _BY_TIME else ("predictor", "time")))[: array.ndim]

"""A backtest's checked options, and the forecasters that it can run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from jdss.backtests.benchmarks import ALL, POOL, SAMPLED, SIMPLE, USUAL, autoregression, own_lags, pool
from jdss.backtests.model import Outcome, Refitter
from jdss.backtests.windows import Origins, Window
from jdss.core.checks import named_option, require_count
from jdss.core.warnings import ConvergenceWarning, warn
from jdss.data.columns import quoted, row_name, spans
from jdss.data.design import INTERCEPT
from jdss.data.frames import as_pandas
from jdss.engine.chains import check_chains, usable_cores
from jdss.engine.devices import choose_devices
from jdss.engine.padding import rounded
from jdss.engine.progress import progress_bar
from jdss.engine.run import Schedule
from jdss.options import BacktestOptions, Layout, Length, ModelOptions, only, takes
from jdss.regression.api import specify
from jdss.regression.model import MOST_PERIODS, Specification, check_size, is_binary
from jdss.results.decisions import tails
from jdss.results.laws import describe, score

Forecaster = Callable[[Window], Outcome]
# Inclusion is not the main output, so convergence alone ends nearly every run. After an event such as 2020,
# every later origin can reach the cap, so it is lower than a fit's.
at_each_origin = takes(BacktestOptions, precision=0.1, max_draws=4000)


class Settings:
    """What every kind of backtest has."""

    index: pd.Index
    notes: list[str]

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.schedule, self._model = Schedule(**only(Length, options)), only(ModelOptions, options)
        self.seed, self.progress = require_count("seed", options["seed"], 0), options["progress"]
        self.devices = choose_devices(options["device"], self.schedule.chains, usable_cores())

    def changed(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        if unknown := [name for name in changes if name not in self._model]:
            raise ValueError(f"models may differ only in {', '.join(self._model)}, not in {quoted(unknown)}")
        return {**self._model, **changes}

    def refitter(
        self,
        specification: Specification,
        names: Sequence[str],
        intercept: bool,
        periods: int,
        cells: int = 0,
    ) -> Refitter:
        check_size(periods, len(names))
        check_chains(self.schedule.chains, periods * len(names))
        return Refitter(
            specification, names, intercept, periods, cells, self.schedule, self.seed, self.devices
        )

    def table(self, name: str, rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
        table = pd.DataFrame(rows, self.index)
        table.attrs["notes"] = list(self.notes)
        if not table["converged"].all():
            where = spans(table.index, ~table["converged"].to_numpy())
            length = "draws" if self.schedule.draws else "max_draws"
            warn(
                f"{name}: not converged for {where}: raise {length}, or fit there to see why",
                ConvergenceWarning,
            )
        return table


class Exercise(Settings):
    """Of one regression."""

    def __init__(
        self, y: Any, X: Any, window: int | None, since: Any, level: float, options: Mapping[str, Any]
    ) -> None:
        super().__init__(options)
        self.tails, self._family = tails(level), options["family"]
        self._binary = Specification.of(family=self._family).binary
        self.origins = Origins(
            y, as_pandas(X), options["start"], window, only(Layout, options) | {"start": since}
        )
        self.index, self.notes, self.horizon = (
            self.origins.actual.index,
            self.origins.notes,
            self.origins.horizon,
        )
        self.response, self.units = str(self.origins.actual.name), self.origins.design.units
        self.usual = ("base-rate",) if self._binary else USUAL
        self.known = ("base-rate", POOL) if self._binary else ALL
        self._outcomes: dict[str, list[Outcome]] = {}
        if self._binary and not is_binary(self.origins.actual.to_numpy()):
            raise ValueError("a probit needs a response of zeros and ones")

    def model(self, changes: Mapping[str, Any]) -> Refitter:
        design, origins = self.origins.design, self.origins
        specification = specify(design, self.changed(changes) | {"family": self._family})
        return self.refitter(specification, design.names, design.intercept, origins.periods, origins.cells)

    def benchmark(self, name: str, ar_lags: int) -> Forecaster | None:
        """None is the pool."""
        if name not in self.known:
            raise ValueError(f"a benchmark must be one of {', '.join(self.known)}, not {name!r}")
        if name == POOL:
            return None
        if name in SAMPLED:
            specification, lags = SAMPLED[name]
            room = min(rounded(self.origins.periods), MOST_PERIODS)  # similar samples share a program
            refitter = self.refitter(specification, [INTERCEPT, *lags], True, room)
            return lambda window: refitter(own_lags(window, len(lags)))
        simple = SIMPLE | {"autoregression": partial(autoregression, order=ar_lags)}
        forecaster: Forecaster = named_option("benchmark", name, simple)
        # These cost nothing, so a window that they refuse is found before any sampling.
        for position, window in enumerate(self.origins):
            try:
                forecaster(window)
            except ValueError as error:
                where = row_name(self.index, position)
                raise ValueError(
                    f"{error} before {where}: start later, or leave that benchmark out"
                ) from None
        return forecaster

    def scores(self, name: str, forecaster: Forecaster | None) -> pd.DataFrame:
        """The pool is of the forecasters that have been scored before it."""
        if forecaster is None:
            lags = np.searchsorted(
                self.origins.targets, np.subtract(self.origins.targets, self.horizon), "right"
            )
            return self.scored(name, pool([*self._outcomes.values()], self.origins.actual.to_numpy(), lags))
        outcomes = self._outcomes[name] = []
        with progress_bar(self.progress) as report:
            for window in self.origins:
                outcomes.append(forecaster(window))
                report(name, 1, len(self.index))
        return self.scored(name, outcomes)

    def scored(self, name: str, outcomes: Sequence[Outcome]) -> pd.DataFrame:
        rows = (
            {"actual": y}
            | describe(law, self.tails)
            | score(law, y)
            | {"converged": converged, "sweeps": sweeps}
            for (law, converged, sweeps), y in zip(outcomes, self.origins.actual, strict=True)
        )
        return self.table(name, rows)

"""Backtests of several series together, by the joint density of each next period."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jdss.backtests.exercise import Settings
from jdss.backtests.joint_benchmarks import BENCHMARKS
from jdss.backtests.windows import Window, wanted_rows
from jdss.core.checks import about, named_option, require_count
from jdss.data.columns import row_name
from jdss.data.dates import dates_of
from jdss.data.lags import LONGEST_LAG
from jdss.data.units import NO_UNITS
from jdss.engine.progress import progress_bar
from jdss.noise.spec import RobustErrors
from jdss.options import BacktestOptions, Posing, Sample, defaults, only
from jdss.systems.api import lay_out, specify
from jdss.systems.data import System, check_equations
from jdss.systems.equation import own_specification

Rows = Callable[[str], list[dict[str, Any]]]  # from a name for the progress bar


class JointExercise(Settings):
    """The equations are independent, so the joint log score is the sum of theirs."""

    horizon, units = 1, NO_UNITS

    def __init__(
        self, Y: Any, X: Any, kind: str, window: int | None, since: Any, options: Mapping[str, Any]
    ) -> None:
        super().__init__(options)
        is_var, usual = (
            named_option("system", kind, {"var": True, "covariance": False}),
            defaults(BacktestOptions),
        )
        foreign = (defaults(Posing).keys() - defaults(Sample).keys() - self._model.keys()) - (
            {"lags"} if is_var else set()
        )
        for name in sorted(foreign):
            if options[name] != usual[name] and (name, options[name]) != ("horizon", 1):
                raise ValueError(f"the backtest of a {kind} takes no {name}")
        if X is not None and not is_var:
            raise ValueError("the backtest of a covariance takes one table of series, and no X")
        lags = (
            require_count("lags", 1 if options["lags"] is None else options["lags"], 1, LONGEST_LAG) * is_var
        )
        if options["missing"] not in ("estimate", "refuse", "skip"):
            raise ValueError("to trim or drop would look ahead, so missing must be 'refuse' or 'skip'")
        missing = "refuse" if options["missing"] == "estimate" else options["missing"]
        whole = lay_out(Y, lags, X, **only(Sample, options) | {"start": since, "missing": missing})
        dates = dates_of(whole.table.index)
        self._targets = wanted_rows(whole.table.index if dates is None else dates, options["start"], None)
        self._whole, self._window = whole, window and require_count("window", window, 3)
        self.index, self.notes = whole.table.index[self._targets], list(whole.notes)
        self.response = ", ".join(whole.series)
        self.usual = self.known = ("least-squares", "minnesota") if is_var else ("ewma", "least-squares")
        with about(f"before {row_name(self.index, 0)}"):
            if self._targets[0] < lags + 3:
                raise ValueError("there are too few periods to fit: start later")
            check_equations(next(self._origins())[0])

    def model(self, changes: Mapping[str, Any]) -> Rows:
        whole, specification = self._whole, specify(self._whole, self.changed(changes))
        if not whole.size(0):
            raise ValueError("the backtest of a covariance needs the intercept")
        if isinstance(specification.errors, RobustErrors):  # as in a system's own fit
            specification = replace(specification, errors=replace(specification.errors, correlated=0.0))
        periods = max(len(system.Y) for system, _ in self._origins())
        refitters = [
            self.refitter(
                own_specification(whole, specification, i), whole.names(i), whole.intercept, periods
            )
            for i in range(len(whole.series))
        ]

        def rows(name: str) -> list[dict[str, Any]]:
            table = [{"log_score": 0.0, "converged": True, "sweeps": 0} for _ in self._targets]
            with progress_bar(self.progress) as report:
                for i, series in enumerate(whole.series):
                    refitter, size = refitters.pop(0), whole.size(i)
                    for total, (system, row) in zip(table, self._origins(), strict=True):
                        own = np.nan
                        if not np.isnan(row).any():
                            law, converged, sweeps = refitter(Window(*system.regression(i), row[:size], 1))
                            own = law.log_density(row[size])
                            total |= {
                                "converged": total["converged"] and converged,
                                "sweeps": max(total["sweeps"], sweeps),
                            }
                        total |= {"log_score": total["log_score"] + own, f"log_score_{series}": own}
                        report(name, 1, len(table) * len(whole.series))
            return table

        return rows

    def benchmark(self, name: str, ar_lags: int) -> Rows:
        if name not in self.known:
            raise ValueError(f"a benchmark must be one of {', '.join(self.known)}, not {name!r}")
        with about(name):
            scores = [
                np.nan if np.isnan(row).any() else BENCHMARKS[name](system, row)
                for system, row in self._origins()
            ]
        return lambda _: [{"log_score": score, "converged": True, "sweeps": 0} for score in scores]

    def scores(self, name: str, forecaster: Rows) -> pd.DataFrame:
        return self.table(name, forecaster(name))

    def _origins(self) -> Iterator[tuple[System, np.ndarray]]:
        """The data before each target, and the target's row as those data lay it out."""
        whole = self._whole
        for target in self._targets:
            first = max(0, target - whole.lags - (self._window or target))
            system, last = whole.between(first, target), whole.between(target - whole.lags, target + 1)
            yield system, system.layout(last.table.to_numpy(), last.Z)[0]

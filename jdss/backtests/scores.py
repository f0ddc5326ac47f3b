"""Several models' backtests, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads scipy.stats, which is slow to import, on first use

from jdss.data.columns import quoted, row_name
from jdss.data.dates import dates_of
from jdss.data.periods import between
from jdss.data.units import NO_UNITS, Units

# The sign makes each score a gain.
_TESTED = {"log_score": 1, "crps": -1, "squared_error": -1}
_FEWEST_TESTED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """What a `Comparison` knows by itself."""

    scores: dict[str, pd.DataFrame]
    response: str
    horizon: int
    level: float
    baseline: str
    notes: tuple[str, ...]
    units: Units = NO_UNITS

    def table(self, baseline: str | None = None, start: Any = None, end: Any = None) -> pd.DataFrame:
        """A row for each model, the highest log score first.

        `log_score` is a sum, `crps` a mean, and `coverage` and `converged` are shares of the periods. The
        `dm_` columns are Diebold-Mariano statistics, positive where the model beats the baseline, and the
        `p_` columns are their two-sided p-values. They are NaN for the baseline, and with too few periods.
        `log_bayes_factor` is the log score less the baseline's; beyond one period ahead it is NaN. A probit
        also has its `brier` score, and a system has log scores alone.
        """
        scores = self.scored(start, end)
        reference, rows = scores[self.named(baseline)], {}
        for name, own in scores.items():
            rows[name] = {"periods": len(own), "log_score": own["log_score"].sum()}
            if "actual" in own:
                rows[name] |= {
                    "crps": own["crps"].mean(),
                    "rmse": np.sqrt(own["squared_error"].mean()),
                    "coverage": own["actual"].between(own["lower"], own["upper"]).mean(),
                }
            rows[name] |= {column: own[column].mean() for column in ("converged", "brier") if column in own}
            for column, sign in (tested for tested in _TESTED.items() if tested[0] in own):
                test = diebold_mariano(sign * (own[column] - reference[column]).to_numpy(), self.horizon)
                rows[name] |= {f"dm_{column}": test[0], f"p_{column}": test[1]}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
        gain = table["log_score"] - reference["log_score"].sum()
        table["log_bayes_factor"] = gain if self.horizon == 1 else np.nan
        return table.sort_values("log_score", ascending=False, kind="stable")

    def to_frame(self) -> pd.DataFrame:
        """All the scores, with a row for each model and period."""
        return pd.concat(self.scores, names=["model", "time"]).reset_index()

    def scored(self, start: Any = None, end: Any = None) -> dict[str, pd.DataFrame]:
        """`scores` from `start` to `end`, without the periods whose response is missing."""
        actual = self.scores[self.baseline]["log_score"]
        dates = dates_of(actual.index)
        kept = between(actual.index if dates is None else dates, start, end) & actual.notna().to_numpy()
        if not kept.any():
            raise ValueError(
                f"{self.response!r} is missing in every period from start={start!r} to end={end!r}"
            )
        return {name: table[kept] for name, table in self.scores.items()}

    def named(self, baseline: str | None) -> str:
        """The baseline to use."""
        return self.baseline if baseline is None else require_model(baseline, list(self.scores))

    def __repr__(self) -> str:
        index = self.scores[self.baseline].index
        return f"<Comparison of {quoted(self.scores)}: {row_name(index, 0)} to {row_name(index, -1)}>"


def require_model(baseline: str, models: list[str]) -> str:
    if baseline not in models:
        raise ValueError(f"baseline must be one of {quoted(models)}, not {baseline!r}")
    return baseline


def diebold_mariano(gain: np.ndarray, horizon: int) -> tuple[float, float]:
    """The statistic and two-sided p-value for a mean gain of zero, or NaN if there is nothing to test.

    The gain's variance is estimated from its slowest cosine waves, and the reference is a t distribution with
    a degree of freedom for each. Overlapping forecasts damp the faster waves, as a moving sum of `horizon`
    terms does, so each is first divided by that damping.
    """
    n = len(gain)
    if n < max(_FEWEST_TESTED, 2 * horizon) or np.ptp(gain) == 0:
        return np.nan, np.nan
    waves = int(min(np.cbrt(n * n), n / (2 * horizon)))
    cycles = np.arange(1, waves + 1) / (2 * n)  # in one period
    level, *slowest = scipy.fft.dct(gain, norm="ortho")[: waves + 1]
    statistic = level / np.sqrt(np.mean((slowest * np.sinc(cycles) / np.sinc(horizon * cycles)) ** 2))
    return statistic, 2 * scipy.stats.t.sf(abs(statistic), waves)

"""Origins that are served by an earlier fit's weighted draws, against refits and the Kalman filter."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import jdss
from jdss.backtests import reweighting

_u, _v, _noise = np.random.default_rng(5).normal(size=(3, 64))
TABLE = pd.DataFrame({"y": 1 + 2 * _u + signal.lfilter([0.5], [1, -0.8], _noise), "u": _u, "v": _v})
TABLE.loc[56, "y"] = np.nan
EFFECTIVE = 100  # draws, which the convergence test asks of both sides
pytestmark = pytest.mark.xdist_group("real time")


def tracked(table=TABLE, **options):
    return jdss.track("y", table, start=50, progress=False, **options)


@pytest.fixture(scope="module")
def track():
    return tracked()


def test_they_agree_with_refits(track, monkeypatch):
    monkeypatch.setattr(reweighting, "MOST_PERIODS", 0)
    refits, margin = tracked(seed=1), 4 * np.sqrt(2 / EFFECTIVE)
    assert (refits.scores["sweeps"] > 0).all() and 1 < (track.scores["sweeps"] > 0).sum() <= 5
    assert refits.final.iloc[-1].tolist() == refits.coef.iloc[-1].tolist()
    assert track.converged.all() and track.scores["converged"].all()
    assert (np.abs(track.coef - refits.coef) < margin * refits.quantiles.std(1)).all(axis=None)
    spread = np.sqrt(refits.relevance * (1 - refits.relevance) + 1 / EFFECTIVE)
    assert (np.abs(track.relevance - refits.relevance) < margin * spread).all(axis=None)
    # Most of a forecast's spread is the noise's, which has no Monte Carlo error of its own.
    ends, width = ["lower", "upper"], refits.scores["upper"] - refits.scores["lower"]
    assert (np.abs(track.scores[ends] - refits.scores[ends]).max(axis=1) < margin * width / 4).all()


@pytest.mark.slow
def test_later_data_change_no_earlier_row(track):
    shorter = tracked(TABLE.iloc[:58])
    assert shorter.coef.equals(track.coef.iloc[:8]) and shorter.scores.equals(track.scores.iloc[:8])
    assert jdss.backtest("y", TABLE, start=50, progress=False).equals(track.scores)


@pytest.mark.parametrize(("column", "change"), [("y", 25), ("v", 25)])
@pytest.mark.slow
def test_a_wild_value_calls_for_a_refit(track, column, change):
    table = TABLE.copy()
    table.loc[51, column] += change
    assert track.scores["sweeps"][52] == 0 < tracked(table).scores["sweeps"][52]


def test_a_fixed_length_or_a_rolling_window_is_always_refitted():
    for options in {"draws": 100}, {"window": 60}:
        assert (jdss.backtest("y", TABLE, start=61, progress=False, **options)["sweeps"] > 0).all()


@pytest.mark.slow
class TestWithEverythingFixed:
    PERSISTENCE, SLAB, NOISE, HORIZON = 0.98, 1.5, 2.0, 2

    def departures(self):
        """From the Kalman filter, in standard errors: of the coefficient, and of the forecast's quantile."""
        y, X = TABLE["y"], TABLE[["u"]]
        model = {
            "prior": jdss.SpikeSlab("ssvs", self.SLAB, persistence=self.PERSISTENCE, static=0),
            "volatility": jdss.ConstantVolatility(self.NOISE),
            "errors": "normal",
        }
        plain = {"intercept": False, "standardize": False, "exempt": "u_lag2", "progress": False}
        track = jdss.track(y, X, start=50, horizon=self.HORIZON, **model | plain)
        assert (track.scores["sweeps"] == 0).mean() > 0.5
        x, mean, variance, rows = X["u"].shift(self.HORIZON), 0.0, self.SLAB, {}
        for t in y.index[self.HORIZON :]:
            gain = 0.0 if np.isnan(y[t]) else variance * x[t] / (x[t] ** 2 * variance + self.NOISE)
            mean, variance = mean + gain * np.nan_to_num(y[t] - x[t] * mean), variance * (1 - gain * x[t])
            rows[t] = mean, variance
            mean, variance = self.later(mean, variance, 1)
        mean, variance = pd.DataFrame(rows).to_numpy()
        ahead, doubt = (
            a[-14 - self.HORIZON : -self.HORIZON] for a in self.later(mean, variance, self.HORIZON)
        )
        upper = stats.norm.ppf(0.95, x[50:] * ahead, np.sqrt(x[50:] ** 2 * doubt + self.NOISE))
        errors = (
            (track.coef["u_lag2"] - mean[-14:]) / np.sqrt(variance[-14:]),
            (track.scores["upper"] - upper) / (np.abs(x[50:]) * np.sqrt(doubt)),
        )
        return np.abs(errors).max() * np.sqrt(EFFECTIVE)

    def later(self, mean, variance, steps):
        kept = self.PERSISTENCE**steps
        return kept * mean, kept**2 * variance + (1 - kept**2) * self.SLAB

    def test_they_are_the_kalman_filter(self):
        assert self.departures() < 4

    def test_but_not_without_their_weights(self, monkeypatch):
        exact = reweighting.Weighted
        monkeypatch.setattr(
            reweighting, "Weighted", lambda *a: exact(*a[:2], np.full_like(a[2], a[2].mean()))
        )
        assert self.departures() > 4

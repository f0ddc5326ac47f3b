"""Results say what a series is once its FRED code has transformed it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_fit import made_up_fit

import jdss
from jdss.data.design import build_design
from jdss.regression.report import findings, render_report
from jdss.systems.data import build_system


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path, rng = tmp_path_factory.mktemp("fred") / "fred.csv", np.random.default_rng(0)
    levels = np.exp(0.01 * rng.normal(1, size=(62, 3)).cumsum(0))
    quarters = pd.period_range("1989Q3", periods=62, freq="Q", name="date")
    pd.DataFrame(levels, quarters, ["PRICE", "UNRATE", "LEVEL"]).to_csv(path)
    return jdss.read_table(path, codes={"PRICE": 5, "UNRATE": 2, "LEVEL": 1})


def test_the_report_names_the_transformation_and_gives_rates_in_percent(table, tmp_path):
    fit = replace(made_up_fit(names=["a", "b"]), design=build_design("PRICE", table, lags=1))
    fit.save(tmp_path / "fit.nc")
    fit, effect = jdss.load(tmp_path / "fit.nc"), 200 * table["UNRATE"][:-1].std()
    assert fit.coef.columns.tolist() == ["intercept", "UNRATE_lag1", "LEVEL_lag1"]
    change, level = findings(fit)
    assert change.startswith("UNRATE_lag1 (change) matters") and level.startswith("LEVEL_lag1 matters")
    assert (
        f"PRICE (log growth) is higher by {effect:.2f} percentage points a quarter ({4 * effect:.2f} at"
        in change
    )
    vars(fit)["_errors"] = made_up_fit()._errors[:, np.arange(60) - 1]
    assert "<title>What explains PRICE (log growth)" in render_report(fit)
    assert "UNRATE_lag1 (change)" in [axes.get_title("left") for axes in fit.plot().axes]
    assert fit.plot("fitted").axes[0].yaxis.get_major_formatter()(0.005) == "0.5%"


def test_static_fits_forecasts_backtests_and_systems_carry_it(table):
    fit = jdss.fit_static(table["PRICE"], table[["UNRATE"]], lags=1, prior="conjugate")
    assert fit.forecast().plot().axes[0].get_title("left") == "Forecast of PRICE (log growth)"
    comparison = jdss.compare("UNRATE", table, priors=[], benchmarks="random-walk", progress=False)
    assert "UNRATE is fitted as its change." in comparison.notes
    assert build_system(table, lags=1).design(1).units.label("PRICE_lag1") == "PRICE_lag1 (log growth)"


def test_a_column_that_was_rescaled_after_reading_loses_its_label(table):
    units = build_design("PRICE", table.assign(PRICE=400 * table["PRICE"])["1995":]).units
    assert units.codes == {"UNRATE": 2}

import os
from pathlib import Path

import numpy as np
import pytest

from jdss.data.design import build_design
from jdss.data.read.tables import read_table

ROOT = Path(__file__).parents[2]
DOWNLOADS = Path(os.environ.get("JDSS_DOWNLOADS", ROOT / "downloads"))
downloaded = pytest.mark.skipif(
    not DOWNLOADS.is_dir(), reason="set JDSS_DOWNLOADS to a folder of FRED and Fama-French downloads"
)


def test_the_example_table_agrees_with_its_source():
    source = pytest.importorskip("statsmodels.datasets.macrodata").load_pandas().data
    table = read_table(ROOT / "data" / "us-macro.csv")
    np.testing.assert_allclose(table["inflation"], source["infl"][1:], atol=0.006)
    assert build_design("inflation", table, lags=1).X.shape == (201, 10)


@downloaded
@pytest.mark.parametrize(
    ("name", "shape", "first"),
    [
        ("inflation.csv", (239, 26), "1965Q2"),
        ("fred-qd-2026-02.csv", (266, 245), "1959Q3"),
        ("fred-md-2026-02.csv", (803, 126), "1959-03"),
        ("fred-dgs10.csv", (15999, 1), "1962-01-02"),
        ("french-5-factors.csv", (749, 6), "1963-07"),
        ("french-49-industries.csv", (1196, 49), "1926-07"),
    ],
)
def test_downloads_are_read_as_numbers(name, shape, first):
    table = read_table(DOWNLOADS / name)
    assert (table.shape, table.index.astype(str)[0]) == (shape, first)
    assert set(table.dtypes) == {np.dtype(float)}
    assert not table.eq(-99.99).to_numpy().any()


@downloaded
def test_fred_qd_inflation_on_every_complete_series():
    table = read_table(DOWNLOADS / "fred-qd-2026-02.csv")
    design = build_design("GDPCTPI", table, lags=1, missing="drop")
    complete = table.drop(columns="GDPCTPI").iloc[:-1].dropna(axis=1)
    np.testing.assert_array_equal(design.X, complete)
    assert {"CPIAUCSL_lag1", "S&P 500_lag1"} <= set(design.X.columns)

"""`jdss forecast` and `jdss backtest`."""

import numpy as np
import pandas as pd
import pytest
from forecast_cases import PERIODS, SHORT, example

import jdss
from jdss.cli.main import main

Y, X = example(PERIODS + 2)
TABLE = X.assign(y=Y)
QUICK = ["--chains", "2", "--warmup", "20", "--draws", "30"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    TABLE.to_csv("table.csv")


@pytest.mark.parametrize("rows", [1, 2])
def test_forecast_scores_new_rows(rows, tmp_path):
    fit = jdss.fit("y", TABLE[:PERIODS], **SHORT)
    fit.save("fit.nc")
    new = TABLE[PERIODS : PERIODS + rows]
    new.to_csv("new.csv")
    assert main(["forecast", "fit.nc", "--new", "new.csv", "--level", "0.5"]) == 0
    written, forecast = pd.read_csv("forecast.csv"), fit.forecast(new)
    assert written["time"].tolist() == ["2000Q1", "2000Q2"][:rows]
    np.testing.assert_allclose(written["lower"], forecast.interval(0.5)[0])
    np.testing.assert_allclose(written["log_score"], forecast.log_score(Y))
    assert (tmp_path / "forecast.png").read_bytes().startswith(b"\x89PNG")


def test_forecast_iterates_own_lags():
    jdss.fit(Y, own_lags=2, **SHORT).save("fit.nc")
    assert main(["forecast", "fit.nc", "--steps", "3", "--out", "ahead"]) == 0
    assert pd.read_csv("ahead/forecast.csv")["time"].tolist() == ["2000Q3", "2000Q4", "2001Q1"]


@pytest.mark.slow
def test_backtest_goes_from_a_file_to_scores(tmp_path, capsys):
    arguments = ["--y", "y", "--lags", "1", "--start", "1999Q1", "--priors", "nmig,ssvs", *QUICK]
    assert main(["backtest", "table.csv", *arguments]) == 0
    names = {path.name for path in (tmp_path / "results").iterdir()}
    assert names == {".jdss-outputs", "scores.csv", "comparison.csv", "log-score.png", "backtest.html"}
    scores = pd.read_csv("results/scores.csv", index_col="model")
    expected = jdss.backtest(Y, X, lags=1, start="1999Q1", prior="ssvs", **SHORT)
    np.testing.assert_allclose(scores.loc["ssvs", "log_score"], expected["log_score"])
    assert scores.loc["ssvs", "time"].tolist() == expected.index.astype(str).tolist()
    assert len(pd.read_csv("results/comparison.csv")) == 5
    assert "local-level" in capsys.readouterr().out


def test_backtest_reads_a_configuration(tmp_path):
    settings = 'data = "table.csv"\ny = "y"\nstart = -2\nwindow = 40\nbenchmarks = "none"\n'
    (tmp_path / "run.toml").write_text(settings)
    assert main(["backtest", "run.toml", *QUICK]) == 0
    assert pd.read_csv("results/scores.csv")["model"].tolist() == ["two-part", "two-part"]


def test_bad_input_is_one_line_and_leaves_no_output(tmp_path, capsys):
    assert main(["backtest", "table.csv", "--y", "y", "--start", "2050Q1"]) == 2
    error = capsys.readouterr().err
    assert "2050Q1" in error and error.count("\n") == 1
    assert not list(tmp_path.glob("results/*"))


@pytest.mark.parametrize(("flags", "code"), [(["--codes", "y=5"], 5), (["--no-transform"], 1)])
def test_a_fred_file_is_scored_by_the_codes_of_the_fit(flags, code, tmp_path):
    header, *rows = TABLE.to_csv().splitlines()
    (tmp_path / "fred.csv").write_text("\n".join([header, "transform,1,2,6", *rows]))
    assert main(["static", "fred.csv", "--y", "y", "--end", "1999Q4", "--prior", "conjugate", *flags]) == 0
    assert main(["forecast", "results/fit.nc", "--new", "fred.csv"]) == 0
    expected = np.log(Y).diff() if code == 5 else Y
    np.testing.assert_allclose(pd.read_csv("results/forecast.csv")["actual"], expected[PERIODS:])


def test_printed_bands_keep_their_width_far_from_zero(capsys):
    jdss.fit_static(Y + 1e9, prior="conjugate").save("fit.nc")
    assert main(["forecast", "fit.nc"]) == main(["decide", "fit.nc", "intercept"]) == 0
    printed, written = capsys.readouterr().out, pd.read_csv("forecast.csv").iloc[0]
    assert f"{written['lower']:.0f} {written['upper']:.0f}" in " ".join(printed.split())
    low, high = map(float, printed.partition("equal-tailed: ")[2].split()[:3:2])
    assert 5 < high - low < 30

"""`jdss fit` and `jdss report`, from a file to results."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jdss
from jdss.cli.main import main

ROOT = Path(__file__).parents[2]
MACRO = ROOT / "data" / "us-macro.csv"
SHORT = ["--chains", "2", "--warmup", "30", "--draws", "30"]
LAGGED = ["--lags", "1", "--own-lags", "2"]
OUTPUTS = [".jdss-outputs", "coefficients.csv", "fit.nc", "report.html"]


def run(*arguments):
    return main([str(argument) for argument in arguments])


def in_new_process(*arguments, check="pass", env=None):
    code = f"import sys; from jdss.cli.main import main; status = main(); {check}; sys.exit(status)"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=env, check=True)


def test_a_table_gives_the_three_outputs_and_the_result_of_the_api(tmp_path, capsys):
    assert run("fit", MACRO, "--y", "inflation", *LAGGED, *SHORT, "--level", 0.8, "--out", tmp_path) == 0
    assert sorted(os.listdir(tmp_path)) == OUTPUTS
    printed = capsys.readouterr()
    assert "note: The lags use up 1959Q2 to 1959Q3." in printed.err
    assert printed.err.count("warning: not converged") == 1
    assert str(tmp_path) in printed.out

    fit = jdss.fit("inflation", jdss.read_table(MACRO), lags=1, own_lags=2, chains=2, warmup=30, draws=30)
    written = pd.read_csv(tmp_path / "coefficients.csv")
    pd.testing.assert_frame_equal(written, fit.to_frame(0.8).astype({"time": str}), check_dtype=False)
    assert jdss.load(tmp_path / "fit.nc").posterior.identical(fit.posterior)

    report = (tmp_path / "report.html").read_bytes()
    (tmp_path / "report.html").unlink()
    assert run("report", tmp_path / "fit.nc") == 0
    assert (tmp_path / "report.html").read_bytes() == report
    assert run("report", tmp_path / "fit.nc", "--level", 0.9, "--out", tmp_path / "new" / "wide.html") == 0
    assert (tmp_path / "new" / "wide.html").read_bytes() != report


@pytest.mark.xdist_group("200 by 13, stochastic")
def test_the_example_configuration_runs_from_any_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run("fit", ROOT / "configs" / "inflation.toml", "--warmup", 20, "--max-draws", 16) == 0
    assert capsys.readouterr().err.count("warning: not converged") == 1
    assert sorted(os.listdir("results")) == OUTPUTS
    assert jdss.load("results/fit.nc").coef.columns[:3].tolist() == [
        "intercept",
        "inflation_lag1",
        "inflation_lag2",
    ]


def test_names_stay_text_and_dropped_series_are_reported(tmp_path, capsys):
    names = {"inflation": "<b>", "gdp_growth": "=SUM(A1)", "unemployment": "S&P 500, 物価"}
    table = pd.read_csv(MACRO).rename(columns=names).assign(late=[np.nan] * 50 + list(range(152)))
    table.to_csv(tmp_path / "odd.csv", index=False, sep=";", decimal=",")
    options = ["--y", "<b>", "--missing", "drop", "--exempt", "S&P 500, 物価", *LAGGED, *SHORT]
    assert run("fit", tmp_path / "odd.csv", *options, "--out", tmp_path) == 0
    assert "'late" in capsys.readouterr().err
    inclusion = pd.read_csv(tmp_path / "coefficients.csv").groupby("predictor")["inclusion"].mean()
    assert "'=SUM(A1)_lag1" in inclusion
    assert inclusion["S&P 500, 物価_lag1"] == pytest.approx(1)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert "What explains &lt;b&gt;" in page
    assert "&#39;late" in page


@pytest.fixture
def no_sampling(monkeypatch):
    monkeypatch.setattr("jdss.results.sampling.start_chains", lambda *a, **k: pytest.fail("sampling began"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit"], "Missing argument"),
        (["fitt"], "No such command"),
        (["fit", MACRO], "--y NAME"),
        (["fit", "absent.csv", "--y", "a"], "absent.csv: cannot open"),
        (["fit", "absent.toml"], "absent.toml: No such file"),
        (["fit", MACRO, "--y", "Inflation"], "did you mean 'inflation'"),
        (["fit", MACRO, "--y", "inflation ~ (a"], "cannot read the formula"),
        (["fit", MACRO, "--y", "inflation", "--drawz", 9], "--drawz"),
        (["fit", MACRO, "--y", "inflation", "--draws", "many"], "--draws"),
        (["fit", MACRO, "--y", "inflation", "--draws", 0], "draws must be"),
        (["fit", MACRO, "--y", "inflation", "--lags", "1-4"], "lags must be"),
        (["fit", MACRO, "--y", "inflation", "--codes", "5"], "NAME=CODE"),
        (["fit", MACRO, "--y", "inflation", "--level", 90], "level must be"),
        (["fit", MACRO, "--y", "inflation", "--prior", "flat"], "prior must be"),
        (["fit", MACRO, "--y", "inflation", "--out", MACRO / "results"], "cannot write to the folder"),
        (["fit", MACRO, "--y", "inflation", "--out", MACRO], "cannot write to the folder"),
        (["fit", MACRO, "--y", "inflation", "--chains", 10**8], "chains is 100,000,000, past the limit"),
        (["fit", MACRO, "--y", "inflation", "--draws", 10**12], "draws is 1,000,000,000,000, past the limit"),
        (["fit", MACRO, "--y", "inflation", "--memory", 1e300], "memory is 1e+300, past the limit"),
        (["report", MACRO], "not a saved fit"),
    ],
)
def test_bad_input_prints_one_line_and_writes_nothing(
    arguments, message, no_sampling, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert run(*arguments) == 2
    (line,) = (text for text in capsys.readouterr().err.splitlines() if not text.startswith("note: "))
    assert line.startswith("error: ")
    assert message in line
    assert os.listdir() == []


@pytest.mark.parametrize("command", [[], ["--help"], ["fit", "-h"], ["backtest", "--help"]])
def test_help_imports_nothing_heavy(command):
    check = "assert not {'jax', 'pandas', 'numpy'} & sys.modules.keys()"
    assert "Usage" in in_new_process(*command, check=check).stdout


def test_the_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"jdss {version('jdss')}\n"


@pytest.mark.slow
def test_a_second_table_of_about_the_same_shape_compiles_nothing(tmp_path):
    env = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    env |= {"HOME": str(tmp_path), "JAX_LOG_COMPILES": "1", "PYTHONIOENCODING": "cp1252"}
    logs = []
    for seed in (0, 1):
        x, noise, *more = np.random.default_rng(seed).normal(size=(2 + seed, 20 + 3 * seed))
        table = pd.DataFrame({"y": 3 * x + noise, "物価": x} | dict(zip(["more"], more, strict=False)))
        table.to_csv(tmp_path / "table.csv", index=False)
        options = ["--y", "y", "--no-intercept", "--seed", seed, "--draws", 20 + seed, "--out", tmp_path]
        logs.append(in_new_process("fit", tmp_path / "table.csv", *options, env=env).stderr)
    assert "single_chunk" in logs[0]
    assert "single_chunk" not in logs[1] and "XLA compilation" not in logs[1]

"""Static fits as users meet them, from Python and from the command line."""

import numpy as np
import pandas as pd
import pytest

import jdss
from jdss.cli.main import main

HOSTILE = "=<b>$x^$"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    index = pd.period_range("1990Q1", periods=80, freq="Q", name="quarter")
    table = pd.DataFrame(rng.normal(size=(80, 4)), index, ["a", HOSTILE, "c", "d"])
    table["y"] = 400 + 2 * table["a"] - table[HOSTILE] + 0.5 * rng.normal(size=80)
    table.loc[index[7], "y"] = np.nan
    return table


@pytest.mark.parametrize(
    "prior",
    [
        "nmig",
        "conjugate",
        *(
            pytest.param(p, marks=pytest.mark.slow)
            for p in ("laplace-t", "student-t", "normal-gamma-shrinkage")
        ),
    ],
)
def test_a_fit_finds_the_truth_in_any_units_and_survives_a_file(prior, table, tmp_path):
    fit = jdss.fit_static("y", table, prior=prior)
    assert fit.converged and (np.abs(fit.coef - [400, 2, -1, 0, 0]) < 4 * fit.sd).all()
    assert (fit.inclusion > 0.5).tolist() == [True] * 3 + [not fit.selects] * 2
    assert fit.posterior["beta"].dims == ("chain", "draw", "predictor") and fit.fitted.notna().all()
    scaled = jdss.fit_static("y", table * [2**20, 1, 1, 1, 128], prior=prior)
    np.testing.assert_allclose(scaled.coef * [1, 2**20, 1, 1, 1] / 128, fit.coef)

    fit.save(tmp_path / "fit.nc")
    loaded = jdss.load(tmp_path / "fit.nc")
    assert type(loaded) is type(fit) and loaded.specification == fit.specification
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())
    forecast = loaded.forecast({"a": 1, HOSTILE: 0, "c": 0, "d": 0})
    assert forecast.mean.item() == pytest.approx(402, abs=0.3) and 0.4 < forecast.sd.item() < 0.8


def test_forecasts_feed_back_their_own_lags():
    rng, y = np.random.default_rng(0), np.zeros(400)
    for t in range(1, 400):
        y[t] = 0.8 * y[t - 1] + rng.normal()
    fit = jdss.fit_static(y, own_lags=1, prior="conjugate")
    forecast, (level, slope) = fit.forecast(steps=2), fit.coef
    assert forecast.mean.iloc[0] == pytest.approx(level + slope * y[-1])
    assert forecast.mean.iloc[1] == pytest.approx(level + slope * forecast.mean.iloc[0], abs=0.07)
    assert forecast.sd.iloc[1] == pytest.approx(forecast.sd.iloc[0] * np.hypot(1, slope), rel=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": jdss.SpikeSlab()}, "prior must be"),
        ({"noise_variance": 0}, "noise_variance"),
        ({"prior": "conjugate", "noise_variance": jdss.Gamma(1, 1)}, "InverseGamma"),
        ({"exempt": "e"}, "no column"),
    ],
)
def test_bad_options(options, message, table):
    with pytest.raises(ValueError, match=message):
        jdss.fit_static("y", table, **options)


@pytest.fixture
def command(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table.to_csv("table.csv")

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


def test_the_static_command_and_the_estimate_from_its_file(command, tmp_path):
    assert "Converged" in command("static table.csv --y y --prior ssvs --hyper share=0.3").out
    assert jdss.load("results/fit.nc").specification.prior.share == 0.3
    written = pd.read_csv("results/coefficients.csv")
    assert written.columns.tolist() == ["predictor", "mean", "sd", "lower", "upper", "inclusion"]
    assert written["predictor"][2] == "'" + HOSTILE
    page = (tmp_path / "results/report.html").read_text("utf-8")
    assert "=&lt;b&gt;" in page and HOSTILE not in page
    said = command("decide results/fit.nc a").out
    assert float(said.split()[2]) == pytest.approx(written["mean"][1], rel=1e-3)


def test_a_configuration_and_decisions_on_its_fit(command, tmp_path):
    text = 'data = "table.csv"\ny = "y"\nnoise_variance = 0.25\n[prior]\nname = "conjugate"\ntau = 3'
    (tmp_path / "run.toml").write_text(text)
    assert "log marginal data density" in command("static run.toml").out
    assert jdss.load("results/fit.nc").specification.prior == jdss.Conjugate(3)
    said = command("decide results/fit.nc c --lower -0.2 --upper 0.2 --null 0").out
    assert ": accept" in said and float(said.split()[-1]) > 1
    assert "--time" in command("decide results/fit.nc a --time 1990Q1", 2).err


@pytest.mark.parametrize(
    "flags",
    ["--prior ridge", "--penalty 2 --path", "--prior student-t --hyper scale=0.1 --noise-variance 0.25"],
)
def test_the_mode_command(flags, command):
    command(f"mode table.csv --y y {flags}")
    np.testing.assert_allclose(pd.read_csv("results/mode.csv")["mode"], [400, 2, -1, 0, 0], atol=0.2)
    if "--path" in flags:
        assert pd.read_csv("results/path.csv").shape == (500, 3)


def test_the_prior_command(command, tmp_path):
    assert "variance 100, excess kurtosis 6" in command("prior student-t --hyper scale=60 --out p.png").out
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "line",
    [
        "static table.csv --y y --volatility stochastic",
        "static table.csv --y y --hyper tau=2",
        "static table.csv --y y --hyper scale",
        "mode table.csv --y y --prior nmig",
        "mode table.csv --y y --prior student-t",
        "mode table.csv --y y --prior ridge --path",
    ],
)
def test_bad_commands_say_one_line_and_write_nothing(line, command, tmp_path):
    assert command(line, 2).err.count("error: ") == 1
    assert not (tmp_path / "results").exists()


def test_the_examples_in_the_manual(manual, tmp_path):
    names = manual.run("static.md")
    assert names["slope"].test(lower=0).accept and (tmp_path / "priors.png").exists()
    assert names["choice"].coef[0] == pytest.approx(2, abs=0.5)


def test_a_saved_fit_goes_on_as_one_longer_run_would(table, tmp_path):
    jdss.fit_static("y", table, draws=50).save(tmp_path / "fit.nc")
    extended, whole = jdss.load(tmp_path / "fit.nc").extend(50), jdss.fit_static("y", table, draws=100)
    np.testing.assert_array_equal(extended.draws["beta"], whole.draws["beta"])
    np.testing.assert_allclose([extended.coef, extended.inclusion], [whole.coef, whole.inclusion], atol=1e-9)
    assert jdss.fit_static("y", table, prior="conjugate", draws=50).extend(20).posterior.sizes["draw"] == 70


def test_relevance_without_indicators_is_being_sizeable(table):
    fit = jdss.fit_static("y", table, prior="conjugate", exempt="d")
    assert (fit.inclusion == 1).all()
    assert fit.relevance[["intercept", "a", "d"]].tolist() == [1, 1, 1] and fit.relevance["c"] < 0.5

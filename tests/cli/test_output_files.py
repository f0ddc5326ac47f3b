"""No command loses a file. first-release/ has the first jdss's, with most rows and charts cut out."""

import os
import shutil
import subprocess
import sys
from compression import zstd
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from made_up_fit import made_up_fit
from matplotlib.image import imread
from PIL import Image

import jdss
from jdss.cli.main import main
from jdss.data.write.marks import RECORD, is_output

HERE = Path(__file__).parent
STATIC = "static table.csv --y y --prior conjugate --out out"
FORECAST = "forecast out/fit.nc --new new.csv"
FIT = {"coefficients.csv", "fit.nc", "report.html"}


def contents(folder="out"):
    return {p.name: p.read_bytes() for p in Path(folder).iterdir() if p.is_file() and p.name != RECORD}


def kept():
    (folder,) = (path for path in Path("out").iterdir() if path.is_dir())
    return folder


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A table, new rows, and in out/ a fit and its forecast."""
    folder = tmp_path_factory.mktemp("outputs")
    a, b, noise = np.random.default_rng(0).normal(size=(3, 32))
    table = pd.DataFrame({"y": 2 * a + noise, "a": a, "b": b, "g": list("pq" * 16)})
    table.index = pd.period_range("2000Q1", periods=32, freq="Q", name="quarter")
    table[:30].to_csv(folder / "table.csv")
    table[30:].to_csv(folder / "new.csv")
    table.to_csv(folder / "all.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main([*STATIC.split(), "--columns", "a,b", "--level", "0.5"]) == main(FORECAST.split()) == 0
    return folder


@pytest.fixture
def run(template, tmp_path, monkeypatch, capsys):
    """Runs a command in a copy of the template, and returns its standard error."""
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "copy"))
    capsys.readouterr()

    def command(line, status=0):
        found, error = main(line.replace(STATIC, f"{STATIC} --exclude g").split()), capsys.readouterr().err
        assert found == status, error
        assert error.count("error: ") == (status > 0)
        return error

    return command


@pytest.fixture
def no_work(monkeypatch):
    def fail(*arguments, **options):
        pytest.fail("the work began")

    for name in (
        "regression.api.fit",
        "static.api.fit_static",
        "systems.api.fit_covariance",
        "systems.api.fit_var",
        "backtests.api.compare",
        "modes.tables.ModeProblem.mode",
        "modes.process_fit.fit_process_mode",
        "Fit.extend",
        "StaticFit.forecast",
        "studies.api.in_process",
    ):
        monkeypatch.setattr(f"jdss.{name}", fail)


def lock(monkeypatch, name):
    """As on Windows, where a file that is open can be neither renamed nor replaced."""
    replace = os.replace

    def guarded(source, target):
        if Path("out", name) in (Path(source), Path(target)):
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", guarded)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("fit table.csv --y a --exclude g --out out", "report.html"),
        ("extend dynamic.nc --out out", "coefficients.csv"),
        ("report out/fit.nc", "report.html"),
        (FORECAST, "forecast.png"),
        ("backtest table.csv --y y --exclude g --out out", "scores.csv"),
        ("covariance table.csv --exclude g --steps 2 --out out", "forecast-covariance.csv"),
        ("var table.csv --exclude g --out out", "responses.csv"),
        (STATIC, "fit.nc"),
        ("mode table.csv --y y --exclude g --path --out out", "path.csv"),
        ("process-mode table.csv --y y --exclude g --out out", "paths.csv"),
        ("prior ridge --out out/prior.png", "prior.png"),
        ("study study.toml --out out", "summary.csv"),
    ],
)
def test_a_file_of_the_users_is_refused_before_the_work(line, name, run, no_work):
    Path("study.toml").touch()
    shutil.copy(HERE.parent / "results" / "version-2.nc", "dynamic.nc")
    Path("out", name).write_text("mine")
    before = contents()
    assert f"{name} was not written by jdss" in run(line, 2)
    assert contents() == before and len(os.listdir("out")) == len(before) + 1


@pytest.mark.parametrize(
    "line",
    [
        "fit out/coefficients.csv --y mean --columns sd --out out",
        "static out/../out/coefficients.csv --y mean --columns sd --out ./out/",
        "static run.toml --out out",
        "forecast out/fit.nc --new out/forecast.csv",
        pytest.param(
            "forecast out/fit.nc --new link.csv",
            marks=pytest.mark.skipif(os.name == "nt", reason="links need a privilege"),
        ),
    ],
)
def test_an_input_is_refused_though_jdss_wrote_it(line, run, no_work):
    Path("run.toml").write_text('data = "out/coefficients.csv"\ny = "mean"\ncolumns = "sd"')
    if "link" in line:
        Path("link.csv").symlink_to("out/forecast.csv")
    assert "is an input" in run(line, 2)


@pytest.mark.parametrize("name", [*sorted(FIT), "forecast.png"])
def test_any_edit_makes_an_output_the_users(name, run):
    path = Path("out", name)
    content = path.read_bytes()
    middle = content.index(b"1", len(content) // 2)
    assert is_output(path)
    for edited in (content[:middle] + b"2" + content[middle + 1 :], content + b"note" * 99, content[:-9]):
        path.write_bytes(edited)
        assert not is_output(path)


def test_a_fit_that_was_added_to_and_a_plot_saved_by_the_user_are_theirs(run):
    fit = jdss.load("out/fit.nc")
    with h5py.File("out/fit.nc", "a") as file:
        file.attrs["comment"] = "for the paper"
    with pytest.raises(FileExistsError, match="has been changed"):
        fit.save("out/fit.nc")
    fit.plot().savefig("out/forecast.png")
    assert not is_output(Path("out/forecast.png"))


def test_a_sealed_plot_is_a_valid_png(run):
    with Image.open("out/forecast.png") as image:
        image.verify()
    assert imread("out/forecast.png").std() > 0


def test_line_endings_and_a_lost_record_do_not_disown_outputs(run):
    for path in (Path("out/report.html"), Path("out/coefficients.csv")):
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
        assert is_output(path)
    Path("out", RECORD).unlink()
    assert all(map(is_output, Path("out").iterdir()))


def test_python_and_the_commands_share_a_folder(run):
    fit = made_up_fit(names=["a"], length=8)
    Path("empty").touch()
    for path in ("empty", "empty", "out/fit.nc"):
        fit.save(path)
    fit.report("out/report.html")
    assert jdss.load("empty").coef.equals(fit.coef)
    assert not Path(RECORD).exists()
    with pytest.raises(FileExistsError, match=r"table\.csv was not written by jdss"):
        fit.save("table.csv")
    run(STATIC)
    assert isinstance(jdss.load("out/fit.nc"), jdss.ConjugateFit)


def test_a_new_fit_removes_only_what_jdss_derived_from_the_last(run):
    run("mode table.csv --y y --exclude g --prior ridge --penalty 1 --out out")
    Path("out/responses.csv").write_text("mine")
    notes = run(STATIC)
    assert "Removed the last run's forecast.csv, forecast.png" in notes and "yours: responses.csv" in notes
    assert contents().keys() == FIT | {"mode.csv", "responses.csv"}


def test_an_input_is_not_removed_as_outdated(run):
    run("forecast out/fit.nc --new table.csv")
    run("static out/forecast.csv --y actual --columns mean,sd --prior conjugate --out out")
    assert contents().keys() == FIT | {"forecast.csv"}


def test_the_first_releases_folder_can_be_used_again(run, monkeypatch):
    shutil.rmtree("out")
    shutil.copytree(HERE / "first-release", "out")
    shutil.copy(HERE.parent / "results" / "version-2.nc", "out/fit.nc")
    assert all(map(is_output, Path("out").iterdir()))
    pd.read_csv("out/covariance.csv").to_csv("out/covariance.csv", index=False)  # as a spreadsheet would
    with monkeypatch.context() as patch:
        lock(patch, "coefficients.csv")
        run(STATIC, 2)
    run(STATIC)
    assert "path.csv" in run("mode table.csv --y y --exclude g --prior ridge --penalty 1 --out out")
    others = {"covariance", "mode", "paths", "scores", "comparison", "study", "summary"}
    assert contents().keys() == FIT | {f"{name}.csv" for name in others}


def test_a_new_forecast_removes_the_last_ones_scores(run):
    shutil.copy(HERE / "first-release" / "forecast-scores.csv", "out")
    assert "Removed the last run's forecast-scores.csv" in run(FORECAST)
    assert contents().keys() == FIT | {"forecast.csv", "forecast.png"}


@pytest.mark.parametrize("name", [*sorted(FIT), "forecast.png"])
def test_a_file_in_use_leaves_both_sets_whole(name, run, monkeypatch):
    before = contents()
    lock(monkeypatch, name)
    error = run(STATIC, 2)
    assert contents() == before
    assert f"cannot replace {Path('out', name)}" in error and str(kept()) in error
    assert set(os.listdir(kept())) == FIT and jdss.load(kept() / "fit.nc").settings["level"] == 0.9


def test_results_are_kept_where_nothing_can_be_renamed(run, monkeypatch):
    def deny(*arguments):
        raise PermissionError(13, "Access is denied")

    before, fit = contents(), made_up_fit(length=4)
    monkeypatch.setattr(os, "replace", deny)
    monkeypatch.setattr(os, "rename", deny)
    with pytest.raises(PermissionError) as caught:
        fit.save("out/fit.nc")
    assert contents() == before and str(kept()) in str(caught.value)
    assert jdss.load(kept() / "fit.nc").coef.equals(fit.coef)


def test_a_file_that_appears_during_the_wait_is_not_replaced(run, monkeypatch):
    def meanwhile(*arguments, fit=jdss.fit_static, **options):
        Path("out/report.html").write_text("mine")
        return fit(*arguments, **options)

    before = contents()
    monkeypatch.setattr("jdss.static.api.fit_static", meanwhile)
    assert "new-results-" in run(STATIC, 2)
    assert contents() == before | {"report.html": b"mine"} and contents(kept()).keys() == FIT


def test_a_report_that_fails_does_not_cost_the_fit(run, monkeypatch):
    before = contents()
    monkeypatch.setattr(jdss.StaticFit, "_page", lambda *_: 1 / 0)
    error = run(STATIC, 2)
    assert "ZeroDivisionError" in error and str(kept()) in error
    assert contents() == before and contents(kept()).keys() == {"fit.nc", "coefficients.csv"}


LIMITED = """
import resource, sys
import jdss
from jdss.cli.main import main

def compiling(*given, fit_static=jdss.fit_static, **options):
    jdss.ridge([1.0, 2.0], [[1.0], [3.0]], 1.0)  # for an entry in the cache, as the conjugate fit makes none
    return fit_static(*given, **options)

jdss.static.api.fit_static = compiling
for size in sys.argv[2:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(size), resource.RLIM_INFINITY))
    assert main(sys.argv[1].split()) == 2
"""


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_a_write_that_fails_at_any_point_is_one_line_and_leaves_nothing(run):
    before = contents()
    sizes = [str(int(share * len(before["fit.nc"]))) for share in (0, 0.01, 0.1, 0.5, 0.99)]
    command = [sys.executable, "-c", LIMITED, f"{STATIC} --exclude g", *sizes]
    cache = {"JAX_COMPILATION_CACHE_DIR": "cache", "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "99"}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | cache)
    line = f"error: cannot write {Path('out/fit.nc')} (File too large): make room, or write elsewhere"
    said = [text for text in done.stderr.splitlines() if not text.startswith("note: ")]
    assert (done.returncode, said) == (0, [line] * len(sizes))
    assert all(zstd.decompress(entry.read_bytes()) for entry in Path("cache").rglob("*.program"))
    assert contents() == before and len(os.listdir("out")) == len(before) + 1


def test_later_commands_take_the_fits_level(run, capsys):
    fit = jdss.load("out/fit.nc")
    lower = fit.forecast(jdss.read_table("new.csv")).interval(0.5)[0]
    np.testing.assert_allclose(pd.read_csv("out/forecast.csv")["lower"], lower)
    assert main(["decide", "out/fit.nc", "a"]) == 0
    assert "50% equal-tailed" in capsys.readouterr().out
    for flag, shown in ("", "50% interval"), ("--level 0.8", "80% interval"):
        run(f"report out/fit.nc {flag}")
        assert shown in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize("dated", [True, False])
def test_rows_inside_the_sample_are_not_scored_as_new(dated, run):
    actual = pd.read_csv("new.csv")["y"]
    if not dated:
        for name in ("table.csv", "all.csv"):
            pd.read_csv(name).drop(columns="quarter").to_csv(name, index=False)
        run(STATIC)
    run("forecast out/fit.nc --new all.csv")
    np.testing.assert_allclose(pd.read_csv("out/forecast.csv")["actual"], actual)

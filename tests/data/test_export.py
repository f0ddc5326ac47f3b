import csv
import os

import numpy as np
import pandas as pd
import pytest

from jdss.data.write.export import atomic, write_csv, write_files
from jdss.data.write.outputs import Outputs


def rows_of(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def test_a_folder_is_refused_by_its_own_name_before_anything_is_written(tmp_path):
    with pytest.raises(IsADirectoryError, match="name a file") as caught, atomic(tmp_path):
        pytest.fail("the writer ran")
    assert caught.value.filename == str(tmp_path)


def test_text_cannot_run_as_a_formula_and_numbers_are_untouched(tmp_path):
    names = ["=SUM(A1)", "-x", "@y", 'a,"é"', None]
    values = [-1.5, 1 / 3, -1e-300, np.nan, 2.0]
    write_csv(pd.DataFrame({"+name": names, "value": values}), tmp_path / "out.csv")
    header, *rows = rows_of(tmp_path / "out.csv")
    assert header == ["'+name", "value"]
    assert [row[0] for row in rows] == ["'=SUM(A1)", "'-x", "'@y", 'a,"é"', ""]
    np.testing.assert_array_equal([float(row[1] or "nan") for row in rows], values)


@pytest.mark.parametrize(
    ("index", "label"),
    [(pd.PeriodIndex(["1965Q2"], freq="Q"), "1965Q2"), (pd.to_datetime(["2020-03-16"]), "2020-03-16")],
)
def test_dates_lead_the_columns(tmp_path, index, label):
    write_csv(pd.DataFrame({"mean": [0.5]}, index=index.rename("time")), tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv") == [["time", "mean"], [label, "0.5"]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "report.html"
    with atomic(path) as draft:
        draft.write_text("<!DOCTYPE html>")
    old = path.read_text()
    with pytest.raises(KeyboardInterrupt), atomic(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == (old, [path])


def test_a_finished_write_has_the_usual_permissions(tmp_path):
    path, ordinary = tmp_path / "results" / "fit.nc", tmp_path / "ordinary"
    ordinary.touch()
    with atomic(path) as draft:
        draft.write_text("new")
        assert (draft.suffix, path.exists()) == (".nc", False)
    assert (path.read_text(), path.stat().st_mode) == ("new", ordinary.stat().st_mode)
    assert list(path.parent.iterdir()) == [path]


def test_a_folder_of_outputs_arrives_together(tmp_path):
    out = tmp_path / "new" / "results"
    with Outputs(out, ["a.csv"]).writing() as folder:
        write_files(folder, {"a.csv": b"a"})
        assert not (out / "a.csv").exists()

    for target in (out, tmp_path / "other" / "results"):
        writing = Outputs(target, ["a.csv"]).writing()
        with pytest.raises(KeyboardInterrupt), writing as folder, atomic(folder / "a.csv") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt
    assert sorted(path.name for path in tmp_path.rglob("*")) == [".jdss-outputs", "a.csv", "new", "results"]
    assert (out / "a.csv").read_text() == "a"


def test_ctrl_c_between_two_moves_puts_the_earlier_set_back(tmp_path, monkeypatch):
    def interrupted(source, target, replace=os.replace):
        if target == tmp_path / "b.csv":
            raise KeyboardInterrupt
        replace(source, target)

    said = []
    outputs = Outputs(tmp_path, ["a.csv", "b.csv"], say=said.append)
    with outputs.writing() as folder:
        write_files(folder, dict.fromkeys(outputs.names, b"old"))
    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), outputs.writing() as folder:
        write_files(folder, dict.fromkeys(outputs.names, b"new"))
    (kept,) = tmp_path.glob("new-results-*")
    assert [path.read_text() for path in tmp_path.glob("*.csv")] == ["old", "old"]
    assert [path.read_text() for path in kept.iterdir()] == ["new", "new"]
    assert str(kept) in said[0]

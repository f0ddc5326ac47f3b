import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from made_up_fit import made_up_fit

from jdss.regression.model import Specification
from jdss.regression.plots import KINDS
from jdss.results.style import new_figure, time_axis

NAMES = ("$x^$", "<b>", "a very long name " * 9)


def titles(figure):
    return [axes.get_title("left") for axes in figure.axes]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "inclusion"])
@pytest.mark.parametrize(
    "options", [{"names": NAMES}, {"names": (), "chains": 1, "length": 1, "indicators": False}]
)
def test_every_kind_draws_and_leaves_the_settings_alone(kind, options):
    before, image = matplotlib.rcParams.copy(), io.BytesIO()
    made_up_fit(**options).plot(kind).savefig(image, format="png")
    assert image.getvalue().startswith(b"\x89PNG")
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_plotting_does_not_import_pyplot():
    code = (
        "import sys, jdss.regression.plots, jdss.regression.report; print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_paths_show_the_mean_and_the_band():
    fit = made_up_fit()
    (axes,) = fit.plot(predictors="<b>", level=0.5).axes
    np.testing.assert_array_equal(axes.lines[-1].get_ydata(), fit.coef["<b>"])
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {value for end in fit.interval(0.5) for value in end["<b>"]}


def test_among_many_predictors_the_relevant_ones_are_shown():
    fit = made_up_fit(names=[f"x{j}" for j in range(200)], length=10)
    fit.means["in_slab"][150, 50:] = 0.9
    assert titles(fit.plot()) == ["intercept", "x0", "x1", "x149"]
    heat = fit.plot("inclusion").axes[0]
    labels = [label.get_text() for label in heat.get_yticklabels()]
    assert labels[:4] == ["intercept", "x0", "x1", "x149"]
    np.testing.assert_array_equal(heat.images[0].get_array(), fit.inclusion[labels].T)
    assert "30 of 201" in heat.get_title("left")


def test_traces_lead_with_what_has_not_converged():
    fit = made_up_fit()
    fit.draws["beta"][0, :, 2] += 1
    figure = fit.plot("traces")
    assert titles(figure)[:2] == ["noise standard deviation", "<b>"]
    assert len(figure.axes[1].lines) == 2


def test_volatility_is_a_standard_deviation():
    fit = made_up_fit(specification=Specification.of(volatility="stochastic"))
    line = fit.plot("volatility").axes[0].lines[0]
    np.testing.assert_allclose(line.get_ydata(), np.sqrt(fit.draws["sigma2"]).mean((0, 1)))


@pytest.mark.parametrize(
    ("index", "position", "label"),
    [
        (pd.period_range("1965Q2", periods=240, freq="Q"), 19, "1970"),
        (pd.period_range("2020-02", periods=14, freq="M"), 2, "2020-04"),
        (pd.date_range("2020-03-02", periods=9, tz="Asia/Tokyo"), 0, "2020-03-02"),
        (pd.RangeIndex(100, 150), 10, "110"),
        (pd.Index(np.arange(50) / 4), 10, "2.5"),
        (pd.Index([f"w{i}" for i in range(50)]), 10, "w10"),
    ],
)
def test_ticks_name_the_period_that_they_mark(index, position, label):
    figure, grid = new_figure()
    axes = grid[0, 0]
    axes.plot(time_axis(axes, index), np.zeros(len(index)))
    figure.draw_without_rendering()
    assert {tick.get_position()[0]: tick.get_text() for tick in axes.get_xticklabels()}[position] == label


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["heat"], "kind must be one of"), (["paths", "a/c"], "did you mean 'a/b'"), (["paths", []], "empty")],
)
def test_bad_requests_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        made_up_fit(length=2).plot(*arguments)

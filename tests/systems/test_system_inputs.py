"""What a system's data become, what is refused, and its files. No sampler compiles here."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from system_cases import made_up, table

import jdss
from jdss.engine.batch import shape_of
from jdss.priors.registry import PRIORS
from jdss.regression.model import Specification
from jdss.systems.api import lay_out
from jdss.systems.equation import own_specification, padded_equation
from jdss.systems.futures import count_futures
from jdss.systems.jobs import padded_sizes, share_memory

pytestmark = pytest.mark.filterwarnings("error")
Y = table()
WIDE = np.random.default_rng(0).normal(size=(600, 101))


def with_gap(*columns):
    return Y.mask(np.outer(np.arange(24) == 4, Y.columns.isin(columns)))


def test_an_equation_has_every_lag_and_the_series_before_it():
    system = lay_out(Y, lags=2, columns=["c", "a"], start="2001Q1")
    assert system.names(1) == ["intercept", "c_lag1", "a_lag1", "c_lag2", "a_lag2", "c"]
    centred, design = Y - Y["2001Q1":].mean(), system.design(1)
    pd.testing.assert_series_equal(design.y, centred["a"]["2001Q1":])
    for name, source, lag in ("a_lag2", "a", 2), ("c_lag1", "c", 1), ("c", "c", 0):
        np.testing.assert_allclose(design.X[name], centred[source].shift(lag)["2001Q1":])
    specification = Specification.of(exempt=system.resolve("c"), constant=system.resolve("a_lag2"))
    assert own_specification(system, Specification.of(), 1).exempt == ("a_lag1",)
    assert own_specification(system, specification, 0).exempt == ("c_lag1", "c_lag2")
    assert own_specification(system, specification, 0).constant == ("a_lag2",)


def test_arrays_date_columns_and_unsorted_rows():
    assert lay_out(Y.to_numpy()).series == ["y1", "y2", "y3"]
    typed = Y.iloc[::-1].reset_index(names="when").astype({"when": str}).assign(remark="none")
    system = lay_out(typed)
    assert_array_equal(system.Y, Y)
    time, order, unused = system.notes
    assert "'when' is taken as time" in time and "sorted by date" in order and "'remark'" in unused


def test_gaps():
    def skipped(system):
        return [np.flatnonzero(np.isnan(system.regression(i)[0])).tolist() for i in range(len(system.series))]

    assert skipped(lay_out(with_gap("b"), missing="skip")) == [[], [4], [4]]
    assert skipped(lay_out(with_gap("c"), missing="skip", lags=1)) == [[4], [4], [3, 4]]
    assert skipped(lay_out(Y.drop(Y.index[4]))) == [[4]] * 3
    assert lay_out(with_gap("b"), missing="drop").series == ["a", "c"]
    assert lay_out(with_gap("b"), missing="trim").Y.equals(Y.iloc[5:])
    assert lay_out(with_gap("b"), start="2001Q2").notes == ()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (with_gap("b"), {}, r"'b' \(2001Q1\).*'trim' to keep only 2001Q2 to 2005Q4.*'skip'"),
        (with_gap("b"), {"missing": "fill"}, "missing must be one of"),
        (Y.assign(b=np.nan), {"missing": "skip"}, "'b' is missing in every period"),
        (Y * np.nan, {}, "every series is missing"),
        (Y["a"], {}, "at least 2 series"),
        (Y.iloc[:2], {}, "fewer than 3"),
        (Y.iloc[:0], {}, "no rows"),
        (Y.assign(b=7.0), {}, "'b' is constant at 7"),
        (Y.assign(d=Y["a"] - 3e4 * Y["c"]), {}, "'d' is an exact combination of 'a', 'c'"),
        (Y.assign(b=np.inf), {}, "'b' is infinite at 2000Q1"),
        (Y.set_axis(["a", "a", "c"], axis=1), {}, "duplicate column name 'a'"),
        (Y.rename(columns={"a": "intercept"}), {}, "reserved"),
        (Y, {"columns": ["a", "z"]}, "no column named 'z': the columns are 'a', 'b', 'c'$"),
        (Y, {"exempt": "z"}, "no column named 'z'"),
        (Y, {"prior": "flat"}, "prior must be one of"),
        (Y, {"chains": 0}, "chains must be"),
        (Y, {"memory": 1e-5}, "allow at least 0.001 gigabytes"),
        (Y, {"memory": "1"}, "memory must be"),
        (Y, {"lags": 0}, "lags must be"),
        (Y, {"lags": 22}, "fewer than 3"),
        (Y.assign(a_lag1=Y["a"] ** 2), {"lags": 1}, "duplicate column name 'a_lag1'"),
        (Y.assign(t=np.arange(24.0)), {"lags": 1}, "'t' is an exact combination of 'intercept', 't_lag1'"),
        (WIDE[:5], {}, "101 series is past the limit of 100.*transpose"),
        (WIDE[:, :100], {}, "600 periods by 5,050 coefficients is past the limit"),
        (WIDE[:, :30], {"lags": 12}, "past the limit"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        (jdss.fit_var if "lags" in options else jdss.fit_covariance)(data, **options)


def test_a_large_system_needs_few_sizes():
    assert padded_sizes(range(1, 11), 240) == [10] * 10
    assert padded_sizes(range(1, 50), 240) == [24] * 24 + [49] * 25
    sizes = padded_sizes(range(100), 490)
    assert len(set(sizes)) == 3 and all(np.greater_equal(sizes, range(100))) and sizes == sorted(sizes)


@pytest.mark.parametrize("memory", [0.25, 1.0, 50.0])
def test_the_shares_of_memory_stay_within_it(memory):
    working, room = share_memory(memory, 4, 1_500_000, 65_000)
    assert working + 4 * room * 1_500_000 / 1e9 <= memory
    assert working >= 4 * 64 * 65_000 / 1e9 and room >= 25


def test_the_default_memory_grows_only_to_hold_the_fewest_draws():
    assert share_memory(None, 4, 1_500_000, 65_000) == share_memory(0.5, 4, 1_500_000, 65_000)
    assert share_memory(None, 4, 12_000_000, 250_000)[1] == 25


def test_a_forecast_that_would_fill_the_memory_is_refused():
    with pytest.raises(ValueError, match="limit of 145 for this system"):
        count_futures(146, 49, 1225)
    assert count_futures(145, 49, 1225) == 200


@pytest.mark.parametrize("prior", PRIORS)
def test_padded_equations_share_a_shape_and_keep_their_own_hyperparameters(prior):
    system, specification = lay_out(WIDE[:50, :40], intercept=False), Specification.of(prior)
    jobs = [padded_equation(system, specification, i, 39).job for i in (0, 15, 39)]
    assert len({*map(shape_of, jobs)}) == 1
    own = padded_equation(system, specification, 15, 15).job.model
    for (path, found), wanted in zip(
        jax.tree.leaves_with_path(jobs[1].model), jax.tree.leaves(own), strict=True
    ):
        if not jax.tree_util.keystr(path).endswith("added"):
            assert_array_equal(
                *((found, wanted) if np.shape(found) == np.shape(wanted) else (found[:15], wanted[:15]))
            )
    assert not jobs[1].data.X[15:].any()


@pytest.mark.parametrize("options", [{"lags": 2}, {"intercept": False, "errors": "student-t"}])
def test_a_saved_system_comes_back(options, tmp_path):
    fit = made_up(count=5, **options)
    fit.save(tmp_path / "fit.nc")
    same = jdss.load(tmp_path / "fit.nc")
    assert type(same) is type(fit) and same.specification == fit.specification
    assert same.system.notes == fit.system.notes
    for leaves in zip(*(jax.tree.leaves(each.equations) for each in (fit, same)), strict=True):
        assert_array_equal(*leaves, strict=True)
    for method in ("to_frame", "covariance_frame", "summary"):
        pd.testing.assert_frame_equal(getattr(same, method)(), getattr(fit, method)())
    (tmp_path / "cut.nc").write_bytes((tmp_path / "fit.nc").read_bytes()[:20_000])
    with pytest.raises(ValueError, match="cut short"):
        jdss.load(tmp_path / "cut.nc")

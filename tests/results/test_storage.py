import dataclasses
import datetime
import json
import tracemalloc

import h5netcdf
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from made_up_fit import QUARTERS, made_up_fit

import jdss
from jdss.core.plain import from_plain, to_plain
from jdss.priors.registry import PRIORS
from jdss.priors.spike_slab.spec import MIXING_LAWS
from jdss.regression.model import Specification
from jdss.results import netcdf as storage_netcdf
from jdss.results.base import Fitted

N = 30
INDEXES = {
    "quarters": QUARTERS,
    "fiscal years": pd.period_range("1950", periods=N, freq="Y-JUN"),
    "half years": pd.period_range("1950-01", periods=N, freq="6M"),
    "weeks": pd.period_range("2020-01-01", periods=N, freq="W-FRI"),
    "month ends": pd.date_range("2001-01-31", periods=N, freq="ME", name="date"),
    "trading days": pd.bdate_range("2020-01-01", periods=N + 1).delete(9),
    "seconds": pd.date_range("2020-01-01", periods=N, freq="s", unit="s"),
    "nanoseconds": pd.date_range("2020-01-01 00:00:00.000000001", periods=N, freq="h"),
    "clock change": pd.date_range("2021-10-30 20:00", periods=N, freq="h", tz="Europe/Zurich"),
    "utc": pd.date_range("2021-01-01", periods=N, tz="UTC"),
    "offset": pd.date_range("2021-01-01T00:00+05:30", periods=N),
    "dates": pd.Index([datetime.date(1980 + i, 6, 1) for i in range(N)]),
    "durations": pd.timedelta_range("1h", periods=N, freq="h"),
    "range": pd.RangeIndex(5, 5 + 2 * N, 2),
    "integers": pd.Index(np.arange(N, dtype=np.int32) ** 2, name=7),
    "floats": pd.Index(1990 + np.arange(N) / 12),
    "text": pd.Index([f"wave/{i} é" for i in range(N)], name="<wave>"),
    "quarters as text": QUARTERS.astype(str),
    "mixed": pd.Index(["first", *range(N - 1)]),
    "categories": pd.CategoricalIndex([f"w{i}" for i in range(N)], ordered=True),
}


def assert_same(loaded, fit):
    pd.testing.assert_series_equal(loaded.design.y, fit.design.y, check_exact=True, check_index_type=True)
    pd.testing.assert_frame_equal(loaded.design.X, fit.design.X, check_exact=True)
    pd.testing.assert_frame_equal(loaded.design.future, fit.design.future, check_exact=True)
    for name in ("intercept", "recipe", "notes"):
        assert getattr(loaded.design, name) == getattr(fit.design, name)
    assert (loaded.specification, loaded.settings) == (fit.specification, fit.settings)
    for ours, theirs in (loaded.draws, fit.draws), (loaded.means, fit.means):
        assert ours.keys() == theirs.keys()
        for name in theirs:
            np.testing.assert_array_equal(ours[name], theirs[name], strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.nc"


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_any_index_comes_back(index, path):
    fit = made_up_fit(index, length=3, lags=1)
    fit.save(path)
    assert len(fit.design.future) == 1
    assert_same(jdss.load(path), fit)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"names": ()},
        {"indicators": False},
        {"names": ("time", "chain", "beta"), "intercept": False},
        {"chains": 1, "length": 1},
        {"horizon": 3, "own_lags": 2},
        {"index": QUARTERS[:6], "length": 6, "chains": 6},
        {"specification": Specification.of(jdss.SpikeSlab.published("laplace"), sampler="gibbs")},
        {
            "specification": Specification.of(
                jdss.SpikeSlab("ssvs", scale=jdss.Gamma(np.float32(2), np.int64(3)), persistence=0.9),
                volatility=jdss.StochasticVolatility(level=jdss.Normal(0, 1)),
                errors=jdss.StudentT(5),
                exempt=["a/b"],
                constant=["<b>"],
                standardize=False,
            )
        },
    ],
)
def test_any_model_comes_back(options, path):
    fit = made_up_fit(**options)
    fit.save(path)
    loaded = jdss.load(path)
    assert_same(loaded, fit)
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())
    loaded.save(path)
    assert_same(jdss.load(path), fit)


@pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)
def test_every_prior_is_plain_data(prior):
    specification = Specification.of(prior)
    assert from_plain(json.loads(json.dumps(to_plain(specification)))) == specification


def test_the_file_is_the_datatree(path):
    fit = made_up_fit(lags=1)
    fit.save(path)
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        assert tree.equals(Fitted.to_datatree(fit))
        assert tree["posterior"]["time"].to_numpy()[0] == np.datetime64("1990-04-01")


def test_arviz_opens_the_file(path):
    import arviz

    fit = made_up_fit()
    fit.save(path)
    data = arviz.from_netcdf(str(path))
    assert data.posterior["beta"].dims == ("chain", "draw", "time", "predictor")
    np.testing.assert_array_equal(data.posterior["in_slab"], fit.posterior["in_slab"])
    np.testing.assert_array_equal(data.posterior["beta"], fit.posterior["beta"])
    np.testing.assert_array_equal(data.observed_data["y"], fit.design.y)
    rhat = arviz.rhat(data, var_names=["beta"])["beta"]
    np.testing.assert_allclose(rhat, fit.rhat, atol=1e-3)


def test_saving_and_loading_hold_no_second_copy(path, monkeypatch):
    monkeypatch.setattr("jdss.results.netcdf._BLOCK", 100_000)
    made_up_fit(length=2).save(path)
    fit = made_up_fit(names=[f"x{j}" for j in range(80)], length=1000)
    # A run that converges early leaves its draws as slices of larger arrays.
    fit = dataclasses.replace(fit, draws={name: array[:, :-7] for name, array in fit.draws.items()})
    size = sum(array.nbytes for array in fit.draws.values())
    tracemalloc.start()
    try:
        fit.save(path)
        saving = tracemalloc.get_traced_memory()[1]
        loaded = jdss.load(path)
        loading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert saving < 0.15 * size
    assert loading < 1.15 * size
    assert_same(loaded, fit)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def fail(*arguments):
        raise OSError("No space left on device")

    old = made_up_fit(length=4)
    old.save(path)
    monkeypatch.setattr(storage_netcdf, "write_draws", fail)
    with pytest.raises(OSError, match="No space"):
        made_up_fit().save(path)
    assert list(path.parent.iterdir()) == [path]
    assert_same(jdss.load(path), old)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(share, path):
    made_up_fit().save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"fit\.nc is not a saved fit, or is cut short"):
        jdss.load(path)


def test_other_files_are_refused(path):
    with pytest.raises(ValueError, match="no such file"):
        jdss.load(path)
    path.write_text("quarter,inflation\n1990Q1,2\n")
    with pytest.raises(ValueError, match="not a saved fit"):
        jdss.load(path)
    xr.Dataset({"rain": ("day", [1.0, 2.0])}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ValueError, match="jdss did not write it"):
        jdss.load(path)


def test_a_newer_format_is_refused(path):
    made_up_fit(length=2).save(path)
    with h5netcdf.File(path, "a") as file:
        file.attrs["jdss_format_version"] = 4
    with pytest.raises(ValueError, match=r"format version 4.*upgrade jdss"):
        jdss.load(path)


def test_only_known_classes_are_built(path):
    made_up_fit(length=2).save(path)
    with h5netcdf.File(path, "a") as file:
        described = json.loads(file.attrs["jdss_fit"])
        described["specification"]["Specification"]["prior"] = {"Fraction": [1, 2]}
        file.attrs["jdss_fit"] = json.dumps(described)
    with pytest.raises(ValueError, match=r"damaged.*Fraction"):
        jdss.load(path)


def test_a_formula_is_kept_as_text_and_not_evaluated(path):
    fit = made_up_fit(length=2)
    fit.design.recipe["formula"] = "y ~ undefined_function(x)"
    fit.save(path)
    assert jdss.load(path).design.recipe["formula"] == "y ~ undefined_function(x)"


@pytest.mark.parametrize("variable", ["posterior/beta", "posterior/in_slab", "posterior_means/beta"])
@pytest.mark.parametrize("share", [0.5, 1])
def test_zeroed_bytes_are_noticed(variable, share, path):
    """A chunk that is wiped whole passes HDF5's checksum, so only the draws are tried with that."""
    made_up_fit().save(path)
    with h5py.File(path) as file:
        chunk = file[variable].id.get_chunk_info(0)
    with path.open("r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(bytes(int(share * chunk.size) - 4 * ("means" in variable)))
    with pytest.raises(ValueError, match="is damaged"):
        jdss.load(path)


def test_arviz_summarises_every_variable(path):
    import arviz

    fit = made_up_fit(QUARTERS[:6], ["a"], length=20)
    fit.save(path)
    for data in Fitted.to_datatree(fit), arviz.from_netcdf(str(path)):
        means = arviz.summary(data, round_to="none")["mean"]
        assert means.filter(like="in_slab").mean() == pytest.approx(fit.draws["in_slab"].mean())
    assert jdss.load(path).posterior["in_slab"].dtype == bool


@pytest.mark.parametrize("prior", [*MIXING_LAWS, "spike-slab-process"])
def test_a_saved_prior_leaves_nothing_to_later_defaults(prior):
    tree = Fitted.to_datatree(made_up_fit(length=2, specification=Specification.of(prior)))
    (saved,) = json.loads(tree.attrs["jdss_fit"])["specification"]["Specification"]["prior"].values()
    assert [name for name, value in saved.items() if value is None] in (
        [],
        ["persistence", "innovation"],
    )  # learned

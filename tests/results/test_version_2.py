"""These files were saved by releases that wrote format 2, and the numbers here are those releases' own."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import jdss


@pytest.mark.filterwarnings("ignore::jdss.ConvergenceWarning")
@pytest.mark.slow
def test_the_results_are_unchanged_and_the_chains_go_on():
    fit = jdss.load(Path(__file__).with_name("version-2.nc"))
    expected = {"inclusion": [1, 0.996875, 0.125], "mean": [315.313625, 0.0280831594, 15.020562]}
    np.testing.assert_allclose(fit.summary()[list(expected)].T, list(expected.values()), rtol=1e-7)

    longer = fit.extend(8)
    assert longer.settings["sweeps"] == 16
    np.testing.assert_array_equal(longer.posterior["beta"][:, :8], fit.posterior["beta"])
    np.testing.assert_allclose(longer.posterior["beta"][:, 8:, :, 1].median(), 0.028, rtol=0.3)


@pytest.mark.filterwarnings("ignore::jdss.ConvergenceWarning")
def test_a_state_that_the_sampler_has_outgrown_is_migrated():
    fit = jdss.load(Path(__file__).with_name("version-2.nc"))
    arrays = dict(fit.ending.arrays)
    for part in "state.noise.", "tuning.":
        name = min(name for name in arrays if name.startswith(part))
        arrays[f"{name}_of_old"] = arrays.pop(name)
    older = replace(fit, ending=fit.ending._replace(arrays=arrays))

    longer, usual = older.extend(8), fit.extend(8)
    assert longer.settings == usual.settings and longer.ending.arrays.keys() == usual.ending.arrays.keys()
    np.testing.assert_array_equal(longer.posterior["beta"][:, :8], fit.posterior["beta"])
    # A new chain's noise is about as large as the response's spread, so without a warm-up this would fail.
    assert np.ptp(np.log(longer.draws["sigma2"][:, 7:9]), axis=1).max() < np.ptp(
        np.log(usual.draws["sigma2"])
    )


def test_the_defaults_of_that_release_are_filled_in():
    prior = jdss.load(Path(__file__).with_name("version-2.nc")).specification.prior
    assert (prior.nu, prior.scale, prior.ratio, prior.relevant) == (8, 0.8, 1e-5 / 3, jdss.Beta(1, 1))


def test_a_system_of_that_format_keeps_its_results_and_its_priors(tmp_path):
    older = jdss.load(Path(__file__).with_name("version-2-var.nc"))
    older.save(tmp_path / "fit.nc")
    for fit in older, jdss.load(tmp_path / "fit.nc"):
        np.testing.assert_allclose(fit.coef.iloc[-1, :2], [-0.3110250521670386, 0.7711194334590832])
        np.testing.assert_allclose(fit.forecast().mean, [[-4.187674186221509, 0.536177464939566]], rtol=1e-6)
        assert [fit.equation(name).specification.prior.ratio for name in "ab"] == [1e-5 / 3, 1e-5 / 4]

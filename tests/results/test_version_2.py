"""version-2.nc was saved by the first release that wrote format 2, and these numbers are that release's."""

from pathlib import Path

import numpy as np
import pytest

import jdss


@pytest.mark.filterwarnings("ignore::jdss.ConvergenceWarning")
def test_the_results_are_unchanged_and_the_chains_go_on():
    fit = jdss.load(Path(__file__).with_name("version-2.nc"))
    expected = {"inclusion": [1, 0.996875, 0.125], "mean": [315.313625, 0.0280831594, 15.020562]}
    np.testing.assert_allclose(fit.summary()[list(expected)].T, list(expected.values()), rtol=1e-7)

    longer = fit.extend(8)
    assert longer.settings["sweeps"] == 16
    np.testing.assert_array_equal(longer.posterior["beta"][:, :8], fit.posterior["beta"])
    np.testing.assert_allclose(longer.posterior["beta"][:, 8:, :, 1].median(), 0.028, rtol=0.3)

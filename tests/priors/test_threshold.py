"""The latent threshold's default among many predictors."""

import numpy as np
import pytest

import jdss


@pytest.mark.slow
def test_idle_predictors_leave_the_noise_alone_under_the_latent_threshold():
    *X, noise = np.random.default_rng(0).normal(size=(61, 100))
    run = {"volatility": "constant", "errors": "normal", "chains": 2, "draws": 500, "progress": False}
    priors = "latent-threshold", jdss.LatentThreshold(reach=3)
    fits = (jdss.fit(3 * X[0] + noise, np.transpose(X), prior=prior, **run) for prior in priors)
    scaled, published = (fit.draws["sigma2"].mean() / noise.var() for fit in fits)
    assert published < 0.5 < scaled < 1.5

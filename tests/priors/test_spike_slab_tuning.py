import jax
import numpy as np

from jdss import SpikeSlab
from jdss.core.data import Data
from jdss.priors.spike_slab import tuning


def test_a_start_has_no_more_outlying_scales_than_the_prior(x64):
    """At large q most predictors keep their start for thousands of sweeps, and outliers bias shared rates."""
    nobody = np.zeros(5000, bool)
    prior, key = SpikeSlab().build(nobody, nobody).scales, jax.random.key(0)
    start, exact = jax.jit(lambda: (prior.near_centre(key, nobody), prior.simulate(key, nobody, nobody)))()
    for name in "log_slab_mix", "logit_persistence":
        ratio = getattr(start, name).std() / getattr(exact, name).std()
        assert 0.8 < ratio < 1.06  # four standard errors above one


def test_block_moves_go_to_doubt_between_look_alikes():
    rng = np.random.default_rng(0)
    noise, y = rng.uniform(-1, 1, (12, 400)), rng.uniform(-1, 1, 400)
    means = {"scale_moves": np.ones(2), "ever_included": np.full(12, 0.5), "residual": y}

    def steps(X):
        data = Data(y, X, np.ones(400, bool))
        return tuning.retune(tuning.first_tuning(data), data, means | {"in_slab": 0 * X}).block_steps

    waves = np.sin(np.arange(1, 13)[:, None] * np.linspace(0, 2 * np.pi, 400))  # uncorrelated, but persistent
    assert steps(noise) == tuning.FEWEST_BLOCK_STEPS
    assert steps(noise + noise[:1]) > 30
    assert steps(waves) > 30

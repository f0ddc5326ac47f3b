"""What warm-up learns for the two-part prior. Attention is by deviation, then by level."""

import numpy as np

from jdss.core.data import Data
from jdss.priors.spike_slab import tuning
from jdss.priors.spike_slab.tuning import Tuning

# Expected calls a sweep to levels that are off: at random, by screening, and at most for having been on.
BLIND, SCREENED, FAMILIAR = 1.0, 1.5, 8.0
COMPANY = 1.0  # expected visits a sweep to the deviations of the predictors whose level is on, at most
# A level enters and leaves only as fast as it is called, and one more in a block costs next to nothing. So
# those that are on this often are called in every sweep, until a block is expected to have so many rows.
DOUBTFUL, FULL = 0.06, tuning.WIDEST_BLOCK - 2


def first_tuning(data: Data, pilot: np.ndarray, steady: np.ndarray) -> Tuning:
    """`pilot` is a first guess at the levels. `steady` predictors have no deviation."""
    left = data._replace(y=data.y - pilot @ data.X)
    tuned, on = tuning.first_tuning(left), 1.0 * (pilot != 0)
    return _with_levels(tuned, left, left.y * data.observed, on, np.zeros_like(on), steady)


def retune(tuned: Tuning, data: Data, means: dict[str, np.ndarray], steady: np.ndarray) -> Tuning:
    deviates = means["deviates"]
    own = means | {"ever_included": deviates, "in_slab": means["deviating"]}
    tuned = tuning.retune(tuned, data, own, means["level_on"].sum())
    return _with_levels(tuned, data, means["residual"], means["level_on"], deviates, steady)


def _with_levels(
    tuned: Tuning,
    data: Data,
    residual: np.ndarray,
    on: np.ndarray,
    deviates: np.ndarray,
    steady: np.ndarray,
) -> Tuning:
    X, real = np.asarray(data.X * data.observed), len(steady)
    by_rank = tuning.share_by_rank((X @ residual) ** 2 / ((X * X).sum(1) + 1e-300))
    reach = min(1 + real / 500, 4)
    familiar = tuning.familiar(np.maximum(on, deviates), on, FAMILIAR)
    levels = reach * (BLIND / real + SCREENED * by_rank) + familiar
    deviations = tuned.attention + on * min(0.25, COMPANY / (on.sum() + 1e-9))
    levels, deviations = np.minimum(levels, 1.0), np.minimum(deviations * ~steady, 1.0)
    rows = (on + (1 - on) * levels + deviates + (1 - deviates) * deviations).sum()
    wanted = np.minimum(on / DOUBTFUL, 1.0) ** 2 * (1 - levels)
    levels += wanted * np.clip((FULL - rows) / (wanted @ (1 - on) + 1e-9), 0.0, 1.0)
    return tuned._replace(attention=np.concatenate([deviations, levels]))

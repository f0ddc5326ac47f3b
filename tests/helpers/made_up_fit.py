"""Fits with invented draws, for testing what is done with results without running the sampler."""

import numpy as np
import pandas as pd

from jdss.data.design import build_design
from jdss.regression.model import Specification
from jdss.regression.result import Fit

QUARTERS = pd.period_range("1990Q1", periods=60, freq="Q", name="quarter")
NAMES = ("a/b", "<b>", "Größe 物価", "=SUM(A1)", "$x^$")


def made_up_fit(
    index=QUARTERS, names=NAMES, chains=2, length=200, specification=None, indicators=True, **options
):
    """Independent draws. The first predictor is 2 throughout, the second -1 in rows 20 to 39, others off."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(len(index), len(names))), index, list(names))
    y = pd.Series(rng.normal(size=len(index)), index, name="<i>y</i>")
    y.iloc[5] = np.nan
    design = build_design(y, X, **options)
    specification = specification or Specification.of("nmig", volatility="constant", errors="normal")
    first = int(design.intercept)
    truth, on = np.zeros((2, len(design.names), len(design.y)), np.float32)
    truth[first : first + 1], truth[first + 1 : first + 2, 20:40] = 2, -1
    on[:first], on[truth != 0] = 1, 1
    shape = (chains, length, *truth.shape)
    by_time = (len(design.y),) * (specification.volatility == Specification.of().volatility)
    draws = {
        "beta": truth + np.float32(0.1) * rng.standard_normal(shape, np.float32),
        "in_slab": np.broadcast_to(on > 0, shape).copy(),
        "relevance": np.broadcast_to(on.mean(1, dtype=float), shape[:3]).copy(),
        "sigma2": rng.gamma(50, 0.02, (chains, length, *by_time)),
        "persistence": rng.uniform(size=shape[:3]),
        "entry_rate": rng.uniform(size=shape[:2]),
    }
    means = {"beta": truth, "in_slab": on, "ever_included": on.max(1)}
    if not indicators:
        means = {"beta": truth, "sizeable": on, "ever_sizeable": on.max(1)}
        draws["local_variance"] = rng.gamma(1, size=draws.pop("in_slab").shape).astype(np.float32)
    means = {name: mean.astype(float) for name, mean in means.items()}
    fit = Fit(design, specification, draws, means, {"seed": 3, "warmup": 10, "sweeps": length})
    vars(fit)["_errors"] = rng.normal(size=(5, design.y.count()))  # which only real draws could give
    return fit

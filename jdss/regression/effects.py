"""Each coefficient over the whole sample: its average, and how it behaves."""

import numpy as np

from jdss.results.decisions import tails

BEHAVIOURS = ("off", "constant", "drifting", "switching")


def average_spread(beta: np.ndarray, level: float) -> dict[str, np.ndarray]:
    """By predictor, from draws shaped (chain, draw, predictor, time)."""
    averages = beta.mean(3, dtype=float).reshape(-1, beta.shape[2])
    lower, upper = np.quantile(averages, tails(level), axis=0)
    return {"sd": averages.std(0), "lower": lower, "upper": upper}


def behaviours(draws: dict[str, np.ndarray], held_constant: np.ndarray) -> dict[str, np.ndarray]:
    """By predictor, the share of the draws in which it behaves in each way; NaN with no indicators."""
    if "in_slab" not in draws:
        return dict.fromkeys(BEHAVIOURS, np.full(len(held_constant), np.nan))
    ever, moving = draws["in_slab"].any(3), draws.get("deviating", draws["in_slab"])
    always, level = moving.all(3), ever & ~moving.any(3)
    still = held_constant | (draws.get("persistence", 0) == 1)
    cases = ~ever, level | (always & still), always & ~still, ever & ~level & ~always
    return {name: case.mean((0, 1)) for name, case in zip(BEHAVIOURS, cases, strict=True)}

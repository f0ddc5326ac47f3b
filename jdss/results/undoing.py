"""From joint draws of a transformed series to draws of its level."""

import numpy as np


def undo(code: int, levels: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Draw by period. `levels` are the last that were observed, and `code` is FRED's."""
    if code in (1, 4):
        return draws if code == 1 else np.exp(draws)
    past = np.log(levels[-2:]) if code in (5, 6) else levels[-2:]
    if code == 7:
        return past[1] * np.cumprod(past[1] / past[0] + draws.cumsum(1), 1)
    steps = draws if code in (2, 5) else past[1] - past[0] + draws.cumsum(1)
    path = past[-1] + steps.cumsum(1)
    return np.exp(path) if code in (5, 6) else path


def after(past: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Each draw, with the past before it."""
    return np.hstack([np.tile(past, (len(draws), 1)), draws])

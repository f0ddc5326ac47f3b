"""The highest-density region of a sample, which is the shortest set that holds a given probability."""

import numpy as np

_CELLS, _MOST_INTERVALS = 500, 4


def shortest_region(draws: np.ndarray, level: float, effective: float) -> list[tuple[float, float]]:
    """Up to four intervals, with no bandwidth to blur a spike.

    The quantiles cut the line into cells of equal probability, and dynamic programming finds the shortest
    choice of cells in each number of runs. Another interval is allowed only if it shortens the region by more
    than luck would in a sample of `effective` independent draws.
    """
    wanted = int(np.ceil(level * _CELLS - 1e-9)) or 1
    edges = np.quantile(draws, np.linspace(0, 1, _CELLS + 1))
    # The least length after each cell, by whether that cell is taken, the runs begun and the cells taken.
    least = np.full((_CELLS + 1, 2, _MOST_INTERVALS + 1, wanted + 1), np.inf)
    least[0, 0, 0, 0] = 0
    for cell, width in enumerate(np.diff(edges)):
        left, taken = least[cell]
        least[cell + 1, 0] = np.minimum(left, taken)
        least[cell + 1, 1, 1:, 1:] = width + np.minimum(taken[1:, :-1], left[:-1, :-1])

    luck = max(0.01, 3 / np.sqrt(max(effective * min(1, 2 * level), 1)))
    runs = 1 + int(np.argmin(least[-1, :, 1:, -1].min(0) * (1 + luck) ** np.arange(_MOST_INTERVALS)))
    chosen, inside = np.zeros(_CELLS, bool), bool(least[-1, :, runs, wanted].argmin())
    for cell in reversed(range(_CELLS)):
        chosen[cell] = inside
        wanted -= inside
        continues = bool(least[cell, 1, runs, wanted] <= least[cell, 0, runs - inside, wanted])
        runs -= inside and not continues
        inside = continues
    ends = edges[np.flatnonzero(np.diff(chosen, prepend=False, append=False))]
    return [(float(low), float(high)) for low, high in ends.reshape(-1, 2)]

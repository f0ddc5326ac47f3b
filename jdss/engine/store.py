"""Stored draws, within a memory budget."""

from threading import Lock

import numpy as np

FEWEST_KEPT = 64
_SHARE = 0.95  # of the budget; the rest is for draws on their way in


def capacity(memory: float, chains: int, each: int) -> int:
    """How many draws of `each` bytes a chain keeps in `memory` gigabytes: even, and at least FEWEST_KEPT."""
    return max(FEWEST_KEPT, int(_SHARE * memory * 1e9 / (chains * each)) // 2 * 2)


class Store:
    """Arrays shaped (chain, draw, ...). Memory is touched only as draws arrive."""

    def __init__(self, chains: int, room: int) -> None:
        self.chains, self.room, self.length = chains, room, 0
        self._arrays: dict[str, np.ndarray] = {}
        self._lock = Lock()

    def write(self, chains: slice, offset: int, draws: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Copy draws in, `offset` places after those counted so far, and return views of the copies."""
        with self._lock:
            if not self._arrays:
                self._arrays = {
                    n: np.empty((self.chains, self.room, *a.shape[2:]), a.dtype) for n, a in draws.items()
                }
        first, views = self.length + offset, {}
        for name, new in draws.items():
            views[name] = self._arrays[name][chains, first : first + new.shape[1]]
            views[name][...] = new
        return views

    def append(self, draws: dict[str, np.ndarray]) -> None:
        """Copy in draws of every chain, and count them."""
        self.length += self.write(slice(None), 0, draws)["beta"].shape[1]

    def halve(self) -> None:
        """Keep every second draw, in place."""
        self.length //= 2
        relevance = self._arrays["relevance"][:, : 2 * self.length]
        relevance[:, 1::2] = (relevance[:, 0::2] + relevance[:, 1::2]) / 2
        for array in self._arrays.values():
            for chain in array:
                for i in range(self.length):
                    chain[i] = chain[2 * i + 1]

    def draws(self) -> dict[str, np.ndarray]:
        return {name: array[:, : self.length] for name, array in self._arrays.items()}


def evenly(length: int, count: int) -> np.ndarray:
    """`count` positions spread over `length`, which repeat if there are more of them."""
    return np.arange(count) * length // count

"""Where chains stopped, as named arrays that a file can hold."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jdss.core.data import Data
from jdss.engine.chains import Chains
from jdss.engine.chunk import Arrays
from jdss.engine.padding import Size, stationary
from jdss.engine.step import Model, State

# Raise this when any sampler's state or tuning changes. Files of format 2 count as 0.
STATE_VERSION = 1


class Ending(NamedTuple):
    arrays: Arrays  # "state.paths.beta" and the like, by chain; then "tuning.step" and the like
    stride: int  # sweeps to a stored draw
    version: int = STATE_VERSION

    @classmethod
    def of(cls, states: State, tuning: Any, stride: int) -> "Ending":
        return cls(_named(states, tuning)[0], int(stride))

    def size(self, model: Model, data: Data) -> Size:
        """A `Sizing`: these chains' own, which need not be today's usual one."""
        beta = self.arrays.get("state.paths.parts.beta", self.arrays.get("state.paths.beta"))
        if beta is None or beta.ndim != 3 or not stationary(model):
            return data.X.shape
        return tuple(np.maximum(beta.shape[1:], data.X.shape))

    def resized(self, chains: Chains) -> "Ending":
        """For chains on a few more periods, or other cells: arrays are cut, or their ends repeated."""

        def fitted(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
            array = array[tuple(map(slice, shape))]
            return (
                np.pad(array, [(0, n - m) for n, m in zip(shape, array.shape, strict=True)], "edge")
                if shape
                else array
            )

        fresh = _named(chains.gather(), chains.job.tuning)[0]
        old = {name: a for name, a in self.arrays.items() if name in fresh and a.ndim == fresh[name].ndim}
        return self._replace(
            arrays=fresh | {n: fitted(a, fresh[n].shape).astype(fresh[n].dtype) for n, a in old.items()}
        )

    def restore(self, chains: Chains, sweeps: int) -> bool:
        """Put new chains where these stopped, after `sweeps` in all. They supply the trees' structure.

        An older version's state is migrated: the arrays that still suit the sampler are kept, and the rest
        stay as the new chains start them. The result is False if there are any such, as those need a warm-up.
        """
        fresh, structure = _named(chains.gather(), chains.job.tuning)
        names = fresh.keys() | self.arrays.keys()
        unsuited = {name for name in names if _kind(fresh.get(name)) != _kind(self.arrays.get(name))}
        if unsuited and self.version >= STATE_VERSION:
            raise ValueError(
                f"the stored sampler's {min(unsuited)} does not suit this model: it was edited, or is from "
                "a later version of jdss, so fit again"
            )
        leaves = [array if name in unsuited else self.arrays[name] for name, array in fresh.items()]
        trees = jax.tree.unflatten(structure, leaves)
        chains.restore(trees["state"], sweeps)
        chains.job = chains.job._replace(tuning=trees["tuning"])
        return not unsuited


def _named(states: State, tuning: Any) -> tuple[Arrays, Any]:
    leaves, structure = jax.tree.flatten_with_path({"state": states, "tuning": tuning})
    return {jax.tree_util.keystr(p, simple=True, separator="."): np.array(a) for p, a in leaves}, structure


def _kind(array: np.ndarray | None) -> Any:
    return None if array is None else (array.shape, array.dtype)

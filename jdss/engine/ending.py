"""Where chains stopped, as named arrays that a file can hold."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jdss.engine.chains import Arrays, Chains
from jdss.engine.step import State


class Ending(NamedTuple):
    arrays: Arrays  # "state.paths.beta" and the like, by chain; then "tuning.step" and the like
    stride: int  # sweeps to a stored draw

    @classmethod
    def of(cls, states: State, tuning: Any, stride: int) -> "Ending":
        return cls(_named(states, tuning)[0], int(stride))

    def restore(self, chains: Chains, sweeps: int) -> None:
        """Put new chains where these stopped, after `sweeps` in all. They supply the trees' structure."""
        fresh, structure = _named(chains.gather(), chains.job.tuning)
        for name in sorted(fresh.keys() | self.arrays.keys()):
            if _kind(fresh.get(name)) != _kind(self.arrays.get(name)):
                raise ValueError(
                    f"the stored sampler's {name} does not suit this model: it was edited, or is from "
                    "another version of jdss, so fit again"
                )
        trees = jax.tree.unflatten(structure, [self.arrays[name] for name in fresh])
        chains.restore(trees["state"], sweeps)
        chains.job = chains.job._replace(tuning=trees["tuning"])


def _named(states: State, tuning: Any) -> tuple[Arrays, Any]:
    leaves, structure = jax.tree.flatten_with_path({"state": states, "tuning": tuning})
    return {jax.tree_util.keystr(p, simple=True, separator="."): np.array(a) for p, a in leaves}, structure


def _kind(array: np.ndarray | None) -> Any:
    return None if array is None else (array.shape, array.dtype)

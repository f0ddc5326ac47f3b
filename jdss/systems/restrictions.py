"""Shocks that are identified by the signs of their responses, and by zeros on impact.

A shock is the Cholesky factor times a unit vector. Each vector is drawn uniformly among those that meet its
zeros and are orthogonal to the vectors before it (Arias, Rubio-Ramírez and Waggoner, 2018). Each posterior
draw keeps its first rotation that has the signs (Rubio-Ramírez, Waggoner and Zha, 2010).
"""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from jdss.core.checks import require_count
from jdss.data.columns import require_known
from jdss.data.inputs import as_names
from jdss.systems.dynamics import responses
from jdss.systems.model import blocks

MOST_TRIES = 1024  # for each draw
_AT_ONCE = 16
_HOPELESS = 1_000_000  # rotations without one success, after which the search ends
_FARTHEST = 100  # steps
_SIGNS = {1: 1, -1: -1, 0: 0, "+": 1, "-": -1}


class Restrictions(NamedTuple):
    """Arrays are shock by series."""

    shocks: list[str]
    signs: np.ndarray
    zeros: np.ndarray
    steps: list[int]  # at which the signs hold
    anchors: list[int]  # by shock, the first series that was given a sign
    seed: int

    @classmethod
    def of(cls, series: list[str], signs: Any, zeros: Any, horizons: Any, seed: int) -> "Restrictions | None":
        if signs is None and zeros is None:
            return None
        zeros = {} if zeros is None else zeros
        if not (
            isinstance(signs, Mapping) and signs and all(isinstance(own, Mapping) for own in signs.values())
        ):
            raise ValueError(
                'give each shock its signs, as in signs={"policy": {"rate": 1, "inflation": -1}}'
            )
        if not isinstance(zeros, Mapping) or not zeros.keys() <= signs.keys():
            raise ValueError('zeros maps shocks that have signs to series, as in zeros={"policy": ["gdp"]}')
        if len(signs) > len(series):
            raise ValueError(f"{len(series)} series have at most {len(series)} shocks, not {len(signs)}")
        wanted, zero, anchors = (
            np.zeros((len(signs), len(series))),
            np.zeros((len(signs), len(series)), bool),
            [],
        )
        for j, (shock, own) in enumerate(signs.items()):
            if any(not np.isscalar(sign) or sign not in _SIGNS for sign in own.values()):
                raise ValueError(f"the signs of {shock!r} must each be 1, -1, or 0 for a zero on impact")
            nothing = [*as_names(zeros.get(shock, ())), *(str(name) for name in own if own[name] == 0)]
            require_known([*map(str, own), *nothing], series)
            places = {series.index(str(name)): _SIGNS[sign] for name, sign in own.items() if sign}
            if not places:
                raise ValueError(f"{shock!r} needs at least one sign, to say which way it points")
            wanted[j, list(places)], zero[j] = list(places.values()), np.isin(series, nothing)
            anchors.append(next(iter(places)))
        if (np.sort(zero.sum(1))[::-1] + np.arange(len(zero)) >= len(series)).any():
            raise ValueError(
                f"there are too many zeros: the k-th most restricted shock can have {len(series)} less k"
            )
        listed = (
            horizons
            if isinstance(horizons, Sequence | np.ndarray)
            else range(require_count("horizons", horizons, 0, _FARTHEST) + 1)
        )
        if not (steps := sorted({require_count("each of horizons", step, 0, _FARTHEST) for step in listed})):
            raise ValueError("horizons is empty: give the steps at which the signs hold")
        if steps == [0] and (zero & (wanted != 0)).any():
            raise ValueError("a response cannot have both a sign and a zero on impact")
        return cls([*map(str, signs)], wanted, zero, steps, anchors, require_count("seed", seed, 0))

    def impacts(self, slopes: np.ndarray, factor: np.ndarray) -> tuple[np.ndarray, float]:
        """(draw, series, shock), NaN where no rotation was found; and the share of rotations accepted.

        Each draw has the same rotations to try in every period, so that periods can be compared.
        """
        count, series, _ = factor.shape
        paths = list(islice(responses(slopes, factor), self.steps[-1] + 1))
        rows = [
            np.concatenate(
                [(signs[:, None] * paths[s])[:, (signs != 0) & ~(zeros & (s == 0))] for s in self.steps], 1
            )
            for signs, zeros in zip(self.signs, self.zeros, strict=True)
        ]
        found, rng = np.full((count, series, len(rows)), np.nan), np.random.default_rng(self.seed)
        successes, tries = np.zeros(count), np.zeros(count)
        for _ in range(MOST_TRIES // _AT_ONCE):
            for block in blocks(count, _AT_ONCE * len(rows) * series):
                normals = rng.standard_normal((block.stop - block.start, len(rows), series, _AT_ONCE))
                left = np.flatnonzero(np.isnan(found[block, 0, 0]))
                at = block.start + left
                vectors, good = self._try(normals[left], factor[at], [own[at] for own in rows])
                first = vectors[np.arange(len(at)), ..., good.argmax(1)].mT
                found[at] = np.where(good.any(1)[:, None, None], factor[at] @ first, np.nan)
                successes[at], tries[at] = good.sum(1), tries[at] + _AT_ONCE
            if successes.all() or (not successes.any() and tries.sum() >= _HOPELESS):
                break
        if not successes.any():
            raise ValueError(
                f"none of {tries.sum():,.0f} rotations meets the restrictions: check the signs, or ask for "
                "fewer of them or fewer horizons"
            )
        # Every draw's first batch is an unbiased sample. A share too small to show there is pooled over all.
        share = (successes * (tries == _AT_ONCE)).mean() / _AT_ONCE or successes.sum() / tries.sum()
        return np.where(self.zeros.T & ~np.isnan(found), 0.0, found), float(share)

    def _try(
        self, vectors: np.ndarray, factor: np.ndarray, rows: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """From normals shaped (draw, shock, series, try): unit vectors, and which tries have the signs."""
        good, done = np.ones((len(vectors), _AT_ONCE), bool), list[np.ndarray]()
        for j in np.argsort(-self.zeros.sum(1), kind="stable"):
            basis: list[np.ndarray] = []
            for vector in (*done, *np.moveaxis(factor[:, self.zeros[j], :, None], 1, 0), vectors[:, j]):
                for earlier in basis:
                    vector = vector - earlier * (earlier * vector).sum(1, keepdims=True)
                basis.append(vector / np.maximum(np.linalg.norm(vector, axis=1, keepdims=True), 1e-300))
            moves = rows[j] @ basis[-1]
            up, down = (moves > 0).all(1), (moves < 0).all(1)  # a shock's negative is the same shock
            vectors[:, j], good = np.where(down[:, None], -basis[-1], basis[-1]), good & (up | down)
            done.append(basis[-1])
        return vectors, good

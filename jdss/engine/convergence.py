"""The verdict on a run."""

from typing import Any, NamedTuple

import numpy as np

from jdss.engine.diagnostics import FEWEST_DRAWS, rhat_and_ess

LARGEST_RHAT = 1.05
ESS_PER_CHAIN = 25
RELEVANT = 0.05  # the average inclusion, in any chain, from which a predictor is watched
LIKELY = 0.5  # below that, it is watched in the periods where its inclusion in some chain reaches this
_BATCHES = 8


class Verdict(NamedTuple):
    """By predictor, then one more entry for the noise. R-hat and ESS are those of the 1% worst cells."""

    watched: np.ndarray
    rhat: np.ndarray  # NaN where not watched
    ess: np.ndarray
    passed: np.ndarray

    @property
    def converged(self) -> bool:
        return bool(self.passed.all())

    def failing(self, names: list[str]) -> list[str]:
        return np.array([*names, "noise variance"])[~self.passed].tolist()


def judge(draws: dict[str, np.ndarray], cores: int = 1, every: int = 1, hasty: bool = False) -> Verdict:
    """From stored draws. `every` above one gives a quick first opinion. A `hasty` one ends at a failure."""
    relevance = draws["relevance"]
    chains, length, _ = relevance.shape
    above = relevance.mean(1) > RELEVANT
    spells = _likely_spells(draws, ~above.any(0))
    watched = np.append(above.any(0), True)
    watched[list(spells)] = True
    rhat, ess, passed = np.full(len(watched), np.nan), np.full(len(watched), np.nan), ~watched
    for j in map(int, np.flatnonzero(watched)[::-1]):  # the noise first, which fails most often
        cells = (
            draws["beta"][:, :, j] if j < len(watched) - 1 else draws["sigma2"].reshape(chains, length, -1)
        )
        rhats, sizes = rhat_and_ess(cells[:, :, spells.get(j, np.s_[::-every])], cores)
        rhat[j], ess[j] = np.quantile(rhats, 0.99, method="higher"), np.quantile(sizes, 0.01, method="lower")
        passed[j] = np.mean((rhats < LARGEST_RHAT) & (sizes > ESS_PER_CHAIN * chains)) >= 0.99
        if hasty and not passed[j]:
            break
    if length >= FEWEST_DRAWS:
        batches = _batch_means(relevance)
        error = np.sqrt(batches.var(1, ddof=1).mean(0) / _BATCHES)
        apart = (np.abs(batches.mean(1) - batches.mean((0, 1))) > 4 * error).any(0)
        passed[:-1] &= ~(apart & above.any(0) & ~above.all(0))
    return Verdict(watched, rhat, ess, passed)


def _likely_spells(draws: dict[str, np.ndarray], among: np.ndarray) -> dict[int, Any]:
    """By predictor, the periods in which some chain has it on more often than not."""
    if "in_slab" not in draws:
        return {}
    on = draws["in_slab"].reshape(*draws["beta"].shape)
    possible = among & (draws["relevance"].mean(1).max(0) > LIKELY / 2 / on.shape[3])
    spells = {j: (on[:, :, j].mean(1) > LIKELY).any(0) for j in np.flatnonzero(possible).tolist()}
    return {j: spell for j, spell in spells.items() if spell.any()}


def relevance_error(relevance: np.ndarray) -> np.ndarray:
    """The Monte Carlo standard error of each predictor's average inclusion."""
    batches = np.concatenate(_batch_means(relevance))
    return batches.std(0, ddof=1) / np.sqrt(len(batches))


def _batch_means(relevance: np.ndarray) -> np.ndarray:
    return np.stack([part.mean(1) for part in np.array_split(relevance, _BATCHES, axis=1)], 1)

"""How near a fit came to the truth. docs/studies.md defines each score."""

import numpy as np

from jdss.engine.diagnostics import rhat_and_ess
from jdss.regression.result import Fit
from jdss.studies.cells import Row
from jdss.studies.simulation import Simulation

SCORES = (
    "squared_error",
    "coverage",
    "coverage_all",
    "selection_accuracy",
    "true_positive_rate",
    "false_discovery_rate",
    "noise_sd",
    "ess",
    "rhat",
    "converged",
    "sweeps",
)


def score(fit: Fit, truth: Simulation, level: float) -> Row:
    """An intercept is left out."""
    names, beta, relevant = truth.beta.columns, truth.beta.to_numpy(), truth.relevant.to_numpy()
    lower, upper = (end[names].to_numpy() for end in fit.interval(level))
    covered = (lower <= beta) & (beta <= upper)
    real = fit.predictors.get_indexer(names[relevant.any(0)])
    return accuracy(fit.coef[names].to_numpy(), fit.relevance[names].to_numpy() > 0.5, truth) | {
        "coverage": _share(covered[relevant]),
        "coverage_all": _share(covered),
        "noise_sd": float(np.sqrt(fit.draws["sigma2"]).mean()),
        "ess": low_ess(fit.draws["beta"][:, :, real, ::2]) if len(real) else None,
        "rhat": float(np.nanmax(fit.verdict.rhat)),
        "converged": fit.converged,
        "sweeps": fit.settings["sweeps"],
    }


def accuracy(estimate: np.ndarray, chosen: np.ndarray, truth: Simulation) -> Row:
    """The scores that need no posterior."""
    relevant = truth.relevant.to_numpy()
    return {
        "squared_error": float(((estimate - truth.beta.to_numpy()) ** 2).sum()),
        "selection_accuracy": _share(chosen == relevant),
        "true_positive_rate": _share(chosen[relevant]),
        "false_discovery_rate": _share(~relevant[chosen]) or 0.0,
    }


def low_ess(draws: np.ndarray) -> float:
    """Bulk ESS at the 5th percentile over the cells of (chain, draw, ...)."""
    return float(np.percentile(rhat_and_ess(draws)[1], 5))


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if flags.size else None

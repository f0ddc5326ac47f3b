"""`jdss.fit_process_mode`: the spike-and-slab process's mode for a table, in the user's units."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from jdss.core.checks import named_option, require_positive
from jdss.core.warnings import ConvergenceWarning, warn
from jdss.data.design import Design, build_design
from jdss.data.scaling import Scaling
from jdss.modes.process_api import MAX_STEPS, TOLERANCE, UNSOLVED, find_mode
from jdss.options import Layout, ModeOptions, only, takes
from jdss.priors.process import SpikeSlabProcess
from jdss.regression.model import check_size


@dataclass(frozen=True, eq=False, repr=False)
class ProcessModeFit:
    """A local posterior mode, which carries no measure of uncertainty.

    Attributes:
        coef: The coefficient paths, time by predictor.
        inclusion: The probability that each coefficient is on, given those paths.
        noise_variance: As given, or as estimated.
    """

    design: Design
    coef: pd.DataFrame
    inclusion: pd.DataFrame
    noise_variance: float
    converged: bool
    steps: int

    @property
    def fitted(self) -> pd.Series:
        """The regression function, in the response's gaps too."""
        return (self.coef * self.design.matrix).sum(axis=1).rename("fitted")

    def summary(self) -> pd.DataFrame:
        """For each predictor that is ever on: in how many periods, and its mean coefficient in those."""
        on = self.inclusion > 0.5
        table = pd.DataFrame({"periods_on": on.sum(), "mean_when_on": self.coef[on].mean()})
        return table[on.any()].sort_values("periods_on", ascending=False, kind="stable")

    def to_frame(self) -> pd.DataFrame:
        """A row for each period and predictor: time, predictor, mode, inclusion."""
        periods, predictors = np.indices(self.coef.shape).reshape(2, -1)
        labels = {"time": self.coef.index[periods], "predictor": self.coef.columns[predictors]}
        return pd.DataFrame(labels | {"mode": np.ravel(self.coef), "inclusion": np.ravel(self.inclusion)})

    def __repr__(self) -> str:
        ending = "converged" if self.converged else "did not converge"
        return (
            f"Posterior mode over {len(self.coef):,} periods: {len(self.summary()):,} of "
            f"{self.coef.shape[1]:,} coefficients are ever on, the noise variance is "
            f"{self.noise_variance:.4g}, and it {ending} in {self.steps:,} step(s)."
        )


@takes(ModeOptions, prior="spike-slab-process")
def fit_process_mode(
    y: Any,
    X: Any = None,
    *,
    noise_variance: float | None = None,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
    **options: Unpack[ModeOptions],
) -> ProcessModeFit:
    """Find coefficient paths that drift and switch on and off, by optimising in place of sampling.

    Args:
        y: The response's values (NaN is a gap), the name of its column in `X`, or a formula.
        X: The predictors, time by predictor, or the whole table when `y` is text.
        prior: A `SpikeSlabProcess`.
        noise_variance: In the response's units. By default it is estimated, with the paths integrated out.
        exempt: Predictors that are always on, as the intercept is.
        tolerance: Stop after a step that promised less than this gain in log posterior.
        max_steps: The cap on steps, at which it warns.
    """
    prior = named_option("prior", options["prior"], {"spike-slab-process": SpikeSlabProcess()})
    if noise_variance is not None:
        require_positive("noise_variance", noise_variance)
    design = build_design(y, X, check=check_size, **only(Layout, options)).known()
    y, X, count = design.y.to_numpy(), design.matrix, len(design.names)
    check_size(*X.shape)
    always_on = np.isin(design.names, design.resolve(options["exempt"]))
    always_on[0] |= design.intercept
    scaling = (
        Scaling.of(y, X, design.intercept, np.zeros(count, bool))
        if options["standardize"]
        else Scaling.none(count)
    )
    data, unit = scaling.data(y, X), scaling.y_unit**2
    noise = None if noise_variance is None else noise_variance / unit

    process = prior.process(count)
    mode = find_mode(data.y, data.X.T, data.observed, process, always_on, noise, None, tolerance, max_steps)
    if not mode.converged:
        warn(UNSOLVED, ConvergenceWarning)
    scaling.restore_coefficients(mode.coef.T)
    labels = design.y.index, pd.Index(design.names, name="predictor")
    coef, inclusion = pd.DataFrame(mode.coef, *labels), pd.DataFrame(mode.inclusion, *labels)
    return ProcessModeFit(
        design, coef, inclusion, float(mode.noise_variance * unit), bool(mode.converged), int(mode.steps)
    )

"""Refitting at one origin after another, with one compiled program and one set of chains."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from jdss.backtests.reweighting import Particles, Present, Weighted, suits, within_reach
from jdss.backtests.windows import Window
from jdss.data.scaling import Scaling
from jdss.engine.chains import Chains, start_chains
from jdss.engine.chunk import Arrays, Job
from jdss.engine.convergence import judge
from jdss.engine.draw_type import draw_type
from jdss.engine.padding import stationary, usual_size
from jdss.engine.run import Run, Schedule, Test, ignore, move_on, run
from jdss.engine.step import Model
from jdss.regression.forecast import Filters
from jdss.regression.model import Specification, job_of
from jdss.regression.update import surprising
from jdss.results.laws import Law

_FEWEST_FUTURES = 1000  # so that a rare outlier or switch is among those simulated
_BY_TIME = "beta", "in_slab", "sigma2"


class Outcome(NamedTuple):
    law: Law
    converged: bool = True
    sweeps: int = 0  # of each chain, after warm-up; none where earlier draws were reweighted


class Fitted(NamedTuple):
    """One window's posterior. Where the prior is not `stationary`, gaps follow the window's periods."""

    window: Window
    model: Model
    scaling: Scaling
    run: Run
    converged: bool

    @property
    def coef(self) -> np.ndarray:
        """Predictor by time."""
        self.scaling.restore_coefficients(beta := self.run.means["beta"].copy())
        return beta


@dataclass
class Refitter:
    """Called with each window in turn. Each has room for so many `periods` and estimated `cells`."""

    specification: Specification
    names: Sequence[str]
    intercept: bool
    periods: int
    cells: int
    schedule: Schedule
    seed: int
    devices: list[Any] | None
    _last: tuple[Chains, Fitted] | None = field(default=None, init=False)
    _particles: Particles | None = field(default=None, init=False)  # of the last fit
    _weighted: Weighted | None = field(default=None, init=False)  # for the latest window that they served

    def __call__(self, window: Window) -> Outcome:
        if weighted := self._reweighted(window):
            return Outcome(weighted.law())
        _, model, scaling, result, converged = self.fit(window)
        y, X = self._lengthened(window, result.draws["beta"].shape[3])
        target, stored = len(window.y) + window.horizon - 1, result.draws["beta"][:, :, 0, 0].size
        unsure = window.doubts is not None and window.doubts[-1].any()
        blank = len(y) - len(window.y) if unsure else 0
        X = np.vstack([X, np.tile(window.target_row, (window.horizon, 1))])
        filters = Filters(
            model,
            scaling,
            result.draws,
            y,
            X,
            self.intercept,
            seed=(self.seed, len(window.y), result.sweeps),
            blank=blank,
            doubts=np.tile(window.doubts[-1], (window.horizon, 1))
            if unsure and window.doubts is not None
            else None,
            count=max(stored, _FEWEST_FUTURES),
            room=self.periods,
            devices=self.devices,
        )
        return Outcome(filters.predict(target).law(0), converged, result.sweeps)

    def present(self, window: Window) -> Present:
        if weighted := self._reweighted(window):
            return weighted.present()
        fitted, now = self.fit(window), len(window.y) - 1
        means, draws = fitted.run.means, np.concatenate(fitted.run.draws["beta"][..., now])
        relevance = means["in_slab" if "in_slab" in means else "sizeable"][:, now]
        return Present(fitted.coef[:, now], relevance, draws, fitted.converged)

    def fit(self, window: Window) -> Fitted:
        """The test of convergence is of the last period, from which everything later follows."""
        if self._last and self._last[1].window.same_sample(window):
            return self._last[1]
        job, model, scaling = self._posed(window)
        known = len(window.y)

        def at_origin(draws: Arrays) -> Arrays:
            cut = {n: a[..., known - 1 : known] for n, a in draws.items() if n in _BY_TIME and a.ndim > 2}
            return draws | cut

        if self._last is None or self._starts_afresh(self._last[1], window):
            chains = start_chains(job, self.schedule.chains, self.seed, self.devices)
            result = run(chains, self.schedule, scaling.restore, ignore, Test(focus=at_origin))
        else:
            chains, before = self._last
            chains.job = _retuned(job, chains.job.tuning, before.run.means)
            result = move_on(chains, self.schedule, scaling.restore, ignore, Test(focus=at_origin))
        verdict = result.verdict or judge(at_origin(result.draws), chains.cores)
        self._last = chains, Fitted(window, model, scaling, result, verdict.converged)
        self._particles = self._weighted = None
        return self._last[1]

    def _reweighted(self, window: Window) -> Weighted | None:
        """The last fit's particles, if they can stand in for a refit."""
        if self._last is None or self.schedule.draws:
            return None
        (chains, last), steps = self._last, Particles.steps(len(self.names), window.horizon)
        if not (last.converged and suits(last.model) and within_reach(last.window, window, steps)):
            return None
        if self._weighted and self._weighted.window.same_sample(window):
            return self._weighted._replace(window=window)
        if self._starts_afresh(last, window):
            return None
        if self._particles is None:
            seed = self.seed, len(last.window.y), last.run.sweeps
            self._particles = Particles.of(chains.job, last.scaling, last.run.draws, steps, seed)
        weighted = self._particles.weighed(window, self.schedule.precision)
        self._weighted = weighted or self._weighted
        return weighted

    def _starts_afresh(self, before: Fitted, window: Window) -> bool:
        known, draws = len(before.window.y), before.run.draws
        if len(window.y) < known:  # a spell that the state remembers could lie in the periods that are lost
            return True
        new = slice(min(len(self._weighted.window.y) if self._weighted else known, len(window.y) - 1), None)
        errors = window.y[new] - window.X[new] @ draws["beta"][..., known - 1].mean((0, 1), dtype=float)
        return surprising(errors, {"sigma2": np.atleast_3d(draws["sigma2"])[..., :known][..., -1:]})

    def _posed(self, window: Window) -> tuple[Job, Model, Scaling]:
        doubts = np.zeros((self.periods, len(self.names)))
        if window.doubts is not None:
            doubts[: len(window.y)] = window.doubts[:-1]
        for periods in (len(window.y), self.periods):
            y, X = self._lengthened(window, periods)
            model, data, scaling = self.specification.posed(
                y, X, self.names, self.intercept, doubts, self.cells
            )
            if stationary(model):
                break
        size = usual_size(model, data._replace(X=doubts.T))
        return job_of(model._replace(stored=draw_type(y, X)), data, lambda *_: size), model, scaling

    @staticmethod
    def _lengthened(window: Window, periods: int) -> tuple[np.ndarray, np.ndarray]:
        more = periods - len(window.y)
        y = np.pad(window.y, (0, more), constant_values=np.nan)
        return y, np.vstack([window.X, np.tile(window.target_row, (more, 1))])


def _retuned(job: Job, tuning: Any, means: Arrays) -> Job:
    """All of the last run tunes the sampler better than a short warm-up could."""
    periods = len(job.data.y)
    longer = {
        n: np.pad(a, [(0, 0), (0, periods - a.shape[1])], "edge") for n, a in means.items() if n in _BY_TIME
    }
    return job._replace(tuning=job.model.prior.retune(tuning, job.data, means | longer))

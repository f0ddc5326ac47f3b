"""Forecasts of a system, given future values of some series and of its exogenous predictors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jdss.data.columns import as_array, as_numbers, quoted, with_text_names
from jdss.data.dates import dates_of
from jdss.data.frames import as_pandas, with_dates
from jdss.data.future import next_periods, outcomes
from jdss.data.periods import find_period
from jdss.regression.futures import Futures
from jdss.systems.data import System, read_series
from jdss.systems.futures import Known, reduced_form
from jdss.systems.model import blocks

MOST_CONDITIONED = 500  # steps times series
_SLIVER = 1e-9  # of its usual spread, what a given value keeps so that its law has quantiles


def future_exogenous(system: System, values: Any, steps: int) -> np.ndarray:
    """Step by predictor."""
    if system.exogenous is None:
        if values is not None:
            raise ValueError(
                "this fit has no exogenous predictors: for a path of one of its series, use given"
            )
        return np.empty((steps, 0))
    names, values = system.exogenous.columns.tolist(), as_pandas(values)
    if isinstance(values, Mapping | pd.Series | pd.DataFrame):
        table, dates, _ = read_series(pd.DataFrame(values), names)
        if dates_of(dates, strict=True) is not None:
            table = outcomes(table.set_axis(dates), next_periods(system.table.index, steps), "exogenous")
        values = table
    values = np.empty((0, 0)) if values is None else read_series(values)[0].to_numpy()[:steps]
    if values.shape != (steps, len(names)) or np.isnan(values).any():
        raise ValueError(f"the forecast needs exogenous values of {quoted(names)} for {steps} period(s)")
    return values


def given_paths(system: System, given: Any, steps: int) -> np.ndarray:
    """Step by series, with NaN where nothing is given. Dated values go to their dates."""
    paths, index = np.full((steps, len(system.series)), np.nan), next_periods(system.table.index, steps)
    if isinstance(given := as_pandas({} if given is None else given), pd.Series | pd.DataFrame):
        given = dict(with_dates(with_text_names(pd.DataFrame(given)))[0].items())
    if not isinstance(given, Mapping):
        raise ValueError('given maps series to their paths, as in given={"rate": [4.0, 4.0]}')
    for name, path in given.items():
        values = as_array([path] if np.isscalar(path) else path, f"the path of {name!r}").ravel()
        if isinstance(path, pd.Series) and (dates := dates_of(path.index, strict=True)) is not None:
            rows = [find_period(index, date) for date in dates]
        elif len(rows := list(range(len(values)))) > steps:
            raise ValueError(
                f"the path of {name!r} has {len(values)} values, but the forecast has {steps} step(s)"
            )
        paths[rows, system.position(name)] = as_numbers(pd.DataFrame({name: values}))[name]
    if paths.size > MOST_CONDITIONED and not np.isnan(paths).all():
        raise ValueError(
            f"steps times series is {paths.size:,}, past a conditional forecast's limit of {MOST_CONDITIONED}"
        )
    return paths


def predict_given(
    futures: Sequence[Futures], known: Known, seed: Sequence[int], given: np.ndarray
) -> np.ndarray:
    """As `predict`. In each future the series are linear in the shocks, whose law is conditioned."""
    count, rng, held = len(futures[0].variance), np.random.default_rng(seed), ~np.isnan(given.ravel())
    result = np.empty((3, count, given.size))
    with np.errstate(over="ignore", invalid="ignore"):
        for chosen in blocks(count, 2 * given.size**2):
            mean, loadings = _stacked(futures, chosen, known)
            basis, upper = np.linalg.qr(loadings[:, held].mT)
            mean += (loadings @ (basis @ np.linalg.solve(upper.mT, (given.ravel() - mean)[:, held, None])))[
                ..., 0
            ]
            free = loadings - loadings @ basis @ basis.mT
            spread = np.maximum(np.linalg.norm(free, axis=2), _SLIVER * np.linalg.norm(loadings, axis=2))
            result[:, chosen] = mean, spread, mean + np.matvec(free, rng.normal(size=mean.shape))
    if not (np.abs(result) < 1e150).all():
        raise ValueError("explosive draws overflow in the forecast: ask for fewer steps")
    return result.reshape(3, count, *given.shape)


def _stacked(futures: Sequence[Futures], chosen: slice, known: Known) -> tuple[np.ndarray, np.ndarray]:
    """By future, over steps and series together."""
    series, steps = len(futures), len(known.fixed)
    lags = np.zeros((chosen.stop - chosen.start, known.recent.size, 1 + steps * series))
    lags[..., 0], rows = known.recent.ravel(), []
    for step, fixed in enumerate(known.fixed):
        level, slopes, factor = reduced_form(futures, (chosen, step), fixed)
        rows.append(now := slopes @ lags)
        now[..., 0] += level
        now[..., 1 + step * series :][..., :series] = factor
        lags = np.concatenate([now, lags], 1)[:, : known.recent.size]
    whole = np.concatenate(rows, 1)
    return whole[..., 0].copy(), whole[..., 1:]

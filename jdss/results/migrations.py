"""From the description in an older file to today's. Each step works on plain data.

A step spells out the numbers of the release that wrote its format, so that no later default can reach them.
A sampler's state is brought up to date when it is used, by `Ending.restore`.
"""

from collections.abc import Sequence
from typing import Any

from jdss.results.netcdf import FORMAT_VERSION

type Plain = dict[str, Any]


def upgraded(specification: Plain, version: int, names: Sequence[str], intercept: bool) -> Plain:
    """The specification of a regression with these coefficients. An intercept comes first."""
    if version == FORMAT_VERSION:
        return specification
    ((kind, fields),) = specification.items()
    candidates = max(1, len(set(names[intercept:]) - set(fields["exempt"])))
    for step in _STEPS[version - 1 :]:
        fields = step(fields, max(1, len(names)), candidates)
    return {kind: fields}


def _name_the_noise_scale(fields: Plain, _predictors: int, _candidates: int) -> Plain:
    if noise := fields.get("volatility", {}).get("ConstantVolatility"):
        return fields | {"volatility": {"ConstantVolatility": {"scale": 1.0} | noise}}
    return fields


def _resolve_the_prior(fields: Plain, predictors: int, candidates: int) -> Plain:
    """Formats 1 and 2 wrote null for a default that depends on the mixing law or the data."""
    ((kind, prior),) = fields["prior"].items()
    defaults: Plain = {}
    if kind in ("SpikeSlab", "StaticSpikeSlab"):
        nu = prior["nu"] or (8.0 if fields["standardize"] else 2.0)
        scale = {"ssvs": 0.2, "laplace": 0.1, "normal-gamma": 0.1 / prior["shape"]}.get(prior["mixing"])
        defaults = {
            "nu": nu,
            "scale": 0.1 * nu if scale is None else {"InverseGamma": {"shape": 2.0, "scale": scale}},
            "ratio": 1e-5 / predictors,
            "relevant": {"Beta": {"a": 1.0, "b": max(1.0, candidates / 10)}},
        }
    elif kind == "SpikeSlabProcess":
        defaults = {"spike_variance": min(0.001, 0.01 / predictors), "share": min(0.2, 3 / predictors)}
    return fields | {"prior": {kind: {n: defaults.get(n) if v is None else v for n, v in prior.items()}}}


_STEPS = _name_the_noise_scale, _resolve_the_prior  # from format 1 to 2, and from 2 to 3

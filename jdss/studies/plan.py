"""From a study's settings to its cells. Everything is checked here, before any cell runs."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from jdss.api.simulation import checked_design
from jdss.base.checks import about, require_count, require_key, require_positive, require_share
from jdss.engine.devices import DEVICES
from jdss.engine.run import Schedule
from jdss.models.designs import RECIPES
from jdss.models.regression import Specification, check_size, named_option
from jdss.results.storage_specs import model_part
from jdss.studies.cells import Case, Cell

_GRID: dict[str, Any] = {
    "designs": ["switching"],
    "sizes": None,
    "priors": ["two-part"],
    "replications": 10,
    "seed": 0,
    "level": 0.9,
    "batch": None,
    "out": None,
    "wait": 600,
}
_MODEL = {"volatility": "stochastic", "errors": "robust", "standardize": True, "sampler": "default"}
_SCHEDULE = asdict(Schedule())
_DEFAULTS: dict[str, Any] = _GRID | _MODEL | _SCHEDULE | {"intercept": False, "device": "auto"}
_BATCH_CELLS = 500_000  # periods times predictors, over a batch: about 8 GB of draws
_MOST_REPLICATIONS, _LARGEST_BATCH, _MOST_CELLS = 10_000, 1024, 100_000


class Plan(NamedTuple):
    cells: list[Cell]
    out: Path | None
    wait: float  # seconds that a cluster may be without a worker


def read_settings(path: Path) -> dict[str, Any]:
    """Those of a TOML file, whose `out` is relative to it."""
    with about(path):
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        settings = {key.replace("-", "_"): value for key, value in written.items()}
        _require_known(settings)
    if isinstance(settings.get("out"), str):
        settings["out"] = path.parent / Path(settings["out"]).expanduser()
    return settings


def make_plan(settings: Mapping[str, Any]) -> Plan:
    _require_known(settings)
    given = _DEFAULTS | dict(settings)
    require_count("replications", given["replications"], 1, _MOST_REPLICATIONS)
    if given["batch"] is not None:
        require_count("batch", given["batch"], 1, _LARGEST_BATCH)
    require_count("seed", given["seed"], 0)
    if given["wait"] != math.inf:
        require_positive("wait", given["wait"])
    require_share("level", given["level"])
    if not isinstance(given["out"], str | Path | None):
        raise ValueError(f"out must be the path of a folder, not {given['out']!r}")
    priors = {}
    for label, prior in _labelled("priors", given["priors"]).items():
        with about(f"prior {label!r}"):
            priors[label] = _fit_options(given | {"prior": prior})
    designs, sizes = _labelled("designs", given["designs"]), _sizes(given["sizes"])
    if (count := len(designs) * len(sizes) * len(priors) * given["replications"]) > _MOST_CELLS:
        raise ValueError(
            f"the study has {count:,} cells, past the limit of {_MOST_CELLS:,}: "
            "lower replications, or split the designs, sizes or priors between studies"
        )
    cells = []
    for (label, design), size in product(designs.items(), sizes):
        with about(f"design {label!r}"):
            source, data = _design(design, *size)
        usual = min(max(_BATCH_CELLS // (data["periods"] * data["predictors"]), 8), 64)
        batch = min(given["batch"] or usual, given["replications"])
        for prior, options in priors.items():
            case = Case(label, prior, source, data, options, float(given["level"]), int(given["seed"]), batch)
            cells += [Cell(case, replication) for replication in range(1, given["replications"] + 1)]
    return Plan(cells, None if given["out"] is None else Path(given["out"]).expanduser(), given["wait"])


def _require_known(settings: Mapping[str, Any]) -> None:
    for key in settings:
        require_key(key, _DEFAULTS, ", ".join(_DEFAULTS))


def _labelled(name: str, given: Any) -> dict[str, Any]:
    """A name is its own label."""
    given = [given] if isinstance(given, str) else given
    if isinstance(given, list | tuple) and all(isinstance(item, str) for item in given):
        if len(set(given)) < len(given):
            raise ValueError(f"{name} names the same one twice: {given!r}")
        given = {item: item for item in given}
    if not isinstance(given, Mapping) or not given:
        raise ValueError(f"{name} must be a list of names, or a table that gives each a label, not {given!r}")
    return {str(label): item for label, item in given.items()}


def _sizes(given: Any) -> list[tuple[int | None, int | None]]:
    if given is None:
        return [(None, None)]
    pairs = given if isinstance(given, list | tuple) else []
    if not pairs or not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise ValueError(f"sizes must list [periods, predictors] pairs, as in [[200, 5]], not {given!r}")
    for number in (number for pair in pairs for number in pair):
        require_count("each number in sizes", number, 1)
    sizes: list[Any] = [(int(periods), int(predictors)) for periods, predictors in pairs]
    if len(set(sizes)) < len(sizes):
        raise ValueError(f"sizes names the same one twice: {given!r}")
    return sizes


def _design(design: Any, periods: int | None, predictors: int | None) -> tuple[Any, dict[str, Any]]:
    """The arguments of `jdss.simulate`. In a table, keys that are not its own are a prior's."""
    table = dict(design) if isinstance(design, Mapping) else {"name": design}
    correlation, noise = table.pop("correlation", None), table.pop("noise", None)
    if "name" not in table:
        raise ValueError('add the name of a design or a prior, such as name = "switching"')
    if extra := [key for key in table if key != "name"]:
        if table["name"] in list(RECIPES):
            raise ValueError(f"unknown key {extra[0]!r}: the keys are name, correlation and noise")
        table["name"] = model_part("prior", table)
    source, recipe = checked_design(table["name"], periods, predictors, correlation, noise)
    check_size(recipe.periods, recipe.predictors)
    shape = {"periods": recipe.periods, "predictors": recipe.predictors}
    return source, shape | {"correlation": float(recipe.correlation), "noise": float(recipe.noise)}


def _fit_options(given: dict[str, Any]) -> dict[str, Any]:
    """With every default spelled out, so that a stored cell is matched by meaning."""
    for name in ("intercept", "standardize"):
        if not isinstance(given[name], bool):
            raise ValueError(f"{name} must be true or false, not {given[name]!r}")
    parts = {name: given[name] for name in ("prior", *_MODEL)}
    for name in ("prior", "volatility", "errors"):
        if isinstance(parts[name], Mapping):
            parts[name] = model_part(name, dict(parts[name]))
    specification = Specification.of(**parts)
    return (
        {name: getattr(specification, name) for name in parts}
        | asdict(Schedule(**{name: given[name] for name in _SCHEDULE}))
        | {"intercept": given["intercept"]}
        | {"device": named_option("device", given["device"], {name: name for name in DEVICES})}
    )

"""From a study's settings to its cells. Everything is checked here, before any cell runs."""

import math
import tomllib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from jdss.core.checks import about, named_option, require_count, require_key, require_positive, require_share
from jdss.core.plain import is_users
from jdss.engine.devices import DEVICES
from jdss.engine.run import Schedule
from jdss.options import Dynamics, Length, StudyOptions, defaults, only
from jdss.priors.interface import Prior
from jdss.regression.model import Specification, check_size, model_part
from jdss.studies.cells import Case, Cell
from jdss.studies.designs import RECIPES
from jdss.studies.simulation import checked_design
from jdss.studies.source import fingerprint

_DEFAULTS = defaults(StudyOptions) | {"intercept": False}
_OWN_SIZE = 200, 10  # of a user's design
_BATCH_CELLS = 500_000  # periods times predictors, over a batch: about 8 GB of draws
_MOST_REPLICATIONS, _LARGEST_BATCH, _MOST_CELLS = 10_000, 1024, 100_000


class Grid(NamedTuple):
    cells: list[Cell]
    out: Path | None
    wait: float  # seconds that a cluster may be without a worker
    progress: bool


def read_settings(path: Path) -> dict[str, Any]:
    """Those of a TOML file, whose `out` is relative to it."""
    with about(path):
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        settings = {key.replace("-", "_"): value for key, value in written.items()}
        _require_known(settings)
    if isinstance(settings.get("out"), str):
        settings["out"] = path.parent / Path(settings["out"]).expanduser()
    return settings


def make_grid(settings: Mapping[str, Any]) -> Grid:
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
            priors[label] = {"rival": prior} if callable(prior) else _fit_options(given | {"prior": prior})
    designs, sizes = _labelled("designs", given["designs"]), _sizes(given["sizes"])
    if (count := len(designs) * len(sizes) * len(priors) * given["replications"]) > _MOST_CELLS:
        raise ValueError(
            f"the study has {count:,} cells, past the limit of {_MOST_CELLS:,}: "
            "lower replications, or split the designs, sizes or priors between studies"
        )
    cells, codes = (
        [],
        {label: _code(options.get("rival", options.get("prior"))) for label, options in priors.items()},
    )
    for (label, design), size in product(designs.items(), sizes):
        with about(f"design {label!r}"):
            source, data = _design(design, *size)
        usual = min(max(_BATCH_CELLS // (data["periods"] * data["predictors"]), 8), 64)
        batch = min(given["batch"] or usual, given["replications"])
        for prior, options in priors.items():
            level, seed = float(given["level"]), int(given["seed"])
            case = Case(label, prior, source, data, options, level, seed, batch, _code(source) + codes[prior])
            cells += [Cell(case, replication) for replication in range(1, given["replications"] + 1)]
    return Grid(
        cells,
        None if given["out"] is None else Path(given["out"]).expanduser(),
        given["wait"],
        given["progress"],
    )


def _require_known(settings: Mapping[str, Any]) -> None:
    for key in settings:
        require_key(key, _DEFAULTS, ", ".join(_DEFAULTS))


def _labelled(name: str, given: Any) -> dict[str, Any]:
    """A name is its own label, and a function's name is its."""
    given = [given] if isinstance(given, str) or callable(given) else given
    if isinstance(given, list | tuple):
        labels = [getattr(item, "__name__", item) for item in given]
        if all(isinstance(label, str) for label in labels):
            if len(set(labels)) < len(labels):
                raise ValueError(f"{name} names the same one twice: {given!r}")
            given = dict(zip(labels, given, strict=True))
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
    if callable(design):
        shape = {"periods": periods or _OWN_SIZE[0], "predictors": predictors or _OWN_SIZE[1]}
        check_size(*shape.values())
        return design, shape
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
    parts = {name: given[name] for name in ("prior", *defaults(Dynamics))}
    specification = Specification.of(**parts)
    return (
        {name: getattr(specification, name) for name in parts}
        | vars(Schedule(**only(Length, given)))
        | {"intercept": given["intercept"]}
        | {"device": named_option("device", given["device"], {name: name for name in DEVICES})}
    )


def _code(given: Any) -> str:
    """A digest of a user's function, or of the class of a user's prior; nothing for jdss's own."""
    if callable(given):
        return fingerprint(given)
    return fingerprint(type(given)) if isinstance(given, Prior) and is_users(type(given)) else ""

"""Imports point down the layers, and never run in a circle. The source is parsed, never run."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

from jdss.kinds import KINDS

PACKAGE = Path(__file__).parents[1] / "jdss"
# From the top. A folder or file may import from its own line and from those below.
LAYERS = [
    ["cli", "sklearn", "testing"],
    ["loading", "kinds"],
    [*KINDS, "dlm"],
    ["terminal"],
    ["results"],
    ["data"],
    ["engine"],
    ["priors", "noise"],
    ["options"],
    ["core"],
]
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}
FILES = {".".join(p.relative_to(PACKAGE).with_suffix("").parts): p for p in PACKAGE.rglob("[!_]*.py")}


def imports():
    """Each module, and the dotted name of something that it imports, even in a function or for typing."""
    for module, path in sorted(FILES.items()):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{module} has a relative import"
                source = [node.module] if isinstance(node, ast.ImportFrom) else []
                yield from ((module, ".".join([*source, alias.name])) for alias in node.names)


IMPORTS = list(imports())
OWN = [(module, name.removeprefix("jdss.")) for module, name in IMPORTS if name.split(".")[0] == "jdss"]
EDGES = {(module, name if name in FILES else name.rpartition(".")[0]) for module, name in OWN}


def top(module):
    return module.split(".")[0]


def refuse_circles(edges):
    sorter = TopologicalSorter()
    for first, second in edges:
        sorter.add(first, *{second} - {first})
    sorter.prepare()


def test_imports_point_down():
    assert {*map(top, FILES)} == DEPTH.keys()
    assert {needed for _, needed in EDGES} <= FILES.keys()
    assert [edge for edge in EDGES if DEPTH[top(edge[1])] < DEPTH[top(edge[0])]] == []


def test_no_files_or_folders_import_each_other_in_a_circle():
    refuse_circles(EDGES)
    refuse_circles({(top(first), top(second)) for first, second in EDGES})
    with pytest.raises(CycleError):
        refuse_circles(EDGES | {("regression.posterior", "regression.plots")})


def test_the_engine_knows_no_particular_prior():
    assert {b for a, b in EDGES if top(a) == "engine" and top(b) == "priors"} == {"priors.interface"}


def test_the_triple_gammas_use_only_what_a_user_can():
    assert {b for a, b in EDGES if a.endswith("triple_gamma")} == {"priors.toolkit"}


def test_tables_and_plots_stay_above_the_engine_and_jax_out_of_data():
    def barred(folder):
        if folder == "data":
            return {"jax"}
        return {"pandas", "xarray", "matplotlib"} if DEPTH[folder] >= DEPTH["engine"] else set()

    assert [(module, name) for module, name in IMPORTS if top(name) in barred(top(module))] == []


def test_private_names_stay_in_their_module():
    assert [(module, name) for module, name in OWN if "._" in name] == []

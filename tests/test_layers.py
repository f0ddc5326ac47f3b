"""Imports point down the layers. The source is parsed, never run."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "jdss"
# From the top. A folder may import from its own line and from those below.
LAYERS = [
    ["cli"],
    ["studies"],
    ["api"],
    ["results", "data"],
    ["models"],
    ["engine"],
    ["modes"],
    ["priors", "volatility"],
    ["statespace", "distributions"],
    ["base"],
]
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}


def imports():
    """Each file's folder, its name, and the dotted name of something that it imports, even in a function."""
    for path in sorted(PACKAGE.glob("*/**/*.py")):
        file = path.relative_to(PACKAGE)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{file} has a relative import"
                source = [node.module] if isinstance(node, ast.ImportFrom) else []
                yield from ((file.parts[0], str(file), ".".join([*source, a.name])) for a in node.names)


IMPORTS = list(imports())
OWN = [(folder, file, name) for folder, file, name in IMPORTS if name.split(".")[0] == "jdss"]


def folder_of(name):
    """The top-level names count as `api`."""
    parts = name.split(".")
    return parts[1] if parts[1:] and parts[1] in DEPTH else "api"


def test_imports_point_down():
    assert {folder for folder, *_ in IMPORTS} == DEPTH.keys()
    assert [(file, name) for folder, file, name in OWN if DEPTH[folder_of(name)] < DEPTH[folder]] == []
    needs = {folder: {folder_of(n) for f, _, n in OWN if f == folder} - {folder} for folder in DEPTH}
    TopologicalSorter(needs).prepare()  # raises if two folders of one layer import each other


def test_the_engine_knows_no_particular_prior():
    priors = {name for folder, _, name in OWN if folder == "engine" and folder_of(name) == "priors"}
    assert {name.rpartition(".")[0] for name in priors} == {"jdss.priors.interface"}


def test_tables_and_plots_stay_above_the_models_and_jax_out_of_data():
    def barred(folder):
        if folder == "data":
            return {"jax"}
        return {"pandas", "xarray", "matplotlib"} if DEPTH[folder] >= DEPTH["models"] else set()

    assert [(file, name) for folder, file, name in IMPORTS if name.split(".")[0] in barred(folder)] == []


def test_private_names_stay_in_their_module():
    assert [(file, name) for _, file, name in OWN if "._" in name] == []

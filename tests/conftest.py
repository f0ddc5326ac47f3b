"""Settings and fixtures that every test shares."""

import gc
import os
import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import settings
from jaxtyping import install_import_hook

ROOT = Path(__file__).parents[1]
SHAPED = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in ROOT.glob("jdss/**/*.py")
    if re.search(r"(Float|Bool|Int)\[Array|: (Series|Paths|Pattern)\b", path.read_text("utf-8"))
]
QUICK = (
    "data/",
    "results/",
    "terminal/",
    "test_api",
    "test_layers",
    "core/test_diagonal",
    "core/test_scalar",
    "engine/test_diagnostics",
    "priors/test_pilot",
    "regression/test_fit_tables",
    "regression/test_relevance",
    "regression/test_report",
    "systems/test_system_algebra",
    "systems/test_system_inputs",
)

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Keep compiled code between runs. JAX reads these on import, so this file must not import it early."""
    gc.set_threshold(
        100_000
    )  # tracing makes millions of lasting objects, which need not be searched so often
    if hasattr(config, "cache"):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(config.cache.mkdir("jax")))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.5")
    install_import_hook(SHAPED, "shapes.checked")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(QUICK) and not item.get_closest_marker("slow"):
            item.add_marker("quick")


@pytest.fixture
def x64():
    import jax

    with jax.enable_x64(True):
        yield


class Manual:
    """The examples on pages of docs/."""

    def examples(self, language, *pages):
        text = "".join((ROOT / "docs" / page).read_text("utf-8") for page in pages)
        return re.findall(rf"```{language}\n(.*?)```", text, re.S)

    def run(self, *pages):
        """Run their Python in order, and return the names that it defines."""
        names = {"__name__": "__main__"}
        for example in self.examples("python", *pages):
            exec(example, names)
        return names


@pytest.fixture
def manual(tmp_path, monkeypatch):
    """The test runs in `tmp_path`, beside a copy of data/."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    return Manual()


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Runs one of scripts/ with these arguments, and checks that it draws a figure."""
    from matplotlib.image import imread

    monkeypatch.syspath_prepend(ROOT / "scripts")

    def run(name, *arguments):
        import_module(name).main([*map(str, arguments), "--out", str(tmp_path / "figure.png")])
        assert imread(tmp_path / "figure.png").std() > 0

    return run

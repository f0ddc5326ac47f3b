"""Settings that every test shares."""

import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Keep compiled code between runs. JAX reads these on import, so this file must not import it early."""
    if hasattr(config, "cache"):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(config.cache.mkdir("jax")))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.5")


@pytest.fixture
def x64():
    import jax

    with jax.enable_x64(True):
        yield

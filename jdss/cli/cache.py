"""The cache of compiled code, which makes a second run of a command quick."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

# JAX's warning. Its first group begins the names of the entries that may be at fault.
FAULT = r"Error (?:reading|writing) persistent compilation cache entry for '([\w.]+)"


def keep_compiled_code() -> None:
    """JAX reads these on import. Its own threshold would leave the small programs to compile every time."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", platformdirs.user_cache_dir("jdss"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def remove_cut_entries(program: str) -> None:
    """A full disk leaves part of an entry, which JAX never replaces and would warn of in every later run."""
    with suppress(ImportError, OSError):  # in a Python without zstd, the entries have another format
        from compression import zstd

        for entry in Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).glob(f"{program}-*-cache"):
            try:
                zstd.decompress(entry.read_bytes())
            except zstd.ZstdError:
                entry.unlink()

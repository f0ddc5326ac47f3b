"""A folder of compiled programs that is bounded, shared between processes, and never trusted to be whole."""

import os
from compression import zstd
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import jax
import platformdirs

MOST_BYTES = 500_000_000
_SUFFIX = ".program"
_CHECKED: dict[int, int] = {zstd.CompressionParameter.checksum_flag: True}


def folder() -> Path:
    """Inside JAX's own cache, where the user has named a local one."""
    own = jax.config.jax_compilation_cache_dir
    return Path(own, "jdss") if own and "://" not in own else platformdirs.user_cache_path("jdss")


def read(name: str) -> bytes | None:
    """None for an entry that is absent or damaged."""
    path = folder() / (name + _SUFFIX)
    try:
        content = zstd.decompress(path.read_bytes())
    except OSError, zstd.ZstdError:
        return None
    with suppress(OSError):
        path.touch()  # the entries that have waited longest are the first to go
    return content


def write(name: str, content: bytes) -> None:
    """A failure costs only the time to compile again, so it passes in silence."""
    with suppress(OSError):
        (place := folder()).mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=place, suffix=_SUFFIX, delete_on_close=False) as draft:
            draft.write(zstd.compress(content, options=_CHECKED))
            draft.close()
            os.replace(draft.name, place / (name + _SUFFIX))
        _evict(place)


def _evict(place: Path) -> None:
    entries, total = [(path.stat(), path) for path in place.glob("*" + _SUFFIX)], 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        if (total := total + status.st_size) > MOST_BYTES:
            path.unlink(missing_ok=True)

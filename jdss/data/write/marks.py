"""How jdss knows a file for its own unchanged output, wherever the folder has gone since.

A fit, a page or a plot ends with a seal: a digest of what comes before, where readers of the format pass over
it. A CSV file has no such place, so its digest goes in a record in its folder.
"""

import hashlib
import zlib
from collections.abc import Iterable
from pathlib import Path

from jdss.data.write.unmarked import HDF5, HTML, PNG, PNG_END, as_text, beginning, looks_like_output

RECORD = ".jdss-outputs"
_LABEL = b"jdss-sha256"
_BLOCK = 1 << 20  # bytes read at once


def seal(path: Path) -> None:
    """Other formats than the three are left as they are."""
    start = beginning(path)
    if start.startswith((HDF5, HTML, PNG)):
        length = path.stat().st_size - len(PNG_END) * start.startswith(PNG)
        ending = _seal(start, _digest(path, length))
        with path.open("r+b") as file:
            file.seek(length)
            file.write(ending)


def record(folder: Path, files: Iterable[Path]) -> None:
    """Note the tables among `files`. Lines are only added, so commands that share a folder lose none."""
    lines = {_line(file) for file in files if file.suffix == ".csv"}
    if lines and (lines := lines.difference(_recorded(folder))):
        with (folder / RECORD).open("a", encoding="utf-8") as file:
            # Each starts with its line break, in case a full disk cut the last one short.
            file.writelines(f"\n{line}" for line in sorted(lines))


def is_output(path: Path) -> bool:
    """Whether jdss wrote this file, and nobody has changed it."""
    if not path.is_file():
        return False
    if (intact := _seal_is_intact(path)) is not None:
        return intact
    if path.suffix == ".csv" and (own := [n for n in _recorded(path.parent) if n.endswith(f" {path.name}")]):
        return _line(path) in own
    return looks_like_output(path)


def _recorded(folder: Path) -> list[str]:
    return (folder / RECORD).read_text("utf-8", "replace").splitlines() if (folder / RECORD).exists() else []


def _seal_is_intact(path: Path) -> bool | None:
    """None if there is no seal."""
    start = beginning(path)
    length = max(0, path.stat().st_size - len(_seal(start, bytes(64))))
    with path.open("rb") as file:
        file.seek(length)
        ending = file.read()
    return ending == _seal(start, _digest(path, length)) if _LABEL in ending else None


def _seal(start: bytes, digest: bytes) -> bytes:
    if start.startswith(PNG):  # a text chunk, before the chunk that must be last
        chunk = b"tEXt%b\0%b" % (_LABEL, digest)
        return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + PNG_END
    # HDF5 keeps the address at which its data end, and reads no further.
    return b"<!-- %b %b -->" % (_LABEL, digest)


def _digest(path: Path, length: int) -> bytes:
    """Of the first `length` bytes, whatever a page's line endings are."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        if beginning(path) == HTML:
            digest.update(file.read(length).replace(b"\r\n", b"\n"))
        while block := file.read(min(_BLOCK, length - file.tell())):
            digest.update(block)
    return digest.hexdigest().encode()


def _line(table: Path) -> str:
    return f"{hashlib.sha256(as_text(table)).hexdigest()} {table.name}"

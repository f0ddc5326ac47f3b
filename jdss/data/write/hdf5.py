"""A file for HDF5 to write to. It cannot close one after a failed write, and may crash the process trying."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class _Deferring(io.FileIO):
    """Keeps the first error to itself, and writes nothing after it."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error.with_traceback(None)  # which would hold on to HDF5's buffer
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0


@contextmanager
def hdf5_file(path: Path, mode: str) -> Iterator[io.FileIO]:
    """`mode` is "w+" or "r+". A failed write is raised at the end, in place of any error that it led to."""
    with _Deferring(path, mode) as file:
        try:
            yield file
        finally:
            if file.error:
                raise file.error

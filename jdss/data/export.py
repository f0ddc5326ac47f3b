"""Output files that are complete or absent, and that a spreadsheet opens safely."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from jdss.data.columns import with_text_names

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds.

    It has the same name as `path`, for writers that go by the suffix. Missing folders are made.
    """
    target = Path(path).expanduser()
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "this is a folder, so name a file in it", str(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    # A temporary folder, not a temporary file, so that the writer creates the file with the usual mode.
    with tempfile.TemporaryDirectory(prefix=".jdss-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        yield draft
        draft.replace(target)


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `path` only if the block succeeds.

    A `path` that cannot be written to is refused on entry. After a failure, no new folder is left behind.
    """
    target = Path(path).expanduser()
    with ExitStack() as stack:
        for parent in reversed([target, *target.parents]):
            if not os.path.lexists(parent):
                stack.callback(_remove_if_empty, parent)
        try:
            target.mkdir(parents=True, exist_ok=True)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".jdss-", dir=target)))
        except OSError as error:
            raise ValueError(f"cannot write to the folder {target}: {error.strerror}") from error
        yield folder
        for draft in sorted(folder.iterdir()):
            draft.replace(target / draft.name)


def require_folder(path: str | os.PathLike[str]) -> None:
    """Refuse a folder that cannot be written to. Unlike a draft, this leaves nothing if a run is killed."""
    with atomic_folder(path):
        pass


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the columns as UTF-8 CSV, atomically; the index leads them unless it is unnamed row numbers.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers keep every digit.
    """
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index()
    frame = with_text_names(frame)
    table = pa.table([_as_arrow(column) for _, column in frame.items()], names=[*map(_inert, frame.columns)])
    with atomic(path) as draft:
        pyarrow.csv.write_csv(table, str(draft))


def _inert(value: Any) -> str:
    text = str(value)
    return "'" + text if isinstance(value, str) and text.startswith(_FORMULA_STARTS) else text


def _as_arrow(column: pd.Series) -> Any:
    if column.dtype.kind in "biuf":
        return pa.array(column, from_pandas=True)
    # Labels repeat, so each distinct one is formatted once.
    positions, labels = pd.factorize(column)
    if labels.dtype.kind == "M":
        labels = labels.astype(str)
    text = pa.array([_inert(label) for label in labels], type=pa.string())
    return text.take(pa.array(positions, mask=np.less(positions, 0)))

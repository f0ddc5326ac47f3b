"""Output files that are complete or absent, and that a spreadsheet opens safely."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from jdss.data.columns import with_text_names
from jdss.data.write.marks import seal
from jdss.data.write.outputs import Outputs, is_draft

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds.

    It has the same name as `path`, for writers that go by the suffix. Missing folders are made. `Outputs`
    says what may be replaced, and what happens if that fails.
    """
    target = Path(path).expanduser()
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "this is a folder, so name a file in it", str(target))
    parent = target.parent
    with nullcontext(parent) if is_draft(parent) else Outputs(parent, [target.name]).writing() as folder:
        draft = folder / target.name
        try:
            yield draft
            seal(draft)
        except BaseException as error:
            draft.unlink(missing_ok=True)
            if not isinstance(error, OSError):
                raise
            # Arrow and HDF5 wrap the system's words in many of their own.
            cause = os.strerror(error.errno) if error.errno else error
            message = f"cannot write {folder.parent / draft.name} ({cause}): make room, or write elsewhere"
            raise OSError(error.errno, message) from error


def write_files(folder: Path, files: Mapping[str, pd.DataFrame | bytes]) -> None:
    for name, content in files.items():
        if isinstance(content, bytes):
            with atomic(folder / name) as draft:
                draft.write_bytes(content)
        else:
            write_csv(content, folder / name)


def write_text(text: str, path: str | os.PathLike[str]) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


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

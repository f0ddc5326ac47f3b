"""A set of output files, which takes the place of the last set whole or not at all."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from jdss.data.write.marks import is_output, record

_DRAFTS: set[Path] = set()  # the folders that are being filled


def is_draft(folder: Path) -> bool:
    return folder in _DRAFTS


@dataclass
class Outputs:
    """Making one checks the folder, so do that before the wait. It leaves nothing on disk until `writing`.

    Attributes:
        names: The files to be written.
        outdated: Files that would look current beside them, and are not. jdss's own are removed.
        inputs: Files that are never replaced or removed, even if jdss wrote them.
        say: Is told what became of the outdated files.

    Raises:
        FileExistsError: If a name is taken by an input, or by anything but jdss's unchanged output.
        ValueError: If the folder cannot be written to.
    """

    folder: Path
    names: Collection[str]
    outdated: Collection[str] = ()
    inputs: Collection[Path] = ()
    say: Callable[[str], None] = lambda note: None

    def __post_init__(self) -> None:
        self.folder = self.folder.expanduser()
        with self._draft():
            self._require_free(self.names)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a folder to fill through `export.atomic`, and then move its files into place.

        After any failure the earlier files are as they were, and the complete new ones are in a folder that
        the error names.
        """
        with self._draft() as draft:
            try:
                yield draft
                self._place(draft)
            except BaseException as error:
                kept = self._keep(draft)
                if isinstance(error, OSError):
                    raise OSError(error.errno, f"{in_words(error)}{kept}") from error
                if kept and isinstance(error, Exception):
                    cause = f"the results could not all be made ({type(error).__name__}: {error})"
                    raise OSError(f"{cause}{kept}") from error
                if kept:
                    self.say(f"stopped{kept}")
                raise

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        """It is not hidden, so that finished files are found even if it cannot be renamed."""
        draft = self.folder / f"jdss-draft-{secrets.token_hex(4)}"
        with ExitStack() as stack:
            for folder in reversed([draft, *draft.parents]):
                if not os.path.lexists(folder):
                    stack.callback(_remove_if_empty, folder)
            try:
                draft.mkdir(parents=True)
            except OSError as error:
                raise ValueError(f"cannot write to the folder {self.folder}: {error.strerror}") from error
            _DRAFTS.add(draft)
            stack.callback(_DRAFTS.remove, draft)
            yield draft

    def _require_free(self, names: Collection[str]) -> None:
        """An empty file has nothing to lose, and is what `tempfile` hands out."""
        for path in (self.folder / name for name in names):
            if self._is_input(path):
                raise FileExistsError(f"{path} is an input, and a result would replace it: write elsewhere")
            if os.path.lexists(path) and not (
                path.is_file() and (not path.stat().st_size or is_output(path))
            ):
                raise FileExistsError(
                    f"{path} was not written by jdss, or has been changed since: move it, or write elsewhere"
                )

    def _is_input(self, path: Path) -> bool:
        files = (file.expanduser() for file in self.inputs)
        return path.exists() and any(file.exists() and file.samefile(path) for file in files)

    def _place(self, draft: Path) -> None:
        new = sorted(os.listdir(draft))
        self._require_free(new)
        others = [self.folder / n for n in self.outdated if n not in new and (self.folder / n).is_file()]
        stale = [path.name for path in others if not self._is_input(path) and is_output(path)]
        # The earlier tables too, which may have had no record, and stay if the swap fails.
        record(self.folder, filter(Path.exists, (at / name for name in new for at in (self.folder, draft))))
        _swap(draft, self.folder, new, stale)
        if stale:
            self.say(f"Removed the last run's {', '.join(stale)} from {self.folder}.")
        if left := [path.name for path in others if path.name not in stale]:
            self.say(f"Not from this run, and left in {self.folder} as yours: {', '.join(left)}.")

    def _keep(self, draft: Path) -> str:
        """The end of a message, on where the draft's files are, if it has any."""
        if not (names := sorted(os.listdir(draft))):
            return ""
        with suppress(OSError):
            draft = draft.rename(
                self.folder / f"new-results-{time.strftime('%Y%m%d-%H%M%S')}-{draft.name[-4:]}"
            )
        return f". What was finished is in {draft}: {', '.join(names)}"


def _swap(draft: Path, folder: Path, new: list[str], stale: list[str]) -> None:
    """Move the `new` files from `draft` to `folder` and remove the `stale` ones, or undo it all.

    The earlier files are copied for the undoing, so that none is ever absent. The largest goes last, and so
    needs no copy.
    """
    sizes = {name: (folder / name).stat().st_size for name in new if (folder / name).exists()}
    *first, last = sorted(new, key=lambda name: sizes.get(name, 0))
    earlier = draft / "earlier-results"
    earlier.mkdir()
    try:
        for name in sizes.keys() - {last}:
            shutil.copy2(folder / name, earlier / name)
        for name in stale:
            (folder / name).replace(earlier / name)
        for name in (*first, last):
            (draft / name).replace(folder / name)
    except BaseException as error:
        if (draft / last).exists():  # or else Ctrl-C came just after the last move
            _undo(draft, earlier, folder, first, stale)
        shutil.rmtree(earlier, ignore_errors=True)
        if not isinstance(error, OSError):
            raise
        advice = "free some space" if error.errno == errno.ENOSPC else "close any program that has it open"
        cause = (
            f"cannot replace {folder / name} ({error.strerror or error}), so no earlier result has changed"
        )
        raise OSError(error.errno, f"{cause}: {advice}") from error
    shutil.rmtree(earlier, ignore_errors=True)


def _undo(draft: Path, earlier: Path, folder: Path, new: list[str], stale: list[str]) -> None:
    """If this fails too, `earlier` stays in the draft, which is kept."""
    moved = [name for name in new if not (draft / name).exists()]
    for name in moved:
        (folder / name).replace(draft / name)
    for name in (*moved, *stale):
        if (earlier / name).exists():
            (earlier / name).replace(folder / name)


def in_words(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()

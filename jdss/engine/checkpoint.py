"""A run that can be killed and taken up again. docs/file-format.md describes the file."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from jdss.core.warnings import warn
from jdss.engine.chains import Chains, sweeps_in
from jdss.engine.chunk import Arrays
from jdss.engine.ending import Ending
from jdss.engine.run import Course, follow

LEAST_SECONDS = 10.0  # between writes
SWEEPING_PER_WRITING = 40  # seconds of the one for each second of the other
_DISK_SPEED = 500e6  # bytes a second, assumed for what has been drawn since the last write was timed
_BLOCK = 16_000_000  # bytes of draws copied at once
_HEADER = "jdss-checkpoint.json"
# What reading a damaged archive raises. The last is zipfile's error for an unknown method or version.
_SIGNS_OF_DAMAGE = BadZipFile, EOFError, LookupError, TypeError, ValueError, NotImplementedError
_REMEDY = "It is left as it is: name another file, or delete it to start again"


class Checkpoint:
    """The file for one run. `identity` is plain data that settles the run's result, by name.

    With `keep_end` the finished run is always written, and otherwise only if that is quick beside redoing it.

    Raises:
        ValueError: If `path` holds anything but a checkpoint of that run, or cannot be written.
    """

    def __init__(
        self, path: str | os.PathLike[str], identity: dict[str, Any], keep_end: bool = False
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be the path of a file, not {path!r}")
        self.path = Path(os.path.realpath(Path(path).expanduser()))
        self.identity = json.loads(json.dumps({"jdss version": version("jdss")} | identity))
        # One name, so that what a killed write leaves is replaced by the next.
        self._draft = self.path.parent / f".{self.path.name}.jdss-draft"
        self._written_at, self._cost, self._size, self._keep_end = monotonic(), 0.0, 0, keep_end
        self._failing = False
        self._header()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._draft.touch()
            self._draft.unlink()
        except OSError as error:
            raise ValueError(f"cannot write the checkpoint {self.path}: {error.strerror}") from error

    def drive(self, chains: Chains, course: Course) -> None:
        """Take the run up where the file left it, if there is one, and follow it to its end."""
        if header := self._header():
            self._read(header, chains, course)
        else:
            self._write(chains, course)
        seconds = np.inf  # of a sweep
        while chunks := course.next(chains.pace):
            # The chains wait for each other after each leg, so a leg lasts until a write is due.
            leg = chunks[: max(1, int(self._wait(course, LEAST_SECONDS) / seconds / sweeps_in(chunks[:1])))]
            began = monotonic()
            follow(chains, course, leg)
            seconds = (monotonic() - began + 1e-6) / sweeps_in(leg)
            if self._wait(course, LEAST_SECONDS) <= 0:
                self._write(chains, course)
        if (self._keep_end and seconds < np.inf) or self._wait(course, 0.0) <= 0:
            self._write(chains, course)

    def _wait(self, course: Course, least: float) -> float:
        """The seconds until enough sweeping has been done to pay for a write."""
        cost = self._cost + max(0, _bytes(course.store.draws()) - self._size) / _DISK_SPEED
        return self._written_at + max(least, SWEEPING_PER_WRITING * cost) - monotonic()

    def _write(self, chains: Chains, course: Course) -> None:
        """A failure costs only the checkpoint, so the run goes on, to try again at the next write."""
        began = monotonic()
        try:
            self._header()  # another run may have taken the name since
            self._replace(chains, course)
            self._failing = False
        except (OSError, ValueError) as error:
            if not self._failing:
                cause = getattr(error, "strerror", None) or error
                warn(
                    f"cannot update the checkpoint {self.path} ({cause}): "
                    "the run goes on, but until a write succeeds, stopping it loses the work since the last",
                    RuntimeWarning,
                )
            self._failing = True
        self._written_at, self._size = monotonic(), _bytes(course.store.draws())
        self._cost = self._written_at - began

    def _replace(self, chains: Chains, course: Course) -> None:
        draws, length = course.store.draws(), course.store.length
        step = max(1, _BLOCK * length // max(1, _bytes(draws)))
        groups = {"ending": course.ending(chains.gather()).arrays, "sums": course.sums}
        for first in range(0, length, step):
            groups[f"draws-{first}"] = {name: a[:, first : first + step] for name, a in draws.items()}
        header = {
            "identity": self.identity,
            "position": {name: int(getattr(course, name)) for name in Course.POSITION},
            "groups": {group: list(arrays) for group, arrays in groups.items()},
        }
        try:
            with self._draft.open("wb") as file:
                with ZipFile(file, "w") as archive:
                    archive.writestr(_HEADER, json.dumps(header))
                    for group, arrays in groups.items():
                        for name, array in arrays.items():
                            with archive.open(f"{group}/{name}.npy", "w", force_zip64=True) as member:
                                np.save(member, np.asarray(array, order="C"), allow_pickle=False)
                file.flush()
                os.fsync(file.fileno())
            self._draft.replace(self.path)
        finally:
            with suppress(OSError):
                self._draft.unlink()

    def _header(self) -> dict[str, Any] | None:
        """None if there is no file."""
        if not self.path.exists():
            return None
        with self._opened("is not a jdss checkpoint, or is cut short") as archive:
            header = json.loads(archive.read(_HEADER))
            found = dict(header["identity"])
        for name in self.identity | found:
            if (was := found.get(name)) != (now := self.identity.get(name)):
                plain = not isinstance(was, dict) and not isinstance(now, dict)
                cause = f"{name} was {was!r} and is now {now!r}" if plain else f"it differs in its {name}"
                raise ValueError(f"the checkpoint {self.path} is from another run: {cause}. {_REMEDY}")
        return header

    def _read(self, header: dict[str, Any], chains: Chains, course: Course) -> None:
        with self._opened("is a damaged checkpoint") as archive:

            def arrays(group: str) -> Arrays:
                members = ((name, archive.read(f"{group}/{name}.npy")) for name in header["groups"][group])
                return {name: np.load(io.BytesIO(raw), allow_pickle=False) for name, raw in members}

            position = {name: int(header["position"][name]) for name in Course.POSITION}
            ending = Ending(arrays("ending"), position["stride"])
            ending.restore(chains, position["warmed"] + position["sweeps"])
            blocks = (arrays(group) for group in header["groups"] if group.startswith("draws"))
            course.resume(position, chains.job, arrays("sums"), blocks)
        self._written_at = monotonic()

    @contextmanager
    def _opened(self, complaint: str) -> Iterator[ZipFile]:
        try:
            with ZipFile(self.path) as archive:
                yield archive
        except _SIGNS_OF_DAMAGE as error:
            raise ValueError(f"{self.path} {complaint} ({error}). {_REMEDY}") from error
        except OSError as error:
            raise ValueError(f"cannot read the checkpoint {self.path}: {error.strerror}") from error


def discard(path: Path) -> None:
    """Delete a checkpoint whose results are safe. Anything else that has taken its name is left."""
    file = path.expanduser().resolve()
    try:
        with ZipFile(file) as archive:
            archive.getinfo(_HEADER)
        file.unlink()
    except FileNotFoundError, BadZipFile, KeyError:
        pass
    except OSError as error:
        message = f"cannot delete the checkpoint {path} ({error.strerror}): it is no longer needed"
        warn(message, RuntimeWarning)


def _bytes(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())

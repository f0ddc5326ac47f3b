"""Finished cells on disk: a JSON file each, named by all that its result depends on."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jdss.core.warnings import StudyWarning, warn
from jdss.data.write.export import atomic
from jdss.data.write.outputs import Outputs
from jdss.studies.cells import Cell, Row
from jdss.studies.tasks import SOURCE


class CellStore:
    """A change of settings overwrites nothing, so changing them back costs nothing."""

    def __init__(self, folder: Path) -> None:
        Outputs(folder, ())  # refuses a folder that cannot be written to
        self.folder, self.entries = folder, dict(_read(folder))

    def finished(self) -> dict[str, Row]:
        """The results by key. A cell that failed is to be tried again."""
        return {
            key: entry["result"] for key, entry in self.entries.items() if "failure" not in entry["result"]
        }

    def changed(self, cells: Sequence[Cell]) -> list[str]:
        """The settings in which these cells differ from the nearest ones stored under the same labels."""
        stored: dict[tuple, list[dict[str, Any]]] = {}
        for entry in self.entries.values():
            stored.setdefault(_place(entry["labels"]), []).append(entry["settings"])
        names: set[str] = set()
        for cell in cells:
            now, others = cell.settings, stored.get(_place(cell.labels), [])
            differences = [[name for name in now if old.get(name) != now[name]] for old in others]
            names.update(*sorted(differences, key=len)[:1])
        return sorted(names)

    def from_other_source(self, keys: Iterable[str]) -> int:
        """The source is no part of a key, or else a change to a comment would cost every cell."""
        return sum(self.entries[key]["source"] != SOURCE for key in keys)

    def write(self, cell: Cell, result: Row) -> None:
        entry = {"labels": cell.labels, "settings": cell.settings, "result": result, "source": SOURCE}
        try:
            with atomic(self.folder / f"{cell.key}.json") as draft:
                draft.write_text(json.dumps(entry, indent=1), encoding="utf-8")
        except PermissionError as error:  # one file is in use, and the result still reaches the table
            warn(error.strerror or str(error), StudyWarning)


def _read(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """A damaged file counts as a missing cell."""
    for path in folder.glob("*.json"):
        try:
            entry = json.loads(path.read_bytes())
            parts = {part: dict(entry[part]) for part in ("labels", "settings", "result")}
            yield path.stem, parts | {"source": entry.get("source")}
        except OSError, ValueError, KeyError, TypeError:
            continue


def _place(labels: Row) -> tuple:
    return tuple(value for name, value in labels.items() if name != "seed")

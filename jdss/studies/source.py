"""What tells one revision of code from another: jdss's own, or a user's function."""

import hashlib
import pickle
import sys
import sysconfig
import uuid
from io import BytesIO
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (str(_PACKAGE), *(sysconfig.get_path(part) for part in ("stdlib", "purelib", "platlib")))


def source_digest(package: Path = _PACKAGE) -> str:
    """Of the Python files and their places, the same on every system and with any line endings.

    The version number would not do, as it is the same between releases.
    """
    files = {path.relative_to(package).as_posix(): path for path in package.rglob("*.py")}
    digest = hashlib.sha256()
    for name in sorted(name for name in files if "/." not in f"/{name}"):  # editors leave hidden copies
        digest.update(b"%b\0%b\0" % (name.encode(), files[name].read_bytes().replace(b"\r\n", b"\n")))
    return digest.hexdigest()[:12]


def fingerprint(function: Any) -> str:
    """Of a function or class: its code, and the values and the user's other code that it refers to.

    It is the same in another process, and after a change to comments. Libraries count by name alone. Code
    that refers to something which cannot be read, such as an open file, never has the same one twice.
    """
    stream = BytesIO()
    try:
        _Reader(stream).dump(function)
    except pickle.PicklingError, TypeError, RecursionError, ValueError:
        return uuid.uuid4().hex
    return hashlib.sha256(stream.getvalue()).hexdigest()[:24]


class _Reader(pickle.Pickler):
    """Writes code by its content, where pickle would write its name."""

    def __init__(self, stream: BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.fast, self._seen = True, set[int]()  # `fast` writes equal values alike, whether shared or not

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):  # whose order differs between processes
            return sorted(map(fingerprint, value))
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, ModuleType):
            return value.__name__
        if not isinstance(value, FunctionType | type):
            inner = getattr(value, "__wrapped__", None) if callable(value) else None
            return [inner] if isinstance(inner, FunctionType) else None  # such as a jitted function
        if id(value) in self._seen or not (
            _is_users(sys.modules.get(value.__module__)) or "<locals>" in value.__qualname__
        ):
            return value.__qualname__
        self._seen.add(id(value))
        if isinstance(value, type):
            members = {
                n: m
                for n, m in vars(value).items()
                if n in ("__init__", "__call__") or not n.startswith(("__", "_abc_"))
            }
            return value.__bases__, {
                n: getattr(m, "__func__", getattr(m, "fget", m)) for n, m in members.items()
            }
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        names = _names(value.__code__)
        return (
            value.__code__,
            value.__defaults__,
            value.__kwdefaults__,
            cells,
            _used(value.__globals__, names, set()),
        )


def _is_users(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return True
    return not (getattr(module, "__file__", None) or _LIBRARIES[0]).startswith(_LIBRARIES)


def _names(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *(n for inner in code.co_consts if isinstance(inner, CodeType) for n in _names(inner)),
    ]


def _used(space: dict[str, Any], names: list[str], seen: set[int]) -> dict[str, Any]:
    """What these names can reach in a namespace, and in the user's modules that it holds."""
    found = {name: space[name] for name in names if name in space}
    modules = {
        n: m for n, m in found.items() if isinstance(m, ModuleType) and id(m) not in seen and _is_users(m)
    }
    return found | {n: _used(vars(m), names, seen | {id(m)}) for n, m in modules.items()}

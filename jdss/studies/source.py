"""What tells one jdss from another. The version number does not, as it is the same between releases."""

import hashlib
from pathlib import Path


def source_digest(package: Path = Path(__file__).parents[1]) -> str:
    """Of the Python files and their places, the same on every system and with any line endings."""
    files = {path.relative_to(package).as_posix(): path for path in package.rglob("*.py")}
    digest = hashlib.sha256()
    for name in sorted(name for name in files if "/." not in f"/{name}"):  # editors leave hidden copies
        digest.update(b"%b\0%b\0" % (name.encode(), files[name].read_bytes().replace(b"\r\n", b"\n")))
    return digest.hexdigest()[:12]

"""What commands print: results on standard output, everything else on standard error."""

import math
from collections.abc import Callable, Iterable

import typer


def complain(kind: str, message: object) -> None:
    typer.echo(f"{kind}: {' '.join(str(message).splitlines())}", err=True)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        complain("note", note)


def figures(spread: float) -> Callable[[float], str]:
    """Writes four significant digits, or as many more as tell apart numbers that are `spread` apart."""

    def written(value: float) -> str:
        ratio = abs(value) / spread if spread > 0 else 1.0
        return f"{value:.{min(int(math.log10(ratio)) + 3, 17) if 100 <= ratio < math.inf else 4}g}"

    return written

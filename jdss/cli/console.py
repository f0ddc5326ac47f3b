"""What commands print: results on standard output, everything else on standard error."""

from collections.abc import Iterable

import typer


def complain(kind: str, message: object) -> None:
    typer.echo(f"{kind}: {' '.join(str(message).splitlines())}", err=True)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        complain("note", note)

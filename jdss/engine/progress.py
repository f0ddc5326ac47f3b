"""The progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from jdss.engine import run


@contextmanager
def progress_bar(show: bool) -> Iterator[run.Progress]:
    """A bar on standard error that starts anew at each stage, and vanishes at the end."""
    console = Console(stderr=True)
    if not show or not (console.is_terminal or console.is_jupyter):
        yield run.ignore
        return
    stages = TextColumn("{task.description}", markup=False)  # they hold users' labels
    columns = stages, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("compiling", total=None)

        def report(stage: str, done: int, total: int) -> None:
            if stage != bar.tasks[0].description:
                bar.update(task, description=stage, completed=0)
            bar.update(task, advance=done, total=total)

        yield report

"""Progress on standard error: bars on a terminal, and a line for each stage elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import rich.progress
from rich.console import Console

from reviewqueue.progress import Progress


@contextmanager
def show_progress() -> Iterator[Progress]:
    console = Console(stderr=True, highlight=False)
    bars = rich.progress.Progress(console=console, transient=True, redirect_stdout=False)
    current, task = "", None

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal current, task
        if task is None or stage != current:
            if task is not None:
                bars.remove_task(task)
            current, task = stage, bars.add_task(stage, total=total)
            if not console.is_terminal:
                console.print(f"{stage}...")
        bars.update(task, completed=done, total=total)

    with bars if console.is_terminal else nullcontext():
        yield report

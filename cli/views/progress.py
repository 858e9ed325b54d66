"""The progress bar of a batch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn


@contextmanager
def show_progress(task_count: int) -> Iterator[Callable[[], None]]:
    """Draws a bar on standard error, and yields the function that advances it by one task."""
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True) as progress:
        bar_id = progress.add_task("", total=task_count)
        progress.refresh()
        yield lambda: progress.update(bar_id, advance=1, refresh=True)

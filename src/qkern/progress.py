"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def progress_bar(title: str, total: int, done: int, shown: bool) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each of ``total`` tasks ends, ``done`` being over already."""
    console = Console(stderr=True, quiet=not shown, highlight=False)
    is_live = console.is_interactive or console.is_jupyter
    columns = title, BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    if done:
        console.print(f"Resuming: {done:,} of {total:,} tasks are done.")
    with Progress(
        *columns, console=console, transient=True, disable=not (shown and is_live)
    ) as bar:
        task = bar.add_task("starting (the first run compiles)", total=total, completed=done)
        ends: list[float] = []
        next_line = 0.0

        def advance() -> None:
            nonlocal next_line
            ends.append(time.monotonic())
            count, elapsed = done + len(ends), ends[-1] - ends[0]
            # Time is counted from the first result, since starting the workers happens once.
            left = timedelta(seconds=round(elapsed / max(1, len(ends) - 1) * (total - count)))
            estimate = f"{left} left" if elapsed > 1 else ""
            bar.update(task, completed=count, description=estimate)
            if not is_live and estimate and elapsed > next_line:
                console.print(f"{title}: {count / total:.0%}, {estimate}")
                next_line = elapsed + max(_SECONDS_BETWEEN_LINES, elapsed / 10)

        yield advance

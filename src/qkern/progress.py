"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def progress_bar(
    title: str, total: int, done: int, shown: bool, even: bool = True
) -> Iterator[Callable[[], None]]:
    """Show the progress of ``total`` tasks, of which ``done`` have already ended.

    It yields a function to call as each task ends. ``even`` says that the tasks take about equally
    long, and only then is the remaining time estimated.
    """
    console = Console(stderr=True, quiet=not shown, highlight=False)
    is_live = console.is_interactive or console.is_jupyter
    columns = title, BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    if done:
        console.print(f"Resuming: {done:,} of {total:,} tasks are done.")
    with Progress(
        *columns, console=console, transient=True, disable=not (shown and is_live)
    ) as bar:
        task = bar.add_task("", total=total, completed=done)
        start, is_over = time.monotonic(), threading.Event()
        end_times: list[float] = []

        def describe() -> str:
            now = time.monotonic()
            # Time is counted from the first result, since compiling and starting happen once.
            if even and len(end_times) > 1 and now - end_times[0] > 1:
                left = (now - end_times[0]) / (len(end_times) - 1) * (total - done - len(end_times))
                return f"about {timedelta(seconds=round(left))} left"
            so_far = f"{timedelta(seconds=round(now - start))} so far"
            return f"{so_far} (the first run compiles)" if even and not end_times else so_far

        def watch() -> None:
            next_line = _SECONDS_BETWEEN_LINES
            while not is_over.wait(0.5):
                bar.update(task, description=describe())
                if not is_live and (elapsed := time.monotonic() - start) > next_line:
                    console.print(f"{title}: {(done + len(end_times)) / total:.0%}, {describe()}")
                    next_line = elapsed + min(max(_SECONDS_BETWEEN_LINES, elapsed / 10), 60)

        def advance() -> None:
            end_times.append(time.monotonic())
            bar.advance(task)

        if shown:
            threading.Thread(target=watch, daemon=True).start()
        try:
            yield advance
        finally:
            is_over.set()

"""Shows how far a lockstep launch has come, since it may run far slower or faster than a clock."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from robot_io.runtime.terminal import say
from robot_io.timing import clock
from robot_io.timing.clock import SECOND

LINE_PERIOD = 10 * SECOND


@contextlib.contextmanager
def show_progress(duration: float | None) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the simulated seconds so far.

    A terminal gets a bar. A log gets a line every ten seconds, so a short run adds none.
    """
    start = clock.now()

    def describe(seconds: float) -> str:
        speed = seconds * SECOND / max(clock.now() - start, 1)
        total = f" of {duration:g}" if duration else ""
        return f"Simulated {seconds:.1f}{total} s, at {speed:.2f} times real time."

    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeRemainingColumn

        columns = (BarColumn(), "{task.description}", TimeRemainingColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=duration)
            yield lambda seconds: bar.update(task, completed=seconds, description=describe(seconds))
        return
    written_at = start

    def write_line(seconds: float) -> None:
        nonlocal written_at
        if clock.now() - written_at >= LINE_PERIOD:
            written_at = clock.now()
            say(describe(seconds))

    yield write_line

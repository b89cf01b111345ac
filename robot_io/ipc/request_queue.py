"""Requests that a loop makes of other nodes, without waiting for their answers."""

import queue
import threading
from collections.abc import Callable

from robot_io.errors import InputError, StationError

MOST_WAITING = 16


class RequestQueue:
    """They run in order, on a thread; or at once if `inline`, as lockstep needs."""

    def __init__(self, refused: Callable[[str], None], inline: bool = False) -> None:
        self._refused = refused
        self._inline = inline
        self._queue: queue.Queue[Callable[[], object]] = queue.Queue(MOST_WAITING)
        if not inline:
            threading.Thread(target=self._work, daemon=True).start()

    @property
    def idle(self) -> bool:
        return not self._queue.unfinished_tasks

    def run(self, request: Callable[[], object]) -> None:
        if self._inline:
            self._attempt(request)
            return
        try:
            self._queue.put_nowait(request)
        except queue.Full:
            self._refused("The station is busy, and a request was dropped.")

    def _work(self) -> None:
        while True:
            self._attempt(self._queue.get())
            self._queue.task_done()

    def _attempt(self, request: Callable[[], object]) -> None:
        try:
            request()
        except (InputError, StationError, OSError) as refusal:
            self._refused(str(refusal))

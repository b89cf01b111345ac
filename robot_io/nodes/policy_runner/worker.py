"""The thread on which chunks are inferred."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


class Worker:
    """Runs one job at a time on a thread of its own, or at once if it is `inline`."""

    def __init__(self, inline: bool, wake: Callable[[], None]) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable, Future] | None] = queue.SimpleQueue()
        self._wake = wake
        self._thread = None if inline else threading.Thread(target=self._work, daemon=True)
        if self._thread:
            self._thread.start()

    def submit(self, job: Callable[[], Any]) -> Future:
        future: Future = Future()
        if self._thread:
            self._jobs.put((job, future))
        else:
            self._run(job, future)
        return future

    def close(self) -> None:
        if self._thread:
            self._jobs.put(None)
            self._thread.join(1)

    def _work(self) -> None:
        with contextlib.suppress(OSError):  # inference must yield to control
            own = threading.get_native_id()
            os.setpriority(os.PRIO_PROCESS, own, os.getpriority(os.PRIO_PROCESS, own) + 5)
        while item := self._jobs.get():
            self._run(*item)
            self._wake()

    @staticmethod
    def _run(job: Callable[[], Any], future: Future) -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

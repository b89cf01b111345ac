"""A file descriptor that becomes readable at a deadline, or when another thread rings it."""

import contextlib
import ctypes
import os
import time

from robot_io.timing.clock import SECOND

_libc = ctypes.PyDLL("libc.so.6", use_errno=True)  # by name, so past libfaketime's wrappers
_ABSOLUTE = 1


class Alarm:
    """A timerfd and an eventfd, since the timeouts of poll and epoll round up to a millisecond."""

    def __init__(self) -> None:
        self.timer = _libc.timerfd_create(time.CLOCK_MONOTONIC, os.O_NONBLOCK | os.O_CLOEXEC)
        if self.timer < 0:
            raise OSError(ctypes.get_errno(), "timerfd_create failed")
        self.bell = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._setting = (ctypes.c_long * 4)()
        self._deadline = -1

    def set(self, deadline: int) -> None:
        if deadline != self._deadline:
            self._deadline = deadline
            self._setting[2], self._setting[3] = divmod(max(deadline, 1), SECOND)
            _libc.timerfd_settime(self.timer, _ABSOLUTE, self._setting, None)

    def ring(self) -> None:
        os.eventfd_write(self.bell, 1)

    def silence(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.eventfd_read(self.bell)

    def close(self) -> None:
        os.close(self.timer)
        os.close(self.bell)

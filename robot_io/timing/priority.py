"""What Linux allows this process for real time, and the threads that must share in it."""

import contextlib
import os
import resource
import threading
from collections.abc import Iterator
from pathlib import Path

STOP_PRIORITY = 45
MOTION_PRIORITY = 40
SENSOR_PRIORITY = 35
SOURCE_PRIORITY = 30
POLICY_PRIORITY = 25
"""All are below the 50 at which a real-time kernel serves the interrupts that they depend on."""
_FAVOURED = -15
_CAP_IPC_LOCK = 14
_CAP_SYS_NICE = 23


def highest_priority() -> int:
    limit = resource.getrlimit(resource.RLIMIT_RTPRIO)[0]
    return 99 if _is_capable(_CAP_SYS_NICE) or limit == resource.RLIM_INFINITY else min(limit, 99)


def may_lock_memory() -> bool:
    """True only with no limit: past one, a later allocation would fail, with the robot moving."""
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    return _is_capable(_CAP_IPC_LOCK) or limit == resource.RLIM_INFINITY


def threads_of(process: int) -> Iterator[int]:
    """Its thread IDs, and those of its children in the same session, where some SDKs run."""
    with contextlib.suppress(OSError):
        for task in list(Path(f"/proc/{process}/task").iterdir()):
            yield int(task.name)
            with contextlib.suppress(OSError):
                for child in map(int, (task / "children").read_text().split()):
                    if os.getsid(child) == os.getsid(process):
                        yield from threads_of(child)


def raise_threads_below(loop: int) -> None:
    """Puts this process's ordinary threads one step below a loop, if that has a priority.

    Otherwise a thread that waits for a CPU could be holding the GIL, or the loop's next sample.
    """
    priority = os.sched_getparam(loop).sched_priority
    if not priority:
        return
    for thread in threads_of(os.getpid()):
        with contextlib.suppress(OSError):
            is_plain = os.sched_getscheduler(thread) == os.SCHED_OTHER
            gives_way = os.getpriority(os.PRIO_PROCESS, thread) > os.nice(0)
            if is_plain and not gives_way:
                os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(max(priority - 1, 1)))


def yield_to_control(steps: int = 10) -> None:
    """Makes this thread, and those that it starts, the first to wait when the CPUs are busy.

    Ten steps of niceness leave it a tenth of an ordinary thread's share, and five a third.
    """
    thread = threading.get_native_id()
    with contextlib.suppress(OSError):
        niceness = os.getpriority(os.PRIO_PROCESS, thread)
        os.setpriority(os.PRIO_PROCESS, thread, niceness + steps)


def favour(process: int) -> None:
    """Gives a process about 28 times an ordinary one's share of a busy CPU, if that is allowed.

    Unlike a real-time priority, this can't starve the simulated world that the process waits for.
    """
    niceness = _FAVOURED
    limit = resource.getrlimit(resource.RLIMIT_NICE)[0]
    if not _is_capable(_CAP_SYS_NICE) and limit != resource.RLIM_INFINITY:
        niceness = max(niceness, 20 - limit)
    for thread in threads_of(process):
        with contextlib.suppress(OSError):
            if niceness < os.getpriority(os.PRIO_PROCESS, thread) <= 0:
                os.setpriority(os.PRIO_PROCESS, thread, niceness)


def preempt_ordinary_work() -> None:
    """Gives this process the lowest real-time priority, if that is allowed.

    It is for a process that blocks whenever it waits. However large its share of the CPUs, an
    ordinary one is kept waiting for milliseconds after it is woken.
    """
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    raise_threads_below(0)


def _is_capable(capability: int) -> bool:
    effective = Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0]
    return bool(int(effective, 16) >> capability & 1)

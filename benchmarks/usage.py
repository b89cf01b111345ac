"""What this program and its station's nodes use of the computer, from /proc."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from robot_io.bench.figures import node_processes
from robot_io.ipc.run_folder import SHARED_MEMORY

OWN_NAME = "(this program)"
"""It is the station's supervisor too."""
MIB = 1 << 20
_TICK = os.sysconf("SC_CLK_TCK")
_PAGE = os.sysconf("SC_PAGE_SIZE")


class Usage(NamedTuple):
    """One process's use of CPU and memory."""

    pid: int
    cpu: float
    """Seconds so far, of all its threads."""
    private: float
    """MiB that are its own: resident, and neither files nor shared memory."""
    resident: float


def processes() -> dict[str, int]:
    """By the names of their nodes."""
    return {OWN_NAME: os.getpid(), **node_processes()}


def usage_of(pid: int) -> Usage:
    folder = Path(f"/proc/{pid}")
    cpu = sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:13])) / _TICK
    resident, shared = (int(n) * _PAGE / MIB for n in (folder / "statm").read_text().split()[1:3])
    return Usage(pid, cpu, resident - shared, resident)


def shared_memory() -> float:
    """MiB in use, by any program."""
    return shutil.disk_usage(SHARED_MEMORY).used / MIB


def stolen() -> float:
    """Seconds so far, of all cores, in which a hypervisor ran something else."""
    return int(Path("/proc/stat").read_text().split(maxsplit=9)[8]) / _TICK

"""Keeps a library's UDP sockets off the network, where it has no setting for that."""

import contextlib
import ipaddress
import os
import socket
import stat
from collections.abc import Iterator


@contextlib.contextmanager
def new_sockets_on_loopback() -> Iterator[None]:
    """Ties the UDP sockets that this process opens meanwhile to the loopback interface."""
    known = set(_sockets().values())
    yield
    for descriptor, inode in _sockets().items():
        if inode not in known:
            with contextlib.suppress(OSError):  # it was closed since
                _tie(descriptor)


def new_sockets_for(host: str) -> contextlib.AbstractContextManager[None]:
    """For an SDK that listens everywhere: it stays on loopback if that is where `host` is."""
    try:
        is_emulated = ipaddress.ip_address(host).is_loopback
    except ValueError:  # a name
        is_emulated = False
    return new_sockets_on_loopback() if is_emulated else contextlib.nullcontext()


def _sockets() -> dict[int, int]:
    """The inode of each descriptor that is a socket."""
    inodes = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # it was closed since
            found = os.fstat(descriptor)
            if stat.S_ISSOCK(found.st_mode):
                inodes[descriptor] = found.st_ino
    return inodes


def _tie(descriptor: int) -> None:
    with socket.socket(fileno=os.dup(descriptor)) as copy:
        if copy.family not in (socket.AF_INET, socket.AF_INET6) or copy.type != socket.SOCK_DGRAM:
            return
        if not (_is_connected(copy) or ipaddress.ip_address(copy.getsockname()[0]).is_loopback):
            copy.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


def _is_connected(udp: socket.socket) -> bool:
    """Such a socket receives only from the address that it was given."""
    try:
        udp.getpeername()
    except OSError:
        return False
    return True

"""Keeps two stations out of one ROS domain and namespace, whoever launches them.

A claim is an abstract Unix socket that is bound and never listens. The kernel gives its name to one
process only, among all the users and containers that share a loopback, and frees it at their death.
"""

import contextlib
import errno
import hashlib
import re
import socket
from pathlib import Path

from robot_io.errors import InputError

_PREFIX = "robot_io/"
_LONGEST = 80  # a socket's name has 107 bytes


def place_of(domain: int, namespace: str) -> str:
    """As a claim spells it: `DOMAIN/NAMESPACE`."""
    if len(namespace.encode()) > _LONGEST:
        namespace = f"{namespace[:20]}...{hashlib.sha256(namespace.encode()).hexdigest()[:12]}"
    return f"{domain}/{namespace}"


def describe(place: str) -> str:
    domain, _, namespace = place.partition("/")
    return f'"/{namespace}" with ROS_DOMAIN_ID={domain}'


def take(domain: int, namespace: str) -> socket.socket:
    """The claim lasts until the socket is closed."""
    claim = socket.socket(socket.AF_UNIX)
    place = place_of(domain, namespace)
    try:
        claim.bind(f"\0{_PREFIX}{place}")
    except OSError as error:
        claim.close()
        if error.errno != errno.EADDRINUSE:
            raise
        raise InputError(
            f"a station is already running in {describe(place)}, as another user or in a "
            "container. Give this one another domain, or a namespace such as namespace:=second."
        ) from None
    return claim


def taken() -> set[str]:
    """Every user's places."""
    with contextlib.suppress(OSError):  # /proc may be hidden
        sockets = Path("/proc/net/unix").read_text("utf-8", errors="replace")
        return set(re.findall(rf" @{_PREFIX}(\d+/[\w/.]*)$", sockets, re.MULTILINE))
    return set()

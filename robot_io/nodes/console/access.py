"""Who may use the console. It can move a robot, so no other site's page may."""

import contextlib
import hmac
import ipaddress
import re
import socket
from collections.abc import Sequence
from urllib.parse import parse_qs

from robot_io.launch_args.console_address import ConsoleAddress, is_loopback

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")


def refusal(
    address: ConsoleAddress, hosts: Sequence[str], origins: Sequence[str], query: str | None
) -> str:
    """Why a request with these headers is refused, if it is. `query` is None for the page's
    script and style, which tell nothing of the station and so need no token."""
    host = hosts[0].lower() if len(hosts) == 1 else ""
    match = _HOST.fullmatch(host)
    if not (match and _is_ours(match[1] or match[2], address)):
        return "The console does not go by this name. Use the address that the launch printed."
    own = f"{'https' if address.certificate else 'http'}://{host}"
    if any(origin.lower() != own for origin in origins):
        return "A page from another origin can't use the console."
    if address.token and query is not None:
        given = parse_qs(query).get("token", [""])[0]
        if not hmac.compare_digest(given.encode(errors="replace"), address.token.encode()):
            return "The token is missing or wrong. Use the address that the launch printed."
    return ""


def _is_ours(name: str, address: ConsoleAddress) -> bool:
    """A hostile site may have pointed any other name here. The port may be a tunnel's."""
    if is_loopback(name) or not address.token:
        return is_loopback(name)
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    machine = socket.gethostname().lower()
    return name in (address.host, machine, f"{machine}.local")

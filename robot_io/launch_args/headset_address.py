"""Where a headset finds its page."""

import contextlib
import fcntl
import ipaddress
import secrets
import socket
import struct
from dataclasses import replace
from pathlib import Path

from robot_io.errors import InputError
from robot_io.launch_args.console_address import ConsoleAddress, listening_socket, split_address

USUAL_PORT = 8766
_TOKEN_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # it may have to be typed in a headset
_TOKEN_LENGTH = 14
_SIOCGIFADDR = 0x8915


def split_route(text: str) -> tuple[str, int | None, bool]:
    """The host, the port, and whether it needs TLS. From `wifi`, `usb`, `PORT` or `HOST:PORT`."""
    if text == "wifi":
        return "0.0.0.0", None, True
    if text == "usb":
        return "127.0.0.1", None, False
    with contextlib.suppress(ValueError):
        host, port = split_address(text)
        if port is not None:
            return host, port, ":" in text
    raise ValueError("give wifi, usb (a cable), off, a port for the cable, or HOST:PORT.")


def choose_port(host: str, port: int | None) -> ConsoleAddress:
    """With no port given it takes the usual one, or any that is free. It always has a token."""
    token = "".join(secrets.choice(_TOKEN_LETTERS) for _ in range(_TOKEN_LENGTH))
    for choice in (USUAL_PORT, 0) if port is None else (port,):
        with contextlib.suppress(InputError), listening_socket(host, choice) as probe:
            return ConsoleAddress(host, probe.getsockname()[1], token)
    raise InputError(f"xr: can't listen on {host}:{port or 0}. Give another address or port.")


def page_urls(address: ConsoleAddress) -> list[str]:
    """The likeliest first. A headset seldom knows this computer by its name."""
    hosts = [address.host]
    if address.host in ("0.0.0.0", "::"):
        hosts = _own_addresses() or hosts
    return [replace(address, host=host).url.replace("/?", "/xr?") for host in hosts]


def _own_addresses() -> list[str]:
    """Wireless interfaces come first, and virtual ones, such as Docker's, last."""
    ranked = []
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):  # it has no address
                reply = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", name.encode()))
                address = ipaddress.IPv4Address(reply[20:24])
                folder = Path("/sys/class/net", name)
                rank = sum(not (folder / part).exists() for part in ("wireless", "device"))
                if not address.is_loopback:
                    ranked.append((rank, str(address)))
    return [address for _, address in sorted(ranked)]

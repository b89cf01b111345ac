"""Where the console listens, and the token and certificate that it uses."""

import ipaddress
import re
import secrets
import socket
import ssl
from dataclasses import dataclass

from robot_io.errors import InputError

USUAL_PORT = 8765


@dataclass(frozen=True)
class ConsoleAddress:
    """Where a browser finds the console."""

    host: str
    port: int
    token: str = ""
    """Empty on loopback."""
    certificate: str = ""
    key: str = ""

    @property
    def url(self) -> str:
        host = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        place = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        query = f"?token={self.token}" if self.token else ""
        return f"{'https' if self.certificate else 'http'}://{place}/{query}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def split_address(text: str) -> tuple[str, int | None]:
    """From `on`, `PORT` or `HOST:PORT`."""
    if text == "on":
        return "127.0.0.1", None
    match = re.fullmatch(r"(?:([a-z0-9.-]+|\[[0-9a-f:]+\]):)?([0-9]{1,5})", text)
    if not match or int(match[2]) > 65535:
        raise ValueError("give off, on, a port such as 8765, or an address such as 0.0.0.0:8765.")
    return (match[1] or "127.0.0.1").strip("[]"), int(match[2])


def token_for(host: str) -> str:
    return "" if is_loopback(host) else secrets.token_urlsafe(24)


def listening_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(
            f"console: can't listen on {host}:{port}: {cause}. Give another, or console:=off."
        ) from None


def choose_address(text: str, certificate: str, key: str) -> ConsoleAddress:
    """With no port given it takes the usual one, or any that is free."""
    host, port = split_address(text)
    if key and not certificate:
        raise InputError("console_key: this needs console_cert too.")
    if certificate:
        tls_context(certificate, key)
    try:
        probe = listening_socket(host, USUAL_PORT if port is None else port)
    except InputError:
        if port is not None:
            raise
        probe = listening_socket(host, 0)
    with probe:
        return ConsoleAddress(host, probe.getsockname()[1], token_for(host), certificate, key)


def tls_context(certificate: str, key: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key or None, password=lambda: b"")
    except OSError as error:
        cause = "it is not valid" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(
            f"console_cert: {certificate} and its key can't be used: {cause}. Give PEM files with "
            "no password; console_key names the key, if that is a file of its own."
        ) from None
    return context

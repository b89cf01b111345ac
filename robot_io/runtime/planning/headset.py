"""Plans the page for headsets: its inputs, its address and its certificate."""

import contextlib
import datetime
import os
from dataclasses import replace
from pathlib import Path

from robot_io.errors import InputError
from robot_io.files.atomic import whole_file
from robot_io.files.paths import expand_path
from robot_io.launch_args.arguments import Arguments
from robot_io.launch_args.console_address import ConsoleAddress, tls_context
from robot_io.launch_args.headset_address import choose_port, split_route
from robot_io.station.resolve.headset_pairing import with_headset
from robot_io.station.spec.station import Station

_LIFETIME = datetime.timedelta(days=365)
_RENEWAL = datetime.timedelta(days=7)


def with_xr_inputs(station: Station, arguments: Arguments) -> Station:
    if arguments.xr in ("", "off"):
        return station
    if not arguments.teleop:
        raise InputError("xr: this is for teleoperation. Use `launch teleop`, or add teleop:=true.")
    if arguments.clock == "lockstep":
        raise InputError("xr: a headset needs real time. Use clock:=real.")
    return with_headset(station)


def headset_address(
    station: Station, arguments: Arguments, is_elsewhere: bool
) -> ConsoleAddress | None:
    """A station's own webxr input is served on loopback, until `xr` asks for more."""
    is_served = station.teleop.headsets and arguments.teleop and arguments.clock != "lockstep"
    if not is_served or arguments.xr == "off":
        return None
    if is_elsewhere:
        return ConsoleAddress("", 0)
    host, port, needs_tls = split_route(arguments.xr or "usb")
    address = choose_port(host, port)
    if not needs_tls:
        return address
    certificate = str(expand_path(arguments.console_cert or own_certificate()))
    key = str(expand_path(arguments.console_key)) if arguments.console_key else ""
    tls_context(certificate, key)
    return replace(address, certificate=certificate, key=key)


def own_certificate() -> Path:
    """A self-signed one with its key. It is kept, so that a browser asks about it only once."""
    from cryptography import x509  # only a launch that needs it waits for it

    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    path = Path(config, "robot_io", "xr.pem")
    with contextlib.suppress(OSError):  # a copy or a backup may have let others read the key
        path.chmod(0o600)
    now = datetime.datetime.now(datetime.timezone.utc)
    try:
        tls_context(str(path), "")
        expiry = x509.load_pem_x509_certificate(path.read_bytes()).not_valid_after_utc
    except InputError:
        expiry = now
    if expiry - now < _RENEWAL:
        with whole_file(path) as draft:
            draft.touch(0o600)
            draft.write_bytes(_self_signed(now))
    return path


def _self_signed(now: datetime.datetime) -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "robot_io")])
    builder = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - datetime.timedelta(days=1),
        not_valid_after=now + _LIFETIME,
    )
    names = x509.SubjectAlternativeName([x509.DNSName("localhost")])
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    return certificate.public_bytes(serialization.Encoding.PEM) + key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )

"""The key that a station's hosts share: a private key and its own certificate, in one PEM file."""

import datetime
import os
import shlex
import stat
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from robot_io.errors import InputError

_LARGEST_FILE = 8192
# A robot's computer may have no battery for its clock, and so believe in any date.
_VALID_FROM = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
_VALID_UNTIL = datetime.datetime(9999, 12, 31, tzinfo=datetime.timezone.utc)


@dataclass(frozen=True)
class StationKey:
    """Each host shows the certificate, and trusts no other."""

    certificate: x509.Certificate
    private: ec.EllipticCurvePrivateKey = field(repr=False)

    @classmethod
    def generate(cls) -> "StationKey":
        private = ec.generate_private_key(ec.SECP256R1())
        # A handshake shows the certificate in the clear, so it says nothing of the station.
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "host")])
        builder = x509.CertificateBuilder(
            issuer_name=name,
            subject_name=name,
            public_key=private.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=_VALID_FROM,
            not_valid_after=_VALID_UNTIL,
        )
        return cls(builder.sign(private, hashes.SHA256()), private)

    @classmethod
    def load(cls, path: Path) -> "StationKey":
        text = _read_private(path)
        damaged = InputError(f"key: {path} is not a whole key from `robot-io key`. Copy it again.")
        try:
            certificate = x509.load_pem_x509_certificate(text)
            private = serialization.load_pem_private_key(text, password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise damaged from None
        if not isinstance(private, ec.EllipticCurvePrivateKey):
            raise damaged
        if private.public_key() != certificate.public_key():
            raise damaged
        return cls(certificate, private)

    def save(self, path: Path) -> None:
        """It never replaces a file: the other hosts may have that key."""
        text = self.certificate.public_bytes(serialization.Encoding.PEM)
        text += self.private.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        if os.path.lexists(path):
            raise InputError(f"{path} exists already. For a new key, remove it on every host.")
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(text)
        except OSError as error:
            raise InputError(f"{path} can't be written: {error.strerror}.") from None


def usual_path(station_name: str) -> Path:
    """Apart from the station's files, which get shared and committed."""
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(config, "robot_io", "keys", f"{quote(station_name, safe='')}.pem").absolute()


def _read_private(path: Path) -> bytes:
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            raise InputError(f"key: {path} is not a file.")
        if mode & 0o077:
            raise InputError(
                f"key: other users have access to {path}. Run: chmod 600 {shlex.quote(str(path))}"
            )
        with path.open("rb") as file:
            return file.read(_LARGEST_FILE)
    except OSError as error:
        raise InputError(f"key: {path} can't be read: {error.strerror}.") from None

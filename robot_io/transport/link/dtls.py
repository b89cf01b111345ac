"""OpenSSL's DTLS 1.2, between two holders of a station's key. It touches no socket."""

import contextlib
from typing import Any

from OpenSSL import SSL, crypto

from robot_io.ipc.station_key import StationKey

LARGEST_DATAGRAM = 1340
"""IP need not split it, even in a VPN: it loses the whole of a datagram with any part."""
_DTLS_1_2 = 0xFEFD
_CIPHER = b"ECDHE-ECDSA-CHACHA20-POLY1305"  # quick also on a CPU with no AES instructions
_RECORD_OVERHEAD = 13 + 16  # its header, and the cipher's tag
_HANDSHAKE_RECORD = b"\x16"


class SessionError(Exception):
    """The other end has not proved itself, or has refused this one. The session is over."""


def context_for(key: StationKey) -> SSL.Context:
    context = SSL.Context(SSL.DTLS_METHOD)
    context.set_min_proto_version(_DTLS_1_2)
    context.set_max_proto_version(_DTLS_1_2)
    context.set_cipher_list(_CIPHER)
    context.set_options(SSL.OP_NO_QUERY_MTU | SSL.OP_NO_RENEGOTIATION | SSL.OP_NO_TICKET)
    context.set_session_cache_mode(SSL.SESS_CACHE_OFF)
    context.use_certificate(key.certificate)
    context.use_privatekey(key.private)
    if trusted := context.get_cert_store():
        trusted.add_cert(crypto.X509.from_cryptography(key.certificate))
    context.set_verify(SSL.VERIFY_PEER | SSL.VERIFY_FAIL_IF_NO_PEER_CERT)
    context.set_alpn_select_callback(_select_purpose)
    return context


def _select_purpose(connection: SSL.Connection, offered: list[bytes]) -> Any:
    """If the two differ, none is agreed on, and so each end refuses the session."""
    purpose = connection.get_app_data()
    return purpose if purpose in offered else SSL.NO_OVERLAPPING_PROTOCOLS


def is_handshake(datagram: bytes) -> bool:
    return datagram.startswith(_HANDSHAKE_RECORD)


class Session:
    """One handshake, and the records after it. OpenSSL drops those that are forged or replayed.

    Both ends must state the same `purpose`. All hosts have the same key, so without it somebody
    on the network could lead a session to another host or channel than it was meant for.
    """

    def __init__(self, context: SSL.Context, purpose: bytes, is_client: bool) -> None:
        self.established = False
        self.flight = b""
        """The last that this end has had to say in the handshake. It may be sent again."""
        self._purpose = purpose
        self._connection = SSL.Connection(context)
        self._connection.set_ciphertext_mtu(LARGEST_DATAGRAM)
        self._connection.set_app_data(purpose)
        if is_client:
            self._connection.set_alpn_protos([purpose])
            self._connection.set_connect_state()
            self._handshake()
        else:
            self._connection.set_accept_state()

    def encrypt(self, data: bytes) -> bytes:
        self._connection.send(data)
        return self._connection.bio_read(LARGEST_DATAGRAM)

    def decrypt(self, datagram: bytes) -> list[bytes]:
        """Takes a datagram of any kind, and returns the data in it."""
        records = []
        try:
            self._connection.bio_write(datagram)
            if not self.established:
                self._handshake()
            while self.established:
                records.append(self._connection.recv(LARGEST_DATAGRAM))
                if len(records[0]) + _RECORD_OVERHEAD == len(datagram):
                    return records  # as usual; to ask for more would double the cost
        except SSL.WantReadError:
            self._keep_flight()
        except SSL.Error as error:
            raise SessionError from error
        return records

    def _handshake(self) -> None:
        try:
            self._connection.do_handshake()
        except SSL.WantReadError:
            return
        finally:
            self._keep_flight()  # after a failure it is an alert, which tells the other end
        if self._connection.get_alpn_proto_negotiated() != self._purpose:
            raise SessionError
        self.established = True

    def _keep_flight(self) -> None:
        with contextlib.suppress(SSL.WantReadError):
            self.flight = self._connection.bio_read(8 * LARGEST_DATAGRAM)

"""A Net F/T box on loopback. Like many real ones, it gives torque in N mm."""

import contextlib
import select
import socket
import struct
from collections.abc import Mapping
from typing import Any, ClassVar

from robot_io.emulation import Emulator
from robot_io.hal import clock
from robot_io_drivers.common.force_gauges import Gauges

_INTERNAL_RATE = 7000
_SLOWEST = 250
_COUNTS = (1e5,) * 3 + (1e6,) * 3  # for one N, and one N m
_REQUEST = struct.Struct("!2HL")
_RECORD = struct.Struct("!3L6l")
_HEADER = 0x1234
_STOP = 0x0000
_STREAM = 0x0002
_SATURATED = 0x80020000
_BROKEN = 0x90000000
_PAGE = (
    "<?xml version='1.0'?><netft><prodname>Net F/T</prodname>"
    "<cfgcpf>100000</cfgcpf><cfgcpt>1000</cfgcpt><scfgfu>N</scfgfu><scfgtu>Nmm</scfgtu>"
    "<cfgcalsn>FT00001</cfgcalsn><mfgdigver>2.2.59</mfgdigver>"
    "<cfgtfx>0;0;0;0;0;0</cfgtfx><comrdtrate>{rate}</comrdtrate></netft>"
)


class AtiEmulator(Emulator):
    """Serves the settings page, and streams to the client that asked last."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **Emulator.faults_known,
        "error": "Its status word reports an error.",
    }

    def open(self) -> dict[str, Any]:
        self._gauges = Gauges(self.world, self.devices[0], 130, 10)
        self._rate = max(round(self.devices[0].rate), _SLOWEST)
        self._udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._udp.bind(("127.0.0.1", 0))
        self._web = socket.create_server(("127.0.0.1", 0))
        self._client: Any = None
        self._sequence = 0
        self._count = 0
        self._due = 0
        host, udp_port = self._udp.getsockname()
        _, http_port = self._web.getsockname()
        return {"host": host, "udp_port": udp_port, "http_port": http_port}

    def step(self) -> None:
        wait = max(self._due - clock.now(), 0) / clock.SECOND if self._client else 0.02
        ready = select.select([self._udp, self._web], [], [], wait)[0]
        is_online = not ("unplug" in self.faults or "silence" in self.faults)
        if self._web in ready:
            with self._web.accept()[0] as client, contextlib.suppress(OSError):
                if is_online:
                    self._serve_page(client)
        if self._udp in ready:
            self._handle_request(*self._udp.recvfrom(64), is_online)
        if "unplug" in self.faults:  # it is powered over that cable, and forgets its client
            self._client = None
        if self._client and clock.now() >= self._due:
            self._due = max(self._due + clock.SECOND // self._rate, clock.now())
            record = self._record()
            if is_online and not self.faults.strikes("drop", self._sequence, 200):
                # Damage to the bytes themselves would not get past UDP's checksum.
                if self.faults.strikes("garbage", self._sequence, 1):
                    record = record[1:]
                self._udp.sendto(record, self._client)
            if self._sequence == self._count:
                self._client = None

    def close(self) -> None:
        self._udp.close()
        self._web.close()

    def _serve_page(self, client: socket.socket) -> None:
        client.settimeout(0.1)
        if client.recv(4096).startswith(b"GET /netftapi2.xml"):
            status = "200 OK"
            page = _PAGE.format(rate=self._rate)
        else:
            status = "404 Not Found"
            page = ""
        client.sendall(f"HTTP/1.0 {status}\r\nContent-Length: {len(page)}\r\n\r\n{page}".encode())

    def _handle_request(self, request: bytes, sender: Any, is_online: bool) -> None:
        if is_online and len(request) == _REQUEST.size:
            header, command, count = _REQUEST.unpack(request)
            if header == _HEADER and command in (_STREAM, _STOP):
                self._client = sender if command == _STREAM else None
                self._sequence = 0
                self._count = count
                self._due = clock.now()

    def _record(self) -> bytes:
        values, saturated = self._gauges.measure()
        self._sequence += 1
        status = 0
        if saturated:
            status |= _SATURATED
        if "error" in self.faults:
            status |= _BROKEN
        return _RECORD.pack(
            self._sequence % 2**32,
            clock.now() * _INTERNAL_RATE // clock.SECOND % 2**32,
            status,
            *map(round, values * _COUNTS),
        )

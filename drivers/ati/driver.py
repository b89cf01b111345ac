"""ATI's Net F/T box and Ethernet Axia: records over UDP, and their scale over HTTP."""

import contextlib
import socket
import threading
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from robot_io.hal import Device, DeviceError, Identity, clock
from robot_io_drivers.ati import protocol
from robot_io_drivers.common.force_stream import ForceStream, Reading

_Port = Annotated[int, Field(ge=1, le=65535)]
_MAX_DATAGRAMS = 2000
_MAX_PAGE_BYTES = 200_000
_HTTP_TIMEOUT = 1.0


class AtiDriver(ForceStream):
    """Reads the sensor's RDT stream, and changes none of its settings."""

    addresses = ("host",)
    emulator = "robot_io_drivers.ati.emulator:AtiEmulator"
    fastest = 7000
    opening_time = 3.0

    class Options(BaseModel):
        """The `hardware` keys of an ATI sensor."""

        host: Annotated[str, Field(min_length=1)] | None = None
        """The sensor's address or name."""
        udp_port: _Port = 49152
        """Of its RDT stream."""
        http_port: _Port = 80
        """Of its web server, which has the units and the scale."""
        tool_transform: bool = False
        """The sensor may apply a tool transformation of its own, whose frame is then `mount`."""

    def connect(self) -> None:
        if self.options.host is None:
            raise DeviceError("no `host` is given")
        self.period = 0
        self._problem = ""
        self._socket: socket.socket | None = None
        self._fetcher: threading.Thread | None = None
        self._fetched: tuple[protocol.Settings, str] | None = None

    def restart(self) -> None:
        """Reads the settings again, since it may come back with another calibration."""
        if not (self._fetcher and self._fetcher.is_alive()):
            self._fetcher = threading.Thread(target=self._fetch, daemon=True)
            self._fetcher.start()

    def receive(self) -> list[Reading]:
        readings: list[Reading] = []
        with contextlib.suppress(OSError):  # there is no more; any other cause shows as silence
            if self._fetched:
                fetched = self._fetched
                self._fetched = None
                self._start(*fetched)
            for _ in range(_MAX_DATAGRAMS):
                if self._socket is None:
                    break
                parsed = self._records.parse(self._socket.recv(2048))
                if not parsed:
                    self.lost["bad_packets"] += 1
                readings += parsed
        return readings

    def identify(self, device: Device) -> Sequence[Identity]:
        return [self._identity]

    def silence(self) -> str:
        problem = self._problem or (
            "it sends no data. Check its cable, that RDT is on in its communication settings, "
            "and that no other program reads it"
        )
        return f"the ATI sensor at {self.options.host}: {problem}"

    def close(self) -> None:
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.send(protocol.REQUEST.pack(protocol.HEADER, protocol.STOP, 0))
            self._socket.close()
        self._socket = None

    def _start(self, settings: protocol.Settings, address: str) -> None:
        self.close()  # a new socket, so that no record of the old stream is taken for a new one
        self.period = settings.period
        self._records = protocol.Records(settings)
        self._identity = settings.identity
        self.warning = ""
        rate = clock.SECOND / max(self.period, 1)
        if rate < 0.99 * self.device.rate:
            self.warning = f"the sensor's RDT output rate is only {rate:.0f} Hz; raise it."
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        self._socket.setblocking(False)
        self._socket.connect((address, self.options.udp_port))
        self._socket.send(protocol.REQUEST.pack(protocol.HEADER, protocol.START, 0))

    def _fetch(self) -> None:
        """On a thread, since a name or an absent host can take seconds."""
        import http.client

        try:
            address = socket.gethostbyname(self.options.host)
            web = http.client.HTTPConnection(address, self.options.http_port, _HTTP_TIMEOUT)
            with contextlib.closing(web):
                web.request("GET", protocol.SETTINGS_PAGE)
                page = web.getresponse().read(_MAX_PAGE_BYTES).decode(errors="replace")
            settings = protocol.parse_settings(page, self.options.tool_transform)
            self._fetched = (settings, address)
            self._problem = ""
        except DeviceError as error:
            self._problem = str(error)
        except (OSError, ValueError, http.client.HTTPException) as error:
            self._problem = (
                f"it does not answer ({getattr(error, 'strerror', None) or type(error).__name__}). "
                "Check its power, its cable, and that this computer is on its subnet"
            )

"""What a UR controller is asked besides RTDE: by its dashboard, or by PolyScope X's Robot API."""

import contextlib
import http.client
import json
import socket
import struct
from abc import ABC, abstractmethod
from typing import Any

from dashboard_client import DashboardClient

from robot_io.hal import DeviceError, Identity

_RTDE_PORT = 30004
_TIMEOUT = 2.0
_FIRST_X = (10, 12)  # its Robot API tells whether it is in remote control from then on
_API = "/universal-robots/robot-api"


class Supervision(ABC):
    """The controller's operator functions. Each call raises if the controller refuses."""

    @abstractmethod
    def identity(self) -> Identity: ...

    @abstractmethod
    def is_remote(self) -> bool: ...

    @abstractmethod
    def stop_program(self) -> None: ...

    @abstractmethod
    def unlock(self) -> None:
        """Ends a protective stop."""

    @abstractmethod
    def power_off(self) -> None: ...


class Dashboard(Supervision):
    """The dashboard server of PolyScope 5."""

    def __init__(self, host: str, firmware: str) -> None:
        self._host = host
        self._firmware = firmware

    def identity(self) -> Identity:
        client = self._client()
        model = client.getRobotModel()
        serial = client.getSerialNumber()
        return Identity(model=model, serial=serial, firmware=self._firmware)

    def is_remote(self) -> bool:
        return self._client().isInRemoteControl()

    def stop_program(self) -> None:
        self._client().stop()

    def unlock(self) -> None:
        self._client().unlockProtectiveStop()

    def power_off(self) -> None:
        self._client().powerOff()

    def _client(self) -> DashboardClient:
        """A new one each time, since one that has seen local control is refused."""
        client = DashboardClient(self._host)
        client.connect()
        return client


class RobotApi(Supervision):
    """The HTTP API of PolyScope X. It tells neither the model nor the serial number."""

    def __init__(self, host: str, port: int, firmware: str) -> None:
        self._address = host, port
        self._firmware = firmware

    def identity(self) -> Identity:
        return Identity(firmware=self._firmware)

    def is_remote(self) -> bool:
        return json.loads(self._ask("GET", "/system/v1/controlmode"))["mode"] == "REMOTE"

    def stop_program(self) -> None:
        self._ask("PUT", "/program/v1/state", {"action": "stop"})

    def unlock(self) -> None:
        self._ask("PUT", "/robotstate/v1/state", {"action": "UNLOCK_PROTECTIVE_STOP"})

    def power_off(self) -> None:
        self._ask("PUT", "/robotstate/v1/state", {"action": "POWER_OFF"})

    def _ask(self, method: str, path: str, body: Any = None) -> bytes:
        with contextlib.closing(http.client.HTTPConnection(*self._address, _TIMEOUT)) as connection:
            headers = {"Content-Type": "application/json"}
            connection.request(method, _API + path, body and json.dumps(body), headers)
            response = connection.getresponse()
            if response.status != http.client.OK:
                raise DeviceError(f"its Robot API refused {path} with status {response.status}")
            return response.read()


def supervision_of(host: str, api_port: int) -> Supervision:
    version = _controller_version(host)
    firmware = ".".join(map(str, version))
    if version[0] < _FIRST_X[0]:
        return Dashboard(host, firmware)
    if version < _FIRST_X:
        raise DeviceError(f"it has PolyScope X {firmware}. Update it to 10.12 or later")
    return RobotApi(host, api_port, firmware)


def _controller_version(host: str) -> tuple[int, ...]:
    """ur_rtde asks this too, but keeps the answer to itself."""
    answer = struct.Struct(">3x4I")
    with socket.create_connection((host, _RTDE_PORT), _TIMEOUT) as connection:
        connection.sendall(struct.pack(">Hc", 3, b"v"))
        with connection.makefile("rb") as replies:
            return answer.unpack(replies.read(answer.size))[:3]

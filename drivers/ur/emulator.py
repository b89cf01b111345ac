"""A UR controller: RTDE, the dashboard or the Robot API, and what ur_rtde's script does.

No URScript runs.
"""

import json
import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import mujoco
import numpy as np

from robot_io_drivers.common.arm_controller.emulator import Client, ControllerEmulator
from robot_io_drivers.common.force_gauges import Gauges

_DASHBOARD = 29999
_SCRIPTS = 30003
_RTDE = 30004
_ROBOT_API = 10080  # a real one's is 80, which only root may bind
_FORMATS = {"DOUBLE": "d", "INT32": "i", "UINT32": "I", "VECTOR6D": "6d"}
_TYPES = {
    "VECTOR6D": ("actual_q", "target_q", "actual_TCP_force", "joint_temperatures"),
    "UINT32": ("runtime_state", "robot_status_bits", "safety_status_bits"),
    "INT32": ("robot_mode", "safety_mode", "input_int", "output_int", "input_bit"),
    "DOUBLE": (
        "timestamp",
        "actual_robot_voltage",
        "target_speed_fraction",
        "input_double",
        "output_double",
    ),
}
_NORMAL = 1
_PROTECTIVE = 3
_SAFEGUARD = 5
_EMERGENCY = 7
_SAFETY_BITS = {_NORMAL: 1, _PROTECTIVE: 1 << 2, _SAFEGUARD: 1 << 4, _EMERGENCY: 1 << 6 | 1 << 7}
_STOPPED = 1
_PLAYING = 2
_PAUSED = 4
_NOTHING = 0
_SERVO_J = 11
_SERVO_STOP = 16
_SET_WATCHDOG = 35
_END = 255
_READY = 1
_DONE = 2
_POWER_OFF = 3
_IDLE = 5
_RUNNING = 7
_LOCKED = 5.0  # seconds for which a protective stop can't be unlocked
_COMPILING = 0.15  # seconds from a script's arrival to its start


@dataclass
class _Recipes:
    """What one RTDE client has subscribed to, and what it sends."""

    outputs: list[str] = field(default_factory=list)
    layout: str = ""
    inputs: list[tuple[list[str], str]] = field(default_factory=list)
    interval: float = 0.0
    due: float | None = None


def _type(name: str) -> str:
    return next((kind for kind, starts in _TYPES.items() if name.startswith(starts)), "NOT_FOUND")


class UrEmulator(ControllerEmulator):
    """It has PolyScope 5, unless the fault `polyscope_x` is in force."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **ControllerEmulator.faults_known,
        "protective_stop": "It stops, as after a collision. It can be unlocked VALUE s later (5).",
        "safeguard": "Its program pauses, and resumes when this ends.",
        "estop": "Its emergency stop is pressed.",
        "local": "Its pendant is in local control.",
        "slider": "Its speed slider reads VALUE (default 0.5).",
        "polyscope_x": "It has PolyScope X 10.VALUE (default 12): a Robot API, and no dashboard.",
        "pendant": "The arm is started from the pendant.",
    }
    period = 0.002

    @property
    def ports(self) -> tuple[int, ...]:
        return _ROBOT_API if "polyscope_x" in self.faults else _DASHBOARD, _SCRIPTS, _RTDE

    def open(self) -> dict[str, Any]:
        sensor = self.part("force_torque")
        self._gauges = Gauges(self.world, sensor, 1000, 100) if sensor else None
        self._inputs: dict[str, float] = {}
        self._outputs: dict[str, Any] = {}
        self._is_locked = False
        self._kicked = 0.0
        self._progress = 0
        self._lock_time = _LOCKED
        self._unlockable_at = 0.0
        self._is_powered = True
        self._end_program()
        return super().open() | {"api_port": _ROBOT_API}

    def receive(self, client: Client) -> None:
        if client.port == _RTDE:
            client.state = client.state or _Recipes()
            for package in client.messages(3, lambda data: int.from_bytes(data[:2], "big")):
                kind = chr(package[2])
                reply = self._answer(client.state, kind, package[3:])
                if reply is not None:
                    client.send(_package(kind, reply))
        elif client.port == _SCRIPTS:
            if client.unread.rstrip().endswith(b"\nend"):  # the only line that is not indented
                client.unread = b""
                if "local" not in self.faults and self._safety == _NORMAL and self._is_powered:
                    self._end_program()
                    self._starts_at = self.seconds + _COMPILING
        elif client.port == _ROBOT_API:
            self._serve_api(client)
        else:
            if not client.state:
                client.state = True
                client.send(b"Connected: Universal Robots Dashboard Server\n")
            *lines, client.unread = client.unread.split(b"\n")
            for line in lines:
                client.send(f"{self._dashboard(line.decode().strip())}\n".encode())

    def cycle(self) -> None:
        self._lock_time = self.faults.value("protective_stop", self._lock_time)
        is_abandoned = self._runtime == _PLAYING and self.seconds > self._kicked + self._timeout
        if self.faults.take("protective_stop") or is_abandoned:
            self._lock()
        if self.faults.take("pendant"):
            self._is_powered = True
        safety = self._safety
        if safety in (_PROTECTIVE, _EMERGENCY):
            self._end_program()
        runtime = self._runtime
        if runtime == _PLAYING:
            self._run_script()
        else:
            self.motors.halt()
            self._kicked = self.seconds
        joints = self.motors.joints
        position = joints.position.tolist()
        wrench = np.zeros(6)
        if self._gauges:
            wrench = (self._gauges.measure()[0].reshape(2, 3) @ _flange(position).T).ravel()
        is_slowed = "slider" in self.faults
        mode = _IDLE if safety == _EMERGENCY else _RUNNING
        self._outputs = {
            "timestamp": [self.seconds],
            "actual_q": position,
            "actual_qd": joints.velocity.tolist(),
            "target_q": self.motors.setpoint.tolist(),
            "actual_TCP_force": wrench.tolist(),
            "joint_temperatures": [30.0] * 6,
            "robot_mode": [mode if self._is_powered else _POWER_OFF],
            "actual_robot_voltage": [48.0 if self._is_powered else 0.0],
            "safety_mode": [safety],
            "safety_status_bits": [_SAFETY_BITS[safety]],
            "runtime_state": [runtime],
            "robot_status_bits": [3 if runtime == _PLAYING else 1],
            "target_speed_fraction": [self.faults.value("slider", 0.5) if is_slowed else 1.0],
            "output_int_register_0": [self._progress],
        }

    def publish(self) -> None:
        for client in self.clients_on(_RTDE):
            recipes = client.state
            if recipes.due is not None and (self.seconds >= recipes.due or "freeze" in self.faults):
                recipes.due = self.seconds + recipes.interval - self.period / 2
                values = (v for name in recipes.outputs for v in self._outputs.get(name, [0]))
                data = struct.pack(f">B{recipes.layout}", 1, *values)
                client.send(
                    self.apply_faults(client.port, _package("U", data), _package("?", data[::-1]))
                )

    @property
    def _safety(self) -> int:
        if "estop" in self.faults:
            return _EMERGENCY
        if self._is_locked:
            return _PROTECTIVE
        return _SAFEGUARD if "safeguard" in self.faults else _NORMAL

    @property
    def _runtime(self) -> int:
        if self.seconds < self._starts_at:
            return _STOPPED
        return _PAUSED if self._safety == _SAFEGUARD else _PLAYING

    def _lock(self) -> None:
        self._is_locked = True
        self._unlockable_at = self.seconds + self._lock_time

    def _end_program(self) -> None:
        self._starts_at = math.inf
        self._timeout = math.inf
        self._kicked = 0.0
        self._progress = 0

    def _run_script(self) -> None:
        command = self._inputs.get("input_int_register_0", _NOTHING)
        numbers = [self._inputs.get(f"input_double_register_{index}", 0.0) for index in range(10)]
        self._progress = _READY if command in (_NOTHING, _SERVO_J) else _DONE
        if command == _SERVO_J and not 0.03 <= numbers[9] <= 0.2:  # the lookahead
            self._end_program()
        elif command == _SERVO_J and max(map(abs, numbers[:6])) > math.tau:
            self._lock()
        elif command == _SERVO_J:
            self.motors.goal = np.array(numbers[:6])
            self.motors.lag = numbers[9]
        elif command == _SERVO_STOP:
            self.motors.halt()
        elif command == _SET_WATCHDOG and numbers[0] > 0:
            self._timeout = 1 / numbers[0]
        elif command == _END:
            self._end_program()

    def _answer(self, recipes: _Recipes, kind: str, body: bytes) -> bytes | None:
        if kind == "U":
            names, layout = recipes.inputs[body[0] - 1]
            values = body[1:].ljust(struct.calcsize(layout), b"\0")
            self._inputs |= zip(names, struct.unpack_from(layout, values), strict=True)
            self._kicked = self.seconds
            return None
        if kind in "OI":
            listed = body[8:] if kind == "O" else body  # an output recipe begins with its rate
            names = listed.decode().strip(",").split(",")
            types = [_type(name) for name in names]
            layout = "".join(_FORMATS.get(each, "i") for each in types)
            if kind == "O":
                recipes.outputs = names
                recipes.layout = layout
                recipes.interval = 1 / max(struct.unpack_from(">d", body)[0], 1)
            else:
                recipes.inputs.append((names, f">{layout}"))
            return bytes([1 if kind == "O" else len(recipes.inputs)]) + ",".join(types).encode()
        if kind in "SP":
            recipes.due = 0.0 if kind == "S" else None
        is_x = "polyscope_x" in self.faults
        version = (10, round(self.faults.value("polyscope_x", 12)) % 100) if is_x else (5, 11)
        return struct.pack(">4I", *version, 0, 1) if kind == "v" else b"\x01"

    def _supervise(self, action: str) -> bool:
        """Whether it was done. In local control, nothing is."""
        is_early = action == "unlock" and self.seconds < self._unlockable_at
        if is_early or "local" in self.faults:
            return False
        if action == "unlock":
            self._is_locked = False
        else:
            if action == "power off":
                self._is_powered = False
            self._end_program()
        return True

    def _dashboard(self, request: str) -> str:
        if request == "stop":
            return "Stopped" if self._supervise("stop") else "Failed to execute: stop"
        if request == "power off":
            return "Powering off" if self._supervise("power off") else "Failed to execute"
        if request == "unlock protective stop":
            refusal = "Cannot unlock protective stop until 5s after occurrence."
            return "Protective stop releasing" if self._supervise("unlock") else refusal
        return {
            "PolyscopeVersion": "URSoftware 5.11.0.1 (emulated)",
            "get serial number": "20215500000",
            "get robot model": "UR5",
            "is in remote control": "false" if "local" in self.faults else "true",
        }.get(request, f"could not understand: '{request}'")

    def _serve_api(self, client: Client) -> None:
        head, is_whole, body = client.unread.partition(b"\r\n\r\n")
        if not is_whole or (head.startswith(b"PUT") and not body.endswith(b"}")):
            return
        client.unread = b""
        method, path = head.decode().split()[:2]
        request = method, path.removeprefix("/universal-robots/robot-api")
        action = {
            ("PUT", "/program/v1/state", "stop"): "stop",
            ("PUT", "/robotstate/v1/state", "UNLOCK_PROTECTIVE_STOP"): "unlock",
            ("PUT", "/robotstate/v1/state", "POWER_OFF"): "power off",
        }.get((*request, json.loads(body or "{}").get("action")))
        status = "404 Not Found"
        answer = "{}"
        if request == ("GET", "/system/v1/controlmode"):
            status = "200 OK"
            answer = json.dumps({"mode": "LOCAL" if "local" in self.faults else "REMOTE"})
        elif action:
            status = "200 OK" if self._supervise(action) else "403 Forbidden"
        client.send(f"HTTP/1.1 {status}\r\nContent-Length: {len(answer)}\r\n\r\n{answer}".encode())


def _flange(q: list[float]) -> np.ndarray:
    """The flange's axes in the base, by the twists of UR's table: 90°, 0, 0, 90°, -90° and 0."""
    quarter = math.pi / 2
    arm = np.empty(4)
    wrist = np.empty(4)
    whole = np.empty(4)
    matrix = np.empty(9)
    mujoco.mju_euler2Quat(arm, [q[0], quarter, q[1] + q[2] + q[3]], "zxz")
    mujoco.mju_euler2Quat(wrist, [0, -q[4], q[5]], "xyz")  # between its twists, joint 5 is about -y
    mujoco.mju_mulQuat(whole, arm, wrist)
    mujoco.mju_quat2Mat(matrix, whole)
    return matrix.reshape(3, 3)


def _package(kind: str, body: bytes) -> bytes:
    return struct.pack(">HB", 3 + len(body), ord(kind)) + body

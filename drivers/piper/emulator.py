"""A Piper's controller: its feedback frames, its joint moves, its stops and its reset."""

import math
import struct
from typing import Any, ClassVar

import numpy as np

from robot_io.hal import clock
from robot_io_drivers.common.can_emulator import CanEmulator
from robot_io_drivers.common.gravity import Gravity

_PERIOD = clock.SECOND // 200
_SLOW = 5  # the drives' states come in one cycle out of this many
_TOP_SPEED = 3.0  # rad/s
_PER_AMPERE = np.repeat([1.18125, 0.95844], 3)  # N m
_GRIP_PER_TORQUE = 10.0  # N for each N m
_DAMPING = np.repeat([8.0, 0.5], 3)
_RANGES = np.array([(-150, 150), (0, 180), (-170, 0), (-100, 100), (-70, 70), (-120, 120)]) * 1000
_PAST_ITS_LIMITS = 4
_PAIR = struct.Struct(">2i")


class PiperEmulator(CanEmulator):
    """Until it is first enabled, the arm stays where it is, as if propped up."""

    faults_known: ClassVar = {
        **CanEmulator.faults_known,
        "freeze": "Frame VALUE (default 678: joints 3 and 4) is no longer sent; the rest go on.",
        "collision": "Joint VALUE (default 2) trips its collision protection.",
        "status": "The controller stops with status VALUE (default 1: its emergency stop).",
        "power": "The drives lose their power, as after a brown-out.",
        "firmware": "It has firmware 1.8-VALUE, and not 1.8-2. From 3 on, its efforts are whole.",
        "no_stroke": "The gripper's stroke has not been set, so it reads zero and does not move.",
    }

    def open(self) -> dict[str, Any]:
        names = {device.kind: device.joints for device in self.devices}
        self._arm = self.world.joints(names["arm"])
        self._fingers = self.world.joints(names["gripper"]) if "gripper" in names else None
        self._gravity = Gravity(self.world.model(), names["arm"])
        self._goal = np.zeros(6)
        self._path = self._arm.position
        self._refused = np.zeros(3, bool)
        self._enabled = np.zeros(6, bool)
        self._tripped = np.zeros(6, bool)
        self._mode = 0
        self._move = 0
        self._status = 0
        self._speed = 0
        self._cycles = 0
        self._propped = True
        self._gripping = False
        self._last = clock.now()
        self._next = self._last
        return super().open()

    def receive(self, frames: list[tuple[int, bytes]], now: int) -> int:
        for identifier, data in frames:
            self._handle_frame(identifier, data)
        if now >= self._next:
            self._next = max(self._next + _PERIOD, now)
            self._apply_faults()
            self._servo((now - self._last) / clock.SECOND)
            self._last = now
            for identifier, data in self._feedback().items():
                if "freeze" not in self.faults or identifier != self.faults.value("freeze", 0x2A6):
                    self.send(identifier, data)
        return self._next

    def _handle_frame(self, identifier: int, data: bytes) -> None:
        if 0x155 <= identifier <= 0x157:
            first = 2 * (identifier - 0x155)
            asked = _PAIR.unpack(data)
            lower, upper = _RANGES[first : first + 2].T
            is_refused = ((asked < lower) | (asked > upper)).any()
            self._refused[first // 2] = is_refused
            if not is_refused:
                self._goal[first : first + 2] = np.radians(asked) / 1e3
        elif identifier == 0x4AF:
            about = f"H-V1.2-1 emulated  S-V1.8-{self._revision}".encode().ljust(40, b"\0")
            for start in range(0, len(about), 8):
                self.send(0x4AF, about[start : start + 8])
        elif identifier == 0x477 and data[0] == 4:
            stroke = 0 if "no_stroke" in self.faults else 70
            self.send(0x47E, struct.pack("3B5x", 100, stroke, 1))
        elif identifier == 0x151 and self._mode <= 1:
            self._mode, self._move, self._speed = data[:3]
        elif identifier == 0x471:
            self._enabled[slice(None) if data[0] >= 7 else data[0] - 1] = data[1] == 2
            self._propped = False
        elif identifier == 0x150 and data[0] == 1:
            self._status = 1
        elif identifier == 0x150 and data[0] == 2:
            self._enabled[:] = False
            self._tripped[:] = False
            self._propped = False
            self._mode = 0
            self._status = 0
        elif identifier == 0x475 and data[5] == 0xAE:
            self._tripped[:] = False
        elif identifier == 0x159 and self._fingers and "no_stroke" not in self.faults:
            opening, torque, code = struct.unpack(">iHBx", data)
            self._gripping = bool(code & 1)
            self._fingers.drive(
                kp=self._fingers.kp if self._gripping else 0.0,
                kd=self._fingers.kd,
                position=opening / 2e6,
                most_effort=torque / 1e3 * _GRIP_PER_TORQUE,
            )

    @property
    def _revision(self) -> int:
        return round(self.faults.value("firmware", 2)) % 10

    def _apply_faults(self) -> None:
        joint = self.faults.value("collision", 2)
        status = self.faults.value("status", 1)
        if self.faults.take("collision"):
            self._tripped[(round(joint) - 1) % 6] = True
        if self.faults.take("status"):
            self._status = round(status) % 256
        if self.faults.take("power"):
            self._enabled[:] = False

    def _servo(self, elapsed: float) -> None:
        position = self._arm.position
        is_stopped = self._status == 1
        stiff = self._enabled & (not is_stopped)
        step = np.zeros(6)
        if (self._mode, self._move, self._status) == (1, 1, 0) and not self._tripped.any():
            max_step = _TOP_SPEED * self._speed / 100 * elapsed
            step = np.clip(self._goal - self._path, -max_step, max_step)
        self._path = np.where(stiff, self._path + step, position)
        if not self._propped:
            self._arm.drive(
                kp=np.where(stiff, self._arm.kp, 0),
                kd=np.where(stiff, self._arm.kd, np.where(self._enabled, _DAMPING, 0)),
                position=self._path,
                effort=np.where(stiff, self._gravity.at(position), 0),  # as its integrators settle
            )

    def _feedback(self) -> dict[int, bytes]:
        position = self._arm.position
        angles = [round(math.degrees(angle) * 1e3) for angle in position]
        status = self._status
        if not status and self._refused.any():
            status = _PAST_ITS_LIMITS
        frames = {0x2A1: bytes([self._mode, status, self._move, 0, 0, 0, 0, 0])}
        frames |= {0x2A5 + i: _PAIR.pack(*angles[2 * i : 2 * i + 2]) for i in range(3)}
        if self._fingers:
            opening = 0.0 if "no_stroke" in self.faults else self._fingers.position[0]
            effort = self._fingers.effort[0] / _GRIP_PER_TORQUE
            code = 0xC0 if self._gripping else 0x80
            frames[0x2A8] = struct.pack(">ihBx", round(opening * 2e6), round(effort * 1e3), code)
        current = self._arm.effort / _PER_AMPERE
        if self._revision <= 2:
            current[:3] /= 4
        motors = np.column_stack([self._arm.velocity, current, position])
        for index, motor in enumerate((motors * 1e3).clip(-32768, 32767).astype(int).tolist()):
            frames[0x251 + index] = struct.pack(">hhi", *motor)
        if self._cycles % _SLOW == 0:
            codes = np.where(self._enabled, 0x40, 0) | np.where(self._tripped, 0x10, 0)
            for index, code in enumerate(codes.tolist()):
                frames[0x261 + index] = struct.pack(">HhbBH", 240, 38, 32, code, 0)
        self._cycles += 1
        return frames

"""A G1 in debug mode, on loopback, in a DDS domain of its own."""

import contextlib
import random
import socket
import struct
from functools import partial
from typing import Any, ClassVar

import numpy as np

from robot_io.emulation import Emulator
from robot_io.hal import DeviceError, InputError, clock, require

_DOMAINS = range(215, 232)  # their ports are above the kernel's own range, and ROS's usual ones
_MACHINE = 5  # the model with 29 motors
_PERIOD = clock.SECOND // 500
_COMMANDS = "rt/lowcmd"
_STATES = "rt/lowstate"
_CHORDS = {"stand": ("L2", "up"), "start": ("R1", "X"), "damp": ("L2", "B")}
_KEY_BITS = {"R1": 0x1, "L2": 0x20, "B": 0x200, "X": 0x400, "up": 0x1000}
_STICKS = {"forward": (20, 1), "left": (4, -1), "turn": (8, -1)}
"""Where each float is in the remote's 40 bytes, and its sign. Right is positive there."""
_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow")
_WRIST = ("wrist_roll", "wrist_pitch", "wrist_yaw")
_CHAINS = (
    (0, "left", _LEG),
    (6, "right", _LEG),
    (12, "waist", ("yaw", "roll", "pitch")),
    (15, "left", _ARM + _WRIST),
    (22, "right", _ARM + _WRIST),
)
_SLOT_OF = {
    f"{side}_{part}_joint": slot
    for first, side, parts in _CHAINS
    for slot, part in enumerate(parts, first)
}
_CELSIUS = (35, 45)
_VOLTS = 51.5
_NOISE = 1e-4


class UnitreeEmulator(Emulator):
    """Keeps its last command for ever, which is the worst that a real G1 might do."""

    faults_known: ClassVar = {
        **Emulator.faults_known,
        "freeze": "It repeats its last state, with the same tick.",
        "builtin": "Its built-in controller is commanding.",
        "motor": "The first joint's motor reports the error code VALUE (default 1).",
        **{name: f"The remote's {' + '.join(keys)} are held." for name, keys in _CHORDS.items()},
        **{name: f"The remote's {name} stick is at VALUE (-1 to 1)." for name in _STICKS},
    }

    def open(self) -> dict[str, Any]:
        try:
            require("cyclonedds", "cyclonedds", "The unitree driver")
        except InputError as error:
            raise DeviceError(str(error)) from None
        from robot_io_drivers.unitree import emulated_messages
        from robot_io_drivers.unitree.link import Link

        self._domain = self._claim_domain()
        self._connect = partial(Link, "lo", self._domain, emulated_messages.declared_types())
        self._messages = emulated_messages.Messages()
        names = next(device.joints for device in self.devices if device.kind == "legs")
        self._joints = self.world.joints(names)
        self._slots = np.array([_SLOT_OF[name] for name in names])
        by_kind = {device.kind: device for device in self.devices}
        self._legs = by_kind["legs"]
        self._imu = by_kind.get("imu")
        self._motors = np.zeros((emulated_messages.SLOTS, 7))
        self._motors[: len(_SLOT_OF), 3:6] = *_CELSIUS, _VOLTS
        self._state = b""
        self._random = random.Random(0)
        self._noise = np.random.default_rng(0)
        self._link: Any = None
        self._due = 0
        self._sent = 0
        self._plug()
        return {"interface": "lo", "domain": self._domain}

    def step(self) -> None:
        self._due = max(self._due + _PERIOD, clock.now())
        clock.sleep((self._due - clock.now()) / clock.SECOND)
        if "unplug" in self.faults:
            self._unplug()
            return
        self._plug()
        data = self._link.take(_COMMANDS)
        if "silence" in self.faults:
            return
        if "builtin" in self.faults:
            self._link.send(_COMMANDS, self._messages.limp_command(_MACHINE))
        if "freeze" not in self.faults:
            self._handle_command(self._messages.read_command(data) if data else None)
            self._measure()
        self._publish()

    def close(self) -> None:
        self._unplug()
        self._claim.close()

    def _claim_domain(self) -> int:
        self._claim = socket.socket(socket.AF_UNIX)
        for domain in _DOMAINS:
            with contextlib.suppress(OSError):
                self._claim.bind(f"\0robot_io.unitree.{domain}")
                return domain
        raise DeviceError(f"{len(_DOMAINS)} emulated G1s are running already. End one")

    def _plug(self) -> None:
        if self._link is None:
            self._link = self._connect()
            self._link.advertise(_STATES)
            self._link.advertise(_COMMANDS)

    def _unplug(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def _handle_command(self, command: Any) -> None:
        if command is None or (command.machine, command.ankle_mode) != (_MACHINE, 0):
            return
        mode, position, velocity, effort, kp, kd = command.motors[self._slots].T
        is_on = mode == 1
        self._joints.drive(
            kp=np.where(is_on, kp, 0),
            kd=np.where(is_on, kd, 0),
            position=position,
            velocity=velocity,
            effort=np.where(is_on, effort, 0),
        )

    def _measure(self) -> None:
        joints: Any = self.world.read(self._legs)
        motion = joints.position, joints.velocity, joints.effort
        self._motors[self._slots, :3] = np.transpose(motion)
        code = round(self.faults.value("motor", 1)) % 2**32 if "motor" in self.faults else 0
        self._motors[self._slots[0], 6] = code
        imu = [0.0] * 10
        if self._imu:
            truth: Any = self.world.read(self._imu)
            x, y, z, w = truth.orientation
            gyroscope = truth.angular_velocity + self._noise.normal(0, _NOISE, 3)
            imu = [w, x, y, z, *gyroscope, *truth.linear_acceleration]
        milliseconds = clock.now() // 1_000_000 % 2**32  # its own: the world may step more slowly
        motors = self._motors.tolist()
        self._state = self._messages.state(_MACHINE, milliseconds, imu, motors, self._remote())

    def _remote(self) -> bytes:
        remote = bytearray(40)
        held = {key for name, keys in _CHORDS.items() if name in self.faults for key in keys}
        struct.pack_into("<H", remote, 2, sum(_KEY_BITS[key] for key in held))
        for name, (place, sign) in _STICKS.items():
            if name in self.faults:
                deflection = min(max(self.faults.value(name, 1), -1), 1)
                struct.pack_into("<f", remote, place, sign * deflection)
        return bytes(remote)

    def _publish(self) -> None:
        self._sent += 1
        data = bytearray(self._state)
        if data and self.faults.strikes("garbage", self._sent, 1):
            angle = 79 + 56 * self._random.randrange(len(_SLOT_OF))  # only the CRC can tell
            data[angle] ^= self._random.randrange(1, 256)
        if data and not self.faults.strikes("drop", self._sent, 200):
            self._link.send(_STATES, bytes(data))

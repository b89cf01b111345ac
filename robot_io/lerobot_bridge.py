"""The station's side of the LeRobot plugin, which starts it as `robot-io policy bridge`.

LeRobot's Python needs none of our packages. It holds the other end of this process's standard
input, so nothing listens. Requests are `observe`, `command` and `commanded`.
"""

import contextlib
import os
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.api import Robot
from robot_io.errors import InputError, StationError
from robot_io.files.yaml_file import Document
from robot_io.geometry.vector import Vector
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.policy_runner.observation_reader import CommandedJoints
from robot_io.policy.array_pipe import ArrayPipe
from robot_io.policy.binding import Binding, Needs, Scaling
from robot_io.runtime.planning import releases
from robot_io.runtime.sessions import Attached, Session
from robot_io.transport import streams

LONGEST_SILENCE = 0.5
"""Seconds without a request, after which LeRobot is taken to have paused or hung."""


class Bridge:
    """A station as LeRobot sees a robot: one row of joint positions, and images by camera."""

    def __init__(self, session: Session, units: str) -> None:
        station = session.plan.station
        self._actuated = list(station.actuated)
        if not self._actuated:
            raise InputError(f"the station {station.name} has nothing to command.")
        self._commands = {
            device.name: CommandedJoints(
                session.bus.subscriber(streams.measured_by(device)[0], depth=2),
                session.bus.subscriber(streams.sent(device), depth=2),
            )
            for device in self._actuated
        }
        self.robot = Robot(session)
        self._cameras = {n: d.size for n, d in station.devices.items() if d.kind == "camera"}
        self._joints = [joint for device in self._actuated for joint in device.joints]
        self._lower = np.concatenate([device.limits.lower for device in self._actuated])
        self._upper = np.concatenate([device.limits.upper for device in self._actuated])
        self._units = units
        self._scaling = Scaling(np.zeros(len(self._joints)), np.ones(len(self._joints)))
        if units != "si":
            binding = Binding(Needs(station, units, "fingers"), Document(Path("robot")), ())
            parts: list[Any] = [
                binding.units(device, np.arange(len(device.joints)), absolute=True)
                for device in self._actuated
            ]
            offset = np.concatenate([part.offset for part in parts])
            self._scaling = Scaling(offset, np.concatenate([part.scale for part in parts]))
        self._lacks_stage = bool(releases.real_movers(station)) and not station.stage.name
        self._unreleased: set[str] = set()

    def describe(self) -> dict[str, Any]:
        shapes = {f"camera/{n}": (height, width, 3) for n, (width, height) in self._cameras.items()}
        return {"joints": self._joints, **shapes}

    def serve(self, pipe: ArrayPipe) -> None:
        """Answers until the plugin closes its end."""
        with contextlib.suppress(EOFError, ConnectionError):
            pipe.send(self.describe())
            while True:
                if not pipe.poll(LONGEST_SILENCE):
                    self._brake()
                request = pipe.receive()
                try:
                    reply = self.answer(request)
                except (InputError, StationError) as error:
                    reply = {"error": str(error)}
                pipe.send(reply)

    def answer(self, request: Mapping[str, np.ndarray]) -> dict[str, Any]:
        kind = str(request["request"])
        if kind == "observe":
            return self._observe([str(name) for name in request["cameras"]])
        if kind == "command":
            return self._command(request["position"], bool(request["takeover"]))
        if kind == "commanded":
            return self._commanded()
        raise InputError(f'the request "{kind}" is not known. Update robot_io or its plugin.')

    def close(self) -> None:
        self._brake()
        self.robot.close()

    def _brake(self) -> None:
        """The robot stops where it is, and does not go on to its last goal."""
        while self._unreleased:
            with contextlib.suppress(StationError):  # it is stopped, or another source has it
                self.robot.release(self._unreleased.pop())

    def _observe(self, cameras: list[str]) -> dict[str, Any]:
        frame = self._fresh(cameras)
        position = np.concatenate([frame[device.name].position for device in self._actuated])
        images = {f"camera/{name}": frame[name].image for name in cameras}
        return {"position": self._scaling.apply(position), **images}

    def _command(self, values: Vector, takeover: bool) -> dict[str, Any]:
        """Each position is a goal, so LeRobot's pauses between episodes cause no fallback."""
        if self._lacks_stage:
            raise StationError(
                "LeRobot may be running a policy that has not been tried on this hardware. Launch "
                "the station with stage:=constrained, or with stage:=full for its own limits."
            )
        position = self._scaling.undo(values)
        slack = (self._upper - self._lower) / 2
        is_near = (position >= self._lower - slack) & (position <= self._upper + slack)
        if not is_near.all():  # clamped, degrees that are taken for radians would swing the arm
            index = int(is_near.argmin())
            raise StationError(
                f"{values[index]:g} is far outside the range of {self._joints[index]}, in the "
                f"units `{self._units}`. If the actions have other units, set --robot.units."
            )
        position = np.clip(position, self._lower, self._upper)
        first = 0
        for device in self._actuated:
            own = position[first : first + len(device.joints)]
            first += len(device.joints)
            self.robot.command(device.name, position=own, takeover=takeover)
            self._unreleased.add(device.name)
        return {"position": self._scaling.apply(position)}

    def _commanded(self) -> dict[str, Any]:
        """The position that each device was last sent, by whoever drives it."""
        frame = self._fresh([])
        positions = []
        for name, joints in self._commands.items():
            held = joints.held()
            positions.append(frame[name].position if held is None else held)
        return {"position": self._scaling.apply(np.concatenate(positions))}

    def _fresh(self, cameras: list[str]) -> dict[str, Any]:
        frame = self.robot.observe()
        for name in (*self._commands, *cameras):
            if name not in frame or frame[name].stale:
                raise StationError(f"{name} has no fresh data. Is the station still running?")
        return frame


def serve_plugin(namespace: str | None, units: str) -> None:
    """Serves the plugin that holds the other end of standard input."""
    # These reach LeRobot too. It may still command, and when it ends, this must be there to brake.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    pipe = ArrayPipe(os.dup(0))
    try:
        bridge = Bridge(Attached(RunFolder.find_one(namespace)), units)
    except (InputError, StationError) as error:
        pipe.send({"error": str(error)})
        return
    with contextlib.closing(bridge):
        bridge.serve(pipe)

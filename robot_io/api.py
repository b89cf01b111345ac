"""The Python API."""

import atexit
import contextlib
import logging
import os
import sys
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from robot_io.errors import InputError, StationError, suggest
from robot_io.hal.device import Device
from robot_io.hal.status import GoalStatus, ToolPose
from robot_io.ipc import scene
from robot_io.ipc.episodes import act_on_episode, request_episode
from robot_io.ipc.relaxing import relax
from robot_io.ipc.run_folder import RunFolder
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.sessions import Attached, InLockstep, Session, Supervised
from robot_io.safety.health import stale_after
from robot_io.sync.aligner import Track
from robot_io.timing.clock import SECOND, nanoseconds
from robot_io.transport import streams

if TYPE_CHECKING:
    from robot_io.station.model.camera_poses import CameraPoses

_Values = ArrayLike | Mapping[str, float] | None
_GOAL_POLL_PERIOD = 0.02  # seconds


def start(station: str | os.PathLike, **arguments: object) -> "Robot":
    """Starts a station, given the launch arguments as keywords. Closing the result stops it."""
    from robot_io.runtime.planning.planner import make_plan

    plan = make_plan(parse_arguments({"station": station, **arguments}))
    for note in plan.station.notes:
        logging.getLogger("robot_io").warning(note)
    return Robot(InLockstep(plan) if plan.lockstep else Supervised(plan))


def connect(namespace: str | None = None) -> "Robot":
    """Joins a station that runs on this computer. Closing the result leaves it running."""
    return Robot(Attached(RunFolder.find_one(namespace)))


class Robot:
    """A running station, from `start` or `connect`. What it refuses raises StationError."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._operator = session.operator
        self._source = f"python-{os.getpid()}-{id(self) % 9973}" if session.real_time else "python"
        self._closed = False
        self._started_episode = False
        self._commanded: set[str] = set()
        """The devices that this program has commanded, and not released."""
        self._cameras: CameraPoses | None = None
        carriers: set[str] = set()
        if any(device.kind == "camera" for device in self.devices.values()):
            from robot_io.station.model import camera_poses  # it brings in MuJoCo

            self._cameras = camera_poses.CameraPoses(session.plan.station.model(), self.devices)
            carriers = carriers.union(*self._cameras.movers.values())
        self._inputs = {}
        for name, device in self.devices.items():
            # A camera's pose needs the joints as they were when its image was captured.
            depth, keep = (None, SECOND) if name in carriers else (2, 0)
            self._inputs[name] = [
                (session.bus.subscriber(stream, depth=depth), Track(stale_after(device), keep=keep))
                for stream in streams.measured_by(device)
            ]
        self._tool_poses: dict[str, ToolPose] = {}
        self._tools = {
            name: session.bus.subscriber(streams.tool_pose(device), depth=2)
            for name, device in self.devices.items()
            if device.kind == "arm"
        }
        atexit.register(self._close_at_exit)
        try:
            session.begin(self._has_data)
        except BaseException:
            self.close()
            raise

    @property
    def devices(self) -> dict[str, Device]:
        """Each device's kind, joints, limits and home."""
        return dict(self._session.plan.station.devices)

    @property
    def time(self) -> float:
        """The station's clock, in seconds."""
        return self._operator.now() / SECOND

    def observe(self) -> dict[str, SimpleNamespace]:
        """Each device's newest sample, with `stamp` and `age` in seconds, and `stale`.

        An arm also has its `tool_position` and `tool_orientation` (xyzw), in the world.
        A camera has its `intrinsics` (fx, fy, cx, cy), and the `position` and `orientation` of its
        optical frame when the image was captured. Each of those is None if it is not known.
        The arrays are the caller's own. A device that has sent nothing yet is left out.
        """
        self._has_data()
        now = self._operator.now()
        frame = {}
        for name, inputs in self._inputs.items():
            fields: dict[str, Any] = {}
            for _, track in reversed(inputs):  # the main stream's stamp is the one that stays
                if newest := track.newest(now):
                    sample = newest.value
                    fields |= {
                        field: _own(getattr(sample, field)) for field in sample.__struct_fields__
                    }
                    fields |= {
                        "stamp": sample.stamp / SECOND,
                        "age": -newest.skew / SECOND,
                        "stale": newest.stale,
                    }
            if not fields:
                continue
            if pose := self._tool_poses.get(name):
                fields["tool_position"] = pose.position.copy()
                fields["tool_orientation"] = pose.orientation.copy()
            if "image" in fields:
                fields.setdefault("intrinsics", None)
                fields["position"], fields["orientation"] = self._camera_pose(name) or (None, None)
            frame[name] = SimpleNamespace(**fields)
        return frame

    def command(
        self,
        device: str,
        *,
        position: _Values = None,
        velocity: _Values = None,
        effort: _Values = None,
        kp: _Values = None,
        kd: _Values = None,
        period: float = 0.0,
        takeover: bool = False,
    ) -> None:
        """Each value is one number, one for each joint, or {joint: number}.

        A position alone is a goal: the device goes there and holds. Anything else is a stream,
        which must be repeated, or the station falls back; so is a position with a `period`, the
        seconds between commands. `takeover` takes the device from its owner.
        """
        joints = len(self._device(device, lambda d: d.actuated).joints)
        arrays = {"position": position, "velocity": velocity, "effort": effort, "kp": kp, "kd": kd}
        values = {name: _plain(name, given, joints) for name, given in arrays.items()}
        self._send(device, period=_seconds("period", period), takeover=bool(takeover), **values)

    def command_tool(
        self,
        arm: str,
        *,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        relative_to: str = "",
        frame: str = "world",
        compliant: bool = False,
        force: ArrayLike | None = None,
        period: float = 0.0,
        takeover: bool = False,
    ) -> None:
        """Moves the tool in a straight line to a position and an orientation (xyzw) in the world.

        With `relative_to` "target" or "measured", they are a step from that pose of the tool, along
        the axes of `frame`: "world" or "tool". `compliant` gives way to what the F/T sensor feels,
        and `force` also presses with that many newtons; both make it a stream, as `period` does.
        """
        self._device(arm, lambda d: d.kind == "arm")
        arrays = {"position": position, "orientation": orientation, "force": force}
        tool = {name: _plain(name, given, 1) for name, given in arrays.items()}
        for name, given in tool.items():
            if isinstance(given, dict):
                raise InputError(f"{name}: give a list of numbers.")
        tool |= {"relative_to": str(relative_to), "frame": str(frame), "compliant": bool(compliant)}
        self._send(arm, tool=tool, period=_seconds("period", period), takeover=bool(takeover))

    def wait(self, device: str, timeout: float = 60.0) -> None:
        """Returns once the device is at rest at its goal, or a gripper has closed on something.

        Otherwise it raises StationError: if the goal is missed, with by how much; if a stop or
        another source ends it; or after `timeout` seconds, while the device goes on trying.
        """
        self._device(device, lambda d: d.actuated)
        deadline = self.time + _seconds("timeout", timeout)
        while (goal := self._goal_of(device)) and goal.state == "underway":
            if self.time >= deadline:
                raise StationError(f"{device} has not reached its goal within {timeout:g} s.")
            self.sleep(_GOAL_POLL_PERIOD)
        if goal and goal.state in ("missed", "cancelled"):
            raise StationError(goal.reason)

    def release(self, device: str) -> None:
        """Ends this program's stream or goal: the device brakes, holds, and is free for others."""
        self._device(device, lambda d: d.actuated)
        self._send(device, release=True)
        self._commanded.discard(device)

    def sleep(self, seconds: float) -> None:
        """In lockstep, time moves only while the program sleeps or waits."""
        self._session.sleep(nanoseconds(_seconds("sleep", seconds)))

    def status(self) -> dict[str, Any]:
        """What `robot-io status --json` prints: `state`, `reason`, `devices` and more."""
        return self._operator.status()

    def enable(self) -> None:
        self._operator.enable()

    def disable(self) -> None:
        self._operator.disable()

    def estop(self, reason: str = "A Python program asked for an e-stop.") -> None:
        self._operator.estop(str(reason))

    def reset(self) -> None:
        self._operator.reset()

    def relax(self, rest: bool = True) -> None:
        """Brings each arm to its rest pose, and then switches every device's torque off.

        With `rest=False` it lets go where it is, so an arm must be supported.
        """
        relax(self._operator, self.sleep, bool(rest))

    def start_policy(self) -> None:
        self._operator.start_policy()

    def stop_policy(self) -> None:
        self._operator.stop_policy()

    def tare(self, device: str) -> None:
        self._operator.tare(self._device(device, lambda d: d.kind == "force_torque").name)

    def place(
        self, name: str, *, position: ArrayLike | None = None, orientation: ArrayLike | None = None
    ) -> None:
        """In simulation, puts a loose object at rest at this position and orientation (xyzw).

        Both are in the world, and one that is left out stays as it is.
        """
        pose: Any = [_plain("position", position, 1), _plain("orientation", orientation, 1)]
        scene.place(self._operator, str(name), *pose)

    def reset_scene(self, seed: int | None = None) -> dict[str, float]:
        """In simulation, puts every object at a new start. The robot is not moved.

        The start is drawn from the ranges of the task file or the station, as a launch with this
        seed draws it. No seed means the next one. Returns the offsets that were drawn.
        """
        if seed is not None and not (isinstance(seed, Integral) and 0 <= seed < 2**63):
            raise InputError(f"seed: {seed!r} is not a whole number, zero or more.")
        return scene.reset_scene(self._operator, None if seed is None else int(seed))

    def start_episode(self, task: str = "") -> Path:
        """Returns its folder. It takes over the episode that began with the enable, if nothing
        has been commanded in that one yet."""
        self._started_episode = True
        return act_on_episode(self._operator, "start", task)

    def stop_episode(self, outcome: str = "", notes: str = "") -> Path:
        """`outcome` is success, failure or unknown. Returns the folder, once its bag is closed."""
        return act_on_episode(self._operator, "stop", outcome=outcome, notes=notes)

    def discard_episode(self) -> Path:
        """Moves the episode being recorded, or else the last one, aside. Returns where it is."""
        return act_on_episode(self._operator, "discard")

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            atexit.unregister(self._close_at_exit)
            self._inputs.clear()
            self._tools.clear()
            try:
                self._finish_episode()
            finally:
                self._session.close()

    def __enter__(self) -> "Robot":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _close_at_exit(self) -> None:
        if hasattr(sys, "last_value"):  # an exception has ended the program
            self._started_episode = False
        self.close()

    def _finish_episode(self) -> None:
        """A program that ends as planned has finished its episode. One that fails has not."""
        is_failing = sys.exc_info()[0] is not None
        if self._started_episode and self._session.ends_station and not is_failing:
            with contextlib.suppress(StationError):  # it was stopped already
                request_episode(self._operator, "stop", {})

    def _device(self, name: str, fits: Callable[[Device], bool]) -> Device:
        fitting = {device.name: device for device in self.devices.values() if fits(device)}
        if name not in fitting:
            raise InputError(
                f'there is no such device as "{name}" to do this with. {suggest(name, fitting)}'
            )
        return fitting[name]

    def _send(self, device: str, **values: object) -> None:
        request = {"action": "command", "device": device, "source": self._source, **values}
        self._operator.request(self._operator.devices[device], request)
        self._commanded.add(device)

    def _goal_of(self, device: str) -> GoalStatus | None:
        """None if there is nothing to wait for."""
        request = {"action": "goal", "device": device}
        reply = self._operator.request(self._operator.devices[device], request)
        goal = msgspec.convert(reply["goal"], GoalStatus | None)
        if goal is None and reply["owner"]:
            raise StationError(f"{device} has no goal: it follows a stream from {reply['owner']}.")
        if device in self._commanded:
            if goal is None:
                raise StationError(f"{device} has no goal: its last command was a stream.")
            if goal.source != self._source:
                raise StationError(f"{device} has since been given a goal by {goal.source}.")
        return goal

    def _camera_pose(self, camera: str) -> tuple[np.ndarray, np.ndarray] | None:
        if self._cameras is None:
            return None
        captured = self._inputs[camera][0][1].samples[-1].stamp
        positions = {}
        for name in self._cameras.movers.get(camera, ()):
            joints = self._inputs[name][0][1].at(captured)
            if joints and not joints.stale:
                positions[name] = joints.value.position
        return self._cameras.pose(camera, positions)

    def _has_data(self) -> bool:
        """Takes in what has arrived. Returns whether every device has sent something."""
        if self._closed:
            raise StationError("This robot has been closed.")
        pairs = [pair for inputs in self._inputs.values() for pair in inputs]
        for subscriber, track in pairs:
            for sample in subscriber.receive():
                track.add(sample)
        for name, subscriber in self._tools.items():
            if poses := subscriber.receive():
                self._tool_poses[name] = poses[-1]
        # A camera may have no calibration, which is its second stream.
        needed = (pair for inputs in self._inputs.values() for pair in inputs[:1] + inputs[2:])
        has_poses = self._tool_poses.keys() == self._tools.keys()
        return has_poses and all(track.samples for _, track in needed)


def _seconds(name: str, value: Any) -> float:
    is_number = isinstance(value, Real)
    if not (is_number and 0 <= value < 1e9):
        raise InputError(f"{name}: {value!r} is not a number of seconds, zero or more.")
    return float(value)


def _own(value: object) -> object:
    return value.copy() if isinstance(value, np.ndarray) else value


def _plain(name: str, values: _Values, joints: int) -> object:
    """The values as a request carries them. A single number stands for every joint."""
    if values is None:
        return None
    try:
        if isinstance(values, Mapping):
            return {str(joint): float(value) for joint, value in values.items()}
        array = np.asarray(values, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name}: give numbers, or {{joint: number}}.") from None
    if array.ndim == 0:
        return [float(array)] * joints
    return array.ravel().tolist()

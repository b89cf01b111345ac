"""The station's MuJoCo world, as the other processes see and push it."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from robot_io.emulation.layout import Layout
from robot_io.errors import DeviceError
from robot_io.geometry.quaternions import xyzw
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.driver import Connection
from robot_io.hal.samples import Imu, JointState, Joy, Pose, Sample, Wrench

if TYPE_CHECKING:
    import mujoco

_UNSEEN = 5e-5  # radians or metres; a scene that has moved less is not rendered again


class Joints:
    """Some of the world's joints, in SI units. Until driven, they are held at home."""

    def __init__(self, state: dict[str, np.ndarray], layout: Layout, names: Sequence[str]) -> None:
        servos = [layout.servos[name] for name in names]
        self._state = state
        self._index = np.array([servo.index for servo in servos], int)
        self._drive = list(state["drive"])
        self._qpos = np.array([servo.qpos for servo in servos], int)
        self._dofs = np.array([servo.dof for servo in servos], int)
        self.kp, self.kd = np.array([(servo.kp, servo.kd) for servo in servos]).T
        """The station's gains, or else the model's."""

    @property
    def position(self) -> Vector:
        return self._state["qpos"][self._qpos]

    @property
    def velocity(self) -> Vector:
        return self._state["qvel"][self._dofs]

    @property
    def effort(self) -> Vector:
        return self._state["effort"][self._dofs]

    def drive(
        self,
        *,
        kp: ArrayLike,
        kd: ArrayLike,
        position: ArrayLike = 0.0,
        velocity: ArrayLike = 0.0,
        effort: ArrayLike = 0.0,
        most_effort: ArrayLike = math.inf,
        damping: ArrayLike = math.nan,
    ) -> None:
        """Exerts kp (position - q) + kd (velocity - dq) + effort, until told otherwise.

        `damping` takes the place of the joint's own in the model, and `most_effort` does not
        bound it. A joint that is only damped counts as unpowered.
        """
        powered = np.logical_or(np.logical_or(kp, effort), np.multiply(kd, velocity))
        rows = (position, velocity, effort, most_effort, damping, kd, kp, powered)
        for row, values in zip(self._drive, rows, strict=True):
            row[self._index] = values

    @property
    def powered(self) -> np.ndarray:
        return self._state["drive"][-1, self._index] > 0

    @property
    def goal(self) -> Vector:
        """The position that each is pulled to, whatever its load. NaN if it is given none."""
        position, *_, kp, _ = self._state["drive"][:, self._index]
        return np.where(kp > 0, position, np.nan)

    def set_gears(self, *, friction: ArrayLike, armature: ArrayLike) -> None:
        """For an emulator that knows its motors better than the model does. The model's bound on
        their effort then goes too."""
        for row, values in zip(self._state["gears"], (friction, armature), strict=True):
            row[self._index] = values

    def hold(self, position: ArrayLike) -> None:
        """A hand takes the joints there, and keeps each there until it is powered."""
        self._state["hand"][self._index] = position

    def block(self, blocked: bool = True) -> None:
        """The joints can't move, whatever their motors do."""
        self._state["blocked"][self._index] = blocked

    @property
    def blocked(self) -> np.ndarray:
        return self._state["blocked"][self._index] > 0


class World:
    """The shared MuJoCo world, from which an emulator reads the truth and whose joints it
    drives."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._layout = Layout.load(folder)
        self._state = self._layout.map_state(folder)
        self._cameras: dict[str, tuple[Any, Any]] = {}
        self._last: dict[str, list[Sample]] = {}

    def joints(self, names: Sequence[str]) -> Joints:
        return Joints(self._state, self._layout, names)

    def wires(self) -> list[dict[str, dict[str, Any]]]:
        """For each emulated connection, the `hardware` keys of each device on it."""
        return [wire.options for wire in self._layout.wires.values()]

    def model(self) -> "mujoco.MjModel":
        import mujoco

        return mujoco.MjModel.from_binary_path(str(self._folder / "model.mjb"))

    def by_hand(self, device: Device) -> Vector:
        """To read or set: a leader's joint positions, an extra wrench on a force sensor, or an
        input's eight axes and then its eight buttons."""
        return self._state[f"hand/{device.name}"]

    def read(self, device: Device) -> Sample:
        """The truth, for any device but a camera."""
        if self._state["blew_up"][0]:
            raise DeviceError("the simulation blew up. Lower the gains or the model's timestep")
        stamp = self._stamp()

        def reading(name: str) -> Vector:
            start, size = self._layout.sensors[f"{device.frame}/{name}"]
            return self._state["sensors"][start : start + size].copy()

        if device.kind == "leader":
            return JointState(stamp=stamp, name=device.joints, position=self.by_hand(device).copy())
        if device.kind == "input":
            axes, buttons = np.split(self.by_hand(device).clip(-1, 1), 2)
            return Joy(stamp=stamp, axes=axes, buttons=tuple(int(b > 0) for b in buttons))
        if device.actuated:
            joints = self.joints(device.joints)
            return JointState(
                stamp=stamp,
                name=device.joints,
                position=joints.position,
                velocity=joints.velocity,
                effort=joints.effort,
            )
        if device.kind == "force_torque":  # MuJoCo gives what the arm exerts on the tool
            extra = self.by_hand(device)
            force = extra[:3] - reading("force")
            return Wrench(stamp=stamp, force=force, torque=extra[3:] - reading("torque"))
        if device.kind == "imu":
            return Imu(
                stamp=stamp,
                orientation=xyzw(reading("framequat")),
                angular_velocity=reading("gyro"),
                linear_acceleration=reading("accelerometer"),
            )
        return Pose(
            stamp=stamp,
            position=reading("framepos"),
            orientation=xyzw(reading("framequat")),
            linear_velocity=reading("velocimeter"),
            angular_velocity=reading("gyro"),
        )

    def render(
        self, camera: Device, emit: Callable[[str, Sample], None] | None = None
    ) -> list[Sample]:
        """CameraInfo, Depth if it has any, and Image. Given `emit`, they go there when ready."""
        import mujoco

        from robot_io.sim.cameras import Cameras

        if camera.name not in self._cameras:
            model = self.model()
            data = mujoco.MjData(model)
            mujoco.mj_resetDataKeyframe(model, data, 0)
            connection = Connection(
                devices=(camera,),
                options={},
                emit=emit or (lambda name, sample: None),
                model=self.model,
                lockstep=emit is None,
            )
            self._cameras[camera.name] = Cameras(model, [camera], connection), data
        cameras, data = self._cameras[camera.name]
        stamp = self._stamp()
        qpos = self._state["qpos"].copy()
        last = self._last.get(camera.name)
        if not last or np.abs(qpos - data.qpos).max(initial=0) > _UNSEEN:
            data.qpos = qpos
            last = cameras.capture(camera, data, stamp)
            self._last[camera.name] = last
        return [msgspec.structs.replace(sample, stamp=stamp) for sample in last]

    def unpin(self) -> None:
        """Sets a floating base free."""
        self._state["unpinned"][0] = 1

    def close(self) -> None:
        for cameras, _ in self._cameras.values():
            cameras.close()
        self._cameras.clear()

    def _stamp(self) -> int:
        return int(self._state["stamp"].view(np.int64)[0])

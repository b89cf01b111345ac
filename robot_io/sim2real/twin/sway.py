"""How a hanging robot's base moved, by its IMU. The limbs feel that, however the robot hangs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.signal import savgol_filter
from scipy.spatial.transform import Rotation

from robot_io.hal.device import Device
from robot_io.sim.stand import IMMOVABLE, floating_bases, make_immovable
from robot_io.sim2real.logs.delay import Signal
from robot_io.sim2real.logs.recordings import IMU_FIELDS, Recording

_PERIOD = 0.004  # seconds, as are the next two
_SMOOTHING = 0.04
_CATCH_UP = 0.05
_STILL = 0.02  # rad/s, as a root mean square


def base_imu(model: mujoco.MjModel, devices: Mapping[str, Device]) -> Device | None:
    """The IMU that is fixed to the floating base, if there is one base and it has one."""
    bases = model.jnt_bodyid[floating_bases(model, devices.values())].tolist()
    for device in devices.values():
        if device.kind == "imu" and bases == [
            model.body_weldid[model.site(device.frame).bodyid[0]]
        ]:
            return device
    return None


def mount_of(model: mujoco.MjModel, imu: Device) -> tuple[np.ndarray, Rotation]:
    """Its position and orientation in the frame of the base."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    site = data.site(imu.frame)
    base = data.body(model.body_rootid[model.site(imu.frame).bodyid[0]])
    to_base = base.xmat.reshape(3, 3).T
    return to_base @ (site.xpos - base.xpos), Rotation.from_matrix(
        to_base @ site.xmat.reshape(3, 3)
    )


def trunk_of(model: mujoco.MjModel, devices: Iterable[Device]) -> list[str]:
    """The joints that carry more than one limb, such as a humanoid's waist."""
    trunk = []
    for device in devices:
        if device.kind == "legs":
            dofs = {int(model.joint(joint).dofadr[0]): joint for joint in device.joints}
            parents = model.dof_parentid[list(dofs)].tolist()
            for dof in {parent for parent in parents if parents.count(parent) > 1}:
                while dof in dofs:
                    trunk.append(dofs[dof])
                    dof = model.dof_parentid[dof]
    return sorted(set(trunk))


@dataclass
class Sway:
    """Vectors are (times, 3), in the frame of the base."""

    base: int
    """Its free joint."""
    times: np.ndarray
    turning: np.ndarray
    """The angular velocity."""
    gravity: np.ndarray
    """As it is felt at the base's origin: less that point's acceleration."""
    trunk: dict[str, Signal]
    """The positions of the trunk's joints, if the base swung. Straps on the shoulders load those
    with a force that nothing measures, so they can be neither fitted nor simulated."""

    @classmethod
    def of(
        cls, recording: Recording, model: mujoco.MjModel, devices: Mapping[str, Device]
    ) -> "Sway | None":
        """None if no IMU on the base was recorded."""
        imu = base_imu(model, devices)
        fields = recording.sensors.get(imu.name, {}) if imu else {}
        times = np.arange(*recording.span, _PERIOD)
        width = round(_SMOOTHING / _PERIOD) + 1
        if imu is None or not fields.keys() >= set(IMU_FIELDS) or len(times) < width:
            return None

        def smooth(signal: Signal) -> np.ndarray:
            return savgol_filter(columns_at(times, *signal), width, 3, axis=0)

        offset, orientation = mount_of(model, imu)
        turning, felt = (orientation.apply(smooth(fields[name])) for name in IMU_FIELDS)
        felt -= np.cross(np.gradient(turning, _PERIOD, axis=0), offset)
        felt -= np.cross(turning, np.cross(turning, offset))
        trunk = {}
        if np.sqrt(turning.var(axis=0).sum()) > _STILL:
            names = trunk_of(model, devices.values())
            for track in recording.tracks.values():
                for joint, position in zip(track.joints, track.position.T, strict=True):
                    if joint in names and np.isfinite(position).all():
                        smoothed = smooth(Signal(track.times, position[:, None]))
                        trunk[joint] = Signal(times, smoothed[:, 0])
        return cls(floating_bases(model, devices.values())[0], times, turning, -felt, trunk)


class SwayPlayer:
    """Moves a hung model's base and trunk as they were recorded. Make it before the driver."""

    def __init__(self, sway: Sway, model: mujoco.MjModel) -> None:
        joints = [model.joint(name) for name in sway.trunk]
        spin = model.jnt_dofadr[sway.base] + np.arange(3, 6)
        self._dofs = np.array([*spin, *(joint.dofadr[0] for joint in joints)])
        self._model = model
        self._qpos = np.array([joint.qposadr[0] for joint in joints], int)
        self._orientation = model.jnt_qposadr[sway.base] + np.arange(3, 7)
        make_immovable(model, self._dofs)
        self._gravity = sway.gravity
        self._positions = np.reshape(
            [s.values for s in sway.trunk.values()], (-1, len(sway.times))
        ).T
        self._speeds = np.hstack([sway.turning, np.gradient(self._positions, _PERIOD, axis=0)])
        self._step = round(model.opt.timestep * 1e9)
        self._reached = 0

    def steer(self, data: mujoco.MjData, now: int) -> None:
        """Call it before the physics advances to `now`, in nanoseconds from the start."""
        start = self._reached / 1e9
        self._reached = now - now % self._step
        end = self._reached / 1e9
        if end <= start:
            return
        wanted = _row_at(self._speeds, end)
        wanted[3:] += (_row_at(self._positions, start) - data.qpos[self._qpos]) / _CATCH_UP
        # A fit from another recording may have given the trunk an armature of its own.
        self._model.dof_armature[self._dofs] = IMMOVABLE
        data.qfrc_applied[self._dofs] = IMMOVABLE * (wanted - data.qvel[self._dofs]) / (end - start)
        gravity = _row_at(self._gravity, (start + end) / 2)
        mujoco.mju_rotVecQuat(self._model.opt.gravity, gravity, data.qpos[self._orientation])


def columns_at(times: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.transpose([np.interp(times, known, column) for column in values.T])


def _row_at(rows: np.ndarray, time: float) -> np.ndarray:
    place = min(time / _PERIOD, len(rows) - 1)
    index = min(int(place), len(rows) - 2)
    return rows[index] + (place - index) * (rows[index + 1] - rows[index])

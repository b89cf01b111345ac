"""Makes sure that a legged robot hangs free, before and while it is excited."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from robot_io.errors import StationError
from robot_io.hal.device import Device
from robot_io.sim2real.sysid.rehearsal import PERIOD
from robot_io.sim2real.twin.replay import set_joint

SPREAD = 0.1  # radians
_PHASES = (0.0, 1.0, 2.2, 3.0, 4.2)  # seconds: it settles, spreads its feet, waits, and returns
PROBE_TICKS = round(_PHASES[-1] / PERIOD)
_FOOT_DEPTH = 0.7  # of the way from the base down to its lowest limb's end
_LEAST_SPREAD = 0.35  # of the model's: worn gears and weak motors take their share
_LEAST_TRAVEL = 1e-3  # metres
_MOST_TILT = 0.4  # radians
_MOST_LOAD = 0.4  # of the robot's weight
_SHORT_LEVER = 0.03  # metres: through a leg that is straighter, friction would pass for a load
ADVICE = "Hang the robot upright, with its feet at least 10 cm above the floor."


class Hanging:
    """Slowly spreads the feet: one that bears weight can't follow. It also watches the tilt.

    `model` has the starting pose as its first keyframe. Arrays are by joint of `moved`.
    """

    def __init__(
        self, model: mujoco.MjModel, moved: Sequence[Device], devices: Mapping[str, Device]
    ) -> None:
        self._model = model
        self._data = mujoco.MjData(model)
        self._joints = [joint for device in moved for joint in device.joints]
        mujoco.mj_resetDataKeyframe(model, self._data, 0)
        mujoco.mj_kinematics(model, self._data)
        mujoco.mj_comPos(model, self._data)
        dofs = [model.joint(j).dofadr[0] for d in moved if d.kind == "legs" for j in d.joints]
        base = model.body_rootid[model.dof_bodyid[dofs[0]]]
        self._imu = None
        for imu in (device for device in devices.values() if device.kind == "imu"):
            site = model.site(imu.frame)
            if model.body_weldid[site.bodyid[0]] == model.body_weldid[base]:
                self._imu = imu
                self._up = self._data.site_xmat[site.id, 6:].copy()
        ends = model.dof_bodyid[np.setdiff1d(dofs, model.dof_parentid[dofs])]
        depths = self._data.xpos[base, 2] - self._data.xpos[ends, 2]
        is_foot = depths >= _FOOT_DEPTH * depths.max()
        self._feet = ends[is_foot]
        self._outward = self._away_from_each_other(self._feet)
        legs = self._spread_of(self._feet)
        self._weight = model.body_subtreemass[base] * np.linalg.norm(model.opt.gravity)
        self._legs = [device for device in moved if device.kind == "legs"]
        mujoco.mj_comVel(model, self._data)
        hanging = np.empty(model.nv)
        mujoco.mj_rne(model, self._data, 0, hanging)
        self._hanging_efforts = hanging[dofs]
        self._levers = np.array([self._lift_of(foot)[dofs] for foot in self._feet])
        # Arms that hang are beside the thighs, so they make way.
        self._spread = legs + self._spread_of(ends[~is_foot]) * (legs == 0)

    def probe(self) -> np.ndarray:
        """(ticks, joints): offsets from the starting pose."""
        share = np.interp(PERIOD * np.arange(PROBE_TICKS), _PHASES, (0, 0, 1, 1, 0))
        return np.outer((1 - np.cos(np.pi * share)) / 2, self._spread)

    def require_upright(self, seen: Mapping[str, SimpleNamespace]) -> None:
        if self._imu is None:
            return
        sample = seen.get(self._imu.name)
        if sample is None or sample.stale:
            raise StationError(f"{self._imu.name} is silent, so a fall would go unnoticed.")
        if sample.orientation is not None:
            height = Rotation.from_quat(sample.orientation).apply(self._up)[2]
            tilt = np.arccos(np.clip(height, -1, 1))
            if tilt > _MOST_TILT:
                raise StationError(f"The robot is tilted by {tilt:.2f} rad. {ADVICE}")

    def require_no_load(self, seen: Mapping[str, SimpleNamespace]) -> None:
        """Before anything is sent. Bent legs that bear weight would sink at the first setpoint."""
        efforts = [seen[device.name].effort for device in self._legs]
        if any(effort is None for effort in efforts):
            return
        relief = self._hanging_efforts - np.hstack(efforts)
        load = (self._levers @ relief / ((self._levers**2).sum(axis=1) + _SHORT_LEVER**2)).sum()
        if load > _MOST_LOAD * self._weight:
            raise StationError(
                f"The robot does not hang free: its feet bear about {load:.0f} N. {ADVICE}"
            )

    def can_tell(self, rehearsed: np.ndarray) -> bool:
        """Whether each foot spreads on the model, as one at the end of a range does not."""
        return bool((self._travel(rehearsed) > _LEAST_TRAVEL).all())

    def require_free_feet(self, measured: np.ndarray, rehearsed: np.ndarray) -> None:
        """Each is (ticks, joints), from the start of the probe."""
        real, expected = self._travel(measured), self._travel(rehearsed)
        for foot, went, should in zip(self._feet, real, expected, strict=True):
            if not went >= _LEAST_SPREAD * should and should > _LEAST_TRAVEL:
                raise StationError(
                    f"The robot does not hang free: {self._model.body(foot).name} moved outward by "
                    f"{1000 * went:.0f} mm, where {1000 * should:.0f} were expected. {ADVICE}"
                )

    def _lift_of(self, foot: int) -> np.ndarray:
        """How fast each of the model's degrees of freedom raises the link's far end."""
        end = 2 * self._data.xipos[foot] - self._data.xpos[foot]
        jacobian = np.empty((3, self._model.nv))
        mujoco.mj_jac(self._model, self._data, jacobian, None, end, foot)
        return jacobian[2]

    def _away_from_each_other(self, ends: np.ndarray) -> np.ndarray:
        """A level direction for each link."""
        places = self._data.xpos[ends] * (1, 1, 0)
        outward = places - places.sum(axis=0) / max(len(ends), 1)
        return outward / np.maximum(np.linalg.norm(outward, axis=1, keepdims=True), _LEAST_TRAVEL)

    def _spread_of(self, ends: np.ndarray) -> np.ndarray:
        """The joints' offsets that take these links apart."""
        model = self._model
        dofs = [model.joint(joint).dofadr[0] for joint in self._joints]
        jacobian = np.empty((3, model.nv))
        levers = np.zeros(len(dofs))
        for end, outward in zip(ends, self._away_from_each_other(ends), strict=True):
            mujoco.mj_jacBody(model, self._data, jacobian, None, end)
            levers += outward @ jacobian[:, dofs]
        levers[SPREAD * np.abs(levers) < _LEAST_TRAVEL] = 0
        return SPREAD * levers / max(np.abs(levers).max(), 1e-9)

    def _travel(self, motion: np.ndarray) -> np.ndarray:
        """How far each foot went outward. Means, since a leg that hangs swings a little."""
        places = []
        for start, end in ((_PHASES[1] / 2, _PHASES[1]), _PHASES[2:4]):
            pose = motion[round(start / PERIOD) : round(end / PERIOD)].mean(axis=0)
            for joint, position in zip(self._joints, pose, strict=True):
                set_joint(self._model, self._data.qpos, joint, position)
            mujoco.mj_kinematics(self._model, self._data)
            places.append(self._data.xpos[self._feet])
        return ((places[1] - places[0]) * self._outward).sum(axis=1)

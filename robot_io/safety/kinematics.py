"""The station's geometry, as one device sees it: its own joints move, and the others' are told."""

from collections.abc import Sequence

import mujoco
import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.samples import JointState
from robot_io.station.spec.station import tool_site

_YZX = np.array([1, 2, 0])
_ZXY = np.array([2, 0, 1])
_USUAL_LAG = 0.1  # seconds


class Kinematics:
    """Arrays over joints cover all of the model's, unless they are called `own`."""

    def __init__(self, model: mujoco.MjModel, device: Device, others: Sequence[Device]) -> None:
        self.model = model
        self.data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self.data, 0)
        self.device = device
        self.others = others
        self.slides = model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE
        self.tool = model.site(tool_site(device)).id
        self.ids = {
            d.name: np.array([model.joint(j).id for j in d.joints]) for d in (device, *others)
        }
        self.own = self.ids[device.name]
        self.peer_travel = np.zeros(model.njnt)
        """How far the other devices' joints may move unseen: since they were last heard, and
        on to where they have already been sent."""
        self.peer_speed = np.zeros(model.njnt)

        self.measured = np.array(device.home)
        """Where this device really is. Contact, load and lag keep it from where it was sent."""
        self._velocity: Vector | None = None
        self.is_soft = False
        """Whether this device's servos give way to a contact."""
        self.presses = False
        """Whether its present command controls force."""
        self._lags = {
            each.name: np.array([law.damping / law.stiffness for law in each.servos or ()])
            for each in (device, *others)
            if each.kind == "arm"
        }

        self.carries = np.eye(model.nbody, dtype=bool)
        """[body, ancestor or itself]"""
        for body in range(1, model.nbody):
            self.carries[body] |= self.carries[model.body_parentid[body]]
        self.moves = self.carries[:, model.jnt_bodyid]
        """[body, joint]"""

        commanded = np.concatenate(list(self.ids.values()))
        mimic = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0)
        mimic &= ~np.isin(model.eq_obj1id, commanded)
        self._followers = model.eq_obj1id[mimic]
        self._leaders = model.eq_obj2id[mimic]
        self._offsets, self._multipliers = model.eq_data[mimic, :2].T
        drives = np.eye(model.njnt)
        drives[self._followers, self._leaders] = self._multipliers
        self.drives = {name: drives[:, ids] for name, ids in self.ids.items()}
        """For each device, [joint, own joint]: how its joints move the model's."""
        self.own_drives = self.drives[device.name]

    def tell(self, device: str, state: JointState, age: float) -> None:
        if device == self.device.name:
            self.measured = state.position
            self._velocity = state.velocity
            return
        self.data.qpos[self.model.jnt_qposadr[self.ids[device]]] = state.position
        if state.velocity is not None:
            speed = np.abs(state.velocity)
            self.peer_speed[self.ids[device]] = speed
            self.peer_travel[self.ids[device]] = speed * (age + self._lag(device))

    def place(self, own_position: Sequence[float]) -> None:
        qpos = self.data.qpos
        address = self.model.jnt_qposadr
        qpos[address[self.own]] = own_position
        qpos[address[self._followers]] = (
            self._offsets + self._multipliers * qpos[address[self._leaders]]
        )
        mujoco.mj_kinematics(self.model, self.data)

    def rates(self, points: np.ndarray, directions: np.ndarray, signs: np.ndarray) -> np.ndarray:
        """[row, own joint]: each point's speed along its direction, per unit of joint speed.

        `signs` is [row, joint]: 1 where the joint carries the point, -1 where it carries what the
        point is measured from, and 0 for both or neither.
        """
        axes = self.data.xaxis
        anchors = self.data.xanchor
        turning = _cross(points, directions) @ axes.T - directions @ _cross(axes, anchors).T
        return (np.where(self.slides, directions @ axes.T, turning) * signs) @ self.own_drives

    def twists(self, geoms: np.ndarray) -> np.ndarray:
        """[linear or angular, geom, axis, own joint]: the velocity of each geom's centre."""
        model = self.model
        data = self.data
        drives = self.moves[model.geom_bodyid[geoms], :, None] * self.own_drives
        turning = data.xaxis * ~self.slides[:, None]
        at_origin = data.xaxis - turning + _cross(data.xanchor, turning)
        angular = turning.T @ drives
        centres = data.geom_xpos[geoms, :, None]
        return np.array([at_origin.T @ drives + _cross(angular, centres), angular])

    def own_error(self) -> Vector:
        """From where the device is placed to where it is."""
        return self.measured - self.data.qpos[self.model.jnt_qposadr[self.own]]

    def own_strain(self) -> Vector:
        """The part of `own_error` that the servos' lag does not explain."""
        velocity = 0.0 if self._velocity is None else self._velocity
        return self.own_error() + self._lag(self.device.name) * velocity

    def tool_position(self) -> Vector:
        return self.data.site_xpos[self.tool]

    def tool_jacobian(self) -> np.ndarray:
        jacobian = np.empty((3, self.model.nv))
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_jacSite(self.model, self.data, jacobian, None, self.tool)
        return jacobian[:, self.model.jnt_dofadr] @ self.own_drives

    def _lag(self, device: str) -> Vector | float:
        """Seconds by which an arm's soft servos trail their setpoints."""
        if device not in self._lags:
            return 0.0
        # Only its own driver may know an arm's law. A soft arm then takes it for one of its kind.
        return self._lags[device] if self._lags[device].size else _USUAL_LAG * self.is_soft


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of rows; np.cross takes many times as long."""
    return a.take(_YZX, 1) * b.take(_ZXY, 1) - a.take(_ZXY, 1) * b.take(_YZX, 1)

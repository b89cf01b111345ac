"""The station's geometry, as one device sees it: it moves its own joints, and is told the rest."""

from collections.abc import Sequence

import mujoco
import numpy as np

from robot_io import kernel
from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.samples import JointState
from robot_io.kernel.mujoco_library import addresses
from robot_io.station.spec.station import tool_site

_USUAL_LAG = 0.1  # seconds


class Kinematics:
    """Arrays over joints cover all of the model's, unless they are called `own`."""

    def __init__(self, model: mujoco.MjModel, device: Device, others: Sequence[Device]) -> None:
        self.model = model
        self.device = device
        self.others = others
        self.tool = model.site(tool_site(device)).id
        self.ids = {
            each.name: np.array([model.joint(joint).id for joint in each.joints])
            for each in (device, *others)
        }
        self.own = self.ids[device.name]

        self.measured = np.array(device.home)
        """Where this device really is. Contact, load and lag keep it from where it was sent."""
        self._velocity: Vector | None = None
        self.is_soft = False
        """Whether this device's servos give way to a contact."""
        self.presses = False
        """Whether its present command controls force."""
        self._joints = {name: ids.tolist() for name, ids in self.ids.items()}
        self._lags = {
            is_soft: {each.name: _lags(each, is_soft) for each in (device, *others)}
            for is_soft in (False, True)
        }

        self.carries = np.eye(model.nbody, dtype=bool)
        """[body, ancestor or itself]"""
        for body in range(1, model.nbody):
            self.carries[body] |= self.carries[model.body_parentid[body]]
        self.moves = self.carries[:, model.jnt_bodyid]
        """[body, joint]"""

        self._mimics = _mimics(model, commanded=np.concatenate(list(self.ids.values())))
        drives = np.eye(model.njnt)
        for follower, leader, _, multiplier in self._mimics:
            drives[follower, leader] = multiplier
        self.drives = {name: drives[:, ids] for name, ids in self.ids.items()}
        """For each device, [joint, own joint]: how its joints move the model's."""
        self.own_drives = self.drives[device.name]

        self.data = mujoco.MjData(model)
        self.linkage = self._link(self.data)

    def trial_linkage(self) -> kernel.Linkage:
        """Another linkage, for trying a position while this one stays placed."""
        return self._link(mujoco.MjData(self.model))

    def tell(self, device: str, state: JointState, age: float) -> None:
        """Another device may have moved unseen: since that state, and on to where it was sent."""
        if device == self.device.name:
            self.measured = state.position
            self._velocity = state.velocity
            return
        joints = self._joints[device]
        self.linkage.set_peer_position(joints, state.position)
        if state.velocity is not None:
            lags = self._lags[self.is_soft][device]
            self.linkage.set_peer_velocity(joints, state.velocity, age, lags)

    def place(self, own_position: Sequence[float] | Vector) -> None:
        self.linkage.place(own_position)

    def own_strain(self) -> Vector:
        """From where the device is placed to where it is, less what its servos' lag explains."""
        error = self.measured - self.linkage.own_position()
        if self._velocity is None:
            return error
        return error + self._lags[self.is_soft][self.device.name] * self._velocity

    def tool_position(self) -> Vector:
        return self.linkage.site_pose(self.tool)[0]

    def tool_jacobian(self) -> np.ndarray:
        """[axis, own joint]"""
        return self.linkage.jacobian(int(self.model.site_bodyid[self.tool]), self.tool_position())

    def _link(self, data: mujoco.MjData) -> kernel.Linkage:
        model = self.model
        mujoco.mj_resetDataKeyframe(model, data, 0)
        moved_by = [np.flatnonzero(joints).tolist() for joints in self.moves]
        slides = (model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE).astype(int).tolist()
        return kernel.Linkage(
            model,
            data,
            addresses(model, data),
            self.own.tolist(),
            self.own_drives,
            self._mimics,
            moved_by,
            slides,
        )


def _lags(device: Device, assume_soft: bool) -> Vector:
    """The seconds by which an arm's soft servos trail their setpoints."""
    if device.kind == "arm" and device.servos:
        return np.array([law.damping / law.stiffness for law in device.servos])
    # Only its own driver may know an arm's servos. A soft arm takes them to be like its own.
    if device.kind == "arm" and assume_soft:
        return np.full(len(device.joints), _USUAL_LAG)
    return np.zeros(len(device.joints))


def _mimics(model: mujoco.MjModel, commanded: np.ndarray) -> list[tuple[int, int, float, float]]:
    """Each joint that only follows another: (follower, leader, offset, multiplier)."""
    mimics = []
    for index in np.flatnonzero(model.eq_type == mujoco.mjtEq.mjEQ_JOINT):
        follower = int(model.eq_obj1id[index])
        leader = int(model.eq_obj2id[index])
        if leader >= 0 and follower not in commanded:
            offset, multiplier = model.eq_data[index, :2].tolist()
            mimics.append((follower, leader, offset, multiplier))
    return mimics

"""The station's frames for TF: links, tools and sensor mounts."""

from collections.abc import Mapping

import mujoco
import numpy as np

from robot_io.geometry.poses import inverse, product, rotate
from robot_io.geometry.quaternions import xyzw
from robot_io.hal.samples import JointState, Pose
from robot_io.hal.status import Transform, Transforms
from robot_io.station.spec.station import Station, tool_site
from robot_io.transport.streams import optical_frame

_MOUNT_TO_OPTICAL = (-0.5, 0.5, -0.5, 0.5)


def _turn_between() -> np.ndarray:
    """T, such that conj(p) q = T[:, j, k] p[j] q[k]. It takes wxyz, and gives xyzw."""
    products = np.empty((4, 4, 4))
    for j, conjugate in enumerate(np.diag([1.0, -1, -1, -1])):
        for k, unit in enumerate(np.eye(4)):
            mujoco.mju_mulQuat(products[j, k], conjugate, unit)
    return xyzw(products.transpose(2, 0, 1))


_TURN_BETWEEN = _turn_between()


class Frames:
    """Turns measured joints and poses into transforms."""

    def __init__(self, station: Station) -> None:
        self._station = station
        model = station.model()
        self._model = model
        self._data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self._data, 0)
        self._sites = {
            device.name: model.site(tool_site(device) if device.actuated else device.frame)
            for device in station.devices.values()
            if device.kind not in ("leader", "input")
        }
        roots = {model.body_rootid[site.bodyid[0]] for site in self._sites.values()}
        self._links = [body for body in range(1, model.nbody) if model.body_rootid[body] in roots]
        self._links = [b for b in self._links if self._name(b) not in station.description.links]
        self._floating = set(model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE])
        mimic = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0)
        self._addresses = {model.joint(j).name: model.jnt_qposadr[j] for j in range(model.njnt)}
        self._mimics = [
            (model.joint(follower).name, *model.jnt_qposadr[[follower, leader]], *terms[:2])
            for follower, leader, terms in zip(
                model.eq_obj1id[mimic], model.eq_obj2id[mimic], model.eq_data[mimic], strict=True
            )
        ]
        self._jointed = [b for b in self._links if model.body_jntnum[b] and b not in self._floating]
        self._parents = model.body_parentid[self._jointed]
        self._pairs = [(self._name(model.body_parentid[b]), self._name(b)) for b in self._jointed]

    def static(self, now: int) -> Transforms:
        model = self._model
        transforms = [
            _transform(
                self._name(model.body_parentid[b]),
                self._name(b),
                model.body_pos[b],
                model.body_quat[b],
            )
            for b in self._links
            if not model.body_jntnum[b]
        ]
        for name, site in self._sites.items():
            transforms.append(
                _transform(self._name(site.bodyid[0]), site.name, site.pos, site.quat)
            )
            device = self._station.devices[name]
            if device.kind == "camera":
                transforms.append(
                    Transform(site.name, optical_frame(device), (0, 0, 0), _MOUNT_TO_OPTICAL)
                )
        return Transforms(stamp=now, transforms=tuple(transforms))

    def moving(self, joints: JointState, poses: Mapping[str, Pose]) -> Transforms:
        """A floating base is placed in the world only if a `pose` device is on it."""
        model = self._model
        data = self._data
        data.qpos[[self._addresses[name] for name in joints.name]] = joints.position
        for name, follower, leader, offset, factor in self._mimics:
            if name not in joints.name:
                data.qpos[follower] = offset + factor * data.qpos[leader]
        mujoco.mj_kinematics(model, data)
        transforms = self._of_jointed_links()
        tracked = {model.body_rootid[self._sites[name].bodyid[0]]: name for name in poses}
        for root in self._floating & tracked.keys():
            site = self._sites[tracked[root]]
            measured = poses[tracked[root]]
            # The rigid motion that takes the model's site to where it is measured moves the root.
            body = site.bodyid[0]
            turn = xyzw(data.xquat[body])
            position = data.xpos[body] + rotate(turn, site.pos)
            motion = product(measured.orientation, inverse(product(turn, xyzw(site.quat))))
            place = measured.position + rotate(motion, data.xpos[root] - position)
            turned = product(motion, xyzw(data.xquat[root]))
            transforms.append(
                Transform("world", self._name(root), tuple(place.tolist()), tuple(turned.tolist()))
            )
        return Transforms(stamp=joints.stamp, transforms=tuple(transforms))

    def _of_jointed_links(self) -> list[Transform]:
        """Each in its parent's frame, all at once."""
        data = self._data
        links = self._jointed
        parents = self._parents
        apart = data.xpos[links] - data.xpos[parents]
        places = np.einsum("nji,nj->ni", data.xmat[parents].reshape(-1, 3, 3), apart)
        turns = np.einsum("ijk,nj,nk->ni", _TURN_BETWEEN, data.xquat[parents], data.xquat[links])
        poses = zip(self._pairs, places.tolist(), turns.tolist(), strict=True)
        return [Transform(*pair, tuple(place), tuple(turn)) for pair, place, turn in poses]

    def _name(self, body: int) -> str:
        return self._model.body(body).name or f"link_{body}"


def _transform(parent: str, child: str, position: np.ndarray, quat: np.ndarray) -> Transform:
    return Transform(parent, child, tuple(position.tolist()), tuple(xyzw(quat).tolist()))

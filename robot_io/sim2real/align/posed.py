"""Where each part of the twin is, for given values of the unknowns."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from robot_io.sim2real.align.views import View
from robot_io.sim2real.twin.replay import followers_of
from robot_io.station.model.camera_poses import joints_above
from robot_io.station.spec.station import Station

Kind = Literal["mount", "offsets", "lag", "zoom", "lens", "fatness", "depth_scale", "place", "size"]
Key = tuple[Kind, str]
Estimate = Mapping[Key, np.ndarray]
"""Changes from the station, by kind and by the name of a camera or a piece. Missing ones are 0.

    mount        a shift and a rotation vector, in the camera's optical frame
    offsets      what to add to each measured joint
    lag          seconds to add to an image's stamp
    zoom         the logarithm of a factor on the focal length
    lens         a shift of the image's centre in x and y, in focal lengths, and radial distortion
    fatness      pixels by which outlines are wider in the images, as from glare
    depth_scale  the share by which the depth reads too far
    place        a piece's shift in the world, its tilt about x and y, and its turn about z
    size         the logarithm of a factor on each of a piece's sizes
"""

DRAWN_GROUPS = 3
_OPTICAL = np.diag([1.0, -1, -1, 1])  # MuJoCo's camera looks along -z, with y up
_GEOM = mujoco.mjtGeom
_SIZES = {int(_GEOM.mjGEOM_BOX): np.eye(3), int(_GEOM.mjGEOM_ELLIPSOID): np.eye(3)}
_SIZES[int(_GEOM.mjGEOM_CYLINDER)] = np.array([[1.0, 0], [1, 0], [0, 1]])


def transform(rotation: np.ndarray, position: np.ndarray) -> np.ndarray:
    """4x4 matrices, of 3x3 ones in any shape."""
    matrices = np.zeros((*position.shape[:-1], 4, 4))
    matrices[..., :3, :3] = rotation.reshape(*position.shape[:-1], 3, 3)
    matrices[..., :3, 3] = position
    matrices[..., 3, 3] = 1
    return matrices


def turn(vector: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(vector).as_matrix()


class Piece(NamedTuple):
    """A rigid piece of the scene: a body that stands alone, or one of the world's own geoms."""

    name: str
    body: int
    geoms: list[int]
    pivot: np.ndarray
    """Its frame at home: under its first geom, at its lowest level, so that it grows upwards."""
    sizes: np.ndarray
    """(3, n): which of the pivot's axes each of its sizes stretches. A mesh has none."""
    is_loose: bool

    def pose(self, estimate: Estimate) -> np.ndarray:
        place = estimate.get(("place", self.name))
        if place is None:
            return self.pivot
        rotation = turn(place[3:] * [1, 1, 0]) @ turn(place[3:] * [0, 0, 1])
        return transform(rotation @ self.pivot[:3, :3], self.pivot[:3, 3] + place[:3])

    def stretch(self, estimate: Estimate) -> np.ndarray:
        """Along each of the pivot's axes."""
        return np.exp(self.sizes @ estimate.get(("size", self.name), np.zeros(self.sizes.shape[1])))

    def geom_size(self, model: mujoco.MjModel, geom: int, estimate: Estimate) -> np.ndarray:
        stretch = self.stretch(estimate)
        is_cylinder = model.geom_type[geom] == _GEOM.mjGEOM_CYLINDER
        return model.geom_size[geom] * (stretch[[0, 2, 2]] if is_cylinder else stretch)

    def geom_pose(self, home: mujoco.MjData, geom: int, estimate: Estimate) -> np.ndarray:
        local = np.linalg.solve(self.pivot, transform(home.geom_xmat[geom], home.geom_xpos[geom]))
        local[:3, 3] *= self.stretch(estimate)
        return self.pose(estimate) @ local


class PosedTwin:
    """A station's model. A *carrier* is what moves a shape: one of its bodies, or then a piece."""

    def __init__(self, station: Station, joints: tuple[str, ...]) -> None:
        model = station.model()
        self.model = model
        self.joints = joints
        self.home = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self.home, 0)
        mujoco.mj_kinematics(model, self.home)
        self.data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self.data, 0)
        self.cameras = {
            name: model.camera(device.frame).id
            for name, device in station.devices.items()
            if device.kind == "camera"
        }
        self._addresses = [model.joint(joint).qposadr[0] for joint in joints]
        self._mimics = [(at, *f) for at, j in enumerate(joints) for f in followers_of(model, j)]
        own = [joint for device in station.actuated for joint in device.joints]
        roots = [model.body_rootid[model.joint(joint).bodyid[0]] for joint in own]
        self.is_robot = np.isin(model.body_rootid, roots)
        """For each body."""
        self.pieces = self._find_pieces()
        self.carriers = model.geom_bodyid.copy()
        """For each geom."""
        for index, piece in enumerate(self.pieces):
            self.carriers[piece.geoms] = model.nbody + index

    def link_of(self, camera: str) -> int:
        return int(self.model.cam_bodyid[self.cameras[camera]])

    def rides(self, camera: str) -> bool:
        return bool(self.model.body_weldid[self.link_of(camera)])

    def are_first(self) -> np.ndarray:
        """For each measured joint, whether it is on a link that is fixed to the world."""
        model = self.model
        bodies = [model.joint(joint).bodyid[0] for joint in self.joints]
        return model.body_weldid[model.body_parentid[bodies]] == 0

    def known_from(self, camera: str) -> np.ndarray:
        """For each body, whether the measured joints tell where it is from this camera."""
        model = self.model
        measured = {*self.joints, *(model.joint(mimic[1]).name for mimic in self._mimics)}
        own = joints_above(model, self.link_of(camera))[0]
        between = (joints_above(model, body)[0] ^ own for body in range(model.nbody))
        return np.array([joints <= measured for joints in between])

    def mount(self, camera: str, estimate: Estimate) -> np.ndarray:
        """The optical frame, in its link's."""
        own = self.model.camera(self.cameras[camera])
        rotation = np.empty(9)
        mujoco.mju_quat2Mat(rotation, own.quat)
        change = estimate.get(("mount", camera), np.zeros(6))
        return transform(rotation, own.pos) @ _OPTICAL @ transform(turn(change[3:]), change[:3])

    def pose(self, view: View, estimate: Estimate) -> np.ndarray:
        """Poses the robot in `data`. Returns the camera's optical frame, in the world's."""
        positions = np.array([view.positions[joint] for joint in self.joints])
        velocities = np.array([view.velocities[joint] for joint in self.joints])
        positions += estimate.get(("offsets", view.camera), 0)
        positions += estimate.get(("lag", view.camera), 0) * velocities
        self.data.qpos[self._addresses] = positions
        for leader, follower, offset, multiplier in self._mimics:
            self.data.joint(follower).qpos = offset + multiplier * positions[leader]
        mujoco.mj_kinematics(self.model, self.data)
        link = self.link_of(view.camera)
        return transform(self.data.xmat[link], self.data.xpos[link]) @ self.mount(
            view.camera, estimate
        )

    def frames(self, view: View, estimate: Estimate) -> np.ndarray:
        """For each carrier, the map from its own frame to the one that the view's pinhole sees."""
        to_camera = np.linalg.inv(self.pose(view, estimate))
        to_camera[:2] *= zoom_of(view.camera, estimate)
        pieces = [piece.pose(estimate) * [*piece.stretch(estimate), 1] for piece in self.pieces]
        bodies = transform(self.data.xmat, self.data.xpos)
        return to_camera @ np.concatenate([bodies, np.reshape(pieces, (-1, 4, 4))])

    def _find_pieces(self) -> list[Piece]:
        model = self.model
        drawn = (model.geom_group < DRAWN_GROUPS) & (model.geom_type != _GEOM.mjGEOM_PLANE)
        pieces = [
            self._piece(f"geom {model.geom(geom).name or geom}", 0, [geom], False)
            for geom in np.flatnonzero(drawn & (model.geom_bodyid == 0)).tolist()
        ]
        for body in np.flatnonzero(~self.is_robot & (model.body_parentid == 0))[1:].tolist():
            geoms = np.flatnonzero(model.geom_bodyid == body).tolist()
            is_loose = model.body_dofnum[body] == 6
            is_rigid = body not in model.body_parentid and (is_loose or not model.body_jntnum[body])
            if is_rigid and drawn[geoms].any():
                pieces.append(
                    self._piece(model.body(body).name or f"body {body}", body, geoms, is_loose)
                )
        return pieces

    def _piece(self, name: str, body: int, geoms: list[int], is_loose: bool) -> Piece:
        model = self.model
        up = self.home.geom_xmat[geoms, 6:]
        centre, half = np.hsplit(model.geom_aabb[geoms], 2)
        bottoms = self.home.geom_xpos[geoms, 2] + (up * centre - np.abs(up) * half).sum(1)
        pivot = transform(self.home.geom_xmat[geoms[0]], self.home.geom_xpos[geoms[0]])
        pivot[2, 3] = bottoms.min()
        sizes = np.ones((3, 1))
        if (model.geom_dataid[geoms] >= 0).any():
            sizes = np.ones((3, 0))
        elif len(geoms) == 1:
            sizes = _SIZES.get(int(model.geom_type[geoms[0]]), sizes)
        return Piece(name, body, geoms, pivot, sizes, bool(is_loose))


def zoom_of(camera: str, estimate: Estimate) -> float:
    return float(np.exp(estimate.get(("zoom", camera), np.zeros(1))[0]))

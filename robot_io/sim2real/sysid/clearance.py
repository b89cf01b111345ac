"""Finds what comes near to what, as a robot goes through a motion. Arrays are (ticks, joints)."""

import copy
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from robot_io.sim2real.twin.motion import spread_of
from robot_io.sim2real.twin.replay import set_joint

_CLEARANCE = 0.02  # metres
_CHECKED_EVERY = 3  # ticks
_MAIN_CAUSE = 0.3  # of the largest joint's part in closing a gap
_NEIGHBOURS = 3  # joints between two links, as in a hip or a wrist
_JOINED = 0.003  # metres: neighbours whose stand-ins overlap by more are built into each other

Pair = tuple[int, int]
"""Two shapes. The model's geoms come first, and then a stand-in for each of its bodies."""


class Gap(NamedTuple):
    """Between two shapes, where they are nearest."""

    size: float
    tick: int
    point: np.ndarray
    normal: np.ndarray


class Approach(NamedTuple):
    """Two links that come too near."""

    bodies: tuple[str, str]
    ways: np.ndarray
    """For each joint, 1 or -1 if moving that way is a main cause, and otherwise 0."""


class Clearance:
    """`model` has the starting pose as its first keyframe. No filter guards `unguarded` joints."""

    def __init__(
        self, model: mujoco.MjModel, joints: Sequence[str], unguarded: Sequence[str]
    ) -> None:
        self._joints = list(joints)
        self._model = copy.copy(model)
        self._model.geom_margin[:] = _CLEARANCE
        self._model.pair_margin[:] = _CLEARANCE
        self._data = mujoco.MjData(self._model)
        self._body_of = np.r_[model.geom_bodyid, : model.nbody]
        mujoco.mj_resetDataKeyframe(self._model, self._data, 0)
        mujoco.mj_kinematics(self._model, self._data)
        links = set(_unchecked_links(model, unguarded))
        pairs, at_first = _StandIns(model, links).collide(self._data)
        for pair, size in zip(pairs, at_first.dist, strict=True):
            between = _joints_between(model, *self._body_of[list(pair)])
            if between == 1 or (between <= _NEIGHBOURS and size < -_JOINED):
                links.discard(pair)
        self._stand_ins = _StandIns(model, links | set(_unchecked_obstacles(model, unguarded)))

    def gaps(self, motion: np.ndarray) -> dict[Pair, Gap]:
        """The least of each pair of shapes that comes within the clearance."""
        least: dict[Pair, Gap] = {}
        for tick in range(0, len(motion), _CHECKED_EVERY):
            self._pose(motion[tick])
            mujoco.mj_collision(self._model, self._data)
            shaped = list(map(tuple, self._data.contact.geom.tolist())), self._data.contact
            for pairs, contacts in (shaped, self._stand_ins.collide(self._data)):
                for at, (pair, size) in enumerate(zip(pairs, contacts.dist.tolist(), strict=True)):
                    if pair not in least or size < least[pair].size:
                        point = contacts.pos[at].copy()
                        least[pair] = Gap(size, tick, point, contacts.frame[at, :3].copy())
        return least

    def approaches(
        self, motion: np.ndarray, still: np.ndarray, room: Mapping[Pair, Gap]
    ) -> list[Approach]:
        """`room` has the gaps of the `still` motion. Neighbours may use up half of theirs."""
        found = []
        for pair, gap in self.gaps(motion).items():
            before = min(room[pair].size, _CLEARANCE) if pair in room else _CLEARANCE
            if gap.size < min(before, before / 2) - 1e-3:
                bodies = self._body_of[list(pair)]
                first, second = (self._model.body(body).name for body in bodies)
                ways = self._causes(bodies, gap, motion[gap.tick], still[gap.tick])
                found.append(Approach((first, second), ways))
        return found

    def _pose(self, pose: np.ndarray) -> None:
        for joint, position in zip(self._joints, pose, strict=True):
            set_joint(self._model, self._data.qpos, joint, position)
        mujoco.mj_kinematics(self._model, self._data)

    def _causes(
        self, bodies: np.ndarray, gap: Gap, pose: np.ndarray, still: np.ndarray
    ) -> np.ndarray:
        model = self._model
        self._pose(pose)
        mujoco.mj_comPos(model, self._data)
        jacobians = np.empty((2, 3, model.nv))
        for jacobian, body in zip(jacobians, bodies, strict=True):
            mujoco.mj_jac(model, self._data, jacobian, None, gap.point, body)
        closing = gap.normal @ (jacobians[0] - jacobians[1])
        parts = spread_of(model, self._joints) @ closing * (pose - still)
        return np.sign(pose - still) * (parts > max(_MAIN_CAUSE * parts.max(), 1e-9))


class _StandIns:
    """Collides `pairs`, with each body as the solid ellipsoid that has its inertia.

    A model that is made for training often has shapes for little but the feet.
    """

    def __init__(self, model: mujoco.MjModel, pairs: set[Pair]) -> None:
        self._shapes = np.array(sorted({shape for pair in pairs for shape in pair}), int)
        self._centres = np.zeros((len(self._shapes), 3))
        spec = mujoco.MjSpec()
        for at, shape in enumerate(self._shapes):
            geom = spec.worldbody.add_body().add_geom(name=str(shape))
            if shape >= model.ngeom:
                geom.type = mujoco.mjtGeom.mjGEOM_ELLIPSOID
                geom.size = _radii_of(model, shape - model.ngeom)
            elif model.geom_dataid[shape] >= 0:  # a mesh counts as the box around it
                geom.type = mujoco.mjtGeom.mjGEOM_BOX
                self._centres[at], geom.size = model.geom_aabb[shape].reshape(2, 3)
            else:
                geom.type = mujoco.mjtGeom(model.geom_type[shape])
                geom.size = model.geom_size[shape]
        for first, second in sorted(pairs):
            spec.add_pair(geomname1=str(first), geomname2=str(second), margin=_CLEARANCE)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)

    def collide(self, posed: mujoco.MjData) -> tuple[list[Pair], mujoco._structs._MjContactList]:
        """The contacts, after the pair that each is of."""
        axes = np.vstack([posed.geom_xmat, posed.ximat])[self._shapes]
        offsets = np.einsum("sij,sj->si", axes.reshape(-1, 3, 3), self._centres)
        self._data.geom_xpos = np.vstack([posed.geom_xpos, posed.xipos])[self._shapes] + offsets
        self._data.geom_xmat = axes
        mujoco.mj_collision(self._model, self._data)
        contacts = self._data.contact
        return [(first, second) for first, second in self._shapes[contacts.geom].tolist()], contacts


def _radii_of(model: mujoco.MjModel, body: int) -> np.ndarray:
    inertia = model.body_inertia[body]
    return np.sqrt(np.maximum(2.5 * (inertia.sum() - 2 * inertia) / model.body_mass[body], 1e-6))


def _unchecked_links(model: mujoco.MjModel, joints: Sequence[str]) -> Iterator[Pair]:
    """A link of these joints and another of its robot, where the model lets them pass through."""
    moved = {int(model.joint(joint).bodyid[0]) for joint in joints}
    types, affinities = _masks_of_links(model)
    for bodies in itertools.combinations(np.flatnonzero(model.body_mass).tolist(), 2):
        first, second = model.body_weldid[list(bodies)].tolist()
        if first == second or not {first, second} & moved:
            continue
        collides = types[first] & affinities[second] or types[second] & affinities[first]
        if not collides and model.body_rootid[bodies[0]] == model.body_rootid[bodies[1]]:
            yield model.ngeom + bodies[0], model.ngeom + bodies[1]


def _unchecked_obstacles(model: mujoco.MjModel, joints: Sequence[str]) -> Iterator[Pair]:
    """A solid geom of the scene and a link of these joints that the model lets pass through it."""
    moved = [int(model.joint(joint).bodyid[0]) for joint in joints]
    types, affinities = _masks_of_links(model)
    is_solid = (model.geom_contype | model.geom_conaffinity) != 0
    is_solid &= model.geom_type != mujoco.mjtGeom.mjGEOM_HFIELD
    for body in np.flatnonzero(np.isin(model.body_weldid, moved) & (model.body_mass > 0)).tolist():
        link = model.body_weldid[body]
        collides = (types[link] & model.geom_conaffinity) | (affinities[link] & model.geom_contype)
        is_apart = model.body_rootid[model.geom_bodyid] != model.body_rootid[body]
        for geom in np.flatnonzero(is_solid & is_apart & (collides == 0)).tolist():
            yield geom, model.ngeom + body


def _masks_of_links(model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
    """The contype and conaffinity of all that is welded to each body."""
    types = np.zeros(model.nbody, int)
    affinities = np.zeros(model.nbody, int)
    links = model.body_weldid[model.geom_bodyid]
    np.bitwise_or.at(types, links, model.geom_contype)
    np.bitwise_or.at(affinities, links, model.geom_conaffinity)
    return types, affinities


def _joints_between(model: mujoco.MjModel, first: int, second: int) -> int:
    count = 0
    while first != second:
        first, second = sorted((first, second))  # a body comes after its parent
        count += model.body_jntnum[second]
        second = model.body_parentid[second]
    return count

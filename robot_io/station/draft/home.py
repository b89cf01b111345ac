"""Finds a home pose that is free of collisions, and in which each arm can move its tool."""

import copy
import math
from collections import Counter
from typing import NamedTuple

import mujoco
import numpy as np

from robot_io.station.draft.devices import Group
from robot_io.station.draft.tree import JointTree
from robot_io.station.model.closed_geometry import subtree
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.overlaps import Pair, contacts, is_one_joint_apart

_CLEARANCE = 0.012
"""Metres between links: a little over the collision filter's margin."""
_SAMPLES = 40
_NESTED = 0.75
"""Links that are close in this share of all poses are built so."""
_CANDIDATES = 400
_MOST_TRIED = 120
_STEPS = (0.0, 0.0, 0.5, -0.5, 1.0, -1.0, 1.57, -1.57)
_FROM_THE_ENDS = 0.1
"""The share of its range that an arm's joint keeps from each end."""
_DEXTEROUS = 0.5
"""The share of the best manipulability that is enough."""


class Home(NamedTuple):
    """The pose, and the pairs of links that the collision filter has to overlook."""

    pose: dict[str, float]
    nested: list[tuple[str, str]]


def guess_home(
    tree: JointTree, groups: list[Group], limits: LimitTable, preferred: dict[str, float]
) -> Home:
    """An arm keeps the pose that is `preferred`, if that has all its joints and is free."""
    search = _Search(tree, groups, limits, preferred)
    arms = [group for group in groups if group.kind == "arm"]
    for arm in arms:
        search.settle(arm)
    if len(arms) > 1:  # the first may have had to avoid another that has moved since
        for arm in arms:
            if search.collisions(arm):
                search.settle(arm)
    nested = search.nested.union(*(search.collisions(arm) for arm in arms))
    names = [(tree.model.body(a).name, tree.model.body(b).name) for a, b in sorted(nested)]
    return Home(search.pose, [pair for pair in names if all(pair)])


class _Search:
    """Moves one arm at a time, in `pose`."""

    def __init__(
        self, tree: JointTree, groups: list[Group], limits: LimitTable, preferred: dict[str, float]
    ) -> None:
        self._tree = tree
        self._limits = limits
        self._preferred = preferred
        self._model = copy.copy(tree.model)
        self._model.geom_margin[:] = _CLEARANCE / 2
        self._model.body_margin[:] = _CLEARANCE / 2
        self._data = mujoco.MjData(self._model)
        self._random = np.random.default_rng(0)
        self._tools = {
            group: tree.body_of(group.joints[-1]) for group in groups if group.kind == "arm"
        }
        self.pose = {}
        for joint in (joint for group in groups for joint in group.joints):
            bounds = limits.of([joint])
            position = preferred.get(joint, limits.rest_of(joint))
            self.pose[joint] = min(max(position, bounds.lower[0]), bounds.upper[0])
        self.nested: set[Pair] = set()
        self.nested = self._find_nested()

    def collisions(self, arm: Group) -> set[Pair]:
        """The pairs that are too close in `pose`, and whose distance this arm changes."""
        self._tree.robot.place(self._data, self.pose)
        close = contacts(self._model, self._data).keys() - self.nested
        return {pair for pair in close if self._is_moved(pair, arm)}

    def settle(self, arm: Group) -> None:
        best = None
        for candidate in self._candidates(arm)[:_MOST_TRIED]:
            self.pose.update(candidate)
            count = len(self.collisions(arm))
            if not count:
                return
            if best is None or count < best[0]:
                best = (count, candidate)
        if best:
            self.pose.update(best[1])

    def _find_nested(self) -> set[Pair]:
        counts: Counter[Pair] = Counter()
        rest = dict(self.pose)
        joints = [joint for arm in self._tools for joint in arm.joints]
        lower, upper = self._range(joints, 0)
        for sample in self._random.uniform(lower, upper, (_SAMPLES, len(joints))):
            self._tree.robot.place(self._data, rest | dict(zip(joints, sample, strict=True)))
            counts.update(contacts(self._model, self._data).keys())
        often = (pair for pair, count in counts.items() if count >= _NESTED * _SAMPLES)
        return {pair for pair in often if any(self._is_moved(pair, arm) for arm in self._tools)}

    def _is_moved(self, pair: Pair, arm: Group) -> bool:
        """Whether the filter would keep this pair apart, as the arm moves."""
        model = self._model
        is_one_tree = model.body_rootid[pair[0]] == model.body_rootid[pair[1]]
        if is_one_tree and is_one_joint_apart(model, pair):
            return False
        first, second = (self._carrying(body, arm) for body in pair)
        return first != second

    def _carrying(self, body: int, arm: Group) -> set[str]:
        """The arm's joints that move this body, directly or through a mimic."""
        model = self._model
        leaders = {c.follower: c.leader for c in self._tree.robot.couplings()}
        joints = set()
        while body:
            for index in range(
                model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body]
            ):
                name = model.joint(index).name
                if leaders.get(name, name) in arm.joints:
                    joints.add(name)
            body = model.body_parentid[body]
        return joints

    def _range(self, joints: list[str], margin: float) -> tuple[np.ndarray, np.ndarray]:
        bounds = self._limits.of(joints)
        rest = np.array([self._limits.rest_of(joint) for joint in joints])
        half_turn = np.array([0.5 if self._tree.slides(joint) else math.pi for joint in joints])
        lower = np.maximum(bounds.lower, rest - half_turn)
        upper = np.minimum(bounds.upper, rest + half_turn)
        return lower + margin * (upper - lower), upper - margin * (upper - lower)

    def _candidates(self, arm: Group) -> list[dict[str, float]]:
        """Best first: clear of the table, far from a singularity, and near the model's pose."""
        joints = arm.joints
        lower, upper = self._range(joints, _FROM_THE_ENDS)
        rest = np.clip([self._limits.rest_of(joint) for joint in joints], lower, upper)
        scale = np.where([self._tree.slides(joint) for joint in joints], (upper - lower) / 3, 1)
        steps = self._random.choice(_STEPS, (_CANDIDATES, len(joints)))
        poses = np.clip(np.vstack([rest, rest + steps * scale]), lower, upper)
        poses = np.unique(poses.round(3), axis=0)
        dexterity, height = np.transpose([self._judge(arm, pose) for pose in poses])
        is_cramped = dexterity < _DEXTEROUS * dexterity.max()
        is_low = height < 0.15 * height.max()
        order = np.lexsort((np.abs((poses - rest) / scale).sum(axis=1), is_cramped, is_low))
        candidates = [dict(zip(joints, pose, strict=True)) for pose in poses[order].tolist()]
        if self._preferred.keys() >= set(joints):
            given = np.array([self._preferred[joint] for joint in joints])
            bounds = self._limits.of(joints)
            if np.all((bounds.lower <= given) & (given <= bounds.upper)):
                candidates.insert(0, dict(zip(joints, given.tolist(), strict=True)))
        return candidates

    def _judge(self, arm: Group, pose: np.ndarray) -> tuple[float, float]:
        """The manipulability of its tool, and the height of its lowest part, over the table."""
        model = self._model
        data = self._data
        self._tree.robot.place(data, self.pose | dict(zip(arm.joints, pose, strict=True)))
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        jacobian = np.empty((6, model.nv))
        tool = self._tools[arm]
        mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], tool)
        columns = [model.joint(joint).dofadr[0] for joint in arm.joints]
        dexterity = np.prod(np.linalg.svd(jacobian[:, columns], compute_uv=False))
        return float(dexterity), float(data.xpos[subtree(model, tool), 2].min())

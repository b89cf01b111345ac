"""Finds a home pose that is free of collisions, and in which each arm can move its tool."""

import copy
import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import mujoco
import numpy as np

from robot_io.station.draft.devices import Group
from robot_io.station.draft.tree import JointTree
from robot_io.station.model.closed_geometry import subtree
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.overlaps import Pair, contacts, is_within_robot, joints_apart

_CLEARANCE = 0.012
"""Metres between links: a little over the collision filter's margin."""
_SAMPLES = 40
_NESTED = 0.75
"""Links that are close in this share of all poses are built so."""
_NESTED_IF_AT_REST = 0.3
"""The same, for neighbours that are close in the model's own pose too, as a telescope's are."""
_NEIGHBOURS = 4
"""The most joints between such links."""
_NEIGHBOURS_OF_FIXED = 3
"""The same, if one may be a table: a wrist that lies on that at rest does not nest in it."""
_CANDIDATES = 400
_MOST_TRIED = 120
_MOST_FREE = 20
_MOVES = 16
_ROOM = 0.3
"""Radians that every joint should be able to move from home. A slide gets a tenth, in metres."""
_STEPS = (0.0, 0.0, 0.5, -0.5, 1.0, -1.0, 1.57, -1.57)
_FROM_THE_ENDS = 0.1
"""The share of its range that an arm's joint keeps from each end."""
_DEXTEROUS = 0.5
"""The share of the best manipulability that is enough."""
_HIGH = 0.2
"""The share of its greatest height that a tool stays above."""
_DIGITS = 4


class Home(NamedTuple):
    """The pose, and the pairs of links that the collision filter has to overlook."""

    pose: dict[str, float]
    nested: list[tuple[str, str]]
    """They are close in many poses."""
    touching: list[tuple[str, str]]
    """They are close at home, since no better pose was found."""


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
    touching = {pair for arm in arms for pair in search.collisions(arm)}
    return Home(search.pose, _named(tree.model, search.nested), _named(tree.model, touching))


def _named(model: mujoco.MjModel, pairs: set[Pair]) -> list[tuple[str, str]]:
    names = [(model.body(first).name, model.body(second).name) for first, second in sorted(pairs)]
    return [pair for pair in names if all(pair)]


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
        self._leaders = {c.follower: c.leader for c in tree.robot.couplings()}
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
        given = np.array([self._preferred.get(joint, math.nan) for joint in arm.joints])
        bounds = self._limits.of(arm.joints)
        is_in_range = np.all((bounds.lower <= given) & (given <= bounds.upper))
        if is_in_range and not self._try(arm, given):
            return
        rest, poses, is_good = self._candidates(arm)
        sizes = [_ROOM / 10 if self._tree.slides(joint) else _ROOM for joint in arm.joints]
        moves = self._random.choice([-1, 1], (_MOVES, len(sizes))) * sizes

        def cost(pose: np.ndarray) -> tuple[int, int]:
            """Its collisions, and then how many small moves from it have any."""
            count = self._try(arm, pose)
            if count:
                return count, _MOVES
            around = np.clip(pose + moves, bounds.lower, bounds.upper)
            return 0, len([moved for moved in around if self._try(arm, moved)])

        costs = []
        for pose in poses[:_MOST_TRIED]:
            costs.append(cost(pose))
            if costs[-1] == (0, 0) or [count for count, _ in costs].count(0) == _MOST_FREE:
                break
        best = poses[costs.index(min(costs))]
        for index in range(len(best)):  # a joint that need not move stays where the model has it
            plainer = best.copy()
            plainer[index] = rest[index]
            if best[index] != rest[index] and is_good(plainer) and cost(plainer) <= min(costs):
                best = plainer
        self._try(arm, best)

    def _try(self, arm: Group, pose: np.ndarray) -> int:
        """Puts the arm there, and counts its collisions."""
        self.pose.update(zip(arm.joints, pose.tolist(), strict=True))
        return len(self.collisions(arm))

    def _find_nested(self) -> set[Pair]:
        counts: Counter[Pair] = Counter()
        rest = dict(self.pose)
        joints = [joint for arm in self._tools for joint in arm.joints]
        lower, upper = self._range(joints, 0)
        for sample in self._random.uniform(lower, upper, (_SAMPLES, len(joints))):
            self._tree.robot.place(self._data, rest | dict(zip(joints, sample, strict=True)))
            counts.update(contacts(self._model, self._data).keys())
        self._tree.robot.place(self._data, {joint: self._limits.rest_of(joint) for joint in rest})
        at_rest = contacts(self._model, self._data)
        often = (
            pair
            for pair, count in counts.items()
            if count >= _SAMPLES * self._nested_share(pair, pair in at_rest)
        )
        return {pair for pair in often if any(self._is_moved(pair, arm) for arm in self._tools)}

    def _nested_share(self, pair: Pair, is_close_at_rest: bool) -> float:
        if not is_within_robot(self._tree.robot, pair):
            return 1.0  # a floor is overlooked only by what can't leave it
        both_move = self._model.body_weldid[list(pair)].all()
        most_joints = _NEIGHBOURS if both_move else _NEIGHBOURS_OF_FIXED
        are_neighbours = joints_apart(self._model, pair) <= most_joints
        return _NESTED_IF_AT_REST if are_neighbours and is_close_at_rest else _NESTED

    def _is_moved(self, pair: Pair, arm: Group) -> bool:
        """Whether the filter would keep this pair apart, as the arm moves."""
        model = self._model
        is_one_tree = model.body_rootid[pair[0]] == model.body_rootid[pair[1]]
        if is_one_tree and joints_apart(model, pair) <= 1:
            return False
        first, second = (self._carrying(body, arm) for body in pair)
        return first != second

    def _carrying(self, body: int, arm: Group) -> set[str]:
        """The arm's joints that move this body, directly or through a mimic."""
        model = self._model
        joints = set()
        while body:
            for index in range(
                model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body]
            ):
                name = model.joint(index).name
                if self._leaders.get(name, name) in arm.joints:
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

    def _candidates(
        self, arm: Group
    ) -> tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], bool]]:
        """The model's own pose, poses around it with the best first, and the test of a good one.

        A good pose is clear of the table and far from a singularity.
        """
        joints = arm.joints
        lower, upper = self._range(joints, _FROM_THE_ENDS)
        rest = np.clip([self._limits.rest_of(joint) for joint in joints], lower, upper)
        scale = np.where([self._tree.slides(joint) for joint in joints], (upper - lower) / 3, 1)
        steps = self._random.choice(_STEPS, (_CANDIDATES, len(joints)))
        poses = np.clip(np.vstack([rest, rest + steps * scale]), lower, upper)
        poses = np.unique(poses.round(_DIGITS), axis=0)
        scores = np.array([self._judge(arm, pose) for pose in poses])
        least = scores.max(axis=0) * (_DEXTEROUS, _HIGH)
        is_cramped, is_low = (scores < least).T
        order = np.lexsort((np.abs((poses - rest) / scale).sum(axis=1), is_cramped, is_low))
        return rest.round(_DIGITS), poses[order], lambda p: all(self._judge(arm, p) >= least)

    def _judge(self, arm: Group, pose: np.ndarray) -> tuple[float, float]:
        """The manipulability of its tool, and the height of its lowest part, over the table."""
        model = self._model
        data = self._data
        self._tree.robot.place(data, self.pose | dict(zip(arm.joints, pose, strict=True)))
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        jacobian = np.empty((6, model.nv))
        tool = self._tools[arm]
        mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], data.subtree_com[tool], tool)
        columns = [model.joint(joint).dofadr[0] for joint in arm.joints]
        rows = 6 if len(columns) >= 6 else 3  # a shorter arm can only choose its tool's position
        values = np.linalg.svd(jacobian[:rows, columns], compute_uv=False)
        dexterity = float(np.prod(values).round(12)) if len(columns) >= 3 else 1.0
        return dexterity, float(data.xpos[subtree(model, tool), 2].min())

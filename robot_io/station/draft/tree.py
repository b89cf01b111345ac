"""The tree of a robot's driven joints, as chains between its branching points."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import mujoco
import numpy as np

from robot_io.station.model.robot import RobotModel


@dataclass
class Chain:
    """Joints that each carry the next, and the chains that the last one carries."""

    joints: list[str]
    branches: list["Chain"] = field(default_factory=list)

    def all_joints(self) -> list[str]:
        return self.joints + [joint for branch in self.branches for joint in branch.all_joints()]

    def depth(self) -> int:
        return len(self.joints) + max((branch.depth() for branch in self.branches), default=0)


class JointTree:
    """Answers questions about the joints in the model's own pose."""

    def __init__(self, robot: RobotModel) -> None:
        self.robot = robot
        self.model = robot.model
        self.data = mujoco.MjData(robot.model)
        mujoco.mj_kinematics(self.model, self.data)

    def chains(self, joints: list[str]) -> list[Chain]:
        """Of these joints alone, as if the others were fixed."""
        children: dict[str | None, list[str]] = {}
        for joint in joints:
            parent = next((each for each in self.carriers(joint) if each in joints), None)
            children.setdefault(parent, []).append(joint)

        def chain_from(joint: str) -> Chain:
            chain = Chain([joint])
            while len(children.get(chain.joints[-1], [])) == 1:
                chain.joints += children[chain.joints[-1]]
            chain.branches = [chain_from(child) for child in children.get(chain.joints[-1], [])]
            return chain

        return [chain_from(joint) for joint in children.get(None, [])]

    def carriers(self, joint: str) -> Iterator[str]:
        """The joints between this one and the base, nearest first."""
        model = self.model
        dof = model.dof_parentid[model.joint(joint).dofadr[0]]
        while dof >= 0:
            yield model.joint(model.dof_jntid[dof]).name
            dof = model.dof_parentid[dof]

    def body_of(self, joint: str) -> int:
        return int(self.model.joint(joint).bodyid[0])

    def slides(self, joint: str) -> bool:
        return bool(self.model.joint(joint).type[0] == mujoco.mjtJoint.mjJNT_SLIDE)

    def travel(self, joint: str) -> float:
        """The width of its range, which may be infinite."""
        compiled = self.model.joint(joint)
        return float(np.ptp(compiled.range)) if compiled.limited[0] else np.inf

    def length(self, chain: Chain) -> float:
        """From its first joint to its farthest, along the links."""

        def between(first: str, second: str) -> float:
            anchors = [self.data.joint(joint).xanchor for joint in (first, second)]
            return float(np.linalg.norm(anchors[0] - anchors[1]))

        own = sum(between(*pair) for pair in pairwise(chain.joints))
        beyond = (between(chain.joints[-1], b.joints[0]) + self.length(b) for b in chain.branches)
        return own + max(beyond, default=0.0)

    def is_named(self, joint: str, pattern: str) -> bool:
        """Whether a word of its name, or of its link's, starts with the pattern."""
        link = self.model.body(self.body_of(joint)).name
        return has_word(joint, pattern) or has_word(link, pattern)


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]


def has_word(name: str, pattern: str) -> bool:
    return any(re.match(pattern, word) for word in words(name))

"""Sorts a robot's joints into arms, grippers, hands and legs."""

import math
from collections import Counter
from dataclasses import dataclass

from robot_io.hal.device import Kind
from robot_io.station.draft.tree import Chain, JointTree, has_word, words
from robot_io.station.model.closed_geometry import closed_by_shape, subtree

_WHEEL = "wheel|cast[eo]r|t[iy]re|roller|steer|suspension"
_LEG = "hip|thigh|knee|calf|ankle|leg$|[hk]fe$|haa$"
_FINGER = "finger|jaw|claw|thumb|knuckle"
_GRIPPER = f"grip|{_FINGER}"
_WRIST = "wrist|roll|rot|yaw|pitch|base"
_PARTS = ("head", "neck", "torso", "waist", "trunk", "spine", "laser", "camera", "lift")
_ARM = "shoulder|elbow|wrist"
_NO_FINGER = "|".join([_LEG, _ARM, *_PARTS])
_SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}
_LONGEST_FINGER = 0.2  # metres, from its first joint to its last
_LONGEST_STROKE = 0.11  # metres, of a sliding finger
_WIDEST_JAW = 2.6  # radians
_FEWEST_ARM_JOINTS = 3


@dataclass(eq=False)
class Group:
    """The joints of one device."""

    kind: Kind
    joints: list[str]
    arm: "Group | None" = None
    """The one that carries this gripper or hand."""
    name: str = ""


@dataclass
class Layout:
    """A robot's devices, and the joints that are in none."""

    groups: list[Group]
    wheels: list[str]
    idle: list[str]
    """They move nothing that has a shape, as a motor's shaft does."""


def guess_layout(tree: JointTree) -> Layout:
    joints = tree.robot.actuated_joints()
    wheels = _wheels(tree, joints)
    joints = [joint for joint in joints if joint not in wheels]
    idle = _idle(tree, tree.chains(joints), is_root=True)
    groups = _sort(tree, tree.chains([joint for joint in joints if joint not in idle]), None)
    legs = [joint for group in groups if group.kind == "legs" for joint in group.joints]
    groups = [group for group in groups if group.kind != "legs"]
    if legs:
        groups.append(Group("legs", legs))
    _name(groups)
    return Layout(groups, wheels, idle)


def _wheels(tree: JointTree, joints: list[str]) -> list[str]:
    """With the endless joints that carry only wheels, as a caster's swivel does."""
    carried: dict[str, list[str]] = {joint: [] for joint in joints}
    for joint in joints:
        for carrier in tree.carriers(joint):
            carried.get(carrier, []).append(joint)
    wheels: list[str] = []
    for joint in reversed(joints):  # what a joint carries comes after it
        is_endless = tree.travel(joint) > 3 * math.tau
        may_be_one = tree.is_named(joint, _WHEEL) or (is_endless and carried[joint])
        if may_be_one and set(carried[joint]) <= set(wheels):
            wheels.insert(0, joint)
    return [] if wheels == joints else wheels


def _idle(tree: JointTree, chains: list[Chain], is_root: bool = False) -> list[str]:
    """The side branches that have no shape, beside one that has, and a gripper's endless motor."""
    model = tree.model
    leaders = {coupling.leader for coupling in tree.robot.couplings()}

    def has_shape(chain: Chain) -> bool:
        bodies = subtree(model, tree.body_of(chain.joints[0]))
        return bool(model.body_geomnum[bodies].any() or leaders & set(chain.all_joints()))

    def is_motor(chain: Chain) -> bool:
        is_alone = len(chain.all_joints()) == 1 and chain.joints[0] not in leaders
        return not is_root and is_alone and math.isinf(tree.travel(chain.joints[0]))

    bare = [c for c in chains if (not has_shape(c) and c.depth() < _FEWEST_ARM_JOINTS)]
    dropped = bare if len(bare) < len(chains) else []
    if any(_is_gripper_joint(tree, c.joints[0]) and not is_motor(c) for c in chains):
        dropped = [chain for chain in chains if chain in dropped or is_motor(chain)]
    if len(dropped) == len(chains):
        dropped = []
    idle = []
    for chain in chains:
        idle += chain.all_joints() if chain in dropped else _idle(tree, chain.branches)
    return idle


def _sort(tree: JointTree, chains: list[Chain], carrier: Group | None) -> list[Group]:
    """`chains` start at one link."""
    if _are_fingers(tree, chains):
        joints = [joint for chain in chains for joint in chain.all_joints()]
        return [Group("gripper" if len(joints) <= 2 else "hand", joints, carrier)]
    return [group for chain in chains for group in _sort_chain(tree, chain)]


def _sort_chain(tree: JointTree, chain: Chain) -> list[Group]:
    if not chain.branches and any(tree.is_named(joint, _LEG) for joint in chain.joints):
        has_arm = any(has_word(joint, _ARM) for joint in chain.joints)
        if not has_arm:
            return [Group("legs", chain.joints)]
    arm = Group("arm", list(chain.joints))
    if chain.branches:
        beyond = _sort(tree, chain.branches, arm)
        is_wrist = len(arm.joints) < _FEWEST_ARM_JOINTS and beyond[0].arm is arm
        if is_wrist and beyond[0].kind == "hand":
            return [Group("hand", chain.all_joints())]
        return [arm, *beyond]
    fingers: list[str] = []
    while len(arm.joints) > 1 and len(fingers) < 2 and _is_gripper_joint(tree, arm.joints[-1]):
        if fingers and not has_word(arm.joints[-1], _FINGER):
            break
        fingers.insert(0, arm.joints.pop())
    return [arm, Group("gripper", fingers, arm)] if fingers else [arm]


def _are_fingers(tree: JointTree, chains: list[Chain]) -> bool:
    if len(chains) == 1:
        return all(_is_gripper_joint(tree, joint) for joint in chains[0].all_joints())
    for chain in chains:
        is_other = any(has_word(joint, _NO_FINGER) for joint in chain.joints)
        if is_other or tree.length(chain) >= _LONGEST_FINGER:
            return False
    return bool(chains)


def _is_gripper_joint(tree: JointTree, joint: str) -> bool:
    """By its name, by a mimic that moves beside it, or as a short slide or a jaw on an arm."""
    if has_word(joint, _FINGER) or (has_word(joint, _GRIPPER) and not has_word(joint, _WRIST)):
        return True
    if tree.is_named(joint, _FINGER) and not has_word(joint, _WRIST):
        return True
    carriers = list(tree.carriers(joint))
    for follower, leader, *_ in tree.robot.couplings():
        is_beside = follower not in carriers and joint not in tree.carriers(follower or joint)
        if leader == joint and is_beside:
            return True
    hinges = [carrier for carrier in carriers if carrier and not tree.slides(carrier)]
    if len(hinges) < 4:
        return False
    if tree.slides(joint):
        return tree.travel(joint) < _LONGEST_STROKE
    may_be_a_jaw = tree.travel(joint) < _WIDEST_JAW and not tree.is_named(joint, _NO_FINGER)
    return may_be_a_jaw and closed_by_shape(tree.model, joint) is not None


def _name(groups: list[Group]) -> None:
    """By kind or part, with a side or a number where there are several."""
    arms = [group for group in groups if group.kind == "arm"]
    stems = {group: _stem(group) if len(arms) > 1 else group.kind for group in groups}
    counts = Counter(stems.values())
    for stem, count in counts.items():
        alike = [group for group in groups if stems[group] == stem]
        labels = [_label(group) for group in alike]
        for number, (group, label) in enumerate(zip(alike, labels, strict=True), 1):
            if count == 1:
                group.name = stem
            else:
                group.name = (
                    f"{label}_{stem}" if label and labels.count(label) == 1 else f"{stem}_{number}"
                )


def _stem(group: Group) -> str:
    if group.kind != "arm":
        return group.kind
    parts = [next((word for word in words(joint) if word in _PARTS), "") for joint in group.joints]
    part = parts[0] if all(parts) else ""
    if part or len(group.joints) > 1:
        return part or "arm"
    own = [word for word in words(group.joints[0]) if word != "joint" and len(word) > 2]
    return f"{own[0][:24]}_axis" if own and own[0].isalpha() else "arm"


def _label(group: Group) -> str:
    """Left or right, where its joints' names say so."""
    if group.arm and _label(group.arm):
        return _label(group.arm)
    return next((_SIDES[word] for word in words(group.joints[0]) if word in _SIDES), "")

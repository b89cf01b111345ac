"""Joints that move together: a URDF's mimics, and an MJCF's equalities."""

from collections.abc import Collection
from typing import NamedTuple

import mujoco
import numpy as np

from robot_io.station.model.repairs import Repairs

_LEAST_SHARED = 0.1
"""Of the narrower range. A follower that leaves its leader less than this has a wrong range."""
_CONFLICT = "these joints' ranges contradict those that they mimic, and are ignored: {names}."


class Coupling(NamedTuple):
    """follower = offset + multiplier * leader"""

    follower: str
    leader: str
    multiplier: float
    offset: float


def read_couplings(model: mujoco.MjModel) -> dict[int, Coupling]:
    """The linear ones, by the number of their equality."""
    couplings = {}
    for index in np.flatnonzero(model.eq_active0).tolist():
        constant, multiplier, *higher = model.eq_data[index, :5].tolist()
        pair = _joints_of(model, index)
        if pair is None or any(higher):
            continue
        if model.eq_type[index] == mujoco.mjtEq.mjEQ_TENDON:
            start = model.tendon_adr[model.eq_obj1id[index]]
            first, second = model.wrap_prm[start : start + 2].tolist()
            constant /= first
            multiplier = -second / first
        follower, leader = map(model.joint, pair)
        # An equality counts from each joint's `ref`.
        offset = float(follower.qpos0[0] + constant - multiplier * leader.qpos0[0])
        couplings[index] = Coupling(follower.name, leader.name, multiplier, offset)
    return couplings


def coupled_to(model: mujoco.MjModel, joints: Collection[str]) -> set[str]:
    """The other joints that must move when these do."""
    pairs = (_joints_of(model, index) for index in np.flatnonzero(model.eq_active0).tolist())
    names = [{model.joint(joint).name for joint in pair} for pair in pairs if pair]
    group = set(joints)
    while any(pair & group and pair - group for pair in names):
        group.update(*(pair for pair in names if pair & group))
    return group - set(joints)


def choose_leaders(spec: mujoco.MjSpec, model: mujoco.MjModel, commanded: Collection[str]) -> None:
    """Rewrites the equalities so that each joint follows its group's one leader directly.

    The leader is the joint that a device commands, or else the one that follows no other.
    """
    waiting = {index: c for index, c in read_couplings(model).items() if c.multiplier}
    followers = {coupling.follower for coupling in waiting.values()}
    first = [coupling.leader for coupling in waiting.values() if coupling.leader not in followers]
    for leader in (*commanded, *first):
        if coupled_to(model, [leader]) & set(commanded):
            continue
        known = {leader: (1.0, 0.0)}
        while True:
            index = next(
                (i for i, c in waiting.items() if (c.follower in known) != (c.leader in known)),
                None,
            )
            if index is None:
                break
            old = waiting.pop(index)
            if old.leader in known:
                multiplier, offset = known[old.leader]
                joint = old.follower
                known[joint] = (old.multiplier * multiplier, old.offset + old.multiplier * offset)
            else:
                multiplier, offset = known[old.follower]
                joint = old.leader
                known[joint] = (multiplier / old.multiplier, (offset - old.offset) / old.multiplier)
            is_of_joints = model.eq_type[index] == mujoco.mjtEq.mjEQ_JOINT
            if old.leader != leader or not is_of_joints:
                _rewrite(spec, model, index, Coupling(joint, leader, *known[joint]))


def mend_ranges(spec: mujoco.MjSpec, model: mujoco.MjModel, repairs: Repairs) -> set[str]:
    """Takes the range off each follower that contradicts its leader's, and returns their names.

    Authors often paste the leader's range onto a joint that turns the other way.
    """
    mended = set()
    for coupling in read_couplings(model).values():
        if not (coupling.follower and coupling.leader):
            continue
        follower = model.joint(coupling.follower)
        leader = model.joint(coupling.leader)
        if not (follower.limited[0] and leader.limited[0] and coupling.multiplier):
            continue
        driven = np.sort(coupling.offset + coupling.multiplier * leader.range)
        shared = min(driven[1], follower.range[1]) - max(driven[0], follower.range[0])
        if shared < _LEAST_SHARED * min(np.ptp(driven), np.ptp(follower.range)):
            repairs.add(_CONFLICT, f"{coupling.follower} (of {coupling.leader})")
            follower.limited[0] = False
            spec.joint(coupling.follower).limited = mujoco.mjtLimited.mjLIMITED_FALSE
            mended.add(coupling.follower)
    return mended


def _joints_of(model: mujoco.MjModel, equality: int) -> tuple[int, int] | None:
    """The two joints that it ties: directly, or by fixing the length of their tendon."""
    first = int(model.eq_obj1id[equality])
    second = int(model.eq_obj2id[equality])
    if model.eq_type[equality] == mujoco.mjtEq.mjEQ_JOINT and second >= 0:
        return first, second
    if model.eq_type[equality] == mujoco.mjtEq.mjEQ_TENDON and second < 0:
        wraps = slice(model.tendon_adr[first], model.tendon_adr[first] + model.tendon_num[first])
        is_fixed = (model.wrap_type[wraps] == mujoco.mjtWrap.mjWRAP_JOINT).all()
        if is_fixed and model.tendon_num[first] == 2 and model.wrap_prm[wraps].all():
            follower, leader = model.wrap_objid[wraps].tolist()
            return follower, leader
    return None


def _rewrite(spec: mujoco.MjSpec, model: mujoco.MjModel, index: int, coupling: Coupling) -> None:
    """In the compiled model too, since compiling again is slow for one with meshes."""
    if not (coupling.follower and coupling.leader):
        return  # a spec finds a joint only by its name
    follower = model.joint(coupling.follower)
    leader = model.joint(coupling.leader)
    constant = coupling.offset + coupling.multiplier * leader.qpos0[0] - follower.qpos0[0]
    equality = spec.equalities[index]
    equality.type = mujoco.mjtEq.mjEQ_JOINT
    equality.objtype = mujoco.mjtObj.mjOBJ_JOINT
    equality.name1 = coupling.follower
    equality.name2 = coupling.leader
    equality.data[:2] = constant, coupling.multiplier
    model.eq_type[index] = mujoco.mjtEq.mjEQ_JOINT
    model.eq_obj1id[index] = follower.id
    model.eq_obj2id[index] = leader.id
    model.eq_data[index, :2] = constant, coupling.multiplier

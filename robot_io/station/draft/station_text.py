"""Puts the guesses together, as a station file and as sentences for the user."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import yaml

from robot_io.errors import InputError
from robot_io.station.draft.devices import Group, Layout, guess_layout
from robot_io.station.draft.home import Home, guess_home
from robot_io.station.draft.limits import guess_limits, guess_sag
from robot_io.station.draft.tool import guess_tool
from robot_io.station.draft.tree import JointTree
from robot_io.station.model.closed_geometry import closed_by_shape
from robot_io.station.model.couplings import choose_leaders
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.repairs import listed, listed_pairs
from robot_io.station.model.robot import RobotModel, load_robot, quiet_mujoco
from robot_io.station.model.xacro_file import Arguments

_HEADER = "# `robot-io init` guessed this from the model. Check it before you move a real robot.\n"
_WIDTH = 100
_MOST_SAG = 0.015
_OPEN = 0.75
"""How far a gripper is open at home."""
_CAMERA = "# top: {kind: camera, mount: {xyz: [1, 0, 1], look_at: [0, 0, 0.2]}}"


class Draft(NamedTuple):
    """A station file's text, and a sentence for each guess in it."""

    text: str
    guesses: list[str]


def draft_station(
    path: Path, address: str, arguments: Mapping[str, str], is_own_file: bool = True
) -> Draft:
    """`address` is how the station file is to name the model at `path`."""
    with quiet_mujoco():
        robot = load_robot(path, Arguments(arguments), is_own_file)
        choose_leaders(robot.spec, robot.model, ())
        tree = JointTree(robot)
        layout = guess_layout(tree)
        if not layout.groups:
            raise InputError(
                f"{path}: it has no named joint that turns or slides, so none to drive."
            )
        return _Writer(tree, layout).write(address, arguments)


class _Writer:
    """Gathers the file's keys, and says each guess as it makes it."""

    def __init__(self, tree: JointTree, layout: Layout) -> None:
        self._tree = tree
        self._layout = layout
        self._limits = LimitTable(tree.robot)
        self._limits.follow_couplings()
        self._preferred = _models_own_home(tree.robot)
        self._guesses: list[str] = []

    def write(self, address: str, arguments: Mapping[str, str]) -> Draft:
        groups = self._layout.groups
        devices = {group.name: self._device(group) for group in groups}
        home = guess_home(self._tree, groups, self._limits, self._preferred)
        self._say_home(home)
        self._say_left_out()
        head: dict[str, Any] = {"model": address}
        if arguments:
            head["xacro_args"] = dict(arguments)
        if _keyframe_of(self._tree.robot, home.pose):
            head["home"] = _keyframe_of(self._tree.robot, home.pose)
        else:
            head["home"] = {joint: _short(position) for joint, position in home.pose.items()}
        text = _HEADER + _dump(head | {"devices": devices}) + f"  {_CAMERA}\n"
        allowed = [list(pair) for pair in home.nested + home.touching]
        if allowed:
            text += _dump({"collisions": {"allow": allowed}})
        return Draft(text, self._guesses)

    def _device(self, group: Group) -> dict[str, Any]:
        keys: dict[str, Any] = {"kind": group.kind, "joints": list(group.joints)}
        carrier = f", on {group.arm.name}" if group.arm else ""
        self._guesses.append(f"{group.name} ({group.kind}{carrier}): {listed(group.joints)}.")
        limits = guess_limits(self._tree, group, self._limits)
        if group.kind == "arm":
            gripper = next((g for g in self._layout.groups if g.arm is group), None)
            tool = guess_tool(self._tree, group, gripper)
            if tool:
                keys["tool"] = tool.keys
                self._guesses.append(f"  Its tool is on {tool.keys['link']}: {tool.reason}.")
        if group.kind == "gripper":
            keys |= self._closed_at(group)
        sag = guess_sag(self._tree, group, self._limits)
        if sag > _MOST_SAG:
            keys["gravity_compensation"] = True
            self._guesses.append(
                f"  The model's own actuators would sag by up to {sag:.2g} rad, so the simulator "
                "carries its weight."
            )
        if limits:
            keys["limits"] = limits
        if limits.keys() - {"position"}:
            self._guesses.append("  Its speed is limited for a first run, and not by the model.")
        if "position" in limits:
            self._guesses.append("  Its ranges are those of the model's <ros2_control>.")
        needed = ("lower",) if group.kind in ("arm", "gripper") else ("lower", "effort")
        for limit in needed:
            unknown = [joint for joint in group.joints if not self._limits.knows(joint, limit)]
            if unknown:
                key = "position" if limit == "lower" else limit
                self._guesses.append(f"  On hardware it needs `limits.{key}`: {listed(unknown)}.")
        return keys

    def _closed_at(self, gripper: Group) -> dict[str, Any]:
        """Also has it start open."""
        model = self._tree.model
        found = {joint: closed_by_shape(model, joint, gripper.joints) for joint in gripper.joints}
        ends = {joint: end for joint, end in found.items() if end}
        if len(ends) < len(found):
            self._guesses.append(
                "  Its shape does not tell which end is closed. Add `closed_at: lower` or `upper`."
            )
            return {}
        for joint, end in ends.items():
            bounds = self._limits.of([joint])
            share = _OPEN if end == "lower" else 1 - _OPEN
            opened = bounds.lower[0] + share * (bounds.upper[0] - bounds.lower[0])
            self._preferred.setdefault(joint, round(opened, 3))
        said = ", ".join(f"the {end} end of {joint}" for joint, end in ends.items())
        self._guesses.append(f"  By its shape, it is closed at {said}.")
        is_uniform = len(set(ends.values())) == 1
        return {"closed_at": ends[gripper.joints[0]] if is_uniform else ends}

    def _say_home(self, home: Home) -> None:
        arms = [j for group in self._layout.groups if group.kind == "arm" for j in group.joints]
        model = self._tree.model
        if home.touching:
            self._guesses.append(
                "home: no pose was found that is free of collisions. These links touch in it, and "
                f"are in `collisions.allow`: {listed_pairs(home.touching)}."
            )
        elif all(self._preferred.get(joint) == home.pose[joint] for joint in arms):
            self._guesses.append("home: the model's own pose.")
        elif model.geom_contype.any() or model.geom_conaffinity.any():
            self._guesses.append("home: a pose near the model's own, free of collisions.")
        else:
            self._guesses.append("home: near the model's own pose. It has no shapes to collide.")
        if home.nested:
            pairs = listed_pairs(home.nested)
            self._guesses.append(
                f"collisions.allow: close in many poses, and so not checked: {pairs}."
            )

    def _say_left_out(self) -> None:
        if self._layout.wheels:
            self._guesses.append(
                f"Left out as wheels, so the base stands still: {listed(self._layout.wheels)}."
            )
        if self._layout.idle:
            self._guesses.append(f"Left out as parts of a drive: {listed(self._layout.idle)}.")
        model = self._tree.model
        floats = self._tree.robot.floats(self._layout.groups[0].joints[0])
        if floats and not model.body_geomnum[0]:
            self._guesses.append("Its base floats, and it has no floor. Give it a `scene`.")
        elif not floats and any(group.kind == "legs" for group in self._layout.groups):
            self._guesses.append(
                "Its base is fixed. To walk, add `base: {floating: true}` and a `scene`."
            )


def _models_own_home(robot: RobotModel) -> dict[str, float]:
    """An MJCF's keyframe, or ros2_control's initial values unless those are all zero."""
    model = robot.model
    if model.nkey:
        qpos = _home_key(model).qpos
        return {joint: float(qpos[model.joint(joint).qposadr[0]]) for joint in robot.joints}
    controlled = robot.from_urdf.controlled if robot.from_urdf else {}
    initial = {name: j.initial for name, j in controlled.items() if math.isfinite(j.initial)}
    return initial if len([value for value in initial.values() if value]) > 1 else {}


def _home_key(model: mujoco.MjModel) -> Any:
    keys = [model.key(index) for index in range(model.nkey)]
    return next((key for key in keys if key.name == "home"), keys[0])


def _keyframe_of(robot: RobotModel, pose: dict[str, float]) -> str:
    """The name of the keyframe that is this pose. It places a floating base and objects too."""
    if robot.model.nkey and pose.items() <= _models_own_home(robot).items():
        return str(_home_key(robot.model).name)
    return ""


def _short(value: float) -> float:
    return float(f"{value:.6g}") + 0.0  # adding zero turns -0.0 into 0.0


def _dump(keys: dict[str, Any]) -> str:
    return yaml.dump(keys, Dumper=_Dumper, sort_keys=False, width=_WIDTH, allow_unicode=True)


class _Dumper(yaml.SafeDumper):
    """Writes lists of plain values on one line, and quotes text that could pass for a number."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: Any = None) -> Any:
        is_flat = not any(isinstance(item, list) for item in sequence)
        return super().represent_sequence(tag, sequence, is_flat)

    def represent_scalar(self, tag: str, value: Any, style: Any = None) -> Any:
        is_text = tag.endswith(":str")
        is_ambiguous = value[:1].isdigit() or value.lower() in ("true", "false", "null")
        return super().represent_scalar(tag, value, '"' if is_text and is_ambiguous else style)

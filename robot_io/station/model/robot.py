"""Loads the robot's MJCF, URDF or xacro file, and answers questions about it."""

import contextlib
import re
import warnings
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import mujoco
import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.files.text import read_text
from robot_io.files.yaml_file import Document, Key
from robot_io.station.model import description_topic, xml_text
from robot_io.station.model.couplings import Coupling, mend_ranges, read_couplings
from robot_io.station.model.mjcf import load_mjcf, mend_mjcf
from robot_io.station.model.packages import ADVICE, Packages, find_in_any_case
from robot_io.station.model.repairs import Repairs
from robot_io.station.model.size import MAX_MODEL_BYTES, require_modest
from robot_io.station.model.urdf.convert import Urdf, convert
from robot_io.station.model.xacro_file import Arguments, expand_xacro

_ONE_AXIS = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)


@dataclass
class RobotModel:
    """`model` is the file as compiled before anything was fitted to `spec`."""

    path: Path
    spec: mujoco.MjSpec
    model: mujoco.MjModel
    from_urdf: Urdf | None = None
    notes: list[str] = field(default_factory=list)
    """What had to be mended, or is ignored."""
    joints: list[str] = field(init=False)
    """Those with one axis, in the model's order."""

    def __post_init__(self) -> None:
        joints = (self.model.joint(index) for index in range(self.model.njnt))
        self.joints = [
            joint.name for joint in joints if joint.name and int(joint.type[0]) in _ONE_AXIS
        ]

    def couplings(self) -> list[Coupling]:
        return list(read_couplings(self.model).values())

    def floats(self, joint: str) -> bool:
        """Whether it is part of a robot whose base is free."""
        model = self.model
        floating = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
        return model.body_rootid[model.joint(joint).bodyid[0]] in floating

    def place(self, data: mujoco.MjData, pose: Mapping[str, float]) -> None:
        """Sets these joints, and those that follow them."""
        for joint, position in pose.items():
            data.joint(joint).qpos = position
        for follower, leader, multiplier, offset in self.couplings():
            if follower and follower not in pose and leader in pose:
                data.joint(follower).qpos = offset + multiplier * pose[leader]

    def actuators_of(self, joint: str, through_tendons: bool = False) -> list[int]:
        model = self.model
        index = self.model.joint(joint).id
        found = []
        for actuator, (kind, (target, _)) in enumerate(
            zip(model.actuator_trntype, model.actuator_trnid, strict=True)
        ):
            if kind == mujoco.mjtTrn.mjTRN_JOINT and target == index:
                found.append(actuator)
            elif through_tendons and kind == mujoco.mjtTrn.mjTRN_TENDON:
                start = model.tendon_adr[target]
                wraps = slice(start, start + model.tendon_num[target])
                is_joint = model.wrap_type[wraps] == mujoco.mjtWrap.mjWRAP_JOINT
                if np.any(is_joint & (model.wrap_objid[wraps] == index)):
                    found.append(actuator)
        return found

    def actuated_joints(self) -> list[str]:
        """In a model with no actuators, that is every joint that follows no other."""
        followers = {coupling.follower for coupling in self.couplings()}
        return [
            joint
            for joint in self.joints
            if self.actuators_of(joint)
            or (joint not in followers and (not self.model.nu or self.actuators_of(joint, True)))
        ]

    def require_joint(self, name: str, document: Document, key: Key) -> None:
        if name not in self.joints:
            hint = suggest(name, self.joints)
            raise document.error(key, f'the model has no joint "{name}". {hint}')


@contextlib.contextmanager
def quiet_mujoco() -> Iterator[None]:
    """Its compiler's warnings are about saving models, and it would log them to a file."""
    previous = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        mujoco.set_mju_user_warning(previous)


def is_address(name: str) -> bool:
    """Whether a model's name is something other than a path."""
    return name.startswith(("menagerie:", "package://", description_topic.PREFIX))


def find_model(name: str, document: Document, key: Key) -> Path:
    if name.startswith("menagerie:"):
        return _from_menagerie(name.removeprefix("menagerie:"), document, key)
    if name.startswith(description_topic.PREFIX):
        return description_topic.fetch_description(name, document, key)
    if not name.startswith("package://"):
        found = find_in_any_case(document.path_at(key, name.replace("\\", "/")))
        return found or document.file_at(key, name)
    path = Packages(document.place(key)[0]).file(name)
    if path is None:
        raise document.error(key, f"{name} was not found. {ADVICE}")
    return path


def _from_menagerie(name: str, document: Document, key: Key) -> Path:
    try:
        import mujoco_menagerie as menagerie
    except ImportError:
        raise document.error(key, "this needs: pip install mujoco-menagerie") from None
    if name not in menagerie.names():
        raise document.error(key, f'Menagerie has no "{name}". {suggest(name, menagerie.names())}')
    try:
        return Path(menagerie.get(name).xml())
    except Exception as error:
        fix = "Offline, set MENAGERIE_ROOT to a checkout."
        raise document.error(key, f"{name} could not be fetched: {error}. {fix}") from None


def load_robot(
    path: Path | None, arguments: Arguments | None = None, is_own_file: bool = True
) -> RobotModel:
    """With no path, an empty world: a station of sensors needs no model.

    A xacro is a program, so only the user's own file is expanded, never one from the network.
    """
    if path is None:
        spec = mujoco.MjSpec()
        return RobotModel(Path("no model"), spec, spec.compile())
    packages = Packages(path)
    repairs = Repairs(path)
    written = read_text(path, MAX_MODEL_BYTES)
    for prefix in xml_text.undeclared_prefixes(written):
        repairs.add("these XML prefixes are not declared, which is overlooked: {names}.", prefix)
    text = xml_text.tidy(written)
    if is_own_file and (path.suffix.lower() == ".xacro" or "<xacro:" in text):
        arguments = Arguments({}) if arguments is None else arguments
        text = xml_text.tidy(expand_xacro(path, arguments, packages))
    root = xml_text.parse(text, path)
    if root.tag not in ("robot", "mujoco"):
        raise InputError(f"{path}:1: a model starts with <robot> or <mujoco>, not <{root.tag}>.")
    require_modest(root, path)
    try:
        if root.tag == "robot":
            robot = _from_urdf(root, text, path, packages, repairs)
        else:
            robot = _from_mjcf(text, path, packages, repairs)
    except InputError:
        raise
    except ValueError as error:
        line = re.search(r"line (\d+)", str(error)) if root.tag == "mujoco" else None
        raise InputError(f"{path}{':' + line[1] if line else ''}: {one_line(error)}") from None
    unranged = mend_ranges(robot.spec, robot.model, repairs)
    robot.notes = repairs.notes()
    if robot.from_urdf:
        robot.notes += robot.from_urdf.unread
        robot.from_urdf.limits = [
            (joint, limit, value, tag)
            for joint, limit, value, tag in robot.from_urdf.limits
            if joint not in unranged or limit not in ("lower", "upper")
        ]
    return robot


def one_line(error: Exception) -> str:
    return " ".join(str(error).removeprefix("Error: ").split())


def _from_mjcf(text: str, path: Path, packages: Packages, repairs: Repairs) -> RobotModel:
    spec = load_mjcf(path, text)
    with contextlib.suppress(ValueError):
        return RobotModel(path, spec, spec.compile())
    spec = load_mjcf(path, text)
    mend_mjcf(spec, path, packages, repairs)
    return RobotModel(path, spec, spec.compile())


def _from_urdf(
    root: ET.Element, text: str, path: Path, packages: Packages, repairs: Repairs
) -> RobotModel:
    spec, urdf = convert(root, text, path, packages, repairs)
    model = spec.compile()
    # MuJoCo lets a link collide with its parent if that is fixed to the world.
    # Links with nothing solid are left out, since there can be many of them.
    solid = [model.body(i) for i in np.unique(model.geom_bodyid[model.geom_contype > 0])]
    fixed = [body for body in solid if body.weldid[0] == 0]
    for body in solid:
        if body.weldid[0] and model.body_weldid[model.body_parentid[body.weldid[0]]] == 0:
            for base in fixed:
                spec.add_exclude(bodyname1=base.name, bodyname2=body.name)
    return RobotModel(path, spec, model, urdf)

"""Loads the robot's MJCF, URDF or xacro file, and answers questions about it."""

import contextlib
import re
import warnings
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import mujoco
import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.files.text import read_text
from robot_io.files.yaml_file import Document, Key
from robot_io.station.model import description_topic, urdf
from robot_io.station.model.size import MAX_MODEL_BYTES, require_modest

_ONE_AXIS = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)


@dataclass
class RobotModel:
    """`model` is the file as compiled before anything was fitted to `spec`."""

    path: Path
    spec: mujoco.MjSpec
    model: mujoco.MjModel
    from_urdf: urdf.Urdf | None = None
    urdf_text: str = ""
    """The file's own text, if it is one."""
    joints: list[str] = field(init=False)
    """Those with one axis, in the model's order."""

    def __post_init__(self) -> None:
        joints = (self.model.joint(index) for index in range(self.model.njnt))
        self.joints = [
            joint.name for joint in joints if joint.name and int(joint.type[0]) in _ONE_AXIS
        ]

    def couplings(self) -> list[tuple[str, str, float, float]]:
        """Follower, leader, multiplier and offset of each joint that mimics another."""
        model = self.model
        return [
            (model.joint(first).name, model.joint(second).name, data[1], data[0])
            for kind, first, second, data in zip(
                model.eq_type, model.eq_obj1id, model.eq_obj2id, model.eq_data, strict=True
            )
            if kind == mujoco.mjtEq.mjEQ_JOINT and second >= 0 and not data[2:5].any()
        ]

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
        followers = {coupling[0] for coupling in self.couplings()}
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


def find_model(name: str, document: Document, key: Key) -> Path:
    if name.startswith("menagerie:"):
        return _from_menagerie(name.removeprefix("menagerie:"), document, key)
    if name.startswith(description_topic.PREFIX):
        return description_topic.fetch_description(name, document, key)
    if not name.startswith("package://"):
        return document.file_at(key, name)
    path = urdf.package_path(name, document.place(key)[0])
    if path is None:
        raise document.error(key, f"{name} was not found. Source the workspace that holds it.")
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


def load_robot(path: Path | None) -> RobotModel:
    """With no path, an empty world: a station of sensors needs no model."""
    if path is None:
        spec = mujoco.MjSpec()
        return RobotModel(Path("no model"), spec, spec.compile())
    text = urdf.expand_xacro(path) if path.suffix == ".xacro" else read_text(path, MAX_MODEL_BYTES)
    text = re.sub(r"^(\s*)<\?xml.*?\?>", r"\1", text, count=1, flags=re.DOTALL)  # it is decoded now
    try:
        root = ET.fromstring(text)
    except ET.ParseError as error:
        cause = str(error).partition(":")[0]
        raise InputError(f"{path}:{error.position[0]}: this is not valid XML: {cause}.") from None
    if root.tag not in ("robot", "mujoco"):
        raise InputError(f"{path}:1: a model starts with <robot> or <mujoco>, not <{root.tag}>.")
    require_modest(root, path)
    try:
        prepared = urdf.prepare(root, path) if root.tag == "robot" else None
        spec = _urdf_spec(prepared) if prepared else _mjcf_spec(path, text)
        return RobotModel(path, spec, spec.compile(), prepared, text if prepared else "")
    except InputError:
        raise
    except ValueError as error:
        line = re.search(r"line (\d+)", str(error)) if root.tag == "mujoco" else None
        raise InputError(f"{path}{':' + line[1] if line else ''}: {one_line(error)}") from None


def one_line(error: Exception) -> str:
    return " ".join(str(error).removeprefix("Error: ").split())


def _mjcf_spec(path: Path, text: str) -> mujoco.MjSpec:
    # MuJoCo goes by a file's ending and reads only UTF-8, so it is handed the decoded text.
    name = str(path.with_suffix(".xml"))
    with mujoco.MjVfs() as files:
        files[name] = text.encode()
        return mujoco.MjSpec.from_file(name, vfs=files)


def _urdf_spec(prepared: urdf.Urdf) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_string(prepared.text)
    for follower, leader, multiplier, offset in prepared.mimics:
        coupling = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=follower, name2=leader)
        coupling.data[:5] = [offset, multiplier, 0, 0, 0]
        coupling.solref[0] = 0.005
    # MuJoCo lets a link collide with its parent if that is fixed to the world.
    model = spec.compile()
    # Links with no shape are left out, since there can be many of them.
    shaped = [model.body(i) for i in range(1, model.nbody) if model.body_geomnum[i]]
    fixed = [body for body in shaped if body.weldid[0] == 0]
    for body in shaped:
        if body.weldid[0] and model.body_weldid[model.body_parentid[body.weldid[0]]] == 0:
            for base in fixed:
                spec.add_exclude(bodyname1=base.name, bodyname2=body.name)
    return spec

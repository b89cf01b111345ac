"""Chooses the shapes in which the robot is drawn. A real robot's outline is not its boxes'."""

from pathlib import Path

import mujoco

from robot_io.errors import InputError
from robot_io.files.yaml_file import Document, read_yaml
from robot_io.nodes.console.meshes import Shape, fit_shapes
from robot_io.sim2real.align.posed import PosedTwin
from robot_io.station.model.robot import find_model, load_robot, quiet_mujoco
from robot_io.station.resolve.files import config_folder

OWN = "own"
_ADVICE = (
    "Give the maker's URDF or MJCF as --meshes FILE, or --meshes menagerie:NAME. "
    f"For images from a simulator, give --meshes {OWN}."
)


def makers_meshes(
    twin: PosedTwin, choice: str | None, is_rendered: bool
) -> tuple[dict[int, list[Shape]], list[str]]:
    """By our body, or none if the model's own shapes will do; and notes."""
    model = twin.model
    has_meshes = (model.geom_dataid[twin.is_robot[model.geom_bodyid]] >= 0).any()
    if choice == OWN or (choice is None and (is_rendered or has_meshes)):
        return {}, []
    if choice is None:
        name = model.names.partition(b"\0")[0].decode(errors="replace")
        if name not in (path.stem for path in config_folder().glob("models/*.xml")):
            return {}, ["The model has no meshes, so its shapes are taken as the robot's outline."]
        problem = f"the built-in {name} is made of simple shapes, which are not the robot's outline"
        known = read_yaml(config_folder() / "meshes.yaml").data.get(name)
        if known is None:
            raise InputError(f"--meshes: {problem}. {_ADVICE}")
        choice = f"menagerie:{known}"
        try:
            theirs = _load(choice)
        except InputError as error:
            raise InputError(f"{error}\nIt is needed since {problem}. {_ADVICE}") from None
    else:
        theirs = _load(choice)
    shapes = {body: own for body, own in fit_shapes(model, theirs).items() if own}
    if not shapes:
        raise InputError(
            f"--meshes: {choice} does not have this robot's joints in the same places at zero. "
            "Give its own maker's model, or make that the station's `model`."
        )
    notes = [f"The robot is drawn with the meshes of {choice}."]
    solid = dict.fromkeys(model.geom_bodyid[twin.is_robot[model.geom_bodyid]].tolist())
    for body in solid:  # their meshes for what is welded to a link are on that link
        if model.body_weldid[body] in shapes:
            shapes.setdefault(body, [])
    if lacking := [model.body(body).name for body in solid if body not in shapes]:
        notes.append(f"It has none for {', '.join(lacking)}, whose edges are not used.")
    return shapes, notes


def _load(name: str) -> mujoco.MjModel:
    try:
        path = find_model(name, Document(Path("option")), ("--meshes",))
    except InputError as error:
        raise InputError(str(error).removeprefix("option:1: ")) from None
    with quiet_mujoco():
        return load_robot(path).model

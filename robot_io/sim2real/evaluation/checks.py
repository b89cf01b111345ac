"""What a task can measure in the simulator. Users add checks through `robot_io.checks`."""

import math
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

import mujoco
import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.station.model.attributes import find, names_of

GROUP = "robot_io.checks"


class Scene:
    """The simulator's truth, for a check to read and not to change.

    `model` and `data` are MuJoCo's. `time` is the seconds since the policy started. A name is a
    body's, a site's, or a device's: an arm stands for its tool, and a sensor for its mount.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.model = model
        self.data = data
        self.time = 0.0
        sites = names_of(model, "site")
        bodies = names_of(model, "body")
        self._things = {
            name.removesuffix(ending): ("site", index)
            for ending in ("_tool", "_frame", "")
            for index, name in enumerate(sites)
        } | {name: ("body", index) for index, name in enumerate(bodies)}
        self._start = {
            "body": (data.xpos.copy(), data.xmat.copy()),
            "site": (data.site_xpos.copy(), data.site_xmat.copy()),
        }

    def pose(self, name: str, at_start: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Its position and its rotation matrix, in the world."""
        kind, index = self._find(name)
        data = self.data
        if at_start:
            positions, rotations = self._start[kind]
        elif kind == "body":
            positions, rotations = data.xpos, data.xmat
        else:
            positions, rotations = data.site_xpos, data.site_xmat
        return positions[index].copy(), rotations[index].reshape(3, 3).copy()

    def velocity(self, name: str) -> np.ndarray:
        """Linear, in the world."""
        kind, index = self._find(name)
        twist = np.empty(6)
        of = mujoco.mjtObj.mjOBJ_XBODY if kind == "body" else mujoco.mjtObj.mjOBJ_SITE
        mujoco.mj_objectVelocity(self.model, self.data, of, index, twist, 0)
        return twist[3:]

    def body_of(self, name: str) -> int | None:
        """The number of the body that it is or sits on. None if nothing has that name."""
        if name not in self._things:
            return None
        kind, index = self._things[name]
        return index if kind == "body" else int(self.model.site_bodyid[index])

    def _find(self, name: str) -> tuple[str, int]:
        if str(name) not in self._things:
            hint = suggest(name, self._things)
            raise InputError(f'there is no body, site or device "{name}". {hint}')
        return self._things[str(name)]


def height(scene: Scene, of: str) -> float:
    return scene.pose(of)[0][2]


def distance(scene: Scene, of: str, to: Any, offset: Any = None) -> float:
    return math.hypot(*separation(scene, of, to, offset))


def separation(scene: Scene, of: str, to: Any, offset: Any = None) -> np.ndarray:
    """The vector whose length is `distance`, from the goal."""
    goal = scene.pose(to)[0] if isinstance(to, str) else np.array(to, float)
    if goal.shape not in ((2,), (3,)):
        raise InputError("`to` is a name, [x, y] or [x, y, z].")
    if offset is not None:
        if np.shape(offset) != goal.shape:
            raise InputError(f"`offset` is {'[x, y]' if len(goal) == 2 else '[x, y, z]'}, as `to`.")
        goal = goal + np.array(offset, float)
    return scene.pose(of)[0][: len(goal)] - goal


def travel(scene: Scene, of: str) -> float:
    return math.hypot(*displacement(scene, of))


def displacement(scene: Scene, of: str) -> np.ndarray:
    """The vector whose length is `travel`."""
    return scene.pose(of)[0][:2] - scene.pose(of, at_start=True)[0][:2]


def tilt(scene: Scene, of: str) -> float:
    return math.acos(np.clip(scene.pose(of)[1][2] @ scene.pose(of, at_start=True)[1][2], -1, 1))


def speed(scene: Scene, of: str) -> float:
    return math.hypot(*scene.velocity(of))


def joint(scene: Scene, of: str) -> float:
    return scene.data.joint(find(scene.model, "joint", str(of), InputError)).qpos[0]


def touching(scene: Scene, of: str, to: str) -> bool:
    model = scene.model
    pairs = scene.data.contact.geom

    def is_part(name: str) -> np.ndarray:
        if name in names_of(model, "body"):
            return model.geom_bodyid[pairs] == find(model, "body", name, InputError)
        return pairs == find(model, "geom", name, InputError)

    return bool((is_part(str(of)) & is_part(str(to))[:, ::-1]).any())


_BUILT_IN: dict[str, Callable[..., Any]] = {
    check.__name__: check for check in (height, distance, travel, tilt, speed, joint, touching)
}


def load_check(name: str) -> Callable[..., Any]:
    if name.lower() in _BUILT_IN:
        return _BUILT_IN[name.lower()]
    installed = entry_points(group=GROUP)
    if name not in installed.names:
        hint = suggest(name, [*_BUILT_IN, *sorted(installed.names)])
        raise InputError(f'there is no check "{name}". {hint}')
    try:
        return installed[name].load()
    except Exception as error:
        raise InputError(f'the check "{name}" can\'t be imported: {error}') from error

"""Attaching a scene to a robot takes only its bodies. This takes its settings, or names them."""

from typing import Any

import mujoco
import numpy as np

from robot_io.sim.tuning import implicit_integrator
from robot_io.station.model.robot import RobotModel

_VISUAL = ("global_", "headlight", "map", "quality", "rgba", "scale")
_FLAGS = ("disableflags", "enableflags", "disableactuator")


def adopt_settings(robot: RobotModel, scene: RobotModel) -> list[str]:
    """The scene's hold wherever the robot's model has MuJoCo's default. Returns notes."""
    specs = robot.spec, scene.spec, mujoco.MjSpec()
    ignored = _adopt("option", *(spec.option for spec in specs))
    ignored += _adopt("statistic", *(spec.stat for spec in specs))
    for part in _VISUAL:
        ignored += _adopt(part.rstrip("_"), *(getattr(spec.visual, part) for spec in specs))
    notes = list(scene.notes)
    needed = implicit_integrator(scene.model)
    if scene.model.nflex and needed != int(mujoco.mjtIntegrator.mjINT_IMPLICITFAST):
        if int(robot.spec.option.integrator) != needed:
            notes.append(f"{scene.path.name}: for its soft body, the integrator is `discrete`.")
        robot.spec.option.integrator = needed
        ignored = [setting for setting in ignored if setting != "<option integrator>"]
    if ignored:
        problem = f"ignored, since {robot.path.name} has its own."
        notes.append(f"{scene.path.name}: {', '.join(ignored)}: {problem}")
    if scene.model.nkey:
        notes.append(f"{scene.path.name}: a scene's keyframes are ignored. Use each body's `pos`.")
    return notes


def _adopt(tag: str, ours: Any, theirs: Any, defaults: Any) -> list[str]:
    ignored = []
    for name in (name for name in dir(defaults) if not name.startswith("_")):
        own, given, default = (getattr(settings, name) for settings in (ours, theirs, defaults))
        if callable(default) or _same(given, default) or _same(given, own):
            continue
        if name in _FLAGS:
            setattr(ours, name, own | given)
        elif _same(own, default):
            setattr(ours, name, given)
        else:
            ignored.append(f"<{tag} {name}>")
    return ignored


def _same(first: Any, second: Any) -> bool:
    return np.array_equal(np.array(first, float), np.array(second, float), equal_nan=True)

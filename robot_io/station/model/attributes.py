"""Finds a model's elements and attributes by name."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from robot_io.errors import InputError, suggest

Refuse = Callable[[str], InputError]
"""Makes the error for a problem, at the place where the name was written."""

# Each kind's count, and the prefix of its arrays.
_KINDS = {
    "body": ("nbody", "body"),
    "joint": ("njnt", "jnt"),
    "geom": ("ngeom", "geom"),
    "site": ("nsite", "site"),
    "camera": ("ncam", "cam"),
    "light": ("nlight", "light"),
    "material": ("nmat", "mat"),
    "pair": ("npair", "pair"),
    "equality": ("neq", "eq"),
    "tendon": ("ntendon", "tendon"),
    "actuator": ("nu", "actuator"),
}


def names_of(model: mujoco.MjModel, kind: str) -> list[str]:
    """An element with no name goes by its number."""
    count = getattr(model, _KINDS[kind][0])
    return [getattr(model, kind)(index).name or str(index) for index in range(count)]


def find(model: mujoco.MjModel, kind: str, name: str, refuse: Refuse) -> int:
    names = names_of(model, kind)
    if name not in names:
        raise refuse(f'the model has no {kind} "{name}". {suggest(name, names)}')
    return names.index(name)


def cells(model: mujoco.MjModel, attribute: str, rows: Any = slice(None)) -> np.ndarray:
    """The places of these rows in the flattened array."""
    array = getattr(model, attribute)
    return np.arange(array.size).reshape(array.shape)[rows]


def locate(model: mujoco.MjModel, path: str, refuse: Refuse) -> tuple[str, tuple[int, ...]]:
    """The attribute and its cells, for `geom.floor.friction.0` or `option.gravity.2`."""
    kind, *words = path.split(".")
    if kind != "option" and kind not in _KINDS:
        raise refuse(f'"{kind}" is no kind of element. {suggest(kind, ["option", *_KINDS])}')
    index = int(words.pop()) if words and words[-1].isdecimal() else None
    if len(words) < (1 if kind == "option" else 2):
        raise refuse("write KIND.NAME.ATTRIBUTE, such as geom.floor.friction, or option.gravity.")
    *name, word = words
    if kind == "option":
        found = {
            field: (f"opt.{field}", np.arange(np.size(value)))
            for field in dir(model.opt)
            if _is_real(value := getattr(model.opt, field))
        }
        if word == "timestep":
            raise refuse("the timestep can't vary; set it in the model's file.")
    else:
        found = _attributes(model, kind, find(model, kind, ".".join(name), refuse))
    if word not in found:
        raise refuse(f'there is no such attribute as "{word}". {suggest(word, found)}')
    attribute = found[word][0]
    places = found[word][1].ravel().tolist()
    if attribute in ("actuator_gainprm", "actuator_biasprm") and path.startswith("actuator.servo/"):
        raise refuse("commands set these. Use the device's kp_scale and kd_scale.")
    if index is not None and index >= len(places):
        raise refuse(f"{word} has {len(places)} values, counted from 0.")
    return attribute, tuple(places if index is None else [places[index]])


def _attributes(model: mujoco.MjModel, kind: str, index: int) -> dict[str, tuple[str, np.ndarray]]:
    rows: dict[str, object] = {_KINDS[kind][1]: index}
    if kind == "joint":
        rows["dof"] = model.dof_jntid == index
    return {
        field.removeprefix(f"{prefix}_"): (field, cells(model, field, row))
        for prefix, row in rows.items()
        for field in dir(model)
        if field.startswith(f"{prefix}_") and _is_real(getattr(model, field))
    }


def _is_real(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")

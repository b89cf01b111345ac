"""Reads `imperfections`, of a station or of a task's condition, into named variations."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from robot_io.errors import suggest
from robot_io.files.validation import EVERY, validate
from robot_io.files.yaml_file import Document, Key, read_yaml
from robot_io.hal.device import Device
from robot_io.hal.imperfections import Edit, Imperfections, Variation
from robot_io.station.model.attributes import Refuse, cells, find, locate, names_of
from robot_io.station.schema import imperfections as schema
from robot_io.station.schema.imperfections import Span
from robot_io.station.schema.limits import require_own_joints

_MEASURED = {
    "camera": ("image", "depth"),
    "force_torque": ("force", "torque"),
    "imu": ("orientation", "angular_velocity", "linear_acceleration"),
    "pose": ("position", "orientation", "linear_velocity", "angular_velocity"),
}
_OF_JOINTS = ("position", "velocity", "effort")
_TIMING = ("sensing_delay", "sensing_jitter", "dropped", "actuation_delay", "actuation_jitter")
_DOF_ARRAYS = {
    "damping_scale": "dof_damping",
    "armature_scale": "dof_armature",
    "friction_scale": "dof_frictionloss",
    "friction": "dof_frictionloss",
}
_AXES = ("x", "y", "z")
_ANGLES = ("roll", "pitch", "yaw")


def read_imperfections(
    given: object,
    document: Document,
    key: Key,
    devices: Mapping[str, Device],
    model: mujoco.MjModel,
    absent: Collection[str] = (),
) -> tuple[Imperfections, list[Path]]:
    """Also returns the files read. `given` is a mapping or a file's name.

    Devices in `absent` are skipped.
    """
    files = []
    if isinstance(given, str):
        files.append(document.file_at(key, given))
        document = read_yaml(files[0])
        given = document.data
        key = ()
    entry = validate(schema.WorldImperfections, {} if given is None else given, document, key)
    reader = _Reader(document, key, model)
    fitting = [name for name, d in devices.items() if d.actuated or d.kind in _MEASURED]
    for name, values in entry.devices.items():
        if name in fitting:
            reader.device(devices[name], values or {})
        elif name in devices or name not in absent:
            problem = f'there is no simulated device "{name}". {suggest(name, fitting)}'
            raise reader.refuse("devices", name)(problem)
    reader.world(entry)
    reader.start(entry.start, [device for device in devices.values() if device.actuated])
    return reader.found, files


def _edit(attribute: str, indices: Any, how: Any, axis: Any = ()) -> Edit:
    return Edit(attribute, tuple(np.ravel(indices).tolist()), how, tuple(map(float, axis)))


class _Reader:
    """Collects the variations of one `imperfections` section, in `found`."""

    def __init__(self, document: Document, key: Key, model: mujoco.MjModel) -> None:
        self._document = document
        self._key = key
        self._model = model
        self.found: Imperfections = {}

    def refuse(self, *key: str) -> Refuse:
        return partial(self._document.error, (*self._key, *key))

    def device(self, device: Device, values: object) -> None:
        section: type[schema.SensorImperfections] = schema.SensorImperfections
        if device.actuated:
            section = schema.ActuatorImperfections
        elif device.kind == "camera":
            section = schema.CameraImperfections
        here = ("devices", device.name)
        entry = validate(section, values, self._document, (*self._key, *here))
        for name in _TIMING:
            self._add((*here, name), getattr(entry, name, None))
        fields = _MEASURED.get(device.kind, _OF_JOINTS)
        for name in ("noise", "bias", "drift", "resolution"):
            for field, span in getattr(entry, name).items():
                if field not in fields:
                    problem = f'{device.name} measures no "{field}". {suggest(field, fields)}'
                    raise self.refuse(*here, name, field)(problem)
                if name in ("bias", "drift") and device.kind != "camera":
                    for part in device.joints or _AXES:
                        self._add((*here, name, field, part), span)
                else:
                    self._add((*here, name, field), span)
        if isinstance(entry, schema.ActuatorImperfections):
            self._joints(device, entry)
        if isinstance(entry, schema.CameraImperfections):
            camera = self._model.camera(device.frame).id
            axes = np.empty(9)
            mujoco.mju_quat2Mat(axes, self._model.site(device.frame).quat)
            self._offset(
                (*here, "pose"),
                entry.pose,
                _edit("cam_pos", cells(self._model, "cam_pos", camera), "add"),
                _edit("cam_quat", cells(self._model, "cam_quat", camera), "turn"),
                axes.reshape(3, 3).T,
            )

    def world(self, entry: schema.WorldImperfections) -> None:
        model = self._model
        massive = [n for n, m in zip(names_of(model, "body"), model.body_mass, strict=True) if m]
        for name, span in _spread(entry.mass_scale, massive).items():
            body = find(model, "body", name, self.refuse("mass_scale", name))
            arrays = ("body_mass", "body_inertia")
            edits = [_edit(array, cells(model, array, body), "scale") for array in arrays]
            self._add(("mass_scale", name), span, *edits, emulated=True)
        self._add(
            ("contact_friction_scale",),
            entry.contact_friction_scale,
            *(_edit(a, cells(model, a), "scale") for a in ("geom_friction", "pair_friction")),
            emulated=True,
        )
        for name, push in entry.pushes.items():
            find(model, "body", name, self.refuse("pushes", name))
            for field, span in push:
                self._add(("pushes", name, field), span)
        lights = [
            edit
            for part in ("ambient", "diffuse", "specular")
            for edit in (
                _edit(f"light_{part}", cells(model, f"light_{part}"), "scale"),
                _edit(f"vis.headlight.{part}", range(3), "scale"),
            )
        ]
        self._add(("lighting",), entry.lighting, *lights, emulated=True)
        self._colours(entry.colours)
        for path, changes in entry.model.items():
            attribute, indices = locate(model, path, self.refuse("model", path))
            for how, span in changes.items():
                edit = _edit(attribute, indices, how)
                self._add(("model", path, how), span, edit, emulated=True)

    def start(self, start: schema.Start, actuated: list[Device]) -> None:
        model = self._model
        joints = [joint for device in actuated for joint in device.joints]
        for name, span in _spread(start.joints, joints).items():
            key = ("start", "joints", name)
            joint = model.joint(find(model, "joint", name, self.refuse(*key)))
            if len(joint.qpos0) != 1:
                raise self.refuse(*key)("this is no hinge or slide. Name its body, in `bodies`.")
            self._add(key, span, _edit("key_qpos", joint.qposadr, "add"), emulated=True)
        for name, offset in start.bodies.items():
            key = ("start", "bodies", name)
            body = model.body(find(model, "body", name, self.refuse(*key)))
            if body.jntnum[0] and model.jnt_type[body.jntadr[0]] == mujoco.mjtJoint.mjJNT_FREE:
                qpos = model.jnt_qposadr[body.jntadr[0]] + np.arange(7)
                places = [("key_qpos", qpos[:3]), ("key_qpos", qpos[3:])]
            else:
                is_mocap = body.mocapid[0] >= 0
                arrays = ("key_mpos", "key_mquat") if is_mocap else ("body_pos", "body_quat")
                row = body.mocapid[0] if is_mocap else body.id
                places = [(a, n * row + np.arange(n)) for a, n in zip(arrays, (3, 4), strict=True)]
            self._offset(key, offset, _edit(*places[0], "add"), _edit(*places[1], "turn"))

    def _joints(self, device: Device, entry: schema.ActuatorImperfections) -> None:
        names = ("backlash", "kp_scale", "kd_scale", "torque_scale", "drive_scale", *_DOF_ARRAYS)
        for name in names:
            key = ("devices", device.name, name)
            values = getattr(entry, name)
            require_own_joints(values, device.joints, self._document, (*self._key, *key))
            for joint, span in _spread(values, device.joints).items():
                edits = []
                if array := _DOF_ARRAYS.get(name):
                    how = "add" if name == "friction" else "scale"
                    edits.append(_edit(array, self._model.joint(joint).dofadr, how))
                elif name == "torque_scale":
                    servo = self._model.actuator(f"servo/{joint}")
                    dynamics = device.dynamics
                    saturates = dynamics and dynamics.joints[device.joints.index(joint)].saturation
                    if not (servo.forcelimited[0] or saturates):
                        problem = f"{joint} has no effort limit to scale. Give it one, in `limits`."
                        raise self.refuse(*key)(problem)
                    edits.append(self._scaled_effort_limit(joint))
                elif name == "drive_scale":
                    dof = self._model.joint(joint).dofadr
                    edits += [_edit(a, dof, "scale") for a in dict.fromkeys(_DOF_ARRAYS.values())]
                    edits.append(self._scaled_effort_limit(joint))
                self._add((*key, joint), span, *edits)

    def _scaled_effort_limit(self, joint: str) -> Edit:
        servo = self._model.actuator(f"servo/{joint}")
        places = cells(self._model, "actuator_forcerange", servo.id)
        return _edit("actuator_forcerange", places, "scale")

    def _colours(self, colours: Mapping[str, Span]) -> None:
        model = self._model
        bodies = names_of(model, "body")
        geoms = names_of(model, "geom")
        for name, span in _spread(colours, [bodies[b] for b in set(model.geom_bodyid)]).items():
            if name not in bodies and name not in geoms:
                problem = f'the model has no body or geom "{name}". {suggest(name, bodies + geoms)}'
                raise self.refuse("colours", name)(problem)
            if name in bodies:
                rows = np.flatnonzero(model.geom_bodyid == bodies.index(name))
            else:
                rows = np.array([geoms.index(name)])
            # A geom shows its material's colour, unless it has one of its own.
            is_plain = (model.geom_rgba[rows] == [0.5, 0.5, 0.5, 1]).all(axis=1)
            by_material = is_plain & (model.geom_matid[rows] >= 0)
            own = cells(model, "geom_rgba", rows[~by_material])
            shared = cells(model, "mat_rgba", np.unique(model.geom_matid[rows[by_material]]))
            for index, channel in enumerate("rgb"):
                self._add(
                    ("colours", name, channel),
                    span,
                    _edit("geom_rgba", own[:, index], "add"),
                    _edit("mat_rgba", shared[:, index], "add"),
                    emulated=True,
                )

    def _offset(
        self, key: Key, offset: schema.Offset, move: Edit, turn: Edit, axes: Any = None
    ) -> None:
        for index, axis in enumerate(np.eye(3) if axes is None else axes):
            shift = _edit(move.attribute, move.indices[index], "add")
            self._add((*key, _AXES[index]), getattr(offset, _AXES[index]), shift, emulated=True)
            about = _edit(turn.attribute, turn.indices, "turn", axis)
            self._add((*key, _ANGLES[index]), getattr(offset, _ANGLES[index]), about, emulated=True)

    def _add(self, key: Key, span: Span | None, *edits: Edit, emulated: bool = False) -> None:
        if span is not None:
            self.found[".".join(map(str, key))] = Variation(*span, edits, emulated)


def _spread(values: Mapping[str, Span], everyone: Collection[str]) -> dict[str, Span]:
    each = dict.fromkeys(everyone, values[EVERY]) if EVERY in values else {}
    return each | {name: span for name, span in values.items() if name != EVERY}

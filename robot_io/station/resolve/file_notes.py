"""Names what a station's files say that has no effect, or that was probably not meant."""

import math
from collections.abc import Mapping

import msgspec
import mujoco

from robot_io.files.units import DEGREES, TURN
from robot_io.files.yaml_file import Document, Key
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.repairs import listed
from robot_io.station.model.robot import RobotModel
from robot_io.station.model.world import AIMING_MODES
from robot_io.station.schema import station as schema
from robot_io.station.schema.headset import is_a_headset
from robot_io.station.schema.teleop import is_on_a_topic
from robot_io.station.spec.station import Station

_DRIVER_KEYS = ("rate", "latency", "simulate_latency", "host", "optional", "process")
_POSE_SLACK = 0.1
"""By how much, as a share of its range, a joint may rest outside that."""


def with_file_notes(
    station: Station,
    file: schema.StationFile,
    entries: Mapping[str, schema.DeviceEntry],
    robot: RobotModel,
    limits: LimitTable,
    document: Document,
) -> Station:
    """Also adds the notes that reading the files has left."""
    model = station.model()
    real = station.real_devices
    for name, entry in entries.items():
        key = ("devices", name)
        if isinstance(entry, schema.InputEntry):
            _note_input(entry, document, key)
        elif entry.simulate_latency and not (
            entry.latency or getattr(entry, "actuation_latency", 0)
        ):
            document.note((*key, "simulate_latency"), "this is ignored: there is no `latency`.")
        if isinstance(entry, schema.CameraEntry) and entry.camera and name in station.devices:
            _note_camera(entry, model, document, (*key, "camera"))
        if isinstance(entry, schema.ActuatorEntry):
            if (
                entry.gains
                and name in real
                and not {"pd", "effort"} & set(station.rules[name].modes)
            ):
                document.note((*key, "gains"), "this is ignored: its driver takes no gains.")
            _check_pose(entry.rest, limits, document, (*key, "rest"))
    _check_pose(file.home, limits, document, ("home",))
    if not any(rules.avoid_collisions for rules in station.rules.values()):
        for setting in sorted(file.collisions.model_fields_set):
            problem = "this is ignored, since no device has `avoid_collisions`."
            document.note(("collisions", setting), problem)
    _note_ranges(robot, station, document)
    _note_ros2_control(robot, station, document)
    _note_shared_processes(station, entries, document)
    notes = dict.fromkeys([*station.notes, *document.notes, *limits.notes])
    return msgspec.structs.replace(station, notes=tuple(notes))


def _note_input(entry: schema.InputEntry, document: Document, key: Key) -> None:
    for setting in _DRIVER_KEYS:
        if is_on_a_topic(entry) and setting in entry.model_fields_set:
            document.note((*key, setting), "this is ignored: an input on a topic has no driver.")
        elif is_a_headset(entry) and setting in entry.model_fields_set:
            document.note((*key, setting), "this is ignored: the console serves a webxr input.")
    if "scale" in entry.model_fields_set and not (entry.pose or is_a_headset(entry)):
        document.note((*key, "scale"), "this is ignored: it is for a `pose`. Use `speed`.")


def _note_camera(
    entry: schema.CameraEntry, model: mujoco.MjModel, document: Document, key: Key
) -> None:
    camera = model.camera(entry.camera).id
    ignored = []
    if mujoco.mjtCamLight(model.cam_mode[camera]) in AIMING_MODES:
        if model.body_weldid[[model.cam_bodyid[camera], model.cam_targetbodyid[camera]]].any():
            ignored.append("it aims where its `target` is at home, and does not follow it")
    elif model.cam_mode[camera] != mujoco.mjtCamLight.mjCAMLIGHT_FIXED:
        ignored.append("its `mode` is ignored, so it is fixed to its body")
    if model.cam_projection[camera] != mujoco.mjtProjection.mjPROJ_PERSPECTIVE:
        ignored.append("its `projection` is ignored")
    if model.cam_intrinsic[camera, 2:].any():
        ignored.append("its principal point is ignored")
    resolution = tuple(model.cam_resolution[camera].tolist())
    if resolution not in ((1, 1), entry.size) and "size" not in entry.model_fields_set:
        ignored.append("its `resolution` is ignored, so give a `size`")
    if ignored:
        document.note(key, f'of the camera "{entry.camera}", {"; ".join(ignored)}.')


def _note_shared_processes(
    station: Station, entries: Mapping[str, schema.DeviceEntry], document: Document
) -> None:
    with_cameras = {e.process for e in entries.values() if e.kind == "camera" and e.process}
    for name, rules in station.rules.items():
        if rules.monitored and entries[name].process in with_cameras:
            problem = f"{name} can stop the robot, and a camera in its process would delay that."
            document.note(("devices", name, "process"), f"{problem} Remove this key.")


def _check_pose(pose: object, limits: LimitTable, document: Document, key: Key) -> None:
    if not isinstance(pose, dict):
        return
    for joint, given in pose.items():
        if joint not in limits.sources:
            continue
        value = float(given)
        modelled = limits.as_modelled(joint, grips=False)
        slack = _POSE_SLACK * (modelled.upper - modelled.lower)
        hint = limits.unit_of(joint).hint(value)
        if not modelled.lower - slack <= value <= modelled.upper + slack:
            bounds = f"{modelled.lower:.4g} to {modelled.upper:.4g}"
            raise document.error((*key, joint), f"this is outside the model's {bounds}. {hint}")
        if abs(value) > TURN and limits.unit_of(joint) is DEGREES and math.isinf(slack):
            document.note((*key, joint), f"{value:g} is over a turn. {hint}")


def _note_ros2_control(robot: RobotModel, station: Station, document: Document) -> None:
    """Its ranges are often a tutorial's placeholders, so they are named and not obeyed."""
    controlled = robot.from_urdf.controlled if robot.from_urdf else {}
    narrower = []
    for device in station.actuated:
        for joint, lower, upper in zip(
            device.joints, device.limits.lower, device.limits.upper, strict=True
        ):
            own = controlled.get(joint)
            if own and own.narrows(lower, upper):
                narrower.append(f"{joint} ({own.lower:.4g} to {own.upper:.4g})")
    if narrower:
        document.notes.append(
            f"{robot.path.name}: <ros2_control> has narrower ranges, which are ignored: "
            f"{listed(narrower)}. To keep to them, copy them to `limits.position`."
        )


def _note_ranges(robot: RobotModel, station: Station, document: Document) -> None:
    """URDF takes radians, and MJCF degrees unless its compiler is told otherwise."""
    in_degrees = not robot.from_urdf and robot.spec.compiler.degree
    for device in station.actuated:
        for joint, modelled in zip(device.joints, device.model_joints, strict=True):
            reach = max(abs(modelled.lower), abs(modelled.upper))
            start = f"{robot.path.name}: {joint} turns from {modelled.lower:.4g} to "
            start += f"{modelled.upper:.4g} rad."
            if modelled.slides:
                continue
            if in_degrees and reach <= math.radians(TURN):
                fix = 'MJCF takes degrees, unless it has <compiler angle="radian"/>.'
                document.notes.append(f"{start} Is its range in radians? {fix}")
            elif not in_degrees and 3 * TURN < reach <= 720:
                document.notes.append(f"{start} Is its range in degrees? This file takes radians.")

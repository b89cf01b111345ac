"""From a station file to a Station."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import mujoco
import numpy as np

from robot_io.errors import InputError, nearest, suggest
from robot_io.files.validation import unknown_key, validate
from robot_io.files.yaml_file import Document
from robot_io.hal.device import Device
from robot_io.hal.registry import load_driver
from robot_io.station.model.couplings import choose_leaders, coupled_to
from robot_io.station.model.description_topic import PREFIX
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.robot import RobotModel, find_model, load_robot, quiet_mujoco
from robot_io.station.model.world import World
from robot_io.station.model.xacro_file import Arguments
from robot_io.station.resolve.closed_ends import with_closed_ends
from robot_io.station.resolve.connections import plan_connections
from robot_io.station.resolve.driver_review import bare_devices, review_connection
from robot_io.station.resolve.file_notes import with_file_notes
from robot_io.station.resolve.files import find_station, read_station
from robot_io.station.resolve.imperfect_worlds import within_reach
from robot_io.station.resolve.imperfections import read_imperfections
from robot_io.station.resolve.inherited import fit_inherited
from robot_io.station.resolve.overlay import add_dynamics
from robot_io.station.resolve.ros_robot import description_of, what_to_publish
from robot_io.station.resolve.rules import is_smoothed, rules_for
from robot_io.station.resolve.servo_model import choose_servo_model
from robot_io.station.resolve.teleop_pairing import teleop_rules
from robot_io.station.schema import station as schema
from robot_io.station.schema.constraints import read_constraints
from robot_io.station.schema.geometry import Collisions
from robot_io.station.schema.headset import is_a_headset
from robot_io.station.schema.hosts import place_nodes
from robot_io.station.schema.realtime import scheduling_for, share_processes
from robot_io.station.schema.recording import recording_rules
from robot_io.station.schema.servo import for_each_joint, read_servo_laws
from robot_io.station.schema.teleop import is_a_device
from robot_io.station.spec.stage import Stage
from robot_io.station.spec.station import CollisionRules, ConnectionPlan, Station

_RESERVED = ("sync", "safety", "policy", "episode", "nodes")


def load_station(
    name: str,
    backends: Mapping[str, str] | None = None,
    more: Mapping[str, dict] | None = None,
    strict: bool = False,
) -> Station:
    """`more` are devices to add to the file's own.

    With `strict`, a wrong file of a driver that is not in use is an error too.
    """
    with quiet_mujoco():
        return _load(name, backends or {"": "sim"}, more or {}, strict)


def load_wiring(name: str) -> tuple[list[ConnectionPlan], dict[str, Device]]:
    """The connections and bare devices, for tools that make the files which a station names."""
    with quiet_mujoco():
        document, _ = read_station(find_station(name))
        file = validate(schema.StationFile, document.data, document)
        entries = _read_entries(file, document)
        robot = _load_model(file, Arguments(file.xacro_args), document)
        joints = _assign_joints(entries, file, robot, document)
        driven = {device: entry for device, entry in entries.items() if is_a_device(entry)}
        wiring = plan_connections(driven, {"": "sim"}, document)
        if wiring.notes:  # a driver's options are wrong
            raise InputError(wiring.notes[0])
        bare = bare_devices(entries, joints, LimitTable(robot))
        bare = with_closed_ends(bare, entries, wiring.described, robot.model, document)
        return wiring.described, bare


def _load(
    name: str, backends: Mapping[str, str], more: Mapping[str, dict], strict: bool
) -> Station:
    try:
        path = find_station(name)
    except InputError as error:
        raise InputError(f"station: {error}") from None
    document, files = read_station(path)
    if more:
        document.data["devices"] |= more
    file = validate(schema.StationFile, document.data, document)
    entries = _read_entries(file, document)
    driven = {device: entry for device, entry in entries.items() if is_a_device(entry)}
    backends = {n: backend for n, backend in backends.items() if not is_a_headset(entries.get(n))}
    connections, described, notes = plan_connections(driven, backends, document)
    connections, crowded = share_processes(connections, driven, document)
    hosts = {device: plan for plan in connections for device in plan.devices}
    if not hosts:
        raise document.error(("devices",), "no device is left to run on this backend.")
    arguments = Arguments(file.xacro_args)
    robot = _load_model(file, arguments, document)
    joints = _assign_joints(entries, file, robot, document)
    notes += fit_inherited(entries, joints, document)
    limits = LimitTable(robot)
    bare = bare_devices(entries, joints, limits)
    bare = with_closed_ends(bare, entries, described, robot.model, document)
    for plan in described:
        notes += review_connection(plan, hosts.get(plan.devices[0]), strict, bare, limits, document)
    files += _read_limits(limits, entries, joints, document)
    world = World(robot, file, arguments, document)
    _note_unused(arguments, document)

    devices = {}
    for device, entry in entries.items():
        if device in hosts:
            _complete_limits(limits, device, entry, joints[device], hosts[device], document)
            report_rate = load_driver(hosts[device].driver).report_rates.get(entry.kind)
            bare[device] = msgspec.structs.replace(bare[device], report_rate=report_rate)
            devices[device] = _describe(bare[device], entry, limits, world, document)
            world.fit(devices[device], entry)
    files += add_dynamics(devices, document)
    notes += choose_servo_model(file.servo_model, devices, hosts, robot, document)
    model = world.compile(devices, limits)
    _check_allowed_contacts(file.collisions, model, document)
    imperfections, read = read_imperfections(
        file.imperfections, document, ("imperfections",), devices, model, file.devices
    )
    imperfections, unreached = within_reach(imperfections, connections)
    files += read
    notes += unreached + crowded
    notes += robot.notes
    publish = what_to_publish(file, devices, connections)
    moves_hardware = any(
        device.actuated and hosts[name].is_real for name, device in devices.items()
    )
    station = Station(
        name=file.name or path.stem,
        devices=devices,
        rules={
            name: rules_for(
                device,
                entries[name],
                hosts[name],
                devices,
                model,
                document,
            )
            for name, device in devices.items()
        },
        connections=tuple(connections),
        collisions=CollisionRules(**file.collisions.model_dump(exclude={"keep_out"})),
        hosts=place_nodes(file.hosts, file.nodes, entries, devices, connections, document),
        limit_sources=limits.sources,
        stop_button=file.stop_button.port if file.stop_button else None,
        publish_joint_states=publish.joint_states,
        publish_tf=publish.tf,
        description=description_of(robot, publish, devices, file.base is not None),
        recording=recording_rules(file.sync, file.recording, devices, document),
        compiled_model=_serialise(model),
        files=tuple(str(f) for f in [*files, robot.path, world.scene] if f and f.is_file()),
        notes=tuple(notes),
        teleop=teleop_rules(entries, devices, model, document, moves_hardware),
        imperfections=imperfections,
        stage=Stage(constraints=read_constraints(document, devices, file.devices)),
        realtime=scheduling_for(file.realtime, file.devices, connections, file.hosts, document),
    )
    return with_file_notes(station, file, entries, robot, limits, document)


def _load_model(file: schema.StationFile, arguments: Arguments, document: Document) -> RobotModel:
    if not file.model:
        return load_robot(None)
    path = find_model(file.model, document, ("model",))
    return load_robot(path, arguments, is_own_file=not file.model.startswith(PREFIX))


def _note_unused(arguments: Arguments, document: Document) -> None:
    for name in sorted(arguments.keys() - arguments.asked):
        hint = suggest(name, sorted(arguments.asked))
        document.note(("xacro_args", name), f"this is ignored: no such argument is read. {hint}")


def _read_entries(file: schema.StationFile, document: Document) -> dict[str, schema.DeviceEntry]:
    entries = {}
    for name, data in file.devices.items():
        key = ("devices", name)
        if data is None:
            continue
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name) or name in _RESERVED:
            raise document.error(
                key,
                "a device's name is a topic's: up to 40 letters, digits and underscores, a letter "
                f"first, and none of {', '.join(_RESERVED)}.",
            )
        if not isinstance(data, dict):
            raise document.error(key, "write the device as a mapping, such as {kind: arm}.")
        if "kind" not in data:
            for word in data:
                if nearest(word, ["kind"]):
                    raise document.error((*key, word), unknown_key(word, ["kind"]))
            others = [other for other in file.devices if other != name]
            fix = suggest(name, others) if nearest(name, others) else suggest("", schema.ENTRIES)
            raise document.error(key, f"a new device needs a `kind`. {fix}")
        model = schema.ENTRIES.get(str(data["kind"]))
        checked = data if model else {"kind": data["kind"]}
        entries[name] = validate(model or schema.DeviceEntry, checked, document, key)
    return entries


def _assign_joints(
    entries: Mapping[str, schema.DeviceEntry],
    file: schema.StationFile,
    robot: RobotModel,
    document: Document,
) -> dict[str, list[str]]:
    actuators = {n: e for n, e in entries.items() if isinstance(e, schema.ActuatorEntry)}
    joints: dict[str, list[str]] = {name: [] for name in entries}
    owners: dict[str, str] = {}
    for name, entry in sorted(actuators.items(), key=lambda item: item[1].joints is None):
        key = ("devices", name, "joints")
        if not file.model:
            raise document.error(("model",), f"this key is required, for the joints of {name}.")
        taken = {*owners, *coupled_to(robot.model, owners)}
        joints[name] = entry.joints or [j for j in robot.actuated_joints() if j not in taken]
        if not joints[name]:
            raise document.error(key, "no actuated joint is left for this device; list its joints.")
        for joint in joints[name]:
            robot.require_joint(joint, document, key)
            if joint in owners:
                raise document.error(key, f'"{joint}" is already a joint of {owners[joint]}.')
            owners[joint] = name
    choose_leaders(robot.spec, robot.model, owners)
    for name, leader in entries.items():
        if not isinstance(leader, schema.LeaderEntry):
            continue
        for driven in leader.drives:
            if driven in actuators:
                joints[name] += joints[driven]
            elif file.devices.get(driven, "not removed") is not None:
                problem = f'there is no actuated device "{driven}". {suggest(driven, actuators)}'
                raise document.error(("devices", name, "drives"), problem)
    return joints


def _read_limits(
    limits: LimitTable,
    entries: dict[str, schema.DeviceEntry],
    joints: Mapping[str, list[str]],
    document: Document,
) -> list[Path]:
    """Returns the limit files read. An entry whose file needs smoothing is given it."""
    files = []
    actuators = {n: e for n, e in entries.items() if isinstance(e, schema.ActuatorEntry)}
    for name, entry in actuators.items():
        key = ("devices", name, "limits")
        if entry.limits.file:
            files.append(document.file_at((*key, "file"), entry.limits.file))
            if limits.read_moveit(files[-1], joints[name]):
                entries[name] = entry.model_copy(update={"smooth": True})
        limits.read_section(entry.limits, joints[name], document, key)
    limits.follow_couplings()
    return files


def _complete_limits(
    limits: LimitTable,
    name: str,
    entry: schema.DeviceEntry,
    joints: Sequence[str],
    host: ConnectionPlan,
    document: Document,
) -> None:
    if not isinstance(entry, schema.ActuatorEntry):
        return
    key = ("devices", name, "limits")
    needed = ("lower", "upper", "velocity" if is_smoothed(entry) else "effort")
    for joint in joints:
        for limit in needed:
            if not host.simulated and not limits.knows(joint, limit):
                word = limit if limit in ("velocity", "effort") else "position"
                value = "[LOW, HIGH]" if word == "position" else "VALUE"
                raise document.error(
                    key,
                    f"{joint} has no known {word} limit, and on hardware it needs one. "
                    f"Add `{word}: {{{joint}: {value}}}`.",
                )
        bounds = limits.of([joint])
        sources = limits.sources[joint]
        if bounds.lower[0] >= bounds.upper[0]:
            raise document.error(
                key,
                f"{joint} has no range left: at least {bounds.lower[0]:g} ({sources['lower']}), "
                f"and at most {bounds.upper[0]:g} ({sources['upper']}). Are they in radians?",
            )
    if is_smoothed(entry):
        limits.fill_defaults(joints)


def _describe(
    bare: Device, entry: schema.DeviceEntry, limits: LimitTable, world: World, document: Document
) -> Device:
    name = bare.name
    joints = bare.joints

    def gain(which: str) -> tuple[float, ...] | None:
        if not (isinstance(entry, schema.ActuatorEntry) and entry.gains):
            return None
        key = ("devices", name, "gains", which)
        return for_each_joint(getattr(entry.gains, which), joints, document, key, "gain")

    servos = None
    if isinstance(entry, schema.ActuatorEntry) and entry.servo:
        efforts = limits.of(joints).effort
        servos = read_servo_laws(entry.servo, joints, efforts, document, ("devices", name, "servo"))
    return msgspec.structs.replace(
        bare,
        limits=limits.of(joints),
        home=tuple(world.home_of(joint, limits) for joint in joints),
        kp=gain("kp"),
        kd=gain("kd"),
        servos=servos,
    )


def _check_allowed_contacts(
    collisions: Collisions, model: mujoco.MjModel, document: Document
) -> None:
    names = [model.body(i).name for i in range(model.nbody)]
    names += [model.geom(i).name for i in range(model.ngeom)]
    for index, pair in enumerate(collisions.allow):
        for name in pair:
            if not name or name not in names:
                problem = (
                    f'the model has no link or geom "{name}". {suggest(name, filter(None, names))}'
                )
                raise document.error(("collisions", "allow", index), problem)


def _serialise(model: mujoco.MjModel) -> bytes:
    buffer = np.empty(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()

"""Pairs inputs with the devices that they drive, and arms with their sensors and grippers."""

import re
from collections.abc import Mapping
from typing import Any

import mujoco

from robot_io.errors import suggest
from robot_io.files.yaml_file import Document
from robot_io.hal.device import Device
from robot_io.station.resolve.headset_pairing import headset_rules
from robot_io.station.schema.headset import is_a_headset
from robot_io.station.schema.teleop import PAD_AXES, PAD_BUTTONS, Cartesian, Pairing, is_on_a_topic
from robot_io.station.spec.station import tool_site
from robot_io.station.spec.teleop import JOGS, MOTIONS, InputRules, TeleopRules, ToolRules

_PRESS_DAMPING = 150.0
"""N s/m for each kg of the arm: a heavier one is stiffer, and must meet a surface more slowly."""
_LAYOUTS: dict[str, tuple[dict[str, int], dict[str, int]]] = {
    "gamepad": (
        {"x": 1, "y": 0, "z": 4, "yaw": 3, "roll": 6, "pitch": 7},
        {"close": 0, "open": 1, "failure": 2, "next": 3, "deadman": 4, "redo": 6, "take_over": 7},
    ),
    "spacemouse": ({name: index for index, name in enumerate(MOTIONS)}, {"close": 0, "open": 1}),
    "pedal": ({}, {"next": 0, "failure": 1, "redo": 2}),
}


def teleop_rules(
    entries: Mapping[str, Any],
    devices: Mapping[str, Device],
    model: mujoco.MjModel,
    document: Document,
    moves_hardware: bool,
) -> TeleopRules:
    tools = {}
    inputs = {}
    for name, entry in entries.items():
        if entry.kind == "arm":
            tools[name] = _tool(name, entry.cartesian or Cartesian(), devices, model, document)
        elif getattr(entry, "cartesian", None):
            raise document.error(("devices", name, "cartesian"), "only an arm has this key.")
    for name, entry in entries.items():
        if entry.kind == "leader" and name in devices:
            drives = tuple(driven for driven in entry.drives if driven in devices)
            inputs[name] = InputRules(drives=drives, leader=True)
        elif entry.kind == "input" and not is_a_headset(entry):
            rules = _input(name, entry, devices, tools, document)
            if name in devices or is_on_a_topic(entry):
                inputs[name] = rules
            elif moves_hardware and (rules.buttons.keys() & {"estop"} or _is_a_guard(rules)):
                raise document.error(
                    ("devices", name, "buttons"),
                    f"{name} guards a real robot, but would not be read. Add {name}:hardware to "
                    "`backend`, and give it its `hardware`.",
                )
    for name, entry in entries.items():
        if is_a_headset(entry):
            inputs[name] = headset_rules(name, entry, devices, inputs, model, document)
            _check_compliance(name, entry, tools, document)
    return TeleopRules(tools, inputs)


def _tool(
    arm: str,
    keys: Cartesian,
    devices: Mapping[str, Device],
    model: mujoco.MjModel,
    document: Document,
) -> ToolRules:
    def chain(body: int) -> set[int]:
        return {body} | chain(model.body_parentid[body]) if body else set()

    def links(device: Device) -> set[int]:
        return {model.joint(joint).bodyid[0] for joint in device.joints}

    def on_the_wrist(kind: str) -> list[str]:
        """The devices of this kind that are beyond the arm's last joint."""
        return [
            name
            for name, device in devices.items()
            if device.kind == kind
            and wrist in chain(max(links(device) or model.site(device.frame).bodyid))
        ]

    wrist = max(links(devices[arm]))
    sensors = on_the_wrist("force_torque")
    if keys.sensor and keys.sensor not in sensors:
        problem = f'"{keys.sensor}" is no F/T sensor on {arm}\'s last link.'
        key = ("devices", arm, "cartesian", "sensor")
        raise document.error(key, f"{problem} {suggest(keys.sensor, sensors)}")
    to_tool = chain(model.site(tool_site(devices[arm])).bodyid[0])
    weight = model.body_subtreemass[min(links(devices[arm]))]
    press_damping = max(keys.damping, _PRESS_DAMPING * float(weight))
    if devices[arm].servos and "damping" not in keys.model_fields_set:
        press_damping = _PRESS_DAMPING * max(float(weight), 1)  # its own softness cushions a touch
    return ToolRules(
        **keys.model_dump(exclude={"sensor", "press_damping"}),
        press_damping=keys.press_damping or press_damping,
        sensor=keys.sensor or next(iter(sensors), ""),
        gripper=next(iter(on_the_wrist("gripper")), ""),
        carriers=tuple(
            name for name, d in devices.items() if d.actuated and name != arm and links(d) & to_tool
        ),
    )


def _input(
    name: str,
    entry: Any,
    devices: Mapping[str, Device],
    tools: Mapping[str, ToolRules],
    document: Document,
) -> InputRules:
    def refuse(key: str, problem: str) -> Exception:
        return document.error(("devices", name, key), problem)

    if is_on_a_topic(entry) and (entry.hardware or name in JOGS):
        problem = f"an input on a topic has no `hardware`, and is not named {' or '.join(JOGS)}."
        raise document.error(("devices", name), problem)
    for key in ("joy", "pose"):
        topic = getattr(entry, key)
        if topic and not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", topic, re.A):
            raise refuse(key, f"this is not a topic's name, such as /right_hand/{key}.")
    drives = tuple(d for d in entry.drives if document.data["devices"].get(d, True) is not None)
    moved = ("arm", "gripper")
    guarded = () if entry.pose or _mapping(entry)[0] else ("hand",)
    known = [device.name for device in devices.values() if device.kind in (*moved, *guarded)]
    for driven in drives:
        if driven not in known:
            raise refuse("drives", f'no arm or gripper is "{driven}". {suggest(driven, known)}')
    for key in ("axes", "buttons"):
        given = {type(value) for value in getattr(entry, key).values()}
        if str in given and _layout(entry) != "gamepad":
            raise refuse(key, "only a gamepad's have names. Use numbers, or add `layout: gamepad`.")
        if given >= {int, str}:
            raise refuse(key, "use names or numbers, not both: numbers differ from pad to pad.")
    axes, buttons = _mapping(entry)
    moves = entry.pose or axes
    if not (moves or entry.drives) and buttons.keys() & {"deadman", "clutch"}:
        raise refuse("drives", "name the devices that this dead-man or clutch is to keep still.")
    kinds = [devices[driven].kind for driven in drives]
    if moves and len(set(kinds)) < len(kinds):
        raise refuse("drives", "an input moves one arm and one gripper at most.")
    if entry.pose and "arm" not in kinds:
        raise refuse("drives", "a pose needs an arm to move; name one.")
    if entry.pose and not entry.joy and (axes or buttons):
        raise refuse("joy", "axes and buttons need a Joy topic; add this key.")
    _check_compliance(name, entry, tools, document)
    same = entry.model_dump(
        include={"frame", "rpy", "speed", "turn_speed", "scale", "deadzone", "compliant"}
    )
    return InputRules(
        drives=drives,
        joy=entry.joy or "",
        pose=entry.pose or "",
        axes=axes,
        buttons=buttons,
        pulled=tuple(use for use, axis in entry.axes.items() if axis in ("lt", "rt")),
        invert=tuple(entry.invert),
        **same,
    )


def _check_compliance(
    name: str, entry: Pairing, tools: Mapping[str, ToolRules], document: Document
) -> None:
    if entry.compliant and not any(tools[d].sensor for d in entry.drives if d in tools):
        problem = "this needs an arm with an F/T sensor on its last link."
        raise document.error(("devices", name, "compliant"), problem)


def _is_a_guard(rules: InputRules) -> bool:
    """A dead-man that moves nothing itself holds the other inputs back."""
    return "deadman" in rules.buttons and not (rules.axes or rules.pose)


def _layout(entry: Pairing) -> str:
    hardware = getattr(entry, "hardware", None)
    return str(entry.layout or (hardware.get("driver") if isinstance(hardware, dict) else ""))


def _mapping(entry: Pairing) -> tuple[dict[str, int], dict[str, int]]:
    """The layout's axes and buttons, less those whose numbers the station gives another use."""
    axes, buttons = _LAYOUTS.get(_layout(entry), ({}, {}))

    def merged(usual: dict[str, int], written: Mapping, names: tuple[str, ...]) -> dict[str, int]:
        given = {use: names.index(v) if v in names else v for use, v in written.items()}
        kept = {use: index for use, index in usual.items() if index not in given.values()}
        return {use: index for use, index in {**kept, **given}.items() if index is not None}

    return merged(axes, entry.axes, PAD_AXES), merged(buttons, entry.buttons, PAD_BUTTONS)

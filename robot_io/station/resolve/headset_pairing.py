"""Pairs a headset's hands with the devices that they drive."""

import math
from collections.abc import Mapping
from typing import Any

import mujoco
from msgspec.structs import replace

from robot_io.errors import InputError, suggest
from robot_io.files.validation import validate
from robot_io.files.yaml_file import Document
from robot_io.hal.device import Device
from robot_io.station.model.fingertips import find_fingertips
from robot_io.station.schema.headset import WebXr
from robot_io.station.spec.station import Station, tool_site
from robot_io.station.spec.teleop import JOGS, HeadsetRules, InputRules

AXES = {"trigger": 0}
BUTTONS = {"deadman": 1, "failure": 3, "next": 4}
"""By their numbers in WebXR's standard gamepad: the squeeze, the stick, and A or X."""
_STOP = 5
_DRIVEN = ("arm", "gripper", "hand")
_UNUSED_KEYS = ("joy", "pose", "layout", "axes", "frame", "speed", "turn_speed", "deadzone")
_UNUSED_BUTTONS = ("clutch", "open", "close", "estop")
_NEEDS_A_PEDAL = (
    "a tracked hand's clutch is a pinch of the other hand, which is in use here. Give the input "
    "`buttons: {deadman: null}`, and add a pedal whose `deadman` is for the same devices."
)


def headset_rules(
    name: str,
    entry: Any,
    devices: Mapping[str, Device],
    others: Mapping[str, InputRules],
    model: mujoco.MjModel,
    document: Document,
) -> InputRules:
    """`others` are the station's other inputs."""

    def refuse(key: str, problem: str) -> Exception:
        return document.error(("devices", name, key), problem)

    options = validate(WebXr, entry.hardware, document, ("devices", name, "hardware"))
    if name in JOGS:
        raise document.error(("devices", name), "this name is the console's own. Choose another.")
    for key in _UNUSED_KEYS:
        if key in entry.model_fields_set:
            raise refuse(key, "a webxr input does not have this key. Remove it.")
    drives = tuple(d for d in entry.drives if document.data["devices"].get(d, True) is not None)
    known = [device.name for device in devices.values() if device.kind in _DRIVEN]
    for driven in drives:
        if driven not in known:
            raise refuse(
                "drives", f'no arm, gripper or hand is "{driven}". {suggest(driven, known)}'
            )
    kinds = [devices[driven].kind for driven in drives]
    if not kinds or kinds.count("arm") > 1 or len(kinds) - kinds.count("arm") > 1:
        raise refuse("drives", "name an arm, a gripper or a hand, or an arm and one of the two.")
    for use, index in entry.buttons.items():
        if use in _UNUSED_BUTTONS or index not in (None, *range(_STOP)):
            raise refuse(
                "buttons",
                "`deadman`, `take_over` and the episodes' acts may have 0 (trigger), 1 (squeeze), "
                "3 (stick) or 4 (A or X). B and Y always stop.",
            )
    usual = {use: index for use, index in BUTTONS.items() if index not in entry.buttons.values()}
    buttons = {use: index for use, index in (usual | entry.buttons).items() if index is not None}
    pedal = "" if "deadman" in buttons else _pedal_for(drives, others)
    if not (pedal or "deadman" in buttons):
        raise refuse(
            "buttons",
            "with no `deadman` of its own, it needs a pedal whose `deadman` is for the same "
            "devices. In `sim`, add PEDAL:hardware to `backend`.",
        )
    if options.fingertips and "hand" not in kinds:
        raise refuse("hardware", "`fingertips` are for an input that drives a hand.")
    try:
        headset = _headset(options.side, drives, options.fingertips, devices, model)
    except InputError as error:
        raise refuse("hardware", str(error)) from None
    rules = InputRules(
        drives=drives,
        axes=AXES,
        buttons=buttons,
        invert=tuple(entry.invert),
        rpy=entry.rpy,
        scale=entry.scale,
        compliant=entry.compliant,
        headset=replace(headset, pedal=pedal),
    )
    for other, theirs in others.items():
        if theirs.headset and theirs.headset.side == options.side:
            raise refuse("hardware", f"{other} is the {options.side} hand too. Set each `side`.")
        if theirs.headset and (_needs_the_other_hand(rules) or _needs_the_other_hand(theirs)):
            raise refuse("buttons", _NEEDS_A_PEDAL)
    return rules


def with_headset(station: Station) -> Station:
    """Gives a station that has no webxr input one for each arm, or for a hand that has no arm."""
    if station.teleop.headsets:
        return station
    model = station.model()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_kinematics(model, data)
    groups = _limbs(station, model)
    if not 1 <= len(groups) <= 2:
        raise InputError(
            f"xr: this is for one or two arms or hands, and the station has {len(groups)}. "
            "To choose among more, give the station file an input with `driver: webxr`."
        )
    groups.sort(key=lambda group: "left" not in group[0].lower())
    sides = {"xr": "right"} if len(groups) == 1 else {"xr_left": "left", "xr_right": "right"}
    bases = [data.joint(station.devices[group[0]].joints[0]).xanchor for group in groups]
    leftward = bases[0] - bases[-1]
    # The operator stands where the left arm is on the left, square to the world's axes.
    quarter_turns = round(math.atan2(-leftward[0], leftward[1]) / (math.pi / 2))
    inputs = dict(station.teleop.inputs)
    for (name, side), drives in zip(sides.items(), groups, strict=True):
        if name in inputs or name in station.devices:
            raise InputError(f"xr: the station has a device named {name} already. Rename it.")
        try:
            headset = _headset(side, drives, {}, station.devices, model)
        except InputError as error:
            raise InputError(f"xr: {error}") from None
        if headset.fingertips and len(groups) > 1:
            raise InputError(f"xr: write the webxr inputs in the station file: {_NEEDS_A_PEDAL}")
        rpy = (0.0, 0.0, quarter_turns * math.pi / 2)
        inputs[name] = InputRules(
            drives=drives, axes=AXES, buttons=BUTTONS, rpy=rpy, headset=headset
        )
    return replace(station, teleop=replace(station.teleop, inputs=inputs))


def _limbs(station: Station, model: mujoco.MjModel) -> list[tuple[str, ...]]:
    """Each arm with the gripper or hand that it carries, and each hand that no arm carries."""
    hands = [device for device in station.actuated if device.kind == "hand"]
    groups = []
    for arm, tool in station.teleop.tools.items():
        wrist = model.body_weldid[model.site(tool_site(station.devices[arm])).bodyid[0]]
        carried = [hand for hand in hands if _palm(model, hand) == wrist]
        hands = [hand for hand in hands if hand not in carried]
        end = carried[0].name if carried else tool.gripper
        groups.append((arm, end) if end else (arm,))
    return [*groups, *((hand.name,) for hand in hands)]


def _palm(model: mujoco.MjModel, hand: Device) -> int:
    first = min(model.joint(joint).bodyid[0] for joint in hand.joints)
    return int(model.body_weldid[model.body_parentid[first]])


def _headset(
    side: str,
    drives: tuple[str, ...],
    fingertips: Mapping[Any, str],
    devices: Mapping[str, Device],
    model: mujoco.MjModel,
) -> HeadsetRules:
    for name in drives:
        if devices[name].kind == "hand":
            return HeadsetRules(side, find_fingertips(model, devices[name], fingertips))
    return HeadsetRules(side)


def _pedal_for(drives: tuple[str, ...], others: Mapping[str, InputRules]) -> str:
    for name, rules in others.items():
        is_switch = "deadman" in rules.buttons and not (rules.axes or rules.pose)
        if is_switch and set(drives) <= set(rules.drives):
            return name
    return ""


def _needs_the_other_hand(rules: InputRules) -> bool:
    return bool(rules.headset and rules.headset.fingertips and not rules.headset.pedal)

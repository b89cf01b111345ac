"""Injects faults into the emulators of a running station, and moves its devices by hand."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from robot_io.emulation.layout import Layout
from robot_io.emulation.world import Joints, World
from robot_io.errors import InputError, StationError, suggest
from robot_io.hal.device import Device
from robot_io.ipc.run_folder import RunFolder
from robot_io.ipc.sockets import ask
from robot_io.timing import clock

Values = ArrayLike | Mapping[str, float]
_LONGEST_MOVE = 20 * clock.SECOND
FOLDER = "emulation"
"""In the run's folder."""


def inject(
    device: str,
    fault: str = "",
    value: float | None = None,
    seconds: float | None = None,
    namespace: str | None = None,
) -> dict[str, str]:
    """Gives a device's emulator a fault, for `seconds` or until the fault `none`.

    Returns the faults that it knows, and what `value` means for each.
    """
    return inject_at(_folder(namespace), device, fault, value, seconds)


def inject_at(
    folder: Path, device: str, fault: str, value: float | None, seconds: float | None
) -> dict[str, str]:
    nodes = {d: node for node, wire in Layout.load(folder).wires.items() for d in wire.options}
    if device not in nodes:
        raise InputError(f'there is no emulated device "{device}". {suggest(device, nodes)}')
    if not (value is None or math.isfinite(value)) or not (seconds is None or 0 < seconds < 1e9):
        raise InputError("A fault's value is a finite number, and its seconds are above zero.")
    request = {"fault": fault, "value": value, "seconds": seconds}
    reply = ask(RunFolder(folder), [nodes[device]], request, 5)[nodes[device]]
    if reply is None:
        raise StationError(f"{device}'s emulator does not answer.")
    if "error" in reply:
        raise InputError(f"{device}: {reply['error']}")
    return reply["faults"]


def move(device: str, values: Values, namespace: str | None = None) -> None:
    """Does what a hand would: poses a leader, pushes a force sensor (N, then N m), or works an
    input (eight axes, then eight buttons). Joints may be given by name, and the rest then stay.

    It also poses an arm or gripper whose torque is off. It returns when that is done, and the hand
    goes on holding each joint until it is powered.
    """
    move_at(_folder(namespace), device, values)


def move_at(folder: Path, device: str, values: Values) -> None:
    layout = Layout.load(folder)
    movable = {n: d for n, d in layout.devices.items() if d.actuated or f"hand/{n}" in layout.sizes}
    if device not in movable:
        raise InputError(f'there is no "{device}" to move by hand. {suggest(device, movable)}')
    world = World(folder)
    moved = movable[device]
    if moved.actuated:
        joints = world.joints(moved.joints)
        _pose(moved, joints, _numbers(moved, values, joints.position))
    else:
        state = world.by_hand(moved)
        state[:] = _numbers(moved, values, state)


def block(device: str, joint: str, blocked: bool = True, namespace: str | None = None) -> None:
    """Jams a joint where it is, as an obstacle would. With `blocked=False`, frees it."""
    block_at(_folder(namespace), device, joint, blocked)


def block_at(folder: Path, device: str, joint: str, blocked: bool = True) -> None:
    actuated = {name: d for name, d in Layout.load(folder).devices.items() if d.actuated}
    if device not in actuated:
        raise InputError(f'there is no "{device}" to block. {suggest(device, actuated)}')
    _check_joint(actuated[device], joint)
    World(folder).joints([joint]).block(blocked)


def _check_joint(device: Device, joint: str) -> None:
    if joint not in device.joints:
        raise InputError(f'{device.name} has no joint "{joint}". {suggest(joint, device.joints)}')


def _numbers(device: Device, values: Values, present: np.ndarray) -> np.ndarray:
    if isinstance(values, Mapping):
        for joint in values:
            _check_joint(device, joint)
        values = [values.get(name, now) for name, now in zip(device.joints, present, strict=False)]
    numbers = np.asarray(values, float)
    if numbers.shape != present.shape or not (np.abs(numbers) < 1e6).all():
        raise InputError(f"{device.name}: give {len(present)} finite numbers.")
    return numbers


def _pose(device: Device, joints: Joints, goal: np.ndarray) -> None:
    rows = zip(device.joints, device.model_joints, joints.position, goal, strict=True)
    for name, model, now, wanted in rows:
        if not min(model.lower, now) <= wanted <= max(model.upper, now):
            raise InputError(
                f"{device.name}: {name} goes only from {model.lower:g} to {model.upper:g}."
            )
    deadline = clock.now() + _LONGEST_MOVE
    while not np.array_equal(joints.position, goal):
        if joints.powered.any():
            raise StationError(f"{device.name} has its torque on, so a hand can't move it.")
        if (joints.blocked & (joints.position != goal)).any() or clock.now() > deadline:
            raise StationError(f"{device.name} did not get there. Is a joint blocked?")
        joints.hold(goal)
        clock.sleep(0.01)


def _folder(namespace: str | None) -> Path:
    folder = RunFolder.find_one(namespace).path / FOLDER
    if not folder.is_dir():
        raise StationError("Nothing is emulated in this station. Use backend:=emulated.")
    return folder

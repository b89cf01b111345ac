"""What is physically true of an emulated bus: the station, corrected by its `emulated` key."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robot_io.emulation import SerialEmulator
from robot_io.hal import Device, DeviceError, clock, suggest
from robot_io_drivers.common.servo.joints import ServoJoint, plan_joints
from robot_io_drivers.common.servo.options import TrueBus, TrueServo

_START_TIMEOUT = 40 * clock.SECOND


def truth_of(options: Mapping[str, Any]) -> TrueBus:
    """Merges the `emulated` keys of all the devices on one bus."""
    given: dict[str, Any] = {}
    servos: dict[str, TrueServo] = {}
    for block in options.values():
        given |= block.emulated.model_dump(exclude_unset=True)
        servos |= block.emulated.servos
    return TrueBus(**given | {"servos": servos})


def true_joints(
    devices: Sequence[Device], options: Mapping[str, Any], kind: type
) -> list[ServoJoint]:
    """The joints as a station with no mistake in it would have them."""
    truth = truth_of(options)
    names = [name for device in devices for name in device.joints]
    servos = {name: servo for block in options.values() for name, servo in block.servos.items()}
    for name, true in truth.servos.items():
        if name not in names:
            raise DeviceError(
                f'emulated.servos: there is no joint "{name}". {suggest(name, names)}'
            )
        changes = true.model_dump(include={"sign", "offset"}, exclude_none=True)
        servos[name] = servos.get(name, kind()).model_copy(update=changes)
    corrected = {
        name: block.model_copy(update={"servos": servos}) for name, block in options.items()
    }
    return plan_joints(devices, corrected, kind)[0]


def swapped_port(emulator: SerialEmulator) -> dict[str, str]:
    """The other bus's port, if this bus's cable has been swapped with it."""
    wire_of = {name: wire for wire in emulator.world.wires() for name in wire}
    own = wire_of[emulator.devices[0].name]
    for name, wire in wire_of.items():
        other = (wire[name].get("emulated") or {}).get("swapped_with")
        if other is None:
            continue
        if wire_of.get(other, wire) is wire:
            raise DeviceError(f'{name}: swapped_with: no other emulated bus has "{other}"')
        if own is wire or own is wire_of[other]:
            far = wire_of[other] if own is wire else wire
            return {"port": str(_wait_for(emulator.port_of(next(iter(far)))))}
    return {}


def _wait_for(link: Path) -> Path:
    deadline = clock.now() + _START_TIMEOUT
    while not link.exists():
        if clock.now() > deadline:
            raise DeviceError(f"swapped_with: {link.stem} is not on a serial port")
        clock.sleep(0.01)
    return link

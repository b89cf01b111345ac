"""Finds servos on a serial port, and gives one a new address."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from robot_io.errors import DeviceError, InputError
from robot_io_drivers.common.servo.bus import ServoBus
from robot_io_drivers.dynamixel.bus import DynamixelBus
from robot_io_drivers.feetech.bus import FeetechBus
from robot_io_drivers.serial_link import stable_path

BUSES: dict[str, type[ServoBus]] = {"feetech": FeetechBus, "dynamixel": DynamixelBus}
_USUAL_BAUDS = (1_000_000, 57_600, 4_000_000)
_SLACK = 0.006


@dataclass(frozen=True)
class FoundServo:
    """A servo that answered a scan."""

    driver: str
    baud: int
    id: int
    model: str


@dataclass
class FoundPort:
    """A serial port, and what a scan found on it."""

    port: str
    name: str
    servos: list[FoundServo] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def usb_ports() -> dict[Path, str]:
    """The USB serial ports, with each one's description."""
    from serial.tools.list_ports import comports

    return {Path(port.device): port.description for port in sorted(comports()) if port.vid}


def scan_port(port: Path, name: str, ids: Sequence[int]) -> FoundPort:
    """Only pings and reads. Once one maker's servos answer, the other's are not looked for."""
    found = FoundPort(str(stable_path(port)), name)
    trials = [(driver, baud) for driver, bus in BUSES.items() for baud in bus.BAUDS]
    failed: dict[str, str] = {}
    for driver, baud in sorted(trials, key=lambda trial: trial[1] not in _USUAL_BAUDS):
        if driver in failed or any(servo.driver != driver for servo in found.servos):
            continue
        try:
            found.servos += _servos_at(port, driver, baud, ids)
        except DeviceError as error:
            if baud == 1_000_000:  # an adapter need not have the rarer rates
                failed[driver] = f"{error}."
    found.problems = list(dict.fromkeys(failed.values()))
    return found


def _servos_at(port: Path, driver: str, baud: int, ids: Iterable[int]) -> list[FoundServo]:
    with contextlib.closing(BUSES[driver](port, baud)) as bus:
        usual = bus.port.slack
        bus.port.slack = _SLACK
        present = [servo for servo in ids if bus.answers(servo)]
        bus.port.slack = usual
        if present:  # a slow answer must not hide a servo on a bus that has some
            last = min(max(present) + 1, max(ids))
            present = [s for s in ids if s in present or (s <= last and bus.answers(s))]
        return [FoundServo(driver, baud, servo, _model(bus, servo)) for servo in present]


def _model(bus: ServoBus, servo: int) -> str:
    try:
        snapshot = bus.read_snapshot(servo) or bus.read_snapshot(servo)
    except DeviceError:
        return "not supported"
    return snapshot.model if snapshot else "unreadable; do two servos have this ID?"


def readdress(
    found: FoundPort, old_id: int | None, new_id: int | None, baud: int | None
) -> FoundServo:
    chosen = [servo for servo in found.servos if old_id in (None, servo.id)]
    if len(chosen) != 1:
        ids = ", ".join(str(servo.id) for servo in found.servos) or "none"
        causes = "".join(f" {problem}" for problem in found.problems)
        raise InputError(f"Name one servo with --servo. Those on {found.port} are: {ids}.{causes}")
    old = chosen[0]
    kind = BUSES[chosen[0].driver]
    new = FoundServo(old.driver, baud or old.baud, old.id if new_id is None else new_id, old.model)
    if new.baud not in kind.BAUDS:
        raise InputError(f"--set-baud: choose from {', '.join(map(str, sorted(kind.BAUDS)))}.")
    if any(servo.id == new.id for servo in found.servos if servo is not old):
        raise InputError(f"--set-id: another servo on {found.port} has ID {new.id}.")
    with contextlib.closing(kind(Path(found.port), old.baud)) as bus:
        snapshot = bus.read_snapshot(old.id) or bus.read_snapshot(old.id)
        if snapshot is None:
            raise DeviceError(f"servo {old.id} can't be read. Connect it alone")
        if snapshot.powered:
            raise InputError(
                f"Servo {old.id} has its torque on. Support the arm, and cut its power."
            )
        bus.readdress(old.id, new.id, new.baud)
    return new

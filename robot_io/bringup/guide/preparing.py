"""What comes before any driver is opened: this computer, and the servos' calibration."""

from collections.abc import Callable
from pathlib import Path

from robot_io.bringup.doctor import examine
from robot_io.bringup.guide.bench import AGAIN
from robot_io.bringup.guide.folder import Folder, digest
from robot_io.bringup.guide.owner import Dialogue
from robot_io.bringup.guide.reader import host_of
from robot_io.bringup.guide.steps import Journal
from robot_io.bringup.scan.servo_buses import StationBus, servo_buses
from robot_io.errors import InputError
from robot_io.station.resolve.load import load_wiring

Calibrate = Callable[[str, str, Path], None]
"""Given a station, a device and the file to write, it does as `robot-io calibrate servos`."""
_MAX_FILE_BYTES = 1 << 20


def connection_digests(station: Path, folder: Folder) -> dict[str, str]:
    """A digest of each connection's driver, options and files, with any calibration made here."""
    digests = {}
    for plan in load_wiring(str(station))[0]:
        values = [value for block in plan.options.values() for value in block.values()]
        values.append(str(_own_calibration(folder, host_of(plan))))
        digests[host_of(plan)] = digest(plan.driver, plan.options, [*map(_content, values)])
    return digests


def _own_calibration(folder: Folder, host: str) -> Path:
    return (folder.path / f"{host}.json").absolute()


def _content(option: object) -> bytes:
    if isinstance(option, str) and option.startswith("/") and Path(option).is_file():
        with open(option, "rb") as file:
            return file.read(_MAX_FILE_BYTES)
    return b""


def check_computer(journal: Journal, folder: Folder, on_hardware: bool) -> None:
    with journal.step("computer") as step:
        for finding in examine(str(folder.station), folder.path.absolute(), on_hardware):
            step.measured.append({"check": finding.check, "found": finding.detail})
            if finding.result != "ok":
                lines = step.problems if finding.result == "problem" else step.notes
                lines.append(f"{finding.detail} {finding.fix}")


def uncalibrated(station: Path) -> list[StationBus]:
    """The servo buses that have a port, and no way to know their zeros."""
    return [bus for bus in servo_buses(str(station)) if bus.settings.port and _lacks_zeros(bus)]


def _lacks_zeros(bus: StationBus) -> bool:
    if bus.settings.calibration:
        return not bus.settings.calibration.exists()
    return any(j.options.zero is None and not j.model.grips for j in bus.joints(calibrated=False))


def offer_calibration(
    journal: Journal, folder: Folder, dialogue: Dialogue, calibrate: Calibrate
) -> None:
    for bus in uncalibrated(folder.station):
        path = bus.settings.calibration or _own_calibration(folder, bus.host)
        with journal.step(f"{bus.host}: calibration") as step:
            question = (
                f'"{bus.host}" has no calibration. To make one, you move each of its joints to '
                f"both ends. It goes into {path}, and into the servos' memory. Make it now?"
            )
            if not dialogue.agrees(question):
                step.problems.append(
                    f"{bus.host} has no calibration. Name its file as `calibration`, or make one "
                    f"with `robot-io calibrate servos`. {AGAIN}"
                )
                continue
            try:
                calibrate(str(folder.station), bus.host, path)
            except InputError as error:
                step.problems.append(f"{error} If you did move it, two ports may be swapped.")
    adopt_calibrations(folder)


def adopt_calibrations(folder: Folder) -> None:
    """Uses the calibrations that a bring-up has made, where the user's own file names none."""
    for bus in uncalibrated(folder.station):
        path = _own_calibration(folder, bus.host)
        if path.exists() and not bus.settings.calibration:
            key = ["devices", bus.host, "hardware", "calibration"]
            folder.set(key, path.name, f"{bus.host} had no calibration.", [])

"""A whole bring-up, from the user's station file to the report."""

import contextlib
import os
from collections.abc import Iterator

import msgspec

from robot_io.bringup.guide import powered, preparing
from robot_io.bringup.guide.bench import Bench
from robot_io.bringup.guide.emulated_owner import EmulatedOwner
from robot_io.bringup.guide.folder import GUIDE, Folder, original_of
from robot_io.bringup.guide.owner import Dialogue, Owner
from robot_io.bringup.guide.reader import host_of
from robot_io.bringup.guide.report import save_guide, save_report
from robot_io.bringup.guide.robot_model import RobotModel
from robot_io.bringup.guide.steps import Journal, Step
from robot_io.bringup.guide.unpowered import run_unpowered
from robot_io.errors import InputError
from robot_io.files.paths import expand_path
from robot_io.hal import wire_log
from robot_io.hal.registry import load_driver
from robot_io.ipc.run_folder import RunFolder
from robot_io.launch_args.arguments import parse_arguments
from robot_io.nodes.base.plan import Plan
from robot_io.station.resolve.files import find_station, read_station
from robot_io.station.resolve.load import load_station, load_wiring
from robot_io.station.spec.station import ConnectionPlan


class Bringup:
    """One run. Bad input is refused as it is made, before any file is written or any port
    opened."""

    def __init__(
        self, station: str, out: str, backend: str, dialogue: Dialogue, namespace: str = ""
    ) -> None:
        path = expand_path(out)
        self._own = original_of(find_station(station), path)
        self._backend = backend
        self._on_hardware = backend == "hardware"
        self._dialogue = dialogue
        self._namespace = namespace or ("" if self._on_hardware else f"bringup_{os.getpid()}")
        content = read_station(self._own)[0].data
        self.name = str(content.get("name") or self._own.stem)
        if content.get("hosts"):
            raise InputError(
                f"{self._own}: a bring-up runs on one computer. On each of the `hosts`, give it a "
                "station file with only the devices that are plugged in there."
            )
        parse_arguments({"station": self._own, "namespace": namespace})
        if not self._on_hardware:
            if not load_station(str(self._own), {"": backend}).emulated:
                raise InputError(f"{self._own}: no device has an emulator to rehearse with.")
        else:
            if not preparing.uncalibrated(self._own):  # else it names a file that is yet to be made
                load_station(str(self._own), {"": backend})
            _require_not_in_use(load_wiring(str(self._own))[0])
            if not dialogue.is_live():
                raise InputError("On hardware, a person must answer. Run this in a terminal.")
        self.folder = Folder(path, self._own, self.name, backend)
        self.journal = Journal(self.folder.progress.steps, self._note)

    def run(self, calibrate: preparing.Calibrate) -> None:
        """However it ends, the folder has its report, and all that a later run needs to resume."""
        try:
            self._run(calibrate)
            self.journal.finished = True
        finally:
            if self.journal.passed:
                self.folder.progress.steps = {}  # another run is for checking the robot anew
            self.folder.save()
            save_report(self.folder, self.name, self.journal)
            save_guide(self.folder.path / GUIDE, "Nothing is being asked. See report.html.")
            self.folder.close()

    def _run(self, calibrate: preparing.Calibrate) -> None:
        folder = self.folder
        journal = self.journal
        folder.forget("actuation_latency", "calibration")  # each run finds these anew
        folder.set_bases(preparing.connection_digests(self._own, folder))
        if self._on_hardware:
            preparing.adopt_calibrations(folder)
        save_guide(folder.path / GUIDE, "The drawings of each move will be here.")
        guide = (folder.path / GUIDE).absolute().as_uri()
        self._dialogue.tell(f"For a drawing of each move, keep this open in a browser: {guide}")
        preparing.check_computer(journal, folder, self._on_hardware)
        if self._on_hardware and journal.all_passed:
            with self._logging_wires("calibration"):
                preparing.offer_calibration(journal, folder, self._dialogue, calibrate)
            folder.set_bases(preparing.connection_digests(self._own, folder))
        if not journal.all_passed:
            journal.skip("devices", "The steps before this one must pass first.")
            return
        station = load_station(str(folder.station), {"": self._backend})
        owner = Owner(self._dialogue) if self._on_hardware else EmulatedOwner(self._dialogue)
        bench = Bench(station, RobotModel(station), owner, journal, folder)
        for name, entry in read_station(self._own)[0].data["devices"].items():
            if entry is not None and name not in station.devices:
                journal.not_checked.append(f"{name}: it has no driver, or no address.")
        with self._logging_wires("unpowered"):
            trials = run_unpowered(bench)
        why = "Nothing is powered until every step before it has passed."
        if trials:
            with self._logging_wires("powered"):
                powered.PoweredSteps(bench, trials, self._namespace).run()
            why = "You did not agree to it." if journal.all_passed else "A step before it failed."
            journal.not_checked.append(
                "What the robot does if this computer dies, and its own stop. docs/hardware.md "
                "says what to expect."
            )
        done = {step.name for step in journal.steps}
        for name in powered.step_names(station):
            if name not in done:
                journal.skip(name, why)

    def _note(self, step: Step) -> None:
        self.folder.progress.steps = self.journal.resumable
        self.folder.save()
        kept = ", in an earlier run" if step.resumed else ""
        self._dialogue.tell(f"[{step.result}{kept}] {step.name}")
        for problem in step.problems:
            self._dialogue.tell(f"    {problem}")

    @contextlib.contextmanager
    def _logging_wires(self, phase: str) -> Iterator[None]:
        """Drivers find the folder in the environment, here and in a station's nodes."""
        wires = self.folder.new_wire_folder(phase)
        os.environ[wire_log.VARIABLE] = str(wires)
        try:
            yield
        finally:
            del os.environ[wire_log.VARIABLE]
            with contextlib.suppress(OSError):  # only if it is empty
                wires.rmdir()


def _require_not_in_use(plans: list[ConnectionPlan]) -> None:
    """Some connections can be opened twice, and the torque would go off in the other's motion."""
    for run in RunFolder.running():
        try:
            station = Plan.load(run.plan).station
        except (OSError, msgspec.DecodeError):  # it has just ended, or is another version's
            continue
        real = [plan for plan in station.connections if plan.is_real]
        for plan in plans:
            same_driver = (other for other in real if other.driver == plan.driver)
            if _address_of(plan) in map(_address_of, same_driver):
                raise InputError(f"{station.name} is running, and uses {host_of(plan)}. Stop it.")


def _address_of(plan: ConnectionPlan) -> list[object]:
    return [plan.options[host_of(plan)].get(key) for key in load_driver(plan.driver).addresses]

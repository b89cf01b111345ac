"""The steps that need power. They run on a station whose limits allow only their small moves."""

import contextlib
import dataclasses
from collections.abc import Iterator

from robot_io.api import Robot
from robot_io.bringup.guide import motion, stops
from robot_io.bringup.guide.bench import AGAIN, Bench
from robot_io.bringup.guide.gentle import MOVE, SPEED, Trial, inputs_that_stop, write_gentle_station
from robot_io.bringup.guide.mover import Mover, Runaway
from robot_io.bringup.guide.reader import host_of
from robot_io.bringup.guide.robot_model import DEGREE, on_a_gantry
from robot_io.bringup.guide.steps import Step
from robot_io.emulation.remote import FOLDER
from robot_io.errors import InputError, StationError
from robot_io.hal.registry import load_driver
from robot_io.ipc.relaxing import relax
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import Supervised
from robot_io.station.resolve.load import load_station
from robot_io.station.spec.station import ConnectionPlan, Station

_MAX_DRIFT = 3 * DEGREE
POWER_ON = "power on"


def moving_connections(station: Station) -> list[ConnectionPlan]:
    moving = {device.name for device in station.actuated}
    return [plan for plan in station.connections if not plan.simulated and moving & {*plan.devices}]


def step_names(station: Station) -> list[str]:
    plans = moving_connections(station)
    devices = [d.name for d in station.actuated if any(d.name in plan.devices for plan in plans)]
    return [
        *([POWER_ON] if plans else []),
        *(f"{name}: {check}" for name in devices for check in ("motion", "lag and sag")),
        *(f"{host_of(plan)}: {check}" for plan in plans for check in ("e-stop", "watchdog")),
    ]


class PoweredSteps:
    """Runs the powered steps. However they end, the robot is first stopped as its station says."""

    def __init__(self, bench: Bench, trials: dict[str, list[Trial]], namespace: str) -> None:
        self._bench = bench
        self._trials = trials
        self._namespace = namespace
        self._plans = moving_connections(bench.station)
        self._limp = [
            name
            for plan in self._plans
            for name in plan.devices
            if name in trials and load_driver(plan.driver).back_drivable
        ]
        self._robot: Robot | None = None
        self._may_go_on = True
        self._is_powered = False

    def run(self) -> None:
        dialogue = self._bench.owner.dialogue
        unread = ""
        inputs = ", ".join(inputs_that_stop(self._bench.station))
        if inputs:
            unread = f" The stop button on {inputs} does not."
            self._bench.journal.not_checked.append(
                f"The stop button on {inputs}: only teleoperation reads it."
            )
        question = (
            f"Next, {', '.join(self._trials)} will be powered. One joint at a time moves by about "
            f"{MOVE / DEGREE:.0f}°, at {SPEED / DEGREE:.0f}° a second. Stand clear, with the "
            f"robot's own stop or its plug within reach. Ctrl-C also stops it.{unread} May it be "
            "powered?"
        )
        if not dialogue.agrees(question):
            return
        try:
            with self._step(POWER_ON) as step:
                self._power_on(step)
            if step.passed:
                self._move()
                self._time_stops()
            self._let_go()
        finally:
            self._close()

    @contextlib.contextmanager
    def _step(self, name: str) -> Iterator[Step]:
        with self._bench.journal.step(name) as step:
            try:
                yield step
            except StationError as error:
                self._may_go_on = False
                if self._robot and isinstance(error, Runaway):
                    self._halt(self._robot, str(error))
                raise

    def _halt(self, robot: Robot, reason: str) -> None:
        """E-stops, and switches off what was limp before: a motor that runs away may not hold."""
        with contextlib.suppress(StationError):
            robot.estop(reason)
        if self._limp:
            with contextlib.suppress(StationError):
                self._switch_off()

    def _switch_off(self) -> None:
        """Only what was limp before. An arm that carries such a hand must go on holding it up."""
        operator = self._mover.operator
        nodes = {name: operator.devices[name] for name in self._limp}
        relax(dataclasses.replace(operator, devices=nodes), self._mover.robot.sleep, rest=False)
        self._is_powered = False

    def _power_on(self, step: Step) -> None:
        bench = self._bench
        mover = self._start()
        self._mover = mover
        mover.refresh()
        self._offer_reset(mover.robot)
        if bench.station.stop_button:
            self._check_button(step)
        if not step.problems:
            self._require_where_planned()  # last, since the owner has been beside it
            self._is_powered = True
            mover.enable()

    def _require_where_planned(self) -> None:
        self._mover.refresh()
        for track in self._mover.all_tracks:
            joint = track.trial.joint
            drift = abs(track.position - track.trial.start)
            if drift > _MAX_DRIFT * joint.scale:
                raise StationError(
                    f"{joint.name} has moved by {joint.show(drift)} since its move was planned, so "
                    f"nothing was powered. The robot must stay where it is by itself. {AGAIN}"
                )

    def _start(self) -> Mover:
        """As `robot_io.start` does, but for the gantry of a rehearsal."""
        bench = self._bench
        arguments = parse_arguments(
            {
                "station": write_gentle_station(bench, self._trials),
                "backend": bench.folder.progress.backend,
                "namespace": self._namespace,
                "enable": False,
            }
        )
        try:
            station = load_station(arguments.station, arguments.backend)
            if station.emulated:
                station = on_a_gantry(station)
            session = Supervised(make_plan(arguments, station))
            self._robot = Robot(session)
        except InputError as error:
            raise StationError(str(error)) from None
        run = session.operator.run
        bench.owner.enter(station, run.path / FOLDER if run and station.emulated else None)
        return Mover(self._robot, session, self._trials)

    def _offer_reset(self, robot: Robot) -> None:
        status = robot.status()
        faults = [getattr(sample, "fault", "") for sample in robot.observe().values()]
        reason = (
            status["reason"] if status["state"] == "estopped" else next(filter(None, faults), "")
        )
        if not reason:
            return
        question = (
            f"The station is stopped: {reason.rstrip('.')}. A reset can make a gripper open and "
            "close fully, so keep its fingers clear. May it be reset?"
        )
        dialogue = self._bench.owner.dialogue
        if not dialogue.agrees(question):
            raise StationError(f"Nothing was powered, since the station is stopped: {reason}")
        robot.reset()
        dialogue.wait("Wait until nothing moves.")
        self._mover.refresh()
        for track in self._mover.all_tracks:
            if abs(track.position - track.trial.start) > _MAX_DRIFT * track.trial.joint.scale:
                raise StationError("The reset has moved the robot. Run the same command again")

    def _check_button(self, step: Step) -> None:
        if self._bench.station.on_hardware:
            stops.check_stop_button(self._bench, self._mover, step)
            if not step.problems:
                step.notes.append("The stop button stops the station.")
        else:
            self._bench.journal.not_checked.append("The stop button: it has no emulator.")

    def _move(self) -> None:
        bench = self._bench
        for name in self._trials:
            if not self._may_go_on:
                return
            device = bench.station.devices[name]
            with self._step(f"{name}: motion") as step:
                trips = motion.check_motion(
                    bench, self._mover, device, name not in self._limp, step
                )
            if step.passed:
                with self._step(f"{name}: lag and sag") as step:
                    motion.check_lag_and_sag(bench, device, trips, step)
            else:
                self._may_go_on = False

    def _time_stops(self) -> None:
        devices = self._bench.station.devices
        for plan in self._plans:
            moving = [name for name in plan.devices if name in self._trials]
            name = min(moving, key=lambda name: devices[name].kind == "gripper")
            track = self._mover.tracks[name][-1]  # the joint that carries least
            for check, run in (("e-stop", stops.check_estop), ("watchdog", stops.check_watchdog)):
                if self._may_go_on:
                    with self._step(f"{host_of(plan)}: {check}") as step:
                        run(self._bench, self._mover, track, step)

    def _let_go(self) -> None:
        if not (self._robot and self._limp and self._is_powered):
            return
        with contextlib.suppress(StationError):
            self._robot.disable()
        names = ", ".join(self._limp)
        self._bench.owner.dialogue.wait(f"The torque of {names} will go off. Be ready to catch it.")
        with self._step("power off"):
            self._switch_off()

    def _close(self) -> None:
        if self._robot is None:
            return
        try:
            with contextlib.suppress(StationError):
                self._robot.disable()
        finally:
            self._robot.close()
        if self._is_powered:
            self._bench.owner.dialogue.tell(
                "The robot has stopped, and may still have its torque on. `robot-io relax` frees "
                "one that a hand can move."
            )

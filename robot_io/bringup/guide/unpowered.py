"""The steps that need no power, in their order. The drivers are open in this process."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from robot_io.bringup.guide import connections, joints, sensors
from robot_io.bringup.guide.bench import AGAIN, Bench, step_name
from robot_io.bringup.guide.gentle import MOVE, Trial, plan_trials
from robot_io.bringup.guide.ports import check_ports
from robot_io.bringup.guide.reader import Reader, host_of
from robot_io.bringup.guide.robot_model import on_a_gantry
from robot_io.bringup.guide.steps import Step
from robot_io.bringup.guide.wording import SIDES
from robot_io.emulation import serving
from robot_io.hal import Device, Driver, ServoLaw
from robot_io.hal.registry import load_driver
from robot_io.runtime.emulators import Emulators
from robot_io.station.resolve.load import load_wiring
from robot_io.station.spec.station import ConnectionPlan
from robot_io.timing import clock

_MAX_BEYOND_LIMITS = 2 * MOVE  # a folded arm may lie a little past them
_SENSOR_CHECKS = {
    "force_torque": ("gravity", sensors.check_force_sensor),
    "imu": ("gravity", sensors.check_imu),
    "input": ("at rest", sensors.check_input),
}


def run_unpowered(bench: Bench) -> dict[str, list[Trial]]:
    """Returns the powered moves to make, by device: none unless every step has passed."""
    with contextlib.ExitStack() as stack:
        _connect(bench, stack)
        is_whole = len(bench.readers) == sum(not c.simulated for c in bench.station.connections)
        _check_readings(bench)
        joints_are_right = _check_joints(bench)
        _check_sensors(bench, is_whole and joints_are_right)
        return _plan_moves(bench)


def _connect(bench: Bench, stack: contextlib.ExitStack) -> None:
    station = bench.station
    emulation = None
    if station.emulated:
        short = stack.enter_context(tempfile.TemporaryDirectory(prefix="robot_io-"))  # for sockets
        emulators = Emulators(on_a_gantry(station), Path(short) / "emulation")
        stack.callback(emulators.stop)
        emulation = emulators.folder
        serving.wait_for(emulation, serving.WORLD)
    bench.owner.enter(station, emulation)
    for plan in station.connections:
        if plan.simulated:
            names = ", ".join(plan.devices)
            bench.journal.not_checked.append(f"{names}: simulated, for want of an emulator.")
            continue
        _ask_for_support(bench, plan)
        reader = Reader(plan, station, emulation)
        stack.callback(reader.close)
        if connections.check_connection(bench, reader):
            bench.readers.append(reader)


def _ask_for_support(bench: Bench, plan: ConnectionPlan) -> None:
    """Opening such a driver arms its motors' timeout, and here it has no standby."""
    kind = load_driver(plan.driver)
    if kind.has_watchdog and kind.standby_after is not None:
        bench.owner.dialogue.wait(
            f'If "{host_of(plan)}" is holding a pose, support it until its torque is off. Once it '
            "is connected, it holds only while this program runs."
        )


def _check_readings(bench: Bench) -> None:
    cameras = [r for r in bench.readers if any(device.kind == "camera" for device in r.devices)]
    for reader in bench.readers:
        connections.check_identity(bench, reader)
    if cameras:
        connections.check_rates(bench, cameras)
    for reader in cameras:
        for camera in reader.devices:
            if camera.kind == "camera":
                sensors.show_image(bench, camera)
        if all(device.kind == "camera" for device in reader.devices):  # they cost much CPU
            bench.readers.remove(reader)
            reader.close()
    for reader in bench.readers:
        if reader not in cameras:
            connections.check_rates(bench, [reader])


def _check_joints(bench: Bench) -> bool:
    journal = bench.journal
    first = len(journal.steps)
    jointed = [(r, device) for r in bench.readers for device in r.devices if device.joints]
    if jointed:
        bench.owner.dialogue.tell(SIDES)
    if not _switch_torque_off(bench):
        return False
    before = {r.host: (r.lost(), max(r.counts.values())) for r in bench.readers if r.by_hand}
    described = {host_of(plan): plan for plan in load_wiring(str(bench.folder.station))[0]}
    on_their_ports = check_ports(bench, described)
    by_hand: dict[str, list[Step]] = {reader.host: [] for reader in on_their_ports}
    for reader, device in jointed:
        for limb in bench.robot.limbs(device):
            if device not in reader.by_hand:
                joints.check_by_eye(bench, limb)
            elif reader in on_their_ports:
                by_hand[reader.host] += joints.LimbByHand(bench, limb).check()
            else:
                for check in ("direction", "zero"):
                    journal.skip(step_name(limb, check), "Its port must be right first.")
        if reader in on_their_ports and device is reader.by_hand[-1]:
            check_losses(bench, reader, *before[reader.host], by_hand[reader.host])
            bench.owner.set_down(reader.by_hand, _request_to_set_down(bench, reader.by_hand))
    return all(step.passed for step in journal.steps[first:])


def check_losses(
    bench: Bench, reader: Reader, lost: Counter[str], samples: int, moves: list[Step]
) -> None:
    """Checks the losses since these counts. Only `moves` show a cable that fails as it bends."""
    name = f"{reader.host}: losses in motion"
    basis = bench.folder.bases[reader.host]
    has_moved = not all(move.resumed for move in moves)
    if not has_moved and bench.journal.resume(basis, name):
        return
    with bench.journal.step(name, basis) as step:
        if has_moved:
            samples = max(reader.counts.values()) - samples
            connections.judge_losses(reader.host, reader.lost() - lost, samples, step)
        else:
            step.leave_open("Nothing was moved in this run.")
        if step.problems or step.is_partial:
            for move in moves:
                move.basis = ""  # so that the next run asks for it again


def _switch_torque_off(bench: Bench) -> bool:
    """Switches all torque off at once: until the ports are checked, any may be another's."""
    devices = [d for reader in bench.readers for d in reader.by_hand if d.actuated]
    if not devices:
        return True
    with bench.journal.step("torque off") as step:
        names = ", ".join(device.name for device in devices)
        request = f"The torque of {names} will go off, if it is on. Support what could fall."
        if bench.robot.hangs:
            request = f"Hang the robot from a gantry, clear of the floor. {request}"
        bench.owner.dialogue.wait(request)
        for device in devices:

            def go_limp(driver: Driver, device: Device = device) -> None:
                driver.stop(device, "limp", clock.now())

            bench.reader_of(device).call(go_limp)
    return step.passed


def _request_to_set_down(bench: Bench, devices: list[Device]) -> str:
    if bench.robot.hangs and devices[0].actuated:
        return f'Let "{devices[0].name}" hang freely.'
    return f'Set "{devices[0].name}" down so that it stays by itself, with any gripper empty.'


def _check_sensors(bench: Bench, pose_is_known: bool) -> None:
    for device in [device for reader in bench.readers for device in reader.devices]:
        if device.kind in _SENSOR_CHECKS:
            name, check = _SENSOR_CHECKS[device.kind]
            if pose_is_known or device.kind == "input":
                check(bench, device)
            else:
                why = "Which way is down for it follows from the joints, which must be right first."
                bench.journal.skip(f"{device.name}: {name}", why)
        elif device.kind == "pose":
            bench.journal.not_checked.append(f"{device.name}'s axes and origin.")


def _laws_of(bench: Bench, device: Device) -> Sequence[ServoLaw] | None:
    return bench.reader_of(device).call(lambda driver: driver.servo_laws(device)) or device.servos


def _plan_moves(bench: Bench) -> dict[str, list[Trial]]:
    devices = [device for reader in bench.readers for device in reader.devices if device.actuated]
    if not (devices and bench.journal.all_passed):
        return {}
    with bench.journal.step("starting pose") as step:
        pose = bench.read_robot()
        trials = {d.name: plan_trials(bench.robot, d, _laws_of(bench, d), pose) for d in devices}
        for trial in (trial for own in trials.values() for trial in own):
            joint = trial.joint
            low, high = trial.window
            limits = f"{joint.show(low)} to {joint.show(high)}"
            step.measured.append(
                {"joint": joint.name, "at": joint.show(trial.start), "may be sent": limits}
            )
            if trial.beyond_limits > _MAX_BEYOND_LIMITS * joint.scale:
                step.problems.append(
                    f"{joint.name} is {joint.show(trial.beyond_limits)} outside its limits, so its "
                    f"move would not be a small one. Put it within them. {AGAIN}"
                )
    return trials if step.passed else {}

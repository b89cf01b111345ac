"""Whether sensors point the way that the station says, and inputs rest at zero."""

import base64
import math

import numpy as np

from robot_io.bringup.guide.bench import AGAIN, Bench
from robot_io.bringup.guide.robot_model import DEGREE
from robot_io.bringup.guide.steps import Step
from robot_io.bringup.guide.wording import UP
from robot_io.geometry.quaternions import to_local
from robot_io.geometry.vector import Vector
from robot_io.hal import Device
from robot_io.recording.format.images import Encoder

_GRAVITY = 9.81
_MAX_GRAVITY_ERROR = 1.0  # m/s²
_MAX_TILT = 20 * DEGREE
_MAX_PUSH_ERROR = 35 * DEGREE
_PUSH = 10.0  # N
_MIN_PUSH = 3.0
_MAX_AT_REST = 0.1
_AVERAGED = 10
_REMOUNT = f"Correct the `rpy` of its `mount`. {AGAIN}"


def _average(bench: Bench, device: Device, field: str) -> Vector:
    reader = bench.reader_of(device)
    return np.mean([getattr(reader.fresh(device), field) for _ in range(_AVERAGED)], axis=0)


def _to_sensor(bench: Bench, sensor: Device) -> np.ndarray:
    """From the world's axes, by the model and the joints as they are now."""
    return bench.robot.place(bench.read_robot()).site(sensor.frame).xmat.reshape(3, 3).T.copy()


def _between(first: Vector, second: Vector) -> float:
    return math.atan2(np.linalg.norm(np.cross(first, second)), first @ second)


def check_imu(bench: Bench, imu: Device) -> None:
    with bench.journal.step(f"{imu.name}: gravity") as step:
        bench.owner.dialogue.wait(f'Let the robot with "{imu.name}" be upright and still.')
        felt = _average(bench, imu, "linear_acceleration")
        size = float(np.linalg.norm(felt))
        own_up = to_local(bench.reader_of(imu).fresh(imu).orientation, (0.0, 0.0, 1.0))
        from_model = _between(felt, _to_sensor(bench, imu) @ UP)
        from_own = _between(felt, own_up)
        step.measured.append(
            {
                "gravity (m/s²)": round(size, 2),
                "from the model's (°)": round(from_model / DEGREE, 1),
                "from its own orientation's (°)": round(from_own / DEGREE, 1),
            }
        )
        if abs(size - _GRAVITY) > _MAX_GRAVITY_ERROR:
            step.problems.append(
                f"{imu.name} feels {size:.1f} m/s² at rest, and not {_GRAVITY}. Its source must "
                f"give m/s², with gravity left in. {AGAIN}"
            )
        elif from_model > _MAX_TILT:
            step.problems.append(
                f"{imu.name} feels gravity {from_model / DEGREE:.0f}° from where the station has "
                f"it. {_REMOUNT}"
            )
        elif from_own > _MAX_TILT:
            step.problems.append(
                f"{imu.name}'s orientation is {from_own / DEGREE:.0f}° from what it feels. Its "
                f"source must give xyzw, in a world with z up. {AGAIN}"
            )
    bench.journal.not_checked.append(
        f"How {imu.name} is turned about the vertical, and its gyroscope: gravity shows neither."
    )


def check_force_sensor(bench: Bench, sensor: Device) -> None:
    """Has the owner push twice, in known directions, since a sensor's bias hides gravity."""
    name = f"{sensor.name}: gravity"
    basis = bench.basis_of(sensor)
    if bench.journal.resume(basis, name):
        return
    forward = bench.robot.forward_of(bench.robot.model.site(sensor.frame).bodyid[0])
    free = f'Touch nothing beyond "{sensor.name}". If its arm is limp, hold that before the sensor.'
    with bench.journal.step(name, basis) as step:
        for direction, words in ((-UP, "straight down"), (forward, "forward")):
            bench.owner.push(sensor, np.zeros(3), free)
            before = _average(bench, sensor, "force")
            request = (
                f"Push the tool {words} with the weight of a litre of water, without moving the "
                "arm. Keep pushing."
            )
            bench.owner.push(sensor, _PUSH * direction, request)
            felt = _average(bench, sensor, "force") - before
            _judge_push(sensor, words, felt, _to_sensor(bench, sensor) @ direction, step)
        bench.owner.push(sensor, np.zeros(3), "Let go of the tool.")


def _judge_push(sensor: Device, words: str, felt: Vector, expected: Vector, step: Step) -> None:
    size = float(np.linalg.norm(felt))
    error = _between(felt, expected)
    step.measured.append(
        {"push": words, "felt (N)": round(size, 1), "off by (°)": round(error / DEGREE)}
    )
    if not _MIN_PUSH < size < _PUSH**2:
        step.problems.append(
            f"{sensor.name} felt {size:.1f} N of a push of about {_PUSH:g} N {words}. Push beyond "
            f"the sensor, and check that its port is its own, and its scale. {AGAIN}"
        )
    elif error > _MAX_PUSH_ERROR:
        step.problems.append(
            f"{sensor.name} felt a push {words} {error / DEGREE:.0f}° from where it came. "
            + _REMOUNT
        )


def check_input(bench: Bench, device: Device) -> None:
    rules = bench.station.teleop.inputs[device.name]
    with bench.journal.step(f"{device.name}: at rest") as step:
        bench.owner.dialogue.wait(f'Switch "{device.name}" on, and take your hands off it.')
        reader = bench.reader_of(device)
        samples = [reader.fresh(device) for _ in range(_AVERAGED)]
        furthest = np.abs([sample.axes for sample in samples]).max(axis=0)
        axes = rules.axes or {f"axis {index}": index for index in range(len(furthest))}
        for motion, index in axes.items():
            if index >= len(furthest):
                step.problems.append(f"{device.name} has no axis {index}. Correct its `axes`.")
                continue
            step.measured.append({"axis": motion, "at rest": round(float(furthest[index]), 3)})
            if furthest[index] > (rules.deadzone or _MAX_AT_REST):
                step.problems.append(
                    f"{device.name}'s {motion} rests at {furthest[index]:.2f}, and not at zero. If "
                    f"it is a trigger, choose another under `axes`; if it has drifted, raise "
                    f"`deadzone`. {AGAIN}"
                )
        for button in np.flatnonzero(np.all([sample.buttons for sample in samples], axis=0)):
            step.problems.append(f"{device.name}'s button {button} is held down. Free it. {AGAIN}")


def show_image(bench: Bench, camera: Device) -> None:
    """Puts an image from the camera into the report, beside its rate."""
    reader = bench.reader_of(camera)
    if reader.problem(camera):
        return
    jpeg = Encoder("jpeg", *camera.size).encode(reader.fresh(camera).image)
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    figure = f'<img alt="" style="max-width:400px" src="{source}">'
    bench.journal.figures.setdefault(f"{reader.host}: rate", []).append(figure)
    bench.journal.not_checked.append(
        f"That {camera.name} is the camera that you mean: see its image in the report. For its "
        "mount, see `robot-io calibrate camera`."
    )

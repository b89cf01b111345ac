"""Measures the twin's motion, gradients, plans and fits on seeded cases. Times are CPU seconds.

python benchmarks/twin_figures.py [motion] [gradients] [plans] [descents] [fits] [unseen] [open]
"""

import runpy
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.interpolate import CubicSpline

import robot_io
from robot_io.twin import Motion, Recording, Twin

EXAMPLES = Path(__file__).parents[1] / "examples/twin"
BESIDE = np.array([0.3, -0.29, 0.58, 1.05, 0])
PAST = np.array([-0.1, -0.29, 0.58, 1.05, 0])
FRICTION = "model.geom.cube.friction.0"
MASS = "mass_scale.cube"
GOALS = np.random.default_rng(101).uniform([0.2, 0.03], [0.245, 0.07], (6, 2))


def sweep(steps: int) -> dict[str, np.ndarray]:
    share = (1 - np.cos(np.linspace(0, np.pi, steps)))[:, None] / 2
    return {"arm.position": BESIDE + share * (PAST - BESIDE)}


def distance_to(goal: Any) -> Callable[[Motion], float]:
    return lambda motion: float(np.linalg.norm(motion["cube.position"][-1, :2] - goal))


def motion() -> None:
    """Records a push in `sim`, with safety on, and rolls the twin out on what was sent."""
    twin = Twin(EXAMPLES / "table.yaml")
    with tempfile.TemporaryDirectory() as folder:
        with robot_io.start(EXAMPLES / "table.yaml", clock="lockstep", record=folder) as robot:
            robot.start_episode()
            robot.command("gripper", position=0)
            for position in (BESIDE, PAST):
                robot.command("arm", position=position)
                robot.sleep(1.5)
            bag = robot.stop_episode()
        recording = twin.read(bag)
    ours = twin.rollout(recording.commands)
    for key, theirs in recording.measured.items():
        moved = np.ptp(theirs, axis=0).max()
        print(f"{key} moves by {moved:.3f}, and differs by {np.abs(ours[key] - theirs).max():.1e}")


def central_difference(
    twin: Twin, loss: Callable, case: dict, part: str, key: str, direction: np.ndarray
) -> float:
    """Long steps cross a jump, and short ones drown in rounding. Takes where two agree best."""
    steps = 10.0 ** -np.arange(5, 10)
    values = [case[part][key] + side * step * direction for step in steps for side in (1, -1)]
    motion = twin.rollout(**case | {part: case[part] | {key: values}})
    losses = np.array([loss(motion.select(index)) for index in range(len(values))])
    slopes = (losses[::2] - losses[1::2]) / (2 * steps)
    return slopes[np.argmin(np.abs(np.diff(slopes)))]


def gradients() -> None:
    """Against central differences of whole rollouts, along a random direction in each input."""
    twin = Twin(EXAMPLES / "table.yaml")
    loss = distance_to([0.3, 0.2])
    random = np.random.default_rng(100)
    for name in ["sliding"] * 5 + ["pushing"] * 5:
        case: dict[str, Any] = {"parameters": {"contact_friction_scale": random.uniform(0.3, 0.7)}}
        if name == "sliding":
            velocity = [*random.uniform(0.3, 0.8, 2), 0]
            start: dict[str, Any] = {"cube.position": [0.3, 0, 0.0149], "cube.velocity": velocity}
            case |= {"start": start, "seconds": 0.5}
        else:
            cube = [*random.uniform([0.21, -0.01], [0.22, 0.0]), 0.0149]
            start = {"cube.position": cube, "arm.position": BESIDE, "gripper.position": [0]}
            case |= {"start": start, "commands": sweep(100)}
        began = time.process_time()
        gradient = twin.gradient(loss, **case)
        took = time.process_time() - began
        errors = []
        for part in case.keys() - {"seconds"}:
            for key, value in case[part].items():
                direction = np.random.default_rng(0).normal(size=np.shape(value))
                expected = central_difference(twin, loss, case, part, key, direction)
                ours = np.sum(getattr(gradient, part)[key] * direction)
                errors.append((abs(ours / expected - 1), key))
        moved = 1000 * np.linalg.norm(np.ptp(gradient.motion["cube.position"], axis=0))
        error, key = max(errors)
        print(f"{name}, {moved:.0f} mm: at worst {100 * error:.5f}% ({key}), in {took:.2f} s")


def plans() -> None:
    twin = Twin(EXAMPLES / "table.yaml")
    start = {"arm.position": BESIDE, "gripper.position": 0}
    for goal in GOALS:
        began = time.process_time()
        plan = twin.plan(distance_to(goal), sweep(150), start=start, until=0.002)
        took = time.process_time() - began
        limits = "within" if plan.within_limits else "PAST"
        print(
            f"to {goal.round(3)}: {1000 * plan.loss:.1f} mm, {limits} the limits, in {took:.1f} s"
        )


def descents(rounds: int = 15, step: float = 0.01) -> None:
    """The same pushes and offsets as `plans`, by Adam on normalised gradients, with no limits."""
    twin = Twin(EXAMPLES / "table.yaml")
    start = {"arm.position": BESIDE, "gripper.position": 0}
    guess = sweep(150)["arm.position"]
    spline = CubicSpline(np.linspace(0, 150, 5), np.eye(5)[:, 1:], bc_type="clamped")
    curves = spline(np.arange(1, 151))
    for goal in GOALS:
        began = time.process_time()
        knots, mean, square = np.zeros((3, 4, 5))
        least = np.inf
        for done in range(1, rounds + 1):
            commands = {"arm.position": guess + curves @ knots}
            gradient = twin.gradient(distance_to(goal), commands, start=start)
            least = min(least, gradient.loss)
            if least <= 0.002:
                break
            slopes = curves.T @ gradient.commands["arm.position"]
            slopes /= np.linalg.norm(slopes) + 1e-12
            mean = 0.7 * mean + 0.3 * slopes
            square = 0.95 * square + 0.05 * slopes**2
            knots -= step * mean / (1 - 0.7**done) / (np.sqrt(square / (1 - 0.95**done)) + 1e-8)
        took = time.process_time() - began
        print(f"to {goal.round(3)}: {1000 * least:.1f} mm after {done} gradients, in {took:.1f} s")


def judge(twin: Twin, recording: Recording, true: dict[str, float], guess: dict) -> list[str]:
    """Fits, prints the result, and returns what there is to count of it."""
    began = time.process_time()
    fit = twin.fit(recording, guess)
    took = time.process_time() - began
    results = []
    counted = []
    for name, value in true.items():
        if name in fit.open:
            results.append(f"{name} open")
            counted.append(f"{name} open")
            continue
        error = fit.values[name] / value - 1
        width = fit.uncertainty[name] / value
        results.append(f"{name} {100 * error:+.1f}% (± {100 * width:.1f}%)")
        counted.append(f"{name} {'within' if abs(error) <= 0.05 else 'PAST'} 5%")
        counted.append(f"{name} {'inside' if abs(error) <= width else 'outside'} its interval")
    print(f"  {', '.join(results)}{'' if fit.explains else ', unexplained'}, in {took:.1f} s")
    return counted


def print_tally(tally: Counter, count: int) -> None:
    for outcome, times in sorted(tally.items()):
        print(f"{times} of {count}: {outcome}")


def shove(friction: float, mass: float, seed: int, folder: str) -> Path:
    """The example's recording, of another cube."""
    station = Path(folder) / "bench.yaml"
    imperfections = {"mass_scale": {"cube": mass}, "model": {"geom.cube.friction.0": friction}}
    base = str(EXAMPLES / "ram_unknown.yaml")
    station.write_text(yaml.safe_dump({"extends": base, "imperfections": imperfections}))
    record = runpy.run_path(str(EXAMPLES / "friction_and_mass.py"))["record"]
    return record(folder, station, seed)


def fits(count: int = 15, since: float = 0.0, first_seed: int = 0) -> None:
    """From bags with 1 mm of noise. The guesses are up to twofold off."""
    twin = Twin(EXAMPLES / "ram.yaml")
    random = np.random.default_rng(104 + first_seed)
    print("Coasting:" if since else "Under a known force:")
    tally: Counter = Counter()
    for seed in range(first_seed, first_seed + count):
        true = {FRICTION: random.uniform(0.2, 0.45), MASS: random.uniform(0.8, 1.8)}
        guess = {name: value * 2 ** random.uniform(-1, 1) for name, value in true.items()}
        with tempfile.TemporaryDirectory() as folder:
            recording = twin.read(shove(true[FRICTION], true[MASS], seed, folder), since=since)
        tally.update(judge(twin, recording, true, guess))
    print_tally(tally, count)


def left_open(count: int = 5) -> None:
    fits(count, since=0.34)
    twin = Twin(EXAMPLES / "table.yaml")
    random = np.random.default_rng(103)
    print("Under an arm's push:")
    start = {"arm.position": BESIDE, "gripper.position": 0}
    tally: Counter = Counter()
    for _ in range(count):
        true = {"contact_friction_scale": random.uniform(0.3, 0.7), MASS: random.uniform(0.8, 1.8)}
        guess = {name: value * 2 ** random.uniform(-1, 1) for name, value in true.items()}
        motion = twin.rollout(sweep(80), start=start, parameters=true)
        measured = {
            key: random.normal(motion[key], 0.001) for key in ("arm.position", "cube.position")
        }
        tally.update(judge(twin, Recording(measured, sweep(80), start), true, guess))
    print_tally(tally, count)


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {
        "motion": motion,
        "gradients": gradients,
        "plans": plans,
        "descents": descents,
        "fits": fits,
        "unseen": lambda: fits(20, first_seed=5000),  # the fitter was not tuned on these
        "open": left_open,
    }
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()

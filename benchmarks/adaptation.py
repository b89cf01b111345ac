"""How much of the success that a sensor's error costs `train --real` recovers, on so101_reach.

Run it again with the same folder to go on after an interruption.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path
from typing import Any

import robot_io
from robot_io.learning import training
from robot_io.learning.adaptation import Adaptation
from robot_io.learning.problem import Problem
from robot_io.sim2real.evaluation.task import Task

_TASK = "so101_reach"
_TRACKER = {"kind": "pose", "mount": {"link": "cube"}, "rate": 100}
_STATION = {"extends": "so101", "devices": {"wrist": None, "wrist_ft": None, "cube": _TRACKER}}
_WORN = {"kp_scale": 0.8, "friction": 0.02, "actuation_delay": 0.02, "noise": {"position": 0.002}}
_NOISY = {"noise": {"position": 0.001}, "sensing_delay": 0.03}
_BIAS = {"bias": {"position": 0.015}}
_ROBOTS: dict[str, tuple[dict[str, Any], str | None]] = {
    "true": ({}, None),
    "weak": ({"arm": {"kp_scale": 0.6}}, None),
    "worn": ({"arm": _WORN, "cube": _NOISY}, None),
    "cube_bias": ({"cube": _BIAS}, "true"),
    "joint_bias": ({"arm": {"bias": {"position": 0.06}}}, "true"),
    "worn_cube_bias": ({"arm": _WORN, "cube": _NOISY | _BIAS}, "worn"),
}
"""The imperfections of each, and if its sensors are shifted, the same robot without that."""
_OPTIONS = training.Options(minutes=5)
_RECORDINGS = 12
_RECORDING_SEED = 1000  # so that no trial starts as a recording did


class Bench:
    """One trained policy, and its adaptations to each robot."""

    def __init__(self, folder: Path, trials: int) -> None:
        self._folder = folder
        self._trials = trials
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "base.yaml").write_text(json.dumps(_STATION))
        for name, (devices, _) in _ROBOTS.items():
            station = {"extends": "base.yaml", "imperfections": {"devices": devices}}
            (folder / f"{name}.yaml").write_text(json.dumps(station))
        self._problem = Problem(Task(_TASK), str(folder / "base.yaml"), 10.0)
        training.train(self._problem, folder / "plain", _OPTIONS)

    def successes(self, robot: str, trained: str = "plain") -> int:
        out = f"{trained}_on_{robot}"
        report = self._evaluate(robot, trained, out, trials=self._trials, bags="none")
        return round(report["conditions"][0]["rate"] * self._trials)

    def adapt(self, robot: str, method: str) -> dict[str, Any]:
        real = f"{robot}_recordings"
        self._evaluate(robot, "plain", real, trials=_RECORDINGS, seed=_RECORDING_SEED, bags="all")
        adapted = self._folder / f"{robot}_{method}"
        shutil.copytree(self._folder / "plain", adapted, dirs_exist_ok=True)
        adapter = Adaptation(self._problem, [self._folder / real], method, adapted, _OPTIONS.seed)
        return training.train(self._problem, adapted, _OPTIONS, afterwards=adapter)["adaptation"]

    def _evaluate(self, robot: str, trained: str, out: str, **options: Any) -> dict[str, Any]:
        policy = self._folder / trained / "policy.onnx"
        station = self._folder / f"{robot}.yaml"
        return robot_io.evaluate(_TASK, policy, station=station, out=self._folder / out, **options)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", default=["mmd", "coral", "dann"])
    parser.add_argument("--robots", nargs="+", choices=_ROBOTS, default=list(_ROBOTS))
    parser.add_argument("--trials", type=int, default=40)
    arguments = parser.parse_args()
    bench = Bench(arguments.folder.absolute(), arguments.trials)
    is_met = True
    for robot in arguments.robots:
        before = bench.successes(robot)
        print(f"{robot}: {before} of {arguments.trials}", flush=True)
        unshifted = _ROBOTS[robot][1]
        least = (before + bench.successes(unshifted)) / 2 if unshifted else before
        for method in arguments.methods:
            report = bench.adapt(robot, method)
            gap = "action gap {before:.3f} to {after:.3f}".format(**report["action_gap"])
            # If the layer is not kept, the policy is the same, and so are its seeded trials.
            after = bench.successes(robot, f"{robot}_{method}") if report["kept"] else before
            print(f"  {method}: {after}; kept: {report['kept']}; {gap}", flush=True)
            is_met &= after >= least
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())

"""A bring-up on `hardware`, at a terminal, with an emulator's pty for the arm's port.

The owner here goes by the words alone, and the world outlives the command.
"""

import contextlib
import json
import os
import signal
import subprocess

import numpy as np
import pytest
from processes import ROBOT_IO

from robot_io.conformance import Rig
from robot_io.emulation.serving import wait_for as address_of
from robot_io.timing import clock

pytestmark = [pytest.mark.realtime, pytest.mark.station, pytest.mark.long, pytest.mark.timeout(900)]
BARE = "extends: so101\ndevices: {wrist: null, leader: null, wrist_ft: null}"
UPRIGHT = np.zeros(5)
FOLDED = [0, -1.74, 1.6, 1.1, 0]
# On an SO-101, each of these is a positive move, and its opposite a negative one.
POSITIVE = {
    "shoulder_pan": "the gripper goes right",
    "shoulder_lift": "its far end goes forward",
    "elbow_flex": "the gripper sinks",
    "wrist_flex": "the gripper sinks",
    "wrist_roll": " clockwise, seen from the front",
}


class Person:
    """Reads each request at a terminal, does it, and answers."""

    def __init__(self, rig, station, out):
        self.rig = rig
        self.received = []
        self.joints = rig.world.joints([*rig.device.joints, "gripper"])
        self._keys, terminal = os.openpty()
        self.process = subprocess.Popen(
            [*ROBOT_IO, "bringup", station, "--out", out, "--json"],
            stdin=terminal,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        os.close(terminal)
        self.type("yes\nyes\nyes")  # ahead of any question, so it must answer none

    def type(self, text=""):
        os.write(self._keys, f"{text}\n".encode())

    def until(self, words):
        for line in self.process.stderr:
            self.received.append(line)
            if words in line:
                return
            if "Enter" in line or "[yes/no]" in line:
                self._do(line)
                self.type("yes" if "[yes/no]" in line else "")
        pytest.fail("".join(self.received))

    def report(self):
        printed = self.process.communicate(timeout=120)[0]
        return {step["name"]: step for step in json.loads(printed)["steps"]}

    def close(self):
        self.process.kill()
        self.process.communicate()
        os.close(self._keys)

    def _do(self, request):
        arm = self.joints.position[:5]
        jaw = self.joints.position[5]
        ends = np.array([(j.lower, j.upper) for j in self.rig.device.model_joints]).T
        if "both its ends" in request:
            self._put(ends[1], 1.74)
            self._put(ends[0], -0.174)
        elif "middle of its travel" in request or "the upper arm points up" in request:
            self._put(UPRIGHT, jaw)
        elif "the gripper is closed" in request:
            self._put(arm, -0.174)
        elif "open the gripper" in request:
            self._put(arm, 0.7)
        elif "move only" in request:
            joint = next(name for name in POSITIVE if f"move only {name}" in request)
            moved = np.array([name == joint for name in POSITIVE])
            self._put(UPRIGHT + moved * (0.5 if POSITIVE[joint] in request else -0.5), jaw)
        elif "down so that it stays" in request:
            self._put(FOLDED, 0.5)

    def _put(self, arm, jaw):
        goal = np.array([*arm, jaw])
        while not np.array_equal(self.joints.position, goal):
            self.joints.hold(goal)
            clock.sleep(0.02)
        clock.sleep(0.1)


@pytest.fixture
def person(write, tmp_path):
    with contextlib.ExitStack() as stack:
        rig = stack.enter_context(Rig(write("bare.yaml", BARE), "arm"))
        rig.disconnect()
        port = address_of(rig.emulators.folder, "arm_driver")["port"]
        real = write(
            "real.yaml", f"extends: bare.yaml\ndevices: {{arm: {{hardware: {{port: {port}}}}}}}"
        )
        yield lambda: stack.enter_context(contextlib.closing(Person(rig, real, tmp_path / "out")))


def test_from_no_calibration_through_a_no_and_a_ctrl_c_to_passed(person, tmp_path):
    owner = person()
    owner.until("May it be powered?")
    owner.type("no")
    steps = owner.report()
    assert owner.process.returncode == 1 and not owner.joints.powered.any()
    assert steps["arm: calibration"]["passed"] and (tmp_path / "out/arm.json").exists()
    assert steps["arm: zero"]["passed"] and steps["power on"]["result"] == "not run"

    owner = person()
    owner.until("elbow_flex (joint 3 from the base) will move")
    assert not any("move only" in line for line in owner.received)
    owner.process.send_signal(signal.SIGINT)
    assert owner.report()["arm: motion"]["result"] == "not run"
    assert owner.process.returncode == 130 and owner.joints.powered.all()
    assert np.abs(owner.joints.position[:5] - FOLDED).max() < 0.3
    assert np.abs(owner.joints.velocity).max() < 0.05

    owner = person()
    owner.until("] power off")
    assert all(step["passed"] for step in owner.report().values())
    assert owner.process.returncode == 0 and not owner.joints.powered.any()


def test_a_joint_that_runs_away_has_its_torque_cut_and_needs_a_reset(person):
    owner = person()
    owner.until("shoulder_lift (joint 2 from the base) will move")
    roll = owner.rig.world.joints(["wrist_roll"])
    deadline = clock.now() + 5 * clock.SECOND
    while owner.joints.powered.any() and clock.now() < deadline:
        roll.hold(roll.position + 0.01)
        clock.sleep(0.001)
    assert not owner.joints.powered.any()
    (problem,) = owner.report()["arm: motion"]["problems"]
    assert problem.startswith("wrist_roll moved by")

    owner = person()
    owner.until("May it be reset?")
    assert "wrist_roll moved by" in owner.received[-1]
    owner.type("no")
    assert owner.report()["power on"]["result"] == "failed" and not owner.joints.powered.any()

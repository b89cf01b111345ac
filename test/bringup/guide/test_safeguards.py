"""What a bring-up must not power, let go of or pass."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from owners import Script

from robot_io import InputError
from robot_io.bringup.guide import gentle, powered, unpowered
from robot_io.bringup.guide.bench import Bench
from robot_io.bringup.guide.folder import Folder
from robot_io.bringup.guide.mover import Runaway, Track
from robot_io.bringup.guide.owner import Owner
from robot_io.bringup.guide.procedure import Bringup
from robot_io.bringup.guide.robot_model import RobotModel
from robot_io.bringup.guide.steps import Journal
from robot_io.errors import DeviceError
from robot_io.hal.registry import load_driver
from robot_io.ipc.operator import Operator
from robot_io.ipc.relaxing import relax
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.station.resolve.load import load_station
from robot_io.teleop.stop_buttons import require_read

SO101 = """
extends: so101
devices:
  wrist: null
  leader: null
  arm:
    hardware: {port: /dev/null/arm}
"""
HAND_ON_AN_FR3 = """
extends: fr3
devices:
  arm: {hardware: {host: 127.0.0.1}}
  gripper:
    hardware: {driver: dynamixel, port: /dev/null/hand, servos: {JOINT: {travel: [0, 900]}}}
"""


class Hands(Owner):
    """Does as asked."""

    def __init__(self, acts=None):
        super().__init__(Script(acts))
        self.truth = {}

    def pose(self, device, pose, request, drawing=""):
        self.truth |= pose


class TrueReader:
    """Reads what the hands have done. With a `loose_cable`, it loses data while they move."""

    def __init__(self, plan, station, hands):
        self.plan = plan
        self.host = plan.devices[0]
        self.kind = load_driver(plan.driver)
        self.devices = [station.devices[name] for name in plan.devices]
        self.by_hand = self.devices
        self.counts = Counter(arm=0)
        self.loose_cable = False
        self._hands = hands

    def fresh(self, device):
        self.counts["arm"] += 1
        pose = dict(zip(device.joints, device.home, strict=True)) | self._hands.truth
        return SimpleNamespace(position=np.array([pose[joint] for joint in device.joints]))

    def lost(self):
        return Counter(failed_reads=self.counts["arm"] * self.loose_cable)

    def call(self, job):
        return None


@pytest.fixture
def bench(write, tmp_path):
    folders = []

    def bench(text, acts=None, earlier=(), backend="hardware"):
        own = write("bench.yaml", text)
        station = load_station(str(own), {"": backend})
        folders.append(Folder(tmp_path / f"out{len(folders)}", own, "bench", backend))
        hands = Hands(acts)
        readers = [TrueReader(plan, station, hands) for plan in station.connections]
        folders[-1].set_bases({reader.host: "as it was" for reader in readers})
        journal = Journal(dict(earlier), lambda step: None)
        return Bench(station, RobotModel(station), hands, journal, folders[-1], readers)

    yield bench
    for folder in folders:
        folder.close()


class StandIn:
    """For the station of the powered steps, and its mover. `asked` has each node's requests."""

    def __init__(self, bench, monkeypatch):
        self.robot = self
        self.asked = []
        self.state = {"state": "idle", "cause": "start", "reason": ""}
        self.is_enabled = False
        nodes = {name: plan.node for plan in bench.station.connections for name in plan.devices}
        guards = sorted(set(nodes.values()))
        self.operator = Operator(self._ask, lambda: 0, guards, guards, nodes)
        trials = unpowered._plan_moves(bench)
        self.all_tracks = [Track(t, [(0, t.start)]) for own in trials.values() for t in own]
        self.steps = powered.PoweredSteps(bench, trials, "")
        monkeypatch.setattr(self.steps, "_start", self._start)
        monkeypatch.setattr(self.steps, "_move", lambda: None)
        monkeypatch.setattr(self.steps, "_time_stops", lambda: None)

    def _start(self):
        self.steps._robot = self
        return self

    def _ask(self, nodes, request, timeout):
        self.asked += [(node, request["action"]) for node in nodes]
        return {node: {"moving": False} for node in nodes}

    def relax(self, rest):
        relax(self.operator, self.sleep, rest)

    def status(self):
        return self.state

    def observe(self):
        return {}

    def enable(self):
        self.is_enabled = True

    def _nothing(self, *arguments):
        pass

    refresh = reset = estop = disable = close = sleep = _nothing


@pytest.mark.parametrize("runs_away", [False, True])
def test_only_what_was_limp_has_its_torque_switched_off(bench, monkeypatch, runs_away):
    devices = load_station("fr3").devices
    absent = "".join(f"  {name}: null\n" for name, d in devices.items() if not d.actuated)
    text = HAND_ON_AN_FR3.replace("JOINT", devices["gripper"].joints[0]) + absent
    station = StandIn(bench(text), monkeypatch)

    def move():
        with station.steps._step("motion"):
            if runs_away:
                raise Runaway("it went too far")

    monkeypatch.setattr(station.steps, "_move", move)
    station.steps.run()
    assert [node for node, action in station.asked if action == "let_go"] == ["gripper_driver"]


@pytest.mark.parametrize(
    ("cause", "nudge", "said"),
    [
        ("estop", 0, ""),
        (None, 0, "did not stop the station"),
        ("silent_node", 0, "did not stop the station"),
        ("estop", 0.2, "has moved by 11°"),
    ],
)
def test_power_waits_for_a_stop_button_that_works_and_an_arm_that_has_stayed(
    bench, monkeypatch, cause, nudge, said
):
    def press():
        assert not station.is_enabled
        if cause:
            station.state |= {"state": "estopped", "cause": cause}
        track = station.all_tracks[0]
        track.measured.append((1, track.position + nudge))

    made = bench(SO101 + "stop_button: {port: /dev/null/stop}", {"Press the stop button": press})
    station = StandIn(made, monkeypatch)
    station.steps.run()
    step = next(step for step in made.journal.steps if step.name == "power on")
    assert station.is_enabled == step.passed == (not said)
    assert said in " ".join(step.problems)


def test_a_gamepads_stop_button_is_said_to_be_unread_and_does_not_bar_the_start(bench):
    pad = "{kind: input, drives: [arm], buttons: {estop: back}, hardware: {driver: gamepad}}"
    made = bench(f"{SO101}  pad: {pad}", {"May it be powered?": lambda: False})
    trials = unpowered._plan_moves(made)
    file = gentle.write_gentle_station(made, trials)
    require_read(load_station(file, {"": "hardware"}), teleop=False)
    powered.PoweredSteps(made, trials, "").run()
    assert "The stop button on pad does not." in made.owner.dialogue.said[-1]
    assert "stop button on pad" in made.journal.not_checked[0]


@pytest.mark.parametrize(("rest", "is_planned"), [(0.6, True), (1.2, False), (-1.2, False)])
def test_a_joint_that_rests_far_outside_its_limits_is_not_powered(bench, rest, is_planned):
    made = bench(SO101 + "    limits: {position: {shoulder_pan: [-0.5, 0.5]}}")
    made.owner.truth["shoulder_pan"] = rest
    assert bool(unpowered._plan_moves(made)) == is_planned
    assert is_planned or "shoulder_pan is 40° outside" in made.journal.steps[0].problems[0]


def test_losses_in_motion_never_pass_without_the_motion(bench):
    def run(earlier, loose_cable):
        made = bench(SO101, earlier=earlier)
        made.readers[0].loose_cable = loose_cable
        unpowered._check_joints(made)
        return made.journal.steps[-1], made.journal.resumable

    kept = {}
    for _ in range(2):
        step, kept = run(kept, loose_cable=True)
        assert (step.name, step.result) == ("arm: losses in motion", "failed")
    step, kept = run(kept, loose_cable=False)
    assert step.passed and not step.resumed
    step, kept = run(kept, loose_cable=False)
    assert step.passed and step.resumed
    del kept[step.name]
    assert run(kept, loose_cable=False)[0].result == "not run"


@pytest.mark.parametrize(("name", "address"), [("yam", "channel: can0"), ("so101", "port: /a")])
def test_an_arm_that_sinks_without_its_driver_is_supported_before_that_opens(
    bench, monkeypatch, name, address
):
    devices = load_station(name).devices
    absent = "".join(f"{other}: null, " for other, d in devices.items() if not d.actuated)
    made = bench(f"extends: {name}\ndevices: {{{absent}arm: {{hardware: {{{address}}}}}}}")

    def open_driver(*arguments):
        raise DeviceError("opened")

    monkeypatch.setattr(unpowered, "Reader", open_driver)
    with pytest.raises(DeviceError, match="opened"):
        unpowered.run_unpowered(made)
    assert any("support it" in words for words in made.owner.dialogue.said) == (name == "yam")


@pytest.mark.parametrize(
    ("backend", "port", "is_refused"),
    [("hardware", "arm", True), ("hardware", "other", False), ("emulated", "arm", False)],
)
def test_a_device_that_a_running_station_uses_is_refused(
    write, tmp_path, monkeypatch, backend, port, is_refused
):
    other = write("running.yaml", SO101.replace("null/arm", f"null/{port}"))
    own = str(write("bench.yaml", SO101))
    monkeypatch.setattr("robot_io.ipc.run_folder._RUNS", tmp_path)  # out of others' sight
    run = RunFolder.claim("in_use")
    try:
        Plan(station=load_station(str(other), {"": backend})).save(run.plan)
        run.write_index(namespace="in_use")
        if is_refused:
            with pytest.raises(InputError, match="running is running, and uses arm"):
                Bringup(own, str(tmp_path / "out"), "hardware", Script())
        else:
            Bringup(own, str(tmp_path / "out"), "hardware", Script()).folder.close()
    finally:
        run.leave()
    assert (tmp_path / "out").exists() != is_refused

"""Hand-held inputs: the kernel's byte streams through their drivers, topics, and keys."""

import os
from functools import partial

import numpy as np
import pytest
from desk_rig import ask, home, joints, owner, pose_leader, teleop, tool
from input_wires import BOTH, Wire, moved
from scipy.spatial.transform import Rotation
from world import publisher, world

from robot_io import InputError, StationError
from robot_io.hal import Joy
from robot_io.hal.status import ToolPose
from robot_io.recording.inspect.summary import summarize
from robot_io.runtime.keyboard import Keyboard
from robot_io.station.resolve.load import load_station
from robot_io.transport.streams import Stream
from robot_io_drivers.spacemouse.driver import SpacemouseDriver


@pytest.fixture
def wire(tmp_path):
    return Wire(tmp_path / "device")


def test_a_gamepad_moves_only_under_its_dead_man_and_its_loss_is_a_fallback(tmp_path, wire):
    pad = wire.device("gamepad", drives=BOTH, speed=0.05, buttons={"clutch": 5})
    with teleop(tmp_path, {"pad": pad}, ["pad"]) as robot:
        robot.sleep(0.3)
        wire.axis(0, -32767)  # left
        wire.axis(1, 2000)  # within the dead zone
        assert moved(robot, 0.3) == pytest.approx([0, 0, 0], abs=1e-4)
        wire.button(4, 1)
        wire.button(0, 1)
        assert moved(robot, 1) == pytest.approx([0, 0.05, 0], abs=0.003)
        assert joints(robot)[5] < -0.15
        for button, stops in ((5, 1), (4, 0)):
            wire.button(button, stops)
            robot.sleep(0.2)
            assert moved(robot, 0.2) == pytest.approx([0, 0, 0], abs=2e-4) and not owner(robot)
            wire.button(button, 1 - stops)
            assert moved(robot, 0.2)[1] > 0.005
        robot.disable()
        robot.sleep(0.2)
        robot.enable()
        assert moved(robot, 0.3) == pytest.approx([0, 0, 0], abs=2e-4)  # the stick is still pushed
        for down in (0, 1):
            wire.button(4, down)
            robot.sleep(0.1)
        wire.unplug()
        assert moved(robot, 0.5)[1] < 0.011
        assert robot.status()["cause"] == "stale_command"
        assert "is gone. Plug it in" in robot.status()["warnings"][0]


@pytest.mark.parametrize("reports", [1, 2])
def test_a_spacemouse_of_either_generation_in_the_tools_frame(tmp_path, wire, reports):
    mouse = wire.device("spacemouse", drives=BOTH, frame="tool", speed=0.04)
    with teleop(tmp_path, {"mouse": mouse}, ["mouse"]) as robot:
        robot.sleep(0.3)
        before = Rotation.from_quat(robot.observe()["arm"].tool_orientation)
        for _ in range(50):  # pulled up, and twisted counterclockwise
            if reports == 1:
                wire.send("<B6h", 1, 0, 0, -350, 0, 0, -350)
                robot.sleep(0.02)
            for report in (1, 2) if reports == 2 else ():
                wire.send("<B3h", report, 0, 0, -350)
                robot.sleep(0.01)
        after = Rotation.from_quat(robot.observe()["arm"].tool_orientation)
        assert (before.inv() * after).as_rotvec() == pytest.approx([0, 0, 0.8], abs=0.06)
        assert tool(robot)[2] == pytest.approx(0.121 + 0.04 * before.apply([0, 0, 1])[2], abs=0.004)
        robot.sleep(0.7)  # its battery has died
        assert robot.status()["cause"] == "stale_command"


def test_a_pedal_is_a_leaders_dead_man_and_runs_the_episodes(tmp_path, wire):
    pedal = wire.device("pedal", drives=BOTH, buttons={"deadman": 2})
    with teleop(tmp_path, {"pedal": pedal}, ["pedal", "hand"]) as robot:
        pose_leader(robot, home(robot) + 0.1)
        robot.sleep(0.5)
        assert joints(robot) == pytest.approx(home(robot), abs=0.01)
        for code in (48, 30):  # each is let go before it is read
            wire.key(46, 1)
            wire.key(code, 1)
            wire.key(code, 0)
            robot.sleep(0.7)
        assert joints(robot) == pytest.approx(home(robot) + 0.1, abs=0.01)
    summary = summarize(tmp_path / "episodes/episode_000000")
    assert summary["outcome"] == "failure" and summary["duration"] == pytest.approx(0.7, abs=0.02)
    assert min(summary["topics"][t]["count"] for t in ("/pedal/joy", "/hand/joint_states")) >= 69


def test_a_pedals_dead_man_holds_the_jogs_back_too(tmp_path, wire):
    pedal = wire.device("pedal", drives="arm", buttons={"deadman": 2})
    with teleop(tmp_path, {"pedal": pedal}, ["pedal"]) as robot:
        jog = {"input": "page", "device": "arm", "space": "world", "axes": np.eye(7)[1].tolist()}
        robot.sleep(0.1)
        with pytest.raises(StationError, match="pedal does not let arm move"):
            ask(robot, "jog", lease=1, **jog)
        wire.key(46, 1)
        robot.sleep(0.05)
        ask(robot, "jog", lease=1, **jog)
        robot.sleep(0.15)
        assert owner(robot)
        wire.send("llHHi", 0, 0, 0, 3, 0)  # the kernel has dropped events, perhaps the release
        robot.sleep(0.15)
        assert not owner(robot)


@pytest.mark.parametrize("axis", [0.0, np.nan])
def test_an_inputs_stop_button_counts_for_as_long_as_it_is_down(tmp_path, axis):
    with teleop(tmp_path, {"box": {"kind": "input", "joy": "joy", "buttons": {"estop": 0}}}) as r:
        joys = publisher(r, Stream("joy", Joy))
        for down in (1, 1, 0):
            r.reset()
            moved(r, 0.1, partial(joys.publish, Joy(stamp=0, axes=np.r_[axis], buttons=(down,))))
            assert (r.status()["state"] == "estopped") == down


def test_a_spacemouse_is_looked_for_again_since_another_device_may_have_its_file(
    tmp_path, wire, monkeypatch
):
    found = [tmp_path / "device"]
    monkeypatch.setattr(SpacemouseDriver, "find", lambda _: found)
    mouse = {"kind": "input", "drives": "arm", "hardware": {"driver": "spacemouse"}}
    with teleop(tmp_path, {"mouse": mouse}, ["mouse"]) as robot:
        wire.unplug()
        found.clear()
        robot.sleep(0.05)
        wire.file = os.open(wire.path, os.O_RDWR)
        for push in (0, 0, *[350] * 5):
            wire.send("<B6h", 1, push, 0, 0, 0, 0, 0)
            robot.sleep(0.02)
        assert not owner(robot)
        found.append(tmp_path / "again")
        again = Wire(found[0])
        robot.sleep(0.1)
        assert moved(robot, 0.2, lambda: again.send("<B6h", 1, -350, 0, 0, 0, 0, 0))[1] > 0.005


def test_a_tracked_pose_is_scaled_turned_clutched_and_recorded(tmp_path):
    keys = {"scale": 0.5, "rpy": [0, 0, np.pi / 2], "axes": {"trigger": 0}}
    vr = {"kind": "input", "drives": BOTH, "pose": "/vr/pose", "joy": "/vr/joy", **keys}
    with teleop(tmp_path, {"vr": {**vr, "buttons": {"clutch": 0}}}) as robot:
        poses = publisher(robot, Stream("/vr/pose", ToolPose))
        joys = publisher(robot, Stream("/vr/joy", Joy))
        hand = np.array([3.0, -2, 1])

        def wave(step, clutch=0, trigger=0.0):
            hand[:] += step
            poses.publish(ToolPose(stamp=7, position=hand.copy(), orientation=np.eye(4)[3]))
            joys.publish(Joy(stamp=7, axes=np.array([trigger]), buttons=(clutch,)))

        def motion(step, **buttons):
            return moved(robot, 0.5, lambda: wave(step, **buttons)) + moved(
                robot, 0.3, lambda: wave(0, **buttons)
            )

        robot.sleep(0.3)
        episode = robot.start_episode()
        motion(0)
        assert joints(robot)[5] == pytest.approx(home(robot)[5], abs=0.01)  # it drops nothing
        assert motion([0.004, 0, 0]) == pytest.approx([0, 0.05, 0], abs=0.003)
        assert motion([-0.004, 0, 0], clutch=1) == pytest.approx([0, 0, 0], abs=0.001)
        wave([1, 0, 0])  # the tracker slips
        moved(robot, 0.1, lambda: wave(0, trigger=1))  # the trigger meets the gripper
        assert motion([0, 0, 0.002], trigger=0.5) == pytest.approx([0, 0, 0.025], abs=0.003)
        assert joints(robot)[5] == pytest.approx((1.745 - 0.175) / 2, abs=0.02)
        robot.stop_episode()
        wave(np.nan)
        robot.sleep(1.5)
        assert robot.status()["cause"] == "stale_command"
        assert "vr is silent" in robot.status()["warnings"][0]
    topics = summarize(episode)["topics"]
    assert topics["/teleop/vr/pose"]["count"] == topics["/teleop/vr/joy"]["count"] == 166


def test_a_joy_that_does_not_fit_its_mapping_moves_nothing_and_is_named(tmp_path):
    pad = {"kind": "input", "drives": BOTH, "joy": "joy", "layout": "gamepad"}
    with teleop(tmp_path, {"pad": pad}) as robot:
        joys = publisher(robot, Stream("joy", Joy))
        moved(robot, 0.3, lambda: joys.publish(Joy(stamp=0, axes=np.ones(2), buttons=(1,) * 8)))
        assert not owner(robot)
        assert "pad has 2 axes and 8 buttons, and its mapping needs 8" in str(robot.status())


def test_the_keys_pick_up_the_cube_and_record_it(tmp_path):
    with teleop(tmp_path, servo_model="soft") as robot:
        said = []
        keyboard = Keyboard(robot._operator, ["arm"], said.append, inline=True)

        def hold(key, until):
            for _ in range(150):
                if until():
                    return robot.sleep(0.3)
                keyboard.press(key)
                robot.sleep(0.033)
            pytest.fail(f"{key} did not get there")

        keyboard.press(b"was a draft\n")  # pasted
        robot.sleep(0.1)
        assert not owner(robot) and ask(robot, "session")["session"]["phase"] == "ready"
        for _ in range(2):  # Enter, held a little too long
            keyboard.press(b"\n")
            robot.sleep(0.4)
        hold(b"\x1b[B", lambda: tool(robot)[0] < 0.215)
        hold(b"f", lambda: tool(robot)[2] < 0.078)
        hold(b"k", lambda: joints(robot)[1:4].sum() > 1.45)
        hold(b"f", lambda: tool(robot)[2] < 0.02)
        hold(b"c", lambda: world(robot)[1].ctrl[-1] < 0)
        hold(b"R", lambda: tool(robot)[2] > 0.07)
        robot.sleep(0.5)
        assert world(robot)[1].body("cube").xpos[2] > 0.06
        keyboard.press(b"\n")
        assert (said, robot.status()["state"], owner(robot)) == ([], "active", "")
    summary = summarize(tmp_path / "episodes/episode_000000")
    assert (summary["outcome"], summary["reasons"]) == ("success", [])
    assert summary["topics"]["/teleop/keyboard/joy"]["count"] > 200


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("joy: j, drives: amr", 'drives: no arm or gripper is "amr". Did you mean "arm"'),
        ("joy: j, buttons: {dedman: 1}", 'Did you mean "deadman"'),
        ("joy: j, axes: {x: -1}", "axes.x: should be greater than or equal to 0"),
        ("joy: j, buttons: {deadman: 0}", "drives: name the devices"),
        ("joy: 'a b'", "not a topic's name"),
        ("pose: p, drives: gripper", "a pose needs an arm"),
        ("pose: p, drives: arm, buttons: {clutch: 0}", "need a Joy topic"),
        ("joy: j, hardware: {driver: gamepad}", "has no `hardware`"),
    ],
)
def test_a_wrong_pairing_is_explained(write, keys, words):
    file = write("a.yaml", f"extends: so101\ndevices:\n  pad: {{kind: input, {keys}}}")
    with pytest.raises(InputError, match=f"a.yaml:3: devices.pad.*{words}"):
        load_station(str(file))

"""Controllers drive simulated arms: with messages that are fed in, and from the page."""

import mujoco
import numpy as np
import pytest
from desk_rig import ask, owner
from headsets import (
    EITHER,
    FORWARD,
    FRAME,
    LEFT,
    RIGHT,
    SHAPES,
    SQUEEZE,
    UP,
    A,
    headset,
    station,
)
from input_wires import Wire
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from scipy.spatial.transform import Rotation
from world import world

AXES = np.array([FORWARD, LEFT, UP])
"""The operator's x, y and z."""
LOSSES = {
    "tracking": ("untracked", "interrupted"),
    "origin": ("interrupted",),
    "headset": ("silent", "interrupted"),
    "leap": ("leapt",),
    "network": ("silent",),
}
"""What the clutch may say of each."""


def recorded(folder, topic):
    (file,) = (folder / "episodes").glob("*/*.mcap")
    with file.open("rb") as stream:
        reader = make_reader(stream, decoder_factories=[DecoderFactory()])
        return [message for *_, message in reader.iter_decoded_messages(topics=[topic])]


@pytest.mark.parametrize("kind", EITHER)
def test_the_so101_picks_up_the_cube_and_records_it(tmp_path, kind):
    with station(tmp_path, "so101") as robot, headset(kind, robot) as xr:
        hand = xr.right
        cube = world(robot)[1].body("cube").xpos

        def reach(target):
            for seconds in (0.8, 0.3):
                xr.move(hand, (target - xr.tool()[0]) @ AXES, seconds=seconds)
                xr.wait(0.2)

        xr.press(hand, A)
        xr.wait(0.2)
        began = xr.now
        xr.squeeze(hand)
        for pull in [*np.linspace(0, 0.7, 20), *np.linspace(0.7, 0.55, 10)]:
            hand.trigger = pull
            xr.tick()
        reach([0.205, 0, 0.07])
        fingers = xr.tool()[1].apply([0, 0, -1])
        xr.move(hand, turn=np.cross(fingers, [0, 0, -1]) @ AXES, seconds=0.8)
        reach([0.205, 0, 0.012])
        hand.trigger = 1.0
        xr.wait(0.8)
        xr.move(hand, 0.07 * UP, seconds=0.8)
        xr.wait(0.2)
        assert cube[2] > 0.06
        ended = xr.now
        xr.press(hand, A)
        xr.wait(0.5)
        assert ask(robot, "session")["session"]["phase"] == "ready"
        if kind == "iwer":
            assert ["right", 1] in xr.tab.evaluate("pulses")
    poses = recorded(tmp_path, "/teleop/xr/pose")
    stamps = np.array([pose.header.stamp.sec + pose.header.stamp.nanosec / 1e9 for pose in poses])
    assert stamps[0] < began and stamps[-1] > ended - FRAME / 2
    assert np.diff(stamps) == pytest.approx(FRAME, abs=0.001)
    assert len(recorded(tmp_path, "/teleop/xr/head")) == len(poses)
    assert max(joy.axes[0] for joy in recorded(tmp_path, "/teleop/xr/joy")) == 1


@pytest.mark.parametrize("kind", EITHER)
def test_two_controllers_drive_aloha_from_where_its_left_arm_is_on_the_left(tmp_path, kind):
    with station(tmp_path, "aloha") as robot, headset(kind, robot) as xr:
        left = xr.tool("left")[0]
        right = xr.tool("right")[0]
        leftward = (left - right) / np.linalg.norm(left - right)
        forward = np.cross(leftward, [0, 0, 1])
        xr.squeeze(xr.left, xr.right)
        for share in np.linspace(0, 1, 50):
            xr.left.position += 0.001 * FORWARD
            xr.right.position += 0.001 * (UP + RIGHT)
            xr.left.trigger = float(share)
            xr.tick()
        xr.wait(0.6)
        assert xr.tool("left")[0] - left == pytest.approx(0.05 * forward, abs=0.004)
        assert xr.tool("right")[0] - right == pytest.approx(
            [0, 0, 0.05] - 0.05 * leftward, abs=0.004
        )
        frame = robot.observe()
        assert frame["left_gripper"].position < frame["right_gripper"].position - 0.01


@pytest.mark.parametrize("kind", EITHER)
def test_each_axis_moves_the_tool_as_the_hand_moved_wherever_the_operator_faces(tmp_path, kind):
    with station(tmp_path, "ur5e") as robot, headset(kind, robot) as xr:
        worst = np.zeros(2)
        for turn, sign in ((0, 1), (np.pi / 2, -1)):
            facing = Rotation.from_rotvec(turn * UP)
            xr.head.rotation = facing * Rotation.from_rotvec(1.4 * LEFT)  # looking down
            xr.squeeze(xr.right)
            for step in sign * np.diag([0.04] * 3 + [0.2] * 3):
                position, rotation = xr.tool()
                xr.move(xr.right, *facing.apply(step.reshape(2, 3) @ AXES), seconds=0.55)
                xr.wait(0.25)
                moved = [xr.tool()[0] - position, (xr.tool()[1] * rotation.inv()).as_rotvec()]
                worst = np.maximum(worst, np.linalg.norm(moved - step.reshape(2, 3), axis=1))
        print(f"worst: {worst[0] * 1000:.2f} mm of 40, {worst[1]:.4f} rad of 0.2")
        assert (worst < [0.002, 0.01]).all()


def lose(xr, loss, is_lost, size):
    if loss == "tracking":
        xr.right.tracked = not is_lost
    elif loss == "headset":
        xr.worn = not is_lost
    elif loss == "network":
        xr.stalled = is_lost
    elif loss == "origin" and is_lost:
        xr.recentre()
    elif loss == "leap" and is_lost:
        xr.right.position = xr.right.position + size * UP


@pytest.mark.parametrize(
    ("kind", "times"),
    [("fed", 1), *(pytest.param(kind, 50, marks=pytest.mark.long) for kind in ("fed", "iwer"))],
)
@pytest.mark.timeout(900)
def test_each_loss_in_mid_motion_stops_the_tool_until_the_clutch_is_pressed_anew(
    tmp_path, kind, times
):
    speed = 0.15
    random = np.random.default_rng(0)
    with station(tmp_path, "ur5e") as robot, headset(kind, robot) as xr:
        hand = xr.right

        def sweep(frames, direction):
            """The tool's track, while the hand moves on."""
            track = [xr.tool()[0]]
            for _ in range(frames):
                hand.position = hand.position + direction * speed * FRAME * LEFT
                xr.tick()
                track.append(xr.tool()[0])
            return track

        middle = xr.tool()[0][1]
        for loss, states in LOSSES.items():
            worst = np.zeros(3)
            for _ in range(times):
                direction = 1 if xr.tool()[0][1] < middle else -1
                xr.squeeze(hand)
                before = sweep(random.integers(14, 18), direction)
                assert direction * (before[-1] - before[-3])[1] > speed * FRAME
                lose(xr, loss, True, random.uniform(0.03, 0.5) * direction)
                during = sweep(random.integers(12, 16), direction)
                lose(xr, loss, False, 0)
                during += sweep(12, direction)
                after = sweep(10, direction)
                assert xr.clutch() in states
                fastest = np.linalg.norm(np.diff(before + during, axis=0), axis=1).max() / FRAME
                coasted = np.linalg.norm(during[-1] - during[0])
                crept = np.linalg.norm(after[-1] - after[0])
                worst = np.maximum(worst, [fastest, coasted, crept])
            print(f"{loss}: {worst[0]:.3f} m/s, coasts {worst[1]:.4f} m, then {worst[2]:.5f} m")
            assert (worst < [1.6 * speed, 0.025, 0.0005]).all(), loss
        assert robot.status()["state"] == "active"


def test_late_poses_are_void_however_long_the_network_stays_slow(tmp_path):
    with station(tmp_path, "so101") as robot, headset("fed", robot) as xr:
        xr.delay = 0.2
        xr.wait(5)  # longer than the clock remembers a quick round trip
        xr.squeeze(xr.right)
        xr.press(xr.right, A)
        xr.move(xr.right, 0.05 * UP)
        assert xr.clutch() == "silent" and not owner(robot)
        assert ask(robot, "session")["session"]["phase"] == "ready"


def test_a_held_clutch_does_not_outlast_a_stop_or_another_source(tmp_path):
    vr = {"kind": "input", "drives": "arm", "scale": 0.5, "hardware": {"driver": "webxr"}}
    with station(tmp_path, "so101", {"vr": vr}) as robot, headset("fed", robot) as xr:

        def rise():
            start = xr.tool()[0][2]
            xr.move(xr.right, 0.04 * UP, seconds=0.3)
            xr.wait(0.4)
            return xr.tool()[0][2] - start

        xr.squeeze(xr.right)
        robot.disable()
        xr.wait(0.1)
        robot.enable()
        assert rise() == pytest.approx(0, abs=5e-4) and xr.clutch("vr") == "blocked"
        robot.command("arm", position=robot.devices["arm"].home, period=1)
        xr.squeeze(xr.right)
        robot.release("arm")
        xr.wait(0.3)
        assert rise() == pytest.approx(0, abs=5e-4)
        xr.squeeze(xr.right)
        assert rise() == pytest.approx(0.02, abs=0.002)
        xr.right.shape = SHAPES["fist"]  # the controller has been put down
        xr.left.down.add(SQUEEZE)
        xr.wait(0.1)
        assert xr.clutch("vr") == "untracked"


def test_letting_go_of_the_clutch_never_starts_a_move_home(tmp_path):
    with station(tmp_path, "so101") as robot, headset("fed", robot) as xr:
        xr.console.shared.collection.between = ["home"]
        xr.press(xr.right, A)
        xr.squeeze(xr.right)
        xr.move(xr.right, 0.04 * UP)
        xr.press(xr.right, A)
        xr.wait(0.4)
        assert "Let go of the clutch first" in str(xr.console.shared.news.copy())
        held = xr.tool()[0]
        xr.right.down.clear()
        xr.wait(0.8)
        assert xr.tool()[0] == pytest.approx(held, abs=0.002)


def gap(robot, finger):
    """Between the simulated surfaces of the thumb's tip and a finger's."""
    model, data = world(robot)
    geoms = model.geom("th_tip").id, model.geom(f"{finger}_tip").id
    return mujoco.mj_geomDistance(model, data, *geoms, 1, None)


def leap_without_its_cube(folder, devices=None, **keys):
    return station(folder, "leap", devices, scene=None, **keys)


@pytest.mark.parametrize("kind", EITHER)
def test_a_tracked_hand_drives_leap_while_the_other_hand_pinches(tmp_path, kind):
    with leap_without_its_cube(tmp_path) as robot, headset(kind, robot) as xr:

        def show(name, seconds=0.7):
            track = []
            for shape in np.linspace(xr.right.shape, SHAPES[name], 15):
                xr.right.shape = shape
                xr.tick()
            for _ in range(round(seconds / FRAME)):
                xr.tick()
                track.append(robot.observe()["hand"].position)
            return np.array(track)

        def reaches():
            data = world(robot)[1]
            ends = [
                (data.site(f"{f}_tip").xpos, data.body(f"{f}_bs").xpos) for f in ("if", "mf", "rf")
            ]
            return np.array([np.linalg.norm(tip - knuckle) for tip, knuckle in ends])

        xr.left.shape = SHAPES["open"] * [-1, 1, 1]
        xr.right.shape = SHAPES["open"]
        home = robot.observe()["hand"].position
        assert show("open", 0.3)[-1] == pytest.approx(home, abs=0.02)
        xr.left.shape = SHAPES["index"] * [-1, 1, 1]
        joining = show("open")
        assert np.abs(joining[6:] - joining[:-6]).max() < 2 * 6 * FRAME
        assert (reaches() > 0.125).all()
        for name, finger in (("index", "if"), ("middle", "mf"), ("ring", "rf")):
            show(name)
            print(f"{name}: {gap(robot, finger) * 1000:.1f} mm")
            assert gap(robot, finger) < 0.01
            show("open", 0.2)
        xr.right.shape = np.vstack([SHAPES["open"][:5], SHAPES["fist"][5:]])
        xr.wait(0.5)  # the fingers close before the thumb, or they would catch on it
        show("fist")
        assert (reaches() < 0.08).all()
        xr.left.tracked = False
        held = show("open", 0.2)[-1]
        xr.left.tracked = True
        assert show("open", 0.4)[-1] == pytest.approx(held, abs=0.02)
        assert (reaches() < 0.08).all()
        if kind == "iwer":  # its own pinch was captured from a person's hand
            xr.left.shape = SHAPES["open"] * [-1, 1, 1]
            xr.tweaks = "device.hands.right.poseId = 'pinch'"
            xr.wait(0.3)
            xr.left.shape = SHAPES["index"] * [-1, 1, 1]
            xr.wait(2)
            print(f"the emulator's pinch: {gap(robot, 'if') * 1000:.1f} mm")
            assert gap(robot, "if") < 0.01


def test_a_pedal_can_be_the_clutch_of_a_hand(tmp_path):
    wire = Wire(tmp_path / "device")
    devices = {
        "vr": {"kind": "input", "drives": "hand", "buttons": {"deadman": None}},
        "pedal": wire.device("pedal", drives=["hand"], buttons={"deadman": 0}),
    }
    devices["vr"]["hardware"] = {"driver": "webxr"}
    backend = "sim,pedal:hardware"
    with leap_without_its_cube(tmp_path, devices, backend=backend) as robot:
        with headset("fed", robot) as xr:
            xr.right.shape = SHAPES["open"]
            xr.left.tracked = False
        states = []
        for is_down, is_tracked in ((0, 1), (1, 1), (1, 0), (1, 1), (0, 1), (1, 1)):
            wire.key(48, is_down)
            xr.right.tracked = is_tracked
            xr.wait(0.1)
            states.append(xr.clutch("vr"))
        assert states == ["released", "engaged", "untracked", "untracked", "released", "engaged"]

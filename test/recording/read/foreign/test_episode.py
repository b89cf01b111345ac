"""Other people's bags, as frames."""

import numpy as np
import pytest
from foreign_bags import DELAY, JOINTS, KINDS, ForeignBag, colour, position, robot_bag

import robot_io
from robot_io import InputError

POINT = "trajectory_msgs/JointTrajectoryPoint"


def by_name(fields, names=None):
    return dict(zip(names or fields.name, fields.position, strict=True))


def at(time, joints=JOINTS):
    return pytest.approx({joint: position(joint, time) for joint in joints}, abs=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_joints_go_by_name_and_everything_by_its_stamp(kind, tmp_path):
    frames = list(robot_io.read_frames(robot_bag(tmp_path / "bag", kind, 1)))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(11) / 10)
    for frame in frames:
        arm = frame["arm"]
        assert by_name(arm) == at(frame.time)
        assert by_name(arm.command, arm.name) == at(frame.time + DELAY)
        assert frame["front"].image[0, 0].tolist() == colour(frame.time)
        assert arm.velocity is None and not arm.stale


def test_a_gap_is_stale_and_never_zero(tmp_path):
    with ForeignBag(tmp_path / "bag") as bag:
        bag.states(0, 0.5)
        bag.joints("/joint_states", 1, dict.fromkeys(JOINTS, np.nan))
        bag.states(1.5, 2)
    frames = list(robot_io.read_frames(bag.path, 10))
    assert [frame.index for frame in frames if frame["arm"].stale] == [8, 9, 10, 11, 12]
    assert by_name(frames[9]["arm"]) == at(0.5)


def test_nodes_that_share_a_topic_and_arms_that_share_names(tmp_path):
    with ForeignBag(tmp_path / "bag") as bag:
        bag.states(0, 1, JOINTS[:2], "/left/joint_states")
        for time in np.arange(11) / 10:
            bag.joints("/left/joint_states", time, {"finger": time})
            bag.joints("/right/joint_states", time, {"shoulder": -time})
            bag.joints("/right/joint_commands", time, {"shoulder": -2 * time})
    frame = list(robot_io.read_frames(bag.path, 4))[2]
    assert by_name(frame["left"]) == at(0.5, JOINTS[:2])
    assert by_name(frame["left_2"]) == pytest.approx({"finger": 0.5})
    assert frame["left"].command is None
    assert frame["right"].command.position == pytest.approx([-1])


def test_trajectories_are_followed_and_replaced(tmp_path):
    with ForeignBag(tmp_path / "bag") as bag:
        for time in np.arange(41) / 20:
            bag.joints("/joint_states", time, {"a": 0.0, "b": 0.5})
        bag.trajectory("/c/joint_trajectory", 0.2, ["a"], {0.4: [0.4], 1.4: [2.4]})
        bag.trajectory("/c/joint_trajectory", 1.0, ["b", "a"], {0.1: [0.7, -1]})
    commands = [frame["arm"].command for frame in robot_io.read_frames(bag.path, 5)]
    assert commands[0] is None
    expected = [[a, np.nan] for a in (0, 0.2, 0.4, 0.8)] + [[-1, 0.7]] * 6
    np.testing.assert_allclose([command.position for command in commands[1:]], expected)


def test_a_simulators_clock_at_half_speed_and_a_camera_on_its_own(tmp_path):
    with ForeignBag(tmp_path / "bag") as bag:
        for time in np.arange(51) / 50:
            logged = 5000 + 2 * time
            bag.joints("/joint_states", time, {"a": time}, logged)
            bag.numbers("/c/commands", logged, [time + 0.01])
            pixels = np.full((8, 8, 3), round(200 * time), np.uint8)
            bag.image("/image_raw", 900 + time, pixels, "rgb8", logged)
    frames = list(robot_io.read_frames(bag.path, 10))
    assert len(frames) == 11
    for frame in frames:
        assert frame["arm"].position == pytest.approx([frame.time])
        assert frame["arm"].command.position == pytest.approx([frame.time + 0.01])
        assert frame["camera"].image[0, 0, 0] == round(200 * frame.time)


def test_a_joint_that_wraps_does_not_sweep_back_through_zero(tmp_path):
    with ForeignBag(tmp_path / "bag") as bag:
        for time in np.arange(11) / 10:
            bag.joints("/joint_states", time, {"a": (3 + time + np.pi) % (2 * np.pi) - np.pi})
    for frame in robot_io.read_frames(bag.path, 20):
        assert frame["arm"].position == pytest.approx([3 + frame.time])


@pytest.mark.parametrize("kind", ["sqlite", "humble"])
def test_a_controllers_own_state_gives_its_reference(kind, tmp_path):
    with ForeignBag(tmp_path / "bag", kind) as bag:
        name = "control_msgs/JointTrajectoryControllerState"
        points = "".join(f"\n{POINT} {field}" for field in ("reference", "feedback", "error"))
        bag.define(
            name.replace("/", "/msg/"), f"std_msgs/Header header\nstring[] joint_names{points}"
        )
        bag.states(0, 0.5)
        for time in np.arange(6) / 10:
            parts = {
                "reference": bag.point([time]),
                "feedback": bag.point([9]),
                "error": bag.point([]),
            }
            bag.add(
                "/c/controller_state",
                time,
                name,
                header=bag.header(time),
                joint_names=["elbow"],
                **parts,
            )
    for frame in robot_io.read_frames(bag.path, 10):
        assert by_name(frame["arm"].command, frame["arm"].name)["elbow"] == pytest.approx(
            frame.time
        )


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
def test_compressed_images_depth_and_calibration(kind, tmp_path):
    with ForeignBag(tmp_path / "bag", kind) as bag:
        bag.states(0, 0.3)
        region = dict.fromkeys(("x_offset", "y_offset", "height", "width"), 0)
        matrices = {"k": [60, 0, 8, 0, 61, 4, 0, 0, 1], "d": [], "r": [0] * 9, "p": [0] * 12}
        for time in np.arange(4) / 10:
            bag.image(
                "/eye/image_raw/compressed", time, np.full((8, 16, 3), colour(0), np.uint8), "jpeg"
            )
            bag.image("/eye/aligned_depth/image_raw", time, np.full((8, 16), 750, "<u2"), "16UC1")
            bag.add(
                "/eye/camera_info",
                time,
                "sensor_msgs/CameraInfo",
                header=bag.header(time),
                height=8,
                width=16,
                distortion_model="",
                binning_x=0,
                binning_y=0,
                roi=bag.make("sensor_msgs/RegionOfInterest", **region, do_rectify=False),
                **{
                    n.upper() if kind == "ros1" else n: np.array(m, float)
                    for n, m in matrices.items()
                },
            )
    eye = next(robot_io.read_frames(bag.path))["eye"]
    assert eye.image[0, 0] == pytest.approx(colour(0), abs=3)
    assert eye.depth == pytest.approx(0.75)
    assert eye.intrinsics.tolist() == [60, 61, 8, 4]
    assert eye.position is None


def test_the_user_names_topics_and_a_trim_is_obeyed(tmp_path, cli):
    bag = robot_bag(tmp_path / "bag", "ros1", 1)
    cli("label", bag, "--trim", "0.3:0.8")
    commands = f"forward_position_controller/commands:{','.join(JOINTS)}"
    frames = list(robot_io.read_frames(bag, 10, state={"ur": "joint_states"}, commands=commands))
    assert len(frames) == 6 and list(frames[0]) == ["ur"]
    assert by_name(frames[0]["ur"]) == at(0.3)
    swapped = by_name(frames[0]["ur"].command, frames[0]["ur"].name)["shoulder"]
    assert swapped == pytest.approx(position("wrist", 0.3 + DELAY))


@pytest.mark.parametrize(
    ("topics", "complaint"),
    [
        ({"state": "/joint_state"}, 'Did you mean "/joint_states"'),
        ({"state": "/front/color/image_raw"}, "holds no joint positions"),
        ({"camera": "/joint_states"}, "does not fit"),
        ({"camera": "../x=/front/color/image_raw"}, "is no name"),
        ({"commands": "/forward_position_controller/commands:elbow"}, "3 numbers, and 1 joints"),
        ({"depth": "/front/color/image_raw"}, "needs a --camera"),
    ],
)
def test_wrong_topics_are_explained(tmp_path, topics, complaint):
    with pytest.raises(InputError, match=complaint):
        robot_io.read_frames(robot_bag(tmp_path / "bag", seconds=0.2), **topics)

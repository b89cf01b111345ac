import csv

import numpy as np
import pytest
from bags import decoded, lockstep, on_simulated_time, seconds
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

import robot_io
from robot_io.hal import Imu, Joy, Sample, Wrench
from robot_io.hal.commands import JointCommand
from robot_io.recording.read.durations import Durations
from robot_io.sync.aligner import Track
from robot_io.sync.frames import HISTORY, FrameMaker, in_force

MS = 10**6
SECOND = 10**9


def ramp(stamp):
    return Wrench(stamp=stamp, force=np.full(3, stamp / SECOND), torque=np.zeros(3))


def filled(samples, held=False):
    track = Track(250 * MS, held, HISTORY)
    for sample in samples:
        track.add(sample)
    return track


@given(st.lists(st.integers(1, 200 * MS), min_size=2, max_size=30), st.floats(0, 1))
def test_a_ramp_is_interpolated_exactly_at_any_spacing(steps, fraction):
    stamps = np.cumsum(steps).tolist()
    time = round(stamps[0] + fraction * (stamps[-1] - stamps[0]))
    aligned = filled(map(ramp, stamps)).at(time)
    assert aligned.value.force == pytest.approx(time / SECOND)
    assert abs(aligned.skew) == min(abs(stamp - time) for stamp in stamps)


def test_orientation_is_slerped_the_short_way():
    ends = Rotation.from_rotvec([[0, 0, 3.0], [0.4, 0, -3.0]])
    rest = {"angular_velocity": np.zeros(3), "linear_acceleration": np.zeros(3)}
    track = filled(
        Imu(stamp=t * MS, orientation=q, **rest)
        for t, q in zip((0, 100), ends.as_quat(), strict=True)
    )
    found = Rotation.from_quat(track.at(30 * MS).value.orientation)
    assert (found.inv() * Slerp([0, 100], ends)(30)).magnitude() < 1e-9


def test_nothing_is_made_up_across_a_gap():
    aligned = filled([ramp(0), ramp(SECOND)]).at(400 * MS)
    assert (aligned.value.force[0], aligned.skew, aligned.stale) == (0, -400 * MS, True)


def test_commands_and_buttons_keep_their_last_value():
    commands = filled([JointCommand(stamp=t * SECOND, source=str(t)) for t in (1, 5)], held=True)
    assert commands.at(SECOND - 1) is None
    aligned = commands.at(5 * SECOND - 1)
    assert (aligned.value.source, aligned.stale) == ("1", False)
    buttons = filled(Joy(stamp=t * MS, axes=np.zeros(1), buttons=(t,)) for t in (0, 10))
    assert buttons.at(9 * MS).value.buttons == (0,)


def test_commands_are_aligned_in_the_devices_order_unless_refused():
    command = JointCommand(stamp=1, name=("b", "a"), position=np.array([2.0, 1.0]))
    assert in_force(command, ("a", "b")).position.tolist() == [1, 2]
    assert in_force(JointCommand(stamp=1, name=("c",), mode="dropped"), ("a", "b")) is None


def test_an_offset_of_a_millisecond_delays_frames_by_that_much_and_tracks_stay_short():
    streams = {"wrench": (1, 0), "joints": (2, 0), "left": (40, 0), "right": (40, 1)}
    tracks = {name: filled([]) for name in streams}
    maker = FrameMaker(tracks, 25, 250 * MS, SECOND)
    delays = []
    for now in range(1000, 20_000):
        for name, (period, offset) in streams.items():
            if now % period == offset:
                tracks[name].add(ramp(now * MS))
        delays += [now * MS - frame.time for frame in maker.make(now * MS, now * MS)]
        assert len(tracks["wrench"].samples) <= 42
    assert delays == [MS] * 475


def test_a_late_stream_is_waited_for_only_so_long_and_is_named():
    tracks = {"prompt": Track(20 * MS), "late": Track(20 * MS)}
    maker = FrameMaker(tracks, 50, 30 * MS, SECOND)
    frames = []
    for now in range(SECOND, 2 * SECOND, 10 * MS):
        tracks["prompt"].add(ramp(now))
        tracks["late"].add(ramp(now - 200 * MS))
        frames += [(now - frame.time, frame) for frame in maker.make(now, now)]
    assert {wait for wait, _ in frames} == {30 * MS}
    assert all(f.parts["late"].stale and not f.parts["prompt"].stale for _, f in frames)
    assert maker.complaints == [
        "Frames are stale because of late: its newest sample is 200 ms old, and 20 ms is allowed."
    ]


def test_frames_follow_a_camera_and_go_on_when_it_stops():
    stamps = [1003 * MS, 1041 * MS, 1069 * MS]
    maker = FrameMaker({"c": filled(Sample(stamp=t) for t in stamps)}, 25, 250 * MS, SECOND, "c")
    frames = list(maker.make(2 * SECOND, 2 * SECOND))
    assert [frame.time for frame in frames[:4]] == [*stamps, 1109 * MS]
    assert frames[3].repeated == {"c"} and frames[-1].parts["c"].stale


def test_the_jitter_and_gaps_of_a_real_arm_are_measured(data):
    with (data / "log_so100_state/so100_follower_robot_state.csv").open() as file:
        intervals = np.diff([float(row["timestamp"]) for row in csv.DictReader(file)])
    durations = Durations()
    for interval in intervals:
        durations.add(round(interval * SECOND))
    assert durations.quantile(0.5) == pytest.approx(np.median(intervals), rel=0.005)
    assert durations.deviation == pytest.approx(intervals.std())
    assert durations.longest / SECOND == pytest.approx(0.394, abs=0.001)
    assert durations.gaps == pytest.approx((intervals > 1.8 * np.median(intervals)).sum(), abs=1)


def with_camera(write, folder, options):
    camera = f"{{size: [32, 32], hardware: {{driver: clocked, jitter: 0, {options}}}}}"
    station = write("s.yaml", f"extends: so101\ndevices: {{wrist: {camera}}}")
    robot = on_simulated_time(station, backend="sim,wrist:hardware", record=folder, enable=False)
    robot.sleep(1)
    return robot


def test_a_slow_camera_is_reported_at_its_true_rate_and_marked_as_repeated(write, tmp_path, cli):
    with with_camera(write, tmp_path, "rate: 18") as robot:
        bag = robot.start_episode()
        robot.sleep(5)
    summary = cli("inspect", bag, "--json")
    camera = summary["topics"]["/wrist/image_raw"]
    assert camera["rate"] == pytest.approx(18, abs=0.01)
    assert camera["repeated"] == pytest.approx(60, abs=2)
    assert summary["reasons"] == ["/wrist/image_raw came at 18.0 Hz, not 30."]


def test_a_camera_that_stalls_too_briefly_to_be_stale_is_still_flagged(
    write, tmp_path, cli, monkeypatch
):
    with with_camera(write, tmp_path, "rate: 30") as robot:
        bag = robot.start_episode()
        robot.sleep(3)
        with monkeypatch.context() as patch:
            patch.setattr("clocked_driver.ClockedDriver.measure", lambda *_: [])
            robot.sleep(0.4)
        robot.sleep(3)
    summary = cli("inspect", bag, "--json")
    assert summary["verdict"] == "fair"
    assert "/wrist/image_raw has a gap of 433 ms." in summary["reasons"]


def test_a_stream_of_zero_stamps_is_named_and_spoils_the_episode(write, tmp_path, cli):
    with with_camera(write, tmp_path, "zero_stamps_from: 3") as robot:
        bag = robot.start_episode()
        robot.sleep(3)
        warnings = " ".join(robot.status()["warnings"])
    assert "its stamps do not advance" in warnings
    assert "Frames are stale because of wrist/image_raw: its newest sample is 5" in warnings
    summary = cli("inspect", bag, "--json")
    assert (summary["verdict"], summary["frames"]) == ("poor", 91)


def test_the_reader_gives_the_very_frames_that_were_made_live(episode):
    live = decoded(episode)["/sync/frame"]
    frames = list(robot_io.read_frames(episode))
    assert len(live) == len(frames) == 91
    for message, frame in list(zip(live, frames, strict=True))[:-1]:
        parts = {part.topic: part for part in message.streams}
        arm = frame["arm"]
        assert frame.time == pytest.approx(seconds(message.header.stamp) - 1)
        assert parts["arm/joint_states"].values[:5] == arm.position.tolist()
        assert parts["arm/joint_states"].skew == arm.skew
        assert parts["arm/command"].values[:5] == arm.command.position.tolist()
        assert parts["wrist/image_raw"].sequence == frame["wrist"].sequence
        assert parts["safety/status"].values == [1] and frame.state == "active"


def test_the_reader_resamples_and_picks_devices(episode):
    frames = list(robot_io.read_frames(episode, rate=100, devices=["arm"]))
    measured = [m.position for m in decoded(episode)["/arm/joint_states"]]
    assert [frame["arm"].position.tolist() for frame in frames] == measured
    assert set(frames[0]) == {"arm"}
    slow = list(robot_io.read_frames(episode, rate=5))
    assert [frame.time for frame in slow] == pytest.approx(np.arange(16) / 5)
    with pytest.raises(robot_io.InputError, match='Did you mean "wrist"'):
        robot_io.read_frames(episode, devices=["rist"])
    with pytest.raises(robot_io.InputError, match="rate"):
        robot_io.read_frames(episode, rate=float("nan"))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ("sync: {camera: wrst}", 'sync.camera: there is no camera "wrst". Did you mean "wrist"'),
        ("sync: {camera: wrist, rate: 10}", "not both"),
        ("recording: {cameras: h265}", 'Did you mean "h264"'),
        ("recording: {cameras: {arm: raw}}", 'no camera "arm"'),
        ("recording: {topics: {/a: std_msgs/msg/Strin}}", 'Did you mean "String"'),
        ("recording: {topics: {/a: no_such_msgs/Thing}}", "no_such_msgs is not installed"),
        ("recording: {topics: {a b: std_msgs/String}}", "not a topic's name"),
    ],
)
def test_wrong_keys_are_explained(write, keys, complaint):
    with pytest.raises(robot_io.InputError, match=rf"s\.yaml:2: .*{complaint}"):
        lockstep(write("s.yaml", f"extends: so101\n{keys}"))

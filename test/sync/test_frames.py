import numpy as np

from robot_io.hal import Sample, Wrench
from robot_io.hal.commands import JointCommand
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

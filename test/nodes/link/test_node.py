"""Two links on simulated clocks, with a wire that the test holds."""

import contextlib
import json
import queue
import random

import numpy as np
import pytest
from msgspec.structs import replace

from robot_io.hal.commands import JointCommand, Trajectory, Waypoint
from robot_io.hal.samples import Depth, Image, JointState
from robot_io.hal.status import SafetyStatus
from robot_io.ipc.operator import Operator
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.link.images import Codec
from robot_io.nodes.link.node import Link
from robot_io.nodes.link.routes import OnDemandReader
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock
from robot_io.timing.clock import SECOND
from robot_io.timing.peer_clock import PeerClock
from robot_io.transport import streams
from robot_io.transport.link import packets
from robot_io.transport.local import LocalBus
from robot_io.transport.shm.bus import SharedMemoryBus

MS = SECOND // 1000
STATION = "extends: so101\nhosts: {robot: 10.0.0.1, gpu: 10.0.0.2}\ndevices: {wrist: null}\n"


class End:
    """A host: its clock, its end of the wire, and its link."""

    def __init__(self, name, station, time, pace):
        self.time = time
        self._pace = pace
        self.bus = LocalBus()
        self.outbox = []
        self.inbox = []
        self.plan = Plan(station=station, host=name, terms={"policy": "a"}, time_offset=-time)
        self.asked = queue.SimpleQueue()
        self.start(restarted=False)

    def start(self, restarted):
        def ask(nodes, request, _):
            self.asked.put(request)
            return {node: {} for node in nodes}

        operator = Operator(ask, lambda: self.time, [], [], {})
        self.link = Link(self.plan, self.bus, operator, self, restarted)

    def send(self, host, channel, data):
        self.outbox.append(data)
        return True

    def receive(self):
        arrived = self.inbox
        self.inbox = []
        return [("gpu" if self.plan.host == "robot" else "robot", self.time, d) for d in arrived]

    def reaches(self, host):
        return True

    def refuses(self, host):
        return False

    def tick(self):
        self.time += self._pace
        self.link.step(self.time)

    def ask(self, action, **more):
        return self.link.handle({"action": action, "at": self.time, **more}, self.time)


class Pair:
    def __init__(self, station):
        self.robot = End("robot", station, 90_000 * SECOND, 2 * MS)
        self.gpu = End("gpu", station, 5 * SECOND, 2 * MS + 200)  # 100 ppm fast
        self.arm = station.devices["arm"]
        self.run(0.5)

    def run(self, seconds, holding=False):
        for _ in range(round(seconds * 500)):
            for end, other in ((self.robot, self.gpu), (self.gpu, self.robot)) * (not holding):
                other.inbox = other.inbox + end.outbox
                end.outbox = []
            self.robot.tick()
            self.gpu.tick()


@pytest.fixture
def pair(write):
    return Pair(load_station(str(write("a.yaml", STATION))))


def test_times_cross_in_the_readers_clock(pair):
    robot = pair.robot
    gpu = pair.gpu
    measured = streams.measured_by(pair.arm)[0]
    commanded = streams.command(pair.arm)
    states = gpu.bus.subscriber(measured)
    commands = robot.bus.subscriber(commanded)
    pair.run(0.1)
    state = JointState(stamp=robot.time - 30 * MS, name=("a",), position=np.array([0.5]))
    robot.bus.publisher(measured).publish(state)
    for stamp in (gpu.time + 400 * MS, 0):
        gpu.bus.publisher(commanded).publish(JointCommand(stamp=stamp))
    taken = gpu.time - 30 * MS
    due = robot.time + 400 * MS
    pair.run(0.01)
    (state,) = states.receive()
    (ahead, at_once) = commands.receive()
    assert (state.sequence, state.position.tolist()) == (1, [0.5])
    assert abs(state.stamp - taken) < MS // 5 > abs(ahead.stamp - due)
    assert at_once.stamp == 0


def test_a_stream_that_nobody_reads_does_not_cross(pair):
    assert not pair.robot.bus.publisher(streams.sent(pair.arm)).readers


def test_a_stream_stops_crossing_when_its_last_reader_has_gone(pair):
    run = RunFolder.claim("sources")
    with contextlib.closing(SharedMemoryBus(run)) as bus:
        publisher = bus.publisher(stream := streams.sent(pair.arm))
        source = OnDemandReader(bus, stream)
        for stamp in range(100):  # more than a stream may have readers or listeners
            source.want(True)
            publisher.publish(JointCommand(stamp=stamp))
            bus.wait(clock.NEVER)
            assert [sample.stamp for sample in source.receive()] == [stamp]
            source.want(False)
            assert not publisher.readers
    del publisher, bus, source
    run.leave()


@pytest.mark.parametrize("stamp", [0, 2 * SECOND], ids=["now", "still ahead"])
def test_a_command_that_was_held_up_is_dropped(pair, stamp):
    commands = pair.robot.bus.subscriber(stream := streams.command(pair.arm))
    pair.gpu.bus.publisher(stream).publish(JointCommand(stamp=stamp and pair.gpu.time + stamp))
    pair.run(0.3, holding=True)
    pair.run(0.1)
    assert commands.receive() == []
    assert pair.robot.ask("status")["hosts"]["gpu"]["dropped_late"] == 1


def test_a_command_that_waited_for_a_stalled_link_is_dropped(pair):
    commands = pair.robot.bus.subscriber(stream := streams.command(pair.arm))
    pair.gpu.bus.publisher(stream).publish(JointCommand(stamp=0))
    for end in (pair.robot, pair.gpu):
        end.time += 300 * MS
    pair.run(0.1)
    assert commands.receive() == []


def test_an_enable_that_was_held_up_is_refused(pair):
    gpu = pair.gpu
    request = json.dumps({"action": "enable", "expires": gpu.time + 60 * SECOND})
    session = packets.decode(gpu.outbox[0] if gpu.outbox else next_packet(pair, gpu)).session
    call = packets.Call(
        session=session, sent=gpu.time, number=1, node="sim", request=request, at=None
    )
    gpu.outbox.append(packets.encode(call))
    pair.run(0.3, holding=True)
    pair.run(0.002)
    (reply,) = [p for p in map(packets.decode, pair.robot.outbox) if isinstance(p, packets.Reply)]
    assert "was dropped" in reply.reply


def call(pair, request, held):
    """The request as the robot's node gets it."""
    gpu = pair.gpu
    session = gpu.link._sender.session
    text = json.dumps({**request, "expires": gpu.time + SECOND})
    packet = packets.Call(
        session=session, sent=gpu.time, number=1, node="sim", request=text, at=None
    )
    gpu.outbox.append(packets.encode(packet))
    pair.run(held, holding=True)
    pair.run(0.002)
    return pair.robot.asked.get(timeout=30)


@pytest.mark.parametrize("action", ["estop", "disable", "stop", "command"])
def test_what_can_only_stop_is_passed_on_however_late(pair, action):
    request = {"action": action, "trajectory": {"stamp": 0, "points": []}}
    assert call(pair, request, held=0.4)["action"] == action


def test_a_requested_trajectory_starts_in_the_robots_clock(pair):
    path = {"stamp": pair.gpu.time + SECOND, "points": [1]}
    due = pair.robot.time + SECOND
    assert (
        abs(call(pair, {"action": "command", "trajectory": path}, 0)["trajectory"]["stamp"] - due)
        < MS
    )


def test_a_late_cancel_arrives_and_a_late_path_or_state_does_not(pair):
    paths = pair.robot.bus.subscriber(stream := streams.trajectory(pair.arm))
    states = pair.gpu.bus.subscriber(streams.SAFETY_STATUS)
    pair.run(0.1)
    for points in ([Waypoint(1, np.zeros(1))], []):
        pair.gpu.bus.publisher(stream).publish(Trajectory(stamp=0, name=("a",), points=points))
    state = SafetyStatus(stamp=pair.robot.time, state="active", reason="", cause="", since=1)
    pair.robot.bus.publisher(streams.SAFETY_STATUS).publish(state)
    pair.run(0.3, holding=True)
    pair.run(0.1)
    assert [path.points for path in paths.receive()] == [[]]
    assert "active" not in [state.state for state in states.receive()]


def test_a_rebooted_host_has_a_new_clock_and_its_old_packets_are_ignored(pair):
    gpu = pair.gpu
    commands = pair.robot.bus.subscriber(stream := streams.command(pair.arm))
    gpu.bus.publisher(stream).publish(JointCommand(stamp=0, source="before"))
    gpu.tick()
    old = gpu.outbox
    gpu.outbox = []
    gpu.bus = LocalBus()
    gpu.time += MS  # too little for a jump to be noticed
    gpu.start(restarted=True)
    pair.run(0.15)
    gpu.outbox += old
    gpu.bus.publisher(stream).publish(JointCommand(stamp=gpu.time, source="after"))
    due = pair.robot.time
    pair.run(0.01)
    (command,) = commands.receive()
    assert command.source == "after" and abs(command.stamp - due) < MS // 5
    assert not pair.robot.ask("hosts")["untouched"]


def test_a_station_that_was_once_enabled_is_not_enabled_by_a_launch(pair):
    assert pair.gpu.ask("hosts")["untouched"]
    pair.robot.link.safety.machine.enable(pair.robot.time)
    pair.run(0.1)
    assert not pair.gpu.ask("hosts")["untouched"]


def next_packet(pair, end):
    pair.run(0.03, holding=True)
    return end.outbox[0]


def test_an_old_enable_never_looks_new_while_the_clocks_drift(pair):
    heard = pair.gpu.bus.subscriber(streams.SAFETY_STATUS)
    publisher = pair.robot.bus.publisher(streams.SAFETY_STATUS)
    since = pair.robot.time
    seen = []
    for _ in range(8):
        pair.run(1)  # in all, past what the clock itself remembers
        now = pair.robot.time
        publisher.publish(SafetyStatus(stamp=now, state="active", reason="", cause="", since=since))
        pair.run(0.01)
        seen += [status.since for status in heard.receive()]
    assert len(seen) == 8 and len(set(seen)) == 1


def test_an_estop_from_before_this_computer_started_latches_it_and_settles(pair):
    pair.robot.ask("estop", reason="Long ago.", at=(at := pair.robot.time - 3600 * SECOND))
    pair.run(2)
    assert pair.gpu.ask("status")["reason"] == "Long ago."
    assert pair.robot.link.safety.machine.since == at


def test_silence_is_a_fallback_on_each_side_and_healing_does_not_end_it(pair):
    pair.run(0.52, holding=True)
    for _ in range(2):
        assert [end.ask("status")["state"] for end in (pair.robot, pair.gpu)] == ["fallback"] * 2
        pair.run(1)


def test_nothing_crosses_between_different_launches(pair):
    pair.gpu.link.plan.terms["policy"] = "b"
    pair.run(0.1)
    commands = pair.robot.bus.subscriber(stream := streams.command(pair.arm))
    pair.gpu.bus.publisher(stream).publish(JointCommand(stamp=0))
    pair.run(0.1)
    assert commands.receive() == []
    assert "its policy is b, and here it is a" in pair.robot.ask("ready")["error"]


def test_malformed_packets_are_counted(pair):
    session = packets.decode(next_packet(pair, pair.gpu)).session
    wrong = packets.Samples(session=session, sent=pair.gpu.time, items=[(9999, b"", None)])
    pair.gpu.outbox += [b"", b"\xc1", packets.encode(wrong)]
    pair.gpu.outbox.append(packets.encode(replace(wrong, items=[(0, b"\x01", None)])))
    pair.run(0.1)
    report = pair.robot.ask("status")["hosts"]["gpu"]
    assert report["connected"] and report["dropped_malformed"] == 4


def test_the_warnings_start_past_a_millisecond(pair):
    peer = pair.robot.link._others["gpu"]
    for uncertainty, apart, count in ((0.9, 1.5, 0), (1.2, 0, 1), (0.1, 1.3, 1), (2, 9, 2)):
        peer.clock.uncertainty = round(uncertainty * MS)
        peer.ping.time_offset = round(apart * MS) + pair.robot.plan.time_offset - peer.clock.offset
        assert len(peer.clock_warnings(pair.robot.time)) == count


def follow(clock, true_offset, seconds, delays, start=SECOND):
    """Yields the error at each of 50 round trips a second."""
    for now in range(start, start + seconds * SECOND, 20 * MS):
        there, back = delays()
        heard = now + there + true_offset(now)
        clock.note(now, heard, heard, now + there + back)
        clock.advance(now + there + back)
        if clock.known:
            yield clock.offset - true_offset(now)


@pytest.mark.parametrize("ppm", [0, 50, -400])
def test_a_drifting_clock_is_followed_through_jitter_and_a_long_silence(ppm):
    chance = random.Random(1)
    clock = PeerClock()

    def true_offset(now):
        return 10**15 + now * ppm // 10**6

    def delays():
        slow = 100 * MS * (chance.random() < 0.01)
        return [2 * MS + round(chance.expovariate(1 / MS)) + extra for extra in (slow, 0)]

    errors = list(follow(clock, true_offset, 40, delays))
    assert max(map(abs, errors)) < MS and max(map(abs, errors[-1000:])) < MS // 10
    assert clock.drift * 1e6 == pytest.approx(ppm, abs=5)
    for now in range(41 * SECOND, 101 * SECOND, 20 * MS):
        clock.advance(now)
    assert abs(clock.offset - true_offset(now)) < MS // 2


def test_a_congested_start_leaves_no_error_behind():
    delays = iter([(120 * MS, MS)] * 40 + [(MS // 2, MS // 2)] * 10)
    errors = list(follow(PeerClock(), lambda now: SECOND, 1, delays.__next__))
    assert errors == [0] * 10


def test_an_uneven_route_is_within_the_uncertainty_and_a_jump_is_followed():
    clock = PeerClock()
    *_, error = follow(clock, lambda now: 0, 3, lambda: (9 * MS, MS))
    assert 4 * MS == error <= clock.uncertainty
    errors = follow(clock, lambda now: -7 * SECOND, 1, lambda: (MS, MS), 4 * SECOND)
    assert set(errors) == {0}


@pytest.mark.parametrize("size", [(64, 48), (33, 17)])
def test_images_come_back(size):
    rng = np.random.default_rng(0)
    stream = streams.Stream("a", Image)
    ramp = np.add.outer(np.arange(size[1]), np.arange(size[0]))[..., None] * [1, 2, 0] + [0, 9, 200]
    image = Image(stamp=1, image=ramp.astype(np.uint8))
    for lossless, tolerance in ((True, 0), (False, 3)):
        codec = Codec(stream, size, lossless)
        restored = codec.restore(codec.compress(image), 5, 6)
        assert np.abs(restored.image - ramp).mean() <= tolerance
        with pytest.raises(ValueError):
            codec.restore(b"no image", 5, 6)
    depth = rng.random(size[::-1], np.float32)
    depth[0, 0] = np.nan
    codec = Codec(replace(stream, type=Depth), size, False)
    restored = codec.restore(codec.compress(Depth(stamp=1, depth=depth)), 5, 6)
    assert restored.depth.tobytes() == depth.tobytes()

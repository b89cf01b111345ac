"""One conformance suite for every transport."""

import itertools
import threading
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from processes import wait_for

from robot_io.hal import CameraInfo, Depth, Image, Imu, JointState, Joy, Pose, Wrench, status
from robot_io.hal.commands import JointCommand
from robot_io.ipc.run_folder import RunFolder
from robot_io.timing import clock
from robot_io.transport.local import LocalBus
from robot_io.transport.ros.bus import RosBus
from robot_io.transport.ros.graph import Graph
from robot_io.transport.ros.mirror import MirroredBus
from robot_io.transport.shm.bus import SharedMemoryBus
from robot_io.transport.streams import Stream

pytestmark = pytest.mark.realtime
V3 = np.array([1.0, -2.0, 3.5])
V4 = np.array([0.0, 0.6, 0.0, 0.8])
PIXELS = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
SAMPLES = [
    JointState(stamp=5, name=("a", "b", "c"), position=V3, effort=-V3),
    Image(stamp=5, image=PIXELS[::-1]),
    Depth(stamp=5, depth=PIXELS[..., 0].astype(np.float32)),
    CameraInfo(stamp=5, width=64, height=48, intrinsics=V4),
    Wrench(stamp=5, force=V3, torque=-V3),
    Imu(stamp=5, orientation=V4, angular_velocity=V3, linear_acceleration=-V3),
    Pose(stamp=5, position=V3, orientation=V4, linear_velocity=-V3, angular_velocity=2 * V3),
    Joy(stamp=5, axes=V3, buttons=(1, 0)),
    JointCommand(stamp=5, name=("a", "b", "c"), position=V3, kp=V3, source="x", period=0.1),
    status.SafetyStatus(
        stamp=5,
        state="fallback",
        reason="é" * 9000,  # more than was set aside
        cause="force",
        since=3,
        warnings=("w",),
        devices=(
            status.DeviceStatus(name="arm", dropped={"late": 2}),
            status.DeviceStatus(
                name="hand",
                frozen=True,
                goal=status.GoalStatus(source="ros", state="missed", joint="a", distance=0.5),
            ),
        ),
        interventions=(status.Intervention("arm", "effort", "a", 2.0, 1.0, 3),),
    ),
    status.Transforms(stamp=5, transforms=(status.Transform("a", "b", (1, 2, 3), (0, 0, 0, 1)),)),
    status.Diagnostics(stamp=5, entries=[status.Diagnostic("n", 2, "m", {"k": "v"})]),
]
WRENCH = Stream("wrench", Wrench)


@pytest.fixture(params=["local", "shm", "ros", "mirrored"])
def buses(request):
    """A writer's and a reader's."""
    run = RunFolder.claim("transports")
    graph = Graph("transports")
    local = LocalBus()
    make = {
        "local": lambda name: local,
        "shm": lambda name: SharedMemoryBus(run),
        "ros": lambda name: RosBus(graph.node(name), 10**18),
        "mirrored": lambda name: MirroredBus(SharedMemoryBus(run), graph.node(name), 10**18),
    }[request.param]
    pair = make("writer"), make("reader")
    yield pair
    for bus in pair:
        bus.close()
    graph.close()
    run.leave()


def connect(buses, stream, **options):
    publisher = buses[0].publisher(stream)
    assert publisher.readers == 0
    subscriber = buses[1].subscriber(stream, **options)
    wait_for(lambda: publisher.readers and subscriber.connected)
    return publisher, subscriber


def wrench(number):
    return Wrench(stamp=number, force=V3 * number, torque=V3)


def take_until(subscriber, stamp):
    taken = []
    wait_for(lambda: taken.extend(subscriber.take()) or (taken and taken[-1].stamp == stamp))
    return taken


def plain(sample):
    return msgspec.to_builtins(sample, enc_hook=lambda array: (array.dtype.name, array.tolist()))


def test_every_type_arrives_as_it_was_sent(buses):
    for number, sample in enumerate(SAMPLES):
        stream = Stream(f"t{number}", type(sample), size=PIXELS.size * 2 if number < 3 else 64)
        publisher, subscriber = connect(buses, stream)
        publisher.publish(sample)
        assert [plain(taken) for taken in take_until(subscriber, 5)] == [plain(sample)]


def test_samples_keep_their_order_and_are_numbered(buses):
    publisher, subscriber = connect(buses, WRENCH)
    for number in range(1, 101):
        publisher.publish(wrench(number))
    assert [sample.sequence for sample in take_until(subscriber, 100)] == list(range(1, 101))
    assert (subscriber.take(), subscriber.dropped) == ([], 0)


@pytest.mark.parametrize("read_between", [False, True])
def test_samples_that_outgrow_their_room_keep_their_order(buses, read_between):
    publisher, subscriber = connect(buses, Stream("joy", Joy, size=64))
    sizes = [1, 2, 20, 1, 200, 2, 2000, 3, 20_000, 4]
    taken = []
    for number, size in enumerate(sizes, 1):
        publisher.publish(Joy(stamp=number, axes=np.ones(size), buttons=()))
        taken += subscriber.take() if read_between and number in (1, 4) else []
    taken += take_until(subscriber, len(sizes))
    assert [len(sample.axes) for sample in taken] == sizes


def test_a_slow_reader_loses_the_oldest_and_counts_them(buses):
    publisher, subscriber = connect(buses, WRENCH, depth=4)
    publisher.publish(wrench(1))
    kept = take_until(subscriber, 1)
    for number in range(2, 1001):
        publisher.publish(wrench(number))
    later = take_until(subscriber, 1000)
    assert subscriber.dropped == 999 - len(later) > 0
    assert list(kept[0].force) == list(V3), "what was taken is the reader's own"


def test_a_waiting_reader_is_woken_by_a_sample_by_a_thread_and_by_its_deadline(buses):
    publisher, subscriber = connect(buses, WRENCH, wakes=True)
    far = clock.now() + 100 * clock.SECOND
    for wake in (lambda: publisher.publish(wrench(1)), buses[1].wake):
        thread = threading.Timer(0.05, wake)
        thread.start()
        buses[1].wait(far)
        thread.join()
        assert clock.now() < far
    assert len(take_until(subscriber, 1)) == 1
    soon = clock.now() + clock.SECOND // 20
    waits = 0
    while clock.now() < soon:
        buses[1].wait(soon)
        waits += 1
    assert waits <= 3, "it sleeps, and does not spin"


def test_what_comes_between_two_waits_ends_the_second(buses):
    publisher, subscriber = connect(buses, WRENCH, wakes=True)
    far = clock.now() + 20 * clock.SECOND
    for number in range(1, 4):
        publisher.publish(wrench(number))
        buses[1].wait(far)
        take_until(subscriber, number)
    for _ in range(3):
        buses[1].wake()
        buses[1].wait(far)
    assert clock.now() < far


def test_a_restarted_publisher_that_outgrows_its_room_keeps_its_order():
    run = RunFolder.claim("transports")
    stream = Stream("joy", Joy, size=64)
    bus = SharedMemoryBus(run)
    subscriber = bus.subscriber(stream)
    stamp = 0
    for _ in range(4):
        publisher = bus.publisher(stream)
        first = stamp + 1
        for size in (1, 1, 40, 40, 2000, 1):
            stamp += 1
            publisher.publish(Joy(stamp=stamp, axes=np.ones(size), buttons=()))
            if stamp == first:
                assert [sample.stamp for sample in subscriber.take()] == [first]
        assert [sample.stamp for sample in subscriber.take()] == list(range(first + 1, stamp + 1))
        del publisher
    bus.close()
    del bus, subscriber
    run.leave()


def test_an_image_is_whole_though_it_is_read_between_its_halves():
    run = RunFolder.claim("transports")
    stream = Stream("image", Image, size=PIXELS.size)
    bus = SharedMemoryBus(run)
    halves = itertools.count(1)
    taken = []
    publisher = bus.publisher(stream)
    subscriber = bus.subscriber(stream, depth=1)

    def read_now_and_then():  # within image 2, and when only the second half of 3 is left
        if next(halves) in (3, 8):
            taken.extend(subscriber.take())

    publisher._notifier = SimpleNamespace(notify=read_now_and_then)
    for number in range(1, 5):
        publisher.publish(Image(stamp=number, image=PIXELS + number))
    assert [image.stamp for image in taken] == [1, 4]
    assert all((image.image == PIXELS + image.stamp).all() for image in taken)
    bus.close()
    del bus, publisher
    subscriber.close()
    run.leave()


def test_a_slow_reader_gets_whole_images_or_none(buses):
    publisher, subscriber = connect(buses, Stream("image", Image, size=45 * 63 * 3), depth=2)
    for number in range(1, 41):
        publisher.publish(Image(stamp=number, image=PIXELS[:45, :63] + number))
    taken = take_until(subscriber, 40)
    assert all((image.image == PIXELS[:45, :63] + image.stamp).all() for image in taken)

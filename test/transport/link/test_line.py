"""A line's two ends, with real DTLS, on a simulated clock and a network that the test holds."""

import heapq
import itertools
import random
from functools import partial

import pytest

from robot_io.ipc.station_key import StationKey
from robot_io.timing.clock import SECOND
from robot_io.transport.link.delivery import PIECE_SIZE, WINDOW, BestEffort, Reliable
from robot_io.transport.link.dtls import Session, context_for
from robot_io.transport.link.line import Line
from robot_io.transport.link.tunnel import ClientTunnel, ServerTunnel

MS = SECOND // 1000
KEY = StationKey.generate()
SIDES = ("client", "server")
OTHER = {"client": "server", "server": "client"}


class Pair:
    """Every datagram takes 2 ms, and up to `jitter` more. `captured` has all that was sent."""

    def __init__(self, delivery=Reliable, loss=0.0, jitter=0):
        self.now = SECOND
        self.loss = loss
        self.jitter = jitter
        self.chance = random.Random(0)
        self._order = itertools.count()
        self._underway = []
        self._delivery = partial(delivery, 1000)
        self.lines = {}
        self.got = {side: [] for side in SIDES}
        self.captured = {side: [] for side in SIDES}
        for side in SIDES:
            self.start(side)

    def start(self, side, key=KEY, purpose=b"test"):
        session = partial(Session, context_for(key), purpose, side == "client")
        kind = ClientTunnel if side == "client" else ServerTunnel
        self.lines[side] = Line(kind(partial(self._transmit, side), session), self._delivery)

    def _transmit(self, side, datagram):
        self.captured[side].append(datagram)
        if self.chance.random() >= self.loss:
            due = self.now + 2 * MS + self.chance.randint(0, self.jitter)
            heapq.heappush(self._underway, (due, next(self._order), OTHER[side], datagram))

    def give(self, side, datagram):
        self.got[side] += self.lines[side].take(datagram, self.now)

    def send(self, side, message):
        return self.lines[side].send(message, self.now)

    def run(self, seconds, until=lambda: False):
        """Returns the milliseconds that it took."""
        for elapsed in range(round(seconds * 1000)):
            if until():
                return elapsed
            self.now += MS
            heard = set()
            while self._underway and self._underway[0][0] <= self.now:
                *_, side, datagram = heapq.heappop(self._underway)
                self.give(side, datagram)
                heard.add(side)
            for side, line in self.lines.items():
                if side in heard or self.now >= line.deadline:
                    line.step(self.now)
        return None

    def is_open(self):
        return all(line.is_open for line in self.lines.values())

    def opened(self):
        assert self.run(10, self.is_open) is not None
        return self


def messages(count, longest):
    chance = random.Random(1)
    sizes = [0, PIECE_SIZE, PIECE_SIZE + 1, *(chance.randrange(longest) for _ in range(count))]
    return [chance.randbytes(size) for size in sizes]


@pytest.mark.parametrize(("loss", "jitter"), [(0, 0), (0.3, 0), (0.1, 3 * MS)])
def test_messages_arrive_whole_once_and_in_order(loss, jitter):
    pair = Pair(loss=loss, jitter=jitter).opened()
    sent = [*messages(50, 5000), bytes(900_000)]
    for message, side in itertools.product(sent, SIDES):
        assert pair.send(side, message)
    pair.run(3)
    assert pair.got == {"client": sent, "server": sent}
    assert max(map(len, pair.captured["client"] + pair.captured["server"])) < 1350


def test_nothing_is_sent_twice_on_a_slow_network_that_loses_nothing():
    pair = Pair().opened()
    pair.send("client", bytes(1000 * PIECE_SIZE))
    pair.run(1)
    assert sum(len(datagram) > PIECE_SIZE for datagram in pair.captured["client"]) == 1000


def test_a_lone_message_is_repaired_long_before_it_would_be_late():
    pair = Pair(loss=0.3).opened()
    for count in range(1, 201):
        pair.send("client", b"stop")
        assert pair.run(0.15, lambda count=count: len(pair.got["server"]) == count) is not None


def test_best_effort_gives_only_whole_messages_and_never_an_older_one():
    pair = Pair(BestEffort, loss=0.2, jitter=2 * MS).opened()
    sent = [number.to_bytes(2, "big") * (1 + number % 2 * 1500) for number in range(500)]
    for message in sent:
        pair.send("client", message)
        pair.run(0.001)
    got = pair.got["server"]
    assert set(got) < set(sent) and got == sorted(set(got))
    assert {len(message) for message in got} == {2, 3002}


def test_a_partition_loses_nothing_until_the_queue_is_full_and_then_the_oldest():
    pair = Pair().opened()
    pair.loss = 1
    sent = [str(number).encode() for number in range(WINDOW + 1005)]
    assert [pair.send("server", message) for message in sent].count(False) == 5
    pair.run(12)
    pair.loss = 0
    assert pair.run(0.02, lambda: pair.got["client"]) is not None
    pair.run(1)
    assert pair.got["client"] == sent[:WINDOW] + sent[WINDOW + 5 :]


@pytest.mark.parametrize("loss", [0, 0.3])
@pytest.mark.parametrize("side", SIDES)
def test_a_restarted_end_joins_and_gets_nothing_of_its_predecessors(side, loss):
    pair = Pair(loss=loss).opened()
    pair.send(OTHER[side], b"first")
    pair.run(1)
    pair.send(OTHER[side], b"stale")
    pair.start(side)
    pair.opened().send(OTHER[side], b"fresh")
    pair.run(1)
    assert pair.got[side] == [b"first", b"fresh"]


@pytest.mark.parametrize("change", [{"key": StationKey.generate()}, {"purpose": b"other"}])
@pytest.mark.parametrize("side", SIDES)
def test_an_end_with_another_key_or_purpose_is_refused_until_the_right_one_comes(side, change):
    pair = Pair()
    pair.start(side, **change)
    pair.run(5)
    for end, line in pair.lines.items():
        assert line.tunnel.refused and not line.is_open and not pair.send(end, b"secret")
    pair.start(side)
    assert not pair.opened().lines[OTHER[side]].tunnel.refused


def test_a_server_refuses_a_client_that_trusts_it_but_has_another_key_or_none():
    from OpenSSL import SSL

    trusting = context_for(StationKey.generate())
    keyless = SSL.Context(SSL.DTLS_METHOD)
    keyless.set_options(SSL.OP_NO_QUERY_MTU)
    for context in (trusting, keyless):
        context.set_verify(SSL.VERIFY_NONE)
        pair = Pair()
        session = partial(Session, context, b"test", True)
        tunnel = ClientTunnel(partial(pair._transmit, "client"), session)
        pair.lines["client"] = Line(tunnel, partial(Reliable, 1))
        pair.run(1)
        assert pair.lines["server"].tunnel.refused
        assert not any(line.is_open for line in pair.lines.values())


@pytest.mark.parametrize("delivery", [Reliable, BestEffort])
@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("side", SIDES)
def test_what_was_captured_is_unreadable_and_does_nothing_when_replayed(side, restarted, delivery):
    pair = Pair(delivery).opened()
    for end in SIDES:
        pair.send(end, b"enable the robot")
    pair.run(1)
    captured = [*pair.captured["client"], *pair.captured["server"]]
    assert not any(b"enable" in datagram for datagram in captured)
    if restarted:
        pair.start(side)
        pair.loss = 1
        pair.run(0.01)
    for datagram in captured:
        pair.give(side, datagram)
    assert pair.got[side] == [b"enable the robot"]
    assert pair.lines[side].is_open != restarted


def test_damaged_datagrams_deliver_nothing_and_end_no_session():
    pair = Pair(BestEffort).opened()
    chance = random.Random(2)
    for number in range(3000):
        side = SIDES[number % 2]
        pair.loss = 1
        pair.send(OTHER[side], b"genuine")
        genuine = pair.captured[OTHER[side]][-1]
        source = genuine if number % 3 else chance.choice(pair.captured[OTHER[side]][:4])
        damaged = bytearray(source[: chance.choice([None, chance.randrange(1, len(source))])])
        damaged[chance.randrange(len(damaged))] ^= chance.randrange(1, 256)
        pair.give(side, bytes(damaged))
        assert pair.got[side] == []
        pair.give(side, genuine)
        assert pair.got[side].pop() == b"genuine"

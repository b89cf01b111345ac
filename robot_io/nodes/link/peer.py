"""Another host, as this one's link knows it."""

from collections import Counter, OrderedDict, deque

from robot_io.nodes.base.plan import Plan
from robot_io.safety.peers import PEER_TIMEOUT
from robot_io.timing.clock import SECOND
from robot_io.timing.peer_clock import PeerClock
from robot_io.transport.link.packets import Event, Packet, Ping

LONGEST_DELAY = SECOND // 4
"""What could move the robot is dropped if it took longer than this to cross."""
CLOCK_WARNING = SECOND // 1000
_MILLISECOND = SECOND / 1000


class Events:
    """Converts each event's time once, and gives it back unchanged to where it came from.

    Else a small change of the offset would make an old enable look like a new one.
    """

    def __init__(self, session: int) -> None:
        self._session = session
        self._local: OrderedDict[tuple[int, int], int] = OrderedDict()
        self._origins: dict[int, tuple[int, int]] = {}

    def leaving(self, time: int) -> Event | None:
        return Event(*self._origins.get(time, (self._session, time)), time) if time else None

    def arriving(self, event: Event, clock: PeerClock, now: int) -> int:
        if event.session == self._session:
            return event.there
        origin = event.session, event.there
        if origin not in self._local:
            # Positive, since it may be from before this computer started, and zero means never.
            time = max(min(clock.to_local(event.time), now), 1)
            self._local[origin] = time
            self._origins[time] = origin
            if len(self._local) > 1024:
                self._origins.pop(self._local.popitem(last=False)[1], None)
        self._local.move_to_end(origin)
        return self._local[origin]


class Peer:
    """What is known of another host from its pings: its clock, its launch, and whether it is up."""

    def __init__(self, name: str, plan: Plan, session: int) -> None:
        self.name = name
        self._plan = plan
        self._session = session
        self.address = plan.station.hosts.computers[name].address
        self.clock = PeerClock()
        self.ping: Ping | None = None
        self.mismatch = ""
        self.refused = False
        """Whether something at its address has failed a handshake."""
        self.counts: Counter[str] = Counter()
        self._received_at = 0
        self._former: deque[int] = deque(maxlen=16)
        self._shown: dict[str, int] = {}

    @property
    def echo(self) -> tuple[int, int, int] | None:
        return (self.ping.session, self.ping.sent, self._received_at) if self.ping else None

    def receive_ping(self, ping: Ping, arrival: int) -> None:
        last = self.ping
        if last and last.session != ping.session:
            if ping.session in self._former:
                return
            self._former.append(last.session)
            self.clock = PeerClock()  # it may have been rebooted
        elif last and ping.sent <= last.sent:
            return
        self.ping = ping
        self._received_at = arrival
        self.mismatch = _mismatch(self.name, self._plan.terms, ping.terms)
        session, asked, received = ping.echo or (0, 0, 0)
        if session == self._session and arrival - asked < SECOND:
            self.clock.note(asked, received, ping.sent, arrival)

    def is_alive(self, now: int) -> bool:
        return self.ping is not None and now - self._received_at <= PEER_TIMEOUT

    def is_up(self, now: int) -> bool:
        return self.is_alive(now) and self.clock.known and not self.mismatch

    def delay_of(self, packet: Packet, now: int) -> int | None:
        """None if it is not to be believed at all."""
        if self.mismatch or not (self.clock.known and self.ping):
            return None
        if packet.session != self.ping.session:
            return None
        return abs(now - self.clock.to_local(packet.sent)) + self.clock.uncertainty

    def absence(self, now: int) -> str:
        if self.is_up(now):
            return ""
        if self.is_alive(now) and self.mismatch:
            return self.mismatch
        if self.is_alive(now) and self.clock.trips:
            return f"Waiting for the host {self.name}, whose clock is being measured."
        if self.refused and not self.is_alive(now):
            return (
                f"The host {self.name}, at {self.address}, has not proved that it has this "
                f"station's key. Give every host a copy of one file; here it is {self._plan.key}."
            )
        if self.ping is None or self.is_alive(now):
            needs = "It needs the same `hosts`, and open UDP ports."
            return f"Waiting for the host {self.name}, at {self.address}. {needs}"
        if self.ping.leaving:
            return f"The host {self.name} has shut down."
        return f"The host {self.name}, at {self.address}, is not being heard."

    def clock_warnings(self, now: int) -> list[str]:
        if not self.is_up(now):
            return []
        pair = f"{self._plan.host} and {self.name}"
        warnings = []
        if uncertainty := self._rounded_for_warning("uncertainty", self.clock.uncertainty):
            warnings.append(
                f"Times that cross between {pair} may be off by about {uncertainty} ms, "
                "since the network is slow or busy."
            )
        # Only what the uncertainty can't explain is surely the wall clocks' fault.
        if apart := self._rounded_for_warning(
            "apart", abs(self._wall_offset), self.clock.uncertainty
        ):
            warnings.append(
                f"The wall clocks of {pair} are about {apart} ms apart. robot_io corrects for "
                "that, and other ROS nodes do not. Synchronise them, then launch again."
            )
        return warnings

    def report(self, now: int) -> dict[str, object]:
        report: dict[str, object] = {"address": self.address, "connected": self.is_up(now)}
        if self.is_up(now):
            report |= {
                "clock_offset_ms": round(self._wall_offset / _MILLISECOND, 3),
                "clock_uncertainty_ms": round(self.clock.uncertainty / _MILLISECOND, 3),
                "clock_drift_ppm": round(self.clock.drift * 1e6, 1),
            }
        return report | {key: self.counts[key] for key in _COUNTS}

    @property
    def _wall_offset(self) -> int:
        """Its ROS time, less ours."""
        theirs = self.ping.time_offset if self.ping else 0
        return self.clock.offset + theirs - self._plan.time_offset

    def _rounded_for_warning(self, key: str, value: int, uncertainty: int = 0) -> str:
        """A warning that changed with every measurement would be printed again each time."""
        shown = self._shown.get(key, 0)
        if not 0.7 * shown < value < 2 * shown:
            shown = value if value - uncertainty > CLOCK_WARNING else 0
            self._shown[key] = shown
        return f"{shown / _MILLISECOND:.1f}" if shown else ""


_COUNTS = ("bytes_sent", "bytes_received", "dropped_late", "dropped_malformed", "dropped_pictures")


def _mismatch(host: str, ours: dict[str, str], theirs: dict[str, str]) -> str:
    for key in dict.fromkeys([*ours, *theirs]):
        if (own := ours.get(key, "")) != (other := theirs.get(key, "")):
            advice = "Give every host the same files and arguments."
            if key == "stage":
                advice = "Each host goes by its own releases.jsonl: copy that, or give `stage:=`."
            return (
                f"The host {host} runs another launch: its {key[:40]} is {other[:80] or 'none'}, "
                f"and here it is {own or 'none'}. {advice}"
            )
    return ""

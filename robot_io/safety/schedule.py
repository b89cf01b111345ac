"""A device's accepted commands in time: what is due, what has gone stale, and who owns it."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import Command, ToolCommand, Trajectory
from robot_io.hal.device import Device
from robot_io.safety.admission import Drop, Target, admit, timeout_for
from robot_io.safety.glide import Glide
from robot_io.safety.ownership import Ownership
from robot_io.safety.reach import Reach, ToolSolver
from robot_io.safety.trajectory import JointMotion, Path
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import NEVER, SECOND

HORIZON = 5 * SECOND
MOST_WAITING = 512

Entry = Target | Path | Reach


class Schedule:
    """One is made at each enable and thrown away at each stop, which voids all that it holds."""

    def __init__(
        self, device: Device, rules: Rules, enabled_at: int, solver: ToolSolver | None = None
    ) -> None:
        self._device = device
        self._rules = rules
        self._enabled_at = enabled_at
        self._period = round(SECOND / device.rate)
        self.ownership = Ownership()
        self.takeover = ""
        """The latest take-over, in words."""
        self.target: Target | None = None
        self._path: Path | Reach | None = None
        self._last_path: Path | None = None
        """The trajectory that was begun last, even if it has ended."""
        self._waiting: deque[Entry] = deque()
        self._solver = solver
        self._handed_back = False
        self._glide: Glide | None = None

    def submit(self, command: Command, now: int) -> None:
        """Raises Drop if the command is refused."""
        self.ownership.check(command.source, command.takeover)
        entry = self._entry_for(command, now)
        if entry:
            self._check_time(entry, now)
        displaced = self.ownership.claim(command.source)
        if displaced:
            self.takeover = f"{command.source} took {self._device.name} over from {displaced}."
            self._forget()
        if entry is None:
            self._forget()
            self.ownership.release()
            if command.takeover and not displaced:
                self.ownership.hand_back()
                self.takeover = ""
                self._handed_back = True
            return
        replaces_from = entry.stamp
        if isinstance(entry, Reach) or (isinstance(entry, Path) and entry.can_stream):
            replaces_from += 1  # steps of one instant add up
        while self._waiting and self._waiting[-1].stamp >= replaces_from:
            self._waiting.pop()  # a newer plan replaces the old one from its start on
        if len(self._waiting) >= MOST_WAITING:
            raise Drop("overflow", f"{MOST_WAITING} commands are already waiting for their time")
        self._waiting.append(entry)

    @property
    def next_due(self) -> int:
        return self._waiting[0].stamp if self._waiting else NEVER

    @property
    def goal(self) -> Vector | None:
        """The position last asked for, due or not."""
        newest = self._waiting[-1] if self._waiting else self.target
        return newest.position if isinstance(newest, Target) else None

    @property
    def on_path(self) -> bool:
        return self._path is not None

    def advance(self, now: int, tick: int, start: Callable[[], tuple[Vector, Vector]]) -> None:
        """Updates `target`. A path is sampled at `tick`, which has no jitter.

        `start` gives the position and the velocity that the device was last sent.
        """
        while self._waiting and self._waiting[0].stamp <= now:
            entry = self._waiting.popleft()
            previous = self._last_path
            self._last_path = None
            if isinstance(entry, Path):
                begins = tick
                if previous and previous.can_stream and entry.can_stream:
                    begins -= self._period  # it came during that tick, which a stream can't spare
                entry.begin(self._start_of_path(JointMotion(*start()), begins), begins, previous)
                self._path = entry
                self._last_path = entry
            elif isinstance(entry, Reach):
                start()
                entry.begin(afresh=not isinstance(self._path, Reach))
                self._path = entry
            else:
                self._path = None
                self.target = entry
        if self._path:
            self.target = self._path.sample(tick)

    def ease(self, target: Target, sent: list[float], now: int) -> Target:
        """The first stream after a hand-back is joined gently, however far away it begins."""
        handed_back = self._handed_back
        self._handed_back = False
        if target.position is None or target.timeout is None:
            return target
        if handed_back:
            self._glide = Glide(np.array(sent), target.position, self._device.limits.velocity, now)
        if self._glide is None or now >= self._glide.end:
            return target
        return replace(target, position=self._glide.apply(target.position, now))

    def silence(self, now: int) -> int:
        """How long the stream has been silent, once that is too long; else zero."""
        target = self.target
        if target is None or target.timeout is None or now - target.stamp <= target.timeout:
            return 0
        return now - target.stamp

    def finish_goal(self) -> None:
        """Called once the device has come to rest. A stream or a path goes on."""
        target = self.target
        if target is None or target.timeout is not None or target.dense:
            return
        if isinstance(self._path, Path) and not self._path.has_ended(target.stamp):
            return
        self.target = None
        self._path = None
        if not self._waiting:
            self.ownership.release()

    def _entry_for(self, command: Command, now: int) -> Entry | None:
        """None for a command that gives the device up."""
        if isinstance(command, Trajectory):
            return Path(command, self._device, now) if command.points else None
        if command.release:
            return None
        if isinstance(command, ToolCommand):
            return Reach(command, self._solver, self._rules, now)
        return admit(command, self._device, self._rules, now)

    def _start_of_path(self, sent: JointMotion, tick: int) -> JointMotion:
        """A trajectory that replaces another starts where that one has got to.

        The filters always lag a little, so frequent trajectories that each started from what was
        sent would never get going. What a filter has held back beyond that lag is dropped.
        """
        if not isinstance(self._path, Path):
            return sent
        wanted = self._path.motion_at(tick)
        lag = self._usual_lag(np.abs(sent.velocity))
        position = wanted.position.clip(sent.position - lag, sent.position + lag)
        velocity = np.where(position == wanted.position, wanted.velocity, sent.velocity)
        return JointMotion(position, velocity)

    def _usual_lag(self, speed: Vector) -> Vector:
        """Two ticks at full speed, the low-pass filter's lag, and the braking distance."""
        limits = self._device.limits
        lag = 2 * np.array(limits.velocity) / self._device.rate
        lag += speed / (math.tau * self._rules.low_pass)
        if self._rules.smooth:
            acceleration = np.array(limits.acceleration)
            lag += speed * (speed / acceleration + acceleration / limits.jerk) / 2
        return lag

    def _forget(self) -> None:
        self.target = None
        self._path = None
        self._last_path = None
        self._glide = None
        self._handed_back = False
        self._waiting.clear()

    def _check_time(self, entry: Entry, now: int) -> None:
        ahead = (entry.stamp - now) / SECOND
        timeout = timeout_for(0, self._rules)
        if not isinstance(entry, Path) and entry.timeout:
            timeout = entry.timeout
        if entry.stamp > now + HORIZON:
            raise Drop("early", f"its stamp is {ahead:.3f} s ahead; zero means now")
        if entry.stamp < now - timeout:
            raise Drop("late", f"its stamp is {-ahead:.3f} s old; zero means now")
        if entry.stamp < self._enabled_at:
            raise Drop("before_enable", "its stamp is from before the last enable")
        current = self.target
        if (
            current
            and current.timeout
            and entry.source == current.source
            and entry.stamp < current.stamp
        ):
            raise Drop("late", "a newer command is already in force")

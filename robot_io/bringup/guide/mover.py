"""Moves one joint of a running station at a time, and watches all of them meanwhile."""

from dataclasses import dataclass, field

import numpy as np

from robot_io.api import Robot
from robot_io.bringup.guide.gentle import MOVE, Trial
from robot_io.bringup.guide.robot_model import DEGREE
from robot_io.errors import StationError
from robot_io.hal.commands import JointCommand
from robot_io.runtime.sessions import Session
from robot_io.sim2real.logs.delay import Signal
from robot_io.timing import clock
from robot_io.transport import streams

_POLL = 0.005
_STATUS_PERIOD = clock.SECOND // 10
_STILL = 0.4 * DEGREE
_STILL_TIME = clock.SECOND // 5
_MOVE_TIMEOUT = 15 * clock.SECOND
_POWER_UP = 3 * clock.SECOND
"""A real controller can take this long to take over, and does not say when it has."""
_MAX_STEERING = clock.SECOND
_WRONG_WAY = 3 * DEGREE
_TOO_FAR = 2 * MOVE + 2 * DEGREE


class Runaway(StationError):
    """A joint is not where it may be."""


@dataclass
class Track:
    """One joint since the station started. Times are nanoseconds."""

    trial: Trial
    measured: list[tuple[int, float]] = field(default_factory=list)
    sent: list[tuple[int, float]] = field(default_factory=list)
    origin: float = 0.0
    ahead: float = 0.0
    behind: float = 0.0
    """How far from `origin` it may be, along its trial's way and against that."""
    held_goal: float | None = None
    """While it should stand still. The collision filter may steer it, and that is no runaway."""

    @property
    def position(self) -> float:
        return self.measured[-1][1]

    @property
    def goal(self) -> float:
        return self.sent[-1][1]

    @property
    def moved(self) -> float:
        return self.trial.way * (self.position - self.origin)

    def fence(self, ahead: float, behind: float) -> None:
        """Sets how far it may move from where it is now."""
        self.origin = self.position
        self.ahead = ahead
        self.behind = behind
        self.held_goal = None

    def hold_still(self) -> None:
        """Its load, and so its sag, can change when another joint lifts the arm off its rest."""
        leeway = max(self.trial.max_sag, _WRONG_WAY * self.trial.joint.scale)
        self.fence(leeway, leeway)
        self.held_goal = self.goal

    def let_move(self) -> None:
        scale = self.trial.joint.scale
        self.fence(_TOO_FAR * scale, _WRONG_WAY * scale)

    def still_since(self, series: list[tuple[int, float]], earliest: int) -> int:
        """Since when it has been near its last value."""
        since = series[-1][0]
        for stamp, value in reversed(series):
            if stamp < earliest or abs(value - series[-1][1]) > _STILL * self.trial.joint.scale:
                break
            since = stamp
        return max(since, earliest)

    def signals(self, since: int) -> tuple[Signal, Signal]:
        """What was sent and what was measured, in seconds from `since`."""
        return _signal(self.sent, since), _signal(self.measured, since)


def _signal(series: list[tuple[int, float]], since: int) -> Signal:
    recent = [(stamp - since, value) for stamp, value in series if stamp >= since]
    times, values = np.array(recent).reshape(-1, 2).T
    return Signal(times / clock.SECOND, values)


class Mover:
    """Moves joints through the station's safety layer, whose limits are the trials'."""

    def __init__(self, robot: Robot, session: Session, trials: dict[str, list[Trial]]) -> None:
        self.robot = robot
        self.operator = session.operator
        self.now = session.operator.now
        self.tracks = {name: [Track(trial) for trial in own] for name, own in trials.items()}
        self.commands: dict[str, list[JointCommand]] = {name: [] for name in trials}
        """All that the safety layer has given each driver."""
        devices = [robot.devices[name] for name in trials]
        self._states = {d.name: session.bus.subscriber(streams.measured_by(d)[0]) for d in devices}
        self._sent = {d.name: session.bus.subscriber(streams.sent(d)) for d in devices}
        self._power_up = _POWER_UP if session.plan.station.on_hardware else 0
        self._is_fenced = False
        self._status_due = 0

    @property
    def all_tracks(self) -> list[Track]:
        return [track for tracks in self.tracks.values() for track in tracks]

    def refresh(self) -> None:
        """Waits for a new sample of each joint."""
        began = self.now()
        while not all(t.measured and t.measured[-1][0] > began for t in self.all_tracks):
            self._time_out(began)
            self.watch(must_be_active=False)

    def enable(self) -> None:
        """Returns when each joint has taken its own weight."""
        self._is_fenced = False
        self.refresh()
        for track in self.all_tracks:
            leeway = track.trial.max_sag + _WRONG_WAY * track.trial.joint.scale
            track.fence(leeway, leeway)
        self._is_fenced = True
        began = self.now()
        self.robot.enable()
        while self.now() - began < self._power_up:
            self.watch()
        while not all(self._has_settled(track, began) for track in self.all_tracks):
            self._time_out(began)
            self.watch()
        for track in self.all_tracks:
            track.hold_still()

    def command(self, track: Track, goal: float, period: float = 0.0) -> int:
        """Returns the time at which it was sent."""
        name = track.trial.limb.device.name
        self._require_active()  # a refusal would not say why
        sent = self.now()
        self.robot.command(name, position={track.trial.joint.name: goal}, period=period)
        return sent

    def go(self, track: Track, goal: float) -> None:
        """Moves a joint, and returns when it is still. It gets its allowed lag to start moving."""
        began = self.now()
        before = track.position
        due = began + clock.nanoseconds(abs(goal - track.goal) / track.trial.speed) + _MAX_STEERING
        self.command(track, goal)
        start_timeout = clock.nanoseconds(track.trial.max_lag) + _STILL_TIME
        while True:
            self.watch()
            if self.now() > due:  # near contact, the collision filter may never be done with it
                self.robot.release(track.trial.limb.device.name)
                due = clock.NEVER
            has_moved = abs(track.position - before) > 2 * _STILL * track.trial.joint.scale
            waited = self.now() - track.still_since(track.sent, began)
            if self._has_settled(track, began) and (has_moved or waited > start_timeout):
                return
            self._time_out(began)

    def lift_fences(self) -> None:
        """For a stop in which a device lets go."""
        self._is_fenced = False

    def watch(self, must_be_active: bool = True) -> None:
        """Sleeps briefly and takes new samples. Raises Runaway, or why the station stopped."""
        self.robot.sleep(_POLL)
        for name, tracks in self.tracks.items():
            for state in self._states[name].receive():
                for track in tracks:
                    track.measured.append((state.stamp, state.position[track.trial.joint.index]))
            for command in self._sent[name].receive():
                self.commands[name].append(command)
                if command.position is not None:
                    for track in tracks:
                        track.sent.append(
                            (command.stamp, command.position[track.trial.joint.index])
                        )
        if self._is_fenced:
            for track in self.all_tracks:
                _check_fence(track)
        if must_be_active and self.now() > self._status_due:
            self._status_due = self.now() + _STATUS_PERIOD
            self._require_active()

    def _require_active(self) -> None:
        status = self.robot.status()
        if status["state"] != "active":
            raise StationError(f"The station stopped: {status['reason']}")

    def _has_settled(self, track: Track, since: int) -> bool:
        return all(
            series and series[-1][0] - track.still_since(series, since) > _STILL_TIME
            for series in (track.sent, track.measured)
        )

    def _time_out(self, began: int) -> None:
        if self.now() - began > _MOVE_TIMEOUT:
            raise StationError(
                "The robot does not come to rest. If it trembles, lower its gains, and check that "
                "its base is fixed down"
            )


def _check_fence(track: Track) -> None:
    if -track.behind <= track.moved <= track.ahead:
        return
    if track.held_goal is not None:
        steered = track.trial.way * (track.goal - track.held_goal)
        if min(steered, 0) - track.behind <= track.moved <= max(steered, 0) + track.ahead:
            return
    joint = track.trial.joint
    distance = joint.show(abs(track.moved), 1)
    if track.ahead == track.behind:
        what = f"moved by {distance} while it should have stood still"
    else:
        what = f"went too far, {distance}" if track.moved > 0 else f"went {distance} the wrong way"
    raise Runaway(
        f"{joint.name} {what}, so the robot was stopped. Unless it was pushed, or carries more "
        "than the model says, its motor does not count as it reads. Switch the robot off and on, "
        "and check the joint's calibration and ID"
    )

"""How long the e-stop and the watchdog take to end a move, and whether a stop button works."""

from robot_io.bringup.guide.bench import AGAIN, Bench
from robot_io.bringup.guide.gentle import MOVE
from robot_io.bringup.guide.mover import Mover, Track
from robot_io.bringup.guide.steps import Step
from robot_io.errors import StationError
from robot_io.safety.admission import timeout_for
from robot_io.timing import clock

_MAX_REACTION = 0.1  # seconds, besides two of the device's periods
_MAX_BRAKING = 0.3  # besides its lag
_STREAM_PERIOD = 0.02
_UNDER_WAY = 0.25  # of the move
_TIMEOUT = 5 * clock.SECOND


def check_estop(bench: Bench, mover: Mover, track: Track, step: Step) -> None:
    start = track.goal
    track.let_move()
    mover.command(track, _far_end(track))
    began = mover.now()
    while abs(track.goal - start) < _UNDER_WAY * MOVE * track.trial.joint.scale:
        if mover.now() - began > _TIMEOUT:
            raise StationError(f"{track.trial.joint.name} did not set off. {AGAIN}")
        mover.watch()
    asked = mover.now()
    mover.robot.estop("robot-io bringup is timing the e-stop.")
    _time_stop(bench, mover, track, asked, 0.0, step)
    _require(mover, "estopped", "estop")
    mover.robot.reset()
    _return(mover, track, start)


def check_watchdog(bench: Bench, mover: Mover, track: Track, step: Step) -> None:
    """One command of a stream is sent, and then no more, as if its program had died."""
    rules = bench.station.rules[track.trial.limb.device.name]
    timeout = timeout_for(_STREAM_PERIOD, rules) / clock.SECOND
    start = track.goal
    track.let_move()
    asked = mover.command(track, _far_end(track), _STREAM_PERIOD)
    _time_stop(bench, mover, track, asked, timeout, step)
    _require(mover, "fallback", "stale_command")
    _return(mover, track, start)


def check_stop_button(bench: Bench, mover: Mover, step: Step) -> None:
    bench.owner.dialogue.wait("Press the stop button, and keep it pressed.")
    status = mover.robot.status()
    if (status["state"], status["cause"]) != ("estopped", "estop"):
        step.problems.append(
            "The stop button did not stop the station. It must open its switch when pressed, and "
            f"be on {bench.station.stop_button}. {AGAIN}"
        )
        return
    bench.owner.dialogue.wait("Release the stop button.")
    mover.robot.reset()


def _far_end(track: Track) -> float:
    low, high = track.trial.window
    goal = track.goal + track.trial.way * MOVE * track.trial.joint.scale
    return min(max(goal, low), high)


def _time_stop(
    bench: Bench, mover: Mover, track: Track, asked: int, timeout: float, step: Step
) -> None:
    trial = track.trial
    device = trial.limb.device
    holds = all(bench.station.rules[name].fallback not in ("damp", "limp") for name in mover.tracks)
    if not holds:
        mover.lift_fences()
    max_reaction = timeout + _MAX_REACTION + 2 / device.rate
    max_rest = max_reaction + _MAX_BRAKING + trial.max_lag
    while mover.now() - asked < clock.nanoseconds(max_rest + _MAX_BRAKING):
        mover.watch(must_be_active=False)
    # The safety layer's own setpoints and stops have no source.
    commands = mover.commands[device.name]
    last_obeyed = max((command.stamp for command in commands if command.source), default=0)
    braking = next((command for command in commands if command.stamp > last_obeyed), None)
    if braking is None:
        raise StationError(f"{device.name} went on obeying its command. Use the robot's own stop")
    reaction = max(braking.stamp - asked, 0) / clock.SECOND
    rest = (track.still_since(track.measured, asked) - asked) / clock.SECOND
    step.measured.append(
        {
            "joint": trial.joint.name,
            "until it is told to stop (ms)": round(1000 * reaction),
            "at most (ms)": round(1000 * max_reaction),
            "until it is still (ms)": round(1000 * rest) if holds else None,
        }
    )
    if reaction > max_reaction:
        step.problems.append(
            f"{device.name} was told to stop only after {1000 * reaction:.0f} ms, and "
            f"{1000 * max_reaction:.0f} is the most. Close other programs, and see `robot-io "
            f"doctor` for real-time priority. {AGAIN}"
        )
    if holds and rest > max_rest:
        step.problems.append(
            f"{trial.joint.name} still moved {1000 * rest:.0f} ms on, and {1000 * max_rest:.0f} "
            f"is the most. Check its controller for a queue or a filter on its goals. {AGAIN}"
        )


def _require(mover: Mover, state: str, cause: str) -> None:
    status = mover.robot.status()
    if (status["state"], status["cause"]) != (state, cause):
        raise StationError(
            f"The station should be {state}, but is {status['state']}: {status['reason']}"
        )


def _return(mover: Mover, track: Track, start: float) -> None:
    mover.enable()
    reach = track.trial.window[1] - track.trial.window[0] + abs(track.position - start)
    track.fence(reach, reach)
    mover.go(track, start)
    track.hold_still()

"""Whether each powered joint goes where it is sent, and how late and how short."""

from dataclasses import dataclass

import numpy as np

from robot_io.bringup.guide.bench import AGAIN, Bench
from robot_io.bringup.guide.drawing import draw
from robot_io.bringup.guide.gentle import MOVE, Trial
from robot_io.bringup.guide.mover import Mover, Track
from robot_io.bringup.guide.reader import host_of
from robot_io.bringup.guide.robot_model import DEGREE
from robot_io.bringup.guide.steps import Step
from robot_io.bringup.guide.wording import Wording
from robot_io.errors import StationError
from robot_io.hal import Device
from robot_io.reports import pages
from robot_io.sim2real.logs.delay import FEWEST_SAMPLES, Delay, Signal, combine, delay_between
from robot_io.timing import clock

_MIN_MOVE = 2 * DEGREE
_FURTHER = 3 * DEGREE
_SAMPLES = 2 * FEWEST_SAMPLES
_MAX_LAG = 0.9  # that a station can hold


@dataclass
class Trip:
    """One joint's move out and back. Sag is its distance from its goal at the far end."""

    trial: Trial
    sent: Signal
    measured: Signal
    sag: float


def check_motion(
    bench: Bench, mover: Mover, device: Device, by_eye: bool, step: Step
) -> list[Trip]:
    """With `by_eye`, the owner says whether each joint went the model's way."""
    trips = []
    for track in mover.tracks[device.name]:
        trial = track.trial
        joint = trial.joint
        pose = {other.trial.joint.name: other.position for other in mover.all_tracks}
        words = Wording(bench.robot, trial.limb)
        _, seen = words.move(joint, trial.way, pose, MOVE * joint.scale)
        request = f"{device.name}: {words.name(joint)} will move a little, so that {seen}."
        if by_eye:
            bench.owner.dialogue.wait(f"{request} Watch it.")
        else:
            bench.owner.dialogue.tell(request)
        mover.refresh()
        bench.owner.watch(device)
        began = mover.now()
        start = track.goal
        track.let_move()
        _go_out(mover, track)
        moved = track.moved
        sent = trial.way * (track.goal - start)
        sag = abs(track.goal - track.position)
        step.measured.append(
            {"joint": joint.name, "sent": joint.show(sent, 1), "moved": joint.show(moved, 1)}
        )
        if moved < _MIN_MOVE * joint.scale:
            step.problems.append(_why_still(device, trial, sent, moved))
        elif by_eye:
            further = {**pose, joint.name: pose[joint.name] + 4 * trial.way * MOVE * joint.scale}
            drawing = draw(bench.robot, trial.limb, further, joint, pose)
            question = f"Did you see that {seen}? The drawing shows the move larger."
            if not bench.owner.saw_move(joint, trial.way, question, drawing):
                raise StationError(
                    f"{joint.name} is reversed, or is another joint: it did not move so that "
                    f"{seen}. Check the station's model, its `joints` and any `closed_at`. {AGAIN}"
                )
        mover.go(track, start)
        while mover.now() - began < clock.nanoseconds(_SAMPLES / device.sample_rate):
            mover.watch()
        track.hold_still()
        if moved >= _MIN_MOVE * joint.scale:
            trips.append(Trip(trial, *track.signals(began), sag))
    return trips


def _go_out(mover: Mover, track: Track) -> None:
    """A soft servo that rests on something must first take up its load, so it is sent further."""
    trial = track.trial
    scale = trial.joint.scale
    low, high = trial.window
    goal = track.goal + trial.way * MOVE * scale
    while True:
        mover.go(track, min(max(goal, low), high))
        if track.moved >= _MIN_MOVE * scale or not low < goal < high:
            return
        goal += trial.way * _FURTHER * scale


def _why_still(device: Device, trial: Trial, sent: float, moved: float) -> str:
    joint = trial.joint
    if sent < (MOVE - DEGREE) * joint.scale:
        return (
            f"The safety layer let {joint.name} go only {joint.show(sent, 1)}: by the model, it is "
            f"at a limit or about to touch something. Put {device.name} where it has room. {AGAIN}"
        )
    return (
        f"{joint.name} was sent {joint.show(sent, 1)}, and moved {joint.show(moved, 1)}. It is "
        f"blocked, or too weak for its load: check for a snagged cable, and the supply. {AGAIN}"
    )


def check_lag_and_sag(bench: Bench, device: Device, trips: list[Trip], step: Step) -> None:
    lags = []
    plots = []
    for trip in trips:
        trial = trip.trial
        joint = trial.joint
        lag = _lag_of(trip)
        lags.append(lag)
        step.measured.append(
            {
                "joint": joint.name,
                "lag (ms)": None if lag.delay is None else round(1000 * lag.delay),
                "most lag (ms)": round(1000 * trial.max_lag),
                "sag": joint.show(trip.sag, 1),
                "most sag": joint.show(trial.max_sag, 1),
            }
        )
        if lag.delay is None:
            step.problems.append(
                f"{joint.name} does not follow its goal at any one lag: {lag.reason}. Check it for "
                f"play, and for what rubs. {AGAIN}"
            )
        elif lag.delay > trial.max_lag:
            step.problems.append(
                f"{joint.name} follows {1000 * lag.delay:.0f} ms late, and should take at most "
                f"{1000 * trial.max_lag:.0f}. Check it for what rubs, and for a low gain or speed "
                f"in its own settings. If that is its nature, give it `actuation_latency`. {AGAIN}"
            )
        if trip.sag > trial.max_sag:
            step.problems.append(
                f"{joint.name} stays {joint.show(trip.sag, 1)} from its goal, and should stay at "
                f"most {joint.show(trial.max_sag, 1)}. It carries more than the model says, or "
                f"has a low gain or a weak supply. {AGAIN}"
            )
        unit, factor = ("mm", 1000) if joint.model.slides else ("°", 1 / DEGREE)
        times = trip.measured.times
        lines = {"sent": factor * trip.sent.at(times), "measured": factor * trip.measured.values}
        plots.append(pages.plot(joint.name, unit, times, lines))
    bench.journal.figures[step.name] = [pages.grid(plots)]
    overall = combine(lags).delay
    if overall is None or step.problems:
        return
    step.notes.append(f"From command to motion, at this low speed: {1000 * overall:.0f} ms.")
    # A soft servo's lag is in `sim` too. Policies have learnt it, and must not be sent early.
    if device.kind == "arm" and not (device.actuation_latency or trips[0].trial.is_soft):
        value = round(min(max(overall, 0.0), _MAX_LAG), 3)
        key = ["devices", device.name, "actuation_latency"]
        why = f"{device.name}'s joints followed their goals this much later."
        host = next(plan for plan in bench.station.connections if device.name in plan.devices)
        bench.folder.set(key, value, why, [host_of(host)], is_correction=False)


def _lag_of(trip: Trip) -> Delay:
    """The goal stood still before the trip."""
    longest = 2 * trip.trial.max_lag
    times = np.concatenate([[-2 * longest], trip.sent.times])
    values = np.concatenate([trip.sent.values[:1], trip.sent.values])
    return delay_between(Signal(times, values), trip.measured, longest)

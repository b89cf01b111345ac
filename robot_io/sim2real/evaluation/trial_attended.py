"""Trials in real time, which an operator sets up and judges."""

import contextlib
import shutil
from collections.abc import Callable, Generator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from robot_io.api import Robot
from robot_io.errors import StationError
from robot_io.hal.imperfections import START, draw
from robot_io.runtime.launcher import say
from robot_io.runtime.sessions import Supervised
from robot_io.safety.state import STOPPED
from robot_io.sim2real.evaluation.failures import KINDS, TrialLog
from robot_io.sim2real.evaluation.folder import begin
from robot_io.sim2real.evaluation.homing import move_slowly
from robot_io.sim2real.evaluation.trial import LONGEST_START, keep_bag
from robot_io.sim2real.evaluation.trial_setup import Bench, Result, Trial
from robot_io.sim2real.evaluation.video import save_video
from robot_io.sim2real.keys import ask_beside, estop_key
from robot_io.timing.clock import SECOND, now, sleep

_SETTLING = 0.25  # seconds
Ask = Callable[[str], str]
"""Shows a question, and returns the answer. It raises EOFError when there is nobody to ask."""


def run_attended(bench: Bench, trials: Sequence[Trial]) -> Generator[Result, None, None]:
    """It ends early when the operator quits, or the stage's quota is used up."""
    if not trials:
        return
    session = Supervised(replace(bench.plan, attended=True))
    with Robot(session) as robot, contextlib.suppress(EOFError):
        attended = _AttendedTrials(
            bench, robot, TrialLog(bench.plan, session.bus), partial(ask_beside, robot)
        )
        for count, trial in enumerate(trials):
            if refusal := bench.plan.station.stage.refusal(count):
                return say(refusal)
            say(f"\nTrial {count + 1} of {len(trials)}: {trial.condition}, seed {trial.seed}.")
            yield attended.run(trial)
    with contextlib.suppress(OSError):  # it holds the bag of a trial that was cut short
        (bench.bags / "unjudged").rmdir()


class _AttendedTrials:
    """Leads the operator through one trial after another on a running station."""

    def __init__(self, bench: Bench, robot: Robot, log: TrialLog, ask: Ask) -> None:
        self._bench = bench
        self._robot = robot
        self._log = log
        self._ask = ask

    def run(self, trial: Trial) -> Result:
        bench = self._bench
        robot = self._robot
        log = self._log
        starts = {n: v for n, v in bench.imperfections(trial).items() if n.startswith(START)}
        drawn = draw(starts, trial.seed)
        folder = Path(bench.setup.out)
        cut_short = "It was interrupted before it had a verdict."
        unjudged = Result(**trial._asdict(), success=False, time=0, reason=cut_short, drawn=drawn)
        while True:
            log.clear(now())
            try:
                self._prepare(drawn)
                begin(folder, unjudged)
                time = self._watch()
                break
            except StationError as refusal:
                if log.began:
                    raise
                begin(folder, None)  # the policy has not moved, so this was no trial
                say(str(refusal))
        if log.stop:
            say(f"[{log.stop.state}] {log.stop.reason}")
        success = not log.stop and self._choose("Did it succeed? y or n", ("yes", "no")) == "yes"
        kind = "" if success else log.kind()
        source = "" if success else "log"
        if not (success or kind):
            menu = ", ".join(f"{number} {name}" for number, name in enumerate(KINDS, 1))
            kind = self._choose(f"What kind of failure? {menu}", KINDS)
            source = "operator"
        reason = log.stop.reason if log.stop else "The operator judged it."
        episode = robot.stop_episode("success" if success else "failure", f"{trial.name}: {reason}")
        keeps = bench.setup.bags == "all" or (bench.setup.bags == "failures" and not success)
        if not keeps:
            shutil.rmtree(episode)
        bag = keep_bag(episode, bench, trial) if keeps else ""
        return Result(
            **trial._asdict(),
            success=success,
            time=time,
            reason=reason,
            kind=kind,
            kind_from=source,
            stop=log.stop.cause if log.stop else "",
            interventions=dict(sorted(log.interventions.items())),
            drawn=drawn,
            bag=bag,
            video=save_video(bench, trial) if bag and not success else "",
        )

    def _prepare(self, drawn: dict[str, float]) -> None:
        robot = self._robot
        state = self._robot.status()["state"]
        acts = ""
        if state in STOPPED:
            acts = "resets, enables and "
        elif state == "idle":
            acts = "enables and "
        self._wait(f"Stand clear. Enter {acts}moves the robot to its start; q quits")
        with estop_key(robot):
            if state in STOPPED:
                robot.reset()
            if state != "active":
                robot.enable()
            self._go_to_start(drawn)
        with contextlib.suppress(StationError):
            shutil.rmtree(robot.stop_episode())  # the one that began by itself, with the enable
        prefix = f"{START}bodies."
        for name, value in drawn.items():
            if name.startswith(prefix):
                say(f"  {name.removeprefix(prefix)}: {value:+.3f} from its usual place")
        self._wait("Set the scene, and stand clear. Enter starts the policy; q quits")

    def _go_to_start(self, drawn: dict[str, float]) -> None:
        """Slowly. After an enable, the policy first goes to its own starting pose."""
        self._wait_for_ramp()
        station = self._bench.plan.station
        goals = {}
        for device in station.actuated:
            if station.rules[device.name].smooth:
                offset = [drawn.get(f"{START}joints.{joint}", 0) for joint in device.joints]
                home = np.add(device.home, offset)
                goals[device.name] = self._bench.policy.start.get(device.name, home)
        move_slowly(self._robot, station, goals)

    def _wait_for_ramp(self) -> None:
        deadline = now() + LONGEST_START
        while now() < deadline:
            sleep(_SETTLING)
            self._log.receive()
            if not self._log.ramping:
                return

    def _watch(self) -> float:
        """Runs the policy, and returns for how long."""
        robot = self._robot
        log = self._log
        limit = self._bench.task.file.time_limit
        with estop_key(robot, "Any other key ends the trial.") as ended:
            log.receive()
            asked = now()
            log.clear(asked)
            robot.start_episode()
            robot.start_policy()
            while not (log.stop or ended.wait(0.02)):
                log.receive()
                if now() > (log.began + limit * SECOND if log.began else asked + LONGEST_START):
                    break
            time = (now() - log.began) / SECOND if log.began else 0.0
            try:
                robot.stop_policy()
            except StationError:  # it hangs, and nobody may come near while it could wake
                robot.disable()
        return round(time, 3)

    def _wait(self, question: str) -> None:
        while answer := self._ask(question).strip().lower():
            if answer in ("q", "quit"):
                raise EOFError

    def _choose(self, question: str, choices: Sequence[str]) -> str:
        """By the start of its name, or in a menu by its number."""
        while True:
            answer = self._ask(question).strip().lower()
            fitting = [
                choice
                for number, choice in enumerate(choices, 1)
                if choice.startswith(answer) or (len(choices) > 2 and answer == str(number))
            ]
            if len(fitting) == 1:
                return fitting[0]

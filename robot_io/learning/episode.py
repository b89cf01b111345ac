"""An episode of training: the simulator's own driver behind the station's own safety filters.

It is a lockstep run without the nodes and streams, which would cost more than all the rest.
"""

from typing import Any, NamedTuple

import numpy as np

from robot_io.errors import DeviceError
from robot_io.geometry.vector import Vector
from robot_io.hal.driver import Connection, Setpoint
from robot_io.hal.imperfections import Imperfections, draw
from robot_io.hal.registry import SIMULATOR, load_driver
from robot_io.learning.problem import INPUT, Problem
from robot_io.policy.term import Observation
from robot_io.safety.assembly import steering_for
from robot_io.safety.guard import Guard
from robot_io.safety.soft_servos import SoftServos
from robot_io.sim2real.evaluation.checks import Scene
from robot_io.sim2real.evaluation.judge import JUDGING_PERIOD, Judge, Verdict
from robot_io.timing.clock import SECOND
from robot_io.timing.rate import Rate

_SETTLING = 3 * SECOND // 10


class Step(NamedTuple):
    """What happened in one period of the policy."""

    qpos: Vector
    """At its start, as is `qvel`."""
    qvel: Vector
    times: list[float]
    """The shares of the period at which the servos got `controls`."""
    controls: list[Vector]
    passed: float
    """How much of the action the filters let through, from 0 to 1."""
    breaches: int
    """How many of the checks that have no gradient are against it, with any safety stop."""


class Episode:
    """One world, which `reset` makes anew."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        station = problem.station
        model = station.model()
        self._barriers = {}
        self._servos = {}
        for device in problem.devices:
            rules = station.rules[device.name]
            if rules.steered:
                self._barriers[device.name] = steering_for(device, station, model)
            if device.servos and (device.kind == "arm" or np.isfinite(rules.tracking_error)):
                self._servos[device.name] = SoftServos(station.model(), device, device.servos)
        observed = [device for device, _ in problem.policy.needs.samples.values()]
        self._ticking = {device.name: device for device in (*observed, *problem.devices)}
        self._held = [d for d in station.actuated if d.name not in self._ticking]
        self._actions = problem.policy.actions[: len(problem.devices)]

    def reset(self, seed: int, imperfections: Imperfections) -> None:
        """Starts as a trial of `evaluate` with this seed does, or for an odd seed a little later.

        A robot that has waited for its operator has sagged, and a simulated one has not yet.
        """
        problem = self._problem
        station = problem.station
        self.drawn = draw(imperfections, seed)
        connection = Connection(
            devices=(*self._ticking.values(), *self._held),
            options={},
            emit=lambda name, sample: None,
            model=station.model,
            lockstep=True,
            seed=seed,
            imperfections=imperfections,
        )
        simulator: Any = load_driver(SIMULATOR)
        self._driver = simulator(connection)
        self._driver.open()
        self._rates = {name: Rate(device.rate) for name, device in self._ticking.items()}
        self._samples: dict[str, Any] = {}
        self._now = SECOND
        self._sense()
        self._guards = {}
        for device in problem.devices:
            guard = Guard(device, station.rules[device.name], self._barriers.get(device.name))
            guard.tracking.servos = self._servos.get(device.name)
            guard.tracking.is_confirmed = True
            guard.enable(self._samples[device.name], self._now)
            self._guards[device.name] = guard
        self._clock = Rate(problem.rate)
        self._clock.restart(self._now + seed % 2 * _SETTLING)
        self._run_until(self._clock.deadline, is_judged=False)
        self._began = self._now
        self._last_action = np.zeros(problem.outputs)
        self.scene = Scene(self._driver.model, self._driver.data)
        self._judge = Judge(problem.task, self._driver)
        self.verdict = Verdict(False, False, "", 0.0, {})
        """It stays as it is once it has ended, though the episode can go on."""
        self._observe()

    def step(self, action: Vector) -> Step:
        """`action` has a value from -1 to 1 for each joint that the policy moves."""
        problem = self._problem
        data = self._driver.data
        qpos = data.qpos.copy()
        qvel = data.qvel.copy()
        sent = self._sent()
        self._last_action = np.zeros(problem.outputs)
        self._last_action[: len(action)] = action
        parts = problem.policy.slices(self._last_action[None])
        for output, part in zip(self._actions, parts, strict=False):
            target = output.targets(part, self._observation)[0]
            command = output.command(target, self._now, 1 / problem.rate)
            self._guards[output.device.name].submit(command, self._now)
        self._clock.due(self._now)
        try:
            times, controls = self._run_until(self._clock.deadline, is_judged=True)
        except DeviceError as error:
            raise DeviceError(f"In training, {error}") from None
        self._observe()
        breaches = 0 if self._stop_reason() is None else 1
        for check in problem.flat_checks:
            if check.measure(self.scene)[1] == (check in problem.task.failure):
                breaches += 1
        made = (self._sent() - sent) / problem.step
        passed = (made @ action + 0.01) / (action @ action + 0.01)
        return Step(qpos, qvel, times, controls, min(max(passed, 0.0), 1.0), breaches)

    def _stop_reason(self) -> str | None:
        return next((f.reason for guard in self._guards.values() for f in guard.faults), None)

    def _update_verdict(self) -> None:
        self.scene.time = round((self._now - self._began) / SECOND, 6)
        if not self.verdict.ended:
            self.verdict = self._judge.judge(self.scene.time, self._stop_reason())

    def _sent(self) -> Vector:
        return np.concatenate([guard.position for guard in self._guards.values()])

    def _observe(self) -> None:
        values = {f"{name}/sent": np.array(guard.position) for name, guard in self._guards.items()}
        values["last_action"] = self._last_action
        self._observation = Observation(self._samples.copy(), values=values)
        self.observation = self._problem.policy.inputs[INPUT].read([self._observation])
        """What the policy runner would give the model."""
        self.truth = self._problem.quantities.read(self.scene)

    def _run_until(self, end: int, is_judged: bool) -> tuple[list[float], list[Vector]]:
        start = self._now
        times = []
        controls = []
        for device in self._held:
            for sample in self._driver.read(device, start):
                for barrier in self._barriers.values():
                    barrier.kinematics.tell(device.name, sample, 0.0)
        while self._now < end:
            self._drive()
            times.append((self._now - start) / (end - start))
            controls.append(self._driver.data.ctrl.copy())
            due = self._now - self._now % JUDGING_PERIOD + JUDGING_PERIOD
            self._now = min(end, *(rate.deadline for rate in self._rates.values()))
            self._sense()
            if is_judged and self._now >= min(due, end):
                self._update_verdict()
        return times, controls

    def _sense(self) -> None:
        self._ticked = [name for name, rate in self._rates.items() if rate.due(self._now)]
        for name in self._ticked:
            if samples := self._driver.read(self._ticking[name], self._now):
                self._samples[name] = samples[-1]

    def _drive(self) -> None:
        now = self._now
        for barrier in self._barriers.values():
            for name in self._guards:
                state = self._samples[name]
                barrier.kinematics.tell(name, state, (now - state.stamp) / SECOND)
        for name, guard in self._guards.items():
            state = self._samples[name]
            guard.watch(state, now, self._rates[name].tick)
            output = guard.output(state, now, name in self._ticked)
            if isinstance(output, Setpoint):
                self._driver.write(guard.device, output, now)

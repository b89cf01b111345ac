"""The Jacobians of a step, by finite differences.

The probes only measure slopes. The motion itself always comes from the worlds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from robot_io.errors import InputError
from robot_io.twin.servos import Setpoints
from robot_io.twin.worlds import Worlds

_NUDGE = 1e-8  # of a position
_RATE_NUDGE = 1e-7  # of a velocity or a force
_WARM_START_NUDGE = 1e-6
_SIDES = (1, -1)
_RELATIVE_NUDGE = 1e-6  # of a parameter
_JUMP = 0.5  # two sides that differ by this share have a jump between them


class Jacobians(NamedTuple):
    """Each is (worlds, rows, ...). The rows are the next state's first `size`, then the outputs.

    A quaternion counts as four plain numbers.
    """

    state: np.ndarray
    """(..., size)"""
    position: np.ndarray
    """(..., depth, joints), as are the next two."""
    velocity: np.ndarray
    effort: np.ndarray
    forces: np.ndarray
    """(..., pushed)"""
    parameters: np.ndarray
    """(..., parameters)"""


class Differences:
    """Differentiates the steps of `worlds`, with whatever values those have at the time.

    Each of `parameters` lists imperfections that change together. `pushed` are cells of `forces`,
    as (body, axis). Each slope is taken on both sides. Where a contact begins they may disagree,
    and then the flatter one counts.

    MuJoCo's solver stops early, so a step depends a little on its warm start. That therefore counts
    as a part of the state, which gives the slopes of the motion just as it is computed.
    """

    def __init__(
        self,
        worlds: Worlds,
        parameters: Sequence[Sequence[str]] = (),
        pushed: Sequence[tuple[int, int]] = (),
    ) -> None:
        physics = worlds.physics
        _require_plain_state(physics.model)
        self._worlds = worlds
        self._parameters = parameters
        self._pushed = pushed
        may_lag = physics.delay.any() or any(".actuation_" in name for name in physics.varied)
        self._lags = 2 if may_lag else 1
        self.size = physics.size + physics.model.nv
        """How many of a state's columns are differentiated."""
        self._state_nudges = np.full(self.size, _RATE_NUDGE)
        self._state_nudges[: physics.model.nq] = _NUDGE
        self._state_nudges[physics.size :] = _WARM_START_NUDGE
        counts = [self.size, self._lags * len(physics.joints), len(pushed), len(parameters)]
        self._ends = np.cumsum(counts)
        self._group = 1 + len(_SIDES) * sum(counts)
        probes = worlds.count * self._group
        self._probes = Worlds(physics, probes, worlds.fields, self._group)

    def of_step(
        self, state: np.ndarray, setpoints: Setpoints, forces: np.ndarray | None = None
    ) -> Jacobians:
        """Takes what `Worlds.step` does."""
        servos = self._worlds.servos
        return self._differentiate(False, state, setpoints, forces, [servos.lag, servos.older_lag])

    def of_beginning(self, state: np.ndarray, held: Setpoints) -> Jacobians:
        """Takes what `Worlds.begin` does."""
        newest = np.zeros_like(self._worlds.servos.lag)
        return self._differentiate(True, state, held, None, [newest, newest])

    def _differentiate(
        self,
        is_beginning: bool,
        state: np.ndarray,
        setpoints: Setpoints,
        forces: np.ndarray | None,
        lags: list[np.ndarray],
    ) -> Jacobians:
        worlds = self._worlds
        physics = worlds.physics
        count, depth, joints = setpoints.position.shape
        if setpoints.effort is None:
            setpoints = setpoints._replace(effort=np.zeros((count, depth, joints)))
        if forces is None and self._pushed:
            forces = np.zeros((count, physics.model.nbody, 6))
        lags = lags[: self._lags]
        drives = [worlds.servos.drive(setpoints, lag) for lag in lags]
        slots = [depth - 1 - lag for lag in lags]

        def copies(array: np.ndarray) -> np.ndarray:
            return np.repeat(array[:, None], self._group, axis=1)

        states = copies(state)
        efforts = copies(np.asarray(setpoints.effort, float))
        pushes = None if forces is None else copies(forces)
        values = {name: copies(value) for name, value in worlds.values.items()}
        nudges = np.zeros((count, self._group))
        each = np.arange(count)
        probe = 1
        for side in _SIDES:
            columns = np.arange(self.size)
            nudges[:, probe + columns] = side * self._state_nudges
            states[:, probe + columns, columns] += side * self._state_nudges
            probe += self.size
            # Position, velocity and effort all add to one control, so one probe serves for them.
            for drive, slot in zip(drives, slots, strict=True):
                for joint in range(joints):
                    nudges[:, probe] = side * _RATE_NUDGE * np.maximum(drive.kp[:, joint], 1)
                    efforts[each, probe, slot[:, joint], joint] += nudges[:, probe]
                    probe += 1
            for body, axis in self._pushed:
                assert pushes is not None
                nudges[:, probe] = side * _RATE_NUDGE
                pushes[:, probe, body, axis] += nudges[:, probe]
                probe += 1
            for names in self._parameters:
                value = worlds.values[names[0]]
                upward = _NUDGE * (1.5 + side / 2)  # at zero, since most can't be negative
                nudges[:, probe] = np.where(value, side * _RELATIVE_NUDGE * value, upward)
                for name in names:
                    values[name][:, probe] += nudges[:, probe]
                probe += 1

        def flat(array: np.ndarray) -> np.ndarray:
            return array.reshape(count * self._group, *array.shape[2:])

        repeated = Setpoints(*(None if a is None else flat(copies(a)) for a in setpoints))  # type: ignore[arg-type]
        self._probes.set({name: flat(value) for name, value in values.items()})
        repeated = repeated._replace(effort=flat(efforts))
        if is_beginning:
            step = self._probes.begin(flat(states), repeated)
        else:
            step = self._probes.step(
                flat(states), repeated, None if pushes is None else flat(pushes)
            )
        if step.failed.any():
            raise InputError(
                "The simulation blows up right beside this motion, so it has no slope."
            )
        results = np.hstack([step.state[:, : self.size], step.outputs])
        slopes = self._slopes(results.reshape(count, self._group, -1), nudges)

        by_state, by_control, by_forces, by_parameters = np.split(slopes, self._ends[:-1], axis=2)
        by_setpoint = np.zeros((3, *slopes.shape[:2], depth, joints))
        for index, (drive, slot) in enumerate(zip(drives, slots, strict=True)):
            for joint in range(joints):
                slope = by_control[:, :, index * joints + joint]
                gains = (drive.kp[:, joint, None], drive.kd[:, joint, None], 1.0)
                for array, gain in zip(by_setpoint, gains, strict=True):
                    array[each, :, slot[:, joint], joint] = slope * gain
        by_position, by_velocity, by_effort = by_setpoint
        return Jacobians(by_state, by_position, by_velocity, by_effort, by_forces, by_parameters)

    def _slopes(self, results: np.ndarray, nudges: np.ndarray) -> np.ndarray:
        """From (worlds, probes, rows) to (worlds, rows, columns)."""
        slopes = (results[:, 1:] - results[:, :1]) / nudges[:, 1:, None]
        up, down = np.split(slopes, 2, axis=1)
        rise, fall, gap = (np.linalg.norm(a, axis=2, keepdims=True) for a in (up, down, up - down))
        flatter = np.where(rise < fall, up, down)
        slopes = np.where(gap > _JUMP * np.maximum(rise, fall), flatter, (up + down) / 2)
        return slopes.transpose(0, 2, 1)


def _require_plain_state(model: mujoco.MjModel) -> None:
    state = mujoco.mjtState
    whole = mujoco.mj_stateSize(model, state.mjSTATE_FULLPHYSICS)
    if whole > 1 + model.nq + model.nv + model.na:
        raise InputError(
            "This model can't be differentiated, since it has a state besides positions, "
            "velocities and activations: a plugin's, a history, or a plastic deformation."
        )

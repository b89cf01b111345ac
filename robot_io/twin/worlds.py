"""Steps many copies of a station's simulator at once, on all cores.

The motion is that of the `mujoco` driver, given the same setpoints. A change to how the driver
steps must be made here too; test/twin/test_worlds.py compares the two.
"""

import copy
import os
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import mujoco
import numpy as np

from robot_io.errors import InputError
from robot_io.hal.imperfections import draw
from robot_io.sim.edits import Edits
from robot_io.sim.tuning import make_implicit
from robot_io.station.model.robot import quiet_mujoco
from robot_io.twin.physics import Physics
from robot_io.twin.residuals import Residuals
from robot_io.twin.servos import Drive, Servos, Setpoints

_POSITION = int(mujoco.mjtStage.mjSTAGE_POS)
_VELOCITY = int(mujoco.mjtStage.mjSTAGE_VEL)
_ACCELERATION = int(mujoco.mjtStage.mjSTAGE_ACC)
_OF_POSITION = ("qpos", "qvel", "xpos", "xquat", "xmat", "xipos", "_com")
_SOLVER = ("integrator", "iterations", "ls_iterations")
_TICK = -1  # a state's last column
_IS_IMPLICIT = -2


class Step(NamedTuple):
    """Where each world is after a step."""

    state: np.ndarray
    outputs: np.ndarray
    """The `fields` at that state, side by side. `Worlds.split` takes them apart."""
    failed: np.ndarray
    """Whether its simulation blew up, or ran out of memory. Its other values then mean nothing."""


class Worlds:
    """`count` worlds, each with its own values of what `physics` varies.

    They keep no state: a step takes one, as (worlds, columns), and gives the next. Its first
    `physics.size` columns are `qpos`, `qvel` and so on. The solver's warm start follows, and then
    what is only carried along, such as the time. `fields` name arrays of `mujoco.MjData`.
    `group` is for `Differences`.
    """

    def __init__(
        self,
        physics: Physics,
        count: int,
        fields: Sequence[str] = (),
        group: int = 1,
    ) -> None:
        self.physics = physics
        self.count = count
        self.fields = tuple(fields)
        model = copy.copy(physics.model)
        self._scratch = model
        self._edits = Edits(model, physics.varied)
        self._edited = {edit.attribute for v in physics.varied.values() for edit in v.edits}
        if "geom_size" in self._edited:
            self._edited |= {"geom_rbound", "geom_aabb", "opt.disableflags"}
        self._batch = _batch_of(model, count)
        own = {name: getattr(model.opt, name) for name in _SOLVER}
        make_implicit(model)  # the batch has its own copy
        self._solvers = {name: (own[name], getattr(model.opt, name)) for name in _SOLVER}
        self._residuals = Residuals(physics, group)
        self._outputs = [self._batch.bind(name) for name in self.fields]
        self.output_size = sum(array[0].size for array in self._outputs)
        is_posed = all(name.endswith(_OF_POSITION) for name in self.fields)
        self._stage = _POSITION if is_posed and not physics.carries_effort else _ACCELERATION

        moving = 1 + np.arange(model.nq + model.nv + model.na)  # the time comes first
        self._moving = moving
        history = mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_HISTORY)
        warm = 1 + len(moving) + history + np.arange(model.nv)
        others = np.setdiff1d(np.arange(self._batch.nstate), np.r_[moving, warm])
        self._carried = np.r_[warm, others]
        self._damping = np.tile(model.dof_damping[physics.dofs], (count, 1))
        self._friction = np.tile(model.dof_frictionloss[physics.dofs], (count, 1))
        self._is_plain = not (
            physics.carries_effort or physics.back_emf.any() or physics.gravity.any()
        )
        self.values = {name: np.full(count, np.nan) for name in physics.varied}
        """Each world's value of each imperfection. Change them with `set`."""
        self.set(draw(physics.varied, 0))

    def set(self, values: Mapping[str, Any]) -> None:
        """Gives the worlds these values: for each name, one for all or one for each."""
        changed = np.zeros(self.count, bool)
        for name, value in values.items():
            before = self.values[name].copy()
            self.values[name][:] = value
            if self.physics.varied[name].edits:
                changed |= before != self.values[name]
        self.servos = Servos(self.physics, self.values, self.count)
        if changed.any():
            self._edit_models(np.flatnonzero(changed))

    def home(self) -> np.ndarray:
        """The states in which the simulator starts, with each world's `start` offsets."""
        physics = self.physics
        model = physics.model
        batch = self._batch
        batch.reset(keyframe=0, stage=int(mujoco.mjtStage.mjSTAGE_NONE))
        for actuator in range(model.nu):
            if model.actuator(actuator).name.startswith("servo/"):
                qpos = model.jnt_qposadr[model.actuator_trnid[actuator, 0]]
                batch.ctrl[:, actuator] = -model.actuator_biasprm[actuator, 1] * batch.qpos[:, qpos]
        efforts = np.zeros((self.count, len(physics.joints)))
        return self._pack(efforts, np.zeros(self.count), np.zeros(self.count))

    def begin(self, state: np.ndarray, held: Setpoints) -> Step:
        """Takes no time. Gives a start its outputs, and the efforts of the newest in `held`."""
        drive = self.servos.drive(held, np.zeros_like(self.servos.lag))
        is_implicit = state[:, _IS_IMPLICIT].astype(bool)
        with quiet_mujoco():
            self._unpack(state, None)
            self._choose_integrator(is_implicit, drive)
            self._read(drive, self._loads_now())
        return self._result(state[:, _TICK], is_implicit)

    def step(
        self, state: np.ndarray, setpoints: Setpoints, forces: np.ndarray | None = None
    ) -> Step:
        """Sends each world its newest command, and goes on by one period.

        `setpoints` must reach back as far as `servos.older_lag`. `forces` are `xfrc_applied`, as
        (worlds, bodies, 6).
        """
        physics = self.physics
        servos = self.servos
        newer = servos.drive(setpoints, servos.lag)
        older = servos.drive(setpoints, servos.older_lag) if servos.delay.any() else newer
        tick = state[:, _TICK]
        first = physics.time_of(tick) // physics.timestep
        last = physics.time_of(tick + 1) // physics.timestep
        due = servos.due(tick)
        is_implicit = state[:, _IS_IMPLICIT].astype(bool)
        keeps_gains = older is newer or all(map(np.array_equal, older[1:], newer[1:]))
        with quiet_mujoco():
            self._unpack(state, forces)
            if self._is_plain and keeps_gains and not servos.backlash.any():
                self._choose_integrator(is_implicit, newer)
                self._step_at_once(older, newer, due, first, last)
            else:
                self._step_singly(state, older, newer, due, first, last, is_implicit)
        return self._result(tick + 1, is_implicit)

    def split(self, outputs: Any) -> dict[str, Any]:
        """The fields by name, each in its own shape. The last axis of `outputs` is taken apart."""
        fields = {}
        at = 0
        for name, array in zip(self.fields, self._outputs, strict=True):
            size = array[0].size
            fields[name] = outputs[..., at : at + size].reshape(
                *outputs.shape[:-1], *array.shape[1:]
            )
            at += size
        return fields

    def _edit_models(self, worlds: np.ndarray) -> None:
        batch = self._batch
        names = [name for name, variation in self.physics.varied.items() if variation.edits]
        table = np.transpose([self.values[name][worlds] for name in names])
        rows, which = np.unique(table, axis=0, return_inverse=True)
        for index, row in enumerate(rows):
            alike = worlds[which.ravel() == index]
            self._edits.apply(dict(zip(names, row, strict=True)))
            for attribute in self._edited:
                value = reduce(getattr, attribute.split("."), self._scratch)
                batch.expand(attribute)[alike] = value
            self._damping[alike] = self._scratch.dof_damping[self.physics.dofs]
            self._friction[alike] = self._scratch.dof_frictionloss[self.physics.dofs]
        batch.set_const(worlds)

    def _unpack(self, state: np.ndarray, forces: np.ndarray | None) -> None:
        batch = self._batch
        batch.state[:, self._moving] = state[:, : len(self._moving)]
        batch.state[:, self._carried] = state[:, self.physics.size : _IS_IMPLICIT]
        batch.xfrc_applied[:] = 0 if forces is None else forces
        batch.warning[:] = 0
        self._unloaded = batch.ctrl.copy()  # it keeps the servos that no device commands

    def _pack(self, efforts: np.ndarray, is_implicit: np.ndarray, tick: np.ndarray) -> np.ndarray:
        rows = self._batch.state
        carried = efforts if self.physics.carries_effort else efforts[:, :0]
        parts = (rows[:, self._moving], carried, rows[:, self._carried], is_implicit, tick)
        return np.column_stack(parts)

    def _result(self, tick: np.ndarray, is_implicit: np.ndarray) -> Step:
        batch = self._batch
        efforts = np.zeros((self.count, 0))
        if self.physics.carries_effort:
            efforts = batch.qfrc_actuator[:, self.physics.dofs]
        outputs = [array.reshape(self.count, -1) for array in self._outputs]
        return Step(
            self._pack(efforts, is_implicit, tick),
            np.hstack([np.zeros((self.count, 0)), *outputs]),
            batch.warning[:, :, 1].any(axis=1),
        )

    def _step_at_once(
        self, older: Drive, newer: Drive, due: np.ndarray, first: np.ndarray, last: np.ndarray
    ) -> None:
        """For servos whose inputs don't depend on the motion."""
        batch = self._batch
        self._write(newer, 0.0)
        switch = due // self.physics.timestep - first[:, None]
        for steps in np.unique(last - first).tolist():
            worlds = last - first == steps
            if not switch[worlds].any():
                batch.step(worlds, steps, self._stage)
                continue
            latest = batch.ctrl[worlds]
            control = np.repeat(latest[:, None], steps, axis=1)
            is_older = np.arange(steps)[:, None] < switch[worlds, None]
            control[..., self.physics.actuators] = np.where(
                is_older, older.control[worlds, None], newer.control[worlds, None]
            )
            batch.rollout(steps, control, record=(), ids=worlds)
            batch.ctrl[worlds] = latest
            batch.forward(worlds, self._stage)

    def _step_singly(
        self,
        state: np.ndarray,
        older: Drive,
        newer: Drive,
        due: np.ndarray,
        first: np.ndarray,
        last: np.ndarray,
        is_implicit: np.ndarray,
    ) -> None:
        """The driver computes the loads anew at each read and write, and holds them in between."""
        physics = self.physics
        batch = self._batch
        motor = batch.qfrc_actuator
        efforts = state[:, len(self._moving) : physics.size]
        has_backlash = self.servos.backlash.any(axis=1)
        arrives = due // physics.timestep
        loads = self._loads_now()
        for offset in range((last - first).max()):
            now = first + offset
            is_running = now < last
            if offset:
                read_at = self._first_read(now)
                is_read = is_running & (read_at // physics.timestep == now)
                if is_read.any():
                    self._write(newer.where(due <= read_at[:, None], older), self._loads())
                    batch.forward(is_read)
                is_new = is_read | has_backlash | (arrives == now[:, None]).any(axis=1)
                loads = np.where(is_new[:, None], self._loads(), loads)
                efforts = motor[:, physics.dofs]
            drive = newer.where(arrives <= now[:, None], older)
            self._choose_integrator(is_implicit, drive)
            self._write(drive, loads)
            self._add_imperfect_forces(drive, efforts)
            batch.step(is_running)
        self._read(newer, self._loads())

    def _read(self, drive: Drive, loads: np.ndarray | float) -> None:
        self._write(drive, loads)
        self._batch.forward(stage=self._stage)
        self._batch.ctrl[:] = self._unloaded

    def _first_read(self, step: np.ndarray) -> np.ndarray:
        """When a device is next read, from this step of the physics on."""
        physics = self.physics
        since = step * physics.timestep
        ticks = [
            (np.floor((since - 1) * rate / 1e9 + 1e-12) + 1, rate) for rate in physics.read_rates
        ]
        return np.min([physics.time_of(tick, rate) for tick, rate in ticks], axis=0)

    def _loads_now(self) -> np.ndarray | float:
        if self.physics.carries_effort or self.physics.gravity.any():
            for name in ("qfrc_bias", "qfrc_gravcomp", "qfrc_spring"):
                self._batch.bind(name)
            self._batch.forward(stage=_VELOCITY)
        return self._loads()

    def _loads(self) -> np.ndarray | float:
        """By actuator, at the pose that was last computed."""
        batch = self._batch
        if not self.physics.gravity.any():
            return 0.0
        return (batch.qfrc_bias - batch.qfrc_gravcomp - batch.qfrc_spring) @ self.physics.gravity.T

    def _write(self, drive: Drive, loads: np.ndarray | float) -> None:
        physics = self.physics
        batch = self._batch
        gains = batch.expand("actuator_biasprm")
        gains[:, physics.actuators, 1] = -drive.kp
        gains[:, physics.actuators, 2] = -drive.kd
        replaced = np.minimum(self._damping * physics.kd_in_joint, drive.kd) * drive.brings_gains
        batch.expand("dof_damping")[:, physics.dofs] = self._damping - replaced
        if physics.carries_effort:
            batch.expand("dof_frictionloss")[:, physics.dofs] = self._friction
            batch.qfrc_applied[:] = 0
        batch.ctrl[:] = self._unloaded
        batch.ctrl[:, physics.actuators] = drive.control
        if physics.gravity.any():
            is_on = np.ones(batch.ctrl.shape, bool)
            is_on[:, physics.actuators] = physics.has_own_gains & ~drive.brings_gains
            batch.ctrl[:] += np.where(is_on, loads, 0.0)

    def _add_imperfect_forces(self, drive: Drive, efforts: np.ndarray) -> None:
        """Backlash, back-EMF, load friction and the residual, for one step of the physics."""
        physics = self.physics
        batch = self._batch
        position = batch.qpos[:, physics.qpos]
        if self.servos.backlash.any():
            lost = drive.kp * self.servos.backlash / 2
            play = np.clip(drive.control - drive.kp * position, -lost, lost)
            batch.ctrl[:, physics.actuators] -= play
        is_powered = (drive.kp != 0) | (batch.ctrl[:, physics.actuators] != 0)
        batch.expand("dof_damping")[:, physics.dofs] += physics.back_emf * is_powered
        if physics.carries_effort:
            bias = batch.qfrc_bias[:, physics.dofs]
            grip = physics.load_friction * np.abs(efforts + bias)
            batch.expand("dof_frictionloss")[:, physics.dofs] += grip
            inputs = np.stack([position, batch.qvel[:, physics.dofs], efforts, bias], axis=2)
            batch.qfrc_applied[:, physics.dofs] = self._residuals.efforts(inputs) * is_powered

    def _choose_integrator(self, is_implicit: np.ndarray, drive: Drive) -> None:
        """The driver turns to the implicit one for good, once a command has changed a kd."""
        is_implicit |= (drive.kd != self.servos.own_kd).any(axis=1)
        if not is_implicit.any() and self._batch.expanded("opt.integrator") is None:
            return
        for name, (own, implicit) in self._solvers.items():
            self._batch.expand(f"opt.{name}")[:] = np.where(is_implicit, implicit, own)


def _batch_of(model: mujoco.MjModel, count: int) -> Any:
    try:
        from mujoco.batch import Batch
    except ImportError:
        raise InputError(
            f"Batches of simulations need MuJoCo 3.17 or later, and this is {mujoco.__version__}. "
            "Run: pip install --upgrade mujoco"
        ) from None
    try:
        return Batch(model, count, min(count, len(os.sched_getaffinity(0))))
    except ValueError as error:
        raise InputError(f"This model can't be stepped in a batch: {error}") from None

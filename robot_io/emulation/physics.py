"""The one process that steps an emulated station's world. Private."""

import math
from pathlib import Path

import mujoco
import numpy as np

from robot_io.emulation.holding import Holding
from robot_io.emulation.layout import DRIVE, GEARS, Layout, Servo, Wire
from robot_io.hal.device import Device
from robot_io.hal.dynamics import JointDynamics
from robot_io.sim.dynamics import FRICTION_IMPEDANCE, ActuatorDynamics, LateColumns
from robot_io.sim.posing import pose_pinned
from robot_io.sim.tuning import LONGEST_CATCH_UP, make_implicit
from robot_io.timing import clock

_SETTLING = 0.5  # seconds; a real robot has sagged before anyone connects
_SHORTEST_SLEEP = 2_000_000


def lay_out(model: mujoco.MjModel, devices: dict[str, Device], wires: dict[str, Wire]) -> Layout:
    gains = {
        joint: (kp, kd)
        for device in devices.values()
        if device.kp is not None and device.kd is not None
        for joint, kp, kd in zip(device.joints, device.kp, device.kd, strict=True)
    }
    servos: dict[str, Servo] = {}
    for actuator in map(model.actuator, range(model.nu)):
        if actuator.name.startswith("servo/"):
            joint = model.joint(actuator.name.removeprefix("servo/"))
            kp, kd = gains.get(joint.name, (-actuator.biasprm[1:3]).tolist())
            addresses = int(joint.qposadr[0]), int(joint.dofadr[0])
            servos[joint.name] = Servo(len(servos), *addresses, kp, kd)
    sensors = map(model.sensor, range(model.nsensor))
    by_hand = {
        "leader": lambda d: len(d.joints),
        "force_torque": lambda d: 6,
        "input": lambda d: 16,
    }
    return Layout(
        devices=devices,
        wires=wires,
        servos=servos,
        sensors={sensor.name: (int(sensor.adr[0]), int(sensor.dim[0])) for sensor in sensors},
        sizes={
            **dict.fromkeys(("stamp", "unpinned", "blew_up"), 1),
            "qpos": model.nq,
            "qvel": model.nv,
            "effort": model.nv,
            "sensors": model.nsensordata,
            "drive": len(DRIVE) * len(servos),
            "gears": len(GEARS) * len(servos),
            "hand": len(servos),
            "blocked": len(servos),
            **{f"hand/{d.name}": by_hand[d.kind](d) for d in devices.values() if d.kind in by_hand},
        },
    )


def _overlay(layout: Layout) -> dict[str, np.ndarray]:
    """What the devices' `dynamics` put in the model's place, by servo. NaN where they don't."""
    given = {
        name: joint
        for device in layout.devices.values()
        if device.dynamics
        for name, joint in zip(device.joints, device.dynamics.joints, strict=True)
    }
    joints = [given.get(name, JointDynamics()) for name in layout.servos]
    return {
        field: np.array([getattr(joint, field) for joint in joints], float)
        for field in ("damping", "armature", "friction", "saturation")
    }


class Physics:
    """Steps the model in real time, as the emulators drive it and as hands and obstacles let it."""

    def __init__(self, folder: Path) -> None:
        layout = Layout.load(folder)
        state = layout.map_state(folder)
        model = mujoco.MjModel.from_binary_path(str(folder / "model.mjb"))
        self._state = state
        self._model = model
        make_implicit(model)
        shortest = min(1 / device.rate for device in layout.devices.values())
        model.opt.timestep = min(model.opt.timestep, shortest)
        self._step = clock.nanoseconds(model.opt.timestep)
        self._pause = min(_SHORTEST_SLEEP, clock.nanoseconds(shortest))
        self._dynamics = ActuatorDynamics(model, layout.devices.values())
        data = mujoco.MjData(model)
        self._data = data
        self._bad_accelerations = data.warning[mujoco.mjtWarning.mjWARN_BADQACC]
        mujoco.mj_resetDataKeyframe(model, data, 0)
        self._actuators = np.array([model.actuator(f"servo/{j}").id for j in layout.servos], int)
        self._late = LateColumns(self._dynamics.delay[self._actuators])
        limited = model.actuator_forcelimited[self._actuators]
        self._strength = np.where(limited, model.actuator_forcerange[self._actuators, 1], 1e9)
        model.actuator_forcelimited[self._actuators] = True
        for servo in layout.servos.values():
            state["drive"][:, servo.index] = (
                *(data.qpos[servo.qpos], 0, 0, math.inf, math.nan),
                *(servo.kd, servo.kp, False),
            )
        state["gears"][:] = math.nan
        state["hand"][:] = math.nan
        self._gears = state["gears"].copy()
        self._overlay = _overlay(layout)
        for device in layout.devices.values():
            if device.kind == "leader":
                state[f"hand/{device.name}"][:] = device.home
        self._qpos = np.array([servo.qpos for servo in layout.servos.values()], int)
        self._dofs = np.array([servo.dof for servo in layout.servos.values()], int)
        self._holding = Holding(model, data, self._qpos, self._dofs)
        self._damping = model.dof_damping[self._dofs]
        # Many models give a motor no kd, and write that as its joint's damping.
        has_no_kd = model.actuator_biasprm[self._actuators, 2] == 0
        self._kd_in_joint = np.where(has_no_kd, self._damping, 0)
        roots = model.body_rootid[model.dof_bodyid[self._dofs]]
        floating = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
        state["unpinned"][0] = not np.isin(roots, floating).any()
        given = {j for d in layout.devices.values() if d.kp is not None for j in d.joints}
        self._own_kp = np.array(
            [math.nan if joint in given else servo.kp for joint, servo in layout.servos.items()]
        )
        self._driven = b""
        self._time = clock.now()
        self._apply_drive()
        if state["unpinned"][0]:
            mujoco.mj_forward(model, data)  # for the loads that gravity compensation goes by
            self._dynamics.step(data, round(_SETTLING / model.opt.timestep))
        mujoco.mj_forward(model, data)
        self._publish()

    def step(self) -> None:
        clock.sleep((self._time + max(self._step, self._pause) - clock.now()) / clock.SECOND)
        steps = (clock.now() - self._time) // self._step
        self._time += steps * self._step
        self._apply_drive()
        if steps:
            self._advance(min(steps, math.ceil(LONGEST_CATCH_UP / self._model.opt.timestep)))
        self._publish()

    def _advance(self, steps: int) -> None:
        state = self._state
        seconds = steps * self._model.opt.timestep
        is_held = self._holding.begin(state["hand"].copy(), state["blocked"].copy(), seconds)
        if state["unpinned"][0]:
            self._dynamics.step(self._data, steps)
        if is_held:
            self._holding.end()

    def _fit_gears(self) -> None:
        """An emulator's gears replace the model's, and the station's `dynamics` replace both."""
        self._gears = self._state["gears"].copy()
        model = self._model
        friction, armature = self._gears
        for name, given, array in (
            ("friction", friction, model.dof_frictionloss),
            ("armature", armature, model.dof_armature),
        ):
            own = ~np.isnan(given) & np.isnan(self._overlay[name])
            array[self._dofs[own]] = given[own]
        geared = ~np.isnan(armature)
        model.dof_solimp[self._dofs[geared], :2] = FRICTION_IMPEDANCE
        self._strength[geared] = np.nan_to_num(self._overlay["saturation"], nan=1e9)[geared]
        mujoco.mj_setConst(model, mujoco.MjData(model))
        self._driven = b""

    def _apply_drive(self) -> None:
        if self._state["gears"].tobytes() != self._gears.tobytes():
            self._fit_gears()
        drive = self._late(self._state["drive"][::-1].copy(), self._time)
        if drive.tobytes() != self._driven:
            self._driven = drive.tobytes()
            model = self._model
            actuators = self._actuators
            powered, kp, kd, damping, max_effort, effort, velocity, position = drive
            self._state["hand"][powered > 0] = math.nan
            # An emulator that brings gains or an effort of its own carries the weight itself.
            self._dynamics.gravity.is_on[actuators] = (kp == self._own_kp) & (effort == 0)
            kp, kd = self._dynamics.gains(actuators, kp, kd)
            model.actuator_biasprm[actuators, 1] = -kp
            model.actuator_biasprm[actuators, 2] = -kd
            model.actuator_forcerange[actuators] = np.outer(
                np.minimum(max_effort, self._strength), (-1, 1)
            )
            model.dof_damping[self._dofs] = np.where(
                np.isnan(damping) | ~np.isnan(self._overlay["damping"]),
                self._damping - np.minimum(self._kd_in_joint, kd),
                damping,
            )
            self._data.ctrl[actuators] = kp * position + kd * velocity + effort
            if not self._state["unpinned"][0] and kp.any():
                posed = (kp > 0) & np.isnan(self._state["hand"])
                pose_pinned(model, self._data, self._qpos[posed], position[posed])
                mujoco.mj_forward(model, self._data)

    def _publish(self) -> None:
        state = self._state
        data = self._data
        state["qpos"][:] = data.qpos
        state["qvel"][:] = data.qvel
        state["effort"][:] = data.qfrc_actuator
        state["sensors"][:] = data.sensordata
        state["blew_up"][0] = self._bad_accelerations.number
        state["stamp"].view(np.int64)[0] = self._time

"""How an episode would have gone with slightly other actions, by finite differences.

The episode itself is exact. Its derivatives come from a copy of its model with long time steps and
no dry friction in the robot's joints, and from differences of millimetres over a whole period of
the policy. That costs a tenth as much, and smooths the contacts, whose true slopes are jagged.
"""

import copy
import math
from collections.abc import Mapping

import mujoco
import mujoco.rollout
import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.learning.episode import Episode, Step
from robot_io.learning.problem import Problem
from robot_io.sim.tuning import make_implicit

_LONGEST_STEP = 0.02  # seconds
_ANGLE = 0.1  # radians: the unit of a deviation
_SHIFT = 0.02  # metres
_TIME = 0.1  # seconds: a velocity's unit is a position's in this time
_DIFFERENCE = 0.1  # units
_STEEPEST = 3.0
_UNTOUCHED = 0.01
_LEAST_PASSED = 0.25  # so that a policy can learn its way out from against a filter
_MOST_LAGS = 16
_STATE = mujoco.mjtState.mjSTATE_FULLPHYSICS


def loop_delay(device: Device, drawn: Mapping[str, float]) -> float:
    """Seconds from a setpoint until the policy can see it act."""
    delay = device.dynamics.delay if device.dynamics else 0.0
    if device.simulate_latency:
        delay += device.actuation_latency + device.latency
    for way in ("actuation", "sensing"):
        delay += drawn.get(f"devices.{device.name}.{way}_delay", 0)
        delay += drawn.get(f"devices.{device.name}.{way}_jitter", 0) / 2
    return delay


class Linearisation:
    """The matrices of one episode's deviations.

    A deviation has the positions and the velocities, the setpoints of this tick and of those before
    it that a delay keeps on their way, and the last action. All are in units of about equal effect.
    """

    def __init__(self, problem: Problem, highest: Mapping[str, float]) -> None:
        """`highest` has the greatest value that each imperfection may get."""
        self._problem = problem
        model = problem.station.model()
        self._dofs = np.array([*problem.robot_dofs, *problem.loose_dofs])
        self._joints = len(problem.robot_dofs)
        joints = model.dof_jntid[self._dofs]
        kinds = model.jnt_type[joints]
        is_first_half = self._dofs - model.jnt_dofadr[joints] < 3
        slides = kinds == mujoco.mjtJoint.mjJNT_SLIDE
        shifts = slides | ((kinds == mujoco.mjtJoint.mjJNT_FREE) & is_first_half)
        positions = np.where(shifts, _SHIFT, _ANGLE)
        self._units = np.r_[positions, positions / _TIME]
        names = [joint for device in problem.devices for joint in device.joints]
        self._actuators = [model.actuator(f"servo/{joint}").id for joint in names]
        longest = max(loop_delay(device, highest) for device in problem.devices)
        self._lags = min(math.ceil(longest * problem.rate) + 1, _MOST_LAGS)
        self.size = len(self._units) + (self._lags + 1) * self._joints
        self._data = mujoco.MjData(model)
        self._pool = mujoco.rollout.Rollout(nthread=0)
        self.simulations = 0
        """How many periods it has simulated for its differences."""

    def reset(self, episode: Episode, random: np.random.Generator) -> None:
        problem = self._problem
        self._episode = episode
        self._random = random
        model = copy.copy(episode.scene.model)
        dofs = problem.robot_dofs
        self._kp, self._kd = -model.actuator_biasprm[self._actuators, 1:3].T
        model.dof_frictionloss[dofs] = 0
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
        model.opt.tolerance = 1e-6
        make_implicit(model)
        # Stiffness is integrated explicitly, so it bounds the step.
        kp = np.maximum(self._kp, 1e-9)
        stable = np.sqrt(model.dof_M0[dofs] / kp) + (self._kd + model.dof_damping[dofs]) / kp
        longest = max(min(_LONGEST_STEP, stable.min() / 2), model.opt.timestep)
        steps = max(math.ceil(1 / problem.rate / longest - 1e-9), 2)
        model.opt.timestep = 1 / problem.rate / steps
        self._model = model
        self._times = (np.arange(steps) + 0.5) / steps
        delays = [loop_delay(d, episode.drawn) for d in problem.devices for _ in d.joints]
        self._profiles = np.array([self._profile(delay * problem.rate) for delay in delays])

    def outputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The derivatives of the observation and of the quantities by a deviation, at this tick."""
        problem = self._problem
        joints = self._joints
        physical = len(self._units)
        truth = np.zeros((problem.quantities.size, self.size))
        jacobian = problem.quantities.jacobian(self._episode.scene, self._dofs.tolist())
        truth[:, :physical] = jacobian * self._units
        tracking = truth[problem.joints].copy()
        tracking[:, physical : physical + joints] = -np.diag(self._units[:joints])
        action = np.eye(joints, self.size, self.size - joints)
        return np.vstack([truth[: problem.sensed], tracking, action]), truth

    def transition(self, step: Step) -> np.ndarray:
        """The derivative of the next deviation by this one and the action, side by side."""
        joints = self._joints
        physical = len(self._units)
        by_state, by_level, by_slope = self._differences(step)
        matrix = np.zeros((self.size, self.size + joints))
        matrix[:physical, :physical] = by_state
        # The setpoints from the next tick's back, each as a function of the deviation and action.
        setpoints = np.zeros((self._lags + 1, joints, self.size + joints))
        for lag in range(self._lags):
            setpoints[lag + 1] = np.eye(joints, self.size + joints, physical + lag * joints)
        gain = max(step.passed, _LEAST_PASSED) * self._problem.step / self._units[:joints]
        setpoints[0] = setpoints[1]
        setpoints[0, :, self.size :] = np.diag(gain)
        levels, slopes = np.einsum("jpk,kjs->pjs", self._profiles, setpoints)
        matrix[:physical] += by_level @ levels + by_slope @ slopes
        matrix[physical:-joints] = setpoints[:-1].reshape(self._lags * joints, -1)
        matrix[-joints:, self.size :] = np.eye(joints)
        return matrix

    def _profile(self, delay: float) -> np.ndarray:
        """[level or slope, setpoint]: the straight line that each adds to this period's targets."""
        ages = 1 - self._times + delay
        knots = np.arange(self._lags + 1)
        shares = np.transpose([np.interp(ages, knots, knot) for knot in np.eye(len(knots))])
        return np.polynomial.polynomial.polyfit(self._times - 0.5, shares, 1)

    def _differences(self, step: Step) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By the state, by a constant change of the targets, and by one that grows."""
        count = len(self._dofs)
        joints = self._joints
        robot = np.r_[:joints, count : count + joints]
        loose = np.r_[joints:count, count + joints : 2 * count]
        targets = 2 * count + np.arange(2 * joints)
        slopes = np.zeros((2 * count, 2 * count + 2 * joints))
        columns = np.r_[robot, targets]
        slopes[:, columns] = self._simulate(step, columns)
        speeds = step.qvel[self._dofs[joints:]] / self._units[count + joints :]
        if len(loose) and max(np.abs(slopes[loose]).max(), *np.abs(speeds)) > _UNTOUCHED:
            slopes[:, loose] = self._simulate(step, loose)
        else:  # objects that lie still and untouched stay wherever they are put
            slopes[loose] = 0
            slopes[joints:count, joints:count] = np.eye(count - joints)
        by_state, by_level, by_slope = np.split(slopes, [2 * count, 2 * count + joints], axis=1)
        return by_state, by_level, by_slope

    def _simulate(self, step: Step, columns: np.ndarray) -> np.ndarray:
        model = self._model
        count = len(self._dofs)
        joints = self._joints
        # Which way a difference is taken decides whether it feels a contact, so that is drawn.
        sizes = _DIFFERENCE * self._random.choice((-1.0, 1.0), len(columns))
        changes = np.zeros((len(columns) + 1, 2 * count + 2 * joints))
        changes[np.arange(len(columns)) + 1, columns] = sizes
        moves = np.zeros((2, len(changes), model.nv))
        moves[..., self._dofs] = np.hsplit(changes[:, : 2 * count] * self._units, 2)
        start = np.empty(mujoco.mj_stateSize(model, _STATE))
        mujoco.mj_getState(model, self._episode.scene.data, start, _STATE)
        starts = np.tile(start, (len(changes), 1))
        qpos = slice(1, 1 + model.nq)
        qvel = slice(qpos.stop, qpos.stop + model.nv)
        starts[:, qpos] = step.qpos
        starts[:, qvel] = step.qvel + moves[1]
        for row in np.flatnonzero(moves[0].any(axis=1)):
            mujoco.mj_integratePos(model, starts[row, qpos], moves[0, row], 1.0)
        levels, slopes = (c * self._units[:joints] for c in np.hsplit(changes[:, 2 * count :], 2))
        shifts = levels[:, None] + slopes[:, None] * (self._times[:, None] - 0.5)
        recorded = np.array(step.controls)[np.searchsorted(step.times, self._times, "right") - 1]
        controls = np.tile(recorded, (len(changes), 1, 1))
        speeds = slopes[:, None] * self._problem.rate
        controls[..., self._actuators] += self._kp * shifts + self._kd * speeds
        ends = self._roll_out(starts, controls)
        deviations = np.empty((2, len(columns), model.nv))
        for deviation, end in zip(deviations[0], ends[1:], strict=True):
            mujoco.mj_differentiatePos(model, deviation, 1.0, ends[0, qpos], end[qpos])
        deviations[1] = ends[1:, qvel] - ends[0, qvel]
        found = np.hstack(list(deviations[..., self._dofs])) / self._units / sizes[:, None]
        return np.nan_to_num(found.T).clip(-_STEEPEST, _STEEPEST)

    def _roll_out(self, starts: np.ndarray, controls: np.ndarray) -> Vector:
        model = self._model
        inputs = mujoco.mjtState.mjSTATE_CTRL.value
        if model.nmocap:  # a rollout would put them back where the model has them
            inputs |= mujoco.mjtState.mjSTATE_MOCAP_POS.value
            inputs |= mujoco.mjtState.mjSTATE_MOCAP_QUAT.value
            data = self._episode.scene.data
            poses = np.r_[data.mocap_pos.ravel(), data.mocap_quat.ravel()]
            controls = np.dstack([controls, np.tile(poses, (*controls.shape[:2], 1))])
        self.simulations += len(starts)
        states, _ = self._pool.rollout(model, self._data, starts, controls, control_spec=inputs)
        return states[:, -1]

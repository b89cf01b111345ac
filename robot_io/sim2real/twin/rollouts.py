"""Simulates many short windows of a device's motion at once, with many sets of parameters.

Each joint is stepped as MuJoCo steps it, but by itself: what the others do to it is taken from the
recording. So one pass of NumPy gives the derivatives for every joint's parameters.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from robot_io.sim.dynamics import FRICTION_IMPEDANCE
from robot_io.sim2real.twin.motion import Motion, Motors
from robot_io.station.resolve.overlay import LONGEST_DELAY

_WINDOW = 1.5  # seconds
_COMPARED_EVERY = 0.01
_MOST_LANES = 360  # windows times joints, which bounds the time that a fit takes
_FEWEST_WINDOWS = 24
_UPSET = 6

Residual = Callable[[np.ndarray], np.ndarray]
"""From (RESIDUAL_INPUTS, sets, windows, joints) to more effort, (sets, windows, joints)."""


class Rollouts:
    """Arrays are (steps, windows, joints)."""

    def __init__(self, motions: Sequence[Motion], motors: Motors) -> None:
        self.motors = motors
        step = motors.step
        self._lead = int(LONGEST_DELAY / step) + 2
        self._stride = round(_COMPARED_EVERY / step) or 1
        windows = _windows(motions)
        times = [start + step * np.arange(round(_WINDOW / step)) for _, start in windows]

        def gather(name: str) -> np.ndarray:
            rows = [
                [np.interp(at, m.times, values) for values in getattr(m, name).T.astype(float)]
                for (m, _), at in zip(windows, times, strict=True)
            ]
            return np.ascontiguousarray(np.transpose(rows, (2, 0, 1)))

        self._position = gather("position")
        self._velocity = gather("velocity")[0]
        self._inertia = gather("inertia")
        self._stiffness = gather("stiffness")
        self._outside = gather("rigid") - self._inertia * gather("acceleration")
        self._bias = gather("bias")
        self._support = gather("support")
        self._load = self._bias + self._support
        self._supply = np.array([[motion.supply] for motion, _ in windows])
        # A write counts from the start of the step that it falls in.
        late = step * (np.arange(-self._lead, len(times[0])) + 1 - 1e-4)
        self._drive = np.stack([motors.drive(m, start + late) for m, start in windows], axis=2)
        within = np.transpose(
            [at <= m.times[-1] for (m, _), at in zip(windows, times, strict=True)]
        )
        self.usable = ((gather("usable") == 1) & within[..., None])[:: self._stride]
        self._all_usable = self.usable
        kp, kd = self._drive[3:5, self._lead :: self._stride]
        self.coasts = (self.usable & (kp == 0)).any(axis=(0, 1))
        self.has_kd = (self.usable & (kd != 0)).any(axis=(0, 1))

    def run(
        self, values: Mapping[str, np.ndarray], delays: np.ndarray, residual: Residual | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each value is (sets, joints). Returns the errors of position and the motors' efforts,
        as (compared steps, sets, windows, joints)."""
        motors = self.motors
        step = self.motors.step
        of = {n: v[:, None] for n, v in values.items()}
        different, which = np.unique(delays, return_inverse=True)
        drives = np.stack([self._delayed(delay) for delay in different], axis=2)
        shape = (len(delays), *self._velocity.shape)
        position = self._position[0] + np.zeros(shape)
        velocity = self._velocity + np.zeros(shape)
        most = of["saturation"] * self._supply
        friction = of["friction"] + motors.mimic_friction
        least = -most
        armature = of["armature"] + motors.mimic_armature
        errors, efforts = np.empty((2, len(self.usable), *shape))
        changed = np.r_[True, (np.diff(drives, axis=1) != 0).any(axis=(2, 3, 4))[3:].any(axis=0)]
        last_motor = None
        for at, measured in enumerate(self._position):
            drive = drives[:, at] if len(different) == 1 else drives[:, at, which]
            if changed[at]:
                kp = drive[3] * of["kp_scale"]
                kd = drive[4] * of["kd_scale"]
                damping = np.maximum(of["damping"] - drive[5] * of["kd_scale"], 0)
                damping = damping + of["back_emf"] * (kp != 0) + motors.mimic_damping
            wanted = drive[0] * of["kp_scale"] + drive[1] * of["kd_scale"] + drive[2]
            wanted -= kp * position + kd * velocity
            motor = np.minimum(np.maximum(wanted, least), most)
            error = position - measured
            if at % self._stride == 0:
                errors[at // self._stride] = error
                efforts[at // self._stride] = motor
            pull = self._stiffness[at] * np.sin(error)
            inertia = self._inertia[at] + armature
            free = motor - pull - self._outside[at] - damping * velocity
            if residual:  # in the simulator it sees the motor's effort of the step before
                given = (motor if last_motor is None else last_motor) + self._support[at]
                inputs = np.array([position, velocity, given, self._bias[at] + pull])
                free += residual(inputs) * ((drive[3] != 0) | (drive[2] != 0))
                last_motor = motor
            grip = friction + of["load_friction"] * np.abs(motor + pull + self._load[at])
            stopping = FRICTION_IMPEDANCE * free + inertia * velocity / motors.grip_time
            free -= np.minimum(np.maximum(stopping, -grip), grip)
            velocity += free / (inertia / step + damping + kd * (motor == wanted))
            position += step * velocity
        usable = self.usable[:, None]
        return np.clip(np.nan_to_num(errors, nan=10), -10, 10) * usable, efforts * usable

    def leave_out_upsets(self, values: Mapping[str, np.ndarray], delay: float) -> None:
        """A grasp or a knock puts a joint far further off than in the other windows."""
        self.usable = self._all_usable
        errors = np.sqrt(np.mean(self.run(values, np.array([delay]))[0][:, 0] ** 2, axis=0))
        travel = np.ptp(self._position, axis=0) * self.usable.any(axis=0)
        moving = np.where(travel >= travel.max(axis=0) / 10, errors, np.nan)
        self.usable = self.usable & (errors <= _UPSET * np.nanquantile(moving, 0.6, axis=0))

    def _delayed(self, delay: float) -> np.ndarray:
        steps = len(self._position)
        whole, part = divmod(delay / self.motors.step, 1)
        first = self._lead - min(int(whole), self._lead - 1)
        newer, older = (self._drive[:, at : at + steps] for at in (first, first - 1))
        return newer + part * (older - newer)


def _windows(motions: Sequence[Motion]) -> list[tuple[Motion, float]]:
    """Each starts on a sample. Of too many, those in which the joints move most are kept."""
    windows = []
    activity = []
    for motion in motions:
        size = round(_WINDOW / (motion.times[1] - motion.times[0]))
        for at in range(int(np.argmax(motion.usable.any(axis=1))), len(motion.times) - 2, size):
            windows.append((motion, float(motion.times[at])))
            moving = np.abs(motion.velocity * motion.usable)[at : at + size]
            activity.append(np.sqrt(moving).sum() / size)
    most = max(_MOST_LANES // len(motions[0].track.joints), _FEWEST_WINDOWS)
    return [windows[index] for index in sorted(np.argsort(activity)[-most:])]

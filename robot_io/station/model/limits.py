"""Gathers joint limits from every source. The tightest wins, and its source is remembered."""

import math
from collections.abc import Sequence
from pathlib import Path

import mujoco
import numpy as np

from robot_io.files.units import DEGREES, MILLIMETRES, TURN, Unit
from robot_io.files.validation import EVERY
from robot_io.files.yaml_file import Document, Key
from robot_io.hal.device import JointLimits, ModelJoint
from robot_io.station.model.moveit_limits import read_moveit_limits
from robot_io.station.model.robot import RobotModel
from robot_io.station.schema.limits import (
    DEFAULT_ACCELERATION,
    DEFAULT_VELOCITY,
    JERK_PER_ACCELERATION,
    ActuatorLimits,
    require_own_joints,
)

RATES = ("velocity", "acceleration", "jerk", "effort")
_FARTHEST = {DEGREES: TURN, MILLIMETRES: 2.0}
_FASTEST = {DEGREES: 3 * TURN, MILLIMETRES: 5.0}
"""Past these, a limit that does not narrow the model's was probably written in that unit."""


class LimitTable:
    """Each joint's limits so far. `notes` names those that were written to no effect."""

    def __init__(self, robot: RobotModel) -> None:
        self._robot = robot
        self.notes: list[str] = []
        self._values: dict[str, dict[str, float]] = {joint: {} for joint in robot.joints}
        self.sources: dict[str, dict[str, str]] = {joint: {} for joint in robot.joints}
        for joint in robot.joints:
            self._read_model(joint)
        if robot.from_urdf:
            for joint, limit, value, tag in robot.from_urdf.limits:
                if joint in self._values:
                    self.tighten(joint, limit, value, f"{robot.path.name} ({tag})")

    def tighten(self, joint: str, limit: str, value: float, source: str) -> None:
        known = self._values[joint].get(limit)
        if known is None or (value > known if limit == "lower" else value < known):
            self._values[joint][limit] = float(value)
            self.sources[joint][limit] = source

    def knows(self, joint: str, limit: str) -> bool:
        return limit in self._values[joint]

    def of(self, joints: Sequence[str]) -> JointLimits:
        def column(limit: str) -> tuple[float, ...]:
            none = -math.inf if limit == "lower" else math.inf
            return tuple(self._values[joint].get(limit, none) for joint in joints)

        return JointLimits(*(column(limit) for limit in ("lower", "upper", *RATES)))

    def rest_of(self, joint: str) -> float:
        """The model's own position of it, moved into its range."""
        bounds = self.of([joint])
        rest = float(self._robot.model.joint(joint).qpos0[0])
        return min(max(rest, bounds.lower[0]), bounds.upper[0])

    def random_poses(self, joints: Sequence[str], count: int) -> list[dict[str, float]]:
        """Throughout these joints' ranges, and the same each time."""
        bounds = self.of(joints)
        lower = np.where(np.isinf(bounds.lower), -math.pi, bounds.lower)
        upper = np.where(np.isinf(bounds.upper), math.pi, bounds.upper)
        shares = np.random.default_rng(0).random((count, len(joints)))
        poses = (lower * (1 - shares) + upper * shares).tolist()
        return [dict(zip(joints, pose, strict=True)) for pose in poses]

    def unit_of(self, joint: str) -> Unit:
        """The one that this joint's figures are written in by mistake."""
        return MILLIMETRES if self.as_modelled(joint, grips=False).slides else DEGREES

    def as_modelled(self, joint: str, grips: bool) -> ModelJoint:
        compiled = self._robot.model.joint(joint)
        lower, upper = compiled.range.tolist() if compiled.limited[0] else (-math.inf, math.inf)
        return ModelJoint(
            lower, upper, bool(compiled.type[0] == mujoco.mjtJoint.mjJNT_SLIDE), grips
        )

    def read_moveit(self, path: Path, joints: Sequence[str]) -> bool:
        """Returns whether it limits how quickly any of these joints moves."""
        limits, document = read_moveit_limits(path, joints, self._values)
        for joint, limit, value, key in limits:
            self._check_unit(joint, limit, value, document, key)
            self.tighten(joint, limit, value, document.line(key[:2]))
        self.notes += document.notes
        mimics = [mimic for mimic, leader, *_ in self._robot.couplings() if leader in joints]
        return any(
            limit in ("velocity", "acceleration", "jerk") and joint in (*joints, *mimics)
            for joint, limit, *_ in limits
        )

    def read_section(
        self, limits: ActuatorLimits, joints: Sequence[str], document: Document, key: Key
    ) -> None:
        require_own_joints(limits.position, joints, document, (*key, "position"))
        for joint, (lower, upper) in limits.position.items():
            here = (*key, "position", joint)
            if not lower < upper:
                raise document.error(here, "write [low, high], low first.")
            self._apply_key([(joint, "lower", lower), (joint, "upper", upper)], document, here)
        for limit in RATES:
            values = getattr(limits, limit)
            require_own_joints(values, joints, document, (*key, limit))
            for name, value in values.items():
                meant = [j for j in joints if j not in values] if name == EVERY else [name]
                self._apply_key([(j, limit, value) for j in meant], document, (*key, limit, name))

    def _apply_key(
        self, limits: list[tuple[str, str, float]], document: Document, key: Key
    ) -> None:
        """Each entry is a joint, a limit and a value. Leaves a note if none comes into force."""
        source = document.line(key)
        key = tuple(part for part in key if part != EVERY)
        for joint, limit, value in limits:
            self._check_unit(joint, limit, value, document, key)
            self.tighten(joint, limit, value, source)
        finite = [(joint, limit, value) for joint, limit, value in limits if math.isfinite(value)]
        if finite and not any(self._is_in_force(*written) for written in finite):
            joint, limit, _ = finite[0]
            tighter = f"{self.sources[joint][limit]} has {self._values[joint][limit]:.4g}"
            document.note(key, f"this has no effect: the tightest limit wins, and {tighter}.")

    def _is_in_force(self, joint: str, limit: str, value: float) -> bool:
        return math.isclose(self._values[joint][limit], value, rel_tol=0.01)

    def _check_unit(
        self, joint: str, limit: str, value: float, document: Document, key: Key
    ) -> None:
        unit = self.unit_of(joint)
        modelled = self.as_modelled(joint, grips=False)
        if limit in ("lower", "upper") and _FARTHEST[unit] < abs(value) < math.inf:
            reach = max(abs(modelled.lower), abs(modelled.upper))
            if abs(value) > 1.5 * reach:
                bounds = f"{modelled.lower:.4g} to {modelled.upper:.4g}"
                problem = f"{value:g} is far outside the model's {bounds}. {unit.hint(value)}"
                raise document.error(key, problem)
            if math.isinf(reach):
                document.note(key, f"{value:g} is very far. {unit.hint(value)}")
        elif limit == "velocity" and value > _FASTEST[unit]:
            is_the_models = self.knows(joint, limit) and value <= 1.5 * self._values[joint][limit]
            if not is_the_models:
                document.note(key, f"{value:g} a second is very fast. {unit.hint(value)}")

    def follow_couplings(self) -> None:
        """A joint may not drive its mimic past the mimic's own limits."""
        for follower, leader, multiplier, offset in self._robot.couplings():
            if multiplier == 0 or not {follower, leader} <= self._values.keys():
                continue
            for limit, value in list(self._values[follower].items()):
                source = f"{self.sources[follower][limit]}, through {follower}"
                if limit in ("lower", "upper"):
                    side = "lower" if (limit == "lower") == (multiplier > 0) else "upper"
                    if math.isfinite(value):
                        self.tighten(leader, side, (value - offset) / multiplier, source)
                elif limit != "effort":
                    self.tighten(leader, limit, value / abs(multiplier), source)
                elif self._robot.actuators_of(follower) and not self._robot.actuators_of(leader):
                    self.tighten(leader, limit, value * abs(multiplier), source)

    def fill_defaults(self, joints: Sequence[str]) -> None:
        for joint in joints:
            column = 1 if self.as_modelled(joint, grips=False).slides else 0
            self._default(joint, "velocity", DEFAULT_VELOCITY[column])
            self._default(joint, "acceleration", DEFAULT_ACCELERATION[column])
            self._default(
                joint, "jerk", JERK_PER_ACCELERATION * self._values[joint]["acceleration"]
            )

    def _default(self, joint: str, limit: str, value: float) -> None:
        if not self.knows(joint, limit):
            self.tighten(joint, limit, value, "default")

    def _read_model(self, joint: str) -> None:
        model = self._robot.model
        source = self._robot.path.name
        index = model.joint(joint).id
        if model.jnt_limited[index]:
            self.tighten(joint, "lower", model.jnt_range[index, 0], source)
            self.tighten(joint, "upper", model.jnt_range[index, 1], source)
        if model.jnt_actfrclimited[index]:
            self._effort(joint, model.jnt_actfrcrange[index], source)
        for actuator in self._robot.actuators_of(joint):
            gear = model.actuator_gear[actuator, 0]
            gain = model.actuator_gainprm[actuator, 0]
            biased = model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE
            if model.actuator_forcelimited[actuator]:
                self._effort(joint, model.actuator_forcerange[actuator] * gear, source)
            if not model.actuator_ctrllimited[actuator] or model.actuator_dyntype[actuator]:
                continue
            if not biased:
                self._effort(joint, model.actuator_ctrlrange[actuator] * gear * gain, source)
            elif gain == -model.actuator_biasprm[actuator, 1] != 0:
                lower, upper = sorted(model.actuator_ctrlrange[actuator] / gear)
                self.tighten(joint, "lower", lower, f"{source} (ctrlrange)")
                self.tighten(joint, "upper", upper, f"{source} (ctrlrange)")

    def _effort(self, joint: str, bounds: Sequence[float], source: str) -> None:
        if magnitudes := [abs(bound) for bound in bounds if bound]:
            self.tighten(joint, "effort", min(magnitudes), source)

"""How a real device differs from its model. Only simulated and emulated worlds use it. Private."""

from typing import Literal

from msgspec import Struct


class JointDynamics(Struct, frozen=True, kw_only=True):
    """One joint's parameters, in SI units. None keeps the model's value. docs/sim2real.md gives the
    equations."""

    kp_scale: float = 1.0
    kd_scale: float = 1.0
    saturation: float | None = None
    back_emf: float = 0.0
    damping: float | None = None
    armature: float | None = None
    friction: float | None = None
    load_friction: float = 0.0


class Dynamics(Struct, frozen=True, kw_only=True):
    """A device's identified dynamics. `delay` is in seconds."""

    joints: tuple[JointDynamics, ...]
    delay: float = 0.0
    residual: bytes = b""
    """An ONNX network, from `state` (joints, RESIDUAL_INPUTS) to `effort` (joints)."""
    of: Literal["model", "servo"] = "model"
    """What it differs from: the model's own actuators, or the station's soft servos."""
    gravity_compensation: bool = False
    """Whether the simulated controller still carries the robot's weight."""

    @property
    def changes_joints(self) -> bool:
        """Whether it is more than a delay."""
        return bool(self.residual) or any(joint != JointDynamics() for joint in self.joints)


RESIDUAL_INPUTS = ("position", "velocity", "motor effort", "bias effort")

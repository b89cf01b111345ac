"""How a position servo follows its goal."""

import math

from msgspec import Struct


class ServoLaw(Struct, frozen=True, kw_only=True):
    """One joint's servo, in SI units at the joint.

    Its motor exerts clip(stiffness (profile - q), ±effort) - damping dq. The profile goes to the
    goal within `speed` and `acceleration`.
    """

    stiffness: float
    damping: float
    """Back-EMF and the gears' viscous friction together."""
    effort: float
    """At stall, on its supply and within any limit that it has been given."""
    speed: float = math.inf
    acceleration: float = math.inf
    step: float = 0.0
    """Of its encoder."""
    armature: float | None = None
    """Its rotor's inertia, as the joint feels it. None keeps the model's, as for `friction`."""
    friction: float | None = None

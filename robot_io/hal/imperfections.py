"""What varies in a simulated world, and the values that a seed gives it. Private."""

import hashlib
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

START = "start."
"""How the names begin of what is drawn only once, when the world is made."""


class Edit(Struct, frozen=True):
    """A change to an attribute of the `mujoco.MjModel`, such as `body_mass` or `opt.gravity`."""

    attribute: str
    indices: tuple[int, ...]
    """Into the flattened array. For `turn`, those of a quaternion."""
    how: Literal["set", "scale", "add", "turn"]
    axis: tuple[float, ...] = ()
    """What `turn` turns about, in the parent's frame."""


class Variation(Struct, frozen=True):
    """A range from which a seed draws one value."""

    low: float
    high: float
    edits: tuple[Edit, ...] = ()
    """With none, the simulator looks the value up by its name."""
    emulated: bool = False
    """It also reaches an emulated world."""


Imperfections = dict[str, Variation]
"""By their dotted names, such as `devices.arm.kp_scale.elbow`."""


def bits(seed: int, episode: int, name: str) -> int:
    """64 random bits. Each name has its own, so that adding a variation changes no other."""
    digest = hashlib.blake2b(f"{seed}/{episode}/{name}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big")


def draw(imperfections: Mapping[str, Variation], seed: int, episode: int = 0) -> dict[str, float]:
    return {
        name: v.low + (v.high - v.low) * bits(seed, episode, name) / 2**64
        for name, v in imperfections.items()
        if not (episode and name.startswith(START))
    }

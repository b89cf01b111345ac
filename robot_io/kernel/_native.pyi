"""Arguments are positional, and are never changed. Arrays of different lengths raise ValueError.

An excess is by how much the worst value is past its limit: zero or less if all are within, and
infinite for NaN.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from robot_io.geometry.vector import Vector

_Values: TypeAlias = Sequence[float] | np.ndarray
_Rows: TypeAlias = tuple[list[int], Vector, np.ndarray]

def array_to_bytes(array: Any, /) -> Any:
    """An `enc_hook` for msgspec: an array as float64 bytes, and a NumPy number as Python's."""

def array_from_bytes(kind: type, data: bytes, /) -> Vector:
    """The `dec_hook` that goes with it."""

def memory_at(address: int, count: int, /) -> memoryview:
    """A view of that many bytes. Nothing is checked, and it must not outlive them."""

def total(fields: tuple[Any, ...], /) -> float:
    """The sum of all values of those fields that are arrays or lists."""

def first_misshapen(fields: tuple[Any, ...], count: int, /) -> int:
    """The index of the first that is neither None nor an array of `count` real numbers.

    If there is none, the number of fields.
    """

def subtract(values: _Values, others: _Values, /) -> Vector: ...
def clip(values: _Values, lower: _Values, upper: _Values, /) -> list[float]: ...
def clip_size(values: _Values, limits: _Values, /) -> Vector:
    """Clips to ±limits."""

def clip_step(position: _Values, last: _Values, speeds: _Values, seconds: float, /) -> list[float]:
    """As near to `position` as each joint gets from `last` at its speed. NaN stays NaN."""

def range_excess(values: _Values, lower: _Values, upper: _Values, /) -> float: ...
def size_excess(values: _Values, limits: _Values, /) -> float:
    """Over ±limits."""

def differentiate(
    position: _Values,
    last: _Values,
    before: _Values,
    earlier: _Values,
    period: float,
    max_velocity: _Values,
    max_acceleration: _Values,
    max_jerk: _Values,
    /,
) -> tuple[list[float], list[float], float]:
    """The velocity and acceleration at the newest of four positions, and the excess.

    The velocity limit also applies to the step's mean velocity, and to the peak that is reached
    while the acceleration is ramped down.
    """

def pd_efforts(
    kp: _Values,
    goal: _Values,
    position: _Values,
    kd: _Values,
    goal_velocity: _Values,
    velocity: _Values,
    feed_forward: _Values,
    /,
) -> Vector: ...
def approach_velocity(
    distance: _Values, acceleration: _Values, max_velocity: _Values, seconds: float, /
) -> Vector:
    """Covers no distance in under `seconds`, and can be stopped with half of the acceleration."""

def advance_profile(
    position: _Values,
    velocity: _Values,
    goal: _Values,
    max_velocity: _Values,
    acceleration: _Values,
    period: float,
    /,
) -> tuple[Vector, Vector]:
    """The next position and velocity of a trapezoid that stops at the goal."""

def distance_from_span(
    measured: _Values, sent: _Values, expected: _Values, widest: _Values, /
) -> Vector:
    """Each joint's, from the span that goes from `sent` toward `expected` for at most `widest`."""

def coasting(
    velocity: _Values, acceleration: _Values, max_acceleration: _Values, ramps: _Values, /
) -> Vector:
    """The velocity once the acceleration is ramped down. `ramps` is the time from its limit."""

def look_ahead(
    velocity: _Values, next_velocity: _Values, acceleration: _Values, lag: float, shortest: float, /
) -> tuple[float, Vector]:
    """The horizon, which is the time to stop plus two lags, and each joint's most travel in it."""

def closing_excess(
    spare: _Values, rates: np.ndarray, velocity: _Values, horizon: float, /
) -> float:
    """Of the speed at which a gap closes, over max(spare, 0) / horizon."""

def velocity_constraints(
    gaps: Sequence[tuple[Vector, np.ndarray]],
    horizon: float,
    retreat: float,
    centre: _Values,
    reach: _Values,
    max_velocity: _Values,
    /,
) -> tuple[np.ndarray, Vector, Vector]:
    """A QP's rows, and its upper and lower bounds: the joints' first, and then the rows'.

    The velocity lies within centre ± reach, and rates · velocity ≥ min(-spare / horizon, retreat).
    A gap that no velocity within the limits closes too fast is left out.
    """

class Changes:
    """Counts, for each joint, how often what was sent was over `least` from what was requested."""

    def __init__(self, joints: int, least: float, /) -> None: ...
    def add(self, requested: _Values, sent: _Values, /) -> bool:
        """Returns whether any joint was changed."""
    def rows(self) -> list[tuple[int, float, float, int]]:
        """For each joint that has been changed: its index, the latest two values, and the count."""

class Linkage:
    """A MuJoCo model and its data, as one device's own joints move them.

    `drives` is [joint, own joint]. A mimic is (follower, leader, offset, multiplier). `moved_by`
    lists each body's joints, and `slides` is 1 for each joint that slides.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        addresses: Sequence[int],
        own: Sequence[int],
        drives: np.ndarray,
        mimics: Sequence[tuple[int, int, float, float]],
        moved_by: Sequence[Sequence[int]],
        slides: Sequence[int],
        /,
    ) -> None: ...
    def place(self, position: _Values, /) -> None:
        """Sets the own joints and the mimics, and runs mj_kinematics."""

    def place_beside(self, other: Linkage, position: _Values, /) -> None:
        """The same, with all other joints as `other` has them."""

    def set_peer_position(self, joints: Sequence[int], position: _Values, /) -> None:
        """It counts from the next `place`."""

    def set_peer_velocity(
        self, joints: Sequence[int], velocity: _Values, age: float, lags: _Values, /
    ) -> None:
        """Those joints may have gone on at that speed for `age` plus their lags."""

    def own_position(self) -> Vector: ...
    def site_pose(self, site: int, /) -> tuple[Vector, Vector]:
        """Its position, and its quaternion as xyzw."""

    def site_speed(self, site: int, velocity: _Values, /) -> float: ...
    def geom_speeds(self, geoms: Sequence[int], velocity: _Values, /) -> list[float]:
        """At most, of each geom's fastest point."""

    def jacobian(self, body: int, point: _Values, /) -> np.ndarray:
        """[axis, own joint], of a point in the world's frame that moves with the body."""

class Distances:
    """Pairs of geoms, as `linkage` was placed at the last survey. It moves `trial` as it needs.

    A side is (geom, the joints that move it alone). A pair is (side, side, margin, share, whether
    both are the arm's own links, whether both are bounded and convex). A negative margin marks a
    pair that may touch. A rate under `no_lever` counts as zero.

    A pair's gap is its distance as placed or as measured, whichever is less. Its spare room is
    (gap - margin - the peers' unseen travel) * share. Rows are (pairs, spare room, rates).
    """

    def __init__(
        self,
        linkage: Linkage,
        trial: Linkage,
        sides: Sequence[tuple[int, Sequence[int]]],
        pairs: Sequence[tuple[int, int, float, float, bool, bool]],
        floor_share: float,
        no_lever: float,
        noise: float,
        /,
    ) -> None: ...
    def survey(
        self, travel: _Values, measured: _Values, zone: float, /
    ) -> tuple[list[int], list[float], list[float]]:
        """Call it after each `place`. Gives the pairs that may touch and that `travel` could bring
        within `zone`, their gaps, and the most speed at which other devices move them."""

    def set_touch_margin(self, margin: float, /) -> None: ...
    def own_links_within_margin(self) -> list[int]: ...
    def gaps(self, velocity: _Values, spread: _Values, horizon: float, /) -> _Rows:
        """Rows for the survey's pairs, and for all whose spare room some velocity within
        velocity ± spread uses up within the horizon. There may be more."""

    def gaps_as_measured(self, measured: _Values, within: float, /) -> _Rows:
        """Rows for the shared pairs with a gap under `within`, linearised at `measured`."""

    def contacts(self, pairs: Sequence[int], /) -> tuple[Vector, Vector, np.ndarray, np.ndarray]:
        """Their distances as placed and as measured, their first geoms' points, and normals."""

    def intrusion(self, position: _Values, together: Sequence[int], /) -> tuple[float, float]:
        """How much too near the pairs would be at `position`: the worst of them, and the sum of
        those that count `together`. Zero if they are not.

        A pair may lose its share of the room above its floor, and `noise`. The floor is
        `floor_share` of the margin's size below the margin.
        """

"""Keeps the robot's shapes from itself, the table, keep-out shapes and other arms."""

from collections.abc import Sequence

import mujoco
import numpy as np

from robot_io import kernel
from robot_io.geometry.vector import Vector
from robot_io.safety.collision_pairs import Pairs
from robot_io.safety.filters.barrier import Barrier, Gaps
from robot_io.safety.filters.touch import SLOW_ZONE, TOUCHING, Touch
from robot_io.safety.kinematics import Kinematics

_FLOOR = 0.5  # of a margin: how far into it braking may end
_NO_LEVER = 1e-3  # m/rad; such a joint must not be blocked by a gap that it hardly changes
_PEER_IS_CLOSE = 0.08  # m
_NOISE = 1e-5  # m, of a distance between convex shapes
_UNBOUNDED = (mujoco.mjtGeom.mjGEOM_PLANE, mujoco.mjtGeom.mjGEOM_SDF)
"""No bounds are trusted for these, so they are measured on every tick."""


class Collision(Barrier):
    """Steering aims at a pair's margin. Braking must end no more than half of it further in."""

    name = "collision"

    def __init__(self, kinematics: Kinematics, pairs: Pairs) -> None:
        self._kinematics = kinematics
        self._pairs = pairs
        self._distances = _distances(kinematics, pairs)
        self._press_margin = float(pairs.margin.min(initial=0))
        moves_second = (pairs.signs > 0) @ kinematics.own_drives.any(axis=1)
        self._moved = np.where(moves_second, pairs.geoms[:, 1], pairs.geoms[:, 0]).tolist()
        """Of each pair, the geom that this device moves."""
        self._rows: list[int] = []
        """The pair that each of the last gaps stands for."""

    def survey(self, travel: Vector) -> None:
        kinematics = self._kinematics
        distances = self._distances
        self._touching, gaps, peer_speeds = distances.survey(travel, kinematics.measured, SLOW_ZONE)
        tool = [self._moved[pair] for pair in self._touching]
        self._touch = Touch(kinematics, tool, gaps, peer_speeds)
        self._touch_margin = self._touch.margin(self._press_margin)
        distances.set_touch_margin(self._touch_margin)
        self._folded = self._find_folded()

    def gaps(self, velocity: Vector, spread: Vector, horizon: float) -> Gaps:
        self._rows, spare, rates = self._distances.gaps(velocity, spread, horizon)
        gaps = Gaps(spare, rates)
        kinematics = self._kinematics
        if kinematics.is_soft and not kinematics.presses and self._touch.nearest < TOUCHING:
            self._lift_snags(gaps)
        if self._folded:
            gaps = self._join_folded(gaps)
        if kinematics.is_soft:
            gaps = self._add_as_measured(gaps)
        return gaps

    def speed_scale(self, velocity: Vector) -> float:
        return self._touch.speed_scale(velocity)

    def allows(self, position: Sequence[float] | Vector) -> bool:
        deepest, of_folded = self._distances.intrusion(position, self._folded)
        return deepest <= 0 and of_folded <= 0

    def describe(self, gap: int) -> str:
        pair = self._rows[gap]
        moved = self._moved[pair]
        first, second = self._pairs.geoms[pair]
        other = first if second == moved else second
        return f"{self._name(other)} is in the way of {self._name(moved)}"

    def _find_folded(self) -> list[int]:
        """If some of the arm's links lie deep in each other: all that are within their margin."""
        close = self._distances.own_links_within_margin()
        if not close:
            return []
        distance, *_ = self._distances.contacts(close)
        floors = (1 - _FLOOR) * self._pairs.margin[close]
        return close if (distance < floors).any() else []

    def _join_folded(self, gaps: Gaps) -> Gaps:
        """Links that lie folded on each other count as one gap, so that the whole may be eased."""
        is_folded = np.isin(self._rows, self._folded)
        distance, *_ = self._distances.contacts(self._folded)
        nearest = self._folded[int(distance.argmin())]
        self._rows = [*(pair for pair in self._rows if pair not in self._folded), nearest]
        rates = np.vstack([gaps.rates[~is_folded], gaps.rates[is_folded].sum(axis=0)])
        return Gaps(np.append(gaps.spare[~is_folded], 0), rates)

    def _lift_snags(self, gaps: Gaps) -> None:
        """Narrows the gaps, and tilts their rates, where a soft tool has caught on the scene."""
        rows = np.searchsorted(self._rows, self._touching)
        distance, measured, points, normals = self._distances.contacts(self._touching)
        lift, growth = self._touch.snags(points, normals)
        spare = distance - self._touch_margin - lift
        caught = (measured < TOUCHING) & (lift > 0) & (spare < gaps.spare[rows])
        gaps.spare[rows[caught]] = spare[caught]
        gaps.rates[rows[caught]] -= growth[caught]

    def _add_as_measured(self, gaps: Gaps) -> Gaps:
        """Adds the gaps to another arm again, taken where this one really is.

        From their setpoints, two soft arms can each seem to pass above the other. From where they
        are, both see the same gap, and so agree on which way it opens.
        """
        measured = self._kinematics.measured
        pairs, spare, rates = self._distances.gaps_as_measured(measured, _PEER_IS_CLOSE)
        if not pairs:
            return gaps
        self._rows += pairs
        return Gaps(np.concatenate([gaps.spare, spare]), np.concatenate([gaps.rates, rates]))

    def _name(self, geom: int) -> str:
        """One that `collisions.allow` takes."""
        model = self._kinematics.model
        return model.geom(geom).name or model.body(model.geom_bodyid[geom]).name


def _distances(kinematics: Kinematics, pairs: Pairs) -> kernel.Distances:
    """Pairs share their sides, so that the kernel bounds each side's motion once."""
    is_convex = ~np.isin(kinematics.model.geom_type, list(map(int, _UNBOUNDED)))
    sides: dict[tuple[int, tuple[int, ...]], int] = {}

    def side(geom: int, is_moved_by: np.ndarray) -> int:
        joints = tuple(np.flatnonzero(is_moved_by).tolist())
        return sides.setdefault((int(geom), joints), len(sides))

    specs = []
    for geoms, margin, share, own_links, signs in zip(*pairs, strict=True):
        first = side(geoms[0], signs < 0)
        second = side(geoms[1], signs > 0)
        are_convex = bool(is_convex[geoms].all())
        specs.append((first, second, float(margin), float(share), bool(own_links), are_convex))
    trial = kinematics.trial_linkage()
    return kernel.Distances(
        kinematics.linkage, trial, list(sides), specs, _FLOOR, _NO_LEVER, _NOISE
    )

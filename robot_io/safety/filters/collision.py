"""Keeps the robot's shapes from itself, the table, keep-out shapes and other arms."""

from collections.abc import Sequence

import mujoco
import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.safety.collision_pairs import Pairs
from robot_io.safety.filters.barrier import Barrier, Gaps
from robot_io.safety.filters.touch import SLOW_ZONE, TOUCHING, Touch
from robot_io.safety.kinematics import Kinematics

_FAR = 10.0
_NO_LEVER = 1e-3  # m/rad; such a joint must not be blocked by a gap that it hardly changes
_PEER_IS_CLOSE = 0.08  # m
_NOISE = 1e-5  # of a distance between convex shapes


class Collision(Barrier):
    """Steering aims at a pair's margin. Braking must end no more than half of it further in."""

    name = "collision"

    def __init__(self, kinematics: Kinematics, pairs: Pairs) -> None:
        self._kinematics = kinematics
        self._pairs = pairs
        model = kinematics.model
        self._radius = model.geom_rbound
        # A plane has no bounding sphere, so it is always measured.
        self._radii = np.where(self._radius > 0, self._radius, _FAR)[pairs.geoms].sum(axis=1)
        self._carries = [np.maximum(-pairs.signs, 0), np.maximum(pairs.signs, 0)]
        self._touches = pairs.margin < 0
        self._matters_within = np.where(self._touches, SLOW_ZONE, pairs.margin)
        first, second = pairs.geoms.T
        self._moved = np.where(self._carries[1] @ kinematics.own_drives.any(axis=1), second, first)
        self._geoms = pairs.geoms.tolist()
        self._ends = np.zeros((len(pairs.geoms), 6))
        self._rows = list(self._ends)
        self._own_drives = np.abs(kinematics.own_drives)

    def gaps(self, travel: Vector) -> Gaps:
        error = self._kinematics.own_error()
        peers_travel = self._choose_near(travel + np.abs(error))
        distance, rates = self._linearise(self._near)
        measured = distance + rates @ error
        least = np.minimum(distance, measured)
        margin = self._margins(least)
        self._set_floors(distance, least, margin)
        spare = (least - margin - peers_travel) * self._pairs.share[self._near]
        self._lift_snags(measured, distance - margin, spare, rates)
        # Links that lie folded on each other count as one gap, so that easing the whole is allowed.
        inside = self._inside
        gaps = Gaps(np.append(spare[~inside], 0), np.vstack([rates[~inside], rates[inside].sum(0)]))
        is_shared = self._pairs.share[self._near] < 1
        again = is_shared & (least < _PEER_IS_CLOSE) & self._kinematics.is_soft
        self._measured_pairs = self._near[again]
        if not again.any():
            return gaps
        more = self._as_measured(self._measured_pairs, (margin + peers_travel)[again], error)
        return Gaps(np.append(gaps.spare, more.spare), np.vstack([gaps.rates, more.rates]))

    def speed_scale(self, velocity: Vector) -> float:
        return self._touch.speed_scale(velocity) if self._touch else 1.0

    def allows(self, position: Sequence[float], travel: Vector) -> bool:
        at_risk = self._inside | (self._before - self._levers @ travel < self._lowest)
        if not at_risk.any():
            return True
        self._kinematics.place(position)
        at_risk &= self._inside | (self._at_least()[self._near] < self._lowest)
        change = self._measure(self._near[at_risk]) - self._lowest[at_risk]
        inside = self._inside[at_risk]
        return bool(np.all(change[~inside] >= 0) and change[inside].sum() >= 0)

    def describe(self, gap: int) -> str:
        folded = self._near[self._before.argmin()]  # the nearest pair stands for them all
        pair = [*self._near[~self._inside], folded, *self._measured_pairs][gap]
        moved = self._moved[pair]
        other = sum(self._geoms[pair]) - moved
        return f"{self._name(other)} is in the way of {self._name(moved)}"

    def _choose_near(self, travel: Vector) -> Vector:
        """Finds the pairs within reach. Returns how far other devices may have closed each."""
        kinematics = self._kinematics
        pairs = self._pairs
        centres = kinematics.data.geom_xpos
        (first, second) = pairs.geoms.T
        arms = _length(centres[:, None] - kinematics.data.xanchor) + self._radius[:, None]
        arms[:, kinematics.slides] = 1
        levers = arms[first] * self._carries[0] + arms[second] * self._carries[1]
        own_levers = levers @ self._own_drives
        peers_travel = levers @ kinematics.peer_travel
        at_least = self._at_least() - peers_travel
        in_reach = (at_least - self._matters_within) * pairs.share < own_levers @ travel
        self._near = np.flatnonzero(in_reach)
        self._levers = own_levers[self._near]
        self._peer_speeds = levers[self._near] @ kinematics.peer_speed
        return peers_travel[self._near]

    def _at_least(self) -> Vector:
        """Each pair's distance, by its bounding spheres."""
        centres = self._kinematics.data.geom_xpos
        (first, second) = self._pairs.geoms.T
        return _length(centres.take(first, 0) - centres.take(second, 0)) - self._radii

    def _linearise(self, pairs: np.ndarray) -> tuple[Vector, np.ndarray]:
        """Each pair's distance, and how fast each joint opens it."""
        distance = self._measure(pairs)
        ends = self._ends[pairs]
        self._normals = (ends[:, 3:] - ends[:, :3]) / np.where(distance == 0, 1, distance)[:, None]
        rates = self._kinematics.rates(ends[:, :3], self._normals, self._pairs.signs[pairs])
        rates[np.abs(rates) < _NO_LEVER] = 0
        return distance, rates

    def _margins(self, distance: Vector) -> Vector:
        """The distance that each near pair keeps now."""
        margin = self._pairs.margin[self._near]
        touches = self._touches[self._near]
        self._touch = None
        if touches.any():
            tool = self._moved[self._near[touches]]
            self._touch = Touch(self._kinematics, tool, distance[touches])
            self._touch.share_speed(self._peer_speeds[touches])
            margin[touches] = self._touch.margins(margin[touches])
        return margin

    def _lift_snags(self, measured: Vector, room: Vector, spare: Vector, rates: np.ndarray) -> None:
        """Narrows `spare` and tilts `rates` where a soft tool has caught on the scene."""
        kinematics = self._kinematics
        if not (self._touch and kinematics.is_soft) or kinematics.presses:
            return
        rows = np.flatnonzero(self._touches[self._near])
        touching = measured[rows] < TOUCHING
        if touching.any():
            lift, growth = self._touch.snags(self._ends[self._near[rows], :3], self._normals[rows])
            caught = touching & (lift > 0) & (room[rows] - lift < spare[rows])
            spare[rows[caught]] = (room[rows] - lift)[caught]
            rates[rows[caught]] -= growth[caught]

    def _as_measured(self, pairs: np.ndarray, margin: Vector, error: Vector) -> Gaps:
        """The gaps to another arm, taken where this one really is.

        From their setpoints, two soft arms can each seem to pass above the other. From where they
        are, both see the same gap, and so agree on which way it opens.
        """
        kinematics = self._kinematics
        kinematics.place(kinematics.measured.tolist())
        distance, rates = self._linearise(pairs)
        kinematics.place((kinematics.measured - error).tolist())
        least = distance - np.maximum(rates @ error, 0)
        return Gaps((least - margin) * self._pairs.share[pairs], rates)

    def _set_floors(self, distance: Vector, least: Vector, margin: Vector) -> None:
        """Notes how near braking may bring each pair, and which links lie folded."""
        floor = margin - np.abs(margin) / 2
        share = self._pairs.share[self._near]
        own = self._pairs.own_links[self._near]
        self._before = distance
        self._lowest = distance - np.maximum(distance - floor, 0) * share - _NOISE
        self._inside = own & (least < margin) & (own & (distance < floor)).any()

    def _measure(self, pairs: np.ndarray) -> Vector:
        model = self._kinematics.model
        data = self._kinematics.data
        distance = mujoco.mj_geomDistance
        geoms = self._geoms
        rows = self._rows
        return np.array([distance(model, data, *geoms[p], _FAR, rows[p]) for p in pairs.tolist()])

    def _name(self, geom: int) -> str:
        """One that `collisions.allow` takes."""
        model = self._kinematics.model
        return model.geom(geom).name or model.body(model.geom_bodyid[geom]).name


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))

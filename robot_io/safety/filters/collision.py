"""Keeps the robot's shapes from itself, the table, keep-out shapes and other arms."""

from collections.abc import Sequence

import mujoco
import numpy as np

from robot_io.hal.samples import Vector
from robot_io.safety.collision_pairs import Pairs
from robot_io.safety.filters.barrier import Barrier, Gaps
from robot_io.safety.kinematics import Kinematics

_FAR = 10.0
_NO_LEVER = 1e-3  # m/rad; such a joint must not be blocked by a gap that it hardly changes
_DRAG = 0.015  # m
_NOISE = 1e-5  # of a distance between convex shapes


class Collision(Barrier):
    """Steering aims at a pair's margin. Braking must end no more than half of it further in."""

    name = "collision"

    def __init__(self, kinematics: Kinematics, pairs: Pairs) -> None:
        self._kinematics, self._pairs = kinematics, pairs
        model = kinematics.model
        self._radius = model.geom_rbound
        # A plane has no bounding sphere, so it is always measured.
        self._radii = np.where(self._radius > 0, self._radius, _FAR)[pairs.geoms].sum(axis=1)
        self._carries = [np.maximum(-pairs.signs, 0), np.maximum(pairs.signs, 0)]
        self._geoms = pairs.geoms.tolist()
        self._ends = np.zeros((len(pairs.geoms), 6))
        self._rows = list(self._ends)
        self._own_drives = np.abs(kinematics.own_drives)

    def gaps(self, travel: Vector) -> Gaps:
        kinematics, pairs = self._kinematics, self._pairs
        centres, (first, second) = kinematics.data.geom_xpos, pairs.geoms.T
        arms = _length(centres[:, None] - kinematics.data.xanchor) + self._radius[:, None]
        arms[:, kinematics.slides] = 1
        levers = arms[first] * self._carries[0] + arms[second] * self._carries[1]
        margin = pairs.margin + levers @ kinematics.peer_travel
        error = kinematics.own_error()
        own_levers = levers @ self._own_drives
        at_least = _length(centres[first] - centres[second]) - self._radii
        near = np.flatnonzero(
            (at_least - margin) * pairs.share < own_levers @ (travel + np.abs(error))
        )

        distance = self._measure(near)
        ends = self._ends[near]
        normals = (ends[:, 3:] - ends[:, :3]) / np.where(distance == 0, 1, distance)[:, None]
        rates = kinematics.rates(ends[:, :3], normals, pairs.signs[near])
        rates[np.abs(rates) < _NO_LEVER] = 0
        really = distance + np.minimum(rates @ error, 0)  # the nearer of sent and measured
        # A tool that sticks to the table is lifted before it is far from where it was sent.
        dragged = np.maximum(own_levers[near] @ np.abs(error) - _DRAG, 0)
        really -= dragged * (pairs.margin[near] < 0)
        spare = (really - margin[near]) * pairs.share[near]
        floor = pairs.margin[near] - np.abs(pairs.margin[near]) / 2
        self._near, self._before, self._levers = near, distance, own_levers[near]
        self._lowest = distance - np.maximum(distance - floor, 0) * pairs.share[near] - _NOISE
        # Links that lie folded on each other count as one gap, so that easing the whole is allowed.
        own = pairs.own_links[near]
        self._inside = inside = own & (distance < margin[near]) & (own & (distance < floor)).any()
        return Gaps(np.append(spare[~inside], 0), np.vstack([rates[~inside], rates[inside].sum(0)]))

    def allows(self, position: Sequence[float], travel: Vector) -> bool:
        at_risk = self._inside | (self._before - self._levers @ travel < self._lowest)
        if not at_risk.any():
            return True
        self._kinematics.place(position)
        change = self._measure(self._near[at_risk]) - self._lowest[at_risk]
        inside = self._inside[at_risk]
        return bool(np.all(change[~inside] >= 0) and change[inside].sum() >= 0)

    def _measure(self, pairs: np.ndarray) -> Vector:
        model, data, distance = (
            self._kinematics.model,
            self._kinematics.data,
            mujoco.mj_geomDistance,
        )
        geoms, rows = self._geoms, self._rows
        return np.array([distance(model, data, *geoms[p], _FAR, rows[p]) for p in pairs.tolist()])


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))

"""Tries thousands of poses on a few renders, to find those that are worth refining."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from robot_io.sim2real.align.outline import outline_of
from robot_io.sim2real.align.posed import Estimate, Key, Piece, turn
from robot_io.sim2real.align.renderer import Renderer
from robot_io.sim2real.align.solver import closeness
from robot_io.sim2real.align.views import View

_POINTS = 60  # of each view
_FIELD = 1.5  # a render takes in more than the image, since the camera may have turned
_STEPS = 12
_LAST_REACH = 4  # pixels
_AROUND = np.array([p for p in itertools.product((-1, 0, 1), repeat=3) if np.abs(p).sum() != 2])


class _Sample(NamedTuple):
    """Some of the twin's edge points in one view."""

    view: View
    points: np.ndarray
    normals: np.ndarray
    length: float
    """That each stands for, in focal lengths."""

    def match(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For these points as each pose moves them: the way to the nearest edge, that edge's
        index, and whether they are in view."""
        pinhole = self.view.lens.pinhole
        pixels = pinhole.project(points)
        index = self.view.edges.nearest(pixels, self.normals)
        return self.view.edges.pixels[index] - pixels, index, pinhole.contains(pixels)

    def score(self, points: np.ndarray, reach: float) -> np.ndarray:
        gaps, index, seen = self.match(points)
        near = _weights(gaps, self.view.edges.normals[index], reach)[1]
        by_chance = 0.5 if reach > 3 * _LAST_REACH else 0.25
        return ((near - by_chance) * seen).sum(-1) * self.length


def _weights(gaps: np.ndarray, normals: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The distances across the edges, and their weights. Along an edge the table is coarse."""
    across = gaps[..., 0] * normals[..., 0] + gaps[..., 1] * normals[..., 1]
    is_near = gaps[..., 0] ** 2 + gaps[..., 1] ** 2 < (reach + 3) ** 2
    return across, closeness(across, reach) * is_near


def _sample(
    renderer: Renderer,
    view: View,
    estimate: Estimate,
    wanted: np.ndarray,
    scale: float,
    alone: Piece | None = None,
) -> _Sample:
    pinhole = view.lens.pinhole.resized(scale, _FIELD)
    render = renderer.shapes(view, estimate, pinhole, alone)
    outline = outline_of(render, pinhole, renderer.colours, wanted, _POINTS)
    return _Sample(view, outline.points.astype(np.float32), outline.normals, outline.spacing)


def _in_ball(random: np.random.Generator, count: int, radius: float) -> np.ndarray:
    directions = random.standard_normal((count, 3))
    lengths = radius * random.random((count, 1)) ** (1 / 3)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True) * lengths


def search_mounts(
    renderer: Renderer,
    views: Sequence[View],
    estimate: Estimate,
    wanted: np.ndarray,
    distance: float,
    angle: float,
    count: int,
) -> list[Estimate]:
    """The best distinct mounts within about `distance` and `angle` of the estimate's."""
    key: Key = ("mount", views[0].camera)
    start = estimate.get(key, np.zeros(6))
    random = np.random.default_rng(0)
    seeds = np.zeros((1, 3))
    tries = 6000
    spread = distance
    scale = 1.0
    reach = 24
    if renderer.twin.rides(views[0].camera) and distance > 0.03:
        # From so near, a shift changes which edges are seen. So render from several places.
        seeds = 0.7 * distance * _AROUND / np.maximum(np.linalg.norm(_AROUND, axis=1), 1)[:, None]
        tries = 1200
        spread = 0.45 * distance
        scale = 0.4
        reach = 60
    found: list[tuple[float, np.ndarray]] = []
    for seed in seeds:
        origin = np.concatenate([start[:3] + seed, start[3:]])
        samples = [_sample(renderer, v, {**estimate, key: origin}, wanted, scale) for v in views]
        shifts = _in_ball(random, tries, spread).astype(np.float32)
        turns = turn(_in_ball(random, tries, angle)).astype(np.float32)
        rough = sum(s.score((s.points - shifts[:, None]) @ turns, reach) for s in samples)
        best = np.argsort(-rough)[: tries // 25]
        shifts, turns = _descend(samples, shifts[best], turns[best], reach)
        scores = sum(s.score((s.points - shifts[:, None]) @ turns, _LAST_REACH) for s in samples)
        facing = turn(origin[3:])
        shifts = origin[:3] + shifts @ facing.T
        mounts = np.hstack([shifts, Rotation.from_matrix(facing @ turns).as_rotvec()])
        is_near = np.linalg.norm(shifts - start[:3], axis=1) < 1.5 * distance
        is_near &= np.linalg.norm(mounts[:, 3:] - start[3:], axis=1) < 2 * angle
        found += zip(np.asarray(scores)[is_near], mounts[is_near], strict=True)
    chosen: list[np.ndarray] = []
    for _, mount in sorted(found, key=lambda item: -item[0]):
        apart = (np.linalg.norm((mount - other).reshape(2, 3), axis=1) for other in chosen)
        if len(chosen) < count and all((gap > [distance / 8, angle / 4]).any() for gap in apart):
            chosen.append(mount)
    return [{**estimate, key: mount} for mount in chosen]


def _descend(
    samples: Sequence[_Sample], shifts: np.ndarray, turns: np.ndarray, first_reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Damped Gauss-Newton on all the poses at once."""
    for reach in np.geomspace(first_reach, _LAST_REACH, _STEPS).tolist():
        information = np.zeros((len(shifts), 6, 6))
        pull = np.zeros((len(shifts), 6, 1))
        for sample in samples:
            points = (sample.points - shifts[:, None]) @ turns
            gaps, index, seen = sample.match(points)
            normals = sample.view.edges.normals[index]
            across, weights = _weights(gaps, normals, reach)
            depth = np.maximum(points[..., 2:], 0.01)
            slant = -(normals * points[..., :2]).sum(-1, keepdims=True) / depth
            gradients = (
                np.concatenate([normals, slant], -1) * sample.view.lens.pinhole.focal / depth
            )
            jacobian = np.concatenate([-gradients, np.cross(gradients, points)], -1)
            weighted = (jacobian * (weights * seen)[..., None]).swapaxes(1, 2)
            information += weighted @ jacobian
            pull += weighted @ across[..., None]
        damping = np.diag(np.repeat([reach / 0.02, reach / 0.05], 3) ** 2)
        steps = np.linalg.solve(information + damping, pull).astype(np.float32)
        shifts = shifts + (turns @ steps[:, :3])[..., 0]
        turns = turns @ turn(steps[:, 3:, 0]).astype(np.float32)
    return shifts, turns


def search_places(
    renderer: Renderer,
    views: Sequence[View],
    estimate: Estimate,
    piece: Piece,
    yaws: np.ndarray,
    distance: float,
    count: int,
) -> list[Estimate]:
    """The best distinct places for a piece, on its own level and within `distance` each way."""
    twin = renderer.twin
    line = np.linspace(-distance, distance, 41)
    shifts = np.array([(x, y, 0) for x in line for y in line], np.float32)
    wanted = np.isin(range(len(renderer.carriers)), piece.geoms)
    stretches = (0.8, 1.0, 1.25) if piece.sizes.size else (1.0,)
    found = []
    for yaw in yaws:
        turned: Estimate = {**estimate, ("place", piece.name): np.array([0, 0, 0, 0, 0, yaw])}
        scores = np.zeros((len(stretches), len(shifts)))
        for view in views:
            sample = _sample(renderer, view, turned, wanted, 0.7, piece)
            sample = _Sample(view, sample.points[::2], sample.normals[::2], 1.0)
            frame = twin.frames(view, turned)[twin.carriers[piece.geoms[0]]]
            pivot = frame[:3, 3].astype(np.float32)
            to_camera = frame[:3, :3] @ piece.pose(turned)[:3, :3].T
            moved = (shifts @ to_camera.T + pivot).astype(np.float32)[:, None]
            reach = max(view.lens.pinhole.focal * (line[1] - line[0]) / max(pivot[2], 0.05), 3)
            for row, stretch in zip(scores, stretches, strict=True):
                row += sample.score((sample.points - pivot) * stretch + moved, float(reach))
        for row, stretch in zip(scores, stretches, strict=True):
            found += [(row[at], shifts[at], yaw, stretch) for at in np.argsort(-row)[:50]]
    apart = twin.model.geom_rbound[piece.geoms].max() / 2
    chosen: list[Estimate] = []
    for _, shift, yaw, stretch in sorted(found, key=lambda item: -item[0]):
        gaps = (np.linalg.norm(other["place", piece.name][:3] - shift) for other in chosen)
        if len(chosen) < count and all(gap > apart for gap in gaps):
            size = np.full(piece.sizes.shape[1], np.log(stretch))
            place = np.array([*shift, 0, 0, yaw])
            chosen.append({**estimate, ("place", piece.name): place, ("size", piece.name): size})
    return chosen

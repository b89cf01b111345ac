"""Where a render says that an image should have edges, whatever the light."""

from typing import NamedTuple

import numpy as np

from robot_io.sim2real.align.lens import Pinhole
from robot_io.sim2real.align.renderer import Render

_JUMP = 4.0  # the least step in depth, in pixel widths
_CREASE = 0.6  # radians
_CONTRAST = 0.15
_PATCH = np.arange(-3, 4)
_THICKEST = 0.6  # pixels, as a standard deviation across an edge


class Outline(NamedTuple):
    """Points on outlines, creases and borders between colours, in the optical frame."""

    points: np.ndarray
    normals: np.ndarray
    """In the image."""
    outward: np.ndarray
    """1 if the normal points away from a shape that hides another, -1 if into it, or else 0."""
    shapes: np.ndarray
    spacing: float
    """The length of edge that each point stands for, in focal lengths."""


class Surface(NamedTuple):
    """Points on smooth faces, in the optical frame."""

    points: np.ndarray
    normals: np.ndarray
    shapes: np.ndarray


def outline_of(
    render: Render, pinhole: Pinhole, colours: np.ndarray, wanted: np.ndarray, most: int
) -> Outline:
    """Of the `wanted` shapes. An edge lies between two pixels, so the outline is not fat."""
    across = _crossings(render.pixels, render.nearness, pinhole.focal, colours)
    down = _crossings(render.pixels.T, render.nearness.T, pinhole.focal, colours)
    rows = np.concatenate([across[0], down[1]])
    columns = np.concatenate([across[1], down[0]])
    side, nearness, shapes = (
        np.concatenate(pair) for pair in zip(across[2:], down[2:], strict=True)
    )
    axis = np.repeat([0, 1], [len(across[0]), len(down[0])])
    marked = np.zeros((2, pinhole.height + 6, pinhole.width + 6), bool)
    marked[axis, rows + 3, columns + 3] = True
    chosen = np.flatnonzero(wanted[shapes])
    stride = max(len(chosen) / (3 * most), 1)
    chosen = np.random.default_rng(0).permutation(chosen)[: 3 * most]

    # A line through the crossings nearby smooths their steps. Corners and fine detail fit none.
    patch_x, patch_y = (grid.ravel() for grid in np.meshgrid(_PATCH, _PATCH))
    near = marked[:, rows[chosen, None] + 3 + patch_y, columns[chosen, None] + 3 + patch_x]
    weights = np.hstack(list(near)).astype(np.float32)
    x = np.concatenate([patch_x + 0.5, patch_x])
    y = np.concatenate([patch_y, patch_y + 0.5])
    counts = weights.sum(1)
    mean_x, mean_y, xx, yy, xy = np.array([x, y, x * x, y * y, x * y]) @ weights.T / counts
    xx -= mean_x**2
    yy -= mean_y**2
    xy -= mean_x * mean_y
    angle = np.arctan2(2 * xy, xx - yy) / 2
    normals = np.column_stack([-np.sin(angle), np.cos(angle)])
    thickness = (xx + yy - np.hypot(xx - yy, 2 * xy)) / 2
    is_line = (thickness < _THICKEST**2) & (counts >= 5)
    own = 0.5 * np.eye(2)[axis[chosen]]
    to_line = ((np.column_stack([mean_x, mean_y]) - own) * normals).sum(1, keepdims=True)
    pixels = np.column_stack([columns[chosen], rows[chosen]]) + own + to_line * normals
    outward = side[chosen] * np.sign((own * normals).sum(1))
    points = pinhole.unproject(pixels, 1 / nearness[chosen])
    kept = np.flatnonzero(is_line)[:most]
    spacing = stride * max(is_line.sum() / most, 1) / pinhole.focal
    return Outline(points[kept], normals[kept], outward[kept], shapes[chosen[kept]], spacing)


def _crossings(
    shapes: np.ndarray, nearness: np.ndarray, focal: float, colours: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Edges between a pixel and the next in its row: row, column, outward, nearness and shape."""
    steps = np.diff(nearness, axis=1)
    bends = np.abs(steps[:, 3:-1] - steps[:, 1:-3]) + np.abs(steps[:, 2:-2] - steps[:, 1:-3])
    is_candidate = bends > nearness[:, 2:-3] * (0.4 / focal)
    rows, columns = np.nonzero(is_candidate | (shapes[:, 2:-3] != shapes[:, 3:-2]))
    columns += 2
    around = nearness[rows[:, None], columns[:, None] + np.arange(-2, 4)]
    slopes = focal * np.diff(around) / np.maximum(around[:, 1:], around[:, :-1])
    steep = np.abs(slopes)
    is_jump = (steep[:, 2] > _JUMP) & (steep[:, 2] > 2 * np.minimum(steep[:, 1], steep[:, 3]))
    is_jump &= steep[:, 2] > 1.5 * np.maximum(steep[:, 1], steep[:, 3])
    first = shapes[rows, columns]
    second = shapes[rows, columns + 1]
    is_border = np.abs(colours[first] - colours[second]).max(1) > _CONTRAST
    angles = np.arctan(slopes)
    bend = np.abs(angles[:, 2:] - angles[:, :-2])
    is_crease = (bend[:, 1] > _CREASE) & (bend[:, 1] > bend[:, 0]) & (bend[:, 1] >= bend[:, 2])
    is_crease &= steep.max(1) < 1.5 * _JUMP
    kept = is_jump | is_border | is_crease
    first_is_nearer = around[:, 2] > around[:, 3]
    outward = np.where(first_is_nearer, 1, -1) * is_jump
    own = np.where(is_jump, around[:, 2:4].max(1), around[:, 2:4].mean(1))
    shape = np.where(first_is_nearer, first, second)
    return rows[kept], columns[kept], outward[kept], own[kept], shape[kept]


def surface_of(render: Render, pinhole: Pinhole, wanted: np.ndarray, most: int) -> Surface:
    """It keeps away from edges, where a camera's depth is poor."""
    gap = 3
    rows, columns = 2 * np.array(np.nonzero(wanted[render.pixels[gap:-gap:2, gap:-gap:2]])) + gap
    chosen = np.random.default_rng(0).permutation(len(rows))[: 2 * most]
    rows = rows[chosen]
    columns = columns[chosen]
    centre, left, right, above, below = (
        pinhole.unproject(
            np.column_stack([columns + x, rows + y]), 1 / render.nearness[rows + y, columns + x]
        )
        for x, y in ((0, 0), (-gap, 0), (gap, 0), (0, -gap), (0, gap))
    )
    normals = np.cross(right - left, below - above)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    bent = np.abs(left + right - 2 * centre)[:, 2] + np.abs(above + below - 2 * centre)[:, 2]
    is_smooth = (bent < 2 * centre[:, 2] / pinhole.focal) & (np.abs(normals[:, 2]) > 0.3)
    kept = np.flatnonzero(is_smooth)[:most]
    return Surface(centre[kept], normals[kept], render.pixels[rows[kept], columns[kept]])

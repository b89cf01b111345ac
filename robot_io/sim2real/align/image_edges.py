"""The edges of a recorded image. Light changes how strong they are, but not where they are."""

from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

_TO_LUMA_AND_CHROMA = np.array([[0.3, 0.59, 0.11], [0.3, -0.3, 0], [0.15, 0.15, -0.3]], np.float32)
"""Chroma counts less, since video stores it coarsely."""
_BLUR = 1.0  # pixels
_FAINTEST = 0.8  # grey levels a pixel
_ABOVE_NOISE = 2.5
_SHORTEST = 8  # pixels
_BORDER = 3  # pixels
_CELL = 4  # pixels
_DIRECTIONS = 12


class ImageEdges:
    """Points on the ridges of the colour gradient, to a fraction of a pixel, with their normals."""

    def __init__(self, image: np.ndarray, covered: np.ndarray) -> None:
        bands = np.tensordot(_TO_LUMA_AND_CHROMA, image.astype(np.float32), (1, 2))
        bands = ndimage.gaussian_filter(bands, (0, _BLUR, _BLUR), truncate=3)
        down, across = np.gradient(bands, axis=(1, 2))
        xx = (across * across).sum(0)
        yy = (down * down).sum(0)
        xy = (across * down).sum(0)
        strength = np.sqrt((xx + yy + np.sqrt((xx - yy) ** 2 + 4 * xy * xy)) / 2)
        self.usable = ndimage.minimum_filter(covered, 2 * _BORDER + 1, mode="constant")
        """Where an edge could be found."""
        noise = np.median(strength[::4, ::4])
        rows, columns = np.nonzero(self.usable & (strength > max(_FAINTEST, _ABOVE_NOISE * noise)))
        angle = np.arctan2(2 * xy[rows, columns], xx[rows, columns] - yy[rows, columns]) / 2
        normals = np.column_stack([np.cos(angle), np.sin(angle)])
        step_y = (np.abs(normals[:, 1]) > np.abs(normals[:, 0])).astype(int)
        step_x = 1 - step_y
        before, peak, after = (
            strength[rows + n * step_y, columns + n * step_x] for n in (-1, 0, 1)
        )
        kept = np.flatnonzero((peak > before) & (peak >= after))
        kept = kept[_are_long(rows[kept], columns[kept], strength.shape)]
        shift = (after - before)[kept] / (2 * (2 * peak - before - after)[kept])
        pixels = [columns[kept] + shift * step_x[kept], rows[kept] + shift * step_y[kept]]
        # The last point is far from everything, and stands for "none".
        self.pixels = np.vstack([np.column_stack(pixels), [-1e4, -1e4]]).astype(np.float32)
        self.normals = np.vstack([normals[kept], [1, 0]]).astype(np.float32)
        self._trees: dict[float, KDTree] = {}

    def offsets(self, pixels: np.ndarray, normals: np.ndarray, reach: float) -> np.ndarray:
        """How far along each normal the nearest edge of about that direction is, or else NaN."""
        if reach not in self._trees:
            keys = _keys(self.pixels, self.normals, reach)
            self._trees[reach] = KDTree(keys, balanced_tree=False, compact_nodes=False)
        distance, index = self._trees[reach].query(
            _keys(pixels, normals, reach), distance_upper_bound=reach + 0.5
        )
        index = np.minimum(index, len(self.pixels) - 1)
        offsets = ((self.pixels[index] - pixels) * normals).sum(1)
        return np.where(np.isfinite(distance), offsets, np.nan)

    def nearest(self, pixels: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """Roughly the nearest edge point of about each direction, by index. It is quick."""
        _, height, width = self._table.shape
        cells = (pixels / _CELL).astype(np.int32)
        rows = cells[..., 1].clip(0, height - 1)
        columns = cells[..., 0].clip(0, width - 1)
        return self._table[_direction(normals), rows, columns]

    @cached_property
    def _table(self) -> np.ndarray:
        shape = [side // _CELL + 1 for side in self.usable.shape]
        table = np.full((_DIRECTIONS, *shape), -1, np.int32)
        columns, rows = (self.pixels[:-1] / _CELL).astype(int).T
        direction = _direction(self.normals[:-1])
        for turn in (-1, 1, 0):
            table[(direction + turn) % _DIRECTIONS, rows, columns] = np.arange(len(rows))
        for layer in table:
            if (layer >= 0).any():
                nearest = ndimage.distance_transform_edt(
                    layer < 0, return_distances=False, return_indices=True
                )
                layer[:] = layer[tuple(nearest)]
        return table


def _are_long(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Noise makes only short edges."""
    marked = np.zeros(shape, bool)
    marked[rows, columns] = True
    chains = ndimage.label(marked, np.ones((3, 3)))[0][rows, columns]
    return np.bincount(chains)[chains] >= _SHORTEST


def _keys(pixels: np.ndarray, normals: np.ndarray, reach: float) -> np.ndarray:
    """A turn by about 25 degrees counts as much as a shift by `reach`. The sign does not count."""
    x, y = normals.T
    return np.column_stack([pixels, 1.3 * reach * (x * x - y * y), 2.6 * reach * x * y])


def _direction(normals: np.ndarray) -> np.ndarray:
    angle = np.arctan2(normals[..., 1], normals[..., 0])
    return np.rint(angle * (_DIRECTIONS / np.pi)).astype(np.int32) % _DIRECTIONS

"""How well the twin lies over some images. Fits are judged, and bumps are told, by this."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_io.sim2real.align.outline import outline_of, surface_of
from robot_io.sim2real.align.posed import Estimate
from robot_io.sim2real.align.renderer import Renderer
from robot_io.sim2real.align.solver import REACH, closeness
from robot_io.sim2real.align.views import View

_POINTS = 500
_ASIDE = (-11, -7, 7, 11)  # pixels


class Overlap(NamedTuple):
    """Of the twin's edges that are in view."""

    length: float
    """In pixels, over all the images."""
    matched: float
    """How much of that has an edge of the image on it, counting less the farther that is."""
    by_chance: float
    """The same, if the twin's edges are moved aside. Texture and clutter raise it."""
    depth_error: float | None = None
    """The median, in metres."""

    @property
    def match(self) -> float:
        """0 is no better than chance, and 1 is every edge in its place."""
        return max(self.matched - self.by_chance, 0) / max(self.length - self.by_chance, 1)

    @property
    def evidence(self) -> float:
        """For choosing between poses. Edges that are found count for one, and others against."""
        return (self.matched - self.by_chance) - 0.25 * (self.length - self.by_chance)


NO_OVERLAP = Overlap(0, 0, 0)


def overlap(
    renderer: Renderer, views: Sequence[View], estimate: Estimate, wanted: np.ndarray
) -> Overlap:
    totals = np.zeros(3)
    errors = [np.zeros(0)]
    for view in views:
        pinhole = view.lens.pinhole
        render = renderer.shapes(view, estimate, pinhole)
        outline = outline_of(render, pinhole, renderer.colours, wanted, _POINTS)
        fatness = estimate.get(("fatness", view.camera), 0) * outline.outward[:, None]
        pixels = pinhole.project(outline.points)
        columns, rows = np.rint(pixels).clip(0, 2 * pinhole.centre).astype(int).T
        seen = view.edges.usable[rows, columns]
        normals = outline.normals[seen]
        pixels = (pixels + fatness * outline.normals)[seen]
        found = [
            closeness(view.edges.offsets(pixels + aside * normals, normals, REACH), REACH).sum()
            for aside in (0, *_ASIDE)
        ]
        totals += (
            np.array([seen.sum(), found[0], np.mean(found[1:])]) * outline.spacing * pinhole.focal
        )
        if view.depth is not None:
            points = surface_of(render, pinhole, wanted, _POINTS).points
            columns, rows = np.rint(pinhole.project(points)).astype(int).T
            errors.append(np.abs(view.depth[rows, columns] - points[:, 2]))
    finite = np.concatenate(errors)
    finite = finite[np.isfinite(finite)]
    length, matched, by_chance = totals.tolist()
    return Overlap(length, matched, by_chance, float(np.median(finite)) if len(finite) else None)

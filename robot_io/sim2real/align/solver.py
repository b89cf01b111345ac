"""Robust Gauss-Newton on the distances from the twin's edges and faces to the recorded ones.

One render of a view gives points on the twin. How each unknown moves them follows from the
kinematics, so many steps are taken before the next render.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from robot_io.sim2real.align.outline import outline_of, surface_of
from robot_io.sim2real.align.posed import Estimate, Key
from robot_io.sim2real.align.renderer import Renderer
from robot_io.sim2real.align.views import View

Priors = Mapping[Key, np.ndarray]
"""The unknowns to fit, with how far each may be from the station's (one deviation; 0 holds it)."""

REACH = 2.0
"""Pixels. In the end, an edge that is farther from the twin's is taken for something else."""
_EDGE_POINTS = 500
_SURFACE_POINTS = 150
_LEAST_ERROR = 0.15  # pixels
_DEPTH_PIXEL = 0.008  # the share of the depth that counts as much as a pixel
_CELLS = 20  # across an image
_STEP = 1e-6


class Solution(NamedTuple):
    """`covariances` are of each unknown's vector."""

    estimate: Estimate
    covariances: dict[Key, np.ndarray]
    observations: float
    """How many separate stretches of edge, or patches of a face, were matched."""


class _Terms:
    """One view's points, with their derivatives by the unknowns. Edges come before faces."""

    def __init__(
        self,
        renderer: Renderer,
        view: View,
        estimate: Estimate,
        unknowns: Sequence[tuple[Key, int]],
        priors: Priors,
        wanted: np.ndarray,
    ) -> None:
        pinhole = view.lens.pinhole
        self._view = view
        render = renderer.shapes(view, estimate, pinhole)
        outline = outline_of(render, pinhole, renderer.colours, wanted, _EDGE_POINTS)
        self._normals = outline.normals
        self._edges = len(outline.points)
        self._points = outline.points
        shapes = outline.shapes
        # A residual's gradient by its point.
        slant = -(outline.normals * outline.points[:, :2]).sum(1) / outline.points[:, 2]
        gradients = (
            np.column_stack([outline.normals, slant]) * pinhole.focal / outline.points[:, 2:]
        )
        directions = np.arctan2(*outline.normals.T) // (np.pi / 4) % 4
        if view.depth is not None:
            surface = surface_of(render, pinhole, wanted, _SURFACE_POINTS)
            self._points = np.vstack([self._points, surface.points])
            shapes = np.concatenate([shapes, surface.shapes])
            self._faces = surface.normals / (_DEPTH_PIXEL * surface.points[:, 2:])
            gradients = np.vstack([gradients, self._faces])
            directions = np.concatenate([directions, np.full(len(surface.points), 4)])
        carriers = renderer.carriers[shapes]
        cells = (pinhole.project(self._points) // (pinhole.width / _CELLS)) @ [1, 100]
        self.clusters = ((cells * 5 + directions) * 10_000 + carriers).astype(np.int64)

        frames = renderer.twin.frames(view, estimate)
        homogeneous = np.column_stack([self._points, np.ones(len(shapes))])
        local = np.einsum("nij,nj->ni", np.linalg.inv(frames)[carriers], homogeneous)
        fatter = np.zeros_like(self._points)
        fatter[: self._edges, :2] = outline.normals * outline.outward[:, None] / pinhole.focal
        farther = self._points.copy()
        farther[: self._edges] = 0
        depths = self._points[:, 2:]
        sideways = self._points * [1, 1, 0]
        radial = sideways * (sideways**2).sum(1, keepdims=True) / depths**2
        direct: dict[Key, np.ndarray] = {
            ("fatness", view.camera): (fatter * depths)[..., None],
            ("depth_scale", view.camera): farther[..., None],
            ("lens", view.camera): np.dstack([depths * [1, 0, 0], depths * [0, 1, 0], radial]),
        }
        self._levers = np.zeros((len(shapes), 3, len(unknowns)))
        for column, (key, index) in enumerate(unknowns):
            if key in direct:
                self._levers[..., column] = direct[key][..., index]
                continue
            nudged = estimate[key] + _STEP * np.eye(len(priors[key]))[index]
            change = (renderer.twin.frames(view, {**estimate, key: nudged}) - frames) / _STEP
            self._levers[..., column] = np.einsum("nij,nj->ni", change[carriers, :3], local)
        for name, lever in direct.items():  # the render does not show these
            if name in estimate:
                self._points = self._points + lever @ estimate[name]
        self.jacobian = np.einsum("ni,nip->np", gradients, self._levers)

    def residuals(self, change: np.ndarray, reach: float) -> np.ndarray:
        """In pixels. NaN where the recording has nothing to match."""
        view = self._view
        pinhole = view.lens.pinhole
        points = self._points + self._levers @ change
        pixels = pinhole.project(points)
        offsets = view.edges.offsets(pixels[: self._edges], self._normals, reach)
        if view.depth is None:
            return offsets
        nearest = np.rint(pixels[self._edges :]).clip(0, [pinhole.width - 1, pinhole.height - 1])
        columns, rows = nearest.astype(int).T
        measured = pinhole.unproject(nearest, view.depth[rows, columns])
        return np.concatenate([offsets, ((measured - points[self._edges :]) * self._faces).sum(1)])


def refine(
    renderer: Renderer,
    views: Sequence[View],
    estimate: Estimate,
    priors: Priors,
    wanted: np.ndarray,
    reaches: Sequence[float] = (REACH,),
) -> Solution:
    """Renders each view once, and fits the `wanted` shapes within each of `reaches` in turn."""
    estimate = {key: np.zeros(len(prior)) for key, prior in priors.items()} | dict(estimate)
    unknowns = [(key, int(index)) for key in priors for index in np.flatnonzero(priors[key])]
    stiffness = np.array([priors[key][index] ** -2.0 for key, index in unknowns])
    start = np.array([estimate[key][index] for key, index in unknowns])
    terms = [_Terms(renderer, view, estimate, unknowns, priors, wanted) for view in views]
    jacobian = np.vstack([term.jacobian for term in terms])
    # Neighbours on one edge share their errors, and so do images in which it has not moved.
    clusters = np.unique(np.concatenate([term.clusters for term in terms]), return_inverse=True)[1]
    shares = 1 / np.maximum(np.bincount(clusters), 4)[clusters]
    change = np.zeros(len(unknowns))
    for reach in np.repeat(reaches, 4).tolist():
        residuals = np.concatenate([term.residuals(change, reach) for term in terms])
        weights = shares * closeness(residuals, reach)
        residuals = np.nan_to_num(residuals)
        totals = np.bincount(clusters, weights) + 1e-9
        means = np.bincount(clusters, weights * residuals, len(totals)) / totals
        variance = max(totals @ means**2 / (totals.sum() + 1e-9), _LEAST_ERROR**2)
        weighted = jacobian.T * (weights / variance)
        information = weighted @ jacobian + np.diag(stiffness)
        change += np.linalg.solve(information, weighted @ residuals - stiffness * (start + change))
    covariance = np.linalg.inv(information)
    covariances = {}
    for key, prior in priors.items():
        own = [column for column, unknown in enumerate(unknowns) if unknown[0] == key]
        spread = np.eye(len(prior))[:, np.flatnonzero(prior)]
        estimate[key] = estimate[key] + spread @ change[own]
        covariances[key] = spread @ covariance[np.ix_(own, own)] @ spread.T
    return Solution(estimate, covariances, float(weights.sum()))


def closeness(distances: np.ndarray, reach: float) -> np.ndarray:
    """Tukey's weight: 1 at no distance, and 0 from `reach` on, or for NaN."""
    return np.fmax(1 - (distances / reach) ** 2, 0) ** 2

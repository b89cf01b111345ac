"""Finds where an object stood at first, and its size, from cameras that have been found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import mujoco
import numpy as np

from robot_io.sim2real.align.cameras import BETTER_BY, DEVIATIONS
from robot_io.sim2real.align.measure import NO_OVERLAP, Overlap, overlap
from robot_io.sim2real.align.posed import Estimate, Key, Piece, PosedTwin
from robot_io.sim2real.align.renderer import Renderer
from robot_io.sim2real.align.search import search_places
from robot_io.sim2real.align.solver import REACH, refine
from robot_io.sim2real.align.views import View

_DISTANCE = 0.08  # metres
_YAW_STEP = 15  # degrees
_CANDIDATES = 4
_LEAST_MATCH = 0.55
_SHORTEST = 40  # pixels of edge
_MOST_STRETCH = 1.6
_OTHER_HUE = 0.15


@dataclass
class ObjectFit:
    """`before` and `after` are on the held-out images, as the scene has it and as fitted."""

    piece: Piece
    problem: str = ""
    """Why it was not found. It is empty if it was."""
    estimate: Estimate = field(default_factory=dict)
    """Its own `place` and `size`."""
    until: float = np.inf
    """The last time at which it was seen there."""
    before: Overlap = NO_OVERLAP
    after: Overlap = NO_OVERLAP

    @property
    def is_better(self) -> bool:
        return not self.problem and self.after.match >= self.before.match + BETTER_BY


def find_object(
    renderer: Renderer,
    piece: Piece,
    fitting: Sequence[View],
    held_out: Sequence[View],
    estimate: Estimate,
    tolerance: float,
) -> ObjectFit:
    """It stays upright and on its level, which lets one camera tell its size from its distance."""
    twin = renderer.twin
    place: Key = ("place", piece.name)
    size: Key = ("size", piece.name)
    wanted = np.isin(range(len(renderer.carriers)), piece.geoms)
    yaws = _yaws(twin, piece)
    priors = {
        place: np.array([0.2, 0.2, 0, 0, 0, 3.0 if len(yaws) > 1 else 0]),
        size: np.full(piece.sizes.shape[1], 0.3),
    }
    in_view = [view for view in fitting if _is_in_view(twin, view, estimate, piece)]
    cameras = dict.fromkeys(view.camera for view in in_view)
    early = [view for name in cameras for view in [v for v in in_view if v.camera == name][:2]]
    if not early:
        return ObjectFit(piece, "no camera that was found looks at its place")

    found: list[Estimate] = []
    radius = twin.model.geom_rbound[piece.geoms].max()
    searched = search_places(renderer, early, estimate, piece, yaws, _DISTANCE, _CANDIDATES)
    scored = []
    for candidate in searched:
        for reaches in ((12, 8), (6, 4), (4, REACH)):
            candidate = refine(renderer, early, candidate, priors, wanted, reaches).estimate
        scored.append((overlap(renderer, early, candidate, wanted), candidate))
    for seen, candidate in sorted(scored, key=lambda item: -item[0].evidence):
        is_alike = (np.abs(candidate[size]) < np.log(_MOST_STRETCH)).all()
        is_new = all(np.linalg.norm((candidate[place] - f[place])[:3]) > radius for f in found)
        if _is_seen(seen) and is_alike and is_new:
            found.append(candidate)
    if not found:
        return ObjectFit(piece, f"nothing of its shape was seen within {_DISTANCE * 100:.0f} cm")
    hues = np.array([_hue_gap(renderer, early, each, piece) for each in found])
    if (hues < hues.min() + _OTHER_HUE).sum() > 1:
        return ObjectFit(piece, "several things near it have its shape, and a like colour")
    best = found[hues.argmin()]

    # Later images may show it after the robot has moved it.
    times = [view.time for view in fitting if _is_seen(overlap(renderer, [view], best, wanted))]
    until = max(times, default=early[0].time)
    fitting = [view for view in fitting if view.time <= until]
    until = max(until, min(view.time for view in held_out))
    held_out = [view for view in held_out if view.time <= until]
    best = refine(renderer, fitting, best, priors, wanted, (4, REACH)).estimate
    best, covariances, _ = refine(renderer, fitting, best, priors, wanted)
    fit = ObjectFit(piece, "", {place: best[place], size: best[size]}, until)
    fit.before = overlap(renderer, held_out, estimate, wanted)
    fit.after = overlap(renderer, held_out, best, wanted)
    sides = 2 * twin.model.geom_aabb[piece.geoms, 3:].max()
    variances = [*np.diag(covariances[place])[:2], *np.diag(covariances[size]) * sides**2]
    uncertainty = DEVIATIONS * max(variances) ** 0.5
    if not _is_seen(fit.after):
        fit.problem = "the held-out images do not show it where the others do"
    elif uncertainty > tolerance:
        fit.problem = f"the images fix its place and size only to {uncertainty * 1000:.1f} mm"
    return fit


def _is_seen(seen: Overlap) -> bool:
    return seen.length >= _SHORTEST and seen.match >= _LEAST_MATCH


def _is_in_view(twin: PosedTwin, view: View, estimate: Estimate, piece: Piece) -> bool:
    pivot = twin.frames(view, estimate)[twin.carriers[piece.geoms[0]], :3, 3]
    pinhole = view.lens.pinhole
    return bool(pivot[2] > 0 and pinhole.contains(pinhole.project(pivot)))


def _yaws(twin: PosedTwin, piece: Piece) -> np.ndarray:
    """The turns to try: only those that make it look different."""
    geom = twin.model.geom(piece.geoms[0])
    kind = mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_")
    is_upright = abs(piece.pivot[2, 2]) > 0.999
    period = 360
    if len(piece.geoms) == 1 and (is_upright or kind == "SPHERE"):
        if kind in ("SPHERE", "CYLINDER", "CAPSULE"):
            return np.zeros(1)
        if kind in ("BOX", "ELLIPSOID"):
            period = 90 if geom.size[0] == geom.size[1] else 180
    return np.radians(np.arange(-period / 2, period / 2, _YAW_STEP))


def _hue_gap(renderer: Renderer, views: Sequence[View], estimate: Estimate, piece: Piece) -> float:
    """How far the colour that the images have there is from the piece's own, brightness aside."""
    seen = np.full(3, 1e-6)
    own = np.full(3, 1e-6)
    for view in views:
        shapes = renderer.shapes(view, estimate, view.lens.pinhole).pixels
        covered = np.isin(shapes, piece.geoms)
        seen += view.image[covered].sum(0)
        own += renderer.colours[shapes[covered], :3].sum(0)
    return hue_gap(seen, own)


def hue_gap(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first / (first.sum() + 1e-9) - second / (second.sum() + 1e-9)).max())

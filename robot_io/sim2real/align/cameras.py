"""Finds one camera's mount, and judges it on images that it was not fitted to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from robot_io.sim2real.align.lens import Correction
from robot_io.sim2real.align.measure import NO_OVERLAP, Overlap, overlap
from robot_io.sim2real.align.posed import Estimate, Key, zoom_of
from robot_io.sim2real.align.renderer import Renderer
from robot_io.sim2real.align.search import search_mounts
from robot_io.sim2real.align.solver import REACH, Priors, Solution, refine
from robot_io.sim2real.align.views import View, split

FEWEST_VIEWS = 3
LEAST_MATCH = 0.4
BETTER_BY = 0.03
DEVIATIONS = 3
_DISTANCE = 0.07  # metres
_ANGLE = math.radians(8)
_CANDIDATES = 4
_RIVAL = 0.9  # a share of the best mount's evidence
_SIGNIFICANT = 3.5  # deviations
_SUSPECT = 2.5  # deviations, for the first joint alone
_FEWEST_OBSERVATIONS = 30  # a wrong pose can match a few straight edges exactly
_AT_THE_ENDS = 1 / 3  # the share of the held-out match that the first and last images must have


class Gap(NamedTuple):
    """How far apart two poses are, in metres and radians."""

    distance: float
    angle: float

    @classmethod
    def between(cls, first: np.ndarray, second: np.ndarray) -> "Gap":
        """Of two values of a `mount`."""
        turned = Rotation.from_rotvec(first[3:]).inv() * Rotation.from_rotvec(second[3:])
        return cls(float(np.linalg.norm(first[:3] - second[:3])), float(turned.magnitude()))

    def exceeds(self, limit: Sequence[float] | np.ndarray) -> bool:
        return bool(self.distance > limit[0] or self.angle > limit[1])

    def __str__(self) -> str:
        return f"{self.distance * 1000:.1f} mm and {math.degrees(self.angle):.2f}°"


TOLERANCE = Gap(0.003, math.radians(0.5))


@dataclass
class CameraFit:
    """`before` and `after` are on the held-out images, with the mount at first and as fitted."""

    name: str
    problem: str = ""
    """Why it was not found. It is empty if it was."""
    estimate: Estimate = field(default_factory=dict)
    change: Gap | None = None
    uncertainty: Gap | None = None
    """A bound on its error, in the worst direction. It is None unless the outline matches."""
    before: Overlap = NO_OVERLAP
    after: Overlap = NO_OVERLAP
    views: list[View] = field(default_factory=list)
    """Those that `estimate` is for, with any `correction` made."""
    correction: Correction | None = None
    """What was fitted of a lens that has no calibration."""
    base_uncertainty: Gap | None = None
    """The bound if the first joint may read wrong. It is given only if it is over the tolerance."""

    @property
    def is_better(self) -> bool:
        return not self.problem and self.after.match >= self.before.match + BETTER_BY


def find_camera(
    renderer: Renderer,
    name: str,
    views: list[View],
    tolerance: Gap,
    start: np.ndarray | None = None,
    is_relative: bool = False,
) -> CameraFit:
    """`start` is the `mount` to search around and compare with, if not the station's.

    If `is_relative`, the mount is only to be compared with another through the same lens, so the
    doubt about a fitted lens does not count.
    """
    twin = renderer.twin
    key: Key = ("mount", name)
    start = np.zeros(6) if start is None else start
    if len(views) < FEWEST_VIEWS:
        return CameraFit(name, f"it has {len(views)} usable images, and needs {FEWEST_VIEWS}")
    if not twin.model.body(twin.link_of(name)).name:
        return CameraFit(name, "its link has no name, which a `mount` needs")
    known = twin.known_from(name)
    robot = np.append(known & renderer.is_true, np.zeros(len(twin.pieces), bool))[renderer.carriers]
    if not robot.any():
        return CameraFit(name, "the recorded joints do not tell where the robot is from it")
    fitting = split(views)[0]
    few = [fitting[at] for at in np.unique(np.linspace(0, len(fitting) - 1, 4).round().astype(int))]
    priors = _priors(renderer, views[0])

    def settle(estimate: Estimate) -> tuple[float, Estimate]:
        for reaches in ((8, 4), (4, REACH)):
            estimate = refine(renderer, few, estimate, _rigid(priors), robot, reaches).estimate
        return overlap(renderer, few, estimate, robot).evidence, estimate

    found = search_mounts(renderer, few, {key: start}, robot, _DISTANCE, _ANGLE, _CANDIDATES)
    settled = [settle(estimate) for estimate in found or [{key: start}]]
    # Parallel edges make false minima close to the true one, so look again near the best.
    best = max(settled, key=lambda item: item[0])[1]
    found = search_mounts(renderer, few, best, robot, _DISTANCE / 4, _ANGLE / 2, 2)
    settled += [settle(estimate) for estimate in found]
    evidence, best = max(settled, key=lambda item: item[0])

    solution, by_base = _polish(renderer, fitting, best, priors, robot)
    estimate = solution.estimate
    correction = None
    if not views[0].lens.is_calibrated:
        correction = Correction(zoom_of(name, estimate), *estimate["lens", name].tolist())
        views = [view.corrected(correction) for view in views]
        priors = _priors(renderer, views[0])
        estimate = {each: estimate[each] for each in priors}
        if is_relative:
            solution, by_base = _polish(renderer, split(views)[0], estimate, priors, robot)
            estimate = solution.estimate
    change = Gap.between(start, estimate[key])
    fit = CameraFit(name, "", estimate, change, views=views, correction=correction)
    held_out = split(views)[1]
    fit.before = overlap(renderer, held_out, {**estimate, key: start}, robot)
    fit.after = overlap(renderer, held_out, estimate, robot)
    rivals = [
        gap
        for score, other in settled
        if score > _RIVAL * evidence
        and (gap := Gap.between(best[key], other[key])).exceeds(np.multiply(tolerance, 2))
    ]
    if fit.after.match < LEAST_MATCH:
        fit.problem = (
            f"the best mount within {_DISTANCE * 100:.0f} cm and {math.degrees(_ANGLE):.0f}° "
            f"matches only {fit.after.match:.0%} of the robot's edges, "
            f"and {LEAST_MATCH:.0%} is needed"
        )
    elif solution.observations < _FEWEST_OBSERVATIONS:
        fit.problem = "it sees too little of the robot"
    elif end := _unmatched_end(renderer, fit, robot):
        fit.problem = f"its {end} images do not match the rest, as if it was moved or covered"
    elif rivals:
        fit.problem = f"two mounts that are {rivals[0]} apart match about as well"
    else:
        # Every image from a wrist shows the same few edges, so a fit hides much of their error.
        deviations = DEVIATIONS * (2 if twin.rides(name) else 1)
        fit.uncertainty = _bound(solution.covariances[key], deviations)
        if fit.uncertainty.exceeds(tolerance):
            fit.problem = f"the images fix it only to {fit.uncertainty}, and not to {tolerance}"
        elif (bound := _bound(by_base.covariances[key], deviations)).exceeds(tolerance):
            fit.base_uncertainty = bound
    return fit


def _bound(covariance: np.ndarray, deviations: float) -> Gap:
    blocks = (covariance[:3, :3], covariance[3:, 3:])
    return Gap(*(deviations * np.linalg.eigvalsh(block)[-1] ** 0.5 for block in blocks))


def _unmatched_end(renderer: Renderer, fit: CameraFit, wanted: np.ndarray) -> str:
    """A camera that is bumped during a recording still matches the longer part of it."""
    for end, views in (("first", fit.views[:2]), ("last", fit.views[-2:])):
        seen = overlap(renderer, views, fit.estimate, wanted)
        is_in_view = seen.length > fit.after.length / len(fit.views)
        if is_in_view and seen.match < _AT_THE_ENDS * fit.after.match:
            return end
    return ""


def _polish(
    renderer: Renderer, views: list[View], estimate: Estimate, priors: Priors, wanted: np.ndarray
) -> tuple[Solution, Solution]:
    """The fit, and one that does not trust the first joint. They may be the same.

    The joints are taken as they read, unless the images show that one is off. Then none is trusted.
    Only the base tells an offset of the first from a turn of a fixed camera about it, and so
    faintly that it has a test of its own.
    """
    twin = renderer.twin
    key: Key = ("offsets", views[0].camera)
    if not views[0].lens.is_calibrated:  # distortion moves the outer edges by many pixels
        estimate = refine(renderer, views, estimate, priors, wanted, (10, 6, 4)).estimate
    estimate, covariances, _ = refine(renderer, views, estimate, priors, wanted, (6, 4, REACH))
    deviations = np.diag(covariances[key]).clip(0) ** 0.5
    is_off = np.abs(estimate[key]) > np.maximum(_SIGNIFICANT * deviations, priors[key] / 2)
    first_free = {**priors, key: 5 * priors[key] * twin.are_first()}
    if is_off.any():
        widening = max(np.abs(estimate[key] / priors[key]).max(), 1)
        priors = {**priors, key: priors[key] * widening}
    else:
        estimate = {**estimate, key: np.zeros_like(priors[key])}
        priors = {**priors, key: np.zeros_like(priors[key])}
    estimate = refine(renderer, views, estimate, priors, wanted, (4, REACH)).estimate
    solution = refine(renderer, views, estimate, priors, wanted)
    if is_off.any() or twin.rides(views[0].camera):
        return solution, solution
    by_base = refine(renderer, views, solution.estimate, first_free, wanted, (4, REACH))
    if _base_disagrees(views[0].camera, solution, by_base):
        solution = by_base = refine(renderer, views, by_base.estimate, first_free, wanted)
    return solution, by_base


def _base_disagrees(camera: str, trusting: Solution, by_base: Solution) -> bool:
    """Whether it shows an offset of the first joint that moves the mount enough to matter."""
    offsets: Key = ("offsets", camera)
    deviations = np.diag(by_base.covariances[offsets]).clip(0) ** 0.5
    gap = Gap.between(trusting.estimate["mount", camera], by_base.estimate["mount", camera])
    is_suspect = np.abs(by_base.estimate[offsets]) > _SUSPECT * deviations
    return bool(is_suspect.any()) and gap.exceeds(np.divide(TOLERANCE, 2))


def _priors(renderer: Renderer, view: View) -> Priors:
    """Besides the mount, what would bias it if it were taken on trust."""
    twin = renderer.twin
    name = view.camera
    slides = [twin.model.joint(j).type[0] == mujoco.mjtJoint.mjJNT_SLIDE for j in twin.joints]
    priors: dict[Key, np.ndarray] = {
        ("mount", name): np.repeat([0.2, 0.5], 3),
        ("offsets", name): np.where(slides, 0.001, 0.01),
        ("lag", name): np.array([0.03]),
        ("fatness", name): np.array([0.5]),
        ("depth_scale", name): np.array([0.01]),
    }
    if not view.lens.is_calibrated:
        priors["zoom", name] = np.array([0.2])
        priors["lens", name] = np.array([0.02, 0.02, 0.1])
    return priors


def _rigid(priors: Priors) -> Priors:
    return {
        key: prior for key, prior in priors.items() if key[0] in ("mount", "zoom", "depth_scale")
    }

"""Finds where a camera is on its link, from views of a board that is fixed to another link.

With X the optical frame on the camera's link, Y the board on its own link, and M that link as seen
from the camera's, the camera sees the board at X⁻¹ M Y. That covers a camera on an arm with the
board on the table, and a fixed camera with the board on the tool.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robot_io.bringup.calibration.board import Sighting
from robot_io.bringup.calibration.hand_eye_lens import Lens
from robot_io.bringup.calibration.transforms import (
    MOUNT_TO_OPTICAL,
    pose,
    rotation_between,
    separation,
)
from robot_io.errors import StationError

MIN_VIEWS = 8
_MIN_SPREAD = math.radians(5)
_MAX_ERROR = np.array([math.radians(3), 0.015])  # of uncertainty, and of disagreement between views
_NOTICEABLE = np.array([math.radians(1), 0.005])


@dataclass(frozen=True)
class View:
    """One image of the board, and where the links were."""

    links: np.ndarray
    """M: the board's link, as seen from the camera's."""
    sighting: Sighting


@dataclass(frozen=True)
class Solution:
    """A camera's mount, and how well it fits. A pair is an angle in radians and a distance in
    metres."""

    mount: np.ndarray
    uncertainty: np.ndarray
    """The mount's standard error, from leaving out each view in turn."""
    pixels: float
    """The root mean square distance of corners from where they should be."""
    disagreement: np.ndarray
    """For each view, a pair: how far the board is seen from where it should be."""
    left_out: list[int]
    scale: float
    """How much larger than stated the board seems, or 1 if the views don't show that it is."""

    def differs_from(self, mount: np.ndarray) -> bool:
        return bool((separation(mount, self.mount) > self.resolution).any())

    @property
    def resolution(self) -> np.ndarray:
        """The least change of mount that these views can tell."""
        return np.maximum(_NOTICEABLE, 3 * self.uncertainty)


def shortfall(views: Sequence[View]) -> str:
    """Why these views can't fix a mount, or nothing.

    Rotations about only one axis leave its position along that axis unknown.
    """
    if len(views) < MIN_VIEWS:
        return f"There are {len(views)} views, and at least {MIN_VIEWS} are needed."
    turns = np.array([rotation_between(views[0].links, view.links) for view in views])
    spread = np.linalg.svd(turns - turns.mean(0), compute_uv=False)[1] / math.sqrt(len(views))
    if spread < _MIN_SPREAD:
        return "The poses are too alike. Turn the tool about two axes, by 15 degrees or more."
    return ""


def require_enough(views: Sequence[View]) -> None:
    problem = shortfall(views)
    if problem:
        raise StationError(problem)


def solve(views: Sequence[View], lens: Lens, camera_moves: bool = True) -> Solution:
    """Up to a quarter of the views are left out, if they are far from the rest."""
    links = np.array([view.links for view in views])
    seen = np.array([lens.locate(view.sighting) for view in views])
    kept = list(range(len(views)))
    while True:
        require_enough([views[index] for index in kept])
        fit = _Fit(links[kept], seen[kept], camera_moves)
        errors = np.linalg.norm(fit.errors(np.zeros(13)), axis=2)
        outlier_score = (errors / np.maximum(np.median(errors, axis=0), _NOTICEABLE / 5)).max(
            axis=1
        )
        if outlier_score.max() < 3.5 or len(kept) - 1 < max(MIN_VIEWS, 0.75 * len(views)):
            break
        del kept[outlier_score.argmax()]
    expected = np.linalg.inv(fit.camera) @ links @ fit.board
    disagreement = np.array(list(map(separation, expected, seen)))
    typical = np.sqrt(np.mean(disagreement[kept] ** 2, axis=0))
    uncertainty = np.linalg.norm(fit.step(12)[1][:6].reshape(2, 3), axis=1)
    if not (np.maximum(typical, uncertainty) < _MAX_ERROR).all():
        raise StationError(
            f"The views disagree by {in_words(typical)}, and fix the mount only to "
            f"{in_words(uncertainty)}. Check that the camera and the board are held firmly and on "
            "the links named, the size of the squares, and the arm's calibration."
        )
    corners = ((expected[index], views[index].sighting) for index in kept)
    residuals = np.vstack([lens.project(board, s.points) - s.pixels for board, s in corners])
    changes, standard_errors = fit.step(13)
    growth = changes[12]
    return Solution(
        mount=fit.camera @ MOUNT_TO_OPTICAL.T,
        uncertainty=uncertainty,
        pixels=float(np.sqrt(2 * np.mean(residuals**2))),
        disagreement=disagreement,
        left_out=[index for index in range(len(views)) if index not in kept],
        scale=1 + growth if abs(growth) > max(0.01, 3 * standard_errors[12]) else 1.0,
    )


def in_words(pair: np.ndarray) -> str:
    return f"{math.degrees(pair[0]):.2f} degrees and {pair[1] * 1000:.1f} mm"


class _Fit:
    """Least squares in the pose of the link that moves, since an arm errs more than a camera.

    A change is six numbers for X, six for Y, and the board's growth.
    """

    def __init__(self, links: np.ndarray, seen: np.ndarray, camera_moves: bool) -> None:
        self._links = links
        self._seen = seen
        self._camera_moves = camera_moves
        self.camera, self.board = _first_guess(links, seen)
        for _ in range(8):
            self.camera, self.board = self._changed(self.step(12)[0])

    def errors(self, change: np.ndarray) -> np.ndarray:
        """For each view, a rotation vector and a shift."""
        camera, board = self._changed(change)
        seen = self._seen.copy()
        seen[:, :3, 3] *= 1 + change[12]
        shown = camera @ seen @ np.linalg.inv(board)
        undo = np.linalg.inv(self._links)
        off = shown @ undo if self._camera_moves else undo @ shown
        sines = (off[:, [2, 0, 1], [1, 2, 0]] - off[:, [1, 2, 0], [2, 0, 1]]) / 2
        return np.stack([sines, off[:, :3, 3]], axis=1)

    def step(self, unknowns: int) -> tuple[np.ndarray, np.ndarray]:
        """A Gauss-Newton step, with turns and shifts each weighted by their own scatter, and each
        number's jackknife error."""
        here = self.errors(np.zeros(13))
        scatter = np.sqrt(np.mean(here**2, axis=(0, 2), keepdims=True)) + 1e-9
        nudged = np.array([self.errors(nudge) for nudge in 1e-6 * np.eye(13)[:unknowns]])
        jacobian = (nudged - here) / 1e-6 / scatter
        curvature = np.einsum("avij,bvij->vab", jacobian, jacobian)
        gradient = -np.einsum("avij,vij->va", jacobian, here / scatter)
        without = (
            np.linalg.pinv(curvature.sum(0) - curvature) @ (gradient.sum(0) - gradient)[..., None]
        )
        spread = without[..., 0].std(0) * math.sqrt(len(here) - 1)
        return np.linalg.pinv(curvature.sum(0)) @ gradient.sum(0), spread

    def _changed(self, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (
            self.camera @ pose(change[:3], change[3:6]),
            self.board @ pose(change[6:9], change[9:12]),
        )


def _first_guess(links: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """X C = M Y is linear in the two rotations, and then in the two positions."""
    pairs = list(zip(links, seen, strict=True))
    eye = np.eye(3)
    rows = [np.c_[np.kron(eye, c[:3, :3].T), -np.kron(m[:3, :3], eye)] for m, c in pairs]
    left, _, right = np.linalg.svd(np.linalg.svd(np.vstack(rows))[2][-1].reshape(2, 3, 3))
    rotations = left @ right
    x, y = rotations * np.sign(np.linalg.det(rotations))[:, None, None]
    positions = np.linalg.lstsq(
        np.vstack([np.c_[eye, -m[:3, :3]] for m, _ in pairs]),
        np.concatenate([m[:3, 3] - x @ c[:3, 3] for m, c in pairs]),
        rcond=None,
    )[0]
    return pose(x, positions[:3]), pose(y, positions[3:])
